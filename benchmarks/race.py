"""boxql's side of the comparisons with research systems on fb15k-237: latency, and quality on a short budget.

python -m benchmarks.race ../shared [--budgets SECONDS...]
"""

import tempfile
from pathlib import Path

from benchmarks.judged import Judged, arguments, timed_boxql
from benchmarks.tables import print_table
from tests.server import Server


def latency(graph: Judged) -> list[object]:
    with Server(graph.folder, "--no-train") as server:
        server.query("SELECT APPROX TOP 0 * { :any :thing ?x }")  # waits for the model
        found = graph.score(server, "shapes", "--top", 10)
    return [found["p50_ms"], found["p95_ms"], found["faults"] or "none"]


def on_a_budget(graph: Judged, budget: float) -> list[object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        timed_boxql("load", graph.tasks / "train.nt", "--data", folder)
        seconds = timed_boxql("train", "--data", folder, "--budget", budget)
        with Server(folder, "--no-train") as server:
            return [budget, f"{seconds:.1f}", graph.score(server, "links", "--top", 200)["mrr"]]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--budgets", type=float, nargs="*", default=[45])
    given = parser.parse_args()
    graph = Judged(given.shared, given.work, "fb15k-237")
    print_table("shapes, TOP 10, uncached", ["Median, ms", "95th percentile, ms", "Faults"], [latency(graph)])
    rows = (on_a_budget(graph, budget) for budget in given.budgets)
    print_table("links, TOP 200", ["--budget", "The whole command, s", "MRR"], rows)


if __name__ == "__main__":
    main()
