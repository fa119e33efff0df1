"""Sources by address: copying RDF documents and SPARQL endpoints, and following them as they change."""
