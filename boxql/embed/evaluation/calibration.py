"""Whether confidences mean what they say, on everyday questions of which most have nothing to find."""

from dataclasses import dataclass

import numpy as np
import torch

from boxql.embed.evaluation.questions import peer_questions
from boxql.embed.model import Scorer
from boxql.embed.queries import SHAPES, Queries, sample
from boxql.embed.ranks import chunks, stored_answers
from boxql.embed.train.split import Holdout

# Where the bands of confidence start. Lower guesses are left out: there are so many that they would hide any error.
BANDS = (0.1, 0.3, 0.5, 0.7, 0.9)
# Larger queries cost about this many times more, so they are fewer.
DEARER = 10


@dataclass(frozen=True)
class Band:
    start: float
    rows: int
    said: float  # their mean confidence
    true: float  # the share of them that were hidden answers


@dataclass(frozen=True)
class Calibration:
    bands: list[Band]
    error: float | None  # the mean gap between what was said and what was true; None if there is no band
    recall: float | None  # the share of the hidden answers that are in some band; None if there was none to find


def everyday_questions(holdout: Holdout, count: int, rng: np.random.Generator) -> list[Queries]:
    """They are drawn from the visible facts alone, so nothing tells which have a hidden answer."""
    larger = (sample(holdout.visible, SHAPES[name], count // DEARER, rng).queries for name in ("2p", "2i"))
    return [peer_questions(holdout.visible, count, rng), *larger]


@torch.no_grad()
def calibration(scorer: Scorer, questions: list[Queries], holdout: Holdout) -> Calibration:
    confidences, truths, hidden = [], [], 0
    for queries in (group[rows] for group in questions for rows in chunks(len(group), holdout.full.entities)):
        said = scorer(queries).exp().numpy()
        true, stored = np.zeros(said.shape, bool), stored_answers(holdout.visible, queries)
        true[stored_answers(holdout.full, queries)] = True
        said[stored], true[stored] = 0, False
        confidences.append(said[shown := said >= BANDS[0]])
        truths.append(true[shown])
        hidden += int(true.sum())
    said, true = np.concatenate(confidences), np.concatenate(truths)
    band = np.digitize(said, np.array(BANDS, said.dtype)) - 1
    bands = [
        Band(start, int(rows.sum()), float(said[rows].mean()), float(true[rows].mean()))
        for number, start in enumerate(BANDS)
        if (rows := band == number).any()
    ]
    gap = sum(band.rows * abs(band.said - band.true) for band in bands)
    return Calibration(bands, gap / len(said) if bands else None, int(true.sum()) / hidden if hidden else None)
