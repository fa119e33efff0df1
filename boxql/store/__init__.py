"""Oxigraph on disk: loading, the one writer, snapshots and the change log. Knows no model."""
