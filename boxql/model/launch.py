"""Training at a user's request, in the user's own process."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from boxql.model.card import ModelCard
from boxql.model.options import Progress, TrainingOptions
from boxql.store.folder import disk_errors, training_lock
from boxql.store.snapshot import newest

if TYPE_CHECKING:
    from boxql.embed.train.distributed import Team


def train_folder(
    folder: Path, options: TrainingOptions, progress: Callable[[Progress], None], team: "Team | None" = None
) -> ModelCard:
    """Trains from scratch. The options are saved only once they have worked."""
    snapshot = newest(folder)
    with disk_errors(folder), training_lock(folder):
        from boxql.model.train import train

        card = train(folder, snapshot, options, progress=progress, team=team)
        options.save(folder)
    return card


def train_in_team(folder: Path, options: TrainingOptions, progress: Callable[[Progress], None]) -> ModelCard | None:
    """As one of the processes of torchrun. Only the first writes to its folder, and returns the model."""
    from boxql.embed.train.distributed import Team
    from boxql.model.train import assist

    team = Team.join()
    if team.rank == 0:
        return train_folder(folder, options, progress, team)
    assist(newest(folder), options, team)
    return None
