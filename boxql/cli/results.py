"""A query's results on standard output: a standard document, or a table for people."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import cast

from pyoxigraph import (
    Literal,
    NamedNode,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Triple,
)
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from boxql.answer.dataset import Results
from boxql.cli.terminal import printable
from boxql.errors import InvalidInput
from boxql.store.names import prefixed
from boxql.store.writing import write_rdf, write_results

# Nobody reads more on a terminal, and laying out a table takes about a millisecond a row.
TABLE_ROWS = 1000
GRAPH_FORMATS = {"turtle": RdfFormat.TURTLE, "xml": RdfFormat.RDF_XML, "json": RdfFormat.JSON_LD}
DOUBLE = NamedNode("http://www.w3.org/2001/XMLSchema#double")


def print_results(
    results: Results | Iterable[Triple], confidences: Set[str], format: str | None, prefixes: dict[str, str]
) -> None:
    output = sys.stdout.buffer
    if not isinstance(results, QuerySolutions | QueryBoolean):
        if format and format not in GRAPH_FORMATS:
            raise InvalidInput(f"A graph cannot be written as {format}. Use --format turtle, xml or json.")
        if isinstance(results, QueryTriples):
            write_results(results, output, GRAPH_FORMATS[format or "turtle"], prefixes)
        else:
            write_rdf(results, output, GRAPH_FORMATS[format or "turtle"], prefixes)
        return
    format = format or ("table" if sys.stdout.isatty() else "tsv")
    if format == "turtle":
        raise InvalidInput("Only CONSTRUCT and DESCRIBE give a graph. Use --format table, json, csv, tsv or xml.")
    if format != "table":
        write_results(results, output, cast(QueryResultsFormat, QueryResultsFormat.from_extension(format)))
        if format in ("json", "xml") or isinstance(results, QueryBoolean):
            output.write(b"\n")
    elif isinstance(results, QuerySolutions):
        _print_solutions(results, prefixes, confidences)
    else:
        print("true" if results else "false")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console().print(table)


def short_confidence(confidence: float) -> str:
    """Three digits, and a guess is never rounded up to the 1 of a stored fact."""
    return f"{min(confidence, 0.999) if confidence < 1 else confidence:.3g}"


def _print_solutions(solutions: QuerySolutions, prefixes: Mapping[str, str], confidences: Set[str]) -> None:
    variables = solutions.variables
    rows = [
        [_cell(row[variable], prefixes, is_confidence=str(variable) in confidences) for variable in variables]
        for row in islice(solutions, TABLE_ROWS)
    ]
    print_table([variable.value for variable in variables], rows)
    if next(solutions, None) is not None:
        print(f"The first {TABLE_ROWS:,} rows. --format tsv gives them all.")
    else:
        print(f"{len(rows):,} row{'' if len(rows) == 1 else 's'}")


def _cell(term: object, prefixes: Mapping[str, str], *, is_confidence: bool) -> str:
    if isinstance(term, NamedNode):
        return prefixed(term, prefixes)
    if isinstance(term, Literal):
        if is_confidence and term.datatype == DOUBLE:
            return short_confidence(float(term.value))
        return f"{term.value} @{term.language}" if term.language else term.value
    return "" if term is None else str(term)
