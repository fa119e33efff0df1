"""The front's view of the data folder: which store and which model are current."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from boxql.answer.status import folder_status
from boxql.model.card import current_model
from boxql.model.options import TrainingOptions

# In place of the store's version while the folder cannot be read. No cached answer has it, and no reader's snapshot.
UNKNOWN = ""


class State(NamedTuple):
    """All that the folder contributes to an answer, and so to a cache key."""

    store: str
    model: str | None
    excluded_graphs: tuple[str, ...]
    labels: tuple[str, ...]


class Versions:
    """Queries read its attributes, and never the disk. It is refreshed after each commit, and by a timer."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.status = folder_status(folder)
        self.written_at = float("-inf")
        self.state = self._read()

    def refresh(self) -> State:
        with self._lock:
            try:
                self.state = self._read()
            except Exception:
                self.state = self.state._replace(store=UNKNOWN)
                raise
            return self.state

    def _read(self) -> State:
        before, self.status = self.status, folder_status(self._folder)
        store, model = self.status["version"], self.status["model"]["version"]
        if store != before["version"]:
            self.written_at = time.monotonic()
        self.card, self.options = current_model(self._folder), TrainingOptions.read(self._folder)
        return State(store, model, self.options.exclude_graphs, self.options.labels)
