"""SPARQL text to a parse tree to a query DAG, and text back out. Knows no store and no model."""
