"""Lowers the confidence of rows by the chance that a predicted negation holds for them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress
from math import prod
from typing import NamedTuple

from boxql.answer.blocks.anchors import Table
from boxql.answer.blocks.predicted import Row
from boxql.answer.dataset import GraphName
from boxql.answer.evaluator import Solution
from boxql.answer.question import Witness
from boxql.grammar.hint import MINIMUM
from boxql.grammar.negation import negations
from boxql.grammar.tree import Tree, write


class Doubt(NamedTuple):
    """One negation, by the id of its element, with the terms that a solution gives it."""

    negation: int
    graph: GraphName | None
    variables: tuple[str, ...]
    terms: Solution


Way = frozenset[Doubt]
"""What must all be false for one solution to hold."""


class Capture:
    """With `replacing` written into a pattern, its solutions tell in more `columns` what they give each negation."""

    def __init__(self, pattern: Tree, fresh: Iterator[str]) -> None:
        self.replacing: dict[int, str] = {}
        self.columns: list[str] = []
        self._places: list[tuple[int, tuple[str, ...], int]] = []
        for element, _, shared, last, as_minus in negations(pattern):
            # The first column says that the solution came by this branch of a UNION.
            copies = {next(fresh): source for source in ("1", *shared)}
            binds = "".join(f" BIND({source} AS {copy}) " for copy, source in copies.items())
            if as_minus:
                self.replacing[id(element)], binds = "FILTER(true)", f" MINUS {write(as_minus)}{binds}"
            text = self.replacing.get(id(last), "}")
            self.replacing[id(last)] = text + binds if element.data == "minus" else binds + text
            self._places.append((id(element), shared, len(self.columns)))
            self.columns += copies

    def way(self, columns: Solution, graph: GraphName | None) -> Way:
        doubts = []
        for negation, variables, start in self._places:
            terms = columns[start + 1 : start + 1 + len(variables)]
            if columns[start] is not None:
                bound = [term is not None for term in terms]
                doubts.append(Doubt(negation, graph, tuple(compress(variables, bound)), tuple(compress(terms, bound))))
        return frozenset(doubts)


@dataclass(frozen=True)
class Doubts:
    """Of one block. `ask` gives the predicted rows of a negation's pattern among those of a table."""

    ask: Callable[[int, GraphName | None, Table], Mapping[Solution, Row]]
    _found: dict[Doubt, Row | None] = field(default_factory=dict)
    _expected: list[Collection[Way]] = field(default_factory=list)

    def expect(self, rows: Iterable[Collection[Way]]) -> None:
        """Has these rows go with the next batch, which saves them a search of their own."""
        self._expected.extend(rows)

    def chances(self, rows: Sequence[Collection[Way]]) -> list[float]:
        """For each row, the chance that one of its ways holds. All that is new goes to the model in one batch."""
        asked: dict[tuple[int, GraphName | None, tuple[str, ...]], list[Doubt]] = defaultdict(list)
        for doubt in dict.fromkeys(chain.from_iterable(chain(*rows, *self._expected))):
            if doubt not in self._found:
                asked[doubt[:3]].append(doubt)
        self._expected.clear()
        for (negation, graph, variables), doubts in asked.items():
            found = self.ask(negation, graph, Table(variables, [doubt.terms for doubt in doubts], listed=False))
            self._found.update((doubt, found.get(doubt.terms)) for doubt in doubts)
        return [*map(self._any_way, rows)]

    def discounted(self, rows: Sequence[Row], ways: Sequence[Collection[Way]]) -> list[Row]:
        return [
            Row(row.terms, row.confidence * chance, partial(self._witness, row, own), row.number)
            for row, own, chance in zip(rows, ways, self.chances(ways), strict=True)
        ]

    def sentences(self, ways: Collection[Way]) -> list[str]:
        """What the likeliest of these ways takes to be false."""
        rows = [row for doubt in max(ways, key=self._all_false) if (row := self._found[doubt])]
        return [*dict.fromkeys(map(_sentence, sorted(rows, key=lambda row: -row.confidence)))]

    def _witness(self, row: Row, ways: Collection[Way], number: int) -> Witness:
        witness = row.witness(number)
        return replace(witness, text=" ".join([witness.text, *self.sentences(ways)]).strip())

    def _any_way(self, ways: Collection[Way]) -> float:
        """What all ways need counts once, and the rest by noisy-or."""
        shared = frozenset.intersection(*ways)
        some = 1 - prod(1 - self._all_false(way - shared) for way in ways) if len(ways) > 1 else 1
        return self._all_false(shared) * some

    def _all_false(self, way: Way) -> float:
        return prod((1 - row.confidence for doubt in way if (row := self._found[doubt])), start=1.0)


def _sentence(row: Row) -> str:
    if row.confidence < MINIMUM:
        return f"Assumed false: the negated pattern, whose chance is below {MINIMUM}."
    return f"Assumed false, though its chance is {row.confidence:.3g}: {' And '.join(row.witness(row.number).cases)}"
