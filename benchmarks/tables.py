"""Figures as Markdown."""

from collections.abc import Iterable, Sequence


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is measured."""
    print(f"\n{title}\n")
    for part in ([columns, ["---"] * len(columns)], rows):
        for row in part:
            print("| " + " | ".join(map(str, row)) + " |", flush=True)
