"""Answers a query: straight from Oxigraph, or, with a hint, once its blocks have been lowered to plain SPARQL."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyoxigraph import QueryBoolean, QuerySolutions

from boxql.answer import guards
from boxql.answer.dataset import Dataset, Results
from boxql.answer.evaluator import Evaluator
from boxql.answer.explain import describe, milliseconds
from boxql.answer.lowering import Lowering, Report
from boxql.answer.models import TrainingOptions, current_model
from boxql.answer.syntax import check_without_hints, oxigraph_errors
from boxql.errors import FolderError, InvalidInput, LimitExceeded, NoModel
from boxql.grammar.order import order_by_confidence
from boxql.grammar.parser import Parsed, parse_query
from boxql.grammar.rules import check_blocks
from boxql.grammar.scope import is_changing, unused
from boxql.grammar.screen import is_plain
from boxql.grammar.spellings import can_hint, has_hint, hint_select, normalise
from boxql.grammar.tree import Tree, body, children, find, invalid, write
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
    reports: tuple[Report, ...] = field(default=(), repr=False)


class Engine:
    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        self.folder, self.settings = folder, settings

    @cached_property
    def predictors(self) -> "Predictors":
        """Imports torch, so it is touched only when a block is lowered."""
        from boxql.answer.predictor import Predictors

        return Predictors(self.folder)

    def query(self, snapshot: Snapshot, query: Query) -> Answer:
        parsed = None if is_plain(query.text) and not query.approx else self._parse(query)
        if parsed and query.approx and can_hint(parsed.tree):
            return self._hinted(snapshot, query, parsed, whole=True)
        if parsed and has_hint(parsed.tree):
            return self._hinted(snapshot, query, parsed)
        answer = self._exact(snapshot, query, parsed)
        if self.settings.fallback and isinstance(answer.results, QuerySolutions):
            return self._fall_back(snapshot, query, parsed, answer.results)
        return answer

    def explain(self, snapshot: Snapshot, query: Query) -> dict[str, Any]:
        """Runs the query, and tells how it went in place of its results."""
        start = time.perf_counter()
        answer = self.query(snapshot, query)
        with oxigraph_errors():
            rows = (
                int(bool(answer.results))
                if isinstance(answer.results, QueryBoolean)
                else sum(1 for _ in answer.results)
            )
        end = time.perf_counter()
        predicting = sum(report.seconds for report in answer.reports)
        return {
            "model": answer.model,
            "blocks": [describe(report) for report in answer.reports],
            "notices": list(answer.notices),
            "rows": rows,
            "milliseconds": {
                "blocks": milliseconds(predicting),
                "rest": milliseconds(end - start - predicting),
                "total": milliseconds(end - start),
            },
        }

    def guard(self, update: Parsed) -> None:
        """Refuses an update before any of it runs, and readies its blocks for `where`."""
        guards.check_addresses(update.tree, self.settings.allow_service)
        if has_hint(update.tree):
            normalise(update.tree)
            check_blocks(update.tree)
            guards.check_writes(update.tree, TrainingOptions.read(self.folder).excluded)

    def where(self, snapshot: Snapshot, operation: Tree, query: Query) -> Answer:
        """The solutions of the WHERE of an update operation that has passed `guard`."""
        try:
            return self._lowered(snapshot, query, operation, "SELECT * ", body(operation))
        except SyntaxError as error:
            # Its line and column are those of the rewritten text.
            raise invalid(
                body(operation), f"Oxigraph does not take this WHERE: {error.msg.partition(': ')[2]}"
            ) from None

    def _parse(self, query: Query) -> Parsed:
        parsed = parse_query(query.text, query.base)
        guards.check_addresses(parsed.tree, self.settings.allow_service)
        return parsed

    def _exact(self, snapshot: Snapshot, query: Query, parsed: Parsed | None) -> Answer:
        dataset = self._dataset(snapshot, query, parsed.tree if parsed else None)
        try:
            with oxigraph_errors():
                results = dataset.run(snapshot.store, query.text, query.base)
        except InvalidInput:
            # Where Lark finds the fault too, it has the clearer words for it.
            parse_query(query.text, query.base)
            raise
        return Answer(results, cacheable=not parsed or _is_repeatable(parsed.tree))

    def _hinted(self, snapshot: Snapshot, query: Query, parsed: Parsed, *, whole: bool = False) -> Answer:
        check_without_hints(snapshot.store, parsed, query.base)
        if whole:
            hint_select(parsed.tree)
        normalise(parsed.tree)
        check_blocks(parsed.tree)
        order_by_confidence(parsed.tree)
        with oxigraph_errors():
            # Every IRI is written in full, so the prologue is left behind.
            return self._lowered(
                snapshot, replace(query, base=parsed.names.base), parsed.tree, "", *children(parsed.tree)[1:]
            )

    def _lowered(self, snapshot: Snapshot, query: Query, form: Tree, start: str, *parts: Tree) -> Answer:
        evaluator = Evaluator(snapshot.store, self._dataset(snapshot, query, form), query.base, unused(form))
        if not find(form, "block"):
            return Answer(evaluator.run(start + write(*parts)))
        if not (card := current_model(self.folder)):
            raise NoModel("APPROX needs a model, and this folder has none yet. `boxql train` makes one")
        lowering = Lowering(
            evaluator, partial(self.predictors.at, snapshot), TrainingOptions.read(self.folder).excluded
        )
        lowering.lower(form)
        return Answer(
            evaluator.run(start + write(*parts, replacing=lowering.lowered)),
            tuple(dict.fromkeys(notice for report in lowering.reports for notice in report.notices)),
            lowering.model or card.version,
            _is_repeatable(form),
            tuple(lowering.reports),
        )

    def _fall_back(self, snapshot: Snapshot, query: Query, parsed: Parsed | None, probe: QuerySolutions) -> Answer:
        """Answers as SELECT APPROX if there is no row even without LIMIT and OFFSET. Reading the probe uses it up."""
        with oxigraph_errors():
            has_rows = next(probe, None) is not None
        exact = self._exact(snapshot, query, parsed)
        if has_rows or not can_hint((parsed := parsed or self._parse(query)).tree):
            return exact
        if children(parsed.tree, "slice"):
            unsliced = write(*(part for part in children(parsed.tree) if part.data not in ("slice", "order_by")))
            with oxigraph_errors():
                solutions = self._dataset(snapshot, query, parsed.tree).run(snapshot.store, unsliced, query.base)
                if isinstance(solutions, QuerySolutions) and next(solutions, None) is not None:
                    return exact
        try:
            guessed = self._hinted(snapshot, query, parsed, whole=True)
        except (NoModel, LimitExceeded, FolderError) as error:
            return replace(exact, notices=(f"No stored row, and no prediction either: {error}",), cacheable=False)
        if not any(report.dags for report in guessed.reports):
            return replace(exact, notices=guessed.notices)
        return replace(guessed, notices=("No stored row, so this was answered as SELECT APPROX", *guessed.notices))

    def _dataset(self, snapshot: Snapshot, query: Query, form: Tree | None) -> Dataset:
        stated = Dataset.requested(query.default_graphs, query.named_graphs) or (form and Dataset.written(form))
        if stated or not self.settings.union_default_graph:
            return stated or Dataset()
        return Dataset.union_without(snapshot.store, TrainingOptions.read(self.folder).excluded)


def _is_repeatable(tree: Tree) -> bool:
    return not is_changing(tree) and not find(tree, "service")
