"""`boxql status`."""

import json
from pathlib import Path
from typing import Any

import click

from boxql.cli import options
lazy from boxql.answer.status import folder_status


@click.command()
@options.data
@options.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(data: Path, as_json: bool) -> None:
    """Show the state of the store and the model.

    \b
    Example:
      boxql status --json
    """
    state = folder_status(data)
    model = state["model"]
    if as_json:
        click.echo(json.dumps(state, indent=2))
        return
    click.echo(f"Store    {state['triples']:,} triples in {data}")
    if model["state"] == "ready":
        click.echo(f"Model    {model['version']}, {model['changes_behind']:,} changes behind the store")
        click.echo(f"Quality  {describe_quality(model['quality'])}")
    else:
        click.echo("Model    " + ("training" if model["state"] == "training" else "none: run `boxql train`"))


def describe_quality(quality: dict[str, Any]) -> str:
    return (
        f"In {quality['measured_on']:,} questions about held-out facts, {quality['hits@10']:.0%} of the answers "
        f"were among the first ten guesses (MRR {quality['mrr']:.2f})."
    )
