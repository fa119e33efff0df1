"""Shares a time budget among the stages of training, and reports progress."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Stage:
    seconds: float
    report: Callable[[float], None] = lambda done: None

    def steps(self, count: float, least: int = 1) -> Iterator[float]:
        """Yields the share that is done, by steps or by time, whichever is further. Time cuts no `least` steps."""
        start, step, done = time.monotonic(), 0, 0.0
        while done < 1:
            self.report(done)
            yield done
            step += 1
            done = max(step / count, min((time.monotonic() - start) / self.seconds, step / least))

    def halves(self, first: float = 0.5) -> tuple[Stage, Stage]:
        return (
            Stage(first * self.seconds, lambda done: self.report(first * done)),
            Stage((1 - first) * self.seconds, lambda done: self.report(first + (1 - first) * done)),
        )

    def map[Job, Result](self, work: Callable[[Job], Result], jobs: Iterable[Job], *, least: int) -> list[Result]:
        """Does the jobs in order on all of torch's threads, until time is up and the least number is done."""
        queue, results, threads, start = list(jobs), [], torch.get_num_threads(), time.monotonic()
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        try:
            for result in pool.map(torch.no_grad()(work), queue):
                results.append(result)
                spent = (time.monotonic() - start) / self.seconds
                self.report(min(1, max(len(results) / len(queue), spent)))
                if spent > 1 and len(results) >= least:
                    break
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)
        return results


class Budget:
    """Time that one stage leaves unused goes to the later ones."""

    def __init__(self, deadline: float, report: Callable[[str, float], None]) -> None:
        self._deadline, self._report, self._given = deadline, report, 0.0

    def stage(self, name: str, share: float) -> Stage:
        """The shares of all stages add up to at most 1."""
        before, self._given = self._given, self._given + share
        seconds = max(self._deadline - time.monotonic(), 1e-3) * share / (1 - before)
        return Stage(seconds, lambda done: self._report(name, before + share * done))
