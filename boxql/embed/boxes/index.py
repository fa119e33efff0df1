"""Finds the entities whose boxes lie nearest to a query's, without scoring them all.

Entity factors are quantised to one byte for each number, since scoring is bound by memory. A large graph's entities
are also clustered into cells, an inverted file, and a query scans only its best cells.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from boxql.embed.boxes.geometry import Boxes, entity_factors, query_factors
from boxql.embed.boxes.model import BoxModel
from boxql.embed.compiled import compiled
from boxql.embed.graph import Floats, Ids

# A query's factors get two bytes each. With up to 512 of them, their sum of products fits four.
ENTITY_LEVELS, QUERY_LEVELS = 2**7 - 1, 2**15 - 1
# A graph up to this size is one cell. A query of a larger one scans this many entities, or this many for each wanted.
ONE_CELL, SCANNED, SCANNED_PER_WANTED = 20_000, 8000, 16
# Entities in a cell, the most cells, and the rounds of k-means on so many entities for each cell.
CELL, MOST_CELLS, ROUNDS, SAMPLED = 256, 4096, 5, 32
# Factors are made in parts, since they are four times as large before they are quantised.
ROWS_AT_ONCE = 4096


class Codes(NamedTuple):
    levels: NDArray[np.int8] | NDArray[np.int16]  # [rows, factors]
    step: Floats  # [rows] what one level is worth
    bias: Floats  # [rows]

    @classmethod
    def of(cls, factors: Tensor, bias: Tensor | None = None) -> Self:
        """Entities have a bias, and queries none."""
        levels, kind = (QUERY_LEVELS, torch.int16) if bias is None else (ENTITY_LEVELS, torch.int8)
        factors = factors.detach().cpu()
        step = factors.abs().amax(1) / levels + 1e-30
        bias = torch.zeros_like(step) if bias is None else bias
        return cls((factors / step[:, None]).round_().to(kind).numpy(), step.numpy(), bias.cpu().numpy())

    @classmethod
    def of_queries(cls, boxes: Boxes) -> Self:
        return cls.of(query_factors(boxes))

    @classmethod
    def of_entities(cls, model: BoxModel, entities: Ids) -> Self:
        codes = cls.blank(model, len(entities))
        codes.fill(np.arange(len(entities)), model, entities)
        return codes

    @classmethod
    @torch.no_grad()
    def blank(cls, model: BoxModel, rows: int) -> Self:
        factors = entity_factors(model.boxes(model.tensor(np.arange(1)))).shape[1]
        return cls(np.empty((rows, factors), np.int8), np.empty(rows, np.float32), np.empty(rows, np.float32))

    @torch.no_grad()
    def fill(self, rows: Ids, model: BoxModel, entities: Ids) -> None:
        """Overwrites these rows with the codes of these entities."""
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = model.tensor(entities[start : start + ROWS_AT_ONCE])
            for part, new in zip(
                self, Codes.of(entity_factors(model.boxes(some)), model.biases(some)[:, 0]), strict=True
            ):
                part[rows[start : start + ROWS_AT_ONCE]] = new


class Cells(NamedTuple):
    first: Ids  # [cells + 1]
    entity: Ids
    middle: Codes  # of each cell


class BoxIndex(NamedTuple):
    """Entities that are in no cell, since they came later, are always scanned."""

    codes: Codes
    cells: Cells

    @classmethod
    @torch.no_grad()
    def of(cls, model: BoxModel) -> Self:
        centres, biases = model.centres.weight, model.biases.weight
        cell = clusters(centres) if len(centres) > ONE_CELL else torch.zeros(len(centres), dtype=torch.int64)
        sizes = torch.bincount(cell)

        def mean(rows: Tensor) -> Tensor:
            return rows.new_zeros(len(sizes), rows.shape[1]).index_add_(0, cell, rows) / sizes.clamp(min=1)[:, None]

        # A cell is worth its best members, so its bias leans to theirs.
        middle = Boxes(mean(centres), mean(model.log_offsets.weight))
        lead = (biases - _in_parts(model.length_bias, centres)).double()
        bias = (mean(lead.exp()).log().float() + model.length_bias(middle.centre))[:, 0]
        cells = Cells(
            np.r_[0, sizes.cumsum(0)], cell.argsort(stable=True).numpy(), Codes.of(entity_factors(middle), bias)
        )
        index = cls(Codes.blank(model, len(centres)), cells)
        index.renew(model, np.arange(len(centres)))
        return index

    def renew(self, model: BoxModel, entities: Ids) -> None:
        """Takes the present boxes of these entities."""
        self.codes.fill(entities, model, entities)

    def scanned(self, queries: Codes, wanted: int) -> list[tuple[tuple[int, int], Ids]]:
        """Where some queries start and stop, and the entities that those look at."""
        (first, entity, middle), late = self.cells, np.arange(len(self.cells.entity), len(self.codes.step))
        enough = max(SCANNED, SCANNED_PER_WANTED * wanted)
        if len(entity) <= max(ONE_CELL, enough):
            return [((0, len(queries.step)), np.arange(len(self.codes.step)))]
        cells, found = np.arange(len(middle.step)), []
        for query in range(len(queries.step)):
            best = np.argsort(-scores(queries, np.full_like(cells, query), middle, cells))
            best = best[: np.diff(first)[best].cumsum().searchsorted(enough) + 1]
            members = np.concatenate([*(entity[first[cell] : first[cell + 1]] for cell in best), late])
            found.append(((query, query + 1), members))
        return found


def clusters(centres: Tensor) -> Tensor:
    """Spherical k-means, since a query's best entities lie in one direction, at any distance."""
    count, random = min(len(centres) // CELL, MOST_CELLS), torch.Generator().manual_seed(0)
    sample = centres[torch.randperm(len(centres), generator=random)[: SAMPLED * count]]
    middles = sample[:count]

    def nearest(rows: Tensor) -> Tensor:
        directions = torch.nn.functional.normalize(middles, dim=1).T
        return _in_parts(lambda part: (part @ directions).argmax(1), rows)

    for _ in range(ROUNDS):
        middles = (1e-3 * middles).index_add_(0, nearest(sample), sample)
    return nearest(centres).unique(return_inverse=True)[1]  # type: ignore[no-any-return,no-untyped-call]


def _in_parts(work: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """In a list, the small results would lie between the parts' large temporaries, and keep all that heap in use."""
    first = work(rows[:1])
    found = first.new_empty(len(rows), *first.shape[1:])
    for start in range(0, len(rows), ROWS_AT_ONCE):
        found[start : start + ROWS_AT_ONCE] = work(rows[start : start + ROWS_AT_ONCE])
    return found


def scores(queries: Codes, asked: Ids, codes: Codes, entities: Ids) -> Floats:
    """Of pairs of a query's number and an entity."""
    found = np.empty(len(entities), np.float32)
    _score_pairs(queries, asked, codes, entities, found)
    return found


def all_scores(queries: Codes, codes: Codes) -> Floats:
    """[queries, entities]"""
    found = np.empty((len(queries.step), len(codes.step)), np.float32)
    _score_all(queries, codes, found)
    return found


@compiled
def _score_all(queries: Codes, codes: Codes, found: Floats) -> None:
    for entity in range(len(codes.step)):
        for query in range(len(queries.step)):
            found[query, entity] = score(queries, query, codes, entity)


@compiled
def _score_pairs(queries: Codes, asked: Ids, codes: Codes, entities: Ids, found: Floats) -> None:
    for pair in range(len(entities)):
        found[pair] = score(queries, asked[pair], codes, entities[pair])


@compiled
def score(queries: Codes, query: int, codes: Codes, entity: int) -> float:
    """`geometry.closeness`, plus the entity's bias."""
    total = np.int32(0)
    for place in range(codes.levels.shape[1]):
        total = np.int32(total + np.int32(queries.levels[query, place]) * np.int32(codes.levels[entity, place]))
    result: float = total * queries.step[query] * codes.step[entity] + codes.bias[entity]
    return result
