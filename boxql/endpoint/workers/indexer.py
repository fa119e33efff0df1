"""The indexer: holds the index of names, and searches it."""

from typing import Any

from boxql import limits
from boxql.endpoint.settings import Settings
from boxql.endpoint.workbench.lookups import search_page
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.jobs import Allowance
from boxql.model.options import TrainingOptions
from boxql.store.name_index import NameIndex, Search
from boxql.store.snapshot import newest


class Indexer:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._settings, self._emit = settings, emit

    def start(self) -> None:
        folder = self._settings.data
        self._snapshot = newest(folder)
        self._index = NameIndex(self._snapshot, TrainingOptions.read(folder).labels, folder / "names.sqlite")

    def handle(self, job: tuple[Search, str]) -> dict[str, Any]:
        """A search, and the reader's language."""
        self._snapshot = newest(self._settings.data, self._snapshot)
        chosen = TrainingOptions.read(self._settings.data).labels
        if chosen != self._index.chosen or not self._index.follow(self._snapshot):
            self._emit(Allowance(self._settings.timeout + limits.START_SECONDS))
            self.start()
        return search_page(self._index, self._snapshot, *job)


if __name__ == "__main__":
    work(Indexer)
