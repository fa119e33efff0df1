"""Results as pandas DataFrames."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pandas as pd
import rdflib
from rdflib.query import Result

from boxql.rdflib_bridge import plain_text, table


def to_pandas(result: Result) -> pd.DataFrame:
    names, rows = table(result)
    cells = [[_plain(term) for term in row] for row in rows]
    return pd.DataFrame({name: _column([row[n] for row in cells]) for n, name in enumerate(names)}, range(len(cells)))


def _plain(term: rdflib.Node | None) -> Any:
    """A literal that is not a well-formed number, truth value or date keeps its text."""
    if isinstance(term, rdflib.Literal) and not term.ill_typed:
        if isinstance(term.value, Decimal):
            return float(term.value)
        if isinstance(term.value, int | float | date):
            return term.value
    return None if term is None else plain_text(term)


def _column(values: list[Any]) -> pd.Series[Any]:
    """Of one type where the values allow it, and else of the values as they are."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if kinds == {int} and max(map(abs, present)) >= 2**63:
        return pd.Series(values, dtype=object)
    if kinds in ({int}, {bool}) and len(present) < len(values):
        return pd.Series(values, dtype="Int64" if int in kinds else "boolean")
    if kinds and kinds <= {date, datetime}:
        # A time without a zone cannot be set beside one with a zone.
        zoned = {getattr(value, "tzinfo", None) is not None for value in present}
        if len(zoned) == 1:
            return pd.Series(values, dtype="datetime64[us, UTC]" if True in zoned else "datetime64[us]")
    return pd.Series(values)
