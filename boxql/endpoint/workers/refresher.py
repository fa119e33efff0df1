"""The refresher: a process for one look at the sources, which gives way to queries."""

import os
from pathlib import Path

from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.trainer import NICENESS
from boxql.sources.refresh import Look, Sources
from boxql.store.snapshot import newest


class Looker:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._folder = settings.data

    def start(self) -> None:
        os.nice(NICENESS)

    def handle(self, job: tuple[Sources, Path]) -> Look:
        sources, directory = job
        return sources.look(newest(self._folder), directory)


if __name__ == "__main__":
    work(Looker)
