"""The published models by name."""

import numpy as np
import torch

from boxql.embed.baselines.boxes import PaperBoxes
from boxql.embed.baselines.negatives import entity_types
from boxql.embed.baselines.page import SE, TransE
from boxql.embed.baselines.points import GQE, MPQE
from boxql.embed.baselines.published import Published, fit
from boxql.embed.budget import Budget
from boxql.embed.graph import Graph, Ids
from boxql.embed.method import Method
from boxql.embed.train.run import Options
from boxql.embed.train.split import Holdout


def trained(method: Method, holdout: Holdout, is_a: int | None, budget: Budget, options: Options) -> Published:
    """It learns all of `holdout.full`. `is_a` is the predicate that gives an entity's class, if there is one."""
    torch.manual_seed(options.seed)
    model = untrained(method, holdout.visible, entity_types(holdout.visible, is_a))
    fit(model.to(options.device), holdout, budget, np.random.default_rng(options.seed))
    return model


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
