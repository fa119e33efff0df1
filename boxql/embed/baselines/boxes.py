"""Aleksiev (2020): an R-GCN turns a query into a box, and an answer's box should overlap it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from boxql.embed.baselines.encoder import Encoder
from boxql.embed.baselines.negatives import Negatives, variable_types
from boxql.embed.baselines.published import FEWEST_STEPS, Published
from boxql.embed.boxes.geometry import SHARPNESS, Boxes, Extent, extent
from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.tables import Table
from boxql.embed.graph import Graph, Ids
from boxql.embed.method import READOUTS, SCORES, Method
from boxql.embed.model import Scorer
from boxql.embed.queries import Examples, Queries, Shape

DIMENSIONS, RATE = 32, 0.01
# The least offset, which keeps its logarithm finite.
THINNEST = 1e-3
# Pairs of boxes that are compared at once, so that the work stays in the processor's cache.
PAIRS = 4096

Measure = Callable[[Extent, Extent], Tensor]


def distance(query: Extent, entity: Extent) -> Tensor:
    """From the entity's centre to the query's box, in L1."""
    return ((query[0] - entity[0]).abs() - query[1]).relu().sum(-1)


def volume(query: Extent, entity: Extent) -> Tensor:
    """-ln(1 + V_in) + ln(1 + V_out) + d, by way of logarithms, since a volume may not fit a float."""
    whole, overlap = (2 * entity[1]).log().sum(-1), _overlap(query, entity)
    inside = torch.where(overlap.amin(-1) > 0, (overlap + 1e-9).log().sum(-1), -torch.inf)
    outside = whole + (-(inside - whole).expm1()).clamp(min=1e-30).log()
    return softplus(outside) - softplus(inside) + distance(query, entity)


def pseudo_volume(query: Extent, entity: Extent) -> Tensor:
    overlap = _overlap(query, entity)
    return ((1 + 2 * entity[1] - overlap) / (1 + overlap)).log().sum(-1)


def _overlap(query: Extent, entity: Extent) -> Tensor:
    """In each dimension, the entity's side less what sticks out at either end."""
    gap, excess = query[0] - entity[0], entity[1] - query[1]
    return (2 * entity[1] - (excess + gap).relu() - (excess - gap).relu()).relu()


MEASURES: dict[str, Measure] = {"volume": volume, "pseudo-volume": pseudo_volume}
# The paper gives no gamma. These ranked validation facts best.
GAMMAS = {"volume": 60.0, "pseudo-volume": -10.0}


@dataclass(frozen=True)
class Settings:
    """The paper's values. A saved model always has these; others are for experiments."""

    layers: int = 3
    centres: float = 10.0  # start uniform from 0 to this
    offsets: float = 3.0  # start normal with this mean, and a third of it as the deviation
    gamma: float | None = None
    # The paper has one rate, 0.01, and 200,000 steps. In fewer, centres must move faster to cross their range. And
    # since boxes are positive and large, one step at that rate changes a layer's output by half its size.
    centre_rate: float = 0.2
    matrix_rate: float = 3e-4


class PaperBoxes(BoxModel, Published):
    patience = FEWEST_STEPS

    types: Tensor  # [entities]
    variant: Tensor  # the numbers of the readout and of the score

    def __init__(self, entities: int, relations: int, settings: Settings | None = None) -> None:
        super().__init__(entities, relations)
        self.settings = settings = settings or Settings()
        centres = settings.centres * torch.rand(entities + relations, DIMENSIONS)
        offsets = (settings.offsets * (1 + torch.randn_like(centres) / 3)).abs() + THINNEST
        self.centres = Table(centres[:entities].clone(), RATE)
        self.log_offsets = Table((SHARPNESS * offsets[:entities]).log(), RATE)
        self.biases = Table(torch.zeros(entities, 1), 0)  # the paper has none, so they stay 0
        self.encoder = Encoder(torch.cat([centres, offsets], 1)[entities:].clone(), settings.layers)
        self.register_buffer("types", torch.zeros(entities, dtype=torch.int64))
        self.register_buffer("variant", torch.zeros(2, dtype=torch.int64))

    @classmethod
    def of(cls, graph: Graph, types: Ids, method: Method, settings: Settings | None = None) -> Self:
        model = cls(graph.entities, graph.relations, settings)
        model.types = torch.tensor(types)
        model.variant = torch.tensor([READOUTS.index(method.readout), SCORES.index(method.score)])
        model.encoder.variable_type = torch.tensor(variable_types(graph, types))
        return model.adapt(graph)

    @property
    def readout(self) -> str:
        return READOUTS[int(self.variant[0])]

    @property
    def score(self) -> str:
        return SCORES[int(self.variant[1])]

    def adapt(self, graph: Graph) -> Self:
        self._negatives = Negatives(graph, self.types.cpu().numpy())
        self.loops.copy_(torch.tensor(graph.loops))
        return self

    def boxes(self, entities: Tensor) -> Boxes:
        """With dense gradients, as Adam needs them."""
        return Boxes(*(torch.embedding(table.weight, entities) for table in (self.centres, self.log_offsets)))

    def encode(self, queries: Queries) -> Boxes:
        anchors = self.boxes(self.tensor(queries.anchors.T).clamp(min=0))
        return self._encode(queries.shape, anchors, self.tensor(queries.relations.T))

    def scorer(self, measure: Measure | None = None) -> Scorer:
        """By the paper's own measure. As a serving model, it is scored like any boxes."""
        entities, chosen = extent(Boxes(self.centres.weight, self.log_offsets.weight)), measure or MEASURES[self.score]

        @torch.no_grad()
        def scores(queries: Queries) -> Tensor:
            centre, offset = (part[:, None] for part in extent(self.encode(queries)))
            size = max(PAIRS // max(len(centre), 1), 1)
            parts = zip(torch.split(entities[0], size), torch.split(entities[1], size), strict=True)
            return -torch.cat([chosen((centre, offset), part) for part in parts], 1)

        return scores

    def optimizer(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [
            {"params": [self.centres.weight], "lr": self.settings.centre_rate},
            {"params": [self.log_offsets.weight, self.encoder.variables]},
            {"params": self.encoder.matrices(), "lr": self.settings.matrix_rate},
        ]
        return torch.optim.Adam(groups, RATE, fused=True)

    def loss(self, examples: Examples) -> Tensor:
        queries, candidates, weights = self._negatives.draw(examples)
        centre, offset = extent(self.encode(queries))
        score = MEASURES[self.score]((centre[:, None], offset[:, None]), extent(self.boxes(self.tensor(candidates))))
        gamma = GAMMAS[self.score] if self.settings.gamma is None else self.settings.gamma
        false = score.new_tensor(weights) * logsigmoid(score[:, 1:] - gamma)
        return -(logsigmoid(gamma - score[:, 0]) + false.sum(1)).sum() / max(len(queries), 1)

    def _encode(self, shape: Shape, anchors: Boxes, relations: Tensor) -> Boxes:
        state = torch.cat(extent(anchors), 2)
        centre, offset = self.encoder(shape, state, relations, self.readout).chunk(2, 1)
        return Boxes(centre, (SHARPNESS * (offset.abs() + THINNEST)).log())
