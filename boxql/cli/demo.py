"""`boxql demo`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from boxql.cli import options
from boxql.cli.load import load_with_progress
from boxql.cli.serve import address
from boxql.cli.train import train_with_progress
from boxql.endpoint.settings import Settings
from boxql.errors import InvalidInput

if TYPE_CHECKING:
    from pyoxigraph import Triple

FILE = "countries.ttl"
GUESSES = 3
# It usually stops sooner. This keeps a slow machine from making a newcomer wait.
TRAINING_SECONDS = 45.0


@click.command()
@options.option("--data", type=options.PATH, metavar="DIR", default="boxql-demo", help="The demo's own data folder.")
@address
@options.option("--serve/--no-serve", default=True, help="Serve the workbench afterwards.")
def demo(data: Path, host: str, port: int, serve: bool) -> None:
    """See hidden facts about countries being found.

    It stores real facts, hides some, trains, and shows which of them it finds. Then it serves the graph with
    --fallback.

    \b
    Example:
      boxql demo --port 8080
    """
    from boxql.answer.models import TrainingOptions
    from boxql.answer.status import folder_status
    from boxql.cli.results import print_table
    from boxql.countries import world

    settings = Settings(data, host, port, fallback=True)
    stored, hidden = world()
    click.echo(f"Storing {len(stored):,} facts about countries, and hiding {len(hidden)} others, drawn at random.")
    _store(data, stored)
    if folder_status(data)["model"]["changes_behind"]:
        click.echo("Training a model on the stored facts.")
        train_with_progress(data, replace(TrainingOptions.read(data), budget=TRAINING_SECONDS))

    rows = list(_search(data, hidden))
    click.echo(f"\nEach hidden fact is asked for like this:\n  {_question(':France :language')}\n")
    print_table(["hidden fact", "result", "confidence", "best guess"], [row[:4] for row in rows])
    found = [row for row in rows if row[1] != "missed"]
    click.echo(f"\nFound {len(found)} of {len(hidden)} hidden facts among the first {GUESSES} guesses.")
    for fact, *_, why in sorted(found, key=lambda row: -float(row[2]))[:1]:
        click.echo(f"Why {fact}? {why}\n")
    if serve:
        from boxql.endpoint import server

        server.serve(settings)


def _store(folder: Path, facts: list["Triple"]) -> None:
    from pyoxigraph import RdfFormat, serialize

    from boxql.countries import PREFIXES
    from boxql.store.files import DEFAULTS, follow_files
    from boxql.store.writer import Writer

    with Writer(folder) as writer:
        if writer.triples and not (folder / FILE).exists():
            raise InvalidInput(f"{folder} holds other data. Give the demo a folder of its own with --data.")
        serialize(facts, folder / FILE, RdfFormat.TURTLE, prefixes=PREFIXES)
    load_with_progress(follow_files, folder, [folder / FILE], DEFAULTS)


def _question(start: str) -> str:
    return f"SELECT * {{ APPROX TOP {GUESSES} MIN 0 EVIDENCE ?why {{ {start} ?answer }} FILTER(?confidence < 1) }}"


def _search(folder: Path, hidden: list["Triple"]) -> Iterator[tuple[str, str, str, str, str]]:
    """For each fact: its text, the result, its confidence, the best guess, and the evidence."""
    from pyoxigraph import QuerySolutions

    from boxql.answer.engine import Engine, EngineSettings, Query
    from boxql.cli.results import short_confidence, short_term
    from boxql.countries import PREFIXES
    from boxql.store.snapshot import newest

    snapshot, engine = newest(folder), Engine(folder, EngineSettings())
    for fact in hidden:
        results = engine.query(snapshot, Query(_question(f"{fact.subject} {fact.predicate}"))).results
        assert isinstance(results, QuerySolutions)
        guesses = list(results)
        answers = [guess["answer"] for guess in guesses]
        text = " ".join(short_term(term, PREFIXES) for term in fact)
        best = short_term(answers[0], PREFIXES) if answers else ""
        if fact.object in answers:
            rank = answers.index(fact.object)
            confidence = short_confidence(float(guesses[rank]["confidence"].value))
            yield text, f"found, guess {rank + 1}", confidence, best, guesses[rank]["why"].value
        else:
            yield text, "missed", "", best, ""
