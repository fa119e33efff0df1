"""A table of factors with one byte for each number. Scoring every entity is bound by memory, so this is faster."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from boxql.embed.graph import Floats, compiled

# A query's factors get two bytes each. With up to 512 of them, their sum of products fits four.
ENTITY_LEVELS, QUERY_LEVELS = 2**7 - 1, 2**15 - 1


def coded(rows: Tensor, levels: int = ENTITY_LEVELS) -> tuple[Tensor, Tensor]:
    """Whole numbers [rows, n], and for each row the step that they count."""
    steps = rows.detach().abs().amax(1) / levels + 1e-30
    return (rows.detach() / steps[:, None]).round_().to(torch.int8 if levels == ENTITY_LEVELS else torch.int16), steps


def product(queries: Tensor, codes: Tensor, steps: Tensor) -> Tensor:
    """[queries, entities], computed where the codes are and returned where the queries are."""
    if codes.is_cuda:
        return (queries.to(codes.device) @ codes.T.float()).mul_(steps).to(queries.device)
    own, own_steps = coded(queries, QUERY_LEVELS)
    sums = torch.empty(len(queries), len(codes))
    _multiply(own.numpy(), codes.numpy(), sums.numpy())
    return sums.mul_(steps).mul_(own_steps[:, None])


@compiled
def _multiply(queries: NDArray[np.int16], codes: NDArray[np.int8], sums: Floats) -> None:
    for entity in range(len(codes)):
        for query in range(len(queries)):
            total = np.int32(0)
            for place in range(codes.shape[1]):
                total = np.int32(total + np.int32(queries[query, place]) * np.int32(codes[entity, place]))
            sums[query, entity] = total
