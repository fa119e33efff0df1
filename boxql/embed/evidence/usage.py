"""Evidence from usage: whether an entity like this tends to have such a fact, or one more of them."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import (
    NOBODY,
    Name,
    Phrase,
    Proposals,
    Reason,
    Records,
    as_columns,
    edge_fact,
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
    find_slot,
    slot_edges,
    slot_size,
)
from boxql.embed.statistics import MANY, WIDEST, Columns, Statistics

FEATURES = fields(
    "degree",
    "relations",
    "stored",  # answers to this end's question
    "one_more",
    "least_having",  # over the entity's other relations: the share of the entities with that one that have this
    "most_having",
    "mean_having",
    "fewest_lacking",
    "least_with_answer",  # and that have this very answer, if it is a common one
    "most_with_answer",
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
        self._columns = material.columns

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        return []

    def describe(self, ends: Records) -> Floats:
        return rescaled(as_columns(self._measure(ends)[0], len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        (features, oddest), rows = self._measure(ends), ends.tolist()
        for row, (entity, relation, hidden, _) in enumerate(rows):
            stored, own = int(features["stored"][row]), Name("entity", entity)
            other, column = oddest[row, int(stored > 0)].tolist()
            claim = having(relation, Name("entity", rows[row ^ 1][0]) if stored else None)
            for reason in (self._too_many(own, relation, hidden, stored), self._seldom_with(own, other, column, claim)):
                if reason:
                    yield row // 2, reason

    def _too_many(self, entity: Name, relation: int, hidden: int, stored: int) -> Reason | None:
        """It names a stored answer, since that may be the wrong one of the two."""
        if not 0 < stored < MANY:
            return None
        some, more = self._statistics.with_at_least(np.full(2, relation), np.array([stored, stored + 1])).tolist()
        if some < ENOUGH or more >= RARE * some:
            return None
        noun = Name("property", relation >> 1)
        answers = self._graph.follow(np.array([entity.number]), np.array([relation]))[1]
        rival = int(answers[answers != hidden][0])
        named = ", such as " if stored > 1 else ", namely ", Name("entity", rival)
        what = (" is ", noun, f" of {stored}") if relation & 1 else (f" has {stored} ", noun)
        text = entity, *what, " already", *named, f", and {more:,} of {some:,} such things go beyond that"
        rule = ("it is ", noun, " of too many") if relation & 1 else ("one ", noun, " too many")
        return Reason(False, 1 - (more + 1) / (some + 2), text, rule, (edge_fact(entity.number, relation, rival),))

    def _seldom_with(self, entity: Name, other: int, column: int, claim: Phrase) -> Reason | None:
        """Few of the entities that have the other relation have what this column of the statistics stands for."""
        if other == NOBODY:
            return None
        theirs, together = self._statistics.column[other], self._statistics.together
        some, both = together[theirs, [theirs, column]]
        usual = together[column, column] / self._graph.entities
        if not ENOUGH <= some < self._graph.entities / 2 or both >= min(RARE, usual) * some:
            return None
        text = f"{both:,} of the {some:,} things that ", *having(other), ", like ", entity, ", ", *claim
        return Reason(False, 1 - (both + 1) / (some + 2), text, ("few that ", *having(other), " ", *claim))

    def _measure(self, ends: Records) -> tuple[Records, Ids]:
        """The features of each end. And its other relation that least often goes with any answer, and with this one.

        Each of those comes with the column of the statistics that it was compared with.
        """
        features, oddest = np.zeros(len(ends), FEATURES), np.full((len(ends), 2, 2), NOBODY)
        _describe(self._graph, self._statistics, self._columns, ends, features, oddest)
        return features, oddest


@compiled
def _describe(
    graph: Graph, statistics: Statistics, columns: Columns, ends: Records, features: Records, oddest: Ids
) -> None:
    for row in range(len(ends)):
        end, of, own = ends[row], features[row], statistics.column[ends[row].relation]
        start, stop = edge_range(graph, end.entity, end.relation)
        of.stored = stop - start - (find_edge(graph, (start, stop), end.hidden) >= 0)
        of.least_having = of.fewest_lacking = of.least_with_answer = 1
        askers, found = find_slot(graph, ends[row ^ 1].entity, end.relation ^ 1)
        answer, has_it = columns[askers] if found else -1, find_edge(graph, (start, stop), ends[row ^ 1].entity) >= 0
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
                    of.least_having, oddest[row, 0, 0], oddest[row, 0, 1] = share, relation, own
                of.most_having, of.fewest_lacking = max(of.most_having, share), min(of.fewest_lacking, lacking)
                of.mean_having += share
                judged += 1
                if answer >= 0:
                    share = (max(statistics.together[answer, other] - has_it, 0) + 0.5) / (max(some, 0) + 1)
                    of.most_with_answer = max(of.most_with_answer, share)
                    if share < of.least_with_answer:
                        of.least_with_answer, oddest[row, 1, 0], oddest[row, 1, 1] = share, relation, answer
        of.mean_having /= max(judged, 1)
        of.one_more = statistics.one_more[end.relation, int(of.stored)] if 0 < of.stored < MANY else of.stored
        of.askers = statistics.askers[end.relation, 0]
        of.answers_each = statistics.askers[end.relation, -1] / max(of.askers, 1)
