"""All that is measured of a model, on the held-out facts of a holdout whose visible facts it has learned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from boxql.embed.evaluation.calibration import BANDS, Calibration, calibration, everyday_questions
from boxql.embed.evaluation.completeness import complete_predicates
from boxql.embed.evaluation.contender import Contender
from boxql.embed.evaluation.overlap import Overlap, overlap
from boxql.embed.evaluation.picture import Picture, picture
from boxql.embed.evaluation.quality import Links, Quality, link_quality
from boxql.embed.evaluation.questions import hard_queries
from boxql.embed.graph import directed, distinct, spans, undirected
from boxql.embed.model import Scorer
from boxql.embed.queries import SHAPES, Queries
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train.split import Holdout

# Queries of each shape, and everyday questions. A small graph gets fewer, since they would only repeat its facts.
PER_SHAPE, EVERYDAY, EVERYDAY_PER_FACT = 200, 4000, 10


@dataclass(frozen=True)
class NewEntities:
    """Of links between an entity that the model knows by its literals alone, and one that has links."""

    quality: Quality
    calibration: Calibration


@dataclass(frozen=True)
class Findings:
    links: Links
    shapes: dict[str, Quality]  # of those that the graph has a query of
    overlaps: dict[str, Overlap]  # empty if the model has no boxes
    calibration: Calibration | None  # None if it gives no confidences
    picture: Picture | None
    complete: set[int]  # the predicates that seem so
    new_entities: NewEntities | None


def examine(
    contender: Contender, holdout: Holdout, missing_odds: float, seed: int, report: Callable[[float], None]
) -> Findings:
    """The questions depend on the seed and not on the model, so that two models compare."""
    rngs, hidden = np.random.default_rng(seed).spawn(5), len(holdout.held_facts)
    scorer, boxes, steps = contender.scorer, contender.boxes, len(SHAPES) + 2
    report(0)
    excused = _likely_missing(holdout, missing_odds) if contender.search else np.inf
    links, shapes, overlaps = link_quality(scorer, holdout, rngs[0], excused), {}, {}
    for step, (name, shape) in enumerate(SHAPES.items(), 1):
        report(step / steps)
        examples = hard_queries(holdout, shape, min(PER_SHAPE, hidden), rngs[1])
        if len(examples.answers):
            shapes[name] = Quality.of(ranks(scorer, examples, holdout.full))
            if boxes:
                overlaps[name] = overlap(boxes, examples, holdout)
    report(1 - 1 / steps)
    everyday = everyday_questions(holdout, min(EVERYDAY, EVERYDAY_PER_FACT * hidden), rngs[2])
    calibrated = (
        calibration(partial(contender.search.scorer, minimum=BANDS[0]), everyday, holdout) if contender.search else None
    )
    drawn = picture(boxes, holdout, rngs[3]) if boxes else None
    complete = complete_predicates(contender.search, holdout, rngs[4]) if contender.search else set()
    return Findings(links, shapes, overlaps, calibrated, drawn, complete, _new_entities(scorer, holdout))


def _likely_missing(holdout: Holdout, missing_odds: float) -> float:
    """The log-confidence above which a guess that is not hidden is more likely a fact that the graph lacks than false.

    A confidence c is the chance of being hidden, so the chance of being missing is c * missing / hidden.
    """
    return float(np.log(holdout.rate / (holdout.rate + 2 * missing_odds)))


def _new_entities(scorer: Scorer, holdout: Holdout) -> NewEntities | None:
    is_new = ~holdout.visible.linked
    edges = np.stack(holdout.full.edges(spans(*holdout.full.around(np.flatnonzero(is_new)))[1]), 1)
    if not len(edges := edges[~is_new[edges[:, 2]]]):
        return None
    asked = Queries.one_hop(*distinct(edges[:, :2]).T)
    edges = directed(undirected(*edges.T))
    return NewEntities(
        Quality.of(ranks(scorer, fact_questions(edges), holdout.full)), calibration(scorer, [asked], holdout)
    )
