"""The baselines with entities as points and cosine scores: GQE (Hamilton et al. 2018), MPQE (Daza & Cochez 2020)."""

from abc import abstractmethod
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from boxql.embed.baselines.encoder import Encoder, by_relation, near_identity
from boxql.embed.baselines.negatives import Negatives, variable_types
from boxql.embed.baselines.published import Published
from boxql.embed.graph import Graph, Ids
from boxql.embed.model import Scorer
from boxql.embed.queries import Examples, Queries, children

# A point has as many numbers as a box of the box paper, so that the two compare.
WIDTH = 64
MARGIN, RATE = 1.0, 0.01


class Points(Published):
    def __init__(self, types: Ids) -> None:
        super().__init__()
        self._types = types
        self.entities = nn.Parameter(torch.randn(len(types), WIDTH) / WIDTH**0.5)

    @abstractmethod
    def encode(self, queries: Queries) -> Tensor: ...

    def points(self, entities: Ids) -> Tensor:
        return normalize(torch.embedding(self.entities, self.tensor(entities).clamp(min=0)), dim=-1)

    def adapt(self, graph: Graph) -> Self:
        self._negatives = Negatives(graph, self._types)
        return self

    def scorer(self) -> Scorer:
        entities = normalize(self.entities).T
        return lambda queries: normalize(self.encode(queries)) @ entities

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), RATE, fused=True)

    def loss(self, examples: Examples) -> Tensor:
        queries, candidates, weights = self._negatives.draw(examples)
        cosine = (normalize(self.encode(queries))[:, None] * self.points(candidates)).sum(2)
        hinges = (MARGIN - cosine[:, :1] + cosine[:, 1:]).relu()
        return (cosine.new_tensor(weights) * hinges).sum() / max(len(queries), 1)


class GQE(Points):
    """A matrix projects along each relation. Where branches meet, a deep set joins them."""

    def __init__(self, graph: Graph, types: Ids) -> None:
        super().__init__(types)
        self.projections = near_identity(graph.relations, WIDTH)
        self.before, self.after = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)

    def encode(self, queries: Queries, node: int = 0) -> Tensor:
        branches = [
            by_relation(self.projections, self.tensor(queries.relations[:, child - 1]), self.encode(queries, child))
            for child in children(queries.shape, node)
        ]
        if len(branches) > 1:
            joined: Tensor = self.after(self.before(torch.stack(branches)).relu().mean(0))
            return joined
        return branches[0] if branches else self.points(queries.anchors[:, node])


class MPQE(Points):
    def __init__(self, graph: Graph, types: Ids, readout: str) -> None:
        super().__init__(types)
        self._readout = readout
        self.encoder = Encoder(torch.randn(graph.relations, WIDTH) / WIDTH**0.5)
        self.encoder.variable_type = torch.tensor(variable_types(graph, types))

    def encode(self, queries: Queries) -> Tensor:
        anchors, relations = self.points(queries.anchors.T), self.tensor(queries.relations.T)
        query: Tensor = self.encoder(queries.shape, anchors, relations, self._readout)
        return query
