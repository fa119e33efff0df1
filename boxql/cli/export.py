"""`boxql export` and `boxql backup`."""

import sys
from pathlib import Path

import click

from boxql.cli import options
from boxql.cli.terminal import say
lazy from boxql.answer import backup as copying
lazy from boxql.store import export as writing
lazy from boxql.store.snapshot import newest
lazy from boxql.store.source import format_of


@click.command()
@click.argument("file", required=False, type=options.PATH)
@options.data
@options.option("--format", metavar="NAME", help="nq, trig, ttl, nt, n3, rdf or jsonld. By default the file's, or nq.")
@options.option("--graph", metavar="IRI", help="Only this graph; `default` names the default graph.")
def export(file: Path | None, data: Path, format: str | None, graph: str | None) -> None:
    """Write the stored RDF to a file or to standard output.

    \b
    Examples:
      boxql export everything.nq.gz
      boxql export --graph urn:boxql:predictions --format ttl
    """
    if file is None or str(file) == "-":
        writing.export(newest(data), sys.stdout.buffer, format_of(Path(), format or "nq", "format"), graph)
    else:
        writing.export_file(newest(data), file, format, graph)
        say(f"Exported to {file}")


@click.command()
@click.argument("target", type=options.PATH, metavar="DIR")
@options.data
def backup(target: Path, data: Path) -> None:
    """Copy the data folder, also beside a running server.

    The copy has the store, the model and the training options, and serves as it is.

    \b
    Example:
      boxql backup backups/monday && boxql serve --data backups/monday
    """
    copying.backup(data, target)
    say(f"Copied {data} to {target}")
