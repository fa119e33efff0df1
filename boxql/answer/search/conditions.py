"""Conditions as the beam search asks for them, in ids."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxql.answer.question import Condition, Entity
from boxql.embed.graph import Flags, Floats, Ids


@dataclass(frozen=True)
class OnIds:
    condition: Condition
    terms: Sequence[Entity]
    allowed: Ids | None
    weighs: bool  # A screen does not, since its rows meet it again.

    def passes(self, entities: Ids) -> Flags:
        return self._asked(self.condition.passes, entities, bool)

    def chances(self, entities: Ids) -> Floats:
        return self._asked(self.condition.chances, entities, float) if self.weighs else np.ones(len(entities))

    def _asked(self, ask: Callable[[list[Entity]], list[Any]], entities: Ids, kind: type) -> NDArray[Any]:
        each, places = np.unique(entities, return_inverse=True)
        return np.array(ask([self.terms[entity] for entity in each.tolist()]), kind)[places]


@dataclass(frozen=True)
class Except:
    entities: Ids  # ascending
    allowed = None

    def passes(self, entities: Ids) -> Flags:
        found: Flags = self.entities.searchsorted(entities) == self.entities.searchsorted(entities, "right")
        return found

    def chances(self, entities: Ids) -> Floats:
        return np.ones(len(entities))
