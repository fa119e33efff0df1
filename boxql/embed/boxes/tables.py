"""Embedding tables whose cost per step depends on the batch and not on the graph."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional


class Table(nn.Module):
    """Rows with sparse gradients. Each keeps its own Adagrad sum, so that training can go on from a saved model."""

    squares: Tensor  # [rows]

    def __init__(self, start: Tensor, rate: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(start)
        self.rate = rate
        self.register_buffer("squares", start.new_zeros(len(start)))

    def forward(self, rows: Tensor) -> Tensor:
        return functional.embedding(rows, self.weight, sparse=True)


class RowAdagrad(torch.optim.Optimizer):
    def __init__(self, tables: Iterable[Table]) -> None:
        super().__init__([{"params": [t.weight], "lr": t.rate, "squares": t.squares} for t in tables], {})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            (weight,), squares = group["params"], group["squares"]
            if weight.grad is not None:
                sparse = weight.grad.coalesce()
                rows, gradient = sparse.indices()[0], sparse.values()
                squares.index_add_(0, rows, gradient.square().mean(1))
                weight.index_add_(0, rows, gradient * (-group["lr"] * (squares[rows, None] + 1e-16).rsqrt()))
