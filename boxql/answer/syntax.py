"""Oxigraph has the last word on what is valid. This gets that word, pointing into the text that the user sent."""

import re
from contextlib import suppress

from pyoxigraph import Store

from boxql.errors import InvalidInput
from boxql.grammar.faults import find_fault
from boxql.grammar.parser import Parsed, parse_query
from boxql.grammar.tree import find, tokens

_EMPTY = Store()
_POSITION = re.compile(r"error at (\d+):(\d+): ")
_SENTENCE = re.compile(r"[A-Za-z][^,\"']* [^,\"']* [^,\"]*[a-zA-Z.]")


def check_without_hints(parsed: Parsed, base: str | None) -> None:
    """Has Oxigraph parse the query with spaces in place of its hints, which keeps every line and column."""
    pieces, done = list[str](), 0
    for token in (token for hint in find(parsed.tree, "hint") for token in tokens(hint)):
        assert token.start_pos is not None
        pieces += parsed.text[done : token.start_pos], re.sub(r"\S", " ", token)
        done = token.start_pos + len(token)
    text = "".join(pieces) + parsed.text[done:]
    try:
        check_syntax(text, base)
    except SyntaxError as error:
        raise refusal(error, text, base) from None


def check_syntax(text: str, base: str | None) -> None:
    """Raises Oxigraph's own SyntaxError."""
    # These arguments contradict each other, which pyoxigraph finds once it has parsed and before it runs anything.
    with suppress(ValueError):
        _EMPTY.query(text, base_iri=base, use_default_graph_as_union=True, default_graph=[])


def refusal(error: SyntaxError, text: str, base: str | None) -> InvalidInput:
    """The clearest words there are for why Oxigraph did not take a query."""
    try:
        find_fault(parse_query(text, base).tree)
    except InvalidInput as clearer:
        return clearer
    if position := _POSITION.match(error.msg):
        return InvalidInput(f"Error at or before line {position[1]}, column {position[2]}: {reason(error)}")
    return InvalidInput(error.msg)


def reason(error: SyntaxError) -> str:
    """Oxigraph lists every token that it could have taken next, with any real reason among them."""
    expected = _POSITION.sub("", error.msg).removeprefix("expected ").removeprefix("one of ").split(", ")
    reasons = [each for each in expected if _SENTENCE.fullmatch(each)]
    return "; ".join(reasons) or "a function has the wrong arguments, or a term stands where none of its kind may"
