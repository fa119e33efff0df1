"""Boxes, the R-GCN, rules, training and search, on integer ids. Knows no SPARQL."""
