"""How a query was answered, as JSON."""

from dataclasses import asdict
from typing import Any

from boxql.answer.lowering import Report
from boxql.grammar.tree import place


def describe(report: Report) -> dict[str, Any]:
    hint = asdict(report.block.hint)
    hint["min"] = hint.pop("minimum")
    return {
        "at": place(report.block.tree),
        "options": hint,
        "variables": list(report.block.columns),
        "dag": [
            {"targets": list(dag.outputs), "edges": [{k: str(v) for k, v in vars(edge).items()} for edge in branch]}
            for dag in report.dags
            for branch in dag.branches
        ],
        "exact": [{"pattern": pattern, "reason": reason} for pattern, reason in report.exact],
        "anchors": [{"variables": list(table.variables), "bindings": len(table.rows)} for table in report.seeds],
        "intersecting": report.intersecting,
        "predicted": report.predicted,
        "milliseconds": milliseconds(report.seconds),
    }


def milliseconds(seconds: float) -> float:
    return round(1000 * seconds, 2)
