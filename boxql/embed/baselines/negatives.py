"""The negatives of the box paper, GQE and MPQE: non-answers of the answer's type, and near misses."""

from typing import NamedTuple

import numpy as np
import torch

from boxql.embed.compiled import compiled
from boxql.embed.graph import Flags, Floats, Graph, Ids, edge_range
from boxql.embed.queries import VARIABLE, Examples, Queries

UNTYPED, NONE = 0, -1
# Negatives of the answer's type that are drawn for each answer.
DRAWN = 4
# The papers leave out queries with more answers. Here an inner variable has the same bound, which bounds the work.
MOST_ANSWERS = 100


def entity_types(graph: Graph, is_a: int | None) -> Ids:
    """Each entity's commonest class by the predicate `is_a`, numbered from 1, or UNTYPED."""
    types = np.full(graph.entities, -1)
    if is_a is not None:
        everyone = np.arange(graph.entities)
        members, classes = graph.follow(everyone, np.full_like(everyone, 2 * is_a))
        order = np.lexsort((classes, -np.bincount(classes)[classes]))
        typed, first = np.unique(members[order], return_index=True)
        types[typed] = classes[order[first]]
    return np.unique(np.r_[-1, types], return_inverse=True)[1][1:]


def variable_types(graph: Graph, types: Ids) -> Ids:
    """For each relation, the first one that leads mostly to the same type: that of a variable at their end."""
    entity, relation = graph.slots()
    pairs, counts = np.unique(np.c_[relation ^ 1, types[entity]], axis=0, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    used, first = np.unique(pairs[:, 0], return_index=True)
    commonest = np.full(graph.relations, UNTYPED)
    commonest[used] = pairs[first, 1]
    _, first, number = np.unique(commonest, return_index=True, return_inverse=True)
    return first[number]


class Contrast(NamedTuple):
    queries: Queries
    candidates: Ids  # [queries, 1 + DRAWN + 1] an answer, the negatives of its type, and a hard negative
    weights: Floats  # [queries, DRAWN + 1] of the negatives; 0 where none was found


class Negatives:
    def __init__(self, graph: Graph, types: Ids) -> None:
        self._graph, self._types, self._by_type = graph, types, np.argsort(types, kind="stable")
        self._starts = np.r_[0, np.bincount(types).cumsum()]

    def draw(self, examples: Examples) -> Contrast:
        """One row for each answer to a query that is not too broad."""
        queries, answers, nodes = examples.queries[examples.asked], examples.answers, len(examples.queries.shape) + 1
        lots = torch.rand(len(answers), DRAWN + nodes, dtype=torch.float64).numpy()
        start, stop = (self._starts[self._types[answers, None] + past] for past in (0, 1))
        plain = self._by_type[(start + lots[:, :DRAWN] * (stop - start)).astype(np.int64)]
        drawn, narrow = np.c_[plain, np.full(len(answers), NONE)], np.zeros(len(answers), bool)
        pad = Pad(
            *(np.zeros(size, np.int64) for size in (self._graph.entities, (nodes, MOST_ANSWERS + 1), nodes, nodes))
        )
        _sift(self._graph, np.array(queries.shape), queries.anchors, queries.relations, lots, pad, drawn, narrow)
        found = drawn[narrow] != NONE
        # The hard negative counts as much as all the others together.
        weights = np.c_[found[:, :-1] / np.maximum(found[:, :-1].sum(1, keepdims=True), 1), found[:, -1]]
        weights /= np.maximum(weights.sum(1, keepdims=True), 1)
        return Contrast(queries[np.flatnonzero(narrow)], np.c_[answers, drawn.clip(min=0)][narrow], weights)


class Pad(NamedTuple):
    """Scratch space for answering one query."""

    mark: Ids  # [entities] rises by one for each branch that reaches the entity, from a floor that never falls
    bound: Ids  # [nodes, MOST_ANSWERS + 1] the bindings of each node
    size: Ids  # [nodes] how many it has
    miss: Ids  # [nodes] an entity that some of the branches behind it reach but not all, or NONE


@compiled
def _sift(
    graph: Graph, shape: Ids, anchors: Ids, relations: Ids, lots: Floats, pad: Pad, drawn: Ids, narrow: Flags
) -> None:
    """Strikes the answers out of `drawn`, puts a near miss in its last column, and says which queries are `narrow`."""
    full = 0
    for row in range(len(anchors)):
        for node in range(len(shape), -1, -1):
            pad.bound[node, 0], pad.size[node], pad.miss[node] = anchors[row, node], 1, NONE
            if anchors[row, node] == VARIABLE:
                full = _bind(graph, shape, relations[row], node, full, pad)
                if pad.size[node] > MOST_ANSWERS:
                    break
                _miss(graph, shape, relations[row], node, full, pad, lots[row, DRAWN:])
        else:
            narrow[row], drawn[row, -1] = True, pad.miss[0]
            for column in range(DRAWN):
                if pad.mark[drawn[row, column]] == full:
                    drawn[row, column] = NONE


@compiled
def _bind(graph: Graph, shape: Ids, relations: Ids, node: int, floor: int, pad: Pad) -> int:
    """Finds a variable's bindings, until there are too many. Returns the mark that they, and only they, now have."""
    full, level, pad.size[node] = floor, floor, 0
    for parent in shape:
        full += parent == node
    for edge in range(len(shape)):
        if shape[edge] == node:
            for source in pad.bound[edge + 1, : pad.size[edge + 1]]:
                start, stop = edge_range(graph, source, relations[edge])
                for entity in graph.neighbour[start:stop]:
                    if max(pad.mark[entity], floor) == level:
                        pad.mark[entity] = level + 1
                        if level + 1 == full:
                            pad.bound[node, pad.size[node]] = entity
                            pad.size[node] += 1
                            if pad.size[node] > MOST_ANSWERS:
                                return full
            level += 1
    return full


@compiled
def _miss(graph: Graph, shape: Ids, relations: Ids, node: int, full: int, pad: Pad, lots: Floats) -> None:
    """Takes a random step along each branch, from its own near miss if it has one."""
    for edge in range(len(shape)):
        if shape[edge] == node and pad.size[edge + 1]:
            place, lot = divmod(lots[edge] * pad.size[edge + 1], 1)
            source = pad.bound[edge + 1, int(place)] if pad.miss[edge + 1] == NONE else pad.miss[edge + 1]
            start, stop = edge_range(graph, source, relations[edge])
            if start < stop:
                entity = graph.neighbour[start + int(lot * (stop - start))]
                if pad.mark[entity] != full:
                    pad.miss[node] = entity
