"""The codes of queries, for prediction. A call into torch costs more than the R-GCN's sums for a few queries do.

So `BoxRGCN.encode`, `query_factors` and `Codes.of` are here once more as one compiled loop. A test keeps them equal.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from boxql.embed.boxes.index import QUERY_LEVELS, Codes
from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.rgcn import DIMENSIONS, FROM_ANCHOR, FROM_VARIABLE, LOG_SURE, ROLES, BoxRGCN
from boxql.embed.compiled import compiled
from boxql.embed.graph import Floats, Ids
from boxql.embed.queries import Queries

_HALF = DIMENSIONS // 2
_LEAST, _MOST = np.exp(np.float32(-LOG_SURE)), np.exp(np.float32(LOG_SURE))


class Weights(NamedTuple):
    centres: Floats
    log_offsets: Floats
    move: Floats
    grow: Floats
    role: Floats


def encoder(model: BoxModel) -> Callable[[Queries], Codes]:
    if not isinstance(model, BoxRGCN):
        return torch.inference_mode()(lambda queries: Codes.of_queries(model.encode(queries)))
    tables = model.centres, model.log_offsets, model.conv.move, model.conv.grow, model.conv.role
    return partial(_codes, Weights(*(table.weight.detach().numpy() for table in tables)))


def _codes(weights: Weights, queries: Queries) -> Codes:
    count, nodes = queries.anchors.shape
    codes = Codes(np.empty((count, 3 * DIMENSIONS), np.int16), *np.zeros((2, count), np.float32))
    anchors, relations = np.ascontiguousarray(queries.anchors), np.ascontiguousarray(queries.relations)
    _encode(weights, np.array(queries.shape), anchors, relations, np.empty((nodes, 3, DIMENSIONS), np.float32), codes)
    return codes


@compiled
def _encode(weights: Weights, shape: Ids, anchors: Ids, relations: Ids, state: Floats, codes: Codes) -> None:
    """A node's state is its centre, the sum of its messages' weighted centres, and the sum of their precisions."""
    for query in range(len(anchors)):
        state[:] = 0
        for node in range(len(shape), 0, -1):
            _send(weights, shape, node, anchors[query, node], relations[query, node - 1], state)
        _quantise(state[0], codes, query)


@compiled
def _send(weights: Weights, shape: Ids, node: int, anchor: int, relation: int, state: Floats) -> None:
    centre, weighted, precision = state[node, 0], state[node, 1], state[node, 2]
    move, grow, to = weights.move[relation], weights.grow[relation], state[shape[node - 1]]
    role = weights.role[relation * ROLES + (FROM_VARIABLE if anchor < 0 else FROM_ANCHOR)]
    share = np.float32(len(shape) > 1)  # A lone fact plays no role.
    for at in range(DIMENSIONS):
        if anchor < 0:
            centre[at] = weighted[at] / precision[at]
            precision[at] *= np.exp(-grow[at] - role[at])
        else:
            centre[at] = weights.centres[anchor, at]
            precision[at] = np.exp(-weights.log_offsets[anchor, at] - grow[at] - share * role[at])
    for half in range(2):
        for place in range(_HALF):
            at, opposite = half * _HALF + place, (1 - half) * _HALF + place
            straight = move[at] + share * role[DIMENSIONS + at]
            across = move[DIMENSIONS + at] + share * role[2 * DIMENSIONS + at]
            shift = move[2 * DIMENSIONS + at] + share * role[3 * DIMENSIONS + at]
            sure = min(max(precision[at], _LEAST), _MOST)
            to[1, at] += (straight * centre[at] + across * centre[opposite] + shift) * sure
            to[2, at] += sure


@compiled
def _quantise(factors: Floats, codes: Codes, query: int) -> None:
    for at in range(DIMENSIONS):
        factors[0, at] = np.float32(-0.5) * factors[1, at] * factors[1, at] / factors[2, at]
        factors[2, at] *= np.float32(-0.5)
    largest = np.float32(0)
    for at in range(DIMENSIONS):
        largest = max(largest, abs(factors[0, at]), abs(factors[1, at]), abs(factors[2, at]))
    codes.step[query] = step = np.float32(largest / QUERY_LEVELS + 1e-30)
    for kind in range(3):
        for at in range(DIMENSIONS):
            codes.levels[query, kind * DIMENSIONS + at] = np.rint(factors[kind, at] / step)
