"""The options that a folder's models are trained with. Imports no torch."""

import json
import math
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pyoxigraph import NamedNode

from boxql.embed.method import Method
from boxql.errors import FolderError, InvalidInput
from boxql.store.folder import write_atomically
from boxql.store.verdicts import REJECTED

PREDICTIONS_GRAPH = NamedNode("urn:boxql:predictions")
AUTO = "auto"
SERVING_MODELS = ("box", "box-paper")
NEEDS_TEXT = "--text-model needs sentence-transformers: pip install 'boxql[text]'"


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
    missing_rate: float | str = AUTO
    exclude_graphs: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    text_model: str | None = None

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 < self.budget < math.inf:
            raise InvalidInput(f"--budget must be a positive number of seconds, not {self.budget}")
        if self.missing_rate != AUTO and (isinstance(self.missing_rate, str) or not 0 < self.missing_rate < 1):
            raise InvalidInput(f"--missing-rate must be auto, or lie between 0 and 1, not {self.missing_rate}")
        if not 0 <= self.seed < 2**63:
            raise InvalidInput(f"--seed must be a whole number from 0 up, not {self.seed}")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise InvalidInput(f"--device must be auto, cpu, cuda or cuda:N, not {self.device!r}")
        if self.model not in SERVING_MODELS:
            raise InvalidInput(f"--model must be {' or '.join(SERVING_MODELS)}, not {self.model!r}")
        Method(self.model, self.readout, self.score)
        for option, iris in (("--exclude-graph", self.exclude_graphs), ("--label", self.labels)):
            for iri in iris:
                try:
                    NamedNode(iri)
                except ValueError as error:
                    raise InvalidInput(f"{option} needs an absolute IRI, not {iri!r}: {error}") from None

    @property
    def learning(self) -> tuple[str, frozenset[NamedNode], str | None]:
        """What is learned, and from what. Training cannot go on from a model that differs in this."""
        return str(self.method), self.excluded, self.text_model

    @property
    def stated_rate(self) -> float | None:
        return None if isinstance(self.missing_rate, str) else self.missing_rate

    @property
    def method(self) -> Method:
        return Method(self.model, self.readout, self.score)

    @cached_property
    def excluded(self) -> frozenset[NamedNode]:
        return frozenset({PREDICTIONS_GRAPH, *map(NamedNode, self.exclude_graphs)})

    def learns_from(self, graph: object) -> bool:
        return graph not in self.excluded and graph != REJECTED

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        given: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in dict(fields).items()}
        return cls(**given)

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / "training.json"
        try:
            return cls.of(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError, KeyError) as error:
            raise FolderError(f"{path} is damaged ({error}). Delete it, and give the training options again") from None

    def updated(self, **given: Any) -> Self:
        """A graph that is excluded stays so: it may hold guesses, which would be learned from as facts."""
        given["exclude_graphs"] = tuple(dict.fromkeys([*self.exclude_graphs, *given.get("exclude_graphs", ())]))
        if "text_model" in given:
            given["text_model"] = _text_model(given["text_model"])
        return replace(self, **given)

    def save(self, folder: Path) -> None:
        write_atomically(folder / "training.json", json.dumps(asdict(self)))


def _text_model(given: str | Path | None) -> str | None:
    """A folder is saved by its whole path, since later training may start elsewhere. An empty name is no model."""
    if not given:
        return None
    if not find_spec("sentence_transformers"):
        raise InvalidInput(NEEDS_TEXT)
    if (folder := Path(given)).is_dir():
        return str(folder.resolve())
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", str(given)):
        raise InvalidInput(f"--text-model needs a folder or the name of a model, and {str(given)!r} is neither")
    return str(given)
