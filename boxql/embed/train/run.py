"""What a training starts from, and what its stages hand on to each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from boxql.embed.boxes.model import BoxModel
from boxql.embed.graph import Floats, Graph, Ids, directed
from boxql.embed.learned import Learned
from boxql.embed.predict.rulings import Ruling
from boxql.embed.predict.verdicts import Judged
from boxql.embed.queries import Examples
from boxql.embed.ranks import fact_questions
from boxql.embed.splicing import less_facts
from boxql.embed.text import Text
from boxql.embed.train.distributed import Processes
from boxql.embed.train.ranker_data import Shortlists
from boxql.embed.train.split import Holdout

# The held-out facts that the ranker does not learn from, and that the reported quality is measured on.
VALIDATION_SHARE, MOST_VALIDATION = 0.15, 700


@dataclass(frozen=True)
class Options:
    seed: int
    device: torch.device
    missing_odds: Floats | float  # the missing facts for each stored one, by predicate or for all
    processes: Processes = field(default_factory=Processes)


@dataclass(frozen=True)
class Start:
    """What an earlier training leaves to the next."""

    learned: Learned
    probe: BoxModel
    fresh: Ids  # the facts that have come since
    effort: float  # the share of a full training's work to do


Origin = Start | Callable[[Graph], BoxModel]
"""An earlier training, or what makes untrained boxes for a graph."""


@dataclass
class Run:
    holdout: Holdout
    text: Text | None
    options: Options
    origin: Origin
    rulings: Callable[[Graph], Sequence[Ruling]] = lambda graph: ()
    keep_probe: Callable[[BoxModel], None] = lambda probe: None  # before the last stage trains it further
    judged: Judged | None = None  # by curators

    # The stages fill these in, in this order.
    probe: BoxModel = field(init=False)  # boxes that have not seen the held-out facts
    steps: int = field(init=False)  # that they took to stop improving
    learned: Learned = field(init=False)
    doubted: Ids = field(init=False)  # stored facts that look wrong
    shortlists: Shortlists = field(init=False)
    held_share: float = field(init=False)  # of the facts, that are answers in the shortlists
    reciprocal_ranks: Floats = field(init=False)  # of the validation facts

    @property
    def start(self) -> Start | None:
        return self.origin if isinstance(self.origin, Start) else None

    @property
    def effort(self) -> float:
        return self.start.effort if self.start else 1

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.options.seed, self.options.processes.rank])

    @cached_property
    def visible_rulings(self) -> Sequence[Ruling]:
        return self.rulings(self.holdout.visible)

    @cached_property
    def held(self) -> list[Ids]:
        """The facts for validation, and those for the ranker."""
        facts = np.random.default_rng(self.options.seed).permutation(self.holdout.held_facts)
        return np.split(facts, [min(int(VALIDATION_SHARE * len(facts)), MOST_VALIDATION) + 1])

    @cached_property
    def validation(self) -> Examples:
        return fact_questions(directed(self.held[0]))

    def without_accepted(self, graph: Graph) -> Graph:
        """It keeps half of its facts in any case."""
        if not self.judged or not len(accepted := self.judged.accepted[graph.has(self.judged.accepted)]):
            return graph
        return less_facts(graph, accepted[: graph.counts.sum() // 2])

    @property
    def missing_odds(self) -> float:
        return self.learned.ranker.missing_odds(self.learned.statistics.askers[::2, -1])

    @property
    def quality(self) -> dict[str, float]:
        found, odds = self.reciprocal_ranks, self.missing_odds
        return {
            "mrr": round(float(found.mean()), 3),
            "hits@10": round(float(np.mean(found >= 0.1)), 3),
            "measured_on": len(found),
            "missing_rate": round(odds / (1 + odds), 4),
        }
