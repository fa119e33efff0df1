"""A SPARQL endpoint that also finds the answers that a graph is missing."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

lazy from flask import Flask
lazy from rdflib.query import Result

from boxql.errors import BoxqlError, Notice
lazy from boxql.answer.engine import EngineSettings
lazy from boxql.database import Database
lazy from boxql.endpoint import app
lazy from boxql.endpoint.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["BoxqlError", "Notice", "create_app", "open", "to_pandas"]

# Torch's threads spin 300,000 times while they wait for each other. If another process holds one of the cores, that
# makes training a hundred times slower. Torch reads this when it is imported.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")


def open(
    data: str | os.PathLike[str] = "boxql-data",
    *,
    union_default_graph: bool = False,
    fallback: bool = False,
    allow_service: Sequence[str] = (),
) -> Database:
    """Opens a data folder, and makes it if there is none. The options are those of `boxql serve`."""
    settings = EngineSettings(
        union_default_graph=union_default_graph, allow_service=tuple(allow_service), fallback=fallback
    )
    return Database(Path(data), settings)


def create_app(data: str | os.PathLike[str] = "boxql-data", **options: Any) -> Flask:
    """The endpoint, for a WSGI server with one process and any number of threads. Options are as in `boxql serve`."""
    return app.create_app(Settings(Path(data), **{"token": os.environ.get("BOXQL_TOKEN") or None, **options}))


def to_pandas(result: Result) -> DataFrame:
    """A result as a table of plain strings, numbers and dates."""
    if not find_spec("pandas"):
        raise BoxqlError("to_pandas needs pandas. Install it with: pip install 'boxql[pandas]'")
    from boxql import dataframe

    return dataframe.to_pandas(result)
