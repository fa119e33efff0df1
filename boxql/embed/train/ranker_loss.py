"""The ranker's loss. Absent facts are not known to be false, so part of it is positive-unlabelled learning."""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from boxql.embed.predict.ranker import Ranker, log_probability
from boxql.embed.train.ranker_data import Shortlists

# In the losses on absolute odds a candidate stands for no more entities than this, or one unlucky draw would rule.
HEAVIEST = 300


def loss(ranker: Ranker, lists: Shortlists, held_share: float) -> Tensor:
    """`held_share` of the graph's facts are among the held-out answers."""
    lacks, fits = ranker.logits(lists.features.float(), lists.predicate[:, None])
    answered, rival = lists.answered, lists.weight[:, 1:].clamp(max=HEAVIEST) * lists.question_weight[:, None]
    counts = answered & (lists.question_weight > 0)

    # The answer should come first, whichever end is asked.
    log_p = log_probability(lacks, fits, lists.unlinked) + (lists.weight + 1e-30).log()
    order = (log_p.logsumexp(1) - log_p[:, 0]) * answered

    # Where an answer is known to be lacking, the rivals are false.
    false = answered[:, None] | lists.unlinked[:, 1:]
    # But a question with several answers may lack others too, and those pass for rivals.
    several = (lists.question_weight < 1)[:, None] & ~lists.unlinked
    shown = fits - softplus(fits + ranker.log_missing[lists.predicate, None]) * several
    fitting = softplus(-shown[:, 0]) * counts + (softplus(shown[:, 1:]) * rival * false).sum(1)

    # For each missing fact, `held_share / missing` facts that look like it were held out. Where fewer were, for the
    # absent facts that fit, not all of those can be missing.
    held = logsigmoid(lacks) + math.log(held_share) - ranker.log_missing[lists.predicate, None]
    absent = rival * fits[:, 1:].detach().sigmoid() * ~false
    lacking = softplus(-held[:, 0]) * (counts & ~lists.unlinked[:, 0]) + (softplus(held[:, 1:]) * absent).sum(1)
    return torch.mean(order + fitting + lacking)
