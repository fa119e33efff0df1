"""The stages that learn to find wrong facts, from stored facts and from made-up slips, and then find them."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from boxql.embed.budget import Stage
from boxql.embed.columns import stacked, taken
from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Ids
from boxql.embed.predict.auditor import KINDS, Auditor
from boxql.embed.predict.link_predictor import FACTS_AT_ONCE, LinkPredictor
from boxql.embed.train.loop import fit_network
from boxql.embed.train.run import Run

# The stored facts that it learns from, and the share of them that is kept back to estimate how many are wrong.
MOST_FACTS, KEPT_BACK = 200_000, 0.25
# The epochs before that estimate, and after it. With more it would learn the wrong facts by heart, as true ones.
EPOCHS, FEWEST_STEPS, BATCH, RATE = (3, 5), 30, 512, 6e-3
# Those facts, and the ends of the slips, are drawn from about this many at the most.
POOL = 2_000_000
# This share of the slips takes a true fact's place. The others stand beside it.
REPLACING = 0.33
# This share has an end that is of any kind, or that occurs nowhere else, as a mistyped IRI does.
STRAY = 0.08
# Wrong facts for each slip: the fewest that are assumed, and the most. They are counted on this share of the slips.
FEWEST_SLIPS, MOST_SLIPS, PLAINEST = 0.002, 0.3, 0.3
# A small graph cannot show a low share, and is taken to have this many wrong facts for so many, or more.
SLIPS_OF_SMALL, SMALL = 20, 1000
# From this share of wrong facts up, all facts are checked, and those less sound than this are not learned from.
NOISY, DOUBTED = 0.01, 0.3


class Labelled(NamedTuple):
    features: Tensor
    predicate: Tensor
    kind: Tensor  # 0 for a stored fact. A slip is 1 beside a true fact, 2 in its place, and 3 if it is stray


def fit_auditor(run: Run, stage: Stage) -> None:
    (gathering, fitting), auditor, full = stage.halves(0.6), run.learned.auditor, run.holdout.full
    facts = full.facts_of(np.flatnonzero(run.rng.random(full.entities) < POOL / full.counts.sum()))
    links, by_predicate = run.learned.search(run.holdout.full, run.text).links, facts[np.argsort(facts[:, 1])]
    drawn = run.rng.permutation(len(facts))[: int(run.effort**0.5 * MOST_FACTS)]
    parts = np.array_split(facts[drawn], 2 * len(drawn) // FACTS_AT_ONCE + 1)
    first = by_predicate[:, 1].searchsorted(np.arange(links.graph.relations // 2 + 1))
    jobs = zip(parts, run.rng.spawn(len(parts)), strict=True)
    rows = stacked(gathering.map(partial(_labelled, links, by_predicate, first), jobs, least=2), torch.cat)
    back, fewest = torch.rand(len(rows.kind)) < KEPT_BACK, max(FEWEST_SLIPS, SLIPS_OF_SMALL / max(len(facts), SMALL))
    if not run.start:
        auditor.standardize(rows.features[:8192])
        auditor.log_slips.fill_(fewest).log_()
    before, after = fitting.halves(1 / 3)
    _fit(auditor, taken(rows, ~back), EPOCHS[0], before, run.effort)
    auditor.log_slips[:] = _wrong_per_slip(auditor, taken(rows, back)).clamp(fewest, MOST_SLIPS).log()
    _fit(auditor, rows, EPOCHS[1], after, run.effort)


def find_doubted(run: Run, stage: Stage) -> None:
    """The facts that look wrong. The ranker and the final boxes do not learn from them."""
    run.doubted = run.holdout.held_facts[:0]
    if run.learned.auditor.log_slips.exp().mean() >= NOISY:
        full, links = run.holdout.full, run.learned.search(run.holdout.full, run.text).links

        def doubted(subjects: Ids) -> Ids:
            facts = full.facts_of(subjects)
            return facts.compress(links.soundness(facts) < DOUBTED, 0)

        parts = np.array_split(run.rng.permutation(full.entities), full.counts.sum() // FACTS_AT_ONCE + 1)
        run.doubted = np.concatenate(stage.map(doubted, parts, least=1))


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
    hidden = np.concatenate([facts[:, ::-2], hidden[false]])
    features = links.without_boxes.features(links.ends(both, hidden, tied))
    kind = np.select([np.arange(len(both)) < len(facts), tied, hidden.max(1) != NOBODY], [0, 3, 2], 1)
    return Labelled(torch.from_numpy(features).half(), torch.tensor(both[:, 1]), torch.from_numpy(kind))


def _fit(auditor: Auditor, rows: Labelled, epochs: int, stage: Stage, effort: float) -> None:
    def loss(batch: Tensor) -> Tensor:
        features, predicate, kind = taken(rows, batch)
        return cross_entropy(auditor.logits(features.float(), predicate), kind)

    steps = max(FEWEST_STEPS, epochs * len(rows.kind) / BATCH)
    fit_network(auditor, loss, len(rows.kind), BATCH, stage.steps(steps, FEWEST_STEPS), RATE * effort**0.5)


@torch.no_grad()
def _wrong_per_slip(auditor: Auditor, unseen: Labelled) -> Tensor:
    """[kinds] Next to no true fact looks like the plainest slips, so the stored facts that do are wrong.

    A wrong fact may look like several kinds. So their own counts give only the mix, which is then counted as a whole.
    """
    logits, kinds = auditor.logits(unseen.features.float(), unseen.predicate), unseen.kind
    odds = (logits[:, 1:] - logits[:, :1]).exp()

    def counted(mix: Tensor) -> float:
        order = (odds @ mix).argsort(descending=True)
        slips = torch.cat([torch.zeros(1), mix])[kinds[order]].cumsum(0)
        plainest = kinds[order][slips <= PLAINEST * slips[-1]]
        # One such fact may be chance.
        return float(((plainest == 0).sum() - 1) / (PLAINEST * slips[-1])) if slips[-1] else 0

    mix = torch.tensor([max(counted(alone), FEWEST_SLIPS) for alone in torch.eye(KINDS)])
    return mix * counted(mix)
