"""Tables that are named tuples of columns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def taken[Columns: tuple[Any, ...]](table: Columns, rows: Any) -> Columns:
    return type(table)(*(column[rows] for column in table))


def stacked[Columns: tuple[Any, ...]](
    tables: Sequence[Columns], join: Callable[[Any], Any] = np.concatenate
) -> Columns:
    return type(tables[0])(*map(join, zip(*tables, strict=True))) if len(tables) > 1 else tables[0]
