"""`boxql train`."""

import os
from pathlib import Path
from typing import Any

import click

from boxql.cli import options
from boxql.cli.status import describe_quality
from boxql.cli.terminal import progress_bar, say
lazy from boxql.model.card import ModelCard
lazy from boxql.model.launch import train_distributed, train_folder
lazy from boxql.model.options import TrainingOptions


@click.command()
@options.data
@options.training
def train(data: Path, **given: Any) -> None:
    """Learn to predict the graph's missing facts.

    It needs no option, and stops when it stops improving. Options are saved in the folder and govern later training.

    \b
    Examples:
      boxql train
      boxql train --budget 60
      torchrun --standalone --nproc-per-node 2 -m boxql train
    """
    if card := train_with_progress(data, training_options(data, given)):
        say(f"Trained model {card.version}. {describe_quality(card.quality)}")


def training_options(folder: Path, given: dict[str, Any]) -> TrainingOptions:
    """The folder's saved options, overridden by those given."""
    changes = {name: value for name, value in given.items() if value not in (None, ())}
    how = (TrainingOptions() if changes.pop("reset_options") else TrainingOptions.read(folder)).updated(**changes)
    how.method.heed(changes)
    return how


def train_with_progress(folder: Path, how: TrainingOptions) -> ModelCard | None:
    run = train_distributed if "TORCHELASTIC_RUN_ID" in os.environ else train_folder
    with progress_bar() as show:
        return run(folder, how, lambda progress: show(progress.stage.capitalize(), progress.done))
