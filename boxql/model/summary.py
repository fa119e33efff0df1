"""An evaluation in plain words."""

from collections.abc import Iterator
from typing import Any

from boxql.embed.evaluation.quality import LinkQuality

# An MRR of 1/2 is that of an answer that always comes second, and 1/5 that of one that comes fifth.
WELL, PARTLY = 0.5, 0.2
# With fewer questions than this, or rows with a confidence, the figures are mostly chance.
FEWEST_QUESTIONS, FEWEST_ROWS = 10, 30
# A model adds nothing unless its MRR is this far above the baseline's.
GAIN = 0.02
# Confidences that are off by no more than this can be taken at their word.
TRUSTED = 0.1
NAMED = 8


def verdict(quality: LinkQuality | None) -> str:
    if not quality or quality.questions < FEWEST_QUESTIONS:
        return "unknown"
    return "well" if quality.mrr >= WELL else "partly" if quality.mrr >= PARTLY else "poorly"


def summary(report: dict[str, Any]) -> list[str]:
    overall = (
        f"{report['hidden_links']:,} of the {report['links']:,} links were hidden from the model ({report['model']}). "
        f"Asked for one end of a hidden link, it guessed right at once in {report['hits@1']:.0%} of "
        f"{report['questions']:,} questions, and within ten guesses in {report['hits@10']:.0%}. Its MRR is "
        f"{report['mrr']:.2f}, where always guessing the commonest answers gives {report['baseline_mrr']:.2f}."
    )
    return [
        overall,
        *_on_predicates(report["predicates"]),
        *_on_new_entities(report["new_entities"]),
        _on_confidences(report["calibration"]),
    ]


def _on_predicates(predicates: list[dict[str, Any]]) -> Iterator[str]:
    def having(end: str, *verdicts: str) -> list[dict[str, Any]]:
        return [row for row in predicates if row[end]["verdict"] in verdicts]

    easy = [row for row in having("objects", "well") if row["objects"]["mrr"] < row["objects"]["baseline_mrr"] + GAIN]
    sentences = {
        "It predicts the objects of these well: {}.": having("objects", "well"),
        "Of those, the commonest values would do as well for: {}.": easy,
        "It gives useful suggestions, which need checking, for the objects of: {}.": having("objects", "partly"),
        "It cannot predict the objects of: {}.": having("objects", "poorly"),
        "Given the object, it finds the subjects of these well: {}.": having("subjects", "well"),
        "It cannot find the subjects of: {}.": having("subjects", "poorly"),
        "These seem complete, since it found their hidden links and next to nothing else: {}.": [
            row for row in predicates if row["seems_complete"]
        ],
        "Too few links were hidden to judge: {}.": having("objects", "unknown"),
    }
    for sentence, rows in sentences.items():
        if rows:
            more = f" and {len(rows) - NAMED:,} more" if len(rows) > NAMED else ""
            yield sentence.format(", ".join(row["name"] for row in rows[:NAMED]) + more)


def _on_new_entities(new: dict[str, Any] | None) -> Iterator[str]:
    if new and new["questions"] >= FEWEST_QUESTIONS:
        yield (
            f"For entities that it knew by their literals alone, it guessed right at once in {new['hits@1']:.0%} of "
            f"{new['questions']:,} questions, and within ten guesses in {new['hits@10']:.0%}."
        )


def _on_confidences(calibration: dict[str, Any] | None) -> str:
    if not calibration:
        return "This model gives no confidences."
    rows = sum(band["rows"] for band in calibration["bands"])
    if rows < FEWEST_ROWS:
        return "Too few guesses had a confidence of 0.1 or more to check whether confidences mean what they say."
    error = calibration["error"]
    gap = f"Over {rows:,} guesses, confidences were on average {error:.2f} away from the share that was true."
    if error <= TRUSTED:
        return f"{gap} They can be read as probabilities."
    return f"{gap} Check some by hand, since a right guess at a fact that the graph never had counts as wrong."
