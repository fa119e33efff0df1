"""Evidence from usage: whether an entity like this tends to have such a fact, or one more of them."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import (
    NOBODY,
    Name,
    Proposals,
    Reason,
    Records,
    as_columns,
    fields,
    having,
    of_both_ends,
    rescaled,
    visible_size,
)
from boxql.embed.graph import (
    Floats,
    Graph,
    Ids,
    edge_range,
    find_edge,
    slot_edges,
    slot_size,
)
from boxql.embed.statistics import MANY, WIDEST, Statistics

FEATURES = fields(
    "degree",
    "relations",
    "stored",  # answers to this end's question
    "one_more",
    "least_having",  # over the entity's other relations: the share of the entities with that one that have this
    "most_having",
    "mean_having",
    "fewest_lacking",
    "links_to_other_end",
    "askers",  # entities that have the relation
    "answers_each",
)
# Something speaks against a fact if it holds for less than this share of at least this many entities.
RARE, ENOUGH = 0.1, 10


class Usage:
    """How well one more fact of a relation suits each of its ends."""

    features: ClassVar = of_both_ends(FEATURES)

    def __init__(self, material: Material) -> None:
        self._graph, self._statistics = material.graph, material.statistics

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        return []

    def describe(self, ends: Records) -> Floats:
        return rescaled(as_columns(self._measure(ends)[0], len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        features, unlikeliest = self._measure(ends)
        together, column = self._statistics.together, self._statistics.column
        for row, (entity, relation, *_) in enumerate(ends.tolist()):
            stored, other, own = int(features["stored"][row]), int(unlikeliest[row]), Name("entity", entity)
            if 0 < stored < MANY:
                askers = self._statistics.askers[relation]
                some = askers[0] - askers[1:stored].sum()
                if some >= ENOUGH and (more := some - askers[stored]) < RARE * some:
                    noun = Name("property", relation >> 1)
                    what = (" is ", noun, f" of {stored}") if relation & 1 else (f" has {stored} ", noun)
                    text = own, *what, f" already, and {more:,} of {some:,} such things go beyond that"
                    rule = "one ", noun, " too many" if not relation & 1 else " of too many"
                    yield row // 2, Reason(False, 1 - (more + 1) / (some + 2), text, rule)
            elif not stored and other != NOBODY:
                some, both = together[column[other], [column[other], column[relation]]]
                if ENOUGH <= some < self._graph.entities / 2 and both < RARE * some:
                    text = f"{both:,} of the {some:,} things that ", *having(other), ", like ", own, ", "
                    rule = "few that ", *having(other), " ", *having(relation)
                    yield row // 2, Reason(False, 1 - (both + 1) / (some + 2), (*text, *having(relation)), rule)

    def _measure(self, ends: Records) -> tuple[Records, Ids]:
        """The features of each end, and the relation of its entity that least often goes with this one."""
        features, unlikeliest = np.zeros(len(ends), FEATURES), np.full(len(ends), NOBODY)
        _describe(self._graph, self._statistics, ends, features, unlikeliest)
        return features, unlikeliest


@compiled
def _describe(graph: Graph, statistics: Statistics, ends: Records, features: Records, unlikeliest: Ids) -> None:
    for row in range(len(ends)):
        end, of, own = ends[row], features[row], statistics.column[ends[row].relation]
        start, stop = edge_range(graph, end.entity, end.relation)
        of.stored = stop - start - (find_edge(graph, (start, stop), end.hidden) >= 0)
        of.least_having = of.fewest_lacking = 1
        first, judged = graph.first_slot[end.entity], 0
        for slot in range(first, min(graph.first_slot[end.entity + 1], first + WIDEST)):
            relation = graph.slot_key[slot] - end.entity * len(graph.loops)
            size, other = visible_size(graph, end, slot, relation), statistics.column[relation]
            of.degree += size
            of.relations += size > 0
            if find_edge(graph, slot_edges(graph, slot), ends[row ^ 1].entity) >= 0:
                of.links_to_other_end += end.hidden != ends[row ^ 1].entity or size == slot_size(graph, slot)
            if size and relation != end.relation and min(own, other) >= 0:
                # The entity itself is no evidence.
                some, both = statistics.together[other, other] - 1, statistics.together[own, other] - (start < stop)
                share, lacking = (max(both, 0) + 0.5) / (max(some, 0) + 1), (max(some - both, 0) + 1) / (some + 3)
                if share < of.least_having:
                    of.least_having, unlikeliest[row] = share, relation
                of.most_having, of.fewest_lacking = max(of.most_having, share), min(of.fewest_lacking, lacking)
                of.mean_having += share
                judged += 1
        of.mean_having /= max(judged, 1)
        of.one_more = statistics.one_more[end.relation, int(of.stored)] if 0 < of.stored < MANY else of.stored
        of.askers = statistics.askers[end.relation, 0]
        of.answers_each = statistics.askers[end.relation, -1] / max(of.askers, 1)
