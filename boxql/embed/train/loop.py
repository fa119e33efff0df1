"""The training loop of every model: full rate until it stops improving, then a falling rate to settle."""

import math
from collections.abc import Callable, Iterator

from boxql.embed.budget import Stage
from boxql.embed.model import Model
from boxql.embed.queries import Examples
from boxql.embed.train.distributed import Team

# It has stopped improving when the later half of the checks beat the earlier half by less than this share.
GAIN, FEWEST_CHECKS, MOST_CHECKS = 0.02, 4, 40


class Trainer:
    def __init__(self, model: Model, team: Team | None = None) -> None:
        self._model, self._optimizer, self._team = model, model.optimizer(), team or Team()
        self._rates = [group["lr"] for group in self._optimizer.param_groups]

    def improve(self, batches: Iterator[Examples], stage: Stage, check: Callable[[], float], every: int) -> int:
        """Trains while `check` still rises, and returns the number of steps."""
        history, step = [], 0
        for step, _ in enumerate(self._team.in_step(stage.steps(MOST_CHECKS * every)), 1):
            self._step(next(batches), 1)
            if step % every == 0:
                history.append(self._team.gather(check())[0])
                half = math.ceil(len(history) * 0.6)
                if len(history) >= FEWEST_CHECKS and max(history[half:]) <= (1 + GAIN) * max(history[:half]):
                    break
        return step

    def settle(self, batches: Iterator[Examples], stage: Stage, steps: float, rate: float = 1) -> None:
        for done in self._team.in_step(stage.steps(steps)):
            self._step(next(batches), rate * (1 - done))

    def _step(self, examples: Examples, rate: float) -> None:
        for group, full in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * full
        if len(examples.answers):
            self._model.loss(examples).backward()  # type: ignore[no-untyped-call]
        self._team.add_gradients(self._model.parameters())
        self._optimizer.step()
        self._optimizer.zero_grad()
