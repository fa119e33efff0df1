"""A graph's statistics: which relations go together, and how many answers each tends to have."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from boxql.embed.compiled import compiled
from boxql.embed.graph import Flags, Floats, Graph, Ids, edge_range, places, rank_in_group, spans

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
        (entity, relation), sizes = graph.slots(), np.diff(graph.first_edge)
        counts = np.zeros((graph.relations, MANY + 2), np.int64)
        np.add.at(counts, (relation, np.minimum(sizes, MANY + 1)), 1)
        one_more = (np.arange(1, MANY + 1) * (counts[:, 1:-1] + 0.1) / (counts[:, :-2] + 1)).astype(np.float32)
        counts[:, 0], counts[:, -1] = counts.sum(1), np.bincount(relation, sizes, graph.relations)
        commonest, rank = np.full((graph.relations, COMMONEST), -1), rank_in_group(relation, sizes.astype(float))
        commonest[relation[rank < COMMONEST], rank[rank < COMMONEST]] = entity[rank < COMMONEST]
        # A tie goes to the predicate's own direction, so that a few changes do not turn it round.
        usual = np.arange(0, graph.relations, 2) + (counts[1::2, 0] > 1.1 * counts[::2, 0])

        common = np.argsort(-counts[:, 0], kind="stable")[:COMMON_RELATIONS]
        column = np.full(graph.relations, -1)
        column[common] = np.arange(len(common))
        large = np.flatnonzero(sizes >= SMALLEST_COMMON_SLOT)
        large = large[np.argsort(-sizes[large], kind="stable")[:COMMON_SLOTS]]
        blank = cls(
            usual, counts, one_more, commonest, column, np.c_[entity[large], relation[large]], np.empty(0, np.int32)
        )
        has = blank.memberships(graph)
        return blank._replace(together=np.ascontiguousarray((has.T @ has).toarray()))

    def memberships(self, graph: Graph, counted: Flags | bool = True) -> sparse.csr_array:
        """[entities, columns of `together`] of the graph that these are of. Only `counted` slots give a relation."""
        (entity, relation), first = graph.slots(), self.column.max() + 1
        large = graph.slot_key.searchsorted(self.common_slots @ (graph.relations, 1))
        place, edge = spans(graph.first_edge[large], graph.first_edge[large + 1])
        own = (self.column[relation] >= 0) & counted
        rows, columns = np.r_[entity[own], graph.neighbour[edge]], np.r_[self.column[relation[own]], first + place]
        kept = places(rows) < WIDEST
        ones = np.ones(kept.sum(), np.int32)
        return sparse.csr_array((ones, (rows[kept], columns[kept])), (graph.entities, first + len(large)))

    def column_traits(self) -> tuple[Ids, Ids]:
        """For each column of `together`: the relation that its entities have, and where that leads, or else -1."""
        common, (constant, relation) = np.argsort(self.column)[np.sum(self.column < 0) :], self.common_slots.T
        return np.r_[common, relation ^ 1], np.r_[np.full(len(common), -1), constant]

    def columns_of_slots(self, graph: Graph) -> NDArray[np.int32]:
        """For each slot of this graph, its place in `together`, or -1."""
        keys = self.common_slots @ (graph.relations, 1)
        columns, slots = np.full(len(graph.slot_key) + 1, -1, np.int32), graph.slot_key.searchsorted(keys)
        found = np.append(graph.slot_key, -1)[slots] == keys
        columns[slots[found]] = len(self.together) - len(keys) + np.flatnonzero(found)
        return columns[:-1]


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
