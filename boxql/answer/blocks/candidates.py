"""Asks the model for one query DAG in one graph, and passes its rows through what stays exact in the block."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, product, repeat
from typing import TYPE_CHECKING, cast

from pyoxigraph import Variable

from boxql import limits
from boxql.answer.blocks.anchors import Anchors, Table
from boxql.answer.blocks.doubts import Capture, Doubts, Way
from boxql.answer.blocks.predicted import Row, picker, row_number, rows_table
from boxql.answer.blocks.restrictions import predict
from boxql.answer.blocks.stored import groups_using
from boxql.answer.dataset import GraphName, Term
from boxql.answer.evaluator import Evaluator, Solution
from boxql.answer.question import Condition, Entity, Question
from boxql.grammar.block import Block
from boxql.grammar.scope import binds, mentions
from boxql.grammar.translation import Dag, has_constant
from boxql.grammar.tree import find, write

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictor

Share = Term | None
"""The value of the PER variable, for which TOP counts. Without PER all rows have the share None."""


@dataclass(frozen=True)
class Batch:
    """Rows over the block's columns. For a share in `horizons` the model has more, at that confidence or below."""

    rows: list[Row]
    horizons: dict[Share, float]
    intersecting: int


@dataclass(frozen=True)
class Candidates:
    """For the pattern of a negation, the rows that are `given` stand to its left."""

    block: Block
    dag: Dag
    graph: GraphName | None
    predictor: Predictor
    anchors: Anchors
    seeds: list[Table]
    doubts: Doubts
    conditions: Mapping[str, Condition]
    screens: Mapping[str, Condition]
    count_boxes: bool = False
    given: Table | None = None
    stored: Set[Solution] = frozenset()  # the block's stored keys, if they have been fetched. No row has one

    @property
    def evaluator(self) -> Evaluator:
        return self.anchors.evaluator

    @property
    def per(self) -> str | None:
        return self.block.hint.per if self.block.hint.top is not None else None

    @property
    def shares(self) -> int:
        """How many shares one question covers, as far as is known before it is asked."""
        tables = (table for table in self.seeds if self.per in table.variables)
        return max((len({row[t.variables.index(self.per or "")] for row in t.rows}) for t in tables), default=1) or 1

    @property
    def is_blind(self) -> bool:
        """Whether shares are decided by the exact remainder, so that the model cannot count them."""
        return self.per not in self._variables and self.per in binds(self.dag.remainder)

    @cached_property
    def _variables(self) -> tuple[str, ...]:
        graph = self.block.graph_variable
        return (*self.dag.outputs, graph) if graph and graph not in self.dag.outputs else self.dag.outputs

    def ask(self, depth: int, width: int, shares: Set[Share] | None) -> Batch:
        """Up to `depth` rows for each of `shares`, or for all. The context narrows by up to `width` values."""
        question = self._question(depth, width, shares)
        if not question.seeds or not all(question.allowed.values()):
            return Batch([], {}, 0)
        found = predict(self.predictor, question)
        solutions: list[Solution] = [*found.rows]
        if len(self._variables) > len(self.dag.outputs):
            solutions = [(*terms, self.graph) for terms in solutions]
        rows = list(map(Row, solutions, found.confidences, repeat(found.witness), count()))
        horizons = self._horizons(rows, depth)
        if self.block.graph_variable in self.dag.outputs:
            rows = [row for row in rows if row.terms[self._variables.index(self.block.graph or "")] == self.graph]
        rows = self._project(rows) if self.dag.is_whole and not self.given else self._complete(rows)
        if self.stored:
            key = picker(self.block.columns, self.block.keys)
            rows = [row for row in rows if key(row.terms) not in self.stored]
        return Batch(rows, horizons, found.intersecting)

    def _question(self, depth: int, width: int, shares: Set[Share] | None) -> Question:
        seeded = [name for table in self.seeds for name in table.variables]
        seeds: Iterator[Solution] = (tuple(chain(*rows)) for rows in product(*(table.rows for table in self.seeds)))
        if not seeded and not all(map(has_constant, self.dag.branches)):
            width = min(width, limits.ANCHORS)  # The model takes allowed values for anchors when it has no others.
        tables = self.anchors.singles((name for name in self.dag.outputs if name not in seeded), width)
        allowed = {table.variables[0]: {row[0] for row in table.rows} for table in tables}
        if shares is not None and self.per in seeded:
            seeds = (seed for seed in seeds if seed[seeded.index(self.per)] in shares)
        elif shares is not None and self.per in self.dag.outputs:
            allowed[self.per] = set(shares)
        # Many rows may lead to one key, and where that is stored, they would all be in vain.
        keys = self.block.keys if self.stored and len(self.block.keys) == 1 else ()
        # PER steers where the search starts. It does so also without TOP, on which no confidence may depend.
        per = self.block.hint.per
        return Question(
            branches=tuple(self.dag.branches),
            outputs=tuple(map(_variable, self.dag.outputs)),
            seeded=tuple(map(_variable, seeded)),
            seeds=[cast(tuple[Entity, ...], seed) for seed in seeds if all(isinstance(term, Entity) for term in seed)],
            allowed={_variable(name): {t for t in terms if isinstance(t, Entity)} for name, terms in allowed.items()},
            conditions={_variable(name): condition for name, condition in self.conditions.items()},
            screens={_variable(name): screen for name, screen in self.screens.items()},
            taken={_variable(key): {term for (term,) in self.stored if isinstance(term, Entity)} for key in keys},
            minimum=self.block.hint.minimum,
            top=depth,
            per=_variable(per) if per in self.dag.outputs else None,
            count_boxes=self.count_boxes,
        )

    def _horizons(self, rows: list[Row], depth: int) -> dict[Share, float]:
        if self.per not in self._variables:
            return {None: rows[-1].confidence} if len(rows) >= depth else {}
        column = self._variables.index(self.per)
        shares = [row.terms[column] for row in rows]
        counts = Counter(shares)
        return {share: row.confidence for share, row in zip(shares, rows, strict=True) if counts[share] >= depth}

    def _project(self, rows: list[Row]) -> list[Row]:
        if self._variables == self.block.columns:
            return rows
        pick = picker(self._variables, self.block.columns)
        return [row._replace(terms=pick(row.terms)) for row in rows]

    def _complete(self, rows: list[Row]) -> list[Row]:
        """Runs the remainder with the rows standing where the edges stood, so that SPARQL's scopes and order hold."""
        if not rows:
            return []
        hint, remainder, number = self.block.hint, self.dag.remainder, next(self.evaluator.fresh)

        def table(variables: list[str], evidence: bool = False) -> str:
            pick = picker(self._variables, variables)
            some = [row._replace(terms=pick(row.terms)) for row in rows]
            return rows_table(self.evaluator, variables, some, hint, evidence=evidence, numbered=number)

        graph = [name for name in self._variables if name not in self.dag.outputs]
        replacing = {id(edges): table([*sorted(mentions(edges)), *graph]) for edges in find(remainder, "edge")}
        for group in groups_using(remainder, set(hint.added)):
            replacing[id(group.children[0])] = "{ " + table([], hint.evidence in mentions(group))
        if given := self.given:
            for group in remainder, *groups_using(remainder, set(given.variables) - set(self.dag.outputs)):
                replacing[id(group.children[0])] = "{ " + self.evaluator.table(given.variables, given.rows)
        capture, own = Capture(remainder, self.evaluator.fresh), [number, *self.block.columns]
        pattern = write(remainder, replacing=replacing | capture.replacing)
        ways: dict[Solution, list[Way]] = defaultdict(list)
        for solution in self.evaluator.within(self.graph).distinct([*own, *capture.columns], pattern):
            ways[solution[: len(own)]].append(capture.way(solution[len(own) :], self.graph))
        passed = [rows[row_number(solution[0])]._replace(terms=solution[1:]) for solution in ways]
        if not capture.columns:
            return passed
        return [row for row in self.doubts.discounted(passed, [*ways.values()]) if row.confidence >= hint.minimum]


def _variable(name: str) -> Variable:
    return Variable(name[1:])
