"""What search, growth and the model files ask of a model whose entities and queries are boxes."""

from abc import abstractmethod
from typing import Self

import torch
from torch import Tensor

from boxql.embed.boxes.geometry import Boxes
from boxql.embed.boxes.tables import Table
from boxql.embed.graph import Graph, Ids
from boxql.embed.model import Model
from boxql.embed.queries import ONE_HOP, Queries, height

# Larger queries share their reach by depth, and by whether branches meet at the target.
DEEPEST = 3


class BoxModel(Model):
    """A subclass is rebuilt from its two sizes and its `state_dict`, so all that it must keep is a tensor."""

    patience = 10  # the fewest steps between two checks of whether it still improves

    centres: Table
    log_offsets: Table
    biases: Table
    reach: Tensor  # [relations + 2 * DEEPEST] by what factor each kind of query box is stretched to catch its answers
    loops: Tensor  # [relations]

    def __init__(self, entities: int, relations: int) -> None:
        super().__init__()
        self.register_buffer("reach", torch.ones(relations + 2 * DEEPEST))
        self.register_buffer("loops", torch.ones(relations, dtype=torch.bool))

    @abstractmethod
    def adapt(self, graph: Graph) -> Self:
        """Takes from the graph what the loss needs to know of it."""

    @abstractmethod
    def encode(self, queries: Queries) -> Boxes: ...

    def length_bias(self, centres: Tensor) -> Tensor:
        """[n, 1] the part of a bias that makes up for the length of its centre. An estimated centre is shorter."""
        return torch.zeros(len(centres), 1)

    def tensor(self, ids: Ids) -> Tensor:
        return torch.tensor(ids, device=self.loops.device)

    def boxes(self, entities: Tensor) -> Boxes:
        return Boxes(self.centres(entities), self.log_offsets(entities))

    def kinds(self, queries: Queries) -> Tensor:
        """Each query's place in `reach`."""
        if queries.shape == ONE_HOP:
            return self.tensor(queries.relations[:, 0])
        kind = 2 * min(height(queries.shape), DEEPEST) - (queries.shape.count(0) > 1)
        return torch.full((len(queries),), len(self.reach) - kind, device=self.reach.device)
