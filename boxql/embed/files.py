"""A learned model as named arrays, which safetensors maps into memory so that processes share them."""

from collections.abc import Mapping
from typing import TypeVar

import torch
from torch import Tensor, nn

from boxql.embed.baselines.serving import saved_class
from boxql.embed.boxes.growth import Module
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.path_rules import Rules
from boxql.embed.evidence.statistics import Habits
from boxql.embed.graph import Graph
from boxql.embed.predict.beam_search import blend_ranker
from boxql.embed.predict.features import link_ranker
from boxql.embed.train.pipeline import Learned

Tensors = Mapping[str, Tensor]
Arrays = TypeVar("Arrays", Graph, Habits, Rules)


def flatten(**parts: nn.Module | Graph | Habits | Rules) -> dict[str, Tensor]:
    return {
        f"{part}.{name}": torch.as_tensor(array).contiguous()
        for part, value in parts.items()
        for name, array in (value.state_dict() if isinstance(value, nn.Module) else value._asdict()).items()
    }


def flatten_learned(learned: Learned) -> dict[str, Tensor]:
    parts = flatten(
        boxes=learned.boxes, rules=learned.rules, habits=learned.habits, ranker=learned.ranker, blend=learned.blend
    )
    return parts | {"steps": torch.tensor(learned.steps)}


def restore_learned(tensors: Tensors) -> Learned:
    return Learned(
        restore_boxes(tensors, "boxes"),
        restore_arrays(Rules, tensors, "rules"),
        restore_arrays(Habits, tensors, "habits"),
        _filled(link_ranker(len(tensors["boxes.loops"])), tensors, "ranker"),
        _filled(blend_ranker(), tensors, "blend"),
        int(tensors["steps"]),
    )


def restore_boxes(tensors: Tensors, part: str) -> BoxModel:
    with torch.device("meta"):
        empty = saved_class(tensors, part)(len(tensors[f"{part}.biases.weight"]), len(tensors[f"{part}.loops"]))
    return _filled(empty, tensors, part)


def restore_arrays(kind: type[Arrays], tensors: Tensors, part: str) -> Arrays:
    return kind(*(tensors[f"{part}.{name}"].numpy() for name in kind._fields))


def _filled(module: Module, tensors: Tensors, part: str) -> Module:
    module.load_state_dict({name: tensors[f"{part}.{name}"] for name in module.state_dict()}, assign=True)
    return module
