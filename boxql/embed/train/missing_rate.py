"""Estimates how much a graph lacks, from the gaps in its most regular parts.

Take the facts that the ranker is surest of. If all absent ones among them are truly missing, their number beside the
held-out ones gives the rate. If some are absent on purpose, it gives too much. So the cleanest cut is the best guess:
best-bin estimation (Garg et al. 2021).
"""

from typing import NamedTuple

import numpy as np
import torch

from boxql.embed.columns import taken
from boxql.embed.graph import Floats
from boxql.embed.predict.ranker import Ranker
from boxql.embed.train.ranker_data import Shortlists

# Missing facts for each stored one: the least that is assumed, and the most. More cannot be told from a graph with no
# regular part.
LEAST, MOST = 0.002, 0.125
# A predicate has a say if its cleanest cut has this many held-out facts, and surely no higher rate than this.
ENOUGH, CLEAN = 15, 0.35
# A cut is judged by its rate plus this many standard errors.
CAUTION = 1.5


class Cut(NamedTuple):
    held: float
    absent: float
    at_most: float  # absent facts for each held-out one


@torch.no_grad()
def missing_odds(ranker: Ranker, lists: Shortlists, held_share: float) -> Floats:
    """For each predicate, the missing facts for each stored one."""
    parts = (taken(lists, slice(start, start + 1024)) for start in range(0, len(lists.weight), 1024))
    logits = [ranker.logits(part.features.float(), part.predicate[:, None]) for part in parts]
    lacks, fits = (torch.cat(part) for part in zip(*logits, strict=True))
    held, absent = torch.zeros_like(lacks), lists.weight * lists.question_weight[:, None] * fits.sigmoid()
    held[:, 0] = lists.answered & (lists.question_weight > 0)
    absent[lists.answered] = 0
    rows = (held + absent > 1e-3) & ~lists.unlinked
    predicate = lists.predicate[:, None].expand_as(rows)[rows].numpy()
    sureness, counts = lacks[rows].numpy(), torch.stack([held[rows], absent[rows]], 1).double().numpy()

    cuts = {
        number: _cleanest(sureness[predicate == number], counts[predicate == number])
        for number in np.flatnonzero(np.bincount(predicate, counts[:, 0]) >= ENOUGH)
    }
    clean = [cut for cut in cuts.values() if cut.held >= ENOUGH and held_share * cut.at_most <= CLEAN]
    overall = _typical(clean or [_cleanest(sureness, counts)]) * held_share
    odds = np.full(len(ranker.log_missing), overall)
    for number, cut in cuts.items():
        odds[number] = min(overall, held_share * cut.at_most)
    return odds.clip(LEAST, MOST)


def _cleanest(sureness: Floats, counts: Floats) -> Cut:
    if not len(counts):
        return Cut(0, 1, np.inf)
    counts = counts[np.argsort(-sureness)]
    (held, absent), variance = counts.cumsum(0).T, np.square(counts[:, 1]).cumsum()
    # A weighted sample that has not met a gap yet may have passed over several.
    typical = np.square(counts[:, 1]).sum() / (absent[-1] + 1e-9)
    at_most = (absent + CAUTION * np.sqrt(variance + max(min(typical, 5), 1) ** 2)) / (held - np.sqrt(held)).clip(
        min=1e-9
    )
    best = at_most.argmin()
    return Cut(held[best], absent[best], at_most[best])


def _typical(cuts: list[Cut]) -> float:
    """Pools the predicates that agree with the median one. The others are cleaner than the rest, or have meant gaps."""
    held, absent, _ = np.array(cuts).T
    median = np.quantile((absent + 0.5) / (held + 1e-9), 0.5, weights=np.sqrt(held) + 1e-9, method="inverted_cdf")
    agree = abs(absent + 0.5 - median * held) <= 2 * np.sqrt(median * held + 1) + median * held / 4
    return float((absent[agree].sum() + 0.5) / (held[agree].sum() + 1e-9))
