"""Trains any of the models, and gives the evaluator one view of them all."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch

from boxql.embed.baselines.boxes import PaperBoxes
from boxql.embed.baselines.negatives import entity_types
from boxql.embed.baselines.page import SE, TransE
from boxql.embed.baselines.points import GQE, MPQE
from boxql.embed.baselines.published import Published, fit
from boxql.embed.baselines.serving import untrained_boxes
from boxql.embed.boxes.model import BoxModel
from boxql.embed.budget import Clock
from boxql.embed.graph import Graph, Ids
from boxql.embed.method import Method
from boxql.embed.model import Model, Scorer
from boxql.embed.predict.beam_search import Search
from boxql.embed.train.pipeline import Options, learn
from boxql.embed.train.split import Holdout


@dataclass(frozen=True)
class Contender:
    scorer: Scorer
    boxes: BoxModel | None = None
    confident: bool = False  # whether its scores are the logarithms of confidences

    @classmethod
    def searching(cls, search: Search) -> Self:
        """Scores as the endpoint does."""
        return cls(lambda queries: search.answers(queries).log_p, search.links.model, confident=True)

    @classmethod
    @torch.no_grad()
    def alone(cls, model: Model) -> Self:
        return cls(model.cpu().scorer(), model if isinstance(model, BoxModel) else None)


def train(method: Method, holdout: Holdout, is_a: int | None, clock: Clock, options: Options) -> Contender:
    """Learns all of `holdout.full`. `is_a` is the predicate that gives an entity's class, if there is one."""
    if method.model == "box":
        learned = learn(holdout, clock, options, partial(untrained_boxes, method, is_a)).learned
        return Contender.searching(learned.search(holdout.full))
    torch.manual_seed(options.seed)
    model = untrained(method, holdout.visible, entity_types(holdout.visible, is_a))
    fit(model.to(options.device), holdout, clock, np.random.default_rng(options.seed))
    return Contender.alone(model)


def untrained(method: Method, graph: Graph, types: Ids) -> Published:
    match method.model:
        case "box-paper":
            return PaperBoxes.of(graph, types, method)
        case "page-transe":
            return TransE(graph)
        case "page-se":
            return SE(graph)
        case "gqe":
            return GQE(graph, types)
        case "mpqe":
            return MPQE(graph, types, method.readout)
    raise ValueError(f"{method.model} is not a published model")
