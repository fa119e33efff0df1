"""What all rewrites share: the tree that they change in place, and ways to find and build its parts."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pyoxigraph import NamedNode

from boxql.grammar.tree import Node, Path, Tree, children, group, make, paths, word, write

# Starts the IRIs that stand in a text for rows which are kept beside it. No user can write one.
MARK = f"urn:boxql:{secrets.token_hex(8)}:"


class Lookup(NamedTuple):
    """A query that runs first, and whose rows take the place of `mark`. With `graph`, it runs in each named graph."""

    mark: str
    query: str
    variables: tuple[str, ...]
    service: str | None = None
    graph: str | None = None


@dataclass
class Rewriting:
    """`is_merged` if the default graph is several graphs. Patterns with a `screened` predicate must skip `hidden` ones.

    It `meets_wide` if a pattern may match a stored number that Oxigraph cannot hold.

    A rewrite notes the `predicates` that the default graph is asked for, and the `closures` among them, which stand in
    a path with `*`, `+` or `?`. In both, None stands for any predicate.
    """

    tree: Tree
    fresh: Iterator[str]
    is_merged: bool
    hidden: frozenset[NamedNode]
    screened: frozenset[NamedNode | None]
    meets_wide: bool
    predicates: set[NamedNode | None] = field(default_factory=set)
    closures: set[NamedNode | None] = field(default_factory=set)
    lookups: list[Lookup] = field(default_factory=list)
    replacing: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rules = set(_rules(self.tree))

    def paths(self, *rules: str) -> list[Path]:
        """Inner ones first. Templates are no patterns, and what stands in SERVICE is for another endpoint to answer."""
        found = () if self.rules.isdisjoint(rules) else reversed(paths(self.tree, *rules))
        return [path for path in found if not any(step.data in ("service", "template") for step in path[:-1])]

    def find(self, *rules: str) -> list[Tree]:
        return [path[-1] for path in self.paths(*rules)]

    def variable(self) -> Node:
        return word("VAR", next(self.fresh))

    def text(self, *nodes: Node) -> str:
        return write(*nodes, replacing=self.replacing)


def _rules(tree: Tree) -> Iterator[str]:
    yield tree.data
    for subtree in children(tree):
        yield from _rules(subtree)


def build(rule: str, *parts: Node | str) -> Tree:
    """A node of the given rule. A plain string is written out as it is, so it must hold no variable."""
    return make(rule, *(part if isinstance(part, Node) else word("TEXT", part) for part in parts))


def bind(expression: str, variable: Node) -> Tree:
    return build("bind", "BIND(", build("expression", expression), "AS", variable, ")")


def select(variables: set[str], pattern: Tree, *, distinct: bool = False) -> Tree:
    """A group with a sub-SELECT."""
    columns = [word("VAR", name) for name in sorted(variables)] or [word("STAR", "*")]
    head = build("select", "SELECT DISTINCT" if distinct else "SELECT", *columns)
    return group([make("subselect", head, make("where", pattern))])


def become(node: Tree, other: Tree) -> None:
    node.data, node.children = other.data, other.children


def copy(node: Tree) -> Tree:
    """To put a node inside of what it is to become."""
    return make(node.data, *node.children)
