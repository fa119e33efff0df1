"""Measures a model on facts that it has not seen."""
