"""Filters that pin a variable to some IRIs, which can then serve as anchors."""

from collections.abc import Iterator

from lark import Token

from boxql.grammar.tree import Node, Tree, children, make, word


def pins(*groups: Tree) -> Iterator[Tree]:
    """A VALUES for each `FILTER(?v = <iri>)` and `FILTER(?v IN (<iri>, ...))` directly in one of the groups."""
    for condition in (condition for group in groups for condition in children(group, "filter")):
        (constraint,) = children(condition)
        match constraint.children:
            case [
                "(",
                Tree(children=[Token(type="VAR") as name, "=", term] | [term, "=", Token(type="VAR") as name]),
                _,
            ]:
                terms: list[Node] = [term]
            case ["(", Tree(children=[Token(type="VAR") as name, Token(type="IN"), Tree() as choices]), _]:
                terms = [node for choice in children(choices) for node in choice.children]
            case _:
                continue
        if all(isinstance(term, Token) and term.type == "IRI" for term in terms):
            yield make("values", word("VALUES", "VALUES"), name, word("LBRACE", "{"), *terms, word("RBRACE", "}"))
