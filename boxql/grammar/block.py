"""What the rest of a query means for one of its blocks."""

from dataclasses import dataclass
from typing import Self

from boxql.grammar.context import active_graph
from boxql.grammar.hint import Hint
from boxql.grammar.scope import aggregates, binds, is_changing, mentions
from boxql.grammar.tree import Path, Tree, body, children, find, has_keyword


@dataclass(frozen=True)
class Block:
    """`columns` are the block's variables that the rest of the query uses; its other variables are existential."""

    path: Path
    hint: Hint
    graph: str | None
    columns: tuple[str, ...]
    is_distinct: bool

    @classmethod
    def at(cls, path: Path) -> Self:
        tree, hint, graph = path[-1], Hint.of(path[-1]), active_graph(path)
        form = next(step for step in reversed(path) if step.data in ("query", "subselect", "modify"))
        heads, grouped = children(form, "select", "describe"), aggregates(form)
        columns = binds(body(tree))
        if not (grouped or any(has_keyword(head, "STAR") for head in heads)):
            columns &= mentions(*form.children, without=tree) | {hint.per}
        if graph and graph.startswith("?"):
            columns.add(graph)
        distinct = any(has_keyword(head, "DISTINCT") for head in heads) and not grouped and not is_changing(form)
        return cls(path, hint, graph, tuple(sorted(columns)), distinct)

    @property
    def tree(self) -> Tree:
        return self.path[-1]

    @property
    def group(self) -> Tree:
        return body(self.tree)

    @property
    def graph_variable(self) -> str | None:
        return self.graph if self.graph and self.graph.startswith("?") else None

    @property
    def in_exists(self) -> bool:
        return any(step.data == "exists" for step in self.path)

    @property
    def is_isolated(self) -> bool:
        """Whether no binding reaches it from outside, so that it may as well stand in a sub-SELECT."""
        return not self.graph_variable and not self.in_exists

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that tell rows apart: not those that BIND derives from the confidence or the evidence."""
        derived = set(self.hint.added)
        for bind in find(self.group, "bind"):
            if mentions(bind) & derived:
                derived |= binds(bind)
        return tuple(name for name in self.columns if name not in derived)
