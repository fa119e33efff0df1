"""The training loop of every model: full rate until it stops improving, then a falling rate to settle."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, count

import torch
from torch import Tensor, nn

from boxql.embed.budget import Stage
from boxql.embed.model import Model
from boxql.embed.queries import Examples
from boxql.embed.train.distributed import Processes

# It has stopped improving when the later half of the checks beat the earlier half by less than this share.
GAIN, FEWEST_CHECKS, MOST_CHECKS = 0.02, 4, 40
WEIGHT_DECAY = 0.2


class Trainer:
    def __init__(self, model: Model, processes: Processes | None = None) -> None:
        self._model, self._optimizer, self._processes = model, model.optimizer(), processes or Processes()
        self._rates = [group["lr"] for group in self._optimizer.param_groups]

    def improve(self, batches: Iterator[Examples], stage: Stage, check: Callable[[], float], every: int) -> int:
        """Trains while `check` still rises, and returns the number of steps."""
        history, step = [], 0
        for step, _ in enumerate(self._processes.in_step(stage.steps(MOST_CHECKS * every)), 1):
            self._step(next(batches), 1)
            if step % every == 0:
                history.append(self._processes.gather(check())[0])
                half = math.ceil(len(history) * 0.6)
                if len(history) >= FEWEST_CHECKS and max(history[half:]) <= (1 + GAIN) * max(history[:half]):
                    break
        return step

    def settle(self, batches: Iterator[Examples], stage: Stage, steps: float, rate: float = 1) -> None:
        for done in self._processes.in_step(stage.steps(steps)):
            self._step(next(batches), rate * (1 - done))

    def _step(self, examples: Examples, rate: float) -> None:
        for group, full in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * full
        if len(examples.answers):
            self._model.loss(examples).backward()  # type: ignore[no-untyped-call]
        self._processes.add_gradients(self._model.parameters())
        self._optimizer.step()
        self._optimizer.zero_grad()


def fit_network(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    rows: int,
    batch: int,
    progress: Iterator[float],
    rate: float,
) -> None:
    """Trains one of the small networks. `loss` takes the numbers of a batch's rows."""
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    batches = chain.from_iterable(torch.randperm(rows).tensor_split(-(-rows // batch)) for _ in count())
    network.train()
    for done in progress:
        optimizer.param_groups[0]["lr"] = rate * min(0.1 + 20 * done, 1 - done)
        optimizer.zero_grad()
        torch.autograd.backward(loss(next(batches)))
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimizer.step()
    network.eval()
