"""Trains on each public graph with default settings, and has the judge score a real server.

python -m benchmarks.quality ../shared [--graphs NAME...]
"""

from collections.abc import Iterator
from typing import Any

from benchmarks.judged import Judged, arguments
from benchmarks.tables import print_table
from tests.server import Server

SUITES = {
    "fb15k-237": ("links", "shapes", "natural"),
    "wn18rr": ("links",),
    "codex-s": ("links", "natural"),
    "codex-m": ("links",),
    "aifb": ("links", "natural"),
    "mutag": ("natural",),
    "oewn": ("links",),
}


def described(found: dict[str, Any]) -> tuple[str, list[str]]:
    if "bands" in found:
        bands = [f"{band['said']:.2f}: {band['true']:.2f} ({band['rows']:,})" for band in found["bands"].values()]
        return f"error {found['calibration_error']:.3f}, recall_at_0.1 {found['recall_at_0.1']:.3f}", bands
    shapes = [f"{shape} {mrr:.3f}" for shape, mrr in found["mrr_by_shape"].items() if shape != "link"]
    return f"MRR {found['mrr']:.3f}, Hits@10 {found['hits@10']:.3f}", shapes


def rows(graph: Judged) -> Iterator[list[object]]:
    with Server(graph.folder, "--no-train") as server:
        for suite in SUITES[graph.name]:
            result, parts = described(found := graph.score(server, suite))
            faults = found["faults"] or "none"
            yield [graph.name, round(graph.training_seconds), suite, result, "; ".join(parts), faults]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--graphs", nargs="+", choices=SUITES, default=list(SUITES))
    given = parser.parse_args()
    columns = ["Graph", "Training, s", "Suite", "Result", "By shape, or said: true (rows)", "Faults"]
    graphs = (Judged(given.shared, given.work, name) for name in given.graphs)
    print_table("The judge", columns, (row for graph in graphs for row in rows(graph)))


if __name__ == "__main__":
    main()
