"""One query's box among entities' boxes, in two of their dimensions."""

from dataclasses import dataclass

import numpy as np
import torch

from boxql.embed.boxes.geometry import extent
from boxql.embed.boxes.model import BoxModel
from boxql.embed.queries import Queries
from boxql.embed.ranks import stored_answers
from boxql.embed.train.split import Holdout

# Entities that are drawn: at most this many answers of each kind, and this many others.
ANSWERS, OTHERS = 12, 150


@dataclass(frozen=True)
class Rectangle:
    entity: int
    role: str  # query, hidden, stored or other
    centre: tuple[float, float]
    offset: tuple[float, float]


@dataclass(frozen=True)
class Picture:
    relation: int
    dimensions: tuple[int, int]
    rectangles: list[Rectangle]  # the query's comes first, with its anchor for an entity


@torch.no_grad()
def picture(model: BoxModel, holdout: Holdout, rng: np.random.Generator) -> Picture:
    """Of a random question with a hidden answer, in the dimensions where its box misses the most of the others."""
    source, predicate, _ = holdout.held_facts[rng.integers(len(holdout.held_facts))].tolist()
    query = Queries.one_hop(np.array([source]), np.array([2 * predicate]))
    hidden, stored = (stored_answers(graph, query)[1] for graph in (holdout.held, holdout.visible))
    others = np.setdiff1d(rng.permutation(holdout.full.entities)[:OTHERS], np.r_[hidden, stored])
    groups = {"query": np.array([source]), "hidden": hidden[:ANSWERS], "stored": stored[:ANSWERS], "other": others}
    roles = [(int(entity), role) for role, entities in groups.items() for entity in entities]
    centres, offsets = extent(model.boxes(torch.tensor([entity for entity, _ in roles])))
    centres[:1], offsets[:1] = extent(model.encode(query))
    offsets[0] *= model.reach[2 * predicate]
    apart = (centres - centres[0]).abs() / (offsets + offsets[0])
    x, y = apart[len(roles) - len(others) :].clamp(max=1.5).square().sum(0).topk(2).indices.tolist()
    rectangles = [
        Rectangle(entity, role, (centre[x], centre[y]), (offset[x], offset[y]))
        for (entity, role), centre, offset in zip(roles, centres.tolist(), offsets.tolist(), strict=True)
    ]
    return Picture(2 * int(predicate), (x, y), rectangles)
