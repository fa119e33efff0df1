"""What entities' texts mean, as the vectors of a text model, and each entity's nearest neighbours by them."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from boxql.embed.boxes.index import ONE_CELL, ROWS_AT_ONCE, SCANNED, clusters
from boxql.embed.graph import Floats, Ids

# The length of a vector, whose numbers get one byte each. A cosine is then right to about 0.003.
LENGTH = 127
NEIGHBOURS = 48


class Meanings(NamedTuple):
    vectors: NDArray[np.int8]  # [entities, dimensions] zero for an entity with no text
    nearest: NDArray[np.int32]  # [entities, NEIGHBOURS] by falling likeness
    likeness: Floats  # [entities, NEIGHBOURS] their cosines. From the first 0 on, there is no neighbour
    mean: Floats  # [dimensions] is taken off, since some models put all texts in one narrow cone
    checksums: Floats  # [entities] of the texts that the vectors were made from

    @classmethod
    def of(cls, entities: Ids, vectors: Floats, checksums: Floats) -> Self:
        """`vectors` are those of `entities`."""
        mean = vectors.sum(0, np.float32) / max(int(vectors.any(1).sum()), 1)
        lists = np.zeros((0, NEIGHBOURS), np.float32)
        blank = cls(np.zeros((0, len(mean)), np.int8), lists.astype(np.int32), lists, mean, checksums[:0])
        return blank.renewed(entities, vectors, checksums)

    def changed(self, checksums: Floats) -> Ids:
        return np.flatnonzero(checksums != np.pad(self.checksums, (0, len(checksums) - len(self.checksums))))

    def renewed(self, entities: Ids, vectors: Floats, checksums: Floats) -> Self:
        """With new vectors for these entities. The others' neighbours follow."""
        more = (0, len(checksums) - len(self.checksums)), (0, 0)
        new = type(self)(
            np.pad(self.vectors, more), np.pad(self.nearest, more), np.pad(self.likeness, more), self.mean, checksums
        )
        for rows in _parts(np.arange(len(entities))):
            centred = torch.from_numpy((vectors[rows] - self.mean) * vectors[rows].any(1, keepdims=True))
            new.vectors[entities[rows]] = (LENGTH * normalize(centred)).round().numpy()
        everyone = np.flatnonzero(new.vectors.any(1))
        fresh = np.intersect1d(entities, everyone)
        new.likeness[entities] = 0
        if len(fresh) > SCANNED:
            new.likeness[:] = 0
            for members, near in new._cells(everyone):
                new._meet(members, near)
        else:
            stale = np.isin(new.nearest, entities) & (new.likeness > 0)
            new.likeness[stale] = 0
            new._keep_best(np.flatnonzero(stale.any(1)))
            new._meet(fresh, everyone)
            new._meet(np.setdiff1d(everyone, fresh), fresh)
        return new

    def _cells(self, entities: Ids) -> Iterator[tuple[Ids, Ids]]:
        """An inverted file: the members of each cell, and those of the cells that lie nearest to it."""
        if len(entities) <= ONE_CELL:
            yield entities, entities
            return
        vectors = self._unit(entities)
        sizes = np.bincount(cell := clusters(vectors))
        middles = normalize(torch.zeros(len(sizes), len(self.mean)).index_add_(0, cell, vectors))
        members = np.split(entities[cell.argsort()], sizes.cumsum()[:-1])
        for own, middle in zip(members, middles, strict=True):
            order = (middles @ middle).argsort(descending=True).numpy()
            order = order[: sizes[order].cumsum().searchsorted(SCANNED) + 1]
            yield own, np.concatenate([members[other] for other in order])

    def _meet(self, entities: Ids, others: Ids) -> None:
        """Takes the others into these entities' lists, where they are near enough."""
        for columns in _parts(others):
            turned = self._unit(columns).T
            for rows in _parts(entities):
                cosines = (self._unit(rows) @ turned).masked_fill_(torch.from_numpy(rows[:, None] == columns), 0)
                likeness, place = (part.numpy() for part in cosines.topk(min(NEIGHBOURS, len(columns))))
                better = likeness[:, 0] > self.likeness[rows, -1]
                self._keep_best(rows[better], (columns[place[better]], likeness[better]))

    def _keep_best(self, rows: Ids, offered: tuple[Ids, Floats] | None = None) -> None:
        nearest, likeness = self.nearest[rows], self.likeness[rows]
        if offered:
            nearest, likeness = np.c_[nearest, offered[0]], np.c_[likeness, offered[1]]
        best = np.argsort(-likeness, kind="stable")[:, :NEIGHBOURS]
        self.nearest[rows], self.likeness[rows] = (np.take_along_axis(part, best, 1) for part in (nearest, likeness))

    def _unit(self, entities: Ids) -> torch.Tensor:
        return torch.from_numpy(self.vectors[entities]).float().div_(LENGTH)


def _parts(rows: Ids) -> Iterator[Ids]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
