"""`boxql suggest` and `boxql audit`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from boxql.answer.lists.listing import AUDIT, BOUNDS, SUGGEST, TOP, Listing, Page
from boxql.cli import options
from boxql.cli.options import option
from boxql.cli.terminal import notify, progress_bar
from boxql.errors import NotReady
lazy from boxql.answer.lists.pages import Lists
lazy from boxql.answer.predictor import Predictors
lazy from boxql.cli.results import print_results
lazy from boxql.endpoint.relay import relay
lazy from boxql.model.card import serving_model
lazy from boxql.store.names import with_common
lazy from boxql.store.snapshot import newest


def _listing(name: str, bound_help: str) -> Callable[[Any], Any]:
    bound, default = BOUNDS[name]
    return options.together(
        options.data,
        option("--top", type=int, default=TOP, metavar="N", help="The most rows to give."),
        option("--offset", type=int, default=0, metavar="N", help="Pass over this many rows first."),
        option(f"--{bound}", "bound", type=float, default=default, metavar="P", help=bound_help),
        option("--predicate", "predicates", multiple=True, metavar="IRI", help="Only facts with this predicate."),
        option("--class", "classes", multiple=True, metavar="IRI", help="Only facts whose subject has this class."),
        option("--entity", "entities", multiple=True, metavar="IRI", help="Only facts with this subject or object."),
        option("--group", "groups", multiple=True, metavar="TEXT", help="Only the rows of this group."),
        option(
            "--format",
            type=click.Choice(["table", "json", "csv", "tsv", "xml"], case_sensitive=False),
            help="By default a table on a terminal, and TSV elsewhere.",
        ),
    )


@click.command()
@_listing(SUGGEST, "No row with a lower confidence.")
def suggest(data: Path, format: str | None, **asked: Any) -> None:
    """List the facts that are probably missing, the surest first.

    It works beside a running server.

    \b
    Examples:
      boxql suggest --top 20
      boxql suggest --predicate :genre --min 0.9 --format csv > genres.csv
    """
    _print(data, Listing(SUGGEST, **asked), format)


@click.command()
@_listing(AUDIT, "No row with a higher confidence.")
def audit(data: Path, format: str | None, **asked: Any) -> None:
    """List the stored facts that are probably wrong, the least likely first.

    It works beside a running server.

    \b
    Examples:
      boxql audit --top 20
      boxql audit --entity :film1 --max 1
    """
    _print(data, Listing(AUDIT, **asked), format)


def _print(data: Path, listing: Listing, format: str | None) -> None:
    prefixes = with_common(newest(data).prefixes)
    with progress_bar() as show:
        page = _from_server(data, listing, show) or _made_here(data, listing, show)
    notify(page.notices)
    print_results(page.solutions(), {"?confidence"}, format, prefixes)


def _from_server(data: Path, listing: Listing, show: Callable[[str, float], None]) -> Page | None:
    while True:
        try:
            page: Page | None = relay(data, listing)
        except NotReady as paused:
            show(paused.stage, paused.done)
        else:
            return page


def _made_here(data: Path, listing: Listing, show: Callable[[str, float], None]) -> Page:
    serving_model(data)  # Before the slow imports.
    return Lists().page(Predictors(data), newest(data), listing, lambda progress: show(progress.stage, progress.done))
