"""The `boxql` command: its subcommands, and the one place where errors become exit codes."""

import io
import os
import signal
import sys
from typing import Any

import click

from boxql.cli.demo import demo
from boxql.cli.evaluate import evaluate
from boxql.cli.export import backup, export
from boxql.cli.lists import audit, suggest
from boxql.cli.load import load
from boxql.cli.patch import patch
from boxql.cli.query import query, update
from boxql.cli.serve import serve
from boxql.cli.status import status
from boxql.cli.terminal import printable
from boxql.cli.train import train
from boxql.errors import BoxqlError
from boxql.memory import keep_freed_memory

COMMANDS = [serve, demo, load, train, query, update, suggest, audit, patch, evaluate, status, export, backup]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        keep_freed_memory()
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(128 + signal.SIGINT)
        except (BoxqlError, OSError) as error:
            if any(isinstance(cause, BrokenPipeError) for cause in (error, error.__context__)):
                # The reader has all that it wants, as `head` does. Leave without flushing the rest.
                os._exit(128 + signal.SIGPIPE)
            message = "\n".join(map(printable, str(error).splitlines()))
            click.echo(message if message.startswith("Error") else f"Error: {message}", err=True)
            ctx.exit(1)


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="boxql", message="boxql %(version)s")
def main() -> None:
    """A SPARQL endpoint that also finds the answers that a graph is missing.

    \b
    Examples:
      boxql demo
      boxql serve films.ttl
      boxql load films.ttl && boxql train
      boxql query 'SELECT APPROX * { <http://example.org/film1> ?p ?o }'

    Each option can also be set in the environment: --data as BOXQL_DATA, and so on.
    """
