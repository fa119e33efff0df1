"""Lowers APPROX blocks to plain SPARQL. `lowering` tells the story, and each other file is one step of it."""
