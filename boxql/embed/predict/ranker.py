"""The ranker: a small network that turns a fact's features into its probability."""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

WIDTH = 128
# A row is sometimes shown without its kind, so that rare and new kinds get sound odds too.
KIND_DROPOUT = 0.3


class Network(nn.Module):
    """Features [..., n], and the kind [...] of each row, such as its predicate -> [..., outputs]."""

    mean: Tensor
    deviation: Tensor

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
        kind = self.kind(kinds)
        if self.training:
            kind = kind * (torch.rand(*kinds.shape, 1) > KIND_DROPOUT)
        hidden = self.first((features - self.mean) / self.deviation) + kind
        outputs: Tensor = self.last(self.second(hidden.relu_()).relu_())
        return 3 * outputs  # log-odds span a wide range, which small weights would be slow to reach


class Ranker(Network):
    """A fact is true if its question lacks an answer, and this is the one. The ranker gives the chance of each.

    Only the first depends on how complete the graph is. An entity with no link lacks all its answers.
    """

    log_missing: Tensor  # [predicates] how many facts are missing for each that is stored

    def __init__(self, predicates: int, features: int) -> None:
        super().__init__(predicates, features, outputs=2)
        self.register_buffer("log_missing", torch.zeros(predicates))

    def logits(self, features: Tensor, predicates: Tensor) -> tuple[Tensor, Tensor]:
        """That the question lacks an answer, and that this is it."""
        lacks, fits = self(features, predicates).float().unbind(-1)
        return lacks + self.log_missing[predicates], fits - 4


def log_probability(lacks: Tensor, fits: Tensor, unlinked: Tensor) -> Tensor:
    return logsigmoid(lacks) * ~unlinked + logsigmoid(fits)
