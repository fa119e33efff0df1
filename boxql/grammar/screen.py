"""Tells the texts that need no parse tree, since parsing costs more than a small query takes to run."""

import re

from boxql import limits

# Oxigraph tries some calls twice over, so that each level of them doubles its time. This many are still instant.
_CALLS = 12
_WORDS = re.compile(r"approx|service|(?:now|rand|uuid|bnode)\s*[(#]")


def is_plain(text: str) -> bool:
    """True only if the query can hold no hint, SERVICE or changing function, and is within every limit.

    A keyword cannot be there without its letters: Oxigraph reads escapes in strings and IRIs only. False decides nothing.
    """
    return (
        len(text) <= limits.CHAIN
        and text.count("(") <= _CALLS
        and text.count("(") + text.count("{") + text.count("[") + text.count("<<") <= limits.NESTING
        and not _WORDS.search(text.lower())
    )
