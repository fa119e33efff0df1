"""A box from literals alone: ridge regression from TF-IDF vectors to the boxes of linked entities."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse

from boxql.embed.boxes.model import BoxModel
from boxql.embed.graph import Floats, Ids, spans
from boxql.embed.text import Text

# The penalty, for vectors of length 1, and the steps of the conjugate gradient method.
RIDGE, STEPS = 0.5, 8
# It learns from no more entities than this, and from tokens that at least this many of them have.
MOST_ENTITIES, FEWEST = 100_000, 2


class TextBoxes(NamedTuple):
    token: Ids  # ascending. A 4-gram's hash has the size of the table added
    rarity: Floats  # [tokens]
    weights: Floats  # [tokens, dimensions + 1] for the centre and for the bias
    mean: Floats  # [dimensions + 1]

    @classmethod
    @torch.no_grad()
    def of(cls, model: BoxModel, text: Text, linked: Ids) -> Self:
        linked = linked[text.described[linked]]
        linked = linked[:: len(linked) // MOST_ENTITIES + 1]
        token, counts = np.unique(_tokens(text, linked)[1], return_counts=True)
        token, counts = token[counts >= FEWEST], counts[counts >= FEWEST]
        centres = model.centres.weight[linked]
        wanted = torch.cat([centres, model.biases.weight[linked] - model.length_bias(centres)], 1).numpy()
        mean = wanted.sum(0) / max(len(linked), 1)
        blank = cls(token, np.log(len(linked) / counts + 1).astype(np.float32), wanted[:0], mean)
        return blank._replace(weights=_ridge(blank._vectors(text, linked), wanted - mean).astype(np.float16))

    @torch.no_grad()
    def place(self, model: BoxModel, text: Text, entities: Ids) -> None:
        """Overwrites the boxes of these entities."""
        vectors = self._vectors(text, entities)
        used = np.unique(vectors.indices)
        found = torch.from_numpy(vectors[:, used] @ self.weights[used].astype(np.float32) + self.mean)
        model.centres.weight[entities] = found[:, :-1]
        model.biases.weight[entities] = found[:, -1:] + model.length_bias(found[:, :-1])
        model.log_offsets.weight[entities] = model.log_offsets.weight[:MOST_ENTITIES].mean(0)

    def _vectors(self, text: Text, entities: Ids) -> sparse.csr_array:
        row, token = _tokens(text, entities)
        column = self.token.searchsorted(token)
        known = np.append(self.token, -1)[column] == token
        row, column = row[known], column[known]
        # Words and 4-grams each make up half of a vector.
        part = 2 * row + (token[known] >= text.table)
        values = self.rarity[column] / np.sqrt(2 * np.bincount(part, self.rarity[column] ** 2))[part]
        return sparse.csr_array((values.astype(np.float32), (row, column)), (len(entities), len(self.token)))


def _tokens(text: Text, entities: Ids) -> tuple[Ids, Ids]:
    rows, tokens = [], []
    for offset, traits in ((0, text.words), (text.table, text.grams)):
        row, place = spans(traits.first_trait[entities], traits.first_trait[entities + 1])
        rows.append(row)
        tokens.append(traits.trait[place] + offset)
    return np.concatenate(rows), np.concatenate(tokens)


def _ridge(inputs: sparse.csr_array, wanted: Floats) -> Floats:
    """Solves for all columns at once, which scipy's own solvers do not."""
    turned = inputs.T.tocsr()
    residual = turned @ wanted
    weights, direction, size = np.zeros_like(residual), residual.copy(), np.square(residual).sum(0)
    for _ in range(STEPS):
        image = turned @ (inputs @ direction) + RIDGE * direction
        step = size / ((direction * image).sum(0) + 1e-12)
        weights += step * direction
        residual -= step * image
        size, before = np.square(residual).sum(0), size
        direction = residual + size / (before + 1e-12) * direction
    return np.asarray(weights)
