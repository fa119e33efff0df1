"""A SPARQL endpoint that also finds the answers that a graph is missing."""
