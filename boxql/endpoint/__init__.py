"""The HTTP server: protocol, cache, limits, worker processes and the workbench."""
