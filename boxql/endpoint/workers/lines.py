"""The event loop's way to the readers, for queries that are over before a thread could have been woken.

Jobs stand in line at a reader, which goes from one straight to the next and so stays in the processor's cache. The pool
holds each to its limits as ever. A line breaks up at anything but a prompt and whole result, and threads take over.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from boxql.endpoint.workers.jobs import Ask, Result, is_packed, queued
from boxql.endpoint.workers.pool import Pool
from boxql.endpoint.workers.process import Worker

# Waiting so long for a busy reader costs less than waking another.
SHORT_SECONDS = 0.002
# A job waits so long in a line if no other reader is free, or no core for it.
BEARABLE_SECONDS = 0.008
# After this, the job at the head of a line is not quick after all, and those behind it go elsewhere.
PATIENCE_SECONDS = 0.025
# A job that finds no line waits so long for one. If it queued at the pool at once, it would keep the next from a line
# as well, and after one delay all would go through threads for as long as requests keep coming.
HELD_SECONDS = 0.05
# So many jobs of up to so many characters fit a socket's buffer, so that sending one never waits.
LONGEST_LINE = 16
QUICK_CHARACTERS = 2000

# Hears a job's result, or else gets the messages that a thread has to wait for.
Done = Callable[[Result | Iterator[Any]], None]
# With the time at which the job arrived.
Entry = tuple[Ask, Done, float]


class Lines:
    def __init__(self, pool: Pool, cores: int) -> None:
        self._pool, self._cores = pool, cores
        self._arrived: list[Entry] = []
        self._lines: dict[Worker, deque[Entry]] = {}
        self._usual = SHORT_SECONDS / 4  # A moving average of what the jobs take.
        self._is_sending = self._is_watching = False

    def join(self, job: Ask, done: Done) -> None:
        """The job may be run twice. Those that arrive together are sent together, and so wake a reader once."""
        self._arrived.append((job, done, time.monotonic()))
        self._send_soon()

    def _send_soon(self) -> None:
        if self._arrived and not self._is_sending:
            self._is_sending = True
            asyncio.get_running_loop().call_soon(self._send)

    def _send(self) -> None:
        arrived, self._is_sending = self._arrived, False
        while arrived and (worker := self._choose()):
            room = int(min(SHORT_SECONDS / self._usual, LONGEST_LINE)) - len(self._lines.get(worker, ()))
            some, latest = arrived[: max(room, 1)], time.monotonic() + PATIENCE_SECONDS
            try:
                worker.send(queued([job for job, _, _ in some], latest))
            except OSError:  # It has died, and the pool replaces it.
                break
            if worker not in self._lines:
                self._lines[worker] = deque()
                worker.assign(some[0][0])
                asyncio.get_running_loop().add_reader(worker.channel.descriptor, self._collect, worker)
            self._lines[worker] += some
            del arrived[: len(some)]
        while arrived and time.monotonic() - arrived[0][2] > HELD_SECONDS:
            job, done, _ = arrived.pop(0)
            done(self._pool.run(job))
        self._watch()

    def _choose(self) -> Worker | None:
        """While others wait for the pool, no line grows, so that they get their turn."""
        if self._pool.waiting:
            return None
        shortest, length = None, LONGEST_LINE
        for worker, line in self._lines.items():
            if len(line) < length:
                shortest, length = worker, len(line)
        wait = length * self._usual
        bearable = shortest if wait < BEARABLE_SECONDS else None
        if bearable and (wait < SHORT_SECONDS or len(self._lines) >= self._cores):
            return bearable
        return self._pool.lend() or bearable

    def _collect(self, worker: Worker) -> None:
        line = self._lines[worker]
        messages, is_all = worker.channel.take_while(is_packed)
        answered = [(line.popleft()[1], Result._make(message)) for message in messages]
        if line and messages:
            worker.assign(line[0][0])
        if not (line and is_all):
            self._break_up(worker)
        for done, result in answered:
            self._learn(result.seconds)
            done(result)
        self._send_soon()

    def _learn(self, seconds: float) -> None:
        """An explanation states no time, and counts as a short wait."""
        self._usual += (min(seconds or SHORT_SECONDS, PATIENCE_SECONDS) - self._usual) / 16

    def _watch(self) -> None:
        if (self._lines or self._arrived) and not self._is_watching:
            self._is_watching = True
            asyncio.get_running_loop().call_later(PATIENCE_SECONDS / 2, self._look)

    def _look(self) -> None:
        for worker in [worker for worker in self._lines if time.monotonic() - worker.began > PATIENCE_SECONDS]:
            self._learn(PATIENCE_SECONDS)
            self._break_up(worker)
        self._is_watching = False
        self._send()

    def _break_up(self, worker: Worker) -> None:
        line = self._lines.pop(worker)
        asyncio.get_running_loop().remove_reader(worker.channel.descriptor)
        if line:
            job, done, _ = line.popleft()
            done(self._pool.follow(worker, job, unwanted=len(line)))
        else:
            self._pool.give(worker)
        for job, done, _ in line:
            done(self._pool.run(job))
