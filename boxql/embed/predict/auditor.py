"""The auditor: a small network that tells slips from true facts.

"Unlikely" is not "wrong". Most true facts were unlikely before they were stored, and so the ranker cannot do this.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from boxql.embed.predict.network import Network

# However odd a fact is, it may be true.
LEAST_SOUND = 0.005
# A slip stands beside a true fact, or in its place, or has an end of the wrong sort. Graphs differ in which they have.
KINDS = 3


class Auditor(Network):
    """For each kind of slip, how much commoner a fact's features are among those than among true facts, as a logarithm.

    It is never shown which stored facts are true. It learns that they are a mixture of true facts and slips.
    """

    noise = 0.1
    log_slips: Tensor  # [KINDS] how many stored facts are wrong in that way, for each slip that was made up

    def __init__(self, predicates: int, features: int) -> None:
        super().__init__(predicates, features, outputs=KINDS)
        self.register_buffer("log_slips", torch.zeros(KINDS))

    def logits(self, features: Tensor, predicates: Tensor) -> Tensor:
        """[facts, 1 + KINDS] that a fact is a stored one, and that it is a made-up slip of each kind."""
        slips = self(features, predicates)
        return torch.cat([softplus(self._wrong(slips))[:, None], slips], 1)

    def soundness(self, features: Tensor, predicates: Tensor) -> Tensor:
        return LEAST_SOUND + (1 - LEAST_SOUND) * (-self._wrong(self(features, predicates).double())).sigmoid()

    def _wrong(self, slips: Tensor) -> Tensor:
        """The log-odds that a stored fact is wrong, by Bayes' rule."""
        return (slips + self.log_slips).logsumexp(1)
