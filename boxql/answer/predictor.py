"""Predicts on one dataset of one snapshot, with terms in place of ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from pyoxigraph import Literal, NamedNode, Variable

from boxql.answer.question import Entity, Predictions, Question
from boxql.answer.search.conditions import Except, OnIds
from boxql.answer.search.plan import one_tree
from boxql.answer.search.rows import Rows
from boxql.answer.search.solver import Solver
from boxql.answer.search.witness import Explainer
from boxql.embed.graph import Flags, Ids, ascending
from boxql.embed.predict.beam_search import BeamSearch
from boxql.model.card import serving_model
from boxql.model.live import LiveModel
from boxql.model.options import TrainingOptions
from boxql.model.vocabulary import GraphName, Numbering, Vocabulary
from boxql.model.wording import Wording
from boxql.store.snapshot import Snapshot


@dataclass(frozen=True)
class Predictor:
    version: str
    search: BeamSearch
    vocabulary: Vocabulary
    wording: Wording

    def knows(self, entity: Entity) -> bool:
        """Whether it has a link or a literal in this dataset."""
        return _id(self.vocabulary.entities, self.search.links.present, entity) >= 0

    def knows_predicate(self, predicate: NamedNode) -> bool:
        return _id(self.vocabulary.predicates, self.search.links.graph.counts, predicate) >= 0

    def knows_category(self, predicate: NamedNode | None, value: Literal) -> bool:
        """Whether the value is in this dataset, and the predicate, if there is one, has categories for values."""
        return (predicate is None or predicate in self.vocabulary.categories.ids) and self.knows(value)

    def predict(self, question: Question) -> Predictions:
        question = _as_one_search(question)
        predicates = {edge.predicate for branch in question.branches for edge in branch}

        def ids(variable: Variable, terms: Iterable[Entity]) -> Ids:
            return self.predicates(terms) if variable in predicates else self.entities(terms)

        columns = {
            name: ids(name, (seed[place] for seed in question.seeds)) for place, name in enumerate(question.seeded)
        }
        seeds = Rows.seeds(columns, len(question.seeds))
        for column in columns.values():
            seeds.log_p[column < 0] = -np.inf
        seeds = seeds[seeds.log_p == 0]
        allowed = {name: ascending(ids(name, terms)) for name, terms in question.allowed.items()}
        for variable in allowed.keys() & columns.keys():
            seeds = seeds[np.isin(seeds.columns[variable], allowed[variable])]
        solver = self._solver(self._answerable(question), allowed)
        rows = solver.solve(seeds) if solver.question.branches else Rows.seeds({}, 0)
        terms = [
            map(
                (self.vocabulary.predicates if name in predicates else self.vocabulary.entities).terms.__getitem__,
                column.tolist(),
            )
            for name, column in rows.columns.items()
        ]
        explainer = Explainer(solver, self.wording)
        return Predictions(
            rows=list(zip(*terms, strict=True)) if terms else [()] * len(rows),
            confidences=np.exp(rows.log_p.clip(min=-700)).clip(min=question.minimum).tolist(),
            witness=lambda number: explainer.witness(rows[number : number + 1]),
            intersecting=solver.intersecting(seeds) if question.count_boxes else 0,
        )

    def _answerable(self, question: Question) -> Question:
        """Without the branches that name a term with no link in this dataset."""
        branches = tuple(
            branch
            for branch in question.branches
            if all(self.knows_predicate(edge.predicate) for edge in branch if isinstance(edge.predicate, NamedNode))
            and all(
                isinstance(end, Variable) or self.knows(end) for edge in branch for end in (edge.subject, edge.object)
            )
        )
        return replace(question, branches=branches)

    def _solver(self, question: Question, allowed: Mapping[Variable, Ids]) -> Solver:
        def known(terms: Iterable[Entity]) -> Ids:
            return ascending(self.entities(terms))

        terms = self.vocabulary.entities.terms
        conditions = {
            name: OnIds(each, terms, None if each.allowed is None else known(each.allowed), weighs=True)
            for name, each in question.conditions.items()
        }
        screens = {name: OnIds(each, terms, None, weighs=False) for name, each in question.screens.items()}
        taken = {name: Except(known(some)) for name, some in question.taken.items()}
        return Solver(self.search, self.search.links, self.vocabulary, question, allowed, conditions, screens, taken)

    def entities(self, terms: Iterable[Entity]) -> Ids:
        return np.fromiter(map(partial(_id, self.vocabulary.entities, self.search.links.present), terms), np.int64)

    def predicates(self, terms: Iterable[Entity]) -> Ids:
        known = partial(_id, self.vocabulary.predicates, self.search.links.graph.counts)
        return np.fromiter(map(known, terms), np.int64)


def _as_one_search(question: Question) -> Question:
    """Seeds that are the answers of a tree are scored in one search from its anchors, and not in one search each."""
    if len(question.seeded) != 1 or question.seeded != question.outputs:
        return question
    (target,), branches = question.seeded, question.branches
    if all(len(branch) == 1 for branch in branches) or not all(one_tree(branch, target) for branch in branches):
        return question
    values = {term for (term,) in question.seeds}
    allowed = {**question.allowed, target: values.intersection(question.allowed.get(target, values))}
    top = len(values) if question.per else question.top
    return replace(question, seeded=(), seeds=((),), allowed=allowed, top=top, per=None)


def _id(numbering: Numbering[Any], counts: Ids | Flags, term: Entity) -> int:
    """-1 for a term that has no id, or no fact."""
    number = numbering.ids.get(term, len(counts))
    return number if number < len(counts) and counts[number] else -1


class Predictors:
    """Follows a folder's serving model and its store."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, Lock()
        self._live: LiveModel | None = None

    def at(self, snapshot: Snapshot, graphs: frozenset[GraphName] | None) -> Predictor:
        """`None` stands for all graphs. Those that are excluded from training never count."""
        card, options = serving_model(self._folder), TrainingOptions.read(self._folder)
        with self._lock:
            if not self._live or self._live.version != card.version:
                self._live = LiveModel(card)
            live = self._live
            search = live.search(snapshot, graphs, options.excluded)

        def visible(graph: GraphName) -> bool:
            return options.learns_from(graph) and (graphs is None or graph in graphs)

        vocabulary = live.saved.vocabulary
        wording = Wording(
            snapshot, vocabulary, visible, options.labels, live.saved.text.table if live.saved.text else 1
        )
        return Predictor(card.version, search, vocabulary, wording)
