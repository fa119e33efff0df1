"""The trainer: a process for one training run, which gives way to everything else."""

import os

from boxql.answer.models import TrainingOptions
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.store.snapshot import newest

LOWEST_PRIORITY = 19


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.data

    def start(self) -> None:
        os.nice(LOWEST_PRIORITY)

    def handle(self, resume: bool, emit: Emit) -> None:
        from boxql.answer.training import train

        train(self._folder, newest(self._folder), TrainingOptions.read(self._folder), resume=resume, progress=emit)


if __name__ == "__main__":
    work(Trainer)
