"""Answers a query: straight from Oxigraph, or, with a hint, after its blocks have been filled with predicted rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boxql.answer import guards
from boxql.answer.dataset import Dataset, Results
from boxql.answer.models import TrainingOptions
from boxql.errors import InvalidInput
from boxql.grammar.parser import Parsed, parse_query
from boxql.grammar.screen import is_plain
from boxql.grammar.tree import Tree, children, find, write
from boxql.store.snapshot import Snapshot

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictors


@dataclass(frozen=True)
class EngineSettings:
    union_default_graph: bool = False
    allow_service: tuple[str, ...] = ()
    fallback: bool = False


@dataclass(frozen=True)
class Query:
    """`approx` asks for a SELECT to be answered as SELECT APPROX."""

    text: str
    default_graphs: tuple[str, ...] = ()
    named_graphs: tuple[str, ...] = ()
    base: str | None = None
    approx: bool = False


@dataclass(frozen=True)
class Answer:
    """Read the results on the thread that asked. `model` is the version that predicted, if any did."""

    results: Results
    notices: tuple[str, ...] = ()
    model: str | None = None
    cacheable: bool = True


class Engine:
    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        self.folder, self.settings = folder, settings

    @cached_property
    def predictors(self) -> "Predictors":
        from boxql.answer.predictor import Predictors

        return Predictors(self.folder)

    def query(self, snapshot: Snapshot, query: Query) -> Answer:
        parsed = (
            None
            if is_plain(query.text) and not self.settings.union_default_graph
            else parse_query(query.text, query.base)
        )
        if parsed:
            self.guard(parsed)
        dataset = self._dataset(snapshot, query, parsed and parsed.tree)
        try:
            results = dataset.run(snapshot.store, query.text, query.base)
        except SyntaxError as error:
            parse_query(query.text, query.base)
            raise InvalidInput(re.sub(r"^error at (\d+):(\d+)", r"Error at line \1, column \2", str(error))) from None
        except (ValueError, RuntimeError) as error:
            raise InvalidInput(str(error)) from None
        return Answer(
            results, cacheable=not parsed or not (guards.is_changing(parsed.tree) or find(parsed.tree, "service"))
        )

    def explain(self, snapshot: Snapshot, query: Query) -> dict[str, Any]:
        raise NotImplementedError

    def guard(self, parsed: Parsed) -> None:
        guards.check_addresses(parsed.tree, self.settings.allow_service)

    def where(self, snapshot: Snapshot, operation: Tree, query: Query) -> Answer:
        text = f"SELECT * {write(children(operation)[-1])}"
        return Answer(self._dataset(snapshot, query, operation).run(snapshot.store, text, query.base))

    def _dataset(self, snapshot: Snapshot, query: Query, form: Tree | None) -> Dataset:
        stated = Dataset.requested(query.default_graphs, query.named_graphs) or (form and Dataset.written(form))
        if stated or not self.settings.union_default_graph:
            return stated or Dataset()
        return Dataset.union_without(snapshot.store, TrainingOptions.read(self.folder).excluded)
