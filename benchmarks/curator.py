"""Whether verdicts make the next suggestions better.

A simulated curator judges the list from its top, to several depths. A suggestion is true if the judge hid it. Each row
is about the suggestions that come next: the share that is true, and in brackets the mean squared error of their
confidences. Training again changes a model by chance too, so a model that has learned the verdicts is set against one
that was trained as often with none.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean

import boxql
from benchmarks.judged import Judged, arguments
from benchmarks.tables import print_table
from boxql.database import Database
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from boxql.store.verdicts import ACCEPTED, REJECTED

NEXT, DEPTHS = 200, (200, 400)
SPLITS = ("museum-pairs-0.01", "nomisma-pairs-0.01", "unesco-pairs-0.01", "codex-s", "hpo")
COLUMNS = ["Split", "Judged", "True", "No verdicts", "At once", "Re-embedded: no verdicts", "Re-embedded: verdicts"]
# With nothing changed there would be no re-embedding. This verdict is on no term of the graph.
IDLE = "<urn:idle:a> <urn:idle:b> <urn:idle:c> .\n"

Rows = dict[str, float]
"""Confidences, by the lines that N-Triples gives their facts."""


def suggested(db: Database, top: int) -> Rows:
    """The judge hides no literal, so it cannot tell of those."""
    rows = (
        (" ".join(term.n3() for term in row[:3]) + " .\n", float(row[3]))
        for row in db.suggest(top=5 * top, min=0)
        if not row[2].n3().startswith('"')
    )
    return dict(islice(rows, top))


def judge(db: Database, facts: list[str], true: set[str]) -> None:
    for graph, accepted in ((ACCEPTED, True), (REJECTED, False)):
        db.update(f"INSERT DATA {{ GRAPH {graph} {{ {''.join(f for f in facts if (f in true) == accepted)} }} }}")


def re_embed(db: Database) -> None:
    train(db.folder, newest(db.folder), TrainingOptions.read(db.folder), resume=True)


@contextmanager
def copy_of(judged: Judged) -> Iterator[Database]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        boxql.open(shutil.copytree(judged.folder, Path(scratch, "db"))) as db,
    ):
        yield db


def measure(judged: Judged, depths: list[int], at_once_only: bool) -> Iterator[list[object]]:
    with (judged.tasks / "hidden.nt").open(encoding="utf-8") as hidden:
        true = set(hidden)

    def score(rows: Rows, seen: list[str]) -> str:
        coming = [fact for fact in rows if fact not in seen][:NEXT]
        return f"{fmean(f in true for f in coming):.3f} ({fmean((rows[f] - (f in true)) ** 2 for f in coming):.3f})"

    def row(seen: list[str], *lists: Rows) -> list[object]:
        name = judged.name + (f", seed {judged.seed}" if judged.seed else "")
        scores = [score(rows, seen) for rows in lists]
        return [name, len(seen), f"{fmean(fact in true for fact in seen):.3f}", *scores, *[""] * (4 - len(scores))]

    with copy_of(judged) as db:
        first = suggested(db, max(depths) + NEXT)
        if at_once_only:
            for depth in depths:
                judge(db, seen := [*first][:depth], true)
                yield row(seen, first, suggested(db, NEXT))
            return
        judge(db, [IDLE], true)
        re_embed(db)
        again = suggested(db, max(depths) + NEXT)
    for depth in depths:
        seen = [*first][:depth]
        with copy_of(judged) as db:
            judge(db, seen, true)
            at_once = suggested(db, NEXT)
            re_embed(db)
            yield row(seen, first, at_once, again, suggested(db, NEXT))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("splits", nargs="*", default=SPLITS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], help="tune with others than are reported")
    parser.add_argument("--depths", type=int, nargs="+", default=DEPTHS, help="how many suggestions are judged")
    parser.add_argument("--at-once", action="store_true", help="do not re-embed, which is slow on a large graph")
    given = parser.parse_intermixed_args()
    graphs = (Judged(given.shared, given.work, name, seed) for name in given.splits for seed in given.seeds)
    rows = (row for graph in graphs for row in measure(graph, sorted(given.depths), given.at_once))
    print_table(f"The next {NEXT} suggestions", COLUMNS, rows)


if __name__ == "__main__":
    main()
