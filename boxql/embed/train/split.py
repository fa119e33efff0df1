"""Splits facts into those that a model may see and those that it is judged on."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from boxql.embed.graph import Flags, Graph, Ids, among, directed, spans, undirected
from boxql.embed.queries import Examples, Shape, hide_variables, walks
from boxql.embed.ranks import stored_answers
from boxql.embed.splicing import less_facts
from boxql.embed.train.twins import Twins
from boxql.errors import TooLittleData

SHARE = 0.1
# More held-out facts than this teach the ranker little more, and fewer than this say nothing.
MOST, FEWEST = 20_000, 10
# Chance alone can make two predicates agree a little more than the missing rate allows.
LEEWAY = 1.25


def choose(facts: int, rng: np.random.Generator) -> Flags:
    return rng.random(facts) < _rate(facts)


def choose_like_missing(facts: Ids, twins: Twins, missing_rate: float, rng: np.random.Generator) -> Flags:
    """Chooses as facts seem to go missing. A fact that the graph always stores twice goes missing twice.

    If facts went missing one by one, a predicate and its inverse would disagree on about `missing_rate` of them. Where
    they disagree less, that many more facts share the lot of their pair of entities.
    """
    pair, shares = twins
    agreement = shares.max(1).toarray()[2 * facts[:, 1]]
    alone = np.ones(len(facts))
    np.minimum.at(alone, pair, LEEWAY * (1 - agreement) / missing_rate)
    tied = rng.random(len(facts)) > alone
    return np.where(tied[pair], choose(len(facts), rng)[pair], choose(len(facts), rng))


def choose_entities(degrees: Ids, described: Flags, share: float, links: float, rng: np.random.Generator) -> Ids:
    """Entities with literals, to lose all their links and so stand for new ones. Hubs are never new."""
    ordinary = described & (degrees > 0) & (degrees <= np.quantile(degrees[degrees > 0], 0.95))
    chosen = rng.permutation(np.flatnonzero(ordinary))[: math.ceil(share * ordinary.sum())]
    return chosen.compress(degrees[chosen].cumsum() <= links)


def without(graph: Graph, entities: Ids) -> Graph:
    """They lose all their links."""
    return less_facts(graph, undirected(*graph.edges(spans(*graph.around(entities))[1])))


def _rate(facts: int) -> float:
    return min(SHARE, MOST / max(facts, 1))


@dataclass(frozen=True)
class Holdout:
    full: Graph
    visible: Graph
    held: Graph
    held_facts: Ids
    rate: float

    @classmethod
    def of(cls, full: Graph, chosen: Ids) -> Self:
        """Holds out the chosen facts, unless that would leave one of their entities with no link."""
        linked = full.degrees > np.bincount(chosen[:, ::2].ravel(), minlength=full.entities)
        count = int(full.counts.sum())
        if len(held := chosen[linked[chosen[:, ::2]].all(1)]) < FEWEST:
            raise TooLittleData(
                f"There is too little to learn from: the graph has {count:,} links between entities. Predicting "
                f"needs about {round(1.5 * FEWEST / SHARE)} or more, among entities that each occur several times."
            )
        return cls(full, less_facts(full, held), Graph.of(held, full.entities, len(full.counts)), held, _rate(count))

    def queries(self, shape: Shape, tries: int, rng: np.random.Generator) -> Examples:
        """Sampled queries, each with one answer that needs a held-out fact."""
        walked = walks(self.full, shape, tries, rng)
        edges = np.stack([walked.anchors[:, 1:], walked.relations, walked.anchors[:, list(shape)]], 2)
        gaps = among(edges.reshape(-1, 3), directed(self.held_facts)).reshape(-1, len(shape))
        drawn = hide_variables(walked[np.flatnonzero(gaps.any(1))])
        hard = np.zeros(len(drawn.answers), bool)
        for start in range(0, len(hard), 64):
            asked, stored = stored_answers(self.visible, drawn.queries[start : start + 64])
            hard[start : start + 64] = True
            hard[start + asked[stored == drawn.answers[start + asked]]] = False
        return Examples(drawn.queries[np.flatnonzero(hard)], np.arange(hard.sum()), drawn.answers[hard])
