"""What is usual in a graph: which relations go together, and how many answers each tends to have."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from boxql.embed.graph import Floats, Graph, Ids, compiled, edge_range, places

# Counts of answers from this one up are treated alike.
MANY = 8
FEATURES = 6
COMMONEST = 48
# Before ranking, a question is taken to lack this many answers for each stored one.
LACKING_PER_STORED = 1 / 8
# On average over an entity's relations, this share of the entities with one must have the relation in question.
SUITED = 0.3


class Habits(NamedTuple):
    together: Floats  # [relations, relations] the share of the entities with the column's relation that have the row's
    one_more: Floats  # [relations, MANY] the Good-Turing estimate of answers to come, after k of them
    commonest: Ids  # [relations, COMMONEST] the entities with the most facts of the relation, padded with -1

    @classmethod
    def of(cls, graph: Graph) -> Self:
        entity, relation = graph.slots()
        has = sparse.csr_array(
            (np.ones(len(entity), np.float32), (entity, relation)), (graph.entities, graph.relations)
        )
        both = (has.T @ has).toarray()
        sizes = np.zeros((graph.relations, MANY + 2), np.float32)
        np.add.at(sizes, (relation, np.minimum(np.diff(graph.first_edge), MANY + 1)), 1)
        one_more = np.arange(1, MANY + 1, dtype=np.float32) * (sizes[:, 1:-1] + 0.1) / (sizes[:, :-2] + 1)
        order = np.lexsort((-np.diff(graph.first_edge), relation))
        place = places(relation[order])
        commonest, kept = np.full((graph.relations, COMMONEST), -1), order[place < COMMONEST]
        commonest[relation[kept], place[place < COMMONEST]] = entity[kept]
        return cls(both / (both.diagonal() + 1), one_more, commonest)


def chance_of_a_gap(graph: Graph, habits: Habits, entities: Ids, relations: Ids, had: Ids) -> Floats:
    """Roughly how likely entities that have the relation `had` are to lack a fact, by how many they have stored."""
    first, last = graph.ranges(entities, relations)
    count, usual = last - first, habits.together[relations, had]
    more = habits.one_more[relations, count.clip(max=MANY - 1)]
    odds: Floats = LACKING_PER_STORED * np.where(count, more, usual / (1 - usual))
    return odds.clip(max=1)


def domain(graph: Graph, habits: Habits, relation: int) -> Ids:
    """The entities that have a relation, and those whose other relations often go with it."""
    entity, own = graph.slots()
    suits = np.bincount(entity, np.where(own == relation, np.inf, habits.together[relation, own]), graph.entities)
    return np.flatnonzero(suits > SUITED * np.diff(graph.first_slot))


@compiled
def describe(graph: Graph, habits: Habits, entity: int, relation: int, features: Floats) -> None:
    """How well a further fact of this relation would suit the entity."""
    first, last = graph.first_slot[entity], graph.first_slot[entity + 1]
    start, stop = edge_range(graph, entity, relation)
    least, most, total, others = 1.0, 0.0, 0.0, 0
    for slot in range(first, last):
        other = graph.slot_key[slot] - entity * len(graph.loops)
        if other != relation:
            share = habits.together[relation, other]
            least, most, total, others = min(least, share), max(most, share), total + share, others + 1
    features[0] = graph.first_edge[last] - graph.first_edge[first]
    features[1] = stop - start
    features[2] = habits.one_more[relation, stop - start] if 0 < stop - start < MANY else stop - start
    features[3], features[4], features[5] = least, most, total / max(others, 1)
