"""Gives entities the vectors of their passages: all of them for training, and the changed ones while a model serves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pyoxigraph import Literal, NamedNode

from boxql.embed.graph import Floats, Ids
from boxql.embed.meanings import Meanings
from boxql.embed.text import PASSAGE, Text, Tokens
from boxql.limits import TEXTS_AT_ONCE
from boxql.model import tokens
from boxql.model.passages import passages
from boxql.model.text_model import PROBE, TextModel
from boxql.model.vocabulary import Vocabulary
from boxql.store.labels import Visible
from boxql.store.snapshot import Snapshot


@dataclass(frozen=True)
class Encoder:
    """Of one dataset. An entity's vector is the mean over its graphs."""

    model: TextModel
    snapshot: Snapshot
    vocabulary: Vocabulary
    visible: Visible

    def everything(self, text: Text, rows: Tokens, report: Callable[[int, int], None]) -> Text:
        entities, dimensions = np.flatnonzero(text.described), len(self.model.vectors([PROBE])[PROBE])
        vectors = self._vectors(entities, text, dimensions, None, report)
        return text._replace(meanings=Meanings.of(entities, vectors, _checksums(text, rows)))

    def changes(self, text: Text, rows: Tokens, trained: Meanings) -> Text:
        checksums = _checksums(text, rows)
        if len(changed := trained.changed(checksums)) or len(checksums) > len(trained.vectors):
            vectors = self._vectors(changed, text, len(trained.mean), TEXTS_AT_ONCE, lambda done, of: None)
            trained = trained.renewed(changed, vectors, checksums)
        return text._replace(meanings=trained)

    def _vectors(
        self, entities: Ids, text: Text, dimensions: int, most: int | None, report: Callable[[int, int], None]
    ) -> Floats:
        described = np.flatnonzero(text.described[entities]).tolist()
        texts = {row: self._passages(entities[row]) for row in described}
        found = self.model.vectors([passage for own in texts.values() for passage in own], most, report)
        vectors = np.zeros((len(entities), dimensions), np.float16)
        for row, own in texts.items():
            if known := [found[passage] for passage in own if passage in found and len(found[passage]) == dimensions]:
                vectors[row] = np.mean(known, 0)
        return vectors

    def _passages(self, entity: int) -> list[str]:
        """The words of its local name serve an entity that has none."""
        term = self.vocabulary.entities.terms[entity]
        if isinstance(term, Literal):
            return []
        quads = self.snapshot.store.quads_for_pattern(term, None, None)
        if found := passages((quad for quad in quads if self.visible(quad.graph_name)), self.vocabulary):
            return [*found.values()]
        words = tokens.words_of_local_name(term) if isinstance(term, NamedNode) else []
        return [" ".join(words)] if words else []


def _checksums(text: Text, rows: Tokens) -> Floats:
    """[entities] 0 for one that is not described."""
    rows, described = rows[rows[:, 1] == PASSAGE], text.described
    return (np.bincount(rows[:, 0], rows[:, 2], len(described)) + 1.0) * described
