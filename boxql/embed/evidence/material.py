"""What the sources of evidence draw on: one dataset, and what training has learned."""

from dataclasses import dataclass
from functools import cached_property

from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.classifiers import Classifiers
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.evidence.rule_mining import Rules
from boxql.embed.graph import Flags, Graph
from boxql.embed.statistics import Columns, Statistics
from boxql.embed.text import Text


@dataclass(frozen=True)
class Material:
    graph: Graph
    text: Text | None
    statistics: Statistics
    rules: Rules
    path_network: PathNetwork
    classifiers: Classifiers
    boxes: BoxModel
    index: BoxIndex

    @cached_property
    def columns(self) -> Columns:
        return self.statistics.columns_of_slots(self.graph)

    @cached_property
    def present(self) -> Flags:
        """Which entities have a link or a literal."""
        return self.graph.linked | self.text.described if self.text else self.graph.linked
