"""What the blend learns from: queries drawn from the visible facts, with answers labelled by the held-out ones."""

from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from boxql.embed.graph import Graph
from boxql.embed.predict import blend
from boxql.embed.predict.beam_search import SHORTLIST, BeamSearch
from boxql.embed.predict.bindings import PROBABILITY
from boxql.embed.predict.network import Network
from boxql.embed.queries import DEEP, Queries, sample
from boxql.embed.ranks import stored_answers

QUERIES_AT_ONCE = 16
# A query with this many stored answers counts half. One with thousands would otherwise drown the rest.
BROAD = 90


class Labelled(NamedTuple):
    features: Tensor
    kind: Tensor
    bound: Tensor
    start: Tensor
    true: Tensor
    weight: Tensor


def jobs(search: BeamSearch, full: Graph, count: int, rng: np.random.Generator) -> list[Callable[[], Labelled]]:
    drawn = (sample(search.links.graph, shape, QUERIES_AT_ONCE, rng).queries for shape in islice(cycle(DEEP), count))
    return [partial(_labelled, search, full, queries) for queries in drawn if len(queries)]


def _labelled(search: BeamSearch, full: Graph, queries: Queries) -> Labelled:
    bindings, rank, box, _ = search.reach(queries, SHORTLIST)
    assert box
    rows, query = (rank >= 0) & (bindings.values[:, PROBABILITY] > 0), bindings.key // full.entities
    asked, answers = stored_answers(full, queries)
    true = np.isin(bindings.key[rows], asked * full.entities + answers)
    weight = 1 / np.sqrt(1 + 3 * np.bincount(query, rank < 0) / BROAD)[query[rows]]
    inputs = blend.inputs(queries, search.boxes, box, bindings, rows, search.links.degrees)
    return Labelled(*map(torch.from_numpy, (*inputs, true, weight)))


def loss(network: Network, rows: Labelled, shown: float) -> Tensor:
    """Only the share `shown` of the true answers is labelled so. The others need a fact that the graph never had."""
    log_p = (shown * rows.bound).log() + logsigmoid(rows.start + network(rows.features, rows.kind)[:, 0])
    return -(torch.where(rows.true, log_p, (-log_p.exp()).log1p()) * rows.weight).sum() / 32
