"""A block's stored solutions: as a pattern that Oxigraph plans well beside the predicted rows, or else as rows."""

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import islice
from typing import cast

from pyoxigraph import NamedNode, QuerySolutions

from boxql import limits
from boxql.answer.blocks.anchors import CHEAP, Anchors
from boxql.answer.blocks.doubts import Capture, Doubts, Way
from boxql.answer.blocks.predicted import Row, rows_table
from boxql.answer.dataset import GraphName, evaluation_errors
from boxql.answer.evaluator import Solution
from boxql.answer.question import Witness
from boxql.errors import LimitExceeded
from boxql.grammar.block import Block
from boxql.grammar.context import in_graph
from boxql.grammar.scope import leading, mentions, names_an_end
from boxql.grammar.tree import Tree, child, children, place, write

_ONE = "1e0"


class Stored:
    """`keys` tell which predicted rows are not new. They are fetched only if they are wanted."""

    def __init__(self, block: Block, anchors: Anchors, *, wants_keys: bool) -> None:
        self._block, self._pattern = block, _pattern(block, anchors)
        pattern = in_graph(block.graph, self._pattern)
        self.keys: Set[Solution] = set(anchors.evaluator.distinct(block.keys, pattern) if wants_keys else ())

    def split(self) -> tuple[str, list[Row]]:
        """A pattern for the rows at confidence 1, and the others down to MIN."""
        return _pattern(self._block, None) if self._block.in_exists else self._pattern, []


class Doubted:
    """The same for a block with predicted negations, which lower the confidence of stored rows."""

    def __init__(self, block: Block, anchors: Anchors, doubts: Doubts) -> None:
        self._block, self._evaluator, self._doubts = block, anchors.evaluator, doubts
        self._ways = _ways(block, anchors)
        self.keys: Set[Solution] = self._ways.keys()
        doubts.expect(self._ways.values())

    def split(self) -> tuple[str, list[Row]]:
        block, ways = self._block, self._ways
        rows = self._doubts.discounted(
            [Row(terms, 1.0, _no_assumption, 0) for terms in ways], [*map(set, ways.values())]
        )
        if not block.is_distinct:
            rows = [row for row in rows for _ in ways[row.terms]]
        sure = [row for row in rows if row.confidence == 1]
        table = rows_table(self._evaluator, block.columns, sure, block.hint, evidence=False)
        return f"{{ {table} }}", [row for row in rows if block.hint.minimum <= row.confidence < 1]


def _pattern(block: Block, anchors: Anchors | None) -> str:
    """What the group gives without the hint, at confidence 1. With `anchors`, less what has no match in the context."""
    confidence = block.hint.confidence
    starts = {id(group.children[0]): "{" for group in [block.group]}
    for group in groups_using(block.group, {confidence}):
        starts[id(group.children[0])] = f"{{ VALUES {confidence} {{ {_ONE} }}"
    if anchors and not child(block.group, "subselect"):
        starts[id(block.group.children[0])] += _selection(block.group, anchors)
    pattern = write(block.group, replacing=starts)
    if not any(groups_using(block.group, {confidence})):
        pattern = f"{{ {pattern} BIND({_ONE} AS {confidence}) }}"
    if not block.is_isolated:
        return pattern
    return f"{{ SELECT {'DISTINCT' * block.is_distinct} {' '.join(block.columns)} {confidence} {pattern} }}"


def _ways(block: Block, anchors: Anchors) -> dict[Solution, list[Way]]:
    """For each stored row, one for each of its solutions."""
    capture, width = Capture(block.group, anchors.evaluator.fresh), len(block.columns)
    start = {id(block.group.children[0]): "{" + _selection(block.group, anchors)}
    pattern = in_graph(block.graph, write(block.group, replacing=start | capture.replacing))
    columns = " ".join([*block.columns, *capture.columns])
    results = anchors.evaluator.run(f"SELECT {'DISTINCT' * block.is_distinct} {columns} {{ {pattern} }}")
    assert isinstance(results, QuerySolutions)
    with evaluation_errors():
        solutions: list[Solution] = [*map(tuple, islice(results, limits.ROWS + 1))]
    if len(solutions) > limits.ROWS:
        raise LimitExceeded(
            f"The block at {place(block.tree)} has more stored rows than the limit of {limits.ROWS} for which a "
            "negation is predicted. Narrow it, or leave out the inner APPROX"
        )
    graph: GraphName | None = NamedNode(block.graph[1:-1]) if block.graph and not block.graph_variable else None
    ways: dict[Solution, list[Way]] = defaultdict(list)
    for solution in solutions:
        if block.graph_variable:
            graph = cast(GraphName, solution[block.columns.index(block.graph_variable)])
        ways[solution[:width]].append(capture.way(solution[width:], graph))
    return ways


def _no_assumption(_: int) -> Witness:
    return Witness((), (), "")


def groups_using(pattern: Tree, variables: set[str]) -> Iterator[Tree]:
    """The groups of a block that need the hint's variables from their start, to have them in scope."""
    if mentions(pattern) & variables and not child(pattern, "subselect"):
        if pattern.data == "group":
            yield pattern
        for inner in children(pattern, "group", "union"):
            yield from groups_using(inner, variables)


def _selection(group: Tree, anchors: Anchors) -> str:
    """The union with predicted rows hides the context from Oxigraph's planner, so its bindings are passed in."""
    variables = leading(group)
    table = anchors.narrowest(variables, variables, CHEAP if names_an_end(group) else limits.ANCHORS)
    return f" {anchors.evaluator.table(table.variables, table.rows)}" if table else ""
