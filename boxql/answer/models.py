"""The models of a data folder, and the options that they are trained with. Imports no torch."""

import json
import math
import re
import secrets
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from pyoxigraph import NamedNode

from boxql.embed.papers.method import Method
from boxql.errors import FolderError, InvalidInput
from boxql.store.folder import sync, write_atomically

PREDICTIONS_GRAPH = NamedNode("urn:boxql:predictions")
CARD = "card.json"
SERVING_MODELS = ("box", "box-paper")


@dataclass(frozen=True)
class Progress:
    stage: str
    done: float


@dataclass(frozen=True)
class TrainingOptions:
    budget: float | None = None
    seed: int = 0
    device: str = "auto"
    model: str = Method.model
    readout: str = Method.readout
    score: str = Method.score
    missing_rate: float = 0.1
    exclude_graphs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 < self.budget < math.inf:
            raise InvalidInput(f"--budget must be a positive number of seconds, not {self.budget}")
        if not 0 < self.missing_rate < 1:
            raise InvalidInput(f"--missing-rate must lie between 0 and 1, not {self.missing_rate}")
        if not 0 <= self.seed < 2**63:
            raise InvalidInput(f"--seed must be a whole number from 0 up, not {self.seed}")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise InvalidInput(f"--device must be auto, cpu, cuda or cuda:N, not {self.device!r}")
        if self.model not in SERVING_MODELS:
            raise InvalidInput(f"--model must be {' or '.join(SERVING_MODELS)}, not {self.model!r}")
        Method(self.model, self.readout, self.score)
        for graph in self.exclude_graphs:
            try:
                NamedNode(graph)
            except ValueError as error:
                raise InvalidInput(f"--exclude-graph needs an absolute IRI, not {graph!r}: {error}") from None

    @property
    def learning(self) -> tuple[str, frozenset[NamedNode]]:
        """What is learned, and from what. Training cannot go on from a model that differs in this."""
        return str(self.method), self.excluded

    @property
    def method(self) -> Method:
        return Method(self.model, self.readout, self.score)

    @property
    def excluded(self) -> frozenset[NamedNode]:
        return frozenset({PREDICTIONS_GRAPH, *map(NamedNode, self.exclude_graphs)})

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        return cls(**{**fields, "exclude_graphs": tuple(fields["exclude_graphs"])})

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / "training.json"
        try:
            return cls.of(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError, KeyError) as error:
            raise FolderError(f"{path} is damaged ({error}). Delete it, and give the training options again") from None

    def save(self, folder: Path) -> None:
        write_atomically(folder / "training.json", json.dumps(asdict(self)))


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
        fields = {"version": self.version, "store_version": self.store_version, "quality": self.quality}
        write_atomically(self.path.parent / CARD, json.dumps({**fields, "options": asdict(self.options)}))


def current_model(folder: Path) -> ModelCard | None:
    """The serving model. None also if its card is unreadable, so that a new one gets trained."""
    try:
        card = json.loads((folder / "models" / CARD).read_bytes())
        options = TrainingOptions.of(card["options"])
        return ModelCard(folder / "models" / card["version"], card["store_version"], card["quality"], options)
    except (FileNotFoundError, ValueError, TypeError, KeyError, InvalidInput):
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
