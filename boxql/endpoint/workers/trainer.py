"""The trainer: a process for one training run, which gives way to queries."""

import os

from boxql.answer.models import TrainingOptions
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.store.snapshot import newest

# It gets a tenth of a core that queries also want. At the lowest priority, a busy server would never catch up.
NICENESS = 10


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.data

    def start(self) -> None:
        os.nice(NICENESS)

    def handle(self, resume: bool, emit: Emit) -> None:
        from boxql.answer.training import train

        train(self._folder, newest(self._folder), TrainingOptions.read(self._folder), resume=resume, progress=emit)


if __name__ == "__main__":
    work(Trainer)
