"""Scratch space for compiled code: sums by entity, and the best k of them."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.source import NOBODY, Proposals
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge

# More entities than this are not counted.
CAPACITY = 1 << 14
# The most candidates that stored facts propose at once. Deeper ones come from the boxes.
MOST_PROPOSED = 512


class PerThread[Buffer](threading.local):
    def __init__(self, make: Callable[[], Buffer]) -> None:
        self.buffer = make()


class Tally(NamedTuple):
    sums: Floats  # [entities] all zero between uses
    counted: Ids  # [CAPACITY] where `sums` is not zero
    used: Ids  # [1] how many those are

    @classmethod
    def blank(cls, entities: int) -> Self:
        return cls(np.zeros(entities, np.float32), np.zeros(CAPACITY, np.int64), np.zeros(1, np.int64))


def no_proposals(questions: int, k: int) -> Proposals:
    return Proposals(np.full((questions, k), NOBODY), np.full((questions, k), -np.inf, np.float32))


@compiled
def add(tally: Tally, entity: int, amount: float) -> None:
    if not tally.sums[entity]:
        if tally.used[0] == CAPACITY:
            return
        tally.counted[tally.used[0]] = entity
        tally.used[0] += 1
    tally.sums[entity] += amount + 1e-12


@compiled
def offer(entities: Ids, scores: Floats, entity: int, score: float) -> None:
    """Replaces the worst of a heap, which is its first, with something better."""
    place = 0
    while 2 * place + 1 < len(scores):
        child = 2 * place + 1
        if child + 1 < len(scores) and scores[child + 1] < scores[child]:
            child += 1
        if scores[child] >= score:
            break
        entities[place], scores[place], place = entities[child], scores[child], child
    entities[place], scores[place] = entity, score


@compiled
def elect(graph: Graph, source: int, relation: int, tally: Tally, entities: Ids, votes: Floats) -> None:
    """Moves the best of a tally that are not stored answers into one question's proposals, and empties the tally."""
    stored = edge_range(graph, source, relation)
    for entity in tally.counted[: tally.used[0]]:
        if tally.sums[entity] > votes[0] and entity != source and find_edge(graph, stored, entity) < 0:
            offer(entities, votes, entity, tally.sums[entity])
        tally.sums[entity] = 0
    tally.used[0], total = 0, 0.0
    for place in range(len(votes)):
        votes[place] = max(votes[place], 0)
        total += votes[place]
    for place in range(len(votes)):
        votes[place] /= total + 0.1  # so that faint evidence does not get a whole vote
