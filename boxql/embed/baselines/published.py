"""What the published methods share: their interface, and their training without rules or rankers."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import torch

from boxql.embed.budget import Budget
from boxql.embed.graph import Graph, directed
from boxql.embed.model import Model
from boxql.embed.queries import SHAPES, Examples, sampled_batches
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train.loop import Trainer
from boxql.embed.train.split import Holdout

BATCH = 512
# Early stopping ranks the answers to this many one-hop questions, and waits at least this many steps between checks.
QUESTIONS, FEWEST_STEPS = 400, 250
# A check scores every entity, so a larger graph waits longer for one: a step for this many entities.
ENTITIES_PER_STEP = 20

Batches = Callable[[Graph, np.random.Generator], Iterator[Examples]]


class Published(Model):
    def adapt(self, graph: Graph) -> Self:
        """Takes from the graph what the loss needs to know of it."""
        return self

    def batches(self, graph: Graph, rng: np.random.Generator) -> Iterator[Examples]:
        return sampled_batches(graph, list(SHAPES.values()), BATCH, rng)


def fit(
    model: Published, holdout: Holdout, budget: Budget, rng: np.random.Generator, batches: Batches | None = None
) -> dict[int, float]:
    """Stops early by the held-out facts, then settles on all facts. Returns their typical rank by step."""
    batches, history = batches or model.batches, dict[int, float]()
    every = max(FEWEST_STEPS, holdout.full.entities // ENTITIES_PER_STEP)
    questions = fact_questions(rng.permutation(directed(holdout.held_facts))[:QUESTIONS])

    @torch.no_grad()
    def check() -> float:
        """The geometric mean of the ranks, unlike the MRR, moves smoothly while a model is still poor."""
        typical = float(np.exp(np.log(ranks(model.scorer(), questions, holdout.full)).mean()))
        history[every * (len(history) + 1)] = typical
        return 1 / typical

    trainer = Trainer(model.adapt(holdout.visible))
    steps = trainer.improve(batches(holdout.visible, rng), budget.stage("training", 0.55), check, every)
    model.adapt(holdout.full)
    trainer.settle(batches(holdout.full, rng), budget.stage("learning the held-out facts", 0.44), steps)
    return history
