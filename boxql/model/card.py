"""The card that names a folder's serving model, and the switch to a new one. Imports no torch."""

import json
import secrets
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from boxql.errors import FolderError, InvalidInput, NoModel
from boxql.model.options import TrainingOptions
from boxql.store.folder import sync, write_atomically

CARD = "card.json"
# Raise it when the arrays of a model or their meaning change. The server then trains a new model by itself.
FORMAT = 3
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
    except (FileNotFoundError, ValueError, TypeError, KeyError, InvalidInput):
        raise NoModel("Predictions need a model, and there is none yet. `boxql train` makes one") from None


def current_model(folder: Path) -> ModelCard | None:
    """None also if its card is unreadable or of another release, so that a new one gets trained."""
    try:
        return serving_model(folder)
    except NoModel:
        return None


def publish(
    folder: Path, write: Callable[[Path], None], store_version: str, quality: dict[str, Any], options: TrainingOptions
) -> ModelCard:
    """Has a new model written, and switches to it."""
    previous = current_model(folder)
    card = ModelCard(folder / "models" / secrets.token_hex(8), store_version, quality, options)
    try:
        card.path.mkdir(parents=True)
        write(card.path)
        for path in (*card.path.iterdir(), card.path):
            sync(path)
        card.save()
    except OSError as error:
        shutil.rmtree(card.path, ignore_errors=True)
        raise FolderError(f"The model could not be saved in {folder}: {error}") from None
    # The previous model stays, since a reader may be opening it just now.
    for path in card.path.parent.iterdir():
        if path.is_dir() and path not in (card.path, previous and previous.path):
            shutil.rmtree(path, ignore_errors=True)
    return card
