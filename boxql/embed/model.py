"""What the training loop and the evaluator ask of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn

from boxql.embed.graph import Ids
from boxql.embed.queries import Examples, Queries

Scorer = Callable[[Queries], Tensor]
"""Queries -> [queries, entities] scores. Higher is better."""


class Model(nn.Module, ABC):
    @abstractmethod
    def loss(self, examples: Examples) -> Tensor: ...

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def scorer(self) -> Scorer:
        """Valid until the weights next change, so that work on the entities is done once."""

    def tensor(self, ids: Ids) -> Tensor:
        return torch.tensor(ids, device=next(self.parameters()).device)
