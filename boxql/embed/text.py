"""Entities' literals as hashed tokens, and the traits that those make."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boxql.embed.graph import Numbers, ascending
from boxql.embed.meanings import Meanings
from boxql.embed.traits import Traits

# Hashes are folded into a table, so that a new word needs no new one. It has this many places for each token, or more.
ROOM, SMALLEST_TABLE = 6, 1 << 14
# The fields: words, numbers and dates of all literals; words of names; and the character 4-grams of names.
WORD, NAME, GRAM = range(3)
# A further field, with a text model: the hash of a whole passage, which shows when it must be encoded again.
PASSAGE = 3

Tokens = NDArray[np.int32]
"""[n, 3] entity, field and hash. An entity's tokens stand in the order of its text."""


class Text(NamedTuple):
    words: Traits
    names: Traits
    grams: Traits
    meanings: Meanings | None = None  # with a text model

    @classmethod
    def of(cls, tokens: Tokens, entities: int, table: int | None = None) -> Self:
        table = table or max(
            1 << (ROOM * len(ascending(tokens[:, 2][tokens[:, 1] == WORD]))).bit_length(), SMALLEST_TABLE
        )
        words, names, grams = (Traits.of(*pairs, entities, table) for pairs in by_field(tokens, table))
        return cls(words, names, grams)

    @property
    def table(self) -> int:
        return len(self.words.column)

    @property
    def described(self) -> NDArray[np.bool_]:
        """Which entities have any."""
        return self.words.first_trait[1:] > self.words.first_trait[:-1]


def by_field(tokens: Tokens, table: int) -> Iterator[tuple[Numbers, Numbers]]:
    """For each field of a text: the entity of each token, and its place in the table."""
    for field in (WORD, NAME, GRAM):
        own = tokens[:, 1] == field
        yield tokens[:, 0][own], tokens[:, 2][own] % table
