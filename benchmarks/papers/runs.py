"""Runs on one thread and a budget of CPU time, each saved as it ends. And their tables."""

import argparse
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.papers.splits import Split
from boxql.embed.baselines.published import Batches, Published, fit
from boxql.embed.budget import Budget
from boxql.embed.evaluation.contender import Contender
from boxql.embed.method import Method
from boxql.embed.train.pipeline import learn
from boxql.embed.train.run import Options, Run
from boxql.model.methods import untrained_boxes

Result = dict[str, Any]


@dataclass(frozen=True)
class Runs:
    data: Path
    results: Path
    only: str
    scale: float

    @classmethod
    def from_arguments(cls, description: str | None) -> Self:
        parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
        parser.add_argument("data", type=Path, help="the folder of the graphs")
        parser.add_argument("--results", type=Path, default=Path("build/papers"), help="runs found here are not redone")
        parser.add_argument("--only", default="", metavar="REGEX", help="do only the runs with such a name")
        parser.add_argument("--scale", type=float, default=1, help="multiplies every budget")
        torch.set_num_threads(1)
        return cls(**vars(parser.parse_args()))

    def result(self, name: str, budget: float, run: Callable[[float], Result]) -> Result | None:
        """None if the run is neither saved nor asked for."""
        budget *= self.scale
        path = self.results / f"{name} {budget:g}s.json".replace(" ", "_")
        if not path.exists():
            if not re.search(self.only, name):
                return None
            torch.manual_seed(0)
            self.results.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({"budget": budget, **run(budget)}))
        result: Result = json.loads(path.read_text())
        return result


@contextmanager
def cpu_clock(seconds: float, result: Result) -> Iterator[Budget]:
    """Training counts CPU time in place of wall time, so that other work on the machine does not shorten it."""
    start = time.process_time()
    with patch("boxql.embed.budget.time", SimpleNamespace(monotonic=time.process_time)):
        yield Budget(start + seconds, lambda stage, done: None)
    result["seconds"] = time.process_time() - start


def train_box(split: Split, seconds: float) -> tuple[Contender, Result]:
    """On links alone and with no schema, which is all that the published models see."""
    result: Result = {}
    holdout, options = split.holdout(), Options(0, torch.device("cpu"), missing_odds=1 / 9)
    with cpu_clock(seconds, result) as budget:
        learned = learn(Run(holdout, None, options, partial(untrained_boxes, Method(), split.is_a)), budget).learned
    return Contender.searching(learned.search(holdout.full, None), learned.boxes), result


def train_published(model: Published, split: Split, seconds: float, batches: Batches | None = None) -> Result:
    result: Result = {}
    with cpu_clock(seconds, result) as budget:
        result["history"] = fit(model, split.holdout(), budget, np.random.default_rng(0), batches)
    return result


def spent(result: Result) -> str:
    return f"{result['seconds']:.0f} of {result['budget']:g}"
