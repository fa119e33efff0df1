"""Hides some of a snapshot's links, trains a model of its own on the rest, and reports on it. It saves no model."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from boxql.embed.budget import Budget
from boxql.embed.evaluation.contender import Contender
from boxql.embed.evaluation.findings import Findings, examine
from boxql.embed.evaluation.picture import Picture
from boxql.embed.evaluation.quality import Quality
from boxql.embed.graph import Ids
from boxql.embed.method import Method
from boxql.embed.train.pipeline import learn
from boxql.embed.train.run import Options, Run
from boxql.embed.train.split import FEWEST, SHARE, Holdout, choose_entities, choose_like_missing, without
from boxql.embed.train.twins import Twins
from boxql.errors import TooLittleData
from boxql.model.methods import trained_baseline, untrained_boxes
from boxql.model.options import Progress, TrainingOptions
from boxql.model.rulings import rulings_of
from boxql.model.summary import summary, verdict
from boxql.model.train import TrainingData, device, seconds, whole
from boxql.model.vocabulary import Entity, Vocabulary
from boxql.model.wording import Wording
from boxql.store.snapshot import Snapshot
from boxql.store.terms import TYPE

Report = dict[str, Any]
"""What `boxql evaluate --json` prints. docs/evaluate.md lists the keys."""

# The share of the progress bar that training takes.
TRAINING = 0.8
# The share of the entities with literals that lose all their links, and the most links that they may have.
NEW_SHARE, NEW_LINKS = 0.04, 600


def evaluate(
    snapshot: Snapshot,
    method: Method,
    options: TrainingOptions,
    progress: Callable[[Progress], None] = lambda progress: None,
) -> Report:
    began, where = time.monotonic(), device(options.device)
    progress(Progress("reading the graph", 0))
    data, is_own = whole(snapshot, options), method.model == "box"
    if is_own:
        data = data.encoded(snapshot, options, progress)
        began += data.encoding_seconds
    vocabulary, counts, is_a = data.vocabulary, data.graph.counts, data.vocabulary.predicates.ids.get(TYPE)
    test, training = _split(data, options, hide_entities=is_own)
    budget = Budget(
        began + seconds(options, data.graph), lambda stage, done: progress(Progress(stage, TRAINING * done))
    )
    # Only hidden facts can prove a guess right, so confidences are checked for the share that is missing here.
    how = Options(options.seed, where, missing_odds=test.rate / (1 - test.rate))
    if is_own:
        rulings = partial(rulings_of, snapshot, options.learns_from, vocabulary)
        learned = learn(Run(training, data.text, how, partial(untrained_boxes, method, is_a), rulings), budget).learned
        contender = Contender.searching(learned.search(training.full, data.text, rulings(training.full)), learned.boxes)
    else:
        contender = Contender.alone(trained_baseline(method, training, is_a, budget, how))
    findings = examine(
        contender,
        test,
        float(np.average(data.missing_odds, weights=counts)),
        options.seed,
        lambda done: progress(Progress("measuring", TRAINING + (1 - TRAINING) * done)),
    )
    short = Wording(snapshot, vocabulary, options.learns_from, options.labels).name
    report = {
        "model": str(method),
        "links": int(counts.sum()),
        "hidden_links": len(test.held_facts),
        "entities": len(vocabulary.entities),
        **_described(findings, counts, vocabulary, lambda term: "rdf:type" if term == TYPE else short(term)),
    }
    return report | {"summary": summary(report)}


def _split(data: TrainingData, options: TrainingOptions, *, hide_entities: bool) -> tuple[Holdout, Holdout]:
    """All facts with some hidden; and the rest, with those that training holds out for itself."""
    rng = np.random.default_rng([options.seed, 1])
    try:
        test = Holdout.of(data.graph, data.chosen)
        rest = test.visible
        if data.text and hide_entities:
            # Those with a hidden link stay, so that every model is asked for the same links.
            free = data.text.described & (test.held.degrees == 0)
            rest = without(rest, choose_entities(test.full.degrees, free, NEW_SHARE, NEW_LINKS, rng))
        facts, lacking = rest.facts(), float(np.median(data.missing_odds)) + test.rate
        training = Holdout.of(rest, facts[choose_like_missing(facts, Twins.of(facts, len(rest.counts)), lacking, rng)])
        return replace(test, visible=training.full), training
    except TooLittleData:
        raise TooLittleData(
            f"There is too little to learn from and to measure on: the graph has {data.graph.counts.sum():,} links "
            f"between entities. That needs about {round(2 * FEWEST / SHARE)} or more, among entities that each occur "
            "several times."
        ) from None


def _described(findings: Findings, counts: Ids, vocabulary: Vocabulary, short: Callable[[Entity], str]) -> Report:
    links, new = findings.links, findings.new_entities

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
            "seems_complete": number in findings.complete,
        }
        for number, term in enumerate(vocabulary.predicates.terms)
    ]
    return {
        **_figures(links.overall),
        "shapes": {shape: _figures(quality) for shape, quality in findings.shapes.items()},
        "intersection": {shape: asdict(overlap) for shape, overlap in findings.overlaps.items()},
        "predicates": sorted(predicates, key=lambda row: (-row["links"], row["iri"])),
        "calibration": findings.calibration and asdict(findings.calibration),
        "new_entities": new and {**_figures(new.quality), "calibration": asdict(new.calibration)},
        "picture": findings.picture and _captioned(findings.picture, vocabulary, short),
    }


def _figures(quality: Quality) -> Report:
    return {key.replace("_at_", "@"): value for key, value in asdict(quality).items()}


def _captioned(picture: Picture, vocabulary: Vocabulary, short: Callable[[Entity], str]) -> Report:
    boxes = [asdict(box) | {"entity": short(vocabulary.entities.terms[box.entity])} for box in picture.rectangles]
    question = f"{boxes[0]['entity']} {short(vocabulary.predicates.terms[picture.relation // 2])} ?x"
    return {"question": question, "dimensions": picture.dimensions, "boxes": boxes}
