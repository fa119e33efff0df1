"""Options that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path, readable=False)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def duration(text: str) -> float:
    """The seconds in a time such as `15m`."""
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?([smhd])", text)
    if not found or not float(found[1]):
        raise ValueError(f"{text!r} is not a time such as 30s, 15m, 2h or 1d")
    return float(found[1]) * _SECONDS[found[2]]


class _Option(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """Beside a service named boxql, Kubernetes and Docker set BOXQL_PORT to its address. It is no setting."""
        value = super().resolve_envvar_value(ctx)
        return None if self.name == "port" and "://" in (value or "") else value


def option[F: Callable[..., Any]](name: str, *aliases: str, **attributes: Any) -> Callable[[F], F]:
    """An option that can also be set as BOXQL_<NAME>."""
    variable = "BOXQL_" + name.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(name, *aliases, cls=_Option, envvar=variable, show_default=True, **attributes)


def together[F: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


def rate(given: str) -> float | str:
    return given if given == "auto" else float(given)


data = option("--data", type=PATH, metavar="DIR", default="boxql-data", help="The data folder.")

loading = together(
    option("--graph", metavar="IRI", help="Load into this named graph."),
    option("--base", metavar="IRI", help="Resolve relative IRIs against this, not the file's own address."),
    option("--lenient", is_flag=True, help="Repair bad IRIs and skip bad statements, and report both."),
    option("--syntax", metavar="NAME", help="ttl, nt, nq, trig, n3, rdf or jsonld, if the extension does not tell."),
    option("--construct", metavar="QUERY|@FILE", help="From an endpoint, copy only what this query gives."),
)

variant = together(
    option("--readout", metavar="NAME", help="For box-paper and mpqe: sum, max, tm (the default) or mlp."),
    option("--score", metavar="NAME", help="For box-paper: volume (the default) or pseudo-volume."),
)

text_model = option(
    "--text-model", metavar="NAME_OR_FOLDER", help="Also read texts with this sentence-transformers model."
)

# Each is None or empty unless given, and then the folder's saved value holds.
training = together(
    option("--budget", type=float, metavar="SECONDS", help="Stop training by this time at the latest."),
    option("--seed", type=int, metavar="N", help="Seed of the random numbers in training."),
    option("--device", metavar="D", help="auto, cpu, cuda or cuda:N."),
    option("--model", metavar="NAME", help="box, or box-paper for the method as it was published."),
    variant,
    option("--missing-rate", type=rate, metavar="P", help="The share of true facts that the graph lacks, or auto."),
    option("--exclude-graph", "exclude_graphs", multiple=True, metavar="IRI", help="Never learn from this graph."),
    option("--label", "labels", multiple=True, metavar="IRI", help="Take names from this property before any other."),
    text_model,
    option("--reset-options", is_flag=True, help="Forget the training options that the folder has saved."),
)

union_default_graph = option(
    "--union-default-graph", is_flag=True, help="Make the default graph the union of all graphs that are not excluded."
)
allow_service = option("--allow-service", multiple=True, metavar="URL", help="Let SERVICE and LOAD fetch this address.")
fallback = option("--fallback", is_flag=True, help="Answer a SELECT that has no stored row with predictions.")
