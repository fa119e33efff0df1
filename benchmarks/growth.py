"""How well entities are predicted that come after training: at once, after re-embedding, and by a model that had them.

python -m benchmarks.growth ../shared
"""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import boxql
from benchmarks.judged import Fact, Judged, arguments, numbered, predictor_of
from benchmarks.tables import print_table
from boxql.answer.models import TrainingOptions
from boxql.answer.training import train
from boxql.embed.graph import directed
from boxql.embed.ranks import fact_questions, ranks
from boxql.memory import keep_freed_memory
from boxql.store.snapshot import newest

LATE = 0.05


@torch.no_grad()
def mrr(folder: Path, graph: Judged, hidden: list[Fact]) -> float:
    predictor = predictor_of(folder)
    links = fact_questions(directed(numbered(hidden, predictor)))
    found = ranks(lambda queries: predictor.search.answers(queries).log_p, links, graph.exam(predictor).full)
    return float(np.mean(1 / found))


def load(folder: Path, facts: list[Fact]) -> None:
    file = folder.parent / f"{len(facts)}.nt"
    file.write_text("".join(f"{s} {p} {o} .\n" for s, p, o in facts))
    with boxql.open(folder) as database:
        database.load(file)


def training_seconds(folder: Path, *, resume: bool) -> float:
    began = time.perf_counter()
    train(folder, newest(folder), TrainingOptions(), resume=resume)
    return time.perf_counter() - began


def main() -> None:
    keep_freed_memory()
    given = arguments(__doc__).parse_args()
    graph = Judged(given.shared, given.work, "fb15k-237")
    stored = graph.facts("train")
    entities = sorted({entity for fact in stored for entity in fact[::2]})
    late = set(random.Random(0).sample(entities, round(LATE * len(entities))))
    hidden = [fact for fact in graph.facts("test") if late.intersection(fact)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        load(folder, [fact for fact in stored if not late.intersection(fact)])
        first = training_seconds(folder, resume=False)
        load(folder, [fact for fact in stored if late.intersection(fact)])
        found = {"At once": (mrr(folder, graph, hidden), 0.0)}
        again = training_seconds(folder, resume=True)
        found["After re-embedding"] = mrr(folder, graph, hidden), again
    best = mrr(graph.folder, graph, hidden)
    rows = [[name, f"{own:.3f}", f"{own / best:.1%}", f"{seconds:.0f}"] for name, (own, seconds) in found.items()]
    print_table(
        f"The {len(hidden):,} test facts of {len(late):,} late entities. The first training took {first:.0f} s",
        ["Model", "MRR", "Share", "Training, s"],
        [*rows, ["Trained with them from the start", f"{best:.3f}", "100%", f"{graph.training_seconds:.0f}"]],
    )


if __name__ == "__main__":
    main()
