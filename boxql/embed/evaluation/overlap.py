"""How well "the boxes intersect" tells answers from other entities."""

from dataclasses import dataclass

import numpy as np
import torch

from boxql.embed.boxes.intersection import intersects
from boxql.embed.boxes.model import BoxModel
from boxql.embed.graph import Flags
from boxql.embed.queries import Examples, Queries
from boxql.embed.ranks import CELLS, stored_answers
from boxql.embed.train.split import Holdout

# Pairs of boxes that are compared at once.
PAIRS = 8192
FEWEST_QUERIES = 10
# The share of entities that intersect is taken among this many for each query.
DRAWN = 32


@dataclass(frozen=True)
class Overlap:
    recall: float  # the share of the held-out answers whose box meets their query's
    precision: float | None  # their share of all that is met and not stored; None if nothing is
    share_of_entities: float  # that a query's box meets


@torch.no_grad()
def overlap(model: BoxModel, examples: Examples, holdout: Holdout) -> Overlap:
    """Precision takes a pass over all boxes for each query, so it is over the first few."""
    queries = examples.queries[examples.asked]
    caught = intersects(model, queries, torch.from_numpy(examples.answers)[:, None])
    few = queries[: max(CELLS // holdout.full.entities, FEWEST_QUERIES)]
    met = _meeting(model, few)
    met[stored_answers(holdout.visible, few)] = False
    precision = float(met[stored_answers(holdout.full, few)].sum() / met.sum()) if met.any() else None
    drawn = np.random.default_rng(0).integers(holdout.full.entities, size=(len(queries), DRAWN))
    share = intersects(model, queries, torch.from_numpy(drawn)).float().mean()
    return Overlap(float(caught.float().mean()), precision, float(share))


@torch.no_grad()
def _meeting(model: BoxModel, queries: Queries) -> Flags:
    """[queries, entities]"""
    everyone = torch.arange(len(model.centres.weight))[None]
    parts = torch.split(everyone, max(PAIRS // len(queries), 1), 1)
    return np.concatenate([intersects(model, queries, part).numpy() for part in parts], 1)
