"""Evidence from the path network: the odds that it gives a fact's target, as the answer to its source."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch

from boxql.embed.evidence.buffer import MOST_PROPOSED, no_proposals
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.path_network import Paths, paths_from
from boxql.embed.evidence.source import NOBODY, Proposals, Reason, Records, as_columns, ends_of, fields, rescaled
from boxql.embed.graph import Floats, Ids, rank_in_group

FEATURES = fields("odds", "paths", "nearness")


class LongPaths:
    features: ClassVar = tuple(FEATURES.names or ())

    def __init__(self, material: Material) -> None:
        self._graph, self._network = material.graph, material.path_network
        self._serves = material.path_network.serves.numpy()

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        if not len(rows := np.flatnonzero(self._serves[relations])):
            return []
        found = no_proposals(len(sources), k := min(k, MOST_PROPOSED))
        ends = ends_of(np.c_[sources, relations, sources][rows])[::2].copy()
        paths = paths_from(self._graph, ends, np.full(len(rows), NOBODY), every=1)
        keys, same = np.unique(paths.question * self._graph.entities + paths.entity, return_inverse=True)
        question, entity = np.divmod(keys, self._graph.entities)
        odds = np.bincount(same, self._odds(paths)).astype(float)
        votes, rank = odds / (np.bincount(question, odds)[question] + 0.1), rank_in_group(question, odds)
        cells = rows[question[rank < k]], rank[rank < k]
        found.entity[cells], found.vote[cells] = entity[rank < k], votes[rank < k]
        return [found]

    def describe(self, ends: Records) -> Floats:
        features = np.zeros(len(ends) // 2, FEATURES)
        if len(rows := np.flatnonzero(self._serves[ends["relation"][::2]])):
            paths = paths_from(self._graph, ends[2 * rows], ends["entity"][2 * rows + 1])
            np.add.at(features["odds"], rows[paths.question], 10 * self._odds(paths))
            np.add.at(features["paths"], rows[paths.question], 0.1)
            np.maximum.at(features["nearness"], rows[paths.question], 1 / paths.steps)
        return rescaled(as_columns(features, len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        """So long a path convinces nobody, and the short ones are cited as rules."""
        return iter(())

    @torch.inference_mode()
    def _odds(self, paths: Paths) -> Floats:
        odds: Floats = self._network(paths).numpy()
        return odds
