"""Boxes: when they intersect, and how well an entity's box answers a query's.

The score is `-1/2 * sum((c_q - c_e)^2 / (o_q * o_e))` for centres c and offsets o. Expanding the square gives three
terms, each a query factor times an entity factor, so a whole table of entities is scored by one matrix product.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

# Offsets are kept this many times too large. The score then works at a scale at which a box excludes most entities.
SHARPNESS = 3.0


@dataclass(frozen=True)
class Boxes:
    centre: Tensor  # [..., dimensions]
    log_offset: Tensor  # [..., dimensions]

    def take(self, rows: Tensor) -> Boxes:
        return Boxes(self.centre.index_select(0, rows), self.log_offset.index_select(0, rows))


Extent = tuple[Tensor, Tensor]
"""A box's centre and its offset, both [..., dimensions]."""


def extent(boxes: Boxes) -> Extent:
    return boxes.centre, boxes.log_offset.exp() / SHARPNESS


def closeness(query: Boxes, entity: Boxes) -> Tensor:
    """The score of each query with the entity in the same row."""
    return -0.5 * ((query.centre - entity.centre).square() * (-query.log_offset - entity.log_offset).exp()).sum(-1)


def query_factors(query: Boxes) -> Tensor:
    """[queries, 3 * dimensions]. Times `entity_factors` transposed, this is `closeness` for all pairs."""
    precision = (-query.log_offset).exp()
    weighted = query.centre * precision
    return torch.cat([-0.5 * query.centre * weighted, weighted, -0.5 * precision], -1)


def entity_factors(entity: Boxes) -> Tensor:
    precision = (-entity.log_offset).exp()
    weighted = entity.centre * precision
    return torch.cat([precision, weighted, entity.centre * weighted], -1)


def stretches(query: Boxes, entity: Boxes) -> Tensor:
    """In each dimension, the factor by which the query's offset must grow for the boxes to meet."""
    return ((query.centre - entity.centre).abs() * SHARPNESS - entity.log_offset.exp()) * (-query.log_offset).exp()
