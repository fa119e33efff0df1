"""The parts behind the routes, started and stopped together."""

import os
import threading
from contextlib import ExitStack
from importlib.metadata import version
from queue import SimpleQueue
from typing import Any

from boxql.answer.lists.listing import Listing
from boxql.endpoint.cache import MemoryCache
from boxql.endpoint.lists import Lists
from boxql.endpoint.refresher import Refresher
from boxql.endpoint.relay import Relay
from boxql.endpoint.replies import TOO_MANY_FILES, is_out_of_files, log
from boxql.endpoint.scheduler import Scheduler
from boxql.endpoint.settings import Settings
from boxql.endpoint.versions import Versions
from boxql.endpoint.workers.jobs import Relayed
from boxql.endpoint.workers.pool import Pool
from boxql.endpoint.writes import Writes
from boxql.errors import BoxqlError, FolderError
from boxql.sources.refresh import Sources
lazy from boxql.endpoint.shared_cache import SharedCache

# How soon a model from `boxql train` is noticed.
LOOK_SECONDS = 0.2
# Readers are light, and spare ones keep a few slow queries from holding up the quick ones.
READERS_PER_CORE = 2
# From this many triples, making the index of names takes more than a second, so it does not wait for the first search.
INDEXED_AHEAD = 100_000


class Backend:
    """Readers answer exact queries and never load torch. Predictors are readers that have it loaded."""

    def __init__(self, settings: Settings, sources: Sources | None = None) -> None:
        self.settings, self._sources = settings, sources or Sources()
        self.cache = MemoryCache()
        self.shared: SharedCache | None = None
        self._release = version("boxql")
        self._process = os.getpid()
        self._closed = threading.Event()
        self._greetings: SimpleQueue[object] = SimpleQueue()
        self.readers = Pool("reader", READERS_PER_CORE * settings.readers, settings)
        self.predictors = Pool("predictor", settings.readers, settings, self._predictor_started)
        self.indexer = Pool("indexer", 1, settings)
        self.lister = Pool("lister", 1, settings, self._predictor_started)
        writer = Pool("writer", 1, settings, self._greetings.put)
        self.pools = self.readers, self.predictors, self.lister, self.indexer, writer
        with ExitStack() as stack:
            self._start(stack)
            self._parts = stack.pop_all()

    @property
    def is_forked(self) -> bool:
        """Whether this is a copy that a fork made. It has none of the threads, and the workers are not its own."""
        return os.getpid() != self._process

    def status(self) -> dict[str, Any]:
        try:
            self.versions.refresh()
        except (FolderError, OSError) as error:
            if not is_out_of_files(error):  # Then the last status has to do: this is when it is needed most.
                raise
        return self.versions.status | {
            "release": self._release,
            "writable": self.settings.writable,
            "review": self.settings.review or self.settings.writable,
            "fallback": self.settings.fallback,
            "union_default_graph": self.settings.union_default_graph,
            "model": self.scheduler.status(),
            "sources": self._sources.status(),
            "cache": {"bytes": self.cache.size, "redis": self.shared and self.shared.state},
            "workers": {pool.role: {"ready": pool.ready, "waiting": pool.waiting} for pool in self.pools},
        }

    def close(self) -> None:
        if not self.is_forked:
            self._closed.set()
            self._parts.close()

    def _start(self, stack: ExitStack) -> None:
        writer = self.pools[-1]
        for pool in self.pools:
            stack.callback(pool.close)
        writer.start()
        self.readers.start()
        if self.settings.redis:
            self.shared = SharedCache(self.settings.redis, self.settings)
            stack.callback(self.shared.close)
        # The writer makes the folder and holds it, also in a read-only server: no other process may change the store.
        if isinstance(greeting := self._greetings.get(), Exception):
            raise greeting
        self.versions = Versions(self.settings.data)
        self.writes = Writes(writer, self.versions)
        if self._sources.every:
            stack.callback(Refresher(self.settings, self._sources, self.writes).close)
        self.scheduler = Scheduler(self.settings, self.versions)
        stack.callback(self.scheduler.close)
        self.scheduler.start_if_due()
        self.lists = Lists(self.lister)
        stack.callback(self.lists.close)
        stack.callback(Relay(self.settings.data, self._answer_relayed).close)
        follower = threading.Thread(target=self._follow, name="folder", daemon=True)
        follower.start()
        stack.callback(follower.join)

    def _answer_relayed(self, job: Relayed | Listing) -> object:
        if not self.scheduler.has_model:
            return None
        return self.lists.ask(job) if isinstance(job, Listing) else next(self.predictors.run(job))

    def _follow(self) -> None:
        state, complaint = self.versions.state, None
        while not self._closed.is_set():
            try:
                if self.versions.refresh() != state:
                    if self.versions.state.model != state.model:
                        self.lists.renew()
                    state = self.versions.state
                    self.cache.clear()  # Only to free the memory: no later key matches these.
                if self.versions.status["triples"] >= INDEXED_AHEAD:
                    self.indexer.start()
                if state.model:
                    self.predictors.start()
                    if self.settings.review:
                        self.lister.start()
                self.scheduler.start_if_due()
                if not self._greetings.empty() and isinstance(greeting := self._greetings.get(), BoxqlError):
                    raise greeting
            except (BoxqlError, OSError) as error:
                cause = TOO_MANY_FILES if is_out_of_files(error) else str(error)
                if complaint != (complaint := cause):
                    log.error("%s", complaint)
            self._closed.wait(LOOK_SECONDS)

    def _predictor_started(self, greeting: Exception | tuple[str, str] | None) -> None:
        if isinstance(greeting, tuple):
            self.scheduler.distrust(*greeting)
        elif greeting:
            log.error("%s", greeting)
