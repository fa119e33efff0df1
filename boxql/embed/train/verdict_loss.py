"""The part of the ranker's loss that learns from verdicts. They are the only absent facts whose truth is known."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from boxql.embed.predict.link_predictor import SUREST
from boxql.embed.predict.ranker import log_probability
from boxql.embed.predict.verdicts import FLOOR
from boxql.embed.train.run import Run

# A verdict counts as this many of the ranker's questions, but all verdicts as no more than this share of them.
WEIGHT, HEAVIEST = 4, 0.25
MOST, BATCH = 20_000, 128


def verdict_loss(run: Run) -> Callable[[], Tensor | float]:
    """Each call gives the loss of some verdicts, to add to the mean loss of a batch of `run.shortlists`."""
    if not run.judged or not len(facts := np.concatenate(run.judged)):
        return lambda: 0
    # Facts are described as they were when they were suggested.
    ranker, links = run.learned.ranker, run.learned.search(run.without_accepted(run.holdout.full), run.text).links
    known = links.possible(facts) & (links.statistics.askers[2 * facts[:, 1], 0] > 0)
    if not len(rows := run.rng.permutation(np.flatnonzero(known))[:MOST]):
        return lambda: 0
    facts, accepted = facts[rows], torch.from_numpy(rows < len(run.judged.accepted))
    features, predicates, unlinked = map(
        torch.from_numpy, (links.features(links.ends(facts)), facts[:, 1], links.unlinked(facts))
    )
    weight = min(WEIGHT * len(facts) / len(run.shortlists.weight), HEAVIEST)

    def loss() -> Tensor:
        batch = torch.randint(len(facts), (BATCH,))
        chance = SUREST * log_probability(*ranker.logits(features[batch], predicates[batch]), unlinked[batch]).exp()
        # An accepted fact that is far from likely was no suggestion: it was typed in, or kept in an audit.
        return -weight * torch.where(accepted[batch], chance + FLOOR, 1 - chance).log().mean()

    return loss
