"""From facts to a model that serves.

The boxes and rules first learn without a held-out share of the facts. That share then teaches the rankers how far to
trust them, and last goes back into the boxes.
"""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
import torch

from boxql.embed.boxes.growth import grown, inherit
from boxql.embed.boxes.intersection import size_query_boxes
from boxql.embed.boxes.model import BoxModel, Factors
from boxql.embed.budget import Clock
from boxql.embed.evidence import path_rules as rules
from boxql.embed.evidence.gather import Evidence
from boxql.embed.evidence.path_rules import Rules
from boxql.embed.evidence.statistics import Habits
from boxql.embed.graph import Floats, Graph, Ids, among
from boxql.embed.predict import ranker
from boxql.embed.predict.beam_search import Search, blend_ranker
from boxql.embed.predict.features import Links, link_ranker
from boxql.embed.predict.ranker import Ranker
from boxql.embed.queries import ANSWERS_PER_QUESTION, ONE_HOP, SHAPES, Examples, one_hop_batches, sampled_batches
from boxql.embed.ranks import ranks
from boxql.embed.train.calibrate import drift
from boxql.embed.train.distributed import Team
from boxql.embed.train.loop import Trainer
from boxql.embed.train.ranker_data import Job, link_lessons, query_lessons
from boxql.embed.train.split import Holdout

BATCH = 512
DEEP = [shape for shape in SHAPES.values() if shape != ONE_HOP]
# The held-out questions that no ranker learns from, and that the reported quality is measured on.
EXAM_SHARE, EXAM_CELLS = 0.15, 2e7
# Lessons of larger queries, for a graph of 100,000 facts or more.
QUERY_LESSONS = 240
# For each step at the full rate, settling takes this many, and each later stage that many.
SETTLING, LATER = 2.0, 1.0
# After changes, the boxes start at this share of the rate.
AGAIN = 0.3
# Held-out facts go in at this share of the rate. Facts that come after training get extra batches, this much larger
# than their share.
FOLD_IN, FRESH = 0.5, 12
# A model is clearly worse if it loses this share of the MRR, and two standard errors more.
CLEARLY = 0.03


@dataclass(frozen=True)
class Learned:
    boxes: BoxModel
    rules: Rules
    habits: Habits
    ranker: Ranker
    blend: Ranker
    steps: int  # that the boxes took to stop improving

    @torch.no_grad()
    def search(self, graph: Graph, factors: Factors | None = None, memorised: Graph | None = None) -> Search:
        factors = self.boxes.factors() if factors is None else factors
        links = Links(self.boxes, factors, Evidence(graph, self.rules, self.habits), memorised)
        return Search(links, self.ranker, self.blend)


@dataclass(frozen=True)
class Options:
    seed: int
    device: torch.device
    missing_rate: float
    team: Team = field(default_factory=Team)


@dataclass(frozen=True)
class Start:
    """What an earlier training leaves to the next."""

    learned: Learned
    probe: BoxModel  # the boxes as they were before the held-out facts went in
    fresh: Ids  # the facts that have come since
    effort: float  # the share of a full training's work to do


Origin = Start | Callable[[Graph], BoxModel]
"""An earlier training, or what makes untrained boxes for a graph."""


@dataclass(frozen=True)
class Outcome:
    learned: Learned
    probe: BoxModel
    reciprocal_ranks: Floats  # of the exam's answers

    @property
    def quality(self) -> dict[str, float]:
        found = self.reciprocal_ranks
        return {
            "mrr": round(float(found.mean()), 3),
            "hits@10": round(float(np.mean(found >= 0.1)), 3),
            "measured_on": len(found),
        }


def exam(holdout: Holdout, seed: int) -> tuple[Examples, Ids]:
    """The questions to measure on, and the slots of the other held-out questions."""
    slots = np.random.default_rng(seed).permutation(len(holdout.held.slot_key))
    count = int(min(EXAM_SHARE * len(slots), max(EXAM_CELLS / holdout.full.entities, 300))) + 1
    return holdout.links(slots[:count]), slots[count:]


def measure(search: Search, questions: Examples, holdout: Holdout) -> Floats:
    """The reciprocal rank of each held-out answer."""
    return 1 / ranks(lambda queries: search.answers(queries).log_p, questions, holdout.full)


def learn(holdout: Holdout, clock: Clock, options: Options, origin: Origin) -> Outcome:
    start = origin if isinstance(origin, Start) else None
    rng, visible, effort = np.random.default_rng(options.seed), holdout.visible, start.effort if start else 1
    questions, slots = exam(holdout, options.seed)
    probe, steps = train_boxes(holdout, clock, options, origin)
    size_query_boxes(probe, [holdout.links(slots[:8000]), *(holdout.queries(shape, 2000, rng) for shape in DEEP)])

    mined = rules.mine(visible, clock.stage("mining rules", 0.04), rng, effort)
    learned = Learned(probe, mined, Habits.of(visible), link_ranker(visible.relations), blend_ranker(), steps)
    if start:
        inherit(learned.ranker, start.learned.ranker).shifts.zero_()
        inherit(learned.blend, start.learned.blend)
    search = learned.search(visible)
    sources, relations = (column[slots[: max(int(effort * len(slots)), 1000)]] for column in holdout.held.slots())
    jobs = link_lessons(search.links, holdout.held, sources, relations, rng)
    teach = partial(_teach, clock, holdout.rate * (1 - options.missing_rate) / options.missing_rate, rng, effort)
    teach(learned.ranker, jobs, "weighing the evidence", 0.12)
    count = effort * QUERY_LESSONS * min(1, (len(visible.neighbour) / 100_000) ** 0.5)
    jobs = query_lessons(search, holdout.full, int(count) + len(DEEP), rng)
    teach(learned.blend, jobs, "calibrating queries", 0.08)

    reciprocal = measure(search, questions, holdout)
    final = grown(start.learned.boxes, holdout.full) if start else copy.deepcopy(probe).adapt(holdout.full)
    final.reach.copy_(probe.reach)
    stage = clock.stage("learning the held-out facts", 0.12)
    batches = _mixed(holdout.full, start.fresh if start else None, rng)
    Trainer(final.to(options.device)).settle(batches, stage, effort * LATER * steps, AGAIN if start else FOLD_IN)
    learned = replace(learned, boxes=final.cpu())
    stage = clock.stage("calibrating the final model", 0.015)
    learned.ranker.shifts = torch.tensor(drift(search, learned.search(holdout.full), stage, rng)).float()
    return Outcome(learned, probe, reciprocal)


def is_worse(outcome: Outcome, start: Start, holdout: Holdout, options: Options) -> bool:
    """Whether the earlier model, as it would serve the changed graph, beats the new one beyond doubt."""
    graph, old = holdout.visible, start.learned
    more = graph.relations - len(old.habits.together)
    earlier = replace(
        old,
        boxes=grown(start.probe, graph),
        rules=old.rules._replace(first_rule=np.pad(old.rules.first_rule, (0, more), "edge")),
        habits=outcome.learned.habits,
        ranker=inherit(link_ranker(graph.relations), old.ranker),
    )
    before = measure(earlier.search(graph), exam(holdout, options.seed)[0], holdout)
    loss = before - outcome.reciprocal_ranks
    return bool(loss.mean() - 2 * loss.std() / len(loss) ** 0.5 > CLEARLY * before.mean())


def train_boxes(holdout: Holdout, clock: Clock, options: Options, start: Origin) -> tuple[BoxModel, int]:
    """On the visible facts. This is the part of training that a team shares."""
    torch.manual_seed(options.seed)
    visible, team, rng = holdout.visible, options.team, np.random.default_rng([options.seed, 1, options.team.rank])
    if isinstance(start, Start):
        model, steps = grown(start.probe, visible).to(options.device), start.learned.steps
        batches = _mixed(visible, start.fresh[~among(start.fresh, holdout.held_facts)], rng)
        Trainer(model).settle(batches, clock.stage("updating the boxes", 0.2), start.effort * LATER * steps, AGAIN)
        return model.cpu(), steps
    model, (questions, _) = start(visible).to(options.device), exam(holdout, options.seed)
    torch.manual_seed(int(rng.integers(2**63)))
    trainer, epoch = Trainer(model, team), len(visible.slot_key) + len(visible.neighbour) // (2 * ANSWERS_PER_QUESTION)
    steps = trainer.improve(
        one_hop_batches(visible, BATCH, rng),
        clock.stage("training the boxes", 0.26),
        lambda: _box_mrr(model, questions, holdout),
        max(epoch // (BATCH * team.size), model.patience),
    )
    stage = clock.stage("training the boxes", 0.28)
    trainer.settle(_mixed(visible, None, rng), stage, SETTLING * steps)
    team.disband()
    return model.cpu(), steps * team.size


@torch.no_grad()
def _box_mrr(model: BoxModel, questions: Examples, holdout: Holdout) -> float:
    return float(np.mean(1 / ranks(model.scorer(), questions, holdout.full)))


def _mixed(graph: Graph, fresh: Ids | None, rng: np.random.Generator) -> Iterator[Examples]:
    """Batches of single facts and of larger queries in turn, with extra ones of facts that the model has not seen."""
    links, deep = one_hop_batches(graph, BATCH, rng), sampled_batches(graph, DEEP, BATCH, rng)
    streams = [links, links, links, deep]
    if fresh is not None and len(fresh):
        size = int(np.clip(FRESH * BATCH * 2 * len(fresh) / len(graph.neighbour), 16, BATCH))
        streams.append(one_hop_batches(Graph.of(fresh, graph.entities, graph.relations // 2), size, rng))
    return chain.from_iterable(zip(*streams, strict=True))


def _teach(
    clock: Clock,
    held_odds: float,
    rng: np.random.Generator,
    effort: float,
    pupil: Ranker,
    jobs: list[Job],
    name: str,
    share: float,
) -> None:
    lessons = clock.stage(name, share).map(lambda job: job(), jobs, least=len(DEEP))
    ranker.fit(pupil, lessons, held_odds, clock.stage(name, share / 2.5), rng, effort)
