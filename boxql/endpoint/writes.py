"""The queue in front of the one writer. Writes that arrive during a commit share the next one."""

import threading
from concurrent.futures import Future

from boxql import limits
from boxql.endpoint.replies import Refusal, busy
from boxql.endpoint.versions import UNKNOWN, Versions
from boxql.endpoint.workers.jobs import Write, Written
from boxql.endpoint.workers.pool import Pool
from boxql.errors import FolderError


class Writes:
    def __init__(self, writer: Pool, versions: Versions) -> None:
        self._writer, self._versions = writer, versions
        self._pending: list[tuple[Write, Future[Written]]] = []
        self._lock = threading.Lock()
        self._turn = threading.Lock()

    def apply(self, write: Write) -> Written:
        """Returns once the write is on the disk, and every later query sees it."""
        outcome: Future[Written] = Future()
        with self._lock:
            if len(self._pending) >= limits.WAITING:
                raise busy(f"The limit of {limits.WAITING} requests that wait for the writer is reached.")
            self._pending.append((write, outcome))
            leads = len(self._pending) == 1
        if leads:
            with self._turn:
                with self._lock:
                    batch, self._pending = self._pending, []
                self._settle(batch)
        return outcome.result()

    def _settle(self, batch: list[tuple[Write, Future[Written]]]) -> None:
        try:
            results = self._commit([write for write, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, outcome), result in zip(batch, results, strict=True):
            if isinstance(result, Exception):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)

    def _commit(self, writes: list[Write]) -> list[Written | Exception]:
        before = self._versions.state.store
        try:
            results: list[Written | Exception] = next(self._writer.run(writes))
        except Refusal as error:
            if self._store_version() != before or before == UNKNOWN:
                return [Refusal(503, f"{error} This write was applied whole or not at all: check which.")] * len(writes)
            if len(writes) == 1:
                return [Refusal(error.status, f"{error} Nothing was written.", *error.headers)]
            # One of them took the writer down, and only that one shall fail.
            return [result for write in writes for result in self._commit([write])]
        self._store_version()
        return results

    def _store_version(self) -> str:
        """Shows the commit to queries. A fault in that is for the backend to log: it undoes no write."""
        try:
            return self._versions.refresh().store
        except FolderError, OSError:
            return UNKNOWN
