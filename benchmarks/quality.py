"""Trains on each split in splits.py with default settings, and has the judge score a real server.

python -m benchmarks.quality ../shared [NAME...]

A name may be a pattern, such as 'unesco*'. Each result is added to a file as it comes, and a run that was stopped goes
on where it was. After a change to the code, use --redo.
"""

import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean
from subprocess import CalledProcessError
from typing import Any

from benchmarks.judged import HAS_CLASS, Judged, arguments, run
from benchmarks.splits import SPLITS, SUGGEST
from benchmarks.tables import print_table
from boxql.model.card import serving_model
from tests.server import Server

Result = dict[str, Any]
COLUMNS = ["Split", "Suite", "Training, s", "GB", "Result", "By shape, or said: true (rows)", "ms: p50, p95", "Faults"]
FAILED = "not measured"
# Each row costs time. A hub has hundreds of hidden answers, and they all need room, so a low TOP understates an MRR.
TOPS = {"links": 500, "new": 500, "phrasing": 200, "shapes": 300, "negation": 300}
FIGURES = ("mrr", "hits@10", "refuted_auc", "agree_within_a_tenth", "calibration_error", "recall_at_0.1", "accuracy")


def classified(graph: Judged, server: Server) -> Result:
    """The R-GCN paper's task. An entity with no answer counts as wrong."""
    test = graph.classes("test")
    entities = " ".join(entity for entity, _, _ in test)
    query = f"SELECT * {{ VALUES ?s {{ {entities} }} APPROX TOP 1 PER ?s MIN 0 {{ ?s {HAS_CLASS} ?x }} }}"
    said = {row["s"]["value"]: row["x"]["value"] for row in server.query(query).json["results"]["bindings"]}
    return {"accuracy": fmean(said.get(entity[1:-1]) == true[1:-1] for entity, _, true in test)}


def measured(graph: Judged, server: Server, suite: str) -> Result:
    if suite == "classes":
        return classified(graph, server)
    if suite == "evaluate":
        report = json.loads(run("-m", "boxql", "evaluate", "--data", graph.folder, "--json"))
        return {figure: report[figure] for figure in ("mrr", "hits@10")}
    name, *options = suite.split()
    return graph.score(server, name, "--top", TOPS.get(name, 1000), *options)


def results(graph: Judged, file: Path, redo: str | None) -> list[Result]:
    """One for each suite. A result in the file holds for as long as its model serves."""
    if redo == "training":
        graph.train()
    model = serving_model(graph.folder).version
    saved = map(json.loads, file.read_text().splitlines() if redo is None else ())
    found = {result["suite"]: result for result in saved if result["model"] == model}
    if missing := [suite for suite in graph.split.suites if suite not in found]:
        about = {"split": graph.name, "seed": graph.seed, "model": model, "training": graph.training._asdict()}
        with graph.serve() as server:
            for suite in missing:
                try:
                    found[suite] = {**about, "suite": suite, **measured(graph, server, suite)}
                except CalledProcessError:
                    found[suite] = {**about, "suite": suite, "faults": FAILED}
                    continue
                with file.open("a") as lines:
                    lines.write(json.dumps(found[suite]) + "\n")
    return [found[suite] for suite in graph.split.suites]


def cells(found: Result) -> list[object]:
    figures = {name: found[name] for name in FIGURES if found.get(name) is not None}
    figures |= {f"precision of {depth}": share for depth, share in found.get("precision", {}).items()}
    if found["suite"] == SUGGEST and (sure := found.get("bands", {}).get("0.9")):
        figures |= {"true from 0.9": sure["true"], "found so": sure["rows"] * sure["true"] / found["to_find"]}
    parts = [f"{shape} {mrr:.3f}" for shape, mrr in found.get("mrr_by_shape", {}).items() if shape != "link"]
    parts += [f"{band['said']:.2f}: {band['true']:.2f} ({band['rows']:,})" for band in found.get("bands", {}).values()]
    return [
        found["split"] + (f", seed {found['seed']}" if found["seed"] else ""),
        found["suite"],
        f"{found['training']['seconds']:.0f}",
        f"{found['training']['peak_gb']:.1f}",
        ", ".join(f"{name} {figure:.3f}" for name, figure in figures.items()),
        "; ".join(parts),
        f"{found['p50_ms']}, {found['p95_ms']}" if "p50_ms" in found else "",
        found.get("faults") or "none",
    ]


def rows(graphs: list[Judged], file: Path, redo: str | None, jobs: int) -> Iterator[list[object]]:
    """A split or a suite that fails does not stop the others."""
    failed, accuracies = [], dict[str, list[float]]()
    pool = ThreadPoolExecutor(jobs)
    try:
        for graph, job in [(graph, pool.submit(results, graph, file, redo)) for graph in graphs]:
            if error := job.exception():
                failed.append(f"{graph.name}, seed {graph.seed}: {error!r}")
                continue
            for found in job.result():
                yield cells(found)
                if found.get("faults") == FAILED:
                    failed.append(f"{graph.name}, seed {graph.seed}: {found['suite']}")
                if "accuracy" in found:
                    (own := accuracies.setdefault(graph.name, [])).append(found["accuracy"])
                    if len(own) == graph.split.seeds:
                        yield [f"{graph.name}, mean", found["suite"], "", "", f"accuracy {fmean(own):.3f}", "", "", ""]
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        sys.exit("\n".join(["These failed:", *failed]))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME", help=f"of {', '.join(SPLITS)}")
    parser.add_argument("--results", type=Path, default=Path("build/quality.jsonl"))
    parser.add_argument("--seed", type=int, default=0, help="tune with another one than is reported")
    parser.add_argument("--prepare", action="store_true", help="only split and load, which needs no quiet machine")
    parser.add_argument("--redo", choices=("training", "suites"), help="from this step on")
    parser.add_argument("--jobs", type=int, default=1, help="splits at once. They share the cores, and train longer")
    given = parser.parse_intermixed_args()
    names = dict.fromkeys(name for pattern in given.names for name in matching(pattern))
    graphs = [
        Judged(given.shared, given.work, name, given.seed + more)
        for name in names
        for more in range(SPLITS[name].seeds)
    ]
    if given.prepare:
        for graph in graphs:
            print(graph.loaded, flush=True)
        return
    if given.jobs > 1:
        os.environ["OMP_NUM_THREADS"] = str(max((os.cpu_count() or 1) // given.jobs, 1))
    given.results.parent.mkdir(parents=True, exist_ok=True)
    given.results.touch()
    print_table("The judge", COLUMNS, rows(graphs, given.results, given.redo, given.jobs))


def matching(pattern: str) -> list[str]:
    return [name for name in SPLITS if fnmatch(name, pattern)] or sys.exit(f"No split is named {pattern}")


if __name__ == "__main__":
    main()
