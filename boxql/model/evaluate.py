"""Hides some of a snapshot's links, trains a model of its own on the rest, and reports on it. It writes nothing."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from boxql.embed.budget import Clock
from boxql.embed.evaluation.contender import train
from boxql.embed.evaluation.findings import Findings, examine
from boxql.embed.evaluation.picture import Picture
from boxql.embed.evaluation.quality import Quality
from boxql.embed.graph import Ids, among, distinct
from boxql.embed.method import Method
from boxql.embed.train.pipeline import Options
from boxql.embed.train.split import FEWEST, SHARE, Holdout, choose
from boxql.errors import TooLittleData
from boxql.model.naming import name
from boxql.model.options import Progress, TrainingOptions
from boxql.model.summary import summary, verdict
from boxql.model.train import SECONDS, SECONDS_PER_LINK, device
from boxql.model.vocabulary import Entity, Vocabulary
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE

Report = dict[str, Any]
"""What `boxql evaluate --json` prints. docs/evaluate.md lists the keys."""

# The share of the progress bar that training takes.
TRAINING = 0.8


def evaluate(
    snapshot: Snapshot,
    method: Method,
    options: TrainingOptions,
    progress: Callable[[Progress], None] = lambda progress: None,
) -> Report:
    began, where, vocabulary = time.monotonic(), device(options.device), Vocabulary()
    progress(Progress("reading the graph", 0))
    facts = distinct(vocabulary.links(snapshot.store, options.excluded)[:, :3])
    exam, lessons = _split(facts, vocabulary, np.random.default_rng(options.seed))
    budget = options.budget or SECONDS + SECONDS_PER_LINK * len(facts)
    clock = Clock(began + budget, lambda stage, done: progress(Progress(stage, TRAINING * done)))
    # Only hidden facts can prove a guess right, so confidences are checked for the share that is missing here.
    how = Options(options.seed, where, missing_rate=len(exam.held_facts) / len(facts))
    contender = train(method, lessons, vocabulary.predicates.ids.get(TYPE), clock, how)
    findings = examine(
        contender, exam, options.seed, lambda done: progress(Progress("measuring", TRAINING + (1 - TRAINING) * done))
    )
    short = partial(name, snapshot, lambda graph: graph not in options.excluded, chosen=options.labels)
    report = {
        "model": str(method),
        "links": len(facts),
        "hidden_links": len(exam.held_facts),
        "entities": len(vocabulary.entities),
        **_described(findings, facts, vocabulary, lambda term: "rdf:type" if term == TYPE else short(term)),
    }
    return report | {"summary": summary(report)}


def _split(facts: Ids, vocabulary: Vocabulary, rng: np.random.Generator) -> tuple[Holdout, Holdout]:
    """All facts with some hidden; and the rest, with those that training holds out for itself."""
    sizes = len(vocabulary.entities), len(vocabulary.predicates)
    try:
        exam = Holdout.of(facts, choose(len(facts), rng), *sizes)
        rest = facts[~among(facts, exam.held_facts)]
        return exam, Holdout.of(rest, choose(len(rest), rng), *sizes)
    except TooLittleData:
        raise TooLittleData(
            f"There is too little to learn from and to measure on: the graph has {len(facts):,} links between "
            f"entities. That needs about {round(2 * FEWEST / SHARE)} or more, among entities that each occur several "
            "times."
        ) from None


def _described(findings: Findings, facts: Ids, vocabulary: Vocabulary, short: Callable[[Entity], str]) -> Report:
    links, counts = findings.links, np.bincount(facts[:, 1])

    def judged(relation: int) -> Report:
        quality = links.by_relation.get(relation)
        return {**(_figures(quality) if quality else {"questions": 0}), "verdict": verdict(quality)}

    predicates = [
        {
            "iri": term.value,
            "name": short(term),
            "links": int(counts[number]),
            "objects": judged(2 * number),
            "subjects": judged(2 * number + 1),
        }
        for number, term in enumerate(vocabulary.predicates.terms)
    ]
    return {
        **_figures(links.overall),
        "shapes": {shape: _figures(quality) for shape, quality in findings.shapes.items()},
        "intersection": {shape: asdict(overlap) for shape, overlap in findings.overlaps.items()},
        "predicates": sorted(predicates, key=lambda row: (-row["links"], row["iri"])),
        "calibration": findings.calibration and asdict(findings.calibration),
        "picture": findings.picture and _captioned(findings.picture, vocabulary, short),
    }


def _figures(quality: Quality) -> Report:
    return {key.replace("_at_", "@"): value for key, value in asdict(quality).items()}


def _captioned(picture: Picture, vocabulary: Vocabulary, short: Callable[[Entity], str]) -> Report:
    boxes = [asdict(box) | {"entity": short(vocabulary.entities.terms[box.entity])} for box in picture.rectangles]
    question = f"{boxes[0]['entity']} {short(vocabulary.predicates.terms[picture.relation // 2])} ?x"
    return {"question": question, "dimensions": picture.dimensions, "boxes": boxes}
