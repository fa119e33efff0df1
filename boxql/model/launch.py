"""Training at a user's request, in the user's own process."""

from collections.abc import Callable
from pathlib import Path

from boxql.model.card import ModelCard
from boxql.model.options import Progress, TrainingOptions
from boxql.store.folder import disk_errors, training_lock
from boxql.store.snapshot import newest
lazy from boxql.embed.train.distributed import Processes
lazy from boxql.model.train import assist, train


def train_folder(
    folder: Path, options: TrainingOptions, progress: Callable[[Progress], None], processes: Processes | None = None
) -> ModelCard:
    """Trains from scratch. The options are saved only once they have worked."""
    snapshot = newest(folder)
    with disk_errors(folder), training_lock(folder):
        card = train(folder, snapshot, options, progress=progress, processes=processes)
        options.save(folder)
    return card


def train_distributed(folder: Path, options: TrainingOptions, progress: Callable[[Progress], None]) -> ModelCard | None:
    """As one of the processes of torchrun. Only the first writes to its folder, and returns the model."""
    processes = Processes.join()
    if processes.rank == 0:
        return train_folder(folder, options, progress, processes)
    assist(newest(folder), options, processes)
    return None
