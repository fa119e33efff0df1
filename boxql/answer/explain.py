"""How a query was answered, as JSON."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pyoxigraph import QueryBoolean

from boxql.answer.blocks.lowering import Report
from boxql.answer.dataset import Results, evaluation_errors
from boxql.grammar.dag import Edge, Restriction
from boxql.grammar.tree import place


def explanation(results: Results, reports: Sequence[Report], start: float) -> dict[str, Any]:
    """Reads the results, so that their time counts. `start` is when the query came, by `time.perf_counter`."""
    with evaluation_errors():
        rows = int(bool(results)) if isinstance(results, QueryBoolean) else sum(1 for _ in results)
    total, blocks = time.perf_counter() - start, sum(report.seconds for report in reports)
    seconds = {"blocks": blocks, "rest": total - blocks, "total": total}
    return {
        "blocks": [*map(_block, reports)],
        "rows": rows,
        "milliseconds": {stage: _milliseconds(spent) for stage, spent in seconds.items()},
    }


def _block(report: Report) -> dict[str, Any]:
    hint = asdict(report.block.hint)
    hint["min"] = hint.pop("minimum")
    return {
        "at": place(report.block.tree),
        "options": hint,
        "variables": list(report.block.columns),
        "dag": [
            {"targets": list(dag.outputs), "edges": [*map(_edge, branch)]}
            for dag in report.dags
            for branch in dag.branches
        ],
        "exact": [{"pattern": pattern, "reason": reason} for pattern, reason in report.exact],
        "anchors": [{"variables": list(table.variables), "bindings": len(table.rows)} for table in report.seeds],
        "intersecting": report.intersecting,
        "predicted": report.predicted,
        "milliseconds": _milliseconds(report.seconds),
    }


def _edge(edge: Edge) -> dict[str, Any]:
    slots: dict[str, Any] = {name: str(slot) for name, slot in vars(edge).items()}
    return slots | {"restriction": True} if isinstance(edge, Restriction) else slots


def _milliseconds(seconds: float) -> float:
    return round(1000 * seconds, 2)
