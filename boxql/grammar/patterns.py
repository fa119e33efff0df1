"""Takes a block apart into the ways in which it can hold, each a group of single edges and of what stays exact."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, product
from math import prod

from lark import Token
from pyoxigraph import Literal, NamedNode

from boxql import limits
from boxql.errors import LimitExceeded
from boxql.grammar.negation import is_negation
from boxql.grammar.restrictions import TYPE, Spelled, exact_form, spelled, used_around
from boxql.grammar.scope import ORDERED
from boxql.grammar.tree import (
    Node,
    Path,
    Tree,
    children,
    find,
    group,
    literal,
    make,
    named,
    paths,
    place,
    quote,
    word,
    write,
)

Ways = list[list[Tree]]
"""Any of these lists may hold; the elements of one must all hold."""

_OUTSIDE = {
    "optional": "it stands in OPTIONAL",
    "minus": "it stands in MINUS",
    "exists": "it stands in EXISTS",
    "lateral": "it stands in LATERAL",
    "service": "it stands in SERVICE",
    "subselect": "it stands in a sub-SELECT",
    "graph": "it stands in GRAPH; to predict it, put APPROX inside GRAPH",
}
_LITERAL = "literals are not predicted unless they repeat as categories do"
_STRUCTURE = "lists and triple terms are not predicted"
_ENTANGLED = "a restriction is predicted only as a whole, with no other use of its node"


@dataclass
class Patterns:
    """Expands one block. `exact` collects why a pattern became no edge, and `sources` how each edge was written."""

    block: Tree
    fresh: Iterator[str]
    knows: Callable[[NamedNode], bool]
    knows_predicate: Callable[[NamedNode], bool]
    knows_restriction: Callable[[NamedNode], bool]
    knows_category: Callable[[NamedNode | None, Literal], bool]  # as a value of this predicate, or of any
    path: Path  # from the query down to the block
    exact: list[tuple[str, str]] = field(default_factory=list)
    sources: dict[int, str] = field(default_factory=dict)
    _blanks: dict[str, str] = field(default_factory=dict)
    _notes: dict[int, tuple[Tree, tuple[str, str]]] = field(default_factory=dict)  # a kept pattern's entry in `exact`

    def ways(self, element: Tree) -> Ways:
        match element.data:
            case "triples":
                return self._triples(element)
            case "group":
                ways = self._all([self.ways(inner) for inner in children(element)])
                ways = [self._with_restrictions(way, element) for way in ways]
                if children(element, "filter", "subselect", *ORDERED):
                    return [[group(way)] for way in ways]
                return ways
            case "union":
                return self._any([self.ways(branch) for branch in children(element)], element)
        for path in () if is_negation(element) else paths(element, "triples"):
            reason = next(_OUTSIDE[step.data] for step in path if step.data in _OUTSIDE)
            self.exact.append((quote(path[-1]), reason))
        return [[element]]

    def limit_patterns(self, count: int) -> None:
        if count > limits.BLOCK_PATTERNS:
            reason = f"has {count} patterns to predict, past the limit of {limits.BLOCK_PATTERNS}"
            raise LimitExceeded(f"The block at {place(self.block)} {reason}")

    def _all(self, parts: list[Ways]) -> Ways:
        self._limit(prod(map(len, parts)))
        return [list(chain(*choice)) for choice in product(*parts)]

    def _any(self, parts: list[Ways], whole: Tree) -> Ways:
        ways = list(chain(*parts))
        if not any(find(element, "edge") for way in ways for element in way):
            return [[whole]]
        self._limit(len(ways))
        return ways

    def _limit(self, ways: int) -> None:
        if ways > limits.BLOCK_BRANCHES:
            reason = f"has more ways to choose among its UNIONs than the limit of {limits.BLOCK_BRANCHES}"
            raise LimitExceeded(f"The block at {place(self.block)} {reason}")

    def _with_restrictions(self, way: list[Tree], within: Tree) -> list[Tree]:
        if not (restrictions := list(spelled(way))):
            return way
        self.limit_patterns(len(restrictions))
        inside = next(path for path in paths(self.block, "group") if path[-1] is within)
        around = used_around((*self.path[:-1], *inside))
        for found in restrictions:
            own = {id(part) for part in found.parts}
            notes = {self._notes[part][1] for part in own & self._notes.keys()}
            self.exact[:] = [note for note in self.exact if note not in notes]
            first = next(place for place, element in enumerate(way) if id(element) in own)
            terms = found.subject, word("", "rdfs:subClassOf"), found.property, word("", "some"), found.filler
            source = " ".join(map(quote, terms))
            if reason := self._obstacle(found, way, around):
                way = [exact_form(element)[0] if id(element) in own else element for element in way]
                self._note(way[first], source, reason)
            else:
                way = [*way[:first], found.edge(), *(element for element in way[first:] if id(element) not in own)]
                self.sources[id(way[first])] = source
        return way

    def _obstacle(self, found: Spelled, way: list[Tree], around: set[str]) -> str | None:
        if not found.is_apart(way, around):
            return _ENTANGLED
        if found.property.type == "IRI" and not self.knows_restriction(named(found.property)):
            return f"the model knows no restriction on {_both_names(found.property)}"
        return self._unknown(found.subject, found.filler)

    def _unknown(self, *ends: Token) -> str | None:
        unknown = (term for term in ends if term.type == "IRI" and not self.knows(named(term)))
        return next((f"the model does not know {_both_names(term)}" for term in unknown), None)

    def _triples(self, triples: Tree) -> Ways:
        subject = triples.children[0]
        if not _is_plain(subject):
            self.exact.append((quote(triples), _STRUCTURE))
            return [[make("triples", *map(self._unlabelled, triples.children))]]
        start, parts = self._node(subject)
        for properties in children(triples, "properties"):
            parts += self._properties(subject, start, properties)
        return self._all(parts)

    def _node(self, node: Node) -> tuple[Node, list[Ways]]:
        """The term that a node stands for, and the patterns inside its brackets."""
        if isinstance(node, Token) or node.data not in ("anonymous", "blank_properties"):
            return self._unlabelled(node), []
        variable = word("VAR", next(self.fresh))
        return variable, [
            part for inner in children(node) for part in self._properties(word("", "[]"), variable, inner)
        ]

    def _properties(self, written: Node, start: Node, properties: Tree) -> list[Ways]:
        parts = []
        for verb, *objects in (each.children for each in children(properties)):
            for target in objects[::2]:
                source = f"{quote(written)} {quote(verb)} {quote(target)}"
                end, inner = self._node(target)
                plain = _is_plain(target)
                parts += [
                    self._path(start, verb, end, source) if plain else self._keep(start, verb, end, source, _STRUCTURE)
                ]
                parts += inner
        return parts

    def _path(self, start: Node, path: Node, end: Node, source: str) -> Ways:
        if isinstance(path, Token):
            return self._edge(start, word("IRI", TYPE) if path.type == "A" else path, end, source)
        match path.data:
            case "bracketed":
                return self._path(start, path.children[1], end, source)
            case "inverse":
                return self._path(end, path.children[1], start, source)
            case "alternatives":
                parts = [self._path(start, choice, end, source) for choice in path.children[::2]]
                return self._any(parts, make("triples", start, path, end))
            case "sequence":
                steps = path.children[::2]
                stops = [start, *(word("VAR", next(self.fresh)) for _ in steps[1:]), end]
                return self._all([self._path(stops[n], step, stops[n + 1], source) for n, step in enumerate(steps)])
        kind = "negated paths" if path.data == "negated" else "paths with *, + or ?"
        return self._keep(start, path, end, source, f"{kind} are not predicted, here {quote(path)}")

    def _edge(self, start: Node, verb: Token, end: Node, source: str) -> Ways:
        if not isinstance(start, Token) or not (object_ := end if isinstance(end, Token) else self._value(verb, end)):
            return self._keep(start, verb, end, source, _LITERAL)
        if reason := self._unknown(start, object_):
            return self._keep(start, verb, end, source, reason)
        if verb.type == "IRI" and not self.knows_predicate(named(verb)):
            reason = f"the model knows no link between entities by {_both_names(verb)}, and {_LITERAL}"
            return self._keep(start, verb, end, source, reason)
        edge = make("edge", start, verb, object_)
        self.sources[id(edge)] = source
        return [[edge]]

    def _value(self, verb: Token, end: Tree) -> Token | None:
        """A literal as one token, if it is the value of a category."""
        if end.data != "literal":
            return None
        is_known = self.knows_category(named(verb) if verb.type == "IRI" else None, literal(text := write(end)))
        return word("LITERAL", text, end) if is_known else None

    def _keep(self, start: Node, verb: Node, end: Node, source: str, reason: str) -> Ways:
        self._note(kept := make("triples", start, verb, end), source, reason)
        return [[kept]]

    def _note(self, kept: Tree, source: str, reason: str) -> None:
        self.exact.append((source, reason))
        self._notes[id(kept)] = kept, (source, reason)

    def _unlabelled(self, node: Node) -> Node:
        """A copy with variables for blank node labels, which can then join edges to exact patterns."""
        if not isinstance(node, Token):
            return make(node.data, *map(self._unlabelled, node.children))
        if node.type != "BLANK":
            return node
        if node not in self._blanks:
            self._blanks[node] = next(self.fresh)
        return word("VAR", self._blanks[node])


def _is_plain(node: Node) -> bool:
    return isinstance(node, Token) or node.data in ("anonymous", "blank_properties", "literal")


def _both_names(token: Token) -> str:
    return quote(token) if token.value == token else f"{quote(token)} ({token.value[:200]})"
