"""A block to query DAGs, each with the exact remainder that its rows must still pass."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, field

from lark import Token
from pyoxigraph import Literal, Variable

from boxql.grammar.conditions import Condition, conditions, exact_parts
from boxql.grammar.dag import Branch, Edge, Restriction, Slot
from boxql.grammar.patterns import Patterns
from boxql.grammar.restrictions import exact_form, is_restriction
from boxql.grammar.scope import ORDERED, binds, mentions
from boxql.grammar.tree import Tree, body, children, find, group, literal, make, named, tokens, word, write

ALL_FREE = "its three variables are all free"
_ABOUT_PREDICATE = "its subject or object is a predicate of the block"


@dataclass(frozen=True)
class Dag:
    """Branches that give the same `outputs` to the same `remainder`.

    The remainder is the block's group with its unions decided. Where edges stood, `edge` nodes hold just their outputs.
    It lacks the `conditions`, which the search tests on existential variables. It does have the `screens`, which let a
    search drop values of one output before it looks for the next.
    """

    outputs: tuple[str, ...]
    remainder: Tree
    conditions: list[Condition]
    screens: list[Condition]
    branches: list[Branch] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        """Whether nothing in it stays exact."""
        return not _exact(self.remainder)


@dataclass(frozen=True)
class Translation:
    """It `is_whole` if one DAG says all that the block says."""

    dags: list[Dag]
    is_whole: bool

    @property
    def is_all_links(self) -> bool:
        """Whether links alone give every stored row. An unused variable that is only an object may be a literal.

        And a free predicate may be one whose literals are no categories.
        """
        return self.is_whole and all(
            variables(branch) <= {*dag.outputs, *(str(edge.subject) for edge in branch)}
            and not any(isinstance(edge.predicate, Variable) and isinstance(edge.object, Literal) for edge in branch)
            for dag in self.dags
            for branch in dag.branches
        )


def translate(patterns: Patterns, used: Set[str], supplied: Set[str], listed: Set[str], late: Set[str]) -> Translation:
    """`used` are the variables that the rest of the query uses, and `supplied` those that the context binds.

    Those that are `listed` are sure to be anchors, and those that are `late` may get their values after the search.
    """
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
        free = _unbounded([edge for edge in edges if edge not in about], supplied | binds(*_exact(way), *about))
        exact = about + free
        patterns.exact += [
            (patterns.sources[id(edge)], ALL_FREE if edge in free else _ABOUT_PREDICATE) for edge in exact
        ]
        if edges := [edge for edge in edges if edge not in exact]:
            branch = tuple(dict.fromkeys(map(_edge, edges)))
            dag = _dag(way, branch, exact, used, listed, late | verbs)
            text = write(dag.remainder, *(condition.pattern for condition in dag.conditions))
            dags.setdefault((text, verbs, plain), dag).branches.append(branch)
    found = list(dags.values())
    return Translation(found, len(found) == 1 and found[0].is_whole and len(found[0].branches) == len(ways))


def _dag(way: Tree, branch: Branch, exact: list[Tree], used: Set[str], listed: Set[str], late: Set[str]) -> Dag:
    rest = _exact(way)
    found = conditions(way, late) if rest and not exact else []
    listed = listed | binds(*(element for element in rest if element.data == "values"))
    moved = [
        condition
        for condition in found
        if mentions(condition.pattern).isdisjoint(used)
        and condition.variable not in mentions(*_without(rest, [condition]))
        and not _gives_anchors(condition, branch, listed)
    ]
    rest = _without(rest, moved)
    outputs = variables(branch) & (used | mentions(*rest, *exact))
    screens = [condition for condition in found if condition.variable in outputs]
    remainder = _remainder(way, exact, moved, outputs)
    return Dag(tuple(sorted(outputs)), remainder, moved, screens if len(outputs) > 1 else [])


def _gives_anchors(condition: Condition, branch: Branch, listed: Set[str]) -> bool:
    """Whether the search may have to start from its values. It need not in the middle of what has other anchors."""
    if condition.lists or not condition.joins:
        return condition.lists
    (part,) = (part for part in components(branch) if condition.variable in ends(part))
    is_inner = sum(condition.variable in ends([edge]) for edge in part) > 1
    return not (is_inner and (has_constant(part) or ends(part) & listed))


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
    return any(not isinstance(end, Variable) for edge in edges for end in (edge.subject, edge.object))


def _edge(edge: Tree) -> Edge:
    kind = Restriction if is_restriction(edge) else Edge
    return kind(*map(_slot, tokens(edge)))


def _slot(token: Token) -> Slot:
    if token.type == "VAR":
        return Variable(token.value[1:])
    return literal(token.value) if token.type == "LITERAL" else named(token)


def _unbounded(edges: list[Tree], supplied: Set[str]) -> list[Tree]:
    """Edges of three variables, of which neither the context nor a constant narrows any."""
    open_edges = [edge for edge in edges if all(token.type == "VAR" for token in tokens(edge))]
    if not open_edges:
        return []
    narrowed = [part for part in components(map(_edge, edges)) if has_constant(part) or variables(part) & supplied]
    return [edge for edge in open_edges if not any(_edge(edge) in part for part in narrowed)]


def _exact(way: Tree) -> list[Tree]:
    return [element for _, element in exact_parts(way)]


def _without(elements: list[Tree], moved: list[Condition]) -> list[Tree]:
    gone = {id(element) for condition in moved for element in condition.elements}
    return [element for element in elements if id(element) not in gone]


def _remainder(way: Tree, exact: list[Tree], moved: list[Condition], outputs: Set[str]) -> Tree:
    """Edges that are only joined with each other become one node, at the start of their run."""
    elements: list[Tree] = []
    runs: list[list[Tree]] = [[]]
    for element in _without(children(way), moved):
        runs[-1] += exact_form(element) if element in exact else [element]
        if element.data in ORDERED:
            runs.append([])
    for run in runs:
        if edges := [element for element in run if element.data == "edge"]:
            elements.append(make("edge", *(word("VAR", name) for name in sorted(mentions(*edges) & outputs))))
        rest = (element for element in run if element.data != "edge")
        elements += [_remainder(part, exact, moved, outputs) if part.data == "group" else part for part in rest]
    return group(elements)
