"""A judged graph's model and its hidden facts in this process, for figures that no query gives."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.judged import Fact, Judged
from boxql.answer.predictor import Predictor, Predictors
from boxql.embed.graph import Graph, Ids
from boxql.embed.train.split import Holdout
from boxql.store.snapshot import newest


def predictor_of(folder: Path) -> Predictor:
    return Predictors(folder).at(newest(folder), None)


def numbered(facts: Iterable[Fact], predictor: Predictor) -> Ids:
    """The ids of those facts whose terms the model knows."""
    entity, predicate = (
        {str(term): number for term, number in numbering.ids.items()}
        for numbering in (predictor.vocabulary.entities, predictor.vocabulary.predicates)
    )
    rows = np.array([(entity.get(s, -1), predicate.get(p, -1), entity.get(o, -1)) for s, p, o in facts])
    return rows[rows.min(1) >= 0]


def exam_of(judged: Judged, predictor: Predictor, also_true: Iterable[Fact] = ()) -> Holdout:
    """The hidden facts beside the stored ones, in the ids of a model."""
    facts = [(s, p, o) for s, p, o, _ in map(str.split, (judged.tasks / "hidden.nt").read_text("utf-8").splitlines())]
    graph, hidden = predictor.search.links.graph, numbered(facts, predictor)
    true = np.concatenate([graph.facts(), numbered([*facts, *also_true], predictor)])
    full, held = (Graph.of(some, graph.entities, graph.relations // 2) for some in (true, hidden))
    return Holdout(full, graph, held, hidden, len(hidden) / len(true))
