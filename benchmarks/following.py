"""What a write adds to the next prediction: `python -m benchmarks.following FOLDER`, of a trained data folder.

It works on a copy. Times are medians on one thread: of CPU time, and by the clock, which counts the waits for the disk.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import boxql
from benchmarks.tables import print_table
from boxql.memory import keep_freed_memory
from boxql.model.card import serving_model
from boxql.model.files import Saved

ROUNDS = 21
CLOCKS = {"CPU": time.process_time, "Wall": time.perf_counter}
WRITES = {
    "Insert a link": "INSERT DATA {{ {other} {predicate} {object} }}",
    "Delete a link": "DELETE DATA {{ {subject} {predicate} {object} }}",
    "Insert a new entity's link": "INSERT DATA {{ <urn:new:{number}> {predicate} {object} }}",
    "Insert a label": 'INSERT DATA {{ {other} <http://www.w3.org/2000/01/rdf-schema#label> "Name {number}" }}',
}
QUERY = "SELECT * {{ APPROX TOP 10 MIN 0 {{ {other} {predicate} ?x }} }}"


def cases(folder: Path) -> Iterator[dict[str, object]]:
    """A stored fact, and another subject of its predicate."""
    saved, rng = Saved.read(serving_model(folder).path), np.random.default_rng(0)
    facts = saved.graph.facts()
    for number, fact in enumerate(rng.choice(facts, ROUNDS * len(WRITES), replace=False)):
        other = saved.vocabulary.entities.terms[rng.choice(facts[facts[:, 1] == fact[1], 0])]
        terms = zip(("subject", "predicate", "object"), saved.vocabulary.triple(*fact), strict=True)
        yield {"number": number, "other": other, **dict(terms)}


def milliseconds(work: Callable[[], object]) -> list[float]:
    began = [clock() for clock in CLOCKS.values()]
    work()
    return [1000 * (clock() - start) for clock, start in zip(CLOCKS.values(), began, strict=True)]


def measure(folder: Path) -> Iterator[list[str]]:
    drawn = list(cases(folder))
    with boxql.open(folder) as database:

        def predict(case: dict[str, object]) -> None:
            list(database.query(QUERY.format(**case)))

        for name, update in WRITES.items():
            times = []
            for case in (drawn.pop() for _ in range(ROUNDS)):
                steps = partial(database.update, update.format(**case)), partial(predict, case), partial(predict, case)
                times.append([*map(milliseconds, steps)])
            for clock, (write, after, alone) in zip(CLOCKS, np.median(times, 0).T, strict=True):
                yield [name, clock, *map("{:.1f}".format, (write, after, alone, (write + after) / (write + alone)))]


def main(source: str) -> None:
    torch.set_num_threads(1)
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(source, Path(scratch) / "data")
        columns = ["Write", "Clock", "Its time, ms", "The next prediction, ms", "One alone, ms", "Ratio of the sums"]
        print_table("A write and the next prediction", columns, measure(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
