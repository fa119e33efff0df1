"""The trainer: a process for one training run, which gives way to queries."""

import importlib
import os

from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.model.options import TrainingOptions
from boxql.store.snapshot import newest
lazy from boxql.model.train import train

# It gets a tenth of a core that queries also want. At the lowest priority, a busy server would never catch up.
NICENESS = 10


class Trainer:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._folder, self._emit = settings.data, emit

    def start(self) -> None:
        os.nice(NICENESS)
        # What the libraries take by themselves does not count towards the memory limit.
        importlib.import_module("boxql.model.train")

    def handle(self, resume: bool) -> None:
        options = TrainingOptions.read(self._folder)
        train(self._folder, newest(self._folder), options, resume=resume, progress=self._emit)


if __name__ == "__main__":
    work(Trainer)
