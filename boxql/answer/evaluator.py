"""The way between Python and Oxigraph within one query: text and rows in, and solutions out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, Self

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, QuerySolutions, Store, Triple

from boxql.answer.dataset import Dataset, Functions, GraphName, Results, Term, evaluation_errors, holds
from boxql.answer.workarounds.plan import AGGREGATES, FUNCTIONS, plan
from boxql.answer.workarounds.rewriting import MARK, Lookup
from boxql.answer.workarounds.screen import needs_rewriting
from boxql.answer.workarounds.triples import IS_VISIBLE
from boxql.errors import ServiceFailed

Cell = Term | int | float | None
Solution = tuple[Term | None, ...]

# VALUES cannot hold a blank node, so a column with one holds numbers, which this function looks up.
_LOOK_UP = NamedNode("urn:boxql:term")
# One row stands for all the rows of a table until its text runs, so that no rewrite has to parse them.
_ROWS = re.compile(rf"\( ?<{MARK}rows([0-9]+)>[^)]*\)")


@dataclass(frozen=True)
class Evaluator:
    """A query that `needs_rewriting` reaches Oxigraph only through `run`.

    `fresh` gives variables that the query does not have. `wide` is as in the record of the store's commit.
    """

    store: Store
    dataset: Dataset
    base: str | None
    fresh: Iterator[str] = field(default_factory=lambda: map("?_{}".format, count()))
    wide: frozenset[str] = frozenset()
    _numbered: list[Term] = field(default_factory=list)
    _rows: dict[str, int] = field(default_factory=dict)
    _seen: dict[str, list[Solution]] = field(default_factory=dict)
    _fetched: dict[str, str] = field(default_factory=dict)

    def within(self, graph: GraphName | None) -> Self:
        """As inside GRAPH, which cannot name a blank node."""
        return replace(self, dataset=Dataset([graph], self.dataset.named), _seen={}) if graph else self

    def run(self, text: str) -> Results:
        store, dataset, functions = self.store, self.dataset, Functions()
        if needs_rewriting(text, dataset, self.wide):
            text, store, dataset = self._rewritten(text)
            functions |= {**FUNCTIONS, IS_VISIBLE: self._is_visible}
        if self._rows:
            rows = list(self._rows)
            text = _ROWS.sub(lambda mark: rows[int(mark[1])], text)
            functions[_LOOK_UP] = self._term
        return dataset.run(store, text, self.base, functions or None, AGGREGATES if self.wide else None)

    def _rewritten(self, text: str) -> tuple[str, Store, Dataset]:
        store, dataset, hidden = self.store, self.dataset, self.dataset.hidden
        chosen = plan(text, self.base, dataset.is_merged, self.wide)
        if screened := frozenset(
            predicate
            for predicate in chosen.predicates | chosen.closures
            if any(holds(self.store, graph, predicate) for graph in hidden)
        ):
            if not screened & chosen.closures:
                chosen = plan(text, self.base, True, self.wide, hidden, screened)
            elif chosen.is_local and (copy := dataset.copied(store, chosen.predicates | chosen.closures)) is not None:
                store, dataset = copy, Dataset([DefaultGraph()])
            else:
                dataset = dataset.listed(store)
        text = chosen.text
        for lookup in chosen.lookups:
            text = text.replace(lookup.mark, self._fetch(lookup) if lookup.service else self._in_each_graph(lookup))
        return text, store, dataset

    def _fetch(self, lookup: Lookup) -> str:
        if lookup.query not in self._fetched:
            try:
                solutions = Store().query(lookup.query)
                assert isinstance(solutions, QuerySolutions)
                variables, rows = [*map(str, solutions.variables)], [*map(tuple, solutions)]
            except (OSError, RuntimeError, SyntaxError, ValueError) as error:
                raise ServiceFailed(f"SERVICE {lookup.service} failed: {str(error)[:1000]}") from None
            self._fetched[lookup.query] = self._own_table(variables, rows)
        return self._fetched[lookup.query]

    def _in_each_graph(self, lookup: Lookup) -> str:
        variables = [str(lookup.graph), *(name for name in lookup.variables if name != lookup.graph)]
        rows: list[Solution] = []
        for graph in self.store.named_graphs() if self.dataset.named is None else self.dataset.named:
            solutions = self.within(graph).run(lookup.query)
            assert isinstance(solutions, QuerySolutions)
            with evaluation_errors():
                for solution in solutions:
                    own, *others = (solution[name[1:]] for name in variables)
                    rows += [(graph, *others)] * (own in (None, graph))
        return self._own_table(variables, rows)

    def _own_table(self, variables: list[str], rows: Sequence[Solution]) -> str:
        """A table is a sub-SELECT, so the names within it need only differ from its columns."""
        fresh = (name for number in count() if (name := f"?_{number}") not in variables)
        return replace(self, fresh=fresh).table(variables, rows)

    def _term(self, number: Literal) -> Term:
        return self._numbered[int(number.value)]

    def _is_visible(self, *terms: Any) -> Literal:
        find = self.store.quads_for_pattern
        quads: Iterator[Quad] = find(*terms) if terms[1:] else find(None, None, terms[0])
        if not terms[1:] and isinstance(terms[0], GraphName):
            quads = chain(quads, find(terms[0], None, None))
        return Literal(any(quad.graph_name not in self.dataset.hidden for quad in quads))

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
        if not (rows and variables):
            return f"VALUES ({' '.join(variables)}) {{ {self._mark('() ' * len(rows), is_full=True)} }}"
        heads, names, columns = zip(*map(self._column, variables, zip(*rows, strict=True), strict=True), strict=True)
        data = ") (".join(map(" ".join, zip(*columns, strict=True)))
        mark = self._mark(f"({data})", is_full="UNDEF" not in data)
        return f"{{ SELECT {' '.join(heads)} {{ VALUES ({' '.join(names)}) {{ {mark} }} }} }}"

    def _mark(self, rows: str, *, is_full: bool) -> str:
        return f"(<{MARK}rows{self._rows.setdefault(rows, len(self._rows))}>{'' if is_full else ' UNDEF'})"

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
