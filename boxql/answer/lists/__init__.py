"""Lists for the whole graph: the facts that are probably missing, and those that are probably wrong."""
