"""Finds `?s rdfs:subClassOf [ owl:onProperty P ; owl:someValuesFrom ?o ]` among single patterns. It is one edge."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from lark import Token

from boxql.grammar.scope import ORDERED, mentions
from boxql.grammar.tree import Node, Path, Tree, children, make

_OWL = "<http://www.w3.org/2002/07/owl#{}>".format
_ON_PROPERTY, _SOME_VALUES, _RESTRICTION = map(_OWL, ("onProperty", "someValuesFrom", "Restriction"))
_SUBCLASS = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"


class _Some(Tree):
    """The verb of a restriction's edge. It keeps the patterns that the edge stands for."""

    parts: list[Tree]


class Spelled(NamedTuple):
    """A restriction, and the patterns that spell it out."""

    subject: Token
    property: Token
    filler: Token
    node: str
    parts: list[Tree]

    def edge(self) -> Tree:
        verb = _Some("some", [self.property])
        verb.parts = self.parts
        return make("edge", self.subject, verb, self.filler)

    def is_apart(self, way: list[Tree], around: Set[str]) -> bool:
        """Whether nothing else needs its node, and nothing that depends on order comes between."""
        own = {id(part) for part in self.parts}
        places = [place for place, element in enumerate(way) if id(element) in own]
        others = [element for element in way if id(element) not in own]
        ends = self.subject, self.property, self.filler
        is_split = any(element.data in ORDERED for element in way[places[0] : places[-1]])
        return not is_split and self.node not in around | mentions(*others, *ends)


def spelled(way: list[Tree]) -> Iterator[Spelled]:
    """`way` holds the elements of a group, with its triple patterns taken apart into single ones."""
    roles: dict[str, dict[str, Tree]] = defaultdict(dict)
    for element in way:
        if element.data in ("edge", "triples") and [type(term) for term in element.children] == [Token] * 3:
            subject, verb, object_ = map(_value, element.children)
            if verb in (_ON_PROPERTY, _SOME_VALUES) or (verb, object_) == (TYPE, _RESTRICTION):
                roles[subject][verb] = element
            elif verb == _SUBCLASS:
                roles[object_][verb] = element
    for node, parts in roles.items():
        if node.startswith("?") and parts.keys() >= {_SUBCLASS, _ON_PROPERTY, _SOME_VALUES}:
            ends = parts[_SUBCLASS].children[0], parts[_ON_PROPERTY].children[2], parts[_SOME_VALUES].children[2]
            yield Spelled(*ends, node, list(parts.values()))  # type: ignore[arg-type]


def is_restriction(edge: Tree) -> bool:
    return isinstance(edge.children[1], _Some)


def exact_form(edge: Tree) -> list[Tree]:
    """The triple patterns that an edge stands for."""
    parts = verb.parts if isinstance(verb := edge.children[1], _Some) else [edge]
    return [make("triples", *part.children) for part in parts]


def used_around(path: Path) -> set[str]:
    """What the query mentions outside the end of this path, but for other branches of a UNION, and what it selects."""
    found: set[str] = set()
    for parent, inner in reversed(list(pairwise(path))):
        if parent.data != "union":
            found |= mentions(*(tree for tree in children(parent) if tree is not inner and tree.data != "select"))
        if parent.data in ("query", "subselect", "modify"):
            break
    return found


def _value(node: Node) -> str:
    assert isinstance(node, Token)
    return str(node.value)
