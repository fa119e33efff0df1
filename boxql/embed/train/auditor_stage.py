"""The stages that learn to find wrong facts, from stored facts and from made-up slips, and then find them."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from boxql.embed.budget import Stage
from boxql.embed.columns import stacked, taken
from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Ids
from boxql.embed.predict.link_predictor import FACTS_AT_ONCE, LinkPredictor
from boxql.embed.train.loop import fit_network
from boxql.embed.train.run import Run

# The stored facts that it learns from, and the share of them that is kept back to estimate how many are wrong.
MOST_FACTS, KEPT_BACK = 200_000, 0.1
# With more steps it would learn the wrong facts by heart, as stored ones.
EPOCHS, FEWEST_STEPS, BATCH, RATE = 6, 30, 512, 6e-3
# This share of the slips takes a true fact's place. The others stand beside it.
REPLACING = 0.33
# This share has an end that is of any kind, or that occurs nowhere else, as a mistyped IRI does.
STRAY = 0.08
# The share of wrong facts: the least that is assumed, and the most. It is measured on this share of the slips.
FEWEST_SLIPS, MOST_SLIPS, PLAINEST = 0.002, 0.2, 0.3
# A small graph cannot show a low share, and is taken to have this many wrong facts for so many, or more.
SLIPS_OF_SMALL, SMALL = 20, 1000
# From this share of wrong facts up, all facts are checked, and those less sound than this are not learned from.
NOISY, DOUBTED = 0.01, 0.3


class Labelled(NamedTuple):
    features: Tensor
    predicate: Tensor
    is_slip: Tensor


def fit_auditor(run: Run, stage: Stage) -> None:
    (gathering, fitting), auditor, facts = stage.halves(0.6), run.learned.auditor, run.holdout.full.facts()
    links, by_predicate = run.learned.search(run.holdout.full, run.text).links, facts[np.argsort(facts[:, 1])]
    drawn = run.rng.permutation(len(facts))[: int(run.effort**0.5 * MOST_FACTS)]
    parts = np.array_split(facts[drawn], 2 * len(drawn) // FACTS_AT_ONCE + 1)
    first = by_predicate[:, 1].searchsorted(np.arange(links.graph.relations // 2 + 1))
    jobs = zip(parts, run.rng.spawn(len(parts)), strict=True)
    rows = stacked(gathering.map(partial(_labelled, links, by_predicate, first), jobs, least=2), torch.cat)
    back = torch.rand(len(rows.is_slip)) < KEPT_BACK
    rows, unseen = taken(rows, ~back), taken(rows, back)
    if not run.start:
        auditor.standardize(rows.features[:8192])

    def loss(batch: Tensor) -> Tensor:
        features, predicate, is_slip = taken(rows, batch)
        return binary_cross_entropy_with_logits(auditor(features.float(), predicate)[:, 0], is_slip.float())

    steps = max(FEWEST_STEPS, EPOCHS * len(rows.is_slip) / BATCH)
    fit_network(auditor, loss, len(rows.is_slip), BATCH, fitting.steps(steps, FEWEST_STEPS), RATE * run.effort**0.5)
    with torch.no_grad():
        scores = auditor(unseen.features.float(), unseen.predicate)[:, 0]
    share = _share_of_slips(scores[unseen.is_slip], scores[~unseen.is_slip])
    auditor.log_slips.fill_(math.log(max(share, SLIPS_OF_SMALL / max(len(facts), SMALL))))


def find_doubted(run: Run, stage: Stage) -> None:
    """The facts that look wrong. The ranker and the final boxes do not learn from them."""
    run.doubted = run.holdout.held_facts[:0]
    if run.learned.auditor.log_slips.exp() >= NOISY:
        facts, links = run.holdout.full.facts(), run.learned.search(run.holdout.full, run.text).links
        parts = np.array_split(run.rng.permutation(facts), len(facts) // FACTS_AT_ONCE + 1)
        run.doubted = np.concatenate(stage.map(lambda part: part[links.soundness(part) < DOUBTED], parts, least=1))


def _labelled(links: LinkPredictor, by_predicate: Ids, first: Ids, job: tuple[Ids, np.random.Generator]) -> Labelled:
    """A slip is mostly a stored fact with one end from another fact of its predicate, so it looks right."""
    facts, rng = job
    rows, end = np.arange(len(facts)), rng.integers(2, size=len(facts))
    slips, hidden = facts.copy(), np.full((len(facts), 2), NOBODY)
    slips[rows, 2 * end] = by_predicate[rng.integers(first[facts[:, 1]], first[facts[:, 1] + 1]), 2 * end]
    hidden[rows, 1 - end] = np.where(rng.random(len(facts)) < REPLACING, facts[rows, 2 * end], NOBODY)
    stray, graph = np.flatnonzero(rng.random(len(facts)) < STRAY), links.graph
    entities = graph.slot_key[rng.integers(len(graph.slot_key), size=len(stray))] // graph.relations
    slips[stray, 2 * end[stray]] = entities
    hidden[stray, end[stray]] = graph.neighbour[graph.first_edge[graph.first_slot[entities]]]
    false = np.flatnonzero(~graph.has(slips) & (slips[:, 0] != slips[:, 2]))
    both, tied = np.concatenate([facts, slips[false]]), np.r_[np.zeros(len(facts), bool), np.isin(false, stray)]
    features = links.without_boxes.features(links.ends(both, np.concatenate([facts[:, ::-2], hidden[false]]), tied))
    return Labelled(torch.from_numpy(features).half(), torch.tensor(both[:, 1]), torch.arange(len(both)) >= len(facts))


def _share_of_slips(of_slips: Tensor, of_stored: Tensor) -> float:
    """Next to no true fact looks like the plainest slips, so the stored facts that do are wrong."""
    if not len(of_slips):
        return FEWEST_SLIPS
    like = int((of_stored >= of_slips.quantile(1 - PLAINEST)).sum())
    return float(np.clip((like - like**0.5) / (PLAINEST * len(of_slips)), FEWEST_SLIPS, MOST_SLIPS))
