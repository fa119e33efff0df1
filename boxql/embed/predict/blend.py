"""Blends the search's probability for an answer with the R-GCN's box for the whole query.

Facts are not independent, so their product is not the last word. But the blend only chooses a share of the bound
that the answer's facts allow, and so can never pass it.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit

from boxql.embed.boxes.index import Codes
from boxql.embed.boxes.model import DEEPEST
from boxql.embed.evidence.box_fit import BoxFit
from boxql.embed.graph import Flags, Floats, Ids
from boxql.embed.predict.bindings import BOUND, PROBABILITY, SETTLED, Bindings
from boxql.embed.predict.layers import Layers
from boxql.embed.predict.network import Network
from boxql.embed.queries import Queries, height

FEATURES = ("bound", "log_bound", "log_share_of_bound", "box", "box_over_settled", "settled_answers", "degree")
# Before training, an answer gets this much of its facts' product.
START = 0.9
# No feature goes below this, so that a faint answer does not upset the network.
LOWEST = -20


class Inputs(NamedTuple):
    features: Floats  # [answers, features]
    kind: Ids  # [answers] of its query's shape
    bound: Floats
    start: Floats  # the log-odds of its share of the bound, to which the network adds


def untrained() -> Network:
    network = Network(DEEPEST**3, len(FEATURES), outputs=1, width=32)
    torch.nn.init.zeros_(network.last.weight)
    torch.nn.init.zeros_(network.last.bias)
    return network


def inputs(queries: Queries, boxes: BoxFit, box: Codes, bindings: Bindings, rows: Flags, degrees: Ids) -> Inputs:
    """Of these rows. They are compared with the settled answers only, so no shortlist changes them."""
    query, entity = np.divmod(bindings.key, len(degrees))
    fit, settled = boxes.fit(box, query, entity), bindings.values[:, SETTLED]
    count = np.bincount(query, settled)[query[rows]]
    usual = np.bincount(query, settled * fit)[query[rows]] / count.clip(min=1)
    bound, probability = bindings.values[rows, BOUND], bindings.values[rows, PROBABILITY]
    features = {
        "bound": bound,
        "log_bound": np.log(bound),
        "log_share_of_bound": np.log(probability / bound).clip(max=0),
        "box": np.arcsinh(fit[rows] / 10),
        "box_over_settled": np.arcsinh((fit[rows] - usual) / 5) * (count > 0),
        "settled_answers": np.log1p(count),
        "degree": np.log1p(degrees[entity[rows]]),
    }
    sizes = np.minimum((height(queries.shape), queries.shape.count(0), len(queries.shape)), DEEPEST) - 1
    kind = np.full(len(bound), np.ravel_multi_index(tuple(sizes), (DEEPEST,) * 3))
    columns = np.maximum(np.array([features[name] for name in FEATURES], np.float32), LOWEST)
    return Inputs(columns.T.copy(), kind, bound, logit(START * np.minimum(probability / bound, 1)))


def confidence(layers: Layers, inputs: Inputs) -> Floats:
    found: Floats = inputs.bound * expit(inputs.start + layers(inputs.features, inputs.kind)[:, 0])
    return found
