"""An evaluation as tables, and as one HTML page that needs no other file."""

from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

Report = dict[str, Any]

SHAPE_NAMES = {
    "1p": "one link",
    "2p": "chain of 2",
    "3p": "chain of 3",
    "2i": "2 links meet",
    "3i": "3 links meet",
    "pi": "chain meets link",
    "ip": "meet, then link",
}
RANKING = {"questions": "Asked", "mrr": "MRR", "hits@1": "Hits@1", "hits@10": "Hits@10"}
# The plot of predicates has this many of the commonest.
PLOTTED = 30


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def tables(report: Report) -> dict[str, Table]:
    """Those that have rows."""
    shapes = [[f"{name} {SHAPE_NAMES[name]}", *_cells(row, *RANKING)] for name, row in report["shapes"].items()]
    overlaps = [
        [f"{name} {SHAPE_NAMES[name]}", *_cells(row, "recall", "precision", "share_of_entities")]
        for name, row in report["intersection"].items()
    ]
    bands = (report["calibration"] or {}).get("bands", [])
    found = {
        "shapes": Table("By shape of query", ["Shape", *RANKING.values()], shapes),
        "objects": _by_predicate(report, "objects", "By predicate: the object, given the subject"),
        "subjects": _by_predicate(report, "subjects", "By predicate: the subject, given the object"),
        "intersection": Table("Boxes that intersect", ["Shape", "Recall", "Precision", "Share of entities"], overlaps),
        "calibration": Table(
            "Confidences",
            ["From", "Guesses", "Said", "True"],
            [[str(band["start"]), *_cells(band, "rows", "said", "true")] for band in bands],
        ),
    }
    return {name: table for name, table in found.items() if table.rows}


def page(report: Report) -> str:
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    plotted = [row for row in report["predicates"] if row["objects"]["verdict"] != "unknown"][:PLOTTED]
    return templates.get_template("report.html").render(
        report=report,
        tables=tables(report),
        plotted=sorted(plotted, key=lambda row: -row["objects"]["mrr"]),
        boxes=_placed(report["picture"]["boxes"]) if report["picture"] else [],
    )


def _by_predicate(report: Report, end: str, title: str) -> Table:
    keys = "questions", "mrr", "hits@1", "hits@10", "baseline_mrr"
    rows = [[row["name"], *_cells(row[end], *keys), row[end]["verdict"]] for row in report["predicates"]]
    return Table(title, ["Predicate", *RANKING.values(), "Baseline", "Verdict"], rows)


def _cells(figures: Report, *keys: str) -> list[str]:
    values = map(figures.get, keys)
    return ["-" if value is None else format(value, "," if isinstance(value, int) else ".3f") for value in values]


def _placed(boxes: list[Report]) -> list[Report]:
    """With their corners and sides as shares of a frame that holds them all, the answers last."""
    placed = [dict(box) for box in boxes]
    for axis, (corner, side) in enumerate((("x", "width"), ("y", "height"))):
        low = min(box["centre"][axis] - box["offset"][axis] for box in boxes)
        span = max(box["centre"][axis] + box["offset"][axis] for box in boxes) - low
        for box in placed:
            box[corner] = (box["centre"][axis] - box["offset"][axis] - low) / span
            box[side] = 2 * box["offset"][axis] / span
    return [placed[0], *reversed(placed[1:])]
