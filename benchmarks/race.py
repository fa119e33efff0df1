"""On fb15k-237: the latency of predictions, exact queries beside Oxigraph, and quality on a short budget.

python -m benchmarks.race ../shared [--budgets SECONDS...] [--graph NAME]
"""

import json
import random
import tempfile
from pathlib import Path

from benchmarks import speed
from benchmarks.judged import Judged, arguments, timed_boxql
from benchmarks.splits import SPLITS
from benchmarks.tables import print_table
from tests.server import Server

SECONDS = 6


def latency(graph: Judged) -> list[object]:
    with graph.serve() as server:
        found = graph.score(server, "shapes", "--top", 10)
    return [found["p50_ms"], found["p95_ms"], found["faults"] or "none"]


def beside_oxigraph(graph: Judged) -> None:
    """The judge's `shapes` without the hint."""
    tasks = map(json.loads, (graph.tasks / "tasks.jsonl").read_text().splitlines())
    texts = [f"SELECT DISTINCT ?x {{ {task['pattern']} }}" for task in tasks if task["suite"] == "shapes"]
    random.Random(0).shuffle(texts)
    with tempfile.TemporaryDirectory() as scratch, Server(graph.loaded, "--no-train") as server:
        speed.run("oxigraph", "load", "--location", scratch, "--file", graph.tasks / "train.nt")
        speed.run("oxigraph", "optimize", "--location", scratch)
        with speed.oxigraph_server(Path(scratch)) as peer:
            print("", speed.HEADING, *speed.rates(server.port, peer, "exact shapes", texts, SECONDS), sep="\n")


def on_a_budget(graph: Judged, budget: float) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        timed_boxql("load", graph.tasks / "train.nt", "--data", folder)
        seconds = timed_boxql("train", "--data", folder, "--budget", budget).seconds
        with Server(folder, "--no-train") as server:
            return [budget, f"{seconds:.1f}", graph.score(server, "links", "--top", 200)["mrr"]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--budgets", type=float, nargs="*", default=[30])
    parser.add_argument("--graph", choices=SPLITS, default="fb15k-237")
    given = parser.parse_args()
    graph = Judged(given.shared, given.work, given.graph)
    print_table("shapes, TOP 10, uncached", ["Median, ms", "95th percentile, ms", "Faults"], [latency(graph)])
    beside_oxigraph(graph)
    rows = (on_a_budget(graph, budget) for budget in given.budgets)
    print_table("links, TOP 200", ["--budget", "The whole command, s", "MRR"], rows)


if __name__ == "__main__":
    main()
