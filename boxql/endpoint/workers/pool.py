"""Workers of one role: handed out in turn, held to the limits, and replaced when they end."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from boxql import limits
from boxql.endpoint.replies import Refusal, busy, log
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.jobs import Late
from boxql.endpoint.workers.process import Worker
from boxql.errors import BoxqlError

# How often a worker's time and memory are looked at, and so how far it can overrun them.
WATCH_SECONDS = 0.1
# A worker that cannot start is not tried again at once.
RETRY_SECONDS = 2.0
STOPPING = "The server is stopping."


class Pool:
    """It grows to its size as requests have to wait. A thread keeps each place filled, and watches its worker."""

    def __init__(
        self, role: str, size: int, settings: Settings, on_start: Callable[[Any], None] = lambda _: None
    ) -> None:
        """`on_start` hears the first message of each new worker, which is an error if it could not start."""
        self.role = role
        self.replaced = 0
        self._size, self._settings, self._on_start = size, settings, on_start
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._workers: set[Worker] = set()
        self._ready: set[Worker] = set()
        self._idle: list[Worker] = []
        self._waiting: deque[SimpleQueue[Worker | Exception]] = deque()
        self._keepers: list[threading.Thread] = []

    @property
    def ready(self) -> int:
        return len(self._ready)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def start(self) -> None:
        """Starts the first worker ahead of the first request."""
        with self._lock:
            if not self._keepers:
                self._grow()

    def run(self, job: object) -> Iterator[Any]:
        """The messages that answer a job. A caller that stops reading them stops the work."""
        yield from self.follow(self._assign(job), job)

    def follow(self, worker: Worker, job: object, unwanted: int = 0) -> Iterator[Any]:
        """As `run`, for a job that the worker was sent already, with so many `unwanted` ones behind it."""
        more, value = worker.receive()
        try:
            while more:
                yield value
                more, value = worker.receive()
        finally:
            if more:
                worker.kill("The request was stopped, since its client left.")
        if unwanted:
            threading.Thread(target=self._pass_over, args=[worker, unwanted], daemon=True).start()
        else:
            self.give(worker)
        if isinstance(value, Exception):
            raise value
        yield from self.run(job) if value is Late else [value]

    def lend(self) -> Worker | None:
        """An idle worker, to `give` back or to `follow`. If there is none, another is started for the next time."""
        with self._lock:
            if self._idle:
                return self._idle.pop()
            self._grow()
            return None

    def give(self, worker: Worker) -> None:
        with self._lock:
            worker.job = worker.deadline = None
            if worker.fate is not None:
                return
            if self._waiting:
                self._waiting.popleft().put(worker)
            else:
                self._idle.append(worker)

    def stop(self, is_unwanted: Callable[[object], bool]) -> None:
        """Ends the workers that are at such a job."""
        with self._lock:
            for worker in self._workers:
                if is_unwanted(worker.job):
                    self._dismiss(worker, "The request was stopped by its user.")

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for worker in self._workers:
                worker.kill(STOPPING)
        for keeper in self._keepers:
            keeper.join()

    def _pass_over(self, worker: Worker, jobs: int) -> None:
        """Takes the answers to jobs that went elsewhere. They are `Late`, unless the worker was in time for them."""
        for _ in range(jobs):
            worker.assign(None)
            while worker.receive()[0]:
                pass
        self.give(worker)

    def _assign(self, job: object) -> Worker:
        while True:
            worker = self._take()
            worker.assign(job)
            # A worker that died idle costs no request.
            with suppress(OSError):
                worker.send(job)
                return worker

    def _take(self) -> Worker:
        """The worker that was used last, whose caches are warm. If all are busy, requests are served in order."""
        with self._lock:
            if self._idle:
                return self._idle.pop()
            if self._closed.is_set():
                raise Refusal(503, STOPPING)
            if len(self._waiting) >= limits.WAITING:
                raise busy(f"The limit of {limits.WAITING} requests that wait for a {self.role} is reached.")
            turn: SimpleQueue[Worker | Exception] = SimpleQueue()
            self._waiting.append(turn)
            self._grow()
        if isinstance(given := self._await(turn), Exception):
            raise given
        return given

    def _await(self, turn: SimpleQueue[Worker | Exception]) -> Worker | Exception:
        # Whatever runs now ends within the time limit, and then its worker may have to be replaced.
        patience = self._settings.timeout + limits.START_SECONDS
        try:
            return turn.get(timeout=patience)
        except Empty:
            with self._lock:
                if turn.empty():
                    self._waiting.remove(turn)
                    return busy(f"No {self.role} was free within {patience:g} s.")
            return turn.get()

    def _grow(self) -> None:
        """Adds a place, unless a worker is starting already."""
        if len(self._ready) == len(self._keepers) < self._size and not self._closed.is_set():
            self._keepers.append(threading.Thread(target=self._keep, name=self.role, daemon=True))
            self._keepers[-1].start()

    def _keep(self) -> None:
        while not self._closed.is_set():
            try:
                self._employ(Worker(self.role, self._settings))
            except BoxqlError as error:
                self._turn_away(error)
            except OSError as error:
                self._turn_away(busy(f"No {self.role} could start: {error}"))

    def _employ(self, worker: Worker) -> None:
        with self._lock:
            self._workers.add(worker)
            if self._closed.is_set():
                worker.kill(STOPPING)
        try:
            _, greeting = worker.receive()
            if isinstance(greeting, BoxqlError):
                raise greeting
            self._on_start(greeting)
            self._watch(worker)
        finally:
            self._remove(worker)

    def _turn_away(self, error: BoxqlError) -> None:
        """A worker could not start. If there is no other, those who wait hear why."""
        with self._lock:
            while self._waiting and not self._ready:
                self._waiting.popleft().put(error)
        if not self._closed.is_set():
            self._on_start(error)
        self._closed.wait(RETRY_SECONDS)

    def _watch(self, worker: Worker) -> None:
        timeout, memory = self._settings.timeout, self._settings.memory
        at_rest = worker.megabytes()
        with self._lock:
            self._ready.add(worker)
            if len(self._waiting) > 1:
                self._grow()
        self.give(worker)
        while worker.fate is None and worker.alive and not self._closed.wait(WATCH_SECONDS):
            swollen = worker.megabytes() - at_rest > memory
            with self._lock:
                if swollen:
                    self._dismiss(worker, f"The request was stopped at the memory limit of {memory} MB (--memory).")
                elif worker.deadline is not None and time.monotonic() > worker.deadline:
                    self._dismiss(worker, f"Timeout: the request was stopped after {timeout:g} s (--timeout).")
        if not self._closed.is_set():
            self.replaced += 1
            log.warning("%s", worker.kill())

    def _dismiss(self, worker: Worker, fate: str | None = None) -> None:
        """Under the lock, so that no request is given a worker that is about to die."""
        worker.kill(fate)
        with suppress(ValueError):
            self._idle.remove(worker)

    def _remove(self, worker: Worker) -> None:
        with self._lock:
            self._dismiss(worker)
            self._workers.remove(worker)
            self._ready.discard(worker)
        worker.reap()
