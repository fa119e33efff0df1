"""Tests the values that a search finds for a variable against the exact patterns about it."""

from collections.abc import Sequence, Set
from functools import cached_property
from typing import cast

from boxql.answer.blocks.anchors import Anchors
from boxql.answer.blocks.doubts import Capture, Doubts, Way
from boxql.answer.dataset import GraphName
from boxql.answer.evaluator import Evaluator
from boxql.answer.question import Entity
from boxql.grammar.conditions import Condition
from boxql.grammar.context import remainder_sections
from boxql.grammar.tree import Replacements, children, write

# A join with more values than this passes enough of the search's own candidates, and is not fetched whole.
_FETCHED = 1024


class ExactCondition:
    """Each value is tested once."""

    def __init__(
        self, condition: Condition, graph: GraphName | None, evaluator: Evaluator, lowered: Replacements, doubts: Doubts
    ) -> None:
        self._variable, self._pattern, self._joins = condition.variable, condition.pattern, condition.joins
        self._graph, self._evaluator, self._lowered, self._doubts = graph, evaluator.within(graph), lowered, doubts
        self._capture = Capture(self._pattern, evaluator.fresh)
        self._ways: dict[Entity, list[Way]] = {}

    @cached_property
    def allowed(self) -> Set[Entity] | None:
        if not self._joins:
            return None
        anchors = Anchors(self._evaluator, list(remainder_sections(self._pattern, None, ())), self._lowered)
        tables = anchors.singles([self._variable], _FETCHED)
        return {term for (term,) in tables[0].rows if isinstance(term, Entity)} if tables else None

    @property
    def passed(self) -> list[Entity]:
        return [term for term, ways in self._ways.items() if ways]

    def passes(self, terms: Sequence[Entity]) -> list[bool]:
        if new := [term for term in terms if term not in self._ways]:
            table, capture = self._evaluator.table([self._variable], [*zip(new)]), self._capture
            replacing = {**self._lowered, **capture.replacing, id(children(self._pattern)[0]): table}
            self._ways |= {term: [] for term in new}
            pattern = write(self._pattern, replacing=replacing)
            for solution in self._evaluator.distinct([self._variable, *capture.columns], pattern):
                self._ways[cast(Entity, solution[0])].append(capture.way(solution[1:], self._graph))
        return [bool(self._ways[term]) for term in terms]

    def chances(self, terms: Sequence[Entity]) -> list[float]:
        if not self._capture.columns:
            return [1.0] * len(terms)
        return self._doubts.chances([self._ways[term] for term in terms])

    def sentences(self, term: Entity) -> list[str]:
        return self._doubts.sentences(self._ways[term])
