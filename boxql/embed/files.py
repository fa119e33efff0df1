"""A learned model as named arrays, which safetensors maps into memory so that processes share them."""

from collections.abc import Mapping
from types import NoneType
from typing import Any, get_args, get_type_hints

import torch
from torch import Tensor, nn

from boxql.embed.boxes.from_text import TextBoxes
from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.classifiers import Classifiers
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.evidence.rule_mining import Rules
from boxql.embed.learned import Learned
from boxql.embed.predict import blend
from boxql.embed.predict.auditor import Auditor
from boxql.embed.predict.ranker import Ranker
from boxql.embed.statistics import Statistics

Tensors = Mapping[str, Tensor]


def flatten(parts: Mapping[str, Any]) -> dict[str, Tensor]:
    """The parts are modules, named tuples, arrays and numbers. One that is None is left out."""
    found: dict[str, Tensor] = {}
    for name, part in parts.items():
        if isinstance(part, nn.Module | tuple):
            inner = part.state_dict() if isinstance(part, nn.Module) else part._asdict()  # type: ignore[attr-defined]
            found |= {f"{name}.{key}": tensor for key, tensor in flatten(inner).items()}
        elif part is not None:
            found[name] = torch.as_tensor(part).contiguous()
    return found


def restore_learned(tensors: Tensors, boxes: type[BoxModel]) -> Learned:
    return Learned(
        restore_boxes(boxes, tensors, "boxes"),
        restore_arrays(BoxIndex, tensors, "index"),
        restore_arrays(TextBoxes, tensors, "text_boxes") if "text_boxes.token" in tensors else None,
        restore_arrays(Rules, tensors, "rules"),
        restore_arrays(Classifiers, tensors, "classifiers"),
        restore_arrays(Statistics, tensors, "statistics"),
        _filled(PathNetwork(len(tensors["path_network.serves"])), tensors, "path_network"),
        _filled(Ranker(len(tensors["ranker.log_missing"]), len(tensors["ranker.mean"])), tensors, "ranker"),
        _filled(Auditor(len(tensors["ranker.log_missing"]), len(tensors["auditor.mean"])), tensors, "auditor"),
        _filled(blend.untrained(), tensors, "blend"),
        int(tensors["steps"]),
    )


def restore_boxes(kind: type[BoxModel], tensors: Tensors, part: str) -> BoxModel:
    """It starts with one entity, since random tables would take memory and time."""
    return _filled(kind(1, len(tensors[f"{part}.loops"])), tensors, part)


def restore_arrays[Arrays: tuple[Any, ...]](kind: type[Arrays], tensors: Tensors, part: str) -> Arrays:
    """A named tuple of arrays, and of further such tuples, which may be optional."""

    def restored(name: str, inner: Any) -> Any:
        if NoneType in get_args(inner):
            return restored(name, get_args(inner)[0]) if any(key.startswith(name) for key in tensors) else None
        if hasattr(inner, "_fields"):
            return restore_arrays(inner, tensors, name)
        return bool(tensors[name]) if inner is bool else tensors[name].numpy()

    return kind(*(restored(f"{part}.{name}", inner) for name, inner in get_type_hints(kind).items()))


def _filled[Module: nn.Module](module: Module, tensors: Tensors, part: str) -> Module:
    for name, tensor in module.state_dict(keep_vars=True).items():
        tensor.data = tensors[f"{part}.{name}"]
    return module
