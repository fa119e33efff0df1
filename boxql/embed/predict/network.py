"""The small network that the ranker, the auditor and the blend are each made of."""

from functools import cache

import torch
from torch import Tensor, nn

from boxql.embed.boxes.rgcn import has_bfloat16

WIDTH = 128
# A row is sometimes shown without its kind, so that rare and new kinds get sound odds too.
KIND_DROPOUT = 0.3
# Outputs are multiplied by this. Log-odds span a wide range, which small weights would be slow to reach.
SPAN = 3


class Network(nn.Module):
    """Features [..., n], and the kind [...] of each row, such as its predicate -> [..., outputs]."""

    mean: Tensor
    deviation: Tensor
    noise = 0.0  # on the features in training, in standard deviations

    def __init__(self, kinds: int, features: int, outputs: int, width: int = WIDTH) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.kind = nn.Embedding(kinds, width)
        self.first = nn.Linear(features, width)
        self.second = nn.Linear(width, width // 2)
        self.last = nn.Linear(width // 2, outputs)
        nn.init.zeros_(self.kind.weight)
        self.eval()

    def standardize(self, sample: Tensor) -> None:
        rows = sample.flatten(0, -2).float()
        self.mean, self.deviation = rows.mean(0), rows.std(0, correction=0) + 0.2

    def forward(self, features: Tensor, kinds: Tensor) -> Tensor:
        kind, features = self.kind(kinds), (features - self.mean) / self.deviation
        if self.training:
            kind = kind * (torch.rand(*kinds.shape, 1) > KIND_DROPOUT)
            features = features + self.noise * _normal(features.shape)
        with torch.autocast("cpu", enabled=self.training and has_bfloat16(features.device)):
            hidden = self.second((self.first(features) + kind.to(features.dtype)).relu_()).relu_()
        outputs: Tensor = self.last(hidden.float())
        return SPAN * outputs


def _normal(shape: torch.Size) -> Tensor:
    """Drawing a number for each would take as long as the rest of a step, so this is a stretch of a kept stream."""
    stream = _stream(1 << (2 * shape.numel()).bit_length())
    start = int(torch.randint(len(stream) - shape.numel(), ()))
    return stream[start : start + shape.numel()].view(shape)


@cache
def _stream(size: int) -> Tensor:
    return torch.randn(size, generator=torch.Generator().manual_seed(size))
