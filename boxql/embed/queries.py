"""Batches of tree-shaped queries, and their sampling from a graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.graph import Floats, Graph, Ids, Numbers, spans

Shape = tuple[int, ...]
"""Node 0 is the target. Edge i leads from node i + 1 to node `shape[i]`, which comes before it."""

ONE_HOP: Shape = (0,)
SHAPES: dict[str, Shape] = {
    "1p": ONE_HOP,
    "2p": (0, 1),
    "3p": (0, 1, 2),
    "2i": (0, 0),
    "3i": (0, 0, 0),
    "pi": (0, 0, 1),
    "ip": (0, 1, 1),
}
DEEP = [shape for shape in SHAPES.values() if shape != ONE_HOP]
VARIABLE = -1
# A one-hop question is scored against the negatives once for this many of its answers, which halves the work.
ANSWERS_PER_QUESTION = 4


@dataclass(frozen=True)
class Queries:
    shape: Shape
    anchors: Ids  # [queries, nodes] an entity, or VARIABLE
    relations: Ids  # [queries, edges]

    @staticmethod
    def one_hop(sources: Ids, relations: Ids) -> Queries:
        return Queries(ONE_HOP, np.stack([np.full_like(sources, VARIABLE), sources], 1), relations[:, None])

    def __len__(self) -> int:
        return len(self.anchors)

    def __getitem__(self, rows: slice | Ids) -> Queries:
        return Queries(self.shape, self.anchors[rows], self.relations[rows])

    def behind(self, node: int) -> Queries:
        """The part whose target is this node."""
        nodes = [node]
        for edge, parent in enumerate(self.shape):
            if parent in nodes:
                nodes.append(edge + 1)
        edges = [child - 1 for child in nodes[1:]]
        shape = tuple(nodes.index(self.shape[edge]) for edge in edges)
        return Queries(shape, self.anchors[:, nodes], self.relations[:, edges])


@dataclass(frozen=True)
class Examples:
    """Queries with some of their answers: `answers[i]` answers query number `asked[i]`, which ascends."""

    queries: Queries
    asked: Ids
    answers: Ids


def children(shape: Shape, node: int) -> list[int]:
    return [edge + 1 for edge, parent in enumerate(shape) if parent == node]


def height(shape: Shape, node: int = 0) -> int:
    return max((1 + height(shape, child) for child in children(shape, node)), default=0)


def sample(graph: Graph, shape: Shape, count: int, rng: np.random.Generator) -> Examples:
    """At most `count` queries, each walked back from an answer."""
    return hide_variables(walks(graph, shape, count, rng))


def hide_variables(walked: Queries) -> Examples:
    anchors = walked.anchors.copy()
    anchors[:, list(walked.shape)] = VARIABLE
    return Examples(Queries(walked.shape, anchors, walked.relations), np.arange(len(walked)), walked.anchors[:, 0])


def walks(graph: Graph, shape: Shape, count: int, rng: np.random.Generator) -> Queries:
    """Queries with an entity at every node. Walks that repeat a branch or turn back are dropped."""
    nodes = np.empty((count, len(shape) + 1), np.int64)
    relations = np.empty((count, len(shape)), np.int64)
    nodes[:, 0] = _linked_entities(graph, count, rng)
    sound = np.ones(count, bool)
    for edge, parent in enumerate(shape):
        _, outward, nodes[:, edge + 1] = graph.edges(rng.integers(*graph.around(nodes[:, parent])))
        relations[:, edge] = outward ^ 1
        if parent:
            sound &= outward != relations[:, parent - 1]
        for sibling in children(shape[:edge], parent):
            sound &= (relations[:, sibling - 1] != relations[:, edge]) | (nodes[:, sibling] != nodes[:, edge + 1])
    return Queries(shape, nodes[sound], relations[sound])


def _linked_entities(graph: Graph, count: int, rng: np.random.Generator) -> Ids:
    """Each is as likely as any other. It draws again for those that have no link, and so passes over no others."""
    assert len(graph.neighbour)
    found = np.empty(0, np.int64)
    while len(found) < count:
        drawn = rng.integers(graph.entities, size=4 * count)
        found = np.r_[found, drawn[graph.first_slot[drawn] < graph.first_slot[drawn + 1]]]
    return found[:count]


def sampled_batches(graph: Graph, shapes: list[Shape], size: int, rng: np.random.Generator) -> Iterator[Examples]:
    return (sample(graph, shape, size, rng) for shape in cycle(shapes))


def epoch_size(graph: Graph) -> int:
    """How many questions `one_hop_batches` asks in an epoch."""
    return int((-(-np.diff(graph.first_edge) // ANSWERS_PER_QUESTION)).sum())


def one_hop_batches(graph: Graph, size: int, rng: np.random.Generator) -> Iterator[Examples]:
    """Every fact in both directions, once an epoch, without end."""
    starts, answers = np.empty(epoch_size(graph), np.int32), graph.neighbour.copy()
    _first_answers(graph, starts)
    while True:
        _shuffle_slots(graph, answers, rng.random(len(answers), np.float32))
        rng.shuffle(starts)
        for first in np.array_split(starts, -(-len(starts) // size)):
            past = graph.first_edge.searchsorted(first, "right")
            asked, edges = spans(first, np.minimum(first + ANSWERS_PER_QUESTION, graph.first_edge[past]))
            questions = Queries.one_hop(*np.divmod(graph.slot_key[past - 1], graph.relations))
            yield Examples(questions, asked, answers[edges].astype(np.int64))


@compiled
def _first_answers(graph: Graph, starts: Numbers) -> None:
    count = 0
    for slot in range(len(graph.slot_key)):
        for edge in range(graph.first_edge[slot], graph.first_edge[slot + 1], ANSWERS_PER_QUESTION):
            starts[count], count = edge, count + 1


@compiled
def _shuffle_slots(graph: Graph, answers: Numbers, lots: Floats) -> None:
    for slot in range(len(graph.slot_key)):
        start = graph.first_edge[slot]
        for edge in range(start + 1, graph.first_edge[slot + 1]):
            other = start + int(lots[edge] * (edge + 1 - start))
            answers[edge], answers[other] = answers[other], answers[edge]
