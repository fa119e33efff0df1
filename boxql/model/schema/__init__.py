"""What a graph says of itself in RDFS, OWL, SKOS and SHACL: the facts that follow, and those that cannot be."""
