"""The R-GCN of the box paper and of MPQE: a query graph in, one vector out."""

import torch
from torch import Tensor, nn

from boxql.embed.queries import Shape, children, height

# The papers do not say how weights start. From wholly random ones, most units of a box's ReLU start dead and stay so.
NOISE = 0.1


def by_relation(matrices: Tensor, rows: Tensor, vectors: Tensor) -> Tensor:
    """Multiplies each of `vectors` [n, width] by the matrix with its number in `rows`, one product for each matrix."""
    order, counts = rows.argsort(), torch.bincount(rows, minlength=len(matrices)).tolist()
    groups = zip(vectors.index_select(0, order).split(counts), matrices, counts, strict=True)  # type: ignore[no-untyped-call]
    products = [group @ matrix for group, matrix, count in groups if count]
    return torch.cat([vectors[:0], *products]).index_select(0, order.argsort())


def near_identity(count: int, width: int, scale: float = 1) -> nn.Parameter:
    return nn.Parameter(scale * (torch.eye(width) + NOISE * torch.randn(count, width, width) / width**0.5))


class Encoder(nn.Module):
    variable_type: Tensor  # [relations] the row of `variables` for a variable that the relation leads to

    def __init__(self, variables: Tensor, layers: int = 3) -> None:
        super().__init__()
        relations, width = variables.shape
        self.variables = nn.Parameter(variables)
        self.own = near_identity(layers, width, 0.5)
        self.along = nn.ParameterList(near_identity(relations, width, 0.5) for _ in range(layers))
        self.perceptron = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        self.register_buffer("variable_type", torch.arange(relations))

    def matrices(self) -> list[Tensor]:
        return [self.own, *self.along, *self.perceptron.parameters()]

    def forward(self, shape: Shape, anchors: Tensor, relations: Tensor, readout: str) -> Tensor:
        """`anchors` [nodes, queries, width] counts only at the leaves. `relations` is [edges, queries]."""
        state = torch.stack(
            [
                self.variables[self.variable_type[relations[shape.index(node)]]] if children(shape, node) else anchor
                for node, anchor in enumerate(anchors)
            ]
        )
        parents = relations.new_tensor(shape)
        # Neighbours by the same predicate are averaged.
        alike = ((parents[:, None] == parents)[..., None] & (relations[:, None] == relations)).sum(1)[..., None]
        for step in range(height(shape) if readout == "tm" else len(self.own)):
            layer = min(step, len(self.own) - 1)
            messages = by_relation(self.along[layer], relations.ravel(), state[1:].flatten(0, 1))
            state = (state @ self.own[layer]).index_add(0, parents, messages.view_as(state[1:]) / alike).relu()
        if readout == "tm":
            return state[0]
        return state.amax(0) if readout == "max" else (self.perceptron(state) if readout == "mlp" else state).sum(0)
