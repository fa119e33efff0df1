"""Evidence from the classifiers: which of a predicate's few values an entity's surroundings speak for."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.classifiers import MOST, VALUES, WIDTH, Classifiers, surroundings
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import NOBODY, Name, Proposals, Reason, Records, as_columns, fields, having
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge

# All are 0 where no classifier has a say.
FEATURES = fields(
    "skill",
    "share",  # of the entities with such surroundings that have this answer
    "log_odds",  # of that share
    "lift",  # the same, less the log-odds among all that have the predicate
    "lead",  # over the share of the best other answer
)
# A classifier is never taken to be surer than this, either way.
DOUBT = 0.02
# It is cited from this share and this lift up.
LIKELY, TELLING = 0.5, 0.7


class Surroundings:
    features: ClassVar = tuple(FEATURES.names or ())

    def __init__(self, material: Material) -> None:
        self._graph, self._classifiers = material.graph, material.classifiers
        self._of_relation = np.full(material.graph.relations, NOBODY)
        self._of_relation[material.classifiers.relation] = np.arange(len(material.classifiers.relation))

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        """The other sources never miss a predicate's commonest values."""
        return []

    def describe(self, ends: Records) -> Floats:
        return as_columns(self._measure(ends), len(ends) // 2)

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        found = self._measure(ends)
        for number in np.flatnonzero((found["share"] >= LIKELY) & (found["lift"] >= TELLING)).tolist():
            (source, relation, *_), (answer, *_) = ends[2 * number : 2 * number + 2].tolist()
            claim = having(relation, Name("entity", answer))
            text = "what lies within two links of ", Name("entity", source), " is typical of things that ", *claim
            strength = min(float(found["share"][number]), 1) / 2  # less than a reason that one can check
            yield number, Reason(True, strength, text, ("linked like things that ", *claim))

    def _measure(self, ends: Records) -> Records:
        features, vector = np.zeros(len(ends) // 2, FEATURES), np.empty(WIDTH + 1, np.float32)
        _describe(self._graph, self._classifiers, self._of_relation, ends, vector, np.empty(VALUES), features)
        return features


@compiled
def _describe(
    graph: Graph,
    classifiers: Classifiers,
    of_relation: Ids,
    ends: Records,
    vector: Floats,
    shares: Floats,
    features: Records,
) -> None:
    last = NOBODY, NOBODY, NOBODY
    for fact in range(len(features)):
        end, of = ends[2 * fact], features[fact]
        number = of_relation[end.relation]
        if number == NOBODY or graph.first_slot[end.entity] == graph.first_slot[end.entity + 1]:
            continue
        start, stop = edge_range(graph, end.entity, end.relation)
        if classifiers.single[number] and stop - start > (find_edge(graph, (start, stop), end.hidden) >= 0):
            continue  # It knows which value an entity has, and nothing of a second one.
        asked = _place(classifiers.answer[number], ends[2 * fact + 1].entity)
        if asked == NOBODY or not classifiers.usual[number, asked]:
            continue
        hidden = end.hidden if end.tied else NOBODY
        if last != (end.entity, end.relation, hidden):
            last = end.entity, end.relation, hidden
            surroundings(graph, end.entity, end.relation, hidden, vector)
            _classify(classifiers, number, end.entity, vector, shares)
        own, usual, other = shares[asked], classifiers.usual[number, asked], 0.0
        for value in range(VALUES):
            if value != asked:
                other = max(other, shares[value])
        of.skill, of.share, of.lead = classifiers.skill[number], own, 3 * (own - other)
        of.log_odds, of.lift = _log_odds(own), _log_odds(own) - _log_odds(usual)


@compiled
def _place(values: Ids, answer: int) -> int:
    for place in range(VALUES):
        if values[place] == answer:
            return place
    return NOBODY


@compiled
def _classify(classifiers: Classifiers, number: int, entity: int, vector: Floats, shares: Floats) -> None:
    """An entity that the classifier has learned from is judged as if it had not."""
    row = min(int(np.searchsorted(classifiers.seen[number], entity)), MOST - 1)
    for value in range(VALUES):
        share = classifiers.usual[number, value]
        for place in range(WIDTH + 1 if share else 0):
            share += classifiers.weights[number, value, place] * vector[place]
        shares[value] = share - classifiers.memory[number, row, value] * (classifiers.seen[number, row] == entity)


@compiled
def _log_odds(share: float) -> float:
    share = min(max(share, 0), 1)
    log_odds: float = np.log((share + DOUBT) / (1 - share + DOUBT))
    return log_odds
