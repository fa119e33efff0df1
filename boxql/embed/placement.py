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
        self._stale = np.empty(0, np.int64)  # the entities that had no link in training, and have changed since
        self.learned = trained

    @torch.no_grad()
    def follow(self, graph: Graph, text: Text | None, touched: Ids, trained_on: Graph) -> None:
        """If an entity is touched that had no link in training, all such get their boxes anew."""
        trained, old = self._trained, touched[touched < trained_on.entities]
        stale = old[np.equal(*trained_on.around(old))]
        if not len(stale) and len(old) == len(touched) and graph.entities == len(self.learned.index.codes.step):
            return
        self._stale = np.union1d(self._stale, stale)
        entities = np.r_[self._stale, trained_on.entities : graph.entities]
        if not self._tables or len(self._tables[1].step) < graph.entities:
            self._tables = _copied(trained, graph.entities + SPARE)
        boxes, codes = self._tables
        place(boxes, trained.boxes, graph, entities)
        if trained.text_boxes and text and len(unlinked := entities[np.equal(*graph.around(entities))]):
            trained.text_boxes.place(boxes, text, unlinked)
        index = trained.index._replace(codes=taken(codes, slice(graph.entities)))
        index.renew(boxes, entities)
        self.learned = replace(trained, boxes=boxes, index=index)


def _copied(trained: Learned, entities: int) -> tuple[BoxModel, Codes]:
    old, codes = trained.boxes, trained.index.codes
    more = entities - len(codes.step)
    tables = {
        id(table): Table(torch.nn.functional.pad(table.weight, (0, 0, 0, more)), table.rate)
        for table in (old.centres, old.log_offsets, old.biases)
    }
    return copy.deepcopy(old, tables), stacked([codes, taken(codes, np.zeros(more, int))])
