"""Kills boxql with SIGKILL while it writes, loads and trains, and checks the folder after each kill.

python -m benchmarks.crashes [--kills 200] [--seed 0]
"""

import argparse
import io
import tempfile
import time
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from boxql.store.files import load_files
from boxql.store.writer import Writer
from tests.crashes import Crashes
from tests.graphs import films

# Training gets the least: each round of it starts torch, and it does not write to the store.
SHARES = {"writing": 9, "loading": 9, "training": 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start, kills = time.monotonic(), Counter[str]()
    with tempfile.TemporaryDirectory() as directory:
        file, folder = Path(directory, "films.ttl"), Path(directory, "data")
        file.write_text(films())
        with Writer(folder) as writer:
            list(load_files(writer, [file]))
        crashes = Crashes(folder, options.seed)
        while kills.total() < options.kills:
            (work,) = crashes.rng.choices(list(SHARES), list(SHARES.values()))
            with redirect_stdout(io.StringIO()):
                kills[work] += getattr(crashes, work)()
    print(f"{kills.total()} kills in {time.monotonic() - start:.0f} s: {dict(kills)}")
    print(f"{sum(crashes.written):,} writes. None that was acknowledged is lost, and no change is there in part.")


if __name__ == "__main__":
    main()
