"""How well entities are predicted that come after training: at once, after re-embedding, and by a model that had them.

python -m benchmarks.growth ../shared [--graph NAME]
"""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import boxql
from benchmarks.exam import exam_of, numbered, predictor_of
from benchmarks.judged import Fact, Judged, arguments, n_triples
from benchmarks.tables import print_table
from boxql.embed.graph import directed
from boxql.embed.ranks import fact_questions, ranks
from boxql.memory import keep_freed_memory
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest

LATE, OTHERS = 0.05, 2000


@torch.no_grad()
def mrrs(folder: Path, graph: Judged, late: set[str]) -> list[float]:
    """Of the late entities' test facts: all, asked of a late entity, and answered by one. Then of other test facts."""
    predictor, test = predictor_of(folder), graph.facts("test")
    search, truth = predictor.search, exam_of(graph, predictor).full
    own = directed(numbered([fact for fact in test if late.intersection(fact)], predictor))
    others = directed(numbered([fact for fact in test if not late.intersection(fact)][:OTHERS], predictor))
    of_own, of_others = (1 / ranks(search.scorer, fact_questions(edges), truth) for edges in (own, others))
    answered = np.array([str(predictor.vocabulary.entities.terms[answer]) in late for answer in own[:, 2]])
    return [float(part.mean()) for part in (of_own, of_own[~answered], of_own[answered], of_others)]


def load(folder: Path, facts: list[Fact]) -> None:
    file = folder.parent / f"{len(facts)}.nt"
    file.write_text(n_triples(facts))
    with boxql.open(folder) as database:
        database.load(file)


def training_seconds(folder: Path, *, resume: bool) -> float:
    began = time.perf_counter()
    train(folder, newest(folder), TrainingOptions(), resume=resume)
    return time.perf_counter() - began


def main() -> None:
    keep_freed_memory()
    parser = arguments(__doc__)
    parser.add_argument("--graph", choices=("fb15k-237", "wn18rr", "codex-s", "codex-m"), default="fb15k-237")
    given = parser.parse_args()
    graph = Judged(given.shared, given.work, given.graph)
    stored = graph.facts("train")
    entities = sorted({entity for fact in stored for entity in fact[::2]})
    late = set(random.Random(0).sample(entities, round(LATE * len(entities))))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        load(folder, [fact for fact in stored if not late.intersection(fact)])
        first = training_seconds(folder, resume=False)
        load(folder, [fact for fact in stored if late.intersection(fact)])
        found = {"At once": (0.0, mrrs(folder, graph, late))}
        found["After re-embedding"] = training_seconds(folder, resume=True), mrrs(folder, graph, late)
    found["Trained with them from the start"] = graph.training.seconds, mrrs(graph.folder, graph, late)
    print_table(
        f"MRR with {len(late):,} late entities. The first training took {first:.0f} s",
        ["Model", "Training, s", "Their links", "asked of them", "answered by them", "Other links"],
        ([name, f"{seconds:.0f}", *(f"{mrr:.3f}" for mrr in some)] for name, (seconds, some) in found.items()),
    )


if __name__ == "__main__":
    main()
