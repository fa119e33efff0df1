"""The card that names a folder's serving model, and the switch to a new one. Imports no torch."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from boxql.errors import FolderError, InvalidInput, NoModel
from boxql.model.options import TrainingOptions
from boxql.store.folder import sync, write_atomically

CARD = "card.json"
# Raise it when the arrays of a model or their meaning change. The server then trains a new model by itself.
FORMAT = 5
OTHER_RELEASE = "The model is from another release of boxql. Run `boxql train`: the RDF and the options are kept"


@dataclass(frozen=True)
class ModelCard:
    path: Path
    store_version: str
    quality: dict[str, Any]
    options: TrainingOptions

    @property
    def version(self) -> str:
        return self.path.name

    def follows(self, options: TrainingOptions) -> bool:
        """Whether it was trained with the options that decide what a model says."""
        return (self.options.learning, self.options.missing_rate) == (options.learning, options.missing_rate)

    def save(self) -> None:
        """Makes this the serving model, by one rename."""
        fields = {
            "format": FORMAT,
            "version": self.version,
            "store_version": self.store_version,
            "quality": self.quality,
        }
        write_atomically(self.path.parent / CARD, json.dumps({**fields, "options": asdict(self.options)}))


def serving_model(folder: Path) -> ModelCard:
    try:
        card = json.loads((folder / "models" / CARD).read_bytes())
        if "format" not in card or card["format"] != FORMAT:
            raise NoModel(OTHER_RELEASE)
        options = TrainingOptions.of(card["options"])
        return ModelCard(folder / "models" / card["version"], card["store_version"], card["quality"], options)
    except FileNotFoundError, ValueError, TypeError, KeyError, InvalidInput:
        raise NoModel("Predictions need a model, and there is none yet. `boxql train` makes one") from None


def current_model(folder: Path) -> ModelCard | None:
    """None also if its card is unreadable or of another release, so that a new one gets trained."""
    try:
        return serving_model(folder)
    except NoModel:
        return None


@contextmanager
def unpublished(folder: Path) -> Iterator[Path]:
    """A place for the files of a new model. It goes again unless the model is published."""
    previous, path = current_model(folder), folder / "models" / secrets.token_hex(8)
    _prune(folder, previous)
    try:
        path.mkdir(parents=True)
        yield path
    except OSError as error:
        raise FolderError(f"The model could not be saved in {folder}: {error}") from None
    finally:
        _prune(folder, previous)


def publish(card: ModelCard) -> ModelCard:
    """Switches to a model whose files are all written."""
    for path in (*card.path.iterdir(), card.path):
        sync(path)
    card.save()
    return card


def _prune(folder: Path, previous: ModelCard | None) -> None:
    """The previous model stays, since a reader may be opening it just now."""
    kept = {card.path for card in (previous, current_model(folder)) if card}
    with suppress(OSError):
        for path in (folder / "models").iterdir():
            if path.is_dir() and path not in kept:
                shutil.rmtree(path, ignore_errors=True)
