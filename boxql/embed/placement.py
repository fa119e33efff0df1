"""Boxes for the entities that training has not placed, from their links or their literals."""

import copy
from dataclasses import replace

import numpy as np
import torch

from boxql.embed.boxes.growth import place
from boxql.embed.boxes.index import Codes
from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.tables import Table
from boxql.embed.columns import stacked, taken
from boxql.embed.graph import Graph, Ids
from boxql.embed.learned import Learned
from boxql.embed.text import Text

# The tables are copied with room for this many more entities, since a copy takes far longer than a write.
SPARE = 4096


class Placement:
    """It writes to its own copy of the tables, so what it gave before changes with each call."""

    def __init__(self, trained: Learned) -> None:
        self._trained = trained
        self._tables: tuple[BoxModel, Codes] | None = None

    @torch.no_grad()
    def learned(self, graph: Graph, text: Text | None, stale: Ids) -> Learned:
        """With boxes for the graph's new entities, and new boxes for the `stale` ones."""
        trained = self._trained
        entities = np.union1d(stale, np.arange(len(trained.index.codes.step), graph.entities))
        if not len(entities):
            return trained
        if not self._tables or len(self._tables[1].step) < graph.entities:
            self._tables = _copied(trained, graph.entities + SPARE)
        boxes, codes = self._tables
        place(boxes, trained.boxes, graph, entities)
        if trained.text_boxes and text:
            trained.text_boxes.place(boxes, text, entities[graph.degrees[entities] == 0])
        for part, new in zip(codes, Codes.of_entities(boxes, entities), strict=True):
            part[entities] = new
        return replace(trained, boxes=boxes, index=trained.index._replace(codes=taken(codes, slice(graph.entities))))


def _copied(trained: Learned, entities: int) -> tuple[BoxModel, Codes]:
    old, codes = trained.boxes, trained.index.codes
    more = entities - len(codes.step)
    tables = {
        id(table): Table(torch.nn.functional.pad(table.weight, (0, 0, 0, more)), table.rate)
        for table in (old.centres, old.log_offsets, old.biases)
    }
    return copy.deepcopy(old, tables), stacked([codes, taken(codes, np.zeros(more, int))])
