"""Training at a user's request, in the user's own process."""

from collections.abc import Callable
from pathlib import Path

from boxql.answer.models import ModelCard, Progress, TrainingOptions
from boxql.store.folder import disk_errors, training_lock
from boxql.store.snapshot import newest


def train_folder(folder: Path, options: TrainingOptions, progress: Callable[[Progress], None]) -> ModelCard:
    """Trains from scratch. The options are saved only once they have worked."""
    snapshot = newest(folder)
    with disk_errors(folder), training_lock(folder):
        from boxql.answer.training import train

        card = train(folder, snapshot, options, progress=progress)
        options.save(folder)
    return card
