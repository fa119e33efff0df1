"""What commands say beside their results. It goes to standard error, and progress only to a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn


def printable(text: str) -> str:
    """Text from a file or a store, with its control characters escaped so that a terminal does not obey them."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(message: str) -> None:
    """Tells a person how things went. A script has the exit code, and hears nothing."""
    if sys.stderr.isatty():
        print(printable(message), file=sys.stderr)


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"Notice: {printable(notice)}", file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes what is being done, and the share of all the work that is done."""
    if not sys.stderr.isatty():
        yield lambda stage, done: None
        return
    stage_column = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), stage_column, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=printable(stage), completed=done)
