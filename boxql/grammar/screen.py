"""Tells the queries that need no parse tree, since parsing costs more than a small query takes to run."""

import re

from boxql.grammar.size import is_small

_CHANGING_CALL = re.compile(r"(?:now|rand|uuid|bnode)\s*[(#]")


def is_plain(text: str) -> bool:
    """True only if the query is within every limit, and can hold no hint, FROM, SERVICE or changing function.

    A keyword cannot be there without its letters, for Oxigraph reads escapes only in strings and IRIs.
    False decides nothing: the parse tree then does.
    """
    if not is_small(text):
        return False
    letters = text.lower()
    may_change = "(" in letters and _CHANGING_CALL.search(letters)
    return not ("approx" in letters or "service" in letters or "from" in letters or may_change)
