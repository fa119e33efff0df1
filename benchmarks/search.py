"""How long the index of names takes to make and to open, and how fast it answers: python -m benchmarks.search FOLDER"""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from pyoxigraph import NamedNode

from boxql.store.labels import USUAL
from boxql.store.name_index import NameIndex, Search
from boxql.store.snapshot import newest


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main(folder: Path) -> None:
    snapshot = newest(folder)
    with tempfile.TemporaryDirectory() as scratch:
        index = partial(NameIndex, snapshot, file=Path(scratch, "names.sqlite"))
        print(
            f"{snapshot.triples:,} triples. CPU time: made in {seconds(index):.1f} s, opened in {seconds(index):.1f} s"
        )
        find = index().find
    quads = (quad for iri in USUAL for quad in snapshot.store.quads_for_pattern(None, NamedNode(iri), None))
    labels = random.Random(0).sample([quad.object.value for quad in islice(quads, 500_000)], 50)
    for letters in (2, 4, None):
        times = [1000 * seconds(partial(find, Search(label[:letters]))) for label in labels]
        print(
            f"{letters or 'All'} letters of a label: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
