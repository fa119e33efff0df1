"""Why the schema entails a fact, or forbids it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from boxql.embed.graph import Ids

Words = tuple[Any, ...]
"""A sentence in pieces: text, and terms that are still to be named."""


@dataclass(frozen=True)
class Reason:
    entailed: bool  # or else forbidden
    axioms: tuple[Words, ...]
    facts: Ids  # [n, 3] the stored facts that it rests on

    def text(self, name: Callable[[Any], str]) -> str:
        """It names only properties and classes, so facts that have the same reason have the same text."""
        return ", and ".join(
            "".join(piece if isinstance(piece, str) else name(piece) for piece in words) for words in self.axioms
        )
