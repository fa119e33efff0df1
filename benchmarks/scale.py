"""Time and memory on generated graphs of growing size.

python -m benchmarks.scale [--triples N...]

Times are CPU seconds on one thread. An epoch is the time of some steps, scaled up to the number in an epoch.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import torch

import boxql
from benchmarks.judged import timed_boxql
from benchmarks.tables import print_table
from boxql.embed.budget import Stage
from boxql.embed.queries import epoch_size, one_hop_batches
from boxql.embed.train.box_stages import BATCH
from boxql.embed.train.loop import Trainer
from boxql.memory import keep_freed_memory
from boxql.model.card import current_model
from boxql.model.files import Saved, read_probe

PREDICATES, CLASSES, LINKS, NEIGHBOURHOOD = 20, 10, 8, 200
STEPS, QUERIES = 100, 30


def lines(triples: int) -> Iterator[str]:
    """Each entity has a label, a class, and links: most within its neighbourhood, and a quarter to hubs."""
    rng, entities = np.random.default_rng(0), triples // (LINKS + 2)
    for entity in range(entities):
        yield f'<urn:e:{entity}> <urn:label> "Entity {entity}" .\n'
        yield f"<urn:e:{entity}> <urn:is> <urn:c:{entity % CLASSES}> .\n"
        for number, (predicate, place) in enumerate(rng.random((LINKS, 2)).tolist()):
            other = (entity + int(place * NEIGHBOURHOOD) + 1) % entities if number % 4 else int(entities**place) - 1
            yield f"<urn:e:{entity}> <urn:p:{int(predicate * PREDICATES)}> <urn:e:{other}> .\n"


def command(*arguments: object) -> list[str]:
    """Its CPU seconds, and its peak memory in GB."""
    cost = timed_boxql(*arguments)
    return [f"{cost.cpu_seconds:.0f}", f"{cost.peak_gb:.1f}"]


def epoch_seconds(folder: Path) -> float:
    card = current_model(folder)
    assert card
    graph, trainer = Saved.read(card.path).graph, Trainer(read_probe(card.path)[0].requires_grad_())
    batches = one_hop_batches(graph, BATCH, np.random.default_rng(0))
    for _ in range(2):  # The first round shuffles the facts, and reads the weights from the disk.
        began = time.process_time()
        trainer.settle(batches, Stage(np.inf), STEPS)
    return (time.process_time() - began) / STEPS * epoch_size(graph) / BATCH


def query_milliseconds(folder: Path, hint: str) -> float:
    times = []
    with boxql.open(folder) as database:
        for entity in range(1000, 1000 + QUERIES):
            began = time.process_time()
            list(database.query(f"SELECT * {{ {hint} {{ <urn:e:{entity}> <urn:p:0> ?x }} }}"))
            times.append(time.process_time() - began)
    return 1000 * median(times)


def measure(triples: int) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        file, folder = Path(scratch) / "graph.nt", Path(scratch) / "data"
        with file.open("w") as text:
            text.writelines(lines(triples))
        loading = command("load", file, "--data", folder)
        file.unlink()
        training = command("train", "--data", folder, "--budget", 1)
        disk = sum({path.stat().st_ino: path.stat().st_size for path in folder.rglob("*")}.values()) / 2**30
        queries = (f"{query_milliseconds(folder, hint):.2f}" for hint in ("", "APPROX TOP 10 MIN 0"))
        return [f"{triples:,}", *loading, *training, f"{epoch_seconds(folder):.0f}", *queries, f"{disk:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--triples", type=int, nargs="+", default=[200_000, 2_000_000, 20_000_000])
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    keep_freed_memory()
    columns = ["Triples", "Load, s", "GB", "Shortest training, s", "GB", "Epoch, s", "Exact, ms", "One hop, ms"]
    print_table("Generated graphs", [*columns, "Disk, GB"], map(measure, parser.parse_args().triples))


if __name__ == "__main__":
    main()
