"""A model's life, in RDF terms: its options, its training, its files, and keeping it in step with the store."""
