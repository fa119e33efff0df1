"""The processes that train the boxes together under torchrun. Each has its own batches, and all take the same steps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import psutil
import torch
from torch import distributed, nn


@dataclass(frozen=True)
class Processes:
    """The default is one process on its own."""

    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls) -> Self:
        distributed.init_process_group("gloo")
        return cls(distributed.get_rank(), distributed.get_world_size())

    def disband(self) -> None:
        """torchrun gave each process one thread. The first goes on alone, and so takes all cores."""
        if self.size > 1:
            distributed.destroy_process_group()
            torch.set_num_threads(max(torch.get_num_threads(), psutil.cpu_count(logical=False) or 1))

    def gather[Value](self, value: Value) -> list[Value]:
        """What each process gave, by rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def in_step(self, progress: Iterator[float]) -> Iterator[float]:
        """Clocks differ, so the first process decides for all."""
        while (done := self.gather(next(progress, None))[0]) is not None:
            yield done

    def add_gradients(self, weights: Iterable[nn.Parameter]) -> None:
        """Sparse gradients stay sparse, so a step sends only the rows that its batch touched."""
        if self.size > 1:
            weights = list(weights)
            shared = self.gather([None if weight.grad is None else weight.grad.cpu() for weight in weights])
            for weight, *gradients in zip(weights, *shared, strict=True):
                if given := [gradient for gradient in gradients if isinstance(gradient, torch.Tensor)]:
                    weight.grad = sum(given[1:], given[0]).to(weight.device)
