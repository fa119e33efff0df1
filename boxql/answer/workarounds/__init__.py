"""Where Oxigraph's answer is not the standard's, the query is rewritten before it runs. `plan.py` lists the rewrites.

Each says what would let it be deleted. Its tests fail without it for as long as it is needed.
"""
