"""The sources of evidence for a fact."""
