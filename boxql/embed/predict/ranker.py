"""The ranker: a small network that turns a fact's features into its probability."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from boxql.embed.boxes.rgcn import has_bfloat16
from boxql.embed.graph import Ids

WIDTH = 128
# A row is sometimes shown without its kind, so that rare and new kinds get sound odds too.
KIND_DROPOUT = 0.3
# In training, features get this much noise, in standard deviations. Then no single row can be learned by heart.
NOISE = 0.2
# Log-odds that a question lacks an answer grow by this share, where they are positive.
SHARPEN = 0.7


class Network(nn.Module):
    """Features [..., n], and the kind [...] of each row, such as its predicate -> [..., outputs]."""

    mean: Tensor
    deviation: Tensor
    noise = 0.0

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
        return 3 * outputs  # log-odds span a wide range, which small weights would be slow to reach


def _normal(shape: torch.Size) -> Tensor:
    """Drawing a number for each would take as long as the rest of a step, so this is a stretch of a kept stream."""
    stream = _stream(1 << (2 * shape.numel()).bit_length())
    start = int(torch.randint(len(stream) - shape.numel(), ()))
    return stream[start : start + shape.numel()].view(shape)


@cache
def _stream(size: int) -> Tensor:
    return torch.randn(size, generator=torch.Generator().manual_seed(size))


class Ranker(Network):
    """A fact is true if its question lacks an answer, and this is the one. The ranker gives the chance of each.

    Only the first depends on how complete the graph is. An entity with no link lacks all its answers.
    """

    noise = NOISE
    log_missing: Tensor  # [predicates] how many facts are missing for each that is stored

    def __init__(self, predicates: int, features: int) -> None:
        super().__init__(predicates, features, outputs=2)
        self.register_buffer("log_missing", torch.zeros(predicates))

    def logits(self, features: Tensor, predicates: Tensor) -> tuple[Tensor, Tensor]:
        """That the question lacks an answer, and that this is it."""
        lacks, fits = self(features, predicates).float().unbind(-1)
        return lacks + self.log_missing[predicates], fits - 4

    def missing_odds(self, facts: Ids) -> float:
        """Of a whole graph, which has so many facts of each predicate."""
        return float(np.average(self.log_missing.exp().numpy(), weights=facts))


def log_probability(lacks: Tensor, fits: Tensor, unlinked: Tensor) -> Tensor:
    """Where most gaps seem to be missing facts, it is mostly all of them: the rest is chance in small counts."""
    return logsigmoid(lacks + SHARPEN * lacks.relu()) * ~unlinked + logsigmoid(fits)
