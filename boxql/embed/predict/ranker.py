"""The ranker: a small network that weighs boxes and evidence, and gives the log-odds that an unstored fact is true."""

import math
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from boxql.embed.budget import Stage

EPOCHS, FEWEST_STEPS, RATE, WEIGHT_DECAY = 12, 250, 5e-3, 0.3
# A question is sometimes shown without its relation, so that rare and new relations get sound odds too.
RELATION_DROPOUT = 0.3


@dataclass(frozen=True)
class Features:
    relation: Tensor  # [questions]
    question: Tensor  # [questions, features]
    candidate: Tensor  # [questions, candidates, features]
    base: Tensor  # [questions, candidates] the boxes' log-probability, which the ranker corrects


class Standardize(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))

    def adapt(self, sample: Tensor) -> None:
        rows = sample.flatten(0, -2).float()
        self.mean, self.deviation = rows.mean(0), rows.std(0, correction=0) + 0.1

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


class Ranker(nn.Module):
    shifts: Tensor  # [relations] added to the log-odds after training

    def __init__(self, relations: int, of_question: int, of_candidate: int, width: int) -> None:
        super().__init__()
        self.question_scale, self.candidate_scale = Standardize(of_question), Standardize(of_candidate)
        self.relation = nn.Embedding(relations, width)
        self.question = nn.Linear(of_question, width)
        self.context = nn.Linear(width, width + 2)
        self.candidate = nn.Linear(of_candidate, width)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1))
        nn.init.zeros_(self.relation.weight)
        nn.init.zeros_(self.context.weight)
        nn.init.zeros_(self.context.bias)
        self.register_buffer("shifts", torch.zeros(relations))
        self.eval()

    def forward(self, features: Features) -> Tensor:
        """[questions, candidates] log-odds."""
        relation = self.relation(features.relation)
        if self.training:
            relation = relation * (torch.rand(len(relation), 1) > RELATION_DROPOUT)
        context: Tensor = self.context(
            functional.silu(self.question(self.question_scale(features.question)) + relation)
        )
        hidden = self.candidate(self.candidate_scale(features.candidate)) + context[:, None, 2:]
        correction: Tensor = self.head(hidden)[..., 0]
        level = context[:, 1:2] + self.shifts[features.relation, None] - 2
        return correction + features.base * (0.7 + 0.1 * context[:, :1]) + level


@dataclass(frozen=True)
class Labelled:
    features: Features
    true: Tensor  # [questions, candidates] whether the fact was held out
    weight: Tensor  # [questions, candidates] how many (question, candidate) pairs this one stands for; 0 for padding


def fit(
    ranker: Ranker, lessons: list[Labelled], held_odds: float, stage: Stage, rng: np.random.Generator, effort: float
) -> None:
    """An effort below 1 goes on gently from the present weights.

    The lessons call truly missing facts false. `held_odds` are the odds that a true fact which the ranker cannot see
    was held out, and not missing. So the odds of the label "held out" are the fact's probability times these.
    """
    if effort == 1:
        ranker.question_scale.adapt(torch.cat([lesson.features.question for lesson in lessons[:32]]))
        ranker.candidate_scale.adapt(torch.cat([lesson.features.candidate for lesson in lessons[:32]]))
    optimizer = torch.optim.AdamW(ranker.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    steps = max(FEWEST_STEPS * effort, EPOCHS * len(lessons))
    ranker.train()
    order = chain.from_iterable(map(rng.permutation, repeat(len(lessons))))
    for done in stage.steps(steps):
        lesson = lessons[next(order)]
        optimizer.param_groups[0]["lr"] = RATE * effort * min(0.1 + 20 * done, 1 - done)
        optimizer.zero_grad()
        logits = functional.logsigmoid(ranker(lesson.features)) + math.log(held_odds)
        loss = functional.binary_cross_entropy_with_logits(logits, lesson.true.float(), lesson.weight, reduction="sum")
        torch.autograd.backward(loss / len(logits))
        nn.utils.clip_grad_norm_(ranker.parameters(), 5)
        optimizer.step()
    ranker.eval()
