"""Which boxes intersect, and how large query boxes must be to catch their answers."""

import numpy as np
import torch
from torch import Tensor

from boxql.embed.boxes.geometry import Boxes, stretches
from boxql.embed.boxes.model import BoxModel
from boxql.embed.queries import Examples, Queries

# The share of the held-out answers that a query's box is sized to intersect.
CAUGHT = 0.978
# A kind of query with this many held-out answers is sized half by its own, and half by those of all single facts.
ENOUGH = 30


def intersects(model: BoxModel, queries: Queries, entities: Tensor) -> Tensor:
    """Whether each query's box meets the boxes of `entities` [queries or 1, n]."""
    return _needed(model, queries, entities) <= model.reach[model.kinds(queries), None]


@torch.no_grad()
def size_query_boxes(model: BoxModel, held_out: list[Examples]) -> None:
    needed, kinds = np.concatenate(
        [
            (_needed(model, queries, torch.from_numpy(examples.answers)[:, None])[:, 0], model.kinds(queries))
            for examples in held_out
            for queries in [examples.queries[examples.asked]]
        ],
        axis=1,
    )
    overall = np.quantile(needed[kinds < len(model.loops)], CAUGHT)
    for kind in range(len(model.reach)):
        own = needed[kinds == kind]
        total = len(own) * np.quantile(own, CAUGHT, method="higher") if len(own) else 0
        model.reach[kind] = max((total + ENOUGH * overall) / (len(own) + ENOUGH), 1e-3)


def _needed(model: BoxModel, queries: Queries, entities: Tensor) -> Tensor:
    query = model.encode(queries)
    return stretches(Boxes(query.centre[:, None], query.log_offset[:, None]), model.boxes(entities)).amax(2)
