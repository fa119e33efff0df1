"""The graphs that a block predicts in."""

from collections.abc import Set

from pyoxigraph import DefaultGraph, NamedNode

from boxql import limits
from boxql.answer.blocks.anchors import Anchors
from boxql.answer.dataset import Graph, GraphName
from boxql.errors import LimitExceeded
from boxql.grammar.block import Block
from boxql.grammar.tree import place


def graphs_of(
    block: Block, anchors: Anchors, excluded: Set[NamedNode]
) -> dict[GraphName | None, frozenset[Graph] | None]:
    """For each value of the block's GRAPH, or None outside GRAPH: the graphs to follow, or None for all."""
    dataset, store = anchors.evaluator.dataset, anchors.evaluator.store
    if not block.graph:
        default = [DefaultGraph()] if dataset.default is None else dataset.default
        return {None: None if dataset.union else frozenset(default) - excluded}
    names: list[GraphName]
    if not block.graph_variable:
        names = [NamedNode(block.graph[1:-1])]
    elif tables := anchors.singles([block.graph], limits.ANCHORS):
        names = [term for (term,) in tables[0].rows if isinstance(term, GraphName)]
    else:
        names = list(store.named_graphs()) if dataset.named is None else dataset.named
    offered = store.contains_named_graph if dataset.named is None else set(dataset.named).__contains__
    names = [name for name in names if name not in excluded and offered(name)]
    if len(names) > limits.BLOCK_GRAPHS:
        raise LimitExceeded(
            f"The block at {place(block.tree)} ranges over {len(names)} graphs, "
            f"past the limit of {limits.BLOCK_GRAPHS}. Choose among them with FROM NAMED"
        )
    return {name: frozenset([name]) for name in names}
