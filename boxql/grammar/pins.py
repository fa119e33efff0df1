"""Filters that pin a variable to some IRIs, which can then serve as anchors."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from lark import Token

from boxql.grammar.tree import Node, Tree, children, make, word


def pins(*groups: Tree) -> Iterator[Tree]:
    """A VALUES for each variable that a filter directly in one of the groups pins."""
    for condition in (condition for group in groups for condition in children(group, "filter")):
        for name, terms in _pinned(children(condition)).items():
            yield make(
                "values", word("VALUES", "VALUES"), word("VAR", name), word("LBRACE", "{"), *terms, word("RBRACE", "}")
            )


def _pinned(test: Sequence[Node]) -> dict[str, list[Node]]:
    """The IRIs that a variable must be among for the test to hold, by `=`, IN or sameTerm."""
    if len(either := _split(test, "||")) > 1:
        parts = [*map(_pinned, either)]
        shared = (name for name in parts[0] if all(name in part for part in parts))
        return {name: [term for part in parts for term in part[name]] for name in shared}
    if len(both := _split(test, "&&")) > 1:
        return {name: terms for part in both for name, terms in _pinned(part).items()}
    match test:
        case [Tree(data="constraint" | "call") as inner] | ["(", Tree() as inner, ")"]:
            return _pinned(inner.children)
        case [Token(type="FUNCTION") as function, _, Tree(children=[one]), _, Tree(children=[other]), _]:
            return _pinned([one, word("OPERATOR", "="), other]) if function.upper() == "SAMETERM" else {}
        case [Token(type="VAR") as name, "=", term] | [term, "=", Token(type="VAR") as name]:
            terms: list[Node] = [term]
        case [Token(type="VAR") as name, Token(type="IN"), Tree() as choices]:
            terms = [node for choice in children(choices) for node in choice.children]
        case _:
            return {}
    return {name.value: terms} if all(isinstance(term, Token) and term.type == "IRI" for term in terms) else {}


def _split(test: Sequence[Node], operator: str) -> list[list[Node]]:
    return [list(part) for is_operator, part in groupby(test, lambda node: node == operator) if not is_operator]
