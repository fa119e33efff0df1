"""The auditor: a small network that tells slips from true facts.

"Unlikely" is not "wrong". Most true facts were unlikely before they were stored, and so the ranker cannot do this.
"""

import torch
from torch import Tensor

from boxql.embed.predict.network import Network

# However odd a fact is, it may be true.
LEAST_SOUND = 0.005


class Auditor(Network):
    """Its output is how much commoner a fact's features are among slips than among stored facts, as a logarithm."""

    log_slips: Tensor  # [1] the share of the stored facts that are wrong

    def __init__(self, predicates: int, features: int) -> None:
        super().__init__(predicates, features, outputs=1)
        self.register_buffer("log_slips", torch.zeros(1))

    def soundness(self, features: Tensor, predicates: Tensor) -> Tensor:
        """By Bayes' rule the chance of a slip is the product of the two. That is bent, so that it stays below 1."""
        slip = (self(features, predicates)[:, 0] + self.log_slips).double().exp()
        sound: Tensor = LEAST_SOUND + (1 - LEAST_SOUND) / (1 + slip + slip**2 + 4 * slip**3)
        return sound
