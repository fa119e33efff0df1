"""A graph's statistics: which relations go together, and how many answers each tends to have."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boxql.embed.compiled import compiled
from boxql.embed.graph import Flags, Floats, Graph, Ids, edge_range, slot_size

# Counts of answers from this one up are treated alike.
MANY = 8
COMMONEST = 48
# The table of co-occurrence has the commonest relations and the largest slots, and so a bounded size.
COMMON_RELATIONS, COMMON_SLOTS, SMALLEST_COMMON_SLOT = 1024, 2048, 24
# An entity counts in that table with no more of its traits than this, and is judged by no more of its relations.
WIDEST = 256
# Before scoring, a question is taken to lack this many answers for each stored one, and never fewer than this.
LACKING_PER_STORED, LEAST_GAP = 1 / 8, 1e-3
# On average over an entity's relations, this share of the entities with one must have the relation in question.
SUITED = 0.3

Columns = NDArray[np.int16]
"""Places in `Statistics.together`, or -1."""


class Statistics(NamedTuple):
    usual: Ids  # [predicates] the direction with fewer answers to a question. Facts are described this way round
    askers: Ids  # [relations, MANY + 2] how many entities have k answers. Column 0 has all, and the last has the facts
    one_more: Floats  # [relations, MANY] the Good-Turing estimate of answers to come, after k of them
    commonest: Ids  # [relations, COMMONEST] the entities with the most facts of the relation, padded with -1
    column: Ids  # [relations] each one's place in `together`, or -1
    common_slots: Ids  # [n, 2] the entity and the relation of the slots that follow them there
    together: NDArray[np.int32]  # how many entities have both of two relations, or are neighbours in those slots

    @classmethod
    def of(cls, graph: Graph) -> Self:
        counts, commonest = np.zeros((graph.relations, MANY + 2), np.int64), np.full((graph.relations, COMMONEST), -1)
        _count_answers(graph, counts, commonest, np.zeros_like(commonest))
        one_more = (np.arange(1, MANY + 1) * (counts[:, 1:-1] + 0.1) / (counts[:, :-2] + 1)).astype(np.float32)
        counts[:, 0], counts[:, -1] = counts.sum(1), graph.counts.repeat(2)
        # A tie goes to the predicate's own direction, so that a few changes do not turn it round.
        usual = np.arange(0, graph.relations, 2) + (counts[1::2, 0] > 1.1 * counts[::2, 0])

        common = np.argsort(-counts[:, 0], kind="stable")[:COMMON_RELATIONS]
        column = np.full(graph.relations, -1)
        column[common] = np.arange(len(common))
        large = np.flatnonzero((sizes := np.diff(graph.first_edge)) >= SMALLEST_COMMON_SLOT)
        large = large[np.argsort(-sizes[large], kind="stable")[:COMMON_SLOTS]]
        slots = np.stack(np.divmod(graph.slot_key[large], graph.relations), 1)
        together = np.zeros((len(common) + len(large),) * 2, np.int32)
        statistics = cls(usual, counts, one_more, commonest, column, slots, together)
        _count_pairs(*statistics._traits(graph), together)
        return statistics

    def memberships(self, graph: Graph, counted: Flags | None = None) -> sparse.csr_array:
        """[entities, columns of `together`] of the graph that these are of. Only `counted` slots give a relation."""
        first, columns = self._traits(graph, counted)
        rows = np.ones(len(columns), np.int32), columns, first.astype(np.int32)
        return sparse.csr_array(rows, (graph.entities, len(self.together))).sorted_indices()

    def _traits(self, graph: Graph, counted: Flags | None = None) -> tuple[Ids, Columns]:
        """Where each entity's columns start, and those."""
        large = graph.slot_key.searchsorted(self.common_slots @ (graph.relations, 1))
        given = graph, self.column, large, np.ones(len(graph.slot_key), bool) if counted is None else counted
        first, sizes = np.zeros(graph.entities + 1, np.int64), np.zeros(graph.entities, np.int64)
        _list_traits(*given, first, sizes, np.empty(0, np.int16))
        first[1:] = sizes.cumsum()
        _list_traits(*given, first, np.zeros_like(sizes), columns := np.empty(first[-1], np.int16))
        return first, columns

    def with_at_least(self, relations: Ids, answers: Ids) -> Ids:
        """How many of the entities that have each relation have so many answers or more. Past MANY, all count alike."""
        counts = self.askers[relations]
        fewer: Ids = (counts[..., 1:-1] * (np.arange(1, MANY + 1) < answers[..., None])).sum(-1)
        having: Ids = counts[..., 0] - fewer
        return having

    def column_traits(self) -> tuple[Ids, Ids]:
        """For each column of `together`: the relation that its entities have, and where that leads, or else -1."""
        common, (constant, relation) = np.argsort(self.column)[np.sum(self.column < 0) :], self.common_slots.T
        return np.r_[common, relation ^ 1], np.r_[np.full(len(common), -1), constant]

    def columns_of_slots(self, graph: Graph) -> Columns:
        """For each slot of this graph."""
        keys, columns = self.common_slots @ (graph.relations, 1), np.full(len(graph.slot_key), -1, np.int16)
        slots = graph.slot_key.searchsorted(keys)
        found = np.flatnonzero(slots < graph.slot_key.searchsorted(keys, "right"))
        columns[slots[found]] = len(self.together) - len(keys) + found
        return columns


def chance_of_a_gap(graph: Graph, statistics: Statistics, entities: Ids, relations: Ids) -> Floats:
    """Roughly how likely each entity is to lack a fact of the relation. It says where to look, not how sure to be."""
    chances = np.empty(len(entities))
    _gaps(graph, statistics, entities, relations, chances)
    return chances


def domain(graph: Graph, statistics: Statistics, relation: int) -> Ids:
    """The entities that have a relation, and those whose other relations often go with it."""
    (entity, own), column, together = graph.slots(), statistics.column, statistics.together
    having = together[column[relation], column] / (together.diagonal()[column] + 1)
    having *= (column >= 0) & (column[relation] >= 0)
    suits = np.bincount(entity, np.where(own == relation, np.inf, having[own]), graph.entities)
    return np.flatnonzero(suits > SUITED * np.diff(graph.first_slot))


@compiled
def _count_answers(graph: Graph, counts: Ids, commonest: Ids, sizes: Ids) -> None:
    """`sizes` are those of the commonest entities' slots."""
    for slot, key in enumerate(graph.slot_key):
        (entity, relation), size, place = divmod(key, len(graph.loops)), slot_size(graph, slot), COMMONEST - 1
        counts[relation, min(size, MANY + 1)] += 1
        best, largest = commonest[relation], sizes[relation]
        if size > largest[place]:
            while place and size > largest[place - 1]:
                best[place], largest[place], place = best[place - 1], largest[place - 1], place - 1
            best[place], largest[place] = entity, size


@compiled
def _list_traits(graph: Graph, column: Ids, large: Ids, counted: Flags, first: Ids, sizes: Ids, found: Columns) -> None:
    """Counts them, and lists them if there is room."""
    for entity in range(len(sizes)):
        for slot in range(graph.first_slot[entity], graph.first_slot[entity + 1]):
            own = column[graph.slot_key[slot] - entity * len(graph.loops)]
            if own >= 0 and counted[slot]:
                _append(first, sizes, found, entity, own)
    for place in range(len(large)):
        for edge in range(graph.first_edge[large[place]], graph.first_edge[large[place] + 1]):
            _append(first, sizes, found, graph.neighbour[edge], min(len(column), COMMON_RELATIONS) + place)


@compiled
def _append(first: Ids, sizes: Ids, found: Columns, entity: int, column: int) -> None:
    if sizes[entity] < WIDEST:
        if len(found):
            found[first[entity] + sizes[entity]] = column
        sizes[entity] += 1


@compiled
def _count_pairs(first: Ids, columns: Columns, together: NDArray[np.int32]) -> None:
    for entity in range(len(first) - 1):
        own = columns[first[entity] : first[entity + 1]]
        for one in own:
            for other in own:
                together[one, other] += 1


@compiled
def _gaps(graph: Graph, statistics: Statistics, entities: Ids, relations: Ids, chances: Floats) -> None:
    for row in range(len(entities)):
        entity, relation = entities[row], relations[row]
        start, stop = edge_range(graph, entity, relation)
        first, last, own = graph.first_slot[entity], graph.first_slot[entity + 1], statistics.column[relation]
        if stop - start >= MANY or first == last:
            odds = 1 / LACKING_PER_STORED
        elif start < stop:
            odds = statistics.one_more[relation, stop - start]
        else:
            having, last = 0.0, min(last, first + WIDEST)
            for slot in range(first, last):
                other = statistics.column[graph.slot_key[slot] - entity * len(graph.loops)]
                if min(own, other) >= 0:
                    having += statistics.together[own, other] / (statistics.together[other, other] + 1)
            odds = having / (last - first - having)
        chances[row] = min(LACKING_PER_STORED * odds + LEAST_GAP, 1)
