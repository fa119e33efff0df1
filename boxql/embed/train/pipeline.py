"""From facts to a model that serves: the stages of training, and each one's share of the budget."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

import numpy as np

from boxql.embed.boxes.growth import grown, inherit
from boxql.embed.boxes.index import BoxIndex
from boxql.embed.budget import Budget, Stage
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.predict.ranker import Ranker
from boxql.embed.ranks import ranks
from boxql.embed.train import auditor_stage, box_stages, path_stage, ranker_stages
from boxql.embed.train.run import Run, Start
from boxql.memory import return_freed_memory

# Predictions do without it, so it is lazy. Its import must not eat into a stage's time or a trainer's memory.
import_module("torch_geometric.utils")

STAGES: tuple[tuple[str, float, Callable[[Run, Stage], None]], ...] = (
    ("training the boxes", 0.47, box_stages.train_boxes),
    ("sizing the boxes", 0.005, box_stages.size_boxes),
    ("mining rules", 0.035, ranker_stages.mine_rules),
    ("fitting classifiers", 0.015, ranker_stages.fit_classifiers),
    ("learning long paths", 0.03, path_stage.fit_path_network),
    ("learning to find wrong facts", 0.05, auditor_stage.fit_auditor),
    ("checking the stored facts", 0.02, auditor_stage.find_doubted),
    ("gathering evidence", 0.12, ranker_stages.gather_shortlists),
    ("weighing the evidence", 0.08, ranker_stages.fit_ranker),
    ("calibrating queries", 0.06, ranker_stages.fit_blend),
    ("validating", 0.02, ranker_stages.validate),
    ("learning the held-out facts", 0.10, box_stages.fold_in),
)
# A model is clearly worse if it loses this share of the MRR, and two standard errors more.
CLEARLY = 0.03


def learn(run: Run, budget: Budget) -> Run:
    for name, share, work in STAGES:
        return_freed_memory()
        work(run, budget.stage(name, share))
    return run


def is_worse(run: Run, start: Start) -> bool:
    """Whether the earlier model, as it would serve the changed graph, beats the new one beyond doubt."""
    graph, old = run.holdout.visible, start.learned
    boxes, more = grown(start.probe, graph), graph.relations + 1 - len(old.rules.first_rule)
    earlier = replace(
        old,
        boxes=boxes,
        index=BoxIndex.of(boxes),
        rules=old.rules._replace(first_rule=np.pad(old.rules.first_rule, (0, more), "edge")),
        statistics=run.learned.statistics,
        path_network=inherit(PathNetwork(graph.relations), old.path_network),
        ranker=inherit(Ranker(graph.relations // 2, len(old.ranker.mean)), old.ranker),
    )
    before = 1 / ranks(ranker_stages.visible_search(run, earlier)[0].scorer, run.validation, run.holdout.full)
    loss = before - run.reciprocal_ranks
    return bool(loss.mean() - 2 * loss.std() / len(loss) ** 0.5 > CLEARLY * before.mean())
