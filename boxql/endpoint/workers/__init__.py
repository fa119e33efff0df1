"""The child processes that do a server's work. Oxigraph cannot cancel a query, so whatever runs one can be killed."""
