"""`--refresh`: looks at the sources at intervals, and hands what has changed to the writer as one write."""

import threading
from contextlib import suppress
from pathlib import Path

from boxql.endpoint.replies import log
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.process import Worker
from boxql.endpoint.writes import Writes
from boxql.errors import BoxqlError, SourceError
from boxql.sources.copies import Copies
from boxql.sources.refresh import Look, Sources
from boxql.store.rebuild import scratch
from boxql.store.snapshot import newest


class Refresher:
    def __init__(self, settings: Settings, sources: Sources, writes: Writes) -> None:
        self._settings, self._sources, self._writes = settings, sources, writes
        self._closed = threading.Event()
        self._worker: Worker | None = None
        self._thread = threading.Thread(target=self._run, name="refresher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A write that is under way is not waited for: it ends with the writer, whole or not at all."""
        self._closed.set()
        if worker := self._worker:
            worker.kill()

    def _run(self) -> None:
        while not self._closed.wait(self._sources.every):
            look, known = Look(), {health.problem for health in self._sources.health.values()}
            try:
                with scratch(self._settings.data) as directory:
                    look = self._look(directory)
                    if look.plan and not look.plan.is_idle(newest(self._settings.data).commit):
                        for notice in self._writes.apply(look.plan).notices:
                            log.info("%s", notice)
                Copies(self._settings.data).sweep(newest(self._settings.data).commit.files)
            except Exception as error:
                fault = error if isinstance(error, BoxqlError) else SourceError(f"The refresh failed: {error}")
                look.fail(fault, self._sources.places)
            self._sources.note(look)
            for problem in () if self._closed.is_set() else set(map(str, look.faults.values())) - known:
                log.error("%s The data from before serves on.", problem)

    def _look(self, directory: Path) -> Look:
        """In a process of its own, which takes no time from queries and gives its memory back."""
        worker = self._worker = Worker("refresher", self._settings)
        try:
            with suppress(OSError):
                worker.send((self._sources, directory))
            worker.receive()
            _, look = worker.receive()
        finally:
            worker.kill()
            worker.reap()
        if isinstance(look, Exception):
            raise look
        assert isinstance(look, Look)
        return look
