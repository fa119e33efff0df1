"""A block's stored solutions: as a pattern that Oxigraph plans well beside the predicted rows, or else as rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from typing import NamedTuple, cast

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
from boxql.grammar.scope import leading, mentions
from boxql.grammar.tree import Tree, child, children, leaves, place, write

_ONE = "1e0"


class Stored(NamedTuple):
    pattern: str  # of the rows at confidence 1
    keys: Set[Solution]
    doubted: Sequence[Row] = ()  # the rows below 1, down to MIN


def certain(block: Block, anchors: Anchors, *, wants_keys: bool) -> Stored:
    pattern = _pattern(block, anchors)
    keys = anchors.evaluator.distinct(block.keys, in_graph(block.graph, pattern)) if wants_keys else ()
    return Stored(_pattern(block, None) if block.in_exists else pattern, set(keys))


def doubted(block: Block, anchors: Anchors, doubts: Doubts) -> Stored:
    """Of a block with predicted negations, which lower the confidence of stored rows."""
    rows = _rows(block, anchors, doubts)
    sure = [row for row in rows if row.confidence == 1]
    table = rows_table(anchors.evaluator, block.columns, sure, block.hint, evidence=False)
    lowered = [row for row in rows if block.hint.minimum <= row.confidence < 1]
    return Stored(f"{{ {table} }}", {row.terms for row in rows}, lowered)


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


def _rows(block: Block, anchors: Anchors, doubts: Doubts) -> list[Row]:
    """A row is there as often as it is stored."""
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
    rows = doubts.discounted([Row(terms, 1.0, _no_assumption, 0) for terms in ways], [*map(set, ways.values())])
    return rows if block.is_distinct else [row for row in rows for _ in ways[row.terms]]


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
    table = anchors.narrowest(variables, variables, CHEAP if _has_constant(group) else limits.ANCHORS)
    return f" {anchors.evaluator.table(table.variables, table.rows)}" if table else ""


def _has_constant(group: Tree) -> bool:
    for triples in children(group, "triples"):
        objects = (
            node for part in children(triples, "properties") for each in children(part) for node in each.children[1:]
        )
        if leaves(triples, "IRI") or any(getattr(node, "type", None) == "IRI" for node in objects):
            return True
    return False
