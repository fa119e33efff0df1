"""`boxql serve`."""

import os
from dataclasses import fields, replace
from typing import Any

import click

from boxql.cli import options
from boxql.cli.load import load_options, load_with_progress
from boxql.cli.options import option
from boxql.cli.terminal import notify
from boxql.cli.train import training_options
from boxql.endpoint.settings import Settings
lazy from boxql.endpoint import server
lazy from boxql.model.options import TrainingOptions
lazy from boxql.sources.address import locate
lazy from boxql.sources.refresh import Sources
lazy from boxql.store.folder import disk_errors

# The demo has these too, since a server's messages name them.
serving = options.together(
    option("--host", default=Settings.host, help="The address to listen on."),
    option("--port", default=Settings.port, help="The port to listen on; 0 takes a free one."),
    option("--writable", is_flag=True, help="Accept updates. Beyond loopback, this needs a token in BOXQL_TOKEN."),
    option("--timeout", type=float, default=Settings.timeout, metavar="S", help="Seconds that a request may take."),
    option("--memory", default=Settings.memory, metavar="MB", help="Memory that a query or a training run may take."),
)


@click.command()
@click.argument("named", nargs=-1, type=click.Path(readable=False), metavar="[FILE|URL]...")
@options.data
@serving
@option("--review", is_flag=True, help="Accept verdicts, and no other write. It needs the token as --writable does.")
@options.fallback
@option("--redis", metavar="URL", help="Share the cache through this Redis, as redis://HOST:PORT.")
@option("--readers", default=Settings.readers, metavar="N", help="Processes that answer queries.")
@option("--cors", multiple=True, metavar="ORIGIN", help="Let web pages of this origin send requests.")
@option("--allow-host", multiple=True, metavar="NAME", help="Also answer under this host name, as behind a proxy.")
@options.allow_service
@options.union_default_graph
@option("--train/--no-train", default=Settings.train, help="Train in the background, and again after changes.")
@option("--refresh", type=options.duration, metavar="TIME", help="Look at the sources this often, as in 15m.")
@options.loading
@options.training
def serve(named: tuple[str, ...], refresh: float | None, **given: Any) -> None:
    """Serve SPARQL and the workbench.

    It loads the files, answers exact queries at once, and trains in the background. Edit a file and run it again:
    the store and the model follow.

    \b
    Examples:
      boxql serve films.ttl
      boxql serve https://example.org/sparql --refresh 15m
      boxql serve --writable --redis redis://localhost
    """
    chosen = {field.name: given.pop(field.name) for field in fields(Settings) if field.name in given}
    settings = Settings(**chosen, token=os.environ.get("BOXQL_TOKEN") or None)
    sources = Sources(list(map(locate, named)), load_options(given), refresh or 0)
    training = training_options(settings.data, given)
    load_with_progress(sources.follow, settings.data, sources.places)
    notify(sources.notices)
    settings = replace(settings, union_default_graph=settings.union_default_graph or sources.union)
    if refresh and settings.writable:
        notify(["After any write but a verdict, a refresh applies no more changes. --review takes verdicts alone."])
    if given["reset_options"] or training != TrainingOptions.read(settings.data):
        with disk_errors(settings.data):
            training.save(settings.data)
    server.serve(settings, sources=sources)
