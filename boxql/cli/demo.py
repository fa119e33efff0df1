"""`boxql demo`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
lazy from pyoxigraph import QuerySolutions, RdfFormat, Triple, serialize

from boxql.cli import options
from boxql.cli.load import load_with_progress
from boxql.cli.serve import serving
from boxql.cli.train import train_with_progress
from boxql.endpoint.settings import Settings, is_loopback
from boxql.errors import InvalidInput
lazy from boxql.answer.engine import Engine, EngineSettings
lazy from boxql.answer.lists.listing import AUDIT, Listing
lazy from boxql.answer.lists.pages import Lists
lazy from boxql.answer.query import Query
lazy from boxql.answer.status import folder_status
lazy from boxql.cli.countries import PREFIXES, spoken, world
lazy from boxql.cli.results import print_table, short_confidence
lazy from boxql.endpoint import server
lazy from boxql.model.options import TrainingOptions
lazy from boxql.sources.refresh import Sources
lazy from boxql.store.snapshot import newest
lazy from boxql.store.writer import Writer

FILE = "countries.ttl"
GUESSES, AUDITED = 3, 3
# It usually stops sooner. This keeps a slow machine from making a newcomer wait.
TRAINING_SECONDS = 45.0


class Outcome(NamedTuple):
    """How the search for a hidden fact went. One that was missed has no rank."""

    fact: str
    rank: int | None = None
    confidence: float = 0.0
    evidence: str = ""


@click.command()
@options.option("--data", type=options.PATH, metavar="DIR", default="boxql-demo", help="The demo's own data folder.")
@serving
@options.option("--serve/--no-serve", default=True, help="Serve the workbench afterwards.")
def demo(data: Path, serve: bool, **given: Any) -> None:
    """See hidden facts about countries being found, and a wrong one.

    It stores real facts, hides some, plants a wrong one, trains, and shows what it finds. Then it serves the graph
    with --review and --fallback.

    \b
    Example:
      boxql demo --port 8080
    """
    token = os.environ.get("BOXQL_TOKEN") or None
    # Beyond loopback, verdicts would need a token.
    settings = Settings(data, **given, fallback=True, review=bool(token) or is_loopback(given["host"]), token=token)
    stored, hidden, wrong = world()
    click.echo(f"Storing {len(stored):,} facts about countries, and hiding {len(hidden)} others, drawn at random.")
    click.echo(f"One of the stored facts is wrong on purpose: {spoken(wrong)}.")
    _store(data, stored)
    if folder_status(data)["model"]["changes_behind"]:
        click.echo("Training a model on the stored facts.")
        train_with_progress(data, replace(TrainingOptions.read(data), budget=TRAINING_SECONDS))

    engine = Engine(data, EngineSettings())
    _report(list(_search(engine, hidden)))
    _report_audit(engine, wrong)
    if serve:
        server.serve(settings)


def _store(folder: Path, facts: list[Triple]) -> None:
    with Writer(folder) as writer:
        if writer.triples and not (folder / FILE).exists():
            raise InvalidInput(f"{folder} holds other data. Give the demo a folder of its own with --data.")
        serialize(facts, folder / FILE, RdfFormat.TURTLE, prefixes=PREFIXES)
    load_with_progress(Sources([folder / FILE]).follow, folder, [folder / FILE])


def _question(start: str) -> str:
    block = f"APPROX TOP {GUESSES} MIN 0 EVIDENCE ?why {{ {start} ?answer }}"
    return f"  SELECT * {{\n    {block}\n    FILTER(?confidence < 1)\n  }}"


def _search(engine: Engine, hidden: list[Triple]) -> Iterator[Outcome]:
    snapshot = newest(engine.folder)
    for fact in hidden:
        guesses = engine.query(snapshot, Query(_question(f"{fact.subject} {fact.predicate}"))).results
        assert isinstance(guesses, QuerySolutions)
        found = (
            Outcome(spoken(fact), rank, float(guess["confidence"].value), guess["why"].value)
            for rank, guess in enumerate(guesses, 1)
            if guess["answer"] == fact.object
        )
        yield next(found, Outcome(spoken(fact)))


def _report(outcomes: list[Outcome]) -> None:
    outcomes = sorted(outcomes, key=lambda outcome: -outcome.confidence)
    found = [outcome for outcome in outcomes if outcome.rank]
    click.echo(f"\nEach hidden fact is asked for like this:\n{_question(':France :language')}\n")
    rows = [(hit.fact, f"found, guess {hit.rank}", short_confidence(hit.confidence)) for hit in found]
    rows += [(miss.fact, "missed", "") for miss in outcomes if not miss.rank]
    print_table(["hidden fact", "result", "confidence"], rows)
    click.echo(f"\nFound {len(found)} of {len(outcomes)} hidden facts among the first {GUESSES} guesses.")
    if found:
        click.echo(f"\nThe evidence for the first one:\n{click.wrap_text(found[0].evidence, 78, '  ', '  ')}\n")


def _report_audit(engine: Engine, wrong: Triple) -> None:
    page = Lists().page(engine.predictors, newest(engine.folder), Listing(AUDIT, 1, AUDITED), lambda _: None)
    rows = {
        Triple(row["subject"], row["predicate"], row["object"]): float(row["confidence"].value)
        for row in page.solutions()
    }
    click.echo("The stored facts that `boxql audit` finds least likely:\n")
    print_table(["stored fact", "confidence"], [(spoken(fact), short_confidence(rows[fact])) for fact in rows])
    outcome = f"is number {[*rows].index(wrong) + 1}" if wrong in rows else "is not among them"
    click.echo(f"\nThe fact that was planted {outcome}.\n")
