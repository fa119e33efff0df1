"""Runs the plan of each branch of a question over rows of ids.

Steps multiply a row's probability. Where several rows give one binding of the outputs, the likeliest counts.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pyoxigraph import NamedNode, Variable

from boxql import limits
from boxql.answer.question import Question
from boxql.answer.search.plan import Bind, Check, Domain, Hop, Step, plan
from boxql.answer.search.rows import Rows
from boxql.embed.boxes.intersection import intersects
from boxql.embed.evidence.statistics import domain
from boxql.embed.graph import Floats, Ids, places, row_keys
from boxql.embed.predict.beam_search import SUREST, Search
from boxql.embed.queries import VARIABLE, Queries
from boxql.embed.ranks import chunks
from boxql.errors import LimitExceeded
from boxql.grammar.dag import Branch, Slot
from boxql.model.vocabulary import Vocabulary

# Before the last step: how many predicted values a row goes on with, and how many predicted rows go on in all.
WIDTH, PREDICTED = 64, 1024
# If the context allows no more values than this, each gets the ranker's attention.
FEW = 256
# The branches of a union go this much deeper than TOP at once, which costs far less than a second search.
SPARE = 1000
# Rows that a search may hold at once.
HELD = 40 * limits.ROWS


@dataclass(frozen=True)
class Solver:
    search: Search
    vocabulary: Vocabulary
    question: Question
    allowed: Mapping[Variable, Ids]

    def solve(self, seeds: Rows) -> Rows:
        """The best predicted rows, in order."""
        question, top = self.question, self.question.top or limits.ROWS
        spare = SPARE // max(len(seeds), 1) if len(question.branches) > 1 else 0
        while True:
            parts = [
                self._run(branch, Rows(seeds.columns, seeds.log_p, seeds.branch + number), top + spare)
                for number, branch in enumerate(question.branches)
            ]
            rows = Rows.stack(parts, question.outputs)
            keys, stored = rows.keys(question.outputs), rows.log_p == 0
            # A row that is stored by another way has taken the place of one that counts, so look deeper.
            wasted = int(np.isin(keys[~stored], keys[stored]).sum())
            if wasted <= spare:
                rows = rows[~np.isin(keys, keys[stored])]
                return rows.likeliest(question.outputs).cut(top, question.per)
            spare = 4 * wasted

    def intersecting(self, seeds: Rows) -> int:
        """How many entities' boxes meet the box of the first query of some branch."""
        links, found = self.search.links, np.zeros(self.search.links.graph.entities, bool)
        for branch in self.question.branches:
            rows, (step, *later) = self.starts(branch, seeds), self.steps(branch)
            if isinstance(step, Domain):
                rows, step = self.domain(rows, step), later[0]
            if isinstance(step, Bind) and len(rows):
                everyone = torch.arange(len(found))[None]
                found |= intersects(links.model, self.queries(rows[:1], step), everyone)[0].numpy()
        return int(found.sum())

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
        if isinstance(predicate, NamedNode):
            return np.full(len(rows), 2 * self.vocabulary.predicates.ids[predicate] + hop.inverse)
        return 2 * rows.columns[predicate] + hop.inverse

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
                known = np.flatnonzero(self.search.links.facts[::2])
                rows = _crossed(rows, predicate, np.intersect1d(known, self.allowed.get(predicate, known)))
        return rows

    def domain(self, rows: Rows, step: Domain) -> Rows:
        links, variable, relations = self.search.links, step.source, self.relations(rows, step.hop)
        parts = [rows[:0].binding(variable, rows.branch[:0])]
        for relation in np.unique(relations):
            values = (
                self.allowed[variable]
                if variable in self.allowed
                else domain(links.graph, links.evidence.habits, relation)
            )
            parts.append(_crossed(rows[relations == relation], variable, values))
            _within_limit(sum(map(len, parts)))
        return Rows.stack(parts, [*rows.columns, variable])

    def _run(self, branch: Branch, rows: Rows, top: int) -> Rows:
        rows, steps = self.starts(branch, rows), self.steps(branch)
        for number, step in enumerate(steps, 1):
            if isinstance(step, Domain):
                rows = self.domain(rows, step)
                continue
            _within_limit(len(rows))
            if isinstance(step, Check):
                rows = rows.times(self._check(rows, step))
            elif step.target not in self.question.outputs and not _uses(steps[number:], step.target):
                rows = rows.times(self._exists(rows, step))
            elif number == len(steps):
                rows = self._bind(rows, step, top, last=True)
            else:
                rows = self._bind(rows, step, WIDTH, last=False)
            rows = rows[(rows.log_p >= self._floor) & (rows.log_p > -np.inf)]
        return rows

    @property
    def _floor(self) -> float:
        return math.log(self.question.minimum) if self.question.minimum > 0 else -math.inf

    def _answers(self, rows: Rows, step: Bind) -> Iterator[tuple[Rows, Queries, torch.Tensor, torch.Tensor]]:
        """For each batch of rows: their queries, every entity's log-probability, and which are candidates for sure."""
        entities, allowed = self.search.links.graph.entities, self.allowed.get(step.target)
        queries, barred = self.queries(rows, step), torch.ones(entities, dtype=torch.bool)
        few = torch.from_numpy(allowed)[None] if allowed is not None and len(allowed) <= FEW else None
        for batch in chunks(len(rows), entities, 64 if len(step.hops) == 1 else 8):
            reach = self.search.answers(queries[batch], None if few is None else few.expand(len(queries[batch]), -1))
            if allowed is not None:
                reach.log_p.masked_fill_(barred.index_fill_(0, torch.from_numpy(allowed), False), -math.inf)
            yield rows[batch], queries[batch], reach.log_p, reach.supported | (few is not None)

    def _bind(self, rows: Rows, step: Bind, top: int, *, last: bool) -> Rows:
        variables, question = [*rows.columns, step.target], self.question
        parts, size = [rows[:0].binding(step.target, rows.branch[:0])], 0
        for batch, queries, log_p, supported in self._answers(rows, step):
            row, entity = (log_p == 0).numpy().nonzero()
            parts.append(batch[row].binding(step.target, entity))
            log_p.numpy()[row, entity] = -np.inf
            best, entities = log_p.topk(max(1, min(top, int((log_p >= self._floor).sum(1).max()))))
            kept = best > -math.inf
            if (
                last
                and question.minimum > 0
                and not (sure := supported.gather(1, entities) | (best < self._floor)).all()
            ):
                kept &= sure | intersects(self.search.links.model, queries, entities)
            row, place = kept.numpy().nonzero()
            parts.append(batch[row].binding(step.target, entities.numpy()[row, place]).times(best.numpy()[row, place]))
            if (size := size + len(parts[-1]) + len(parts[-2])) > HELD:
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
        found = Rows.stack(parts, variables)
        return found if last else found.likeliest(variables).cut(max(PREDICTED, 4 * len(rows)), None)

    def _exists(self, rows: Rows, step: Bind) -> Floats:
        """The probability that the variable has some value."""
        found = [np.empty(0)]
        for _, _, log_p, _ in self._answers(rows, step):
            some = log_p.double().exp().neg().log1p().sum(1).expm1().neg().clamp(max=SUREST).log()
            found.append(some.masked_fill((log_p == 0).any(1), 0).numpy())
        return np.concatenate(found)

    def _check(self, rows: Rows, step: Check) -> Floats:
        """A fact is scored from both of its ends."""
        hop = Hop(step.edge, False)
        subjects, relations, objects = (
            self.entities(rows, hop.source),
            self.relations(rows, hop),
            self.entities(rows, hop.target),
        )
        return (self._facts(subjects, relations, objects) + self._facts(objects, relations ^ 1, subjects)) / 2

    def _facts(self, sources: Ids, relations: Ids, targets: Ids) -> Floats:
        """Facts that share a source and a relation are scored in one question, up to WIDTH at a time."""
        order = np.argsort(keys := row_keys(np.c_[sources, relations]), kind="stable")
        place = places(keys[order]) % WIDTH
        asked, first = np.cumsum(place == 0) - 1, order[place == 0]
        focus = np.zeros((len(first), place.max(initial=0) + 1), np.int64)
        focus[asked, place] = targets[order]
        queries, scores, found = (
            Queries.one_hop(sources[first], relations[first]),
            np.zeros(focus.shape),
            np.zeros(len(keys)),
        )
        for batch in chunks(len(first), self.search.links.graph.entities):
            wanted = torch.from_numpy(focus[batch])
            scores[batch] = self.search.answers(queries[batch], wanted).log_p.gather(1, wanted)
        found[order] = scores[asked, place]
        return found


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
