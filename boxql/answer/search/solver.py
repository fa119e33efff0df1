"""Runs the plan of each branch of a question over rows of ids.

Steps multiply a row's probability. Where several rows give one binding of the outputs, the likeliest counts.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from pyoxigraph import NamedNode, Variable

from boxql import limits
from boxql.answer.question import Question
from boxql.answer.search.conditions import Except, OnIds
from boxql.answer.search.plan import Bind, Check, Domain, Hop, Step, one_tree, plan
from boxql.answer.search.rows import Rows
from boxql.embed.columns import taken
from boxql.embed.graph import Flags, Floats, Ids, ascending, rank_in_group
from boxql.embed.predict.beam_search import Answers, BeamSearch, Condition
from boxql.embed.predict.link_predictor import ENTAILED, SUREST, LinkPredictor
from boxql.embed.queries import VARIABLE, Queries, Shape
from boxql.errors import LimitExceeded
from boxql.grammar.dag import Branch, Edge, Slot
from boxql.model.vocabulary import Vocabulary

# Before the last step: how many predicted values a row goes on with, and how many predicted rows go on in all.
WIDTH, PREDICTED = 64, 1024
# The branches of a union go this much deeper than TOP at once, which costs far less than a second search.
SPARE = 20
# A bound is lowered by this factor, so that rounding loses no row that ties with it.
SLACK = 0.999
# Rows that a search may hold at once.
HELD = 40 * limits.ROWS
# Queries that go to the search at once: of one hop, and of more, whose stored answers can be many.
HOPS_AT_ONCE, TREES_AT_ONCE = 64, 8


@dataclass(frozen=True)
class Solver:
    search: BeamSearch
    links: LinkPredictor
    vocabulary: Vocabulary
    question: Question
    allowed: Mapping[Variable, Ids]
    conditions: Mapping[Variable, OnIds]
    screens: Mapping[Variable, OnIds]
    taken: Mapping[Variable, Except]

    def solve(self, seeds: Rows) -> Rows:
        """The best predicted rows, in order."""
        question, top = self.question, self.question.top or limits.ROWS
        if len(question.branches) > 1 and len(question.outputs) == 1 and not (question.seeded or self.conditions):
            trees = [tree for branch in question.branches if (tree := one_tree(branch, *question.outputs))]
            if len(trees) == len(question.branches):
                return self._any_tree(trees, seeds, top).likeliest(question.outputs).cut(top, question.per)
        spare = SPARE // max(len(seeds), 1) if len(question.branches) > 1 else 0
        while True:
            parts = [
                self._run(branch, replace(seeds, branch=seeds.branch + number), top + spare)
                for number, branch in enumerate(question.branches)
            ]
            rows = Rows.stack(parts, question.outputs)
            keys, stored = rows.keys(question.outputs), rows.stored
            # A row that is stored by another way has taken the place of one that counts, so look deeper.
            wasted = int(np.isin(keys[~stored], keys[stored]).sum())
            if wasted <= spare:
                rows = rows[~np.isin(keys, keys[stored])]
                return rows.likeliest(question.outputs).cut(top, question.per)
            spare = 4 * wasted

    def intersecting(self, seeds: Rows) -> int:
        """How many entities' boxes meet the box of the first query of some branch."""
        found = np.empty(0, np.int64)
        for branch in self.question.branches:
            rows, (step, *later) = self.starts(branch, seeds), self.steps(branch)
            if isinstance(step, Domain):
                rows, step = self.domain(rows, step), later[0]
            if isinstance(step, Bind) and len(rows):
                found = np.union1d(found, self.search.intersecting(self.queries(rows[:1], step)))
        return len(found)

    def steps(self, branch: Branch) -> list[Step]:
        question = self.question
        bound = {*question.seeded, *(edge.predicate for edge in branch if isinstance(edge.predicate, Variable))}
        return list(plan(branch, bound, set(question.outputs), {question.per} if question.per else set(self.allowed)))

    def entities(self, rows: Rows, slot: Slot) -> Ids:
        return (
            rows.columns[slot] if isinstance(slot, Variable) else np.full(len(rows), self.vocabulary.entities.ids[slot])
        )

    def relations(self, rows: Rows, hop: Hop) -> Ids:
        predicate = hop.edge.predicate
        if isinstance(predicate, Variable):
            return 2 * rows.columns[predicate] + hop.inverse
        assert isinstance(predicate, NamedNode)
        return np.full(len(rows), 2 * self.vocabulary.predicates.ids[predicate] + hop.inverse)

    def facts(self, rows: Rows, edge: Edge) -> Ids:
        predicates = self.relations(rows, Hop(edge, False)) // 2
        return np.stack([self.entities(rows, edge.subject), predicates, self.entities(rows, edge.object)], 1)

    def queries(self, rows: Rows, step: Bind) -> Queries:
        anchors = np.full((len(rows), len(step.hops) + 1), VARIABLE)
        for node, hop in enumerate(step.hops, 1):
            if node not in step.shape:
                anchors[:, node] = self.entities(rows, hop.source)
        return Queries(step.shape, anchors, np.stack([self.relations(rows, hop) for hop in step.hops], 1))

    def starts(self, branch: Branch, rows: Rows) -> Rows:
        """Gives each free predicate every value that it may have."""
        for predicate in dict.fromkeys(edge.predicate for edge in branch):
            if isinstance(predicate, Variable) and predicate not in rows.columns:
                known = np.flatnonzero(self.links.graph.counts)
                rows = _crossed(rows, predicate, np.intersect1d(known, self.allowed.get(predicate, known)))
        return rows

    def domain(self, rows: Rows, step: Domain) -> Rows:
        variable, relations = step.source, self.relations(rows, step.hop)
        parts = [rows[:0].binding(variable, rows.branch[:0])]
        for relation in np.unique(relations):
            values = self.allowed[variable] if variable in self.allowed else self.links.domain(relation)
            parts.append(_crossed(rows[relations == relation], variable, values))
            _within_limit(sum(map(len, parts)))
        return Rows.stack(parts, [*rows.columns, variable])

    def _any_tree(self, trees: list[Bind], seeds: Rows, top: int) -> Rows:
        """The usual union. Trees of one shape go in one batch, which passes over what any tree has stored."""
        target, minimum, alike = trees[0].target, self.question.minimum, defaultdict[Shape, list[int]](list)
        for number, tree in enumerate(trees):
            alike[tree.shape].append(number)
        batches = []
        for shape, numbers in alike.items():
            each = [self.queries(seeds, trees[number]) for number in numbers]
            batches.append(Queries(shape, np.vstack([q.anchors for q in each]), np.vstack([q.relations for q in each])))
        stored = ascending(np.concatenate([*map(self.search.stored, batches)]))
        search, parts = replace(self.search, conditions={0: Except(stored)}), []
        for queries, numbers in zip(batches, alike.values(), strict=True):
            found = search.answers(queries, top, minimum, self.allowed.get(target))
            found = taken(found, found.confidence >= minimum)
            parts.append(
                Rows({target: found.entity}, np.log(found.confidence), found.stored, np.take(numbers, found.query))
            )
        return Rows.stack(parts, [target])

    def _run(self, branch: Branch, rows: Rows, top: int) -> Rows:
        rows, steps = self.starts(branch, rows), self.steps(branch)
        for number, step in enumerate(steps, 1):
            if isinstance(step, Domain):
                rows = self._meeting(self.domain(rows, step), step.source)
                continue
            _within_limit(len(rows))
            if isinstance(step, Check):
                rows = rows.times(*self._check(rows, step))
            elif step.target not in self.question.outputs and not _uses(steps[number:], step.target):
                rows = rows.times(*self._exists(rows, step))
            elif number == len(steps):
                rows = self._bind(rows, step, top, last=True)
            else:
                rows = self._bind(rows, step, WIDTH, last=False)
            rows = rows[(rows.log_p >= self._floor) & (rows.log_p > -np.inf)]
        return rows

    @property
    def _floor(self) -> float:
        return math.log(self.question.minimum) if self.question.minimum > 0 else -math.inf

    def _meeting(self, rows: Rows, variable: Variable) -> Rows:
        if not (condition := self.conditions.get(variable) or self.screens.get(variable)):
            return rows
        rows = rows[condition.passes(rows.columns[variable])]
        return rows.times(condition.chances(rows.columns[variable]), True)

    def _answers(self, rows: Rows, step: Bind, top: int, minimum: float, *, screened: bool = False) -> Answers:
        nodes = enumerate([step.target, *(hop.source for hop in step.hops)])
        conditions: dict[int, Condition] = {
            node: self.conditions[name]
            for node, name in nodes
            if node in step.shape and isinstance(name, Variable) and name in self.conditions
        }
        if screened and step.target in self.screens:
            conditions[0] = self.screens[step.target]
        elif step.target in self.taken:
            conditions[0] = self.taken[step.target]
        allowed = self.allowed.get(step.target, conditions[0].allowed if 0 in conditions else None)
        search = replace(self.search, conditions=conditions) if conditions else self.search
        return search.answers(self.queries(rows, step), top, minimum, allowed)

    def _bind(self, rows: Rows, step: Bind, top: int, *, last: bool) -> Rows:
        variables, question = [*rows.columns, step.target], self.question
        parts, size = [rows[:0].binding(step.target, rows.branch[:0])], 0
        # Once there are enough rows, only what can beat the last of them is looked for.
        least, is_bounded = question.minimum, last and question.per is None and len(rows) > 1 and top <= PREDICTED
        leaders = parts[0]
        for batch in _batches(self._by_promise(rows, step) if is_bounded else rows, step, starts_small=is_bounded):
            if not len(batch := batch[batch.stored | (np.exp(batch.log_p) >= least)]):
                continue
            minimum = min(least / np.exp(batch.log_p.max()), 1) if least else 0
            found = self._answers(batch, step, top, minimum, screened=not last)
            best = rank_in_group(found.query, np.where(found.stored, 0, found.confidence)) < top
            found = taken(found, found.stored | best & (found.confidence >= minimum))
            parts.append(batch[found.query].binding(step.target, found.entity).times(found.confidence, found.stored))
            if is_bounded:
                leaders = Rows.stack([leaders, parts[-1][~parts[-1].stored]], variables).likeliest(question.outputs)[
                    :top
                ]
                least = max(least, SLACK * math.exp(leaders.log_p[-1]) if len(leaders) == top else 0)
            if (size := size + len(parts[-1])) > HELD:
                parts = [
                    Rows.stack(parts, variables)
                    .likeliest(question.outputs if last else variables)
                    .cut(top if last else PREDICTED, question.per)
                ]
                if (size := len(parts[0])) > HELD // 2:
                    raise LimitExceeded(
                        f"This block has more than {HELD // 2:,} rows to search. "
                        "Give it a smaller TOP or a higher MIN, or narrow it."
                    )
        bound = Rows.stack(parts, variables)
        return bound if last else bound.likeliest(variables).cut(max(PREDICTED, 4 * len(rows)), None)

    def _by_promise(self, rows: Rows, step: Bind) -> Rows:
        """Those first that are likely, and likely to lack the step's first fact."""
        hop = next(hop for node, hop in enumerate(step.hops, 1) if node not in step.shape)
        gaps = self.links.gaps(self.entities(rows, hop.source), self.relations(rows, hop))
        return rows[np.argsort(-rows.log_p - np.log(gaps), kind="stable")]

    def _exists(self, rows: Rows, step: Bind) -> tuple[Floats, Flags]:
        """The probability that the variable has some value, and whether it has a stored one."""
        found, stored = [np.empty(0)], [np.empty(0, bool)]
        for batch in _batches(rows, step):
            answers = self._answers(batch, step, WIDTH, 0)
            with np.errstate(divide="ignore"):
                some = -np.expm1(np.bincount(answers.query, np.log1p(-answers.confidence), len(batch)))
            stored.append(np.bincount(answers.query, answers.stored, len(batch)) > 0)
            is_entailed = np.bincount(answers.query, answers.confidence == ENTAILED, len(batch)) > 0
            found.append(np.where(stored[-1], some, some.clip(max=np.where(is_entailed, ENTAILED, SUREST))))
        return np.concatenate(found), np.concatenate(stored)

    def _check(self, rows: Rows, step: Check) -> tuple[Floats, Flags]:
        facts = self.facts(rows, step.edge)
        found, new = np.ones(len(facts)), ~self.links.is_stored(facts)
        found[new] = self.links.confidence(facts[new])
        return found, ~new


def _batches(rows: Rows, step: Bind, *, starts_small: bool = False) -> Iterator[Rows]:
    size = HOPS_AT_ONCE if len(step.hops) == 1 else TREES_AT_ONCE
    starts = [0] * starts_small + [*range(TREES_AT_ONCE * starts_small, len(rows), size)]
    return (rows[start:stop] for start, stop in pairwise([*starts, len(rows)]))


def _uses(steps: Sequence[Step], variable: Variable) -> bool:
    edges = (
        edge
        for step in steps
        for edge in (
            [hop.edge for hop in step.hops]
            if isinstance(step, Bind)
            else [step.edge if isinstance(step, Check) else step.hop.edge]
        )
    )
    return any(variable in (edge.subject, edge.object) for edge in edges)


def _crossed(rows: Rows, variable: Variable, values: Ids) -> Rows:
    _within_limit(len(rows) * len(values))
    return rows.crossed(variable, values)


def _within_limit(anchors: int) -> None:
    if anchors > limits.ANCHORS:
        raise LimitExceeded(
            f"This block would predict from {anchors:,} bindings, and the limit is {limits.ANCHORS:,} anchors. "
            "Narrow it with a constant, VALUES or an exact pattern."
        )
