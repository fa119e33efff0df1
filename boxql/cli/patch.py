"""`boxql patch`."""

import sys
from pathlib import Path

import click

from boxql.cli import options
from boxql.cli.terminal import notify
lazy from boxql.answer import patch as patching
lazy from boxql.store.snapshot import newest


@click.command()
@options.data
def patch(data: Path) -> None:
    """Write the SPARQL Update that carries the verdicts into the data.

    It deletes the rejected facts that are stored, and inserts the accepted ones that are not. It changes nothing
    itself, and works beside a running server.

    \b
    Examples:
      boxql patch > verdicts.ru
      boxql patch | boxql update
    """
    made = patching.patch(data, newest(data))
    notify(made.notices)
    sys.stdout.buffer.write(made.text.encode())
