"""The ranker's loss. Absent facts are not known to be false, so part of it is positive-unlabelled learning.

There is no softmax over a shortlist. It would rank no better, and would teach the ranker to tell the held-out facts
from the truly missing ones among their rivals.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

from boxql.embed.predict.ranker import Ranker
from boxql.embed.train.ranker_data import Shortlists

# A candidate stands for no more entities than this, or one unlucky draw would rule.
HEAVIEST = 300


def loss(ranker: Ranker, lists: Shortlists, held_share: float) -> Tensor:
    """`held_share` of the graph's facts are among the held-out answers."""
    used = (lists.weight > 0).nonzero(as_tuple=True)
    question, is_answer, unlinked = used[0], used[1] == 0, lists.unlinked[used]
    predicate, question_weight = lists.predicate[question], lists.question_weight[question]
    lacks, fits = ranker.logits(lists.features[used].float(), predicate)
    log_missing, weight = ranker.log_missing[predicate], lists.weight[used].clamp(max=HEAVIEST) * question_weight

    # Where an answer is known to be lacking, its rivals are false. But a question with several answers may lack others
    # too, and those pass for rivals.
    known = lists.answered[question] | unlinked
    shown = fits - softplus(fits + log_missing) * ((question_weight < 1) & ~unlinked)
    fitting = torch.where(is_answer, softplus(-shown), softplus(shown) * weight * known)

    # For each missing fact, `held_share / missing` facts that look like it were held out. Where fewer were, for the
    # absent facts that fit, not all of those can be missing.
    held = logsigmoid(lacks) + math.log(held_share) - log_missing
    absent = weight * fits.detach().sigmoid() * ~known
    lacking = torch.where(is_answer, softplus(-held) * ~unlinked, softplus(held) * absent)
    return (fitting + lacking).sum() / len(lists.weight)
