"""The way between Python and Oxigraph within one query: solutions out, and rows back in as VALUES."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pyoxigraph import BlankNode, Literal, NamedNode, QuerySolutions, Store, Triple

from boxql.answer.dataset import Dataset, GraphName, Results, Term, evaluation_errors

Cell = Term | int | float | None
Solution = tuple[Term | None, ...]

# VALUES cannot hold a blank node, so a column with one holds numbers, which this function looks up.
_LOOK_UP = NamedNode("urn:boxql:term")


@dataclass(frozen=True)
class Evaluator:
    store: Store
    dataset: Dataset
    base: str | None
    fresh: Iterator[str]
    _numbered: list[Term] = field(default_factory=list)
    _seen: dict[str, list[Solution]] = field(default_factory=dict)

    def within(self, graph: GraphName | None) -> Self:
        """As inside GRAPH, which cannot name a blank node."""
        return replace(self, dataset=Dataset([graph], self.dataset.named), _seen={}) if graph else self

    def run(self, text: str) -> Results:
        numbered = self._numbered

        def look_up(number: Literal) -> Term:
            return numbered[int(number.value)]

        return self.dataset.run(self.store, text, self.base, {_LOOK_UP: look_up} if numbered else None)

    def distinct(self, variables: Sequence[str], pattern: str, limit: int | None = None) -> list[Solution]:
        """The distinct solutions. Past `limit`, the rest may be left out."""
        if not variables:
            return [()] if self.run(f"ASK {{ {pattern} }}") else []
        whole = f"SELECT DISTINCT {' '.join(variables)} {{ {pattern} }}"
        text = f"{whole} LIMIT {limit}" if limit and whole not in self._seen else whole
        if text in self._seen:
            return self._seen[text]
        solutions = self.run(text)
        assert isinstance(solutions, QuerySolutions)
        with evaluation_errors():
            rows = [*map(tuple, solutions)]
        self._seen[text if len(rows) == limit else whole] = rows
        return rows

    def table(self, variables: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
        """A pattern with exactly these solutions. A sub-SELECT is joined by hash; bare VALUES by scanning."""
        if not rows:
            return f"VALUES ({' '.join(variables)}) {{}}"
        heads, names, columns = zip(*map(self._column, variables, zip(*rows, strict=True)), strict=True)
        data = ") (".join(map(" ".join, zip(*columns, strict=True)))
        return f"{{ SELECT {' '.join(heads)} {{ VALUES ({' '.join(names)}) {{ ({data}) }} }} }}"

    def _column(self, variable: str, cells: tuple[Cell, ...]) -> tuple[str, str, list[str]]:
        """How the column is projected, its name in VALUES, and its cells as text."""
        kinds = set(map(type, cells))
        if kinds == {float}:
            return variable, variable, [f"{cell:.16e}" for cell in cells]
        if not kinds & {BlankNode, Triple}:
            return variable, variable, ["UNDEF" if cell is None else str(cell) for cell in cells]
        name = next(self.fresh)
        # COALESCE tells Oxigraph's planner that the variable is always bound, and so may be the key of a join.
        term = f"{_LOOK_UP}({name})" if None in cells else f"COALESCE({_LOOK_UP}({name}), {_LOOK_UP})"
        return f"({term} AS {variable})", name, [*map(self._number, cells)]

    def _number(self, cell: Cell) -> str:
        if not isinstance(cell, Term):
            return "UNDEF"
        self._numbered.append(cell)
        return str(len(self._numbered) - 1)
