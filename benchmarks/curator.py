"""Whether verdicts make the next suggestions better.

A simulated curator judges the first suggestions: one is true if the judge hid it. The table gives the share of true
rows among as many that come next: as they stood, at once after the verdicts, and after the model has learned them.
"""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import boxql
from benchmarks.judged import Fact, Judged, arguments, n_triples
from benchmarks.tables import print_table
from boxql.database import Database
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from boxql.store.verdicts import ACCEPTED, REJECTED

ROWS = 200
SPLITS = ("museum-pairs-0.01", "nomisma-pairs-0.01", "unesco-pairs-0.01", "aifb", "codex-s")


def suggested(db: Database, top: int) -> list[Fact]:
    """The judge hides no literal, so it cannot tell of those."""
    rows = [(row[0].n3(), row[1].n3(), row[2].n3()) for row in db.suggest(top=10 * top, min=0)]
    return [fact for fact in rows if not fact[2].startswith('"')][:top]


def curate(folder: Path, hidden: set[str]) -> list[str]:
    def precision(facts: Iterable[Fact]) -> str:
        return f"{sum(n_triples([fact]) in hidden for fact in facts) / ROWS:.3f}"

    with boxql.open(folder) as db:
        rows = suggested(db, 2 * ROWS)
        for graph, true in ((ACCEPTED, True), (REJECTED, False)):
            facts = n_triples(fact for fact in rows[:ROWS] if (n_triples([fact]) in hidden) == true)
            db.update(f"INSERT DATA {{ GRAPH {graph} {{ {facts} }} }}")
        at_once = suggested(db, ROWS)
        train(folder, newest(folder), TrainingOptions.read(folder), resume=True)
        return [*map(precision, (rows[:ROWS], rows[ROWS:], at_once, suggested(db, ROWS)))]


def measure(judged: Judged) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch, (judged.tasks / "hidden.nt").open(encoding="utf-8") as hidden:
        return [judged.name, *curate(shutil.copytree(judged.folder, Path(scratch, "db")), set(hidden))]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("splits", nargs="*", default=SPLITS)
    given = parser.parse_intermixed_args()
    columns = ["Split", f"The first {ROWS}", "The next, with no verdicts", "At once", "After re-embedding"]
    print_table(
        "Share of true rows", columns, (measure(Judged(given.shared, given.work, name)) for name in given.splits)
    )


if __name__ == "__main__":
    main()
