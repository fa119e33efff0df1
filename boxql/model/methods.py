"""From the name of a method to its model. Only here does the product reach the baselines, and only when asked."""

from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.rgcn import BoxRGCN
from boxql.embed.budget import Budget
from boxql.embed.graph import Graph
from boxql.embed.method import Method
from boxql.embed.model import Model
from boxql.embed.train.run import Options
from boxql.embed.train.split import Holdout
lazy from boxql.embed.baselines.boxes import PaperBoxes
lazy from boxql.embed.baselines.catalog import trained
lazy from boxql.embed.baselines.negatives import entity_types


def box_class(model: str) -> type[BoxModel]:
    if model == "box":
        return BoxRGCN
    return PaperBoxes


def untrained_boxes(method: Method, is_a: int | None, graph: Graph) -> BoxModel:
    """`is_a` is the predicate that gives an entity's class, if there is one."""
    if method.model == "box":
        return BoxRGCN(graph.entities, graph.relations).adapt(graph)
    return PaperBoxes.of(graph, entity_types(graph, is_a), method)


def trained_baseline(method: Method, holdout: Holdout, is_a: int | None, budget: Budget, options: Options) -> Model:
    return trained(method, holdout, is_a, budget, options)
