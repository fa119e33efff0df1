"""The sentence-transformers model of `--text-model`, behind a cache of all that it has encoded."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from boxql.embed.graph import Floats
from boxql.errors import FolderError, InvalidInput
from boxql.model.options import NEEDS_TEXT

CACHE = "texts.sqlite"
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (model TEXT, text BLOB, vector BLOB, PRIMARY KEY (model, text))"
# Texts that are encoded and saved at once. A run that is stopped loses no more.
BATCH = 256
# The vector of this text shows whether the model behind a name is still the same.
PROBE, SAME = "Whether a model has changed shows in how it reads this.", 0.999


@dataclass(frozen=True)
class TextModel:
    name: str
    folder: Path
    device: str = "cpu"

    def verify(self) -> None:
        """Loads the model, and forgets the vectors of any other that had its name."""
        now, before = self._encode([PROBE])[0], self.vectors([PROBE])[PROBE]
        if now.shape != before.shape or now.astype(float) @ before < SAME:
            with self._cache() as cache, cache:
                cache.execute("DELETE FROM vectors WHERE model = ?", [self.name])
            self.vectors([PROBE])

    def vectors(
        self, texts: Sequence[str], most: int | None = None, report: Callable[[int, int], None] = lambda done, of: None
    ) -> dict[str, Floats]:
        """Of length 1. The first `most` texts that are not in the cache are encoded, and the rest are left out."""
        found: dict[str, Floats] = {}
        with self._cache() as cache:
            for text in texts:
                for (vector,) in cache.execute(
                    "SELECT vector FROM vectors WHERE model = ? AND text = ?", self._key(text)
                ):
                    found[text] = np.frombuffer(vector, np.float16)
            # Texts of like length need little padding.
            new = sorted([text for text in dict.fromkeys(texts) if text not in found][:most], key=len, reverse=True)
            for start in range(0, len(new), BATCH):
                report(start, len(new))
                batch = dict(zip(part := new[start : start + BATCH], self._encode(part), strict=True))
                found |= batch
                with suppress(sqlite3.OperationalError), cache:  # The folder may be read-only, or its disk full.
                    rows = ((*self._key(text), vector.tobytes()) for text, vector in batch.items())
                    cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        return found

    def _key(self, text: str) -> tuple[str, bytes]:
        return self.name, xxhash.xxh3_128_digest(text.encode())

    def _encode(self, texts: list[str]) -> Floats:
        return np.asarray(self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False), np.float16)

    @contextmanager
    def _cache(self) -> Iterator[sqlite3.Connection]:
        """Where the file cannot be made, nothing is kept."""
        path = self.folder / CACHE
        try:
            with ExitStack() as stack:
                for place in (path, ":memory:"):
                    with suppress(sqlite3.OperationalError):
                        cache = stack.enter_context(closing(sqlite3.connect(place)))
                        cache.execute(_TABLE)
                        break
                yield cache
        except sqlite3.DatabaseError as error:
            raise FolderError(f"{path} cannot be used ({error}). Delete it: it is only a cache") from None

    @cached_property
    def _model(self) -> Any:
        """A model that is on this machine already needs no network. Code that comes with a model is never run."""
        try:
            from sentence_transformers import SentenceTransformer
            from transformers.utils import logging
        except ImportError as error:
            raise InvalidInput(NEEDS_TEXT) from error
        logging.disable_progress_bar()
        with suppress(OSError, ValueError):
            return SentenceTransformer(self.name, device=self.device, local_files_only=True)
        try:
            return SentenceTransformer(self.name, device=self.device)
        except Exception as error:  # The hub, the tokenizer and the reader of weights each have their own.
            cause = str(error).strip().partition("\n")[0]
            raise InvalidInput(f"--text-model {self.name} cannot be loaded: {cause}") from error
