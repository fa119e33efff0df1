"""What the sources of evidence draw on: one dataset, and what training has learned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.rule_mining import Rules
from boxql.embed.graph import Flags, Graph
from boxql.embed.statistics import Statistics
from boxql.embed.text import Text


@dataclass(frozen=True)
class Material:
    graph: Graph
    text: Text | None
    statistics: Statistics
    rules: Rules
    boxes: BoxModel
    index: BoxIndex

    @cached_property
    def columns(self) -> NDArray[np.int32]:
        """For each slot, its place in `Statistics.together`, or -1."""
        return self.statistics.columns_of_slots(self.graph)

    @cached_property
    def present(self) -> Flags:
        """Which entities have a link or a literal."""
        return (self.graph.degrees > 0) | (self.text.described if self.text else False)
