"""`boxql evaluate`."""

import json
import os
import shutil
import textwrap
from pathlib import Path
from typing import Any

import click

from boxql.cli import options
from boxql.cli.terminal import printable, progress_bar, say
from boxql.cli.train import training_options
from boxql.embed.method import MODELS, VARIANTS, Method
from boxql.errors import InvalidInput
lazy from boxql.cli.report import page, tables
lazy from boxql.cli.results import print_table
lazy from boxql.model import evaluate as evaluation
lazy from boxql.store.snapshot import newest


@click.command()
@options.data
@options.option("--model", metavar="NAME", default="box", help=f"One of {', '.join(MODELS)}.")
@options.variant
@options.option("--budget", type=float, metavar="SECONDS", help="Stop training by this time. Measuring follows.")
@options.option("--seed", type=int, metavar="N", help="Seed of the choice of hidden facts, and of training.")
@options.option("--device", metavar="D", help="auto, cpu, cuda or cuda:N.")
@options.option("--exclude-graph", "exclude_graphs", multiple=True, metavar="IRI", help="Leave this graph out.")
@options.text_model
@options.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.option("--report", type=options.PATH, metavar="FILE.html", help="Also write a page with plots.")
def evaluate(data: Path, model: str, as_json: bool, report: Path | None, **given: Any) -> None:
    """Measure how well the graph's facts can be predicted.

    It hides a tenth of the links, trains a model of its own on the rest, and asks for them. The serving model and the
    saved options stay as they are.

    \b
    Examples:
      boxql evaluate
      boxql evaluate --report quality.html
      boxql evaluate --model gqe --budget 60 --json
    """
    method = Method(model, **(variant := {name: value for name in VARIANTS if (value := given.pop(name))}))
    method.heed(variant)
    snapshot, how = newest(data), training_options(data, {**given, "reset_options": False})
    if report and (report.is_dir() or not os.access(report if report.exists() else report.parent, os.W_OK)):
        raise InvalidInput(f"--report needs a file that can be written, and {report} is not one")
    with progress_bar() as show:
        found = evaluation.evaluate(snapshot, method, how, lambda step: show(step.stage.capitalize(), step.done))
    try:
        if report:
            report.write_text(page(found), encoding="utf-8")
            say(f"Wrote {report}")
    finally:
        # The figures took minutes, so a fault in writing the page does not lose them.
        click.echo(json.dumps(found, indent=2)) if as_json else _print(found)


def _print(found: dict[str, Any]) -> None:
    for table in tables(found).values():
        click.echo(table.title)
        print_table(table.columns, table.rows)
        click.echo()
    for sentence in found["summary"]:
        width = shutil.get_terminal_size().columns
        click.echo(textwrap.fill(printable(sentence), width, break_long_words=False, break_on_hyphens=False))
