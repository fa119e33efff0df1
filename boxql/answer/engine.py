"""Answers a query: straight from Oxigraph, or, with a hint, once its blocks have been lowered to plain SPARQL."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pyoxigraph import QuerySolutions

from boxql.answer.dataset import OWN_DATASET, UNION_DATASET, Dataset, Results, evaluation_errors
from boxql.answer.query import Query
from boxql.answer.workarounds.screen import needs_rewriting
from boxql.errors import FolderError, LimitExceeded, NoModel
from boxql.grammar.screen import is_plain
from boxql.model.options import TrainingOptions
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import VERDICTS
lazy from boxql.answer import guards
lazy from boxql.answer.blocks.lowering import Lowering
lazy from boxql.answer.evaluator import Evaluator
lazy from boxql.answer.explain import explanation
lazy from boxql.answer.predictor import Predictors
lazy from boxql.answer.syntax import check_without_hints, reason, refusal
lazy from boxql.answer.trace import Trace
lazy from boxql.grammar.faults import find_fault
lazy from boxql.grammar.order import order_by_confidence
lazy from boxql.grammar.parser import Parsed, parse_query
lazy from boxql.grammar.rules import check_blocks
lazy from boxql.grammar.scope import is_changing, unused
lazy from boxql.grammar.spellings import can_hint, has_hint, hint_select, normalise
lazy from boxql.grammar.tree import Tree, body, child, children, find, invalid, write
lazy from boxql.model.card import serving_model

if TYPE_CHECKING:
    from boxql.answer.blocks.lowering import Report


@dataclass(frozen=True)
class EngineSettings:
    union_default_graph: bool = False
    allow_service: tuple[str, ...] = ()
    fallback: bool = False


class Answer(NamedTuple):
    """Read the results on the thread that asked. `model` is the version that predicted, if any did."""

    results: Results
    notices: tuple[str, ...] = ()
    model: str | None = None
    cacheable: bool = True
    reports: tuple[Report, ...] = ()
    trace: str | None = None

    @property
    def confidences(self) -> frozenset[str]:
        return frozenset(report.block.hint.confidence for report in self.reports)


class Engine:
    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        self.folder, self.settings = folder, settings

    @cached_property
    def predictors(self) -> Predictors:
        """Imports torch, so it is touched only when a block is lowered."""
        return Predictors(self.folder)

    def query(self, snapshot: Snapshot, query: Query) -> Answer:
        parsed = None if is_plain(query.text) and not query.approx else self._parse(query)
        if parsed and query.approx and can_hint(parsed.tree):
            return self._hinted(snapshot, query, parsed, whole=True)
        if parsed and has_hint(parsed.tree):
            return self._hinted(snapshot, query, parsed)
        answer = self._exact(snapshot, query, parsed)
        return self._fall_back(snapshot, query, parsed, answer) if self.settings.fallback else answer

    def explain(self, snapshot: Snapshot, query: Query) -> dict[str, Any]:
        """Runs the query, and tells how it went in place of its results."""
        start = time.perf_counter()
        answer = self.query(snapshot, query._replace(count_boxes=True))
        told = explanation(answer.results, answer.reports, start)
        return {"model": answer.model, "notices": [*answer.notices], **told}

    def guard(self, update: Parsed) -> None:
        """Refuses an update before any of it runs, and readies its blocks for `where`."""
        guards.check_addresses(update.tree, self.settings.allow_service)
        if has_hint(update.tree):
            normalise(update.tree)
            check_blocks(update.tree)
            guards.check_writes(update.tree, TrainingOptions.read(self.folder).excluded)

    def where(self, snapshot: Snapshot, operation: Tree, query: Query) -> Answer:
        """The solutions of the WHERE of an update operation that has passed `guard`."""
        evaluator = self._evaluator(snapshot, query, operation)
        try:
            if not find(operation, "block"):
                return Answer(evaluator.run(f"SELECT * {write(body(operation))}"))
            lowering = self._lower(snapshot, query, evaluator, operation)
            return _answer(lowering, f"SELECT * {write(body(operation), replacing=lowering.lowered)}", cacheable=False)
        except SyntaxError as error:
            find_fault(operation)
            raise invalid(body(operation), f"in this WHERE: {reason(error)}") from None

    def _parse(self, query: Query) -> Parsed:
        parsed = parse_query(query.text, query.base)
        guards.check_addresses(parsed.tree, self.settings.allow_service)
        return parsed

    def _exact(self, snapshot: Snapshot, query: Query, parsed: Parsed | None) -> Answer:
        dataset = self._dataset(snapshot, query, parsed.tree if parsed else None)
        try:
            if needs_rewriting(query.text, dataset, wide := snapshot.commit.wide):
                results = Evaluator(snapshot.store, dataset, query.base, wide=frozenset(wide)).run(query.text)
            else:
                results = dataset.run(snapshot.store, query.text, query.base)
        except SyntaxError as error:
            raise refusal(error, query.text, query.base) from None
        return Answer(results, cacheable=not parsed or _is_repeatable(parsed.tree))

    def _hinted(self, snapshot: Snapshot, query: Query, parsed: Parsed, *, whole: bool = False) -> Answer:
        tree = parsed.tree
        check_without_hints(parsed, query.base)
        if whole:
            hint_select(tree)
        normalise(tree)
        check_blocks(tree)
        cacheable = _is_repeatable(tree)
        evaluator = self._evaluator(snapshot, query._replace(base=parsed.names.base), tree)
        try:
            lowering = self._lower(snapshot, query, evaluator, tree)
            # Sorting a mere scan of the store would keep its first page waiting for its last.
            if child(tree, "order_by") or not all(report.is_scan for report in lowering.reports):
                order_by_confidence(tree)
            trace = lowering.trace.project(tree) if lowering.trace else None
            _prologue, *parts = children(tree)
            answer = _answer(lowering, write(*parts, replacing=lowering.lowered), cacheable=cacheable)
            return answer._replace(trace=trace)
        except SyntaxError as error:
            find_fault(tree)
            raise invalid(find(tree, "block")[0], f"with the variables of the hint: {reason(error)}") from None

    def _lower(self, snapshot: Snapshot, query: Query, evaluator: Evaluator, form: Tree) -> Lowering:
        card = serving_model(self.folder)
        excluded = TrainingOptions.read(self.folder).excluded
        lowering = Lowering(evaluator, partial(self.predictors.at, snapshot), excluded, card.version, query.count_boxes)
        lowering.trace = Trace() if query.trace else None
        lowering.lower(form)
        return lowering

    def _fall_back(self, snapshot: Snapshot, query: Query, parsed: Parsed | None, exact: Answer) -> Answer:
        """Answers a SELECT as SELECT APPROX if it has no row even without its LIMIT and OFFSET."""
        if not can_hint((parsed := parsed or self._parse(query)).tree):
            return exact
        # Results can be read only once. Without its order, this second run ends at the first row.
        probe = write(*(part for part in children(parsed.tree) if part.data not in ("slice", "order_by")))
        if _has_row(self._exact(snapshot, query._replace(text=probe), parsed).results):
            return exact
        try:
            guessed = self._hinted(snapshot, query, parsed, whole=True)
        except (NoModel, LimitExceeded, FolderError) as error:
            return exact._replace(notices=(f"No stored row, and no prediction either: {error}",), cacheable=False)
        if not any(report.dags for report in guessed.reports):
            return exact._replace(notices=guessed.notices, cacheable=guessed.cacheable)
        return guessed._replace(notices=("No stored row, so this was answered as SELECT APPROX", *guessed.notices))

    def _evaluator(self, snapshot: Snapshot, query: Query, form: Tree) -> Evaluator:
        dataset = self._dataset(snapshot, query, form)
        return Evaluator(snapshot.store, dataset, query.base, unused(form), frozenset(snapshot.commit.wide))

    def _dataset(self, snapshot: Snapshot, query: Query, form: Tree | None) -> Dataset:
        stated = Dataset.requested(query.default_graphs, query.named_graphs) or (form and Dataset.written(form))
        is_union = stated == UNION_DATASET if stated else self.settings.union_default_graph
        if is_union:
            return Dataset.union_without(snapshot.store, TrainingOptions.read(self.folder).excluded | VERDICTS)
        return stated or OWN_DATASET


def _answer(lowering: Lowering, text: str, *, cacheable: bool) -> Answer:
    notices = dict.fromkeys(notice for report in lowering.reports for notice in report.notices)
    results = lowering.evaluator.run(text)
    return Answer(results, tuple(notices), lowering.model, cacheable, tuple(lowering.reports))


def _has_row(results: Results) -> bool:
    """Uses the results up."""
    with evaluation_errors():
        return isinstance(results, QuerySolutions) and next(results, None) is not None


def _is_repeatable(tree: Tree) -> bool:
    return not is_changing(tree) and not find(tree, "service")
