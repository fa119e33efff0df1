"""The two box models that can serve. Search, rules and rankers work on either."""

from collections.abc import Container

from boxql.embed.baselines.boxes import PaperBoxes
from boxql.embed.baselines.negatives import entity_types
from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.rgcn import BoxRGCN
from boxql.embed.graph import Graph
from boxql.embed.method import Method


def untrained_boxes(method: Method, is_a: int | None, graph: Graph) -> BoxModel:
    """`is_a` is the predicate that gives an entity's class, if there is one."""
    if method.model == "box-paper":
        return PaperBoxes.of(graph, entity_types(graph, is_a), method)
    return BoxRGCN(graph.entities, graph.relations).adapt(graph)


def saved_class(tensors: Container[str], part: str) -> type[BoxModel]:
    """The class that these tensors were saved from."""
    return PaperBoxes if f"{part}.variant" in tensors else BoxRGCN
