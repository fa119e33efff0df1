"""Queries that differ only in their entities have one shape. No rewrite looks at an entity, so they share a plan."""

import re
import secrets

from lark import Token

from boxql.grammar.tree import Node, Tree, children, find

_SLOT = f"<urn:boxql:{secrets.token_hex(8)}:"
_SLOTS = re.compile(rf"{_SLOT}([0-9]+)>")
# An IRI that no base would change. It is likely a subject after a brace or a dot, and an object before one.
_IRI = r"<[a-z]+:(?!\.)(?:[\w:#%~=,@()+.-]++|/(?!\.))*+>"
_ENTITY = re.compile(rf"([{{.]\s*+)({_IRI})|{_IRI}(?=\s*+[.;}}])")


def shape_of(text: str) -> tuple[str, list[str]]:
    """The text with a slot in place of each IRI that may be an entity, and those IRIs."""
    entities: list[str] = []

    def slot(found: re.Match[str]) -> str:
        entities.append(found[2] or found[0])
        return f"{found[1] or ''}{_SLOT}{len(entities) - 1}>"

    return _ENTITY.sub(slot, text), entities


def filled(shape: str, entities: list[str]) -> str:
    return _SLOTS.sub(lambda slot: entities[int(slot[1])], shape)


def has_only_entities(tree: Tree, shape: str) -> bool:
    """Whether each slot is one end of a triple whose other end is a variable. Two constants might be compared."""
    ends: list[Node] = []
    for triples in find(tree, "triples"):
        subject = triples.children[0]
        links = [link for properties in children(triples, "properties") for link in children(properties)]
        objects = [end for link in links for end in link.children[1::2]]
        if _is_variable(subject):
            ends += objects
        elif all(map(_is_variable, objects)):
            ends.append(subject)
    slots = [end for end in ends if isinstance(end, Token) and end.startswith(_SLOT)]
    return len(slots) == shape.count(_SLOT)


def _is_variable(node: Node) -> bool:
    return isinstance(node, Token) and node.type == "VAR"
