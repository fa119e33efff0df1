"""`boxql query` and `boxql update`."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any
lazy from collections.abc import Iterator

import click
lazy from pyoxigraph import QueryResultsFormat, RdfFormat, Triple, parse, parse_query_results

from boxql.cli import options
from boxql.cli.terminal import notify, say
from boxql.errors import InvalidInput
lazy from boxql.answer import update as updating
lazy from boxql.answer.dataset import Results, evaluation_errors
lazy from boxql.answer.engine import Engine, EngineSettings
lazy from boxql.answer.query import Query
lazy from boxql.cli.results import print_results
lazy from boxql.endpoint.relay import relay
lazy from boxql.endpoint.workers.jobs import Relayed, Whole
lazy from boxql.store.snapshot import newest
lazy from boxql.store.source import read_text
lazy from boxql.store.writer import Writer

request = options.together(
    click.argument("text", required=False, metavar="[TEXT | @FILE]"),
    options.data,
    options.option("--base", metavar="IRI", help="Resolve relative IRIs against this."),
    options.union_default_graph,
    options.allow_service,
)


@click.command()
@request
@options.option(
    "--format",
    type=click.Choice(["table", "json", "csv", "tsv", "xml", "turtle"], case_sensitive=False),
    help="By default a table on a terminal and TSV elsewhere; Turtle for a graph.",
)
@options.fallback
@options.option("--explain", is_flag=True, help="Print how the query is answered, as JSON.")
def query(text: str | None, data: Path, base: str | None, format: str | None, explain: bool, **settings: Any) -> None:
    """Answer a SPARQL query, with or without APPROX.

    The query is the argument, a file, or standard input. It works beside a running server.

    \b
    Examples:
      boxql query 'SELECT APPROX * { <http://example.org/film1> ?p ?o }'
      boxql query @missing-genres.rq --format csv > genres.csv
    """
    asked, snapshot, engine = _read(text, base), newest(data), Engine(data, EngineSettings(**settings))
    relayed = _ask_server(data, asked, explain, engine.settings)
    if explain:
        click.echo(json.dumps(relayed or engine.explain(snapshot, asked), indent=2))
        return
    answer = relayed or engine.query(snapshot, asked)
    notify(answer.notices)
    with evaluation_errors():
        print_results(_unpacked(relayed) if relayed else answer.results, answer.confidences, format, snapshot.prefixes)


def _ask_server(data: Path, asked: Query, explain: bool, settings: EngineSettings) -> Any:
    """A server on the folder has the model loaded. It fetches nothing for a command, so SERVICE stays here."""
    if not (asked.may_be_hinted or settings.fallback) or settings.allow_service:
        return None
    return relay(data, Relayed(asked, explain, settings.union_default_graph, settings.fallback))


def _unpacked(whole: Whole) -> Results | Iterator[Triple]:
    if whole.is_graph:
        return (quad.triple for quad in parse(whole.document, RdfFormat.N_TRIPLES))
    return parse_query_results(whole.document, QueryResultsFormat.JSON)


@click.command()
@request
def update(text: str | None, data: Path, base: str | None, **settings: Any) -> None:
    """Run a SPARQL update, whole or not at all.

    \b
    Example:
      boxql update 'DROP GRAPH <urn:boxql:predictions>'
    """
    asked = _read(text, base)
    with Writer(data) as writer:
        with writer.transaction() as transaction:
            notify(updating.update(transaction, Engine(data, EngineSettings(**settings)), asked))
        say(f"The store has {writer.triples:,} triples.")


def _read(text: str | None, base: str | None) -> Query:
    # Oxigraph does not return to Python while it works, so only the system can obey Ctrl-C. The folder is safe.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGINT, handler))
    if text is None and sys.stdin.isatty():
        raise click.UsageError("Give the text, @FILE, or standard input.")
    if text is None or text == "-":
        return Query(read_text(sys.stdin.buffer.read(), "Standard input"), base=base)
    if text.startswith("@"):
        path = Path(text[1:]).expanduser()
        try:
            return Query(read_text(path.read_bytes(), str(path)), base=base or path.resolve().as_uri())
        except OSError as error:
            raise InvalidInput(f"{path}: {error.strerror}.") from error
    if text.lower().endswith((".rq", ".ru", ".sparql")):
        raise click.UsageError(f"To read a file, write @{text}")
    return Query(read_text(os.fsencode(text), "The text"), base=base)
