"""Predicted rows on their way from the model into the query."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from pyoxigraph import Literal

from boxql.answer.evaluator import Cell, Evaluator, Solution
from boxql.answer.question import Witness
from boxql.grammar.hint import Hint


class Row(NamedTuple):
    """`witness(number)` says why it was predicted."""

    terms: Solution
    confidence: float
    witness: Callable[[int], Witness]
    number: int


def picker(variables: Sequence[str], wanted: Sequence[str]) -> Callable[[Solution], Solution]:
    """Takes the `wanted` terms from a solution of `variables`; those that it lacks are unbound."""
    if tuple(wanted) == tuple(variables):
        return tuple
    places = [variables.index(name) if name in variables else None for name in wanted]
    if len(places) > 1 and None not in places:
        return itemgetter(*places)
    return lambda terms: tuple(None if place is None else terms[place] for place in places)


def rows_table(
    evaluator: Evaluator,
    variables: Sequence[str],
    rows: Sequence[Row],
    hint: Hint,
    *,
    evidence: bool,
    numbered: str | None = None,
    more: Mapping[str, Sequence[Cell]] | None = None,
) -> str:
    """The rows with their confidences as a pattern; perhaps with evidence, and with each row's place in `rows`."""
    names = [*variables, hint.confidence]
    cells: list[tuple[Cell, ...]] = [(*row.terms, row.confidence) for row in rows]
    if evidence and hint.evidence:
        names.append(hint.evidence)
        cells = [(*some, Literal(row.witness(row.number).text)) for some, row in zip(cells, rows, strict=True)]
    if numbered:
        names.append(numbered)
        cells = [(*some, place) for place, some in enumerate(cells)]
    for name, column in (more or {}).items():
        names.append(name)
        cells = [(*some, cell) for some, cell in zip(cells, column, strict=True)]
    return evaluator.table(names, cells)


def row_number(term: Cell) -> int:
    assert isinstance(term, Literal)
    return int(term.value)
