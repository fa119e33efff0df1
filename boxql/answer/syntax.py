"""Oxigraph has the last word on what is valid. This gets that word, pointing into the text that the user sent."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyoxigraph import Store

from boxql.errors import InvalidInput
from boxql.grammar.parser import Parsed
from boxql.grammar.tree import find, tokens

# Oxigraph lists every token that it could have taken, which can fill a page.
_MESSAGE = 600


@contextmanager
def oxigraph_errors() -> Iterator[None]:
    """An OSError is not among them, since it is the fault of the disk or of another endpoint."""
    try:
        yield
    except SyntaxError as error:
        raise InvalidInput(
            re.sub(r"^error at (\d+):(\d+)", r"Error at line \1, column \2", str(error))[:_MESSAGE]
        ) from None
    except (ValueError, RuntimeError) as error:
        raise InvalidInput(f"The query cannot be run: {error}") from None


def check_without_hints(store: Store, parsed: Parsed, base: str | None) -> None:
    """Has Oxigraph parse the query with spaces in place of its hints, which keeps every line and column."""
    pieces, done = [], 0
    for token in (token for hint in find(parsed.tree, "hint") for token in tokens(hint)):
        assert token.start_pos is not None
        pieces += parsed.text[done : token.start_pos], re.sub(r"\S", " ", token)
        done = token.start_pos + len(token)
    with oxigraph_errors(), suppress(ValueError):
        # These arguments contradict each other, which pyoxigraph finds after it has parsed and before it runs anything.
        store.query(
            "".join(pieces) + parsed.text[done:], base_iri=base, use_default_graph_as_union=True, default_graph=[]
        )
