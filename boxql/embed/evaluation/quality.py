"""How high hidden answers are ranked: overall, by shape and by predicate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse

from boxql.embed.graph import Floats, Graph, Ids, directed, places
from boxql.embed.model import Scorer
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train.split import Holdout

# Hidden facts that are drawn for the overall figures. Rare predicates are topped up for their own.
FACTS, PER_PREDICATE = 2000, 20


@dataclass(frozen=True)
class Quality:
    questions: int
    mrr: float
    hits_at_1: float
    hits_at_10: float

    @classmethod
    def of(cls, ranks: Floats) -> Self:
        return cls(len(ranks), float(np.mean(1 / ranks)), float(np.mean(ranks <= 1)), float(np.mean(ranks <= 10)))


@dataclass(frozen=True)
class LinkQuality(Quality):
    baseline_mrr: float  # of guessing the relation's commonest answers, whatever is asked


@dataclass(frozen=True)
class Links:
    overall: LinkQuality
    by_relation: dict[int, LinkQuality]  # of the relations that have a hidden fact


def link_quality(scorer: Scorer, holdout: Holdout, rng: np.random.Generator, excused: float = np.inf) -> Links:
    """Each hidden fact is asked for from both ends."""
    facts = rng.permutation(holdout.held_facts)
    drawn = np.arange(len(facts)) < FACTS
    kept = drawn | (places(facts[:, 1]) < PER_PREDICATE)
    edges = directed(facts[kept])
    found = ranks(scorer, fact_questions(edges), holdout.full, excused)
    baseline = ranks(commonest(holdout.visible), fact_questions(edges), holdout.full)

    def quality(rows: Ids) -> LinkQuality:
        return LinkQuality(**vars(Quality.of(found[rows])), baseline_mrr=Quality.of(baseline[rows]).mrr)

    by_relation = {int(relation): quality(np.flatnonzero(edges[:, 1] == relation)) for relation in set(edges[:, 1])}
    return Links(quality(np.flatnonzero(np.tile(drawn[kept], 2))), by_relation)


def commonest(graph: Graph) -> Scorer:
    """Scores an entity by how often it answers the relation of a one-hop query."""
    entity, relation = graph.slots()
    counts = sparse.csr_array(
        (np.diff(graph.first_edge).astype(np.float32), (relation ^ 1, entity)), (graph.relations, graph.entities)
    )
    return lambda queries: torch.from_numpy(counts[queries.relations[:, 0]].toarray())
