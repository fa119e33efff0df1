"""The evaluator's one view of any model."""

from dataclasses import dataclass
from typing import Self

import torch

from boxql.embed.boxes.model import BoxModel
from boxql.embed.model import Model, Scorer
from boxql.embed.predict.beam_search import BeamSearch


@dataclass(frozen=True)
class Contender:
    scorer: Scorer
    boxes: BoxModel | None = None
    search: BeamSearch | None = None  # if there is one, the scores are the logarithms of its confidences

    @classmethod
    def searching(cls, search: BeamSearch, boxes: BoxModel) -> Self:
        """Scores as the endpoint does."""
        return cls(search.scorer, boxes, search)

    @classmethod
    @torch.no_grad()
    def alone(cls, model: Model) -> Self:
        return cls(model.cpu().scorer(), model if isinstance(model, BoxModel) else None)
