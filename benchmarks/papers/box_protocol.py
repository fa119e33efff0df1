"""The box paper's protocol: how often an answer beats a non-answer of its type, on seven shapes."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property

import numpy as np
import torch
from scipy.stats import spearmanr

from benchmarks.papers.runs import Result, train_box, train_published
from benchmarks.papers.splits import Split
from boxql.embed.baselines.boxes import PaperBoxes, distance
from boxql.embed.baselines.negatives import MOST_ANSWERS, entity_types
from boxql.embed.baselines.published import Batches, Published
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evaluation.contender import Contender
from boxql.embed.evaluation.overlap import overlap
from boxql.embed.evaluation.questions import answer_counts, hard_queries
from boxql.embed.graph import Floats, Graph, Ids
from boxql.embed.model import Scorer
from boxql.embed.queries import SHAPES, Examples
from boxql.embed.ranks import chunks, rank, stored_answers

# Clustering is measured on this many entities.
PROBED = 1000


class Protocol:
    def __init__(self, split: Split, per_shape: int) -> None:
        self.split, self._per_shape = split, per_shape

    @cached_property
    def examples(self) -> dict[str, Examples]:
        exam, rng = self.split.exam, np.random.default_rng(0)
        return {name: hard_queries(exam, shape, self._per_shape, rng, MOST_ANSWERS) for name, shape in SHAPES.items()}

    @cached_property
    def types(self) -> Ids:
        """By all facts, for choosing non-answers. Models get theirs from stored facts alone."""
        return entity_types(self.split.exam.full, self.split.is_a)

    def box(self, budget: float) -> Result:
        contender, result = train_box(self.split, budget)
        assert contender.boxes
        return (
            result
            | self.measure(contender)
            | {"alone": self.measure(Contender(Contender.alone(contender.boxes).scorer))}
        )

    def published(
        self, build: Callable[[Graph, Ids], Published], budget: float, batches: Batches | None = None
    ) -> Result:
        graph = self.split.holdout().visible
        model = build(graph, entity_types(graph, self.split.is_a))
        return train_published(model, self.split, budget, batches) | self.measure(Contender.alone(model))

    @torch.no_grad()
    def measure(self, contender: Contender) -> Result:
        model, by_distance = contender.boxes, None
        if isinstance(model, PaperBoxes):
            by_distance = model.scorer(distance)
        shapes = {
            name: self._ranked(examples, contender.scorer, by_distance) for name, examples in self.examples.items()
        }
        if not model:
            return {"shapes": shapes}
        for name, examples in self.examples.items():
            sizes = model.encode(examples.queries).log_offset.sum(1)
            sizes += model.centres.weight.shape[1] * model.reach[model.kinds(examples.queries)].log()
            growth = spearmanr(sizes, answer_counts(self.split.exam.full, examples.queries)).statistic
            shapes[name] |= asdict(overlap(model, examples, self.split.exam)) | {"growth": float(growth)}
        return {"shapes": shapes, "clustering": self._clustering(model)}

    def _ranked(self, examples: Examples, scorer: Scorer, comparer: Scorer | None) -> Result:
        wins, ranks = list[Floats](), list[Floats]()
        for rows in chunks(len(examples.answers), self.split.entities):
            queries, answers = examples.queries[rows], examples.answers[rows]
            true, scores = stored_answers(self.split.exam.full, queries), scorer(queries).numpy()
            compared = comparer(queries).numpy() if comparer else scores
            rivals = self.types == self.types[answers, None]
            rivals[true] = False
            own = compared[np.arange(len(answers)), answers, None]
            beaten = ((compared < own) & rivals).sum(1) + ((compared == own) & rivals).sum(1) / 2
            wins.append(beaten[rivals.any(1)] / rivals.sum(1)[rivals.any(1)])
            ranks.append(rank(scores, answers, true))
        return {
            "queries": len(examples.answers),
            "wins": float(np.concatenate(wins).mean()),
            "mrr": float(np.mean(1 / np.concatenate(ranks))),
        }

    def _clustering(self, model: BoxModel) -> Result:
        """How often the entity with the nearest centre has the same type, and how often a random one has."""
        probed, centres = np.random.default_rng(0).permutation(self.split.entities)[:PROBED], model.centres.weight
        nearest = torch.cdist(centres[probed], centres).topk(2, largest=False).indices[:, 1].numpy()
        chance = np.square(np.bincount(self.types) / len(self.types)).sum()
        return {"same_type": float(np.mean(self.types[nearest] == self.types[probed])), "chance": float(chance)}


def mean(result: Result, figure: str) -> float:
    """Over the shapes."""
    return float(np.mean([shape[figure] for shape in result["shapes"].values()]))
