"""Turns a pattern into its sources of candidates: one for each query DAG and graph."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from boxql import limits
from boxql.answer.blocks.anchors import CHEAP, Anchors, Table
from boxql.answer.blocks.candidates import Candidates
from boxql.answer.blocks.conditions import ExactCondition
from boxql.answer.blocks.doubts import Doubts
from boxql.answer.blocks.predicted import Row, picker
from boxql.answer.dataset import GraphName
from boxql.answer.evaluator import Evaluator, Solution
from boxql.grammar.block import Block
from boxql.grammar.conditions import Condition, conditions
from boxql.grammar.context import Context, remainder_sections
from boxql.grammar.hint import MINIMUM, Hint
from boxql.grammar.negation import Negation, negations
from boxql.grammar.patterns import Patterns
from boxql.grammar.translation import Dag, Translation, translate
from boxql.grammar.tree import Path, Replacements, group, make, word
from boxql.model.schema.restrictions import derived

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictor


@dataclass(frozen=True)
class Sources:
    """Of one block, and of the patterns that it negates. `exact` collects why a pattern is not predicted."""

    block: Block
    predictors: Mapping[GraphName | None, Predictor]
    evaluator: Evaluator
    lowered: Replacements
    count_boxes: bool
    exact: list[tuple[str, str]] = field(default_factory=list)
    _negated: dict[tuple[int, tuple[str, ...]], list[Dag]] = field(default_factory=dict)

    @cached_property
    def negations(self) -> dict[int, Negation]:
        return {id(negation.element): negation for negation in negations(self.block.tree)}

    def translation(self, supplied: Set[str], listed: Set[str]) -> Translation:
        """The context binds the variables `supplied`, and writes out the values of those that are `listed`."""
        block = self.block
        late = {*block.hint.added, *filter(None, [block.graph_variable])}
        found = self._translated(block.path, set(block.columns), supplied, listed | {block.hint.per or ""}, late)
        for number, negation in self.negations.items():
            self._negated_dags(number, negation.shared)
        return found

    def candidates(self, dags: list[Dag], around: Context, outside: Anchors, doubts: Doubts) -> Iterator[Candidates]:
        for dag in dags:
            inside = remainder_sections(dag.remainder, self.block.graph, self.block.hint.added)
            anchors = Anchors(self.evaluator, [*outside.sections, *inside], self.lowered)
            seeds = anchors.seeds(dag, self.block.hint.per)
            for graph, predictor in self.predictors.items():
                tests = (
                    self._tests(dag.conditions, graph, doubts),
                    self._tests(self._screens(dag, around), graph, doubts),
                )
                yield Candidates(self.block, dag, graph, predictor, anchors, seeds, doubts, *tests, self.count_boxes)

    def negated(self, number: int, graph: GraphName | None, given: Table) -> dict[Solution, Row]:
        """The best predicted row of a negation's pattern for each row that is given, if it has one."""
        negation, found = self.negations[number], dict[Solution, Row]()
        if graph not in self.predictors or (negation.element.data == "minus" and not given.variables):
            return found
        for dag in self._negated_dags(number, given.variables):
            for start in range(0, len(given.rows), limits.ANCHORS):
                some = replace(given, rows=given.rows[start : start + limits.ANCHORS])
                for row in self._negated_rows(negation, dag, graph, some):
                    found[row.terms] = max(found.get(row.terms, row), row, key=lambda row: row.confidence)
        return found

    def _negated_rows(self, negation: Negation, dag: Dag, graph: GraphName | None, given: Table) -> list[Row]:
        seeded = tuple(name for name in given.variables if name in dag.outputs)
        seeds = Table(seeded, [*dict.fromkeys(map(picker(given.variables, seeded), given.rows))], listed=False)
        # Where an exact part of the pattern needs further variables, only likely values of those are tried on it.
        is_open = len(seeded) < len(dag.outputs)
        hint = Hint(None, None, MINIMUM * is_open, next(self.evaluator.fresh), None)
        block = Block(negation.path, hint, None, given.variables, is_distinct=True)
        sections = [*remainder_sections(dag.remainder, None, set(given.variables) - set(seeded))]
        anchors, doubts = Anchors(self.evaluator.within(graph), sections, self.lowered), Doubts(self.negated)
        tests = self._tests(dag.conditions, graph, doubts), self._tests(dag.screens, graph, doubts)
        others = given if seeded != given.variables else None
        source = Candidates(block, dag, None, self.predictors[graph], anchors, [seeds], doubts, *tests, given=others)
        return source.ask(limits.ROWS if is_open else len(seeds.rows), CHEAP, None).rows

    def _negated_dags(self, number: int, given: tuple[str, ...]) -> list[Dag]:
        if (number, given) not in self._negated:
            path, known = (*self.block.path[:-1], *self.negations[number].path), set(given)
            self._negated[number, given] = self._translated(path, known, known, known, known).dags
        return self._negated[number, given]

    def _translated(
        self, path: Path, used: Set[str], supplied: Set[str], listed: Set[str], late: Set[str]
    ) -> Translation:
        if not (predictors := self.predictors.values()):
            return Translation([], False)
        patterns = Patterns(
            path[-1],
            self.evaluator.fresh,
            lambda term: any(predictor.knows(term) for predictor in predictors),
            lambda term: any(predictor.knows_predicate(term) for predictor in predictors),
            lambda term: any(predictor.knows_predicate(derived(term)) for predictor in predictors),
            lambda verb, value: any(predictor.knows_category(verb, value) for predictor in predictors),
            path,
        )
        found = translate(patterns, used, supplied, listed, late)
        self.exact.extend(patterns.exact)
        return found

    def _screens(self, dag: Dag, around: Context) -> list[Condition]:
        """The patterns about one output, in the block or beside it, which spare the search for the next."""
        block, beside = self.block, around.around[-1].elements
        if len(dag.outputs) < 2 or len(beside) < 2:
            return dag.screens
        edge = make("edge", *(word("VAR", name) for name in dag.outputs))
        late = {*block.columns, *block.hint.added}.difference(dag.outputs)
        outer = conditions(group(edge if element is block.tree else element for element in beside), late)
        inner = {screen.variable for screen in dag.screens}
        return [*dag.screens, *(screen for screen in outer if screen.variable not in inner)]

    def _tests(self, some: Sequence[Condition], graph: GraphName | None, doubts: Doubts) -> dict[str, ExactCondition]:
        return {each.variable: ExactCondition(each, graph, self.evaluator, self.lowered, doubts) for each in some}
