"""The front's view of the data folder: which store and which model are current."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

from boxql.answer.models import TrainingOptions, current_model
from boxql.answer.status import folder_status


class State(NamedTuple):
    """All that the folder contributes to an answer, and so to a cache key."""

    store: str
    model: str | None
    excluded_graphs: tuple[str, ...]


class Versions:
    """Queries read its attributes, and never the disk. It is refreshed after each commit, and by a timer."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self.status = folder_status(folder)
        self.written_at = float("-inf")
        self.refresh()

    def refresh(self) -> State:
        with self._lock:
            before, self.status = self.status, folder_status(self._folder)
            if self.status["version"] != before["version"]:
                self.written_at = time.monotonic()
            self.card, self.options = current_model(self._folder), TrainingOptions.read(self._folder)
            self.state = State(self.status["version"], self.status["model"]["version"], self.options.exclude_graphs)
            return self.state
