"""A block to query DAGs, each with the exact remainder that its rows must still pass."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field

from pyoxigraph import NamedNode, Variable

from boxql.grammar.dag import Branch, Edge, Restriction
from boxql.grammar.patterns import Patterns
from boxql.grammar.restrictions import exact_form, is_restriction
from boxql.grammar.scope import ORDERED, binds, mentions
from boxql.grammar.tree import Tree, body, children, find, group, make, tokens, word, write

ALL_FREE = "its three variables are all free"
_ABOUT_PREDICATE = "its subject or object is a predicate of the block"


@dataclass(frozen=True)
class Dag:
    """Branches that give the same `outputs` to the same `remainder`.

    The remainder is the block's group with its unions decided. Where edges stood, `edge` nodes hold just their outputs.
    """

    outputs: tuple[str, ...]
    remainder: Tree
    branches: list[Branch] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        """Whether nothing in it stays exact."""
        return all(element.data == "edge" for element in children(self.remainder))


@dataclass(frozen=True)
class Translation:
    """It `is_whole` if one DAG says all that the block says."""

    dags: list[Dag]
    is_whole: bool

    @property
    def is_all_links(self) -> bool:
        """Whether links alone give every stored row. An unused variable that is only an object may be a literal."""
        return self.is_whole and all(
            variables(branch) <= {*dag.outputs, *(str(edge.subject) for edge in branch)}
            for dag in self.dags
            for branch in dag.branches
        )


def translate(patterns: Patterns, used: Set[str], supplied: Set[str]) -> Translation:
    """`used` are the variables that the rest of the query uses, and `supplied` those that the context binds."""
    ways = patterns.ways(body(patterns.block))
    patterns.limit_patterns(len(patterns.sources))
    dags: dict[tuple[str, frozenset[str], frozenset[str]], Dag] = {}
    for way in map(group, ways):
        edges = find(way, "edge")
        # To the model, a variable is an entity or a predicate in all branches of a DAG, and never both.
        verbs = frozenset(mentions(*(edge.children[1] for edge in edges)))
        # Nor is it both a predicate and the property of a restriction.
        restrictions = [edge for edge in edges if is_restriction(edge)]
        plain = frozenset(mentions(*(edge.children[1] for edge in edges if not is_restriction(edge))))
        about = [edge for edge in edges if verbs & mentions(*edge.children[::2])]
        about += [edge for edge in restrictions if plain & mentions(edge)]
        free = _unbounded([edge for edge in edges if edge not in about], supplied | binds(*_exact_parts(way), *about))
        exact = about + free
        patterns.exact += [
            (patterns.sources[id(edge)], ALL_FREE if edge in free else _ABOUT_PREDICATE) for edge in exact
        ]
        if edges := [edge for edge in edges if edge not in exact]:
            outputs = mentions(*edges) & (used | mentions(*_exact_parts(way), *exact))
            remainder = _remainder(way, exact, outputs)
            dag = dags.setdefault((write(remainder), verbs, plain), Dag(tuple(sorted(outputs)), remainder))
            dag.branches.append(tuple(dict.fromkeys(map(_edge, edges))))
    found = list(dags.values())
    return Translation(found, len(found) == 1 and found[0].is_whole and len(found[0].branches) == len(ways))


def components(branch: Iterable[Edge]) -> list[list[Edge]]:
    """Edges that hang together by their variables."""
    parts: list[list[Edge]] = []
    for edge in branch:
        touching = [part for part in parts if variables(part) & variables([edge])]
        parts = [part for part in parts if part not in touching]
        parts.append([*(other for part in touching for other in part), edge])
    return parts


def variables(edges: Iterable[Edge]) -> set[str]:
    slots = (slot for edge in edges for slot in (edge.subject, edge.predicate, edge.object))
    return {str(slot) for slot in slots if isinstance(slot, Variable)}


def ends(edges: Iterable[Edge]) -> set[str]:
    """The subjects and objects, as text."""
    return {str(end) for edge in edges for end in (edge.subject, edge.object)}


def has_constant(edges: Iterable[Edge]) -> bool:
    return any(isinstance(end, NamedNode) for edge in edges for end in (edge.subject, edge.object))


def _edge(edge: Tree) -> Edge:
    kind = Restriction if is_restriction(edge) else Edge
    return kind(*(Variable(t.value[1:]) if t.type == "VAR" else NamedNode(t.value[1:-1]) for t in tokens(edge)))


def _unbounded(edges: list[Tree], supplied: Set[str]) -> list[Tree]:
    """Edges of three variables, of which neither the context nor a constant narrows any."""
    open_edges = [edge for edge in edges if all(token.type == "VAR" for token in tokens(edge))]
    if not open_edges:
        return []
    narrowed = [part for part in components(map(_edge, edges)) if has_constant(part) or variables(part) & supplied]
    return [edge for edge in open_edges if not any(_edge(edge) in part for part in narrowed)]


def _exact_parts(way: Tree) -> Iterator[Tree]:
    for element in children(way):
        if element.data == "group":
            yield from _exact_parts(element)
        elif element.data != "edge":
            yield element


def _remainder(way: Tree, exact: list[Tree], outputs: Set[str]) -> Tree:
    """Edges that are only joined with each other become one node, at the start of their run."""
    elements: list[Tree] = []
    runs: list[list[Tree]] = [[]]
    for element in children(way):
        runs[-1] += exact_form(element) if element in exact else [element]
        if element.data in ORDERED:
            runs.append([])
    for run in runs:
        if edges := [element for element in run if element.data == "edge"]:
            elements.append(make("edge", *(word("VAR", name) for name in sorted(mentions(*edges) & outputs))))
        rest = (element for element in run if element.data != "edge")
        elements += [_remainder(part, exact, outputs) if part.data == "group" else part for part in rest]
    return group(elements)
