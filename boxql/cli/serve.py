"""`boxql serve`."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from boxql.cli import options
from boxql.cli.load import load_options, load_with_progress
from boxql.cli.options import option
from boxql.cli.terminal import notify
from boxql.cli.train import training_options
from boxql.endpoint.settings import Settings

address = options.together(
    option("--host", default=Settings.host, help="The address to listen on."),
    option("--port", default=Settings.port, help="The port to listen on; 0 takes a free one."),
)


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE]...")
@options.data
@address
@option("--writable", is_flag=True, help="Accept updates. Beyond loopback, this needs a token in BOXQL_TOKEN.")
@option("--review", is_flag=True, help="Accept verdicts, and no other write. It needs the token as --writable does.")
@options.fallback
@option("--redis", metavar="URL", help="Share the cache through this Redis, as redis://HOST:PORT.")
@option("--timeout", type=float, default=Settings.timeout, metavar="S", help="Seconds that a request may take.")
@option("--memory", default=Settings.memory, metavar="MB", help="Memory that a query may take.")
@option("--readers", default=Settings.readers, metavar="N", help="Processes that answer queries.")
@option("--cors", multiple=True, metavar="ORIGIN", help="Let web pages of this origin send requests.")
@option("--allow-host", multiple=True, metavar="NAME", help="Also answer under this host name, as behind a proxy.")
@options.allow_service
@options.union_default_graph
@option("--train/--no-train", default=Settings.train, help="Train in the background, and again after changes.")
@options.loading
@options.training
def serve(files: tuple[Path, ...], **given: Any) -> None:
    """Serve SPARQL and the workbench.

    It loads the files, answers exact queries at once, and trains in the background. Edit a file and run it again:
    the store and the model follow.

    \b
    Examples:
      boxql serve films.ttl
      boxql serve --writable --redis redis://localhost
    """
    from boxql.endpoint import server
    from boxql.model.options import TrainingOptions
    from boxql.store.files import follow_files, other_files
    from boxql.store.folder import disk_errors
    from boxql.store.snapshot import newest

    chosen = {field.name: given.pop(field.name) for field in fields(Settings) if field.name in given}
    settings = Settings(**chosen, token=os.environ.get("BOXQL_TOKEN") or None)
    loading = load_options(given)
    training = training_options(settings.data, given)
    load_with_progress(follow_files, settings.data, files, loading)
    if files and (others := other_files(newest(settings.data).commit, files)):
        which = others[0] + (f" and {len(others) - 1:,} more" if others[1:] else "")
        notify([f"{settings.data} also holds what was loaded from {which}. `boxql load --replace FILE...` drops that."])
    if given["reset_options"] or training != TrainingOptions.read(settings.data):
        with disk_errors(settings.data):
            training.save(settings.data)
    server.serve(settings)
