"""The ranker: a small network that turns a fact's features into its probability."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import log_expit
from torch import Tensor
from torch.nn.functional import logsigmoid

from boxql.embed.graph import Flags, Floats, Ids
from boxql.embed.predict.layers import Layers
from boxql.embed.predict.network import Network

# In training, features get this much noise, in standard deviations. Then no single row can be learned by heart.
NOISE = 0.2
# Log-odds that a question lacks an answer grow by this share, where they are positive.
SHARPEN = 0.7
# The log-odds that an untrained ranker gives a candidate of being the answer, since few of them are.
UNTRAINED_FIT = -4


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
        return lacks + self.log_missing[predicates], fits + UNTRAINED_FIT

    def missing_odds(self, facts: Ids) -> float:
        """Of a whole graph, which has so many facts of each predicate."""
        return float(np.average(self.log_missing.exp().numpy(), weights=facts))


def log_probability(lacks: Tensor, fits: Tensor, unlinked: Tensor) -> Tensor:
    """Where most gaps seem to be missing facts, it is mostly all of them: the rest is chance in small counts."""
    return logsigmoid(lacks + SHARPEN * lacks.relu()) * ~unlinked + logsigmoid(fits)


class TrainedRanker(NamedTuple):
    """`Ranker.logits` and `log_probability` without torch, for prediction. A test keeps them equal."""

    layers: Layers
    log_missing: Floats

    @classmethod
    def of(cls, ranker: Ranker) -> Self:
        return cls(Layers.of(ranker), ranker.log_missing.numpy())

    def log_probability(self, features: Floats, predicates: Ids, unlinked: Flags) -> Floats:
        lacks, fits = self.layers(features, predicates).T
        lacks += self.log_missing[predicates]
        found: Floats = log_expit(lacks + SHARPEN * np.maximum(lacks, 0)) * ~unlinked + log_expit(fits + UNTRAINED_FIT)
        return found
