"""PAGE's protocol: ranks of the vertex where paths with a test edge meet, and of the ends of single facts."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import torch

from benchmarks.papers.runs import Result, train_box, train_published
from benchmarks.papers.splits import Split
from boxql.embed.baselines.catalog import untrained
from boxql.embed.baselines.page import single_facts
from boxql.embed.evaluation.contender import Contender
from boxql.embed.graph import Floats, Ids, among, directed
from boxql.embed.method import Method
from boxql.embed.model import Scorer
from boxql.embed.queries import VARIABLE, Examples, Queries
from boxql.embed.ranks import chunks, fact_questions, rank, stored_answers

# The paper's z, which it does not give.
PATHS = 3
SHORTEST, LONGEST = 2, 4
WALKS = 200


class Protocol:
    def __init__(self, split: Split, patterns: int, facts: int, learned: Split | None = None) -> None:
        """Models learn the stored facts of `learned`, if it is given. The questions stay the same."""
        self.split, self._learned, self._patterns, self._facts = split, learned or split, patterns, facts

    def box(self, budget: float) -> Result:
        contender, result = train_box(self._learned, budget)
        assert contender.boxes
        return (
            result | self.measure(contender.scorer) | {"alone": self.measure(Contender.alone(contender.boxes).scorer)}
        )

    def page(self, name: str, paths: bool, budget: float) -> Result:
        model = untrained(Method(name), self.split.exam.visible, np.zeros(self.split.entities, np.int64))
        result = train_published(model, self._learned, budget, None if paths else single_facts)
        return result | self.measure(Contender.alone(model).scorer)

    @torch.no_grad()
    def measure(self, scorer: Scorer) -> Result:
        """Every rank is kept, so that tables can be made without another run."""
        facts = fact_questions(directed(np.random.default_rng(0).permutation(self.split.hidden)[: self._facts]))
        return {"patterns": self._ranks(scorer, self.patterns), "facts": self._ranks(scorer, [facts])}

    def _ranks(self, scorer: Scorer, groups: list[Examples]) -> Result:
        exam, found = self.split.exam, defaultdict[str, list[Floats]](list)
        for examples in groups:
            for rows in chunks(len(examples.answers), self.split.entities, most=16):
                queries, answers = examples.queries[rows], examples.answers[rows]
                scores, own = scorer(queries).numpy(), (np.arange(len(answers)), answers)
                found["raw"].append(rank(scores.copy(), answers, own))
                found["filtered"].append(rank(scores, answers, stored_answers(exam.full, queries)))
                found["stored"].append(among(np.c_[own], np.c_[stored_answers(exam.visible, queries)]).astype(float))
        return {name: np.concatenate(parts).tolist() for name, parts in found.items()}

    @cached_property
    def patterns(self) -> list[Examples]:
        """One group for each shape. A vertex is drawn as an end of a hidden fact."""
        rng, drawn = np.random.default_rng(0), list[tuple[int, list[Ids]]]()
        for vertex in rng.permutation(self.split.hidden[:, ::2].ravel()):
            paths = [self._path(vertex, length, rng) for length in np.sort(rng.integers(SHORTEST, LONGEST + 1, PATHS))]
            if len({path.tobytes() for path in paths if len(path)}) == PATHS:
                drawn.append((vertex, paths))
            if len(drawn) == self._patterns:
                break
        by_shape = defaultdict(list)
        for vertex, paths in drawn:
            shape, anchors, relations = list[int](), [VARIABLE], list[int]()
            for path in paths:
                shape += [0, *range(len(anchors), len(anchors) + len(path) - 1)]
                anchors += [VARIABLE] * (len(path) - 1) + [path[-1, 2]]
                relations += list(path[:, 1] ^ 1)
            by_shape[tuple(shape)].append((anchors, relations, vertex))
        return [
            Examples(Queries(shape, anchors, relations), np.arange(len(answers)), answers)
            for shape, rows in by_shape.items()
            for anchors, relations, answers in [map(np.array, zip(*rows, strict=True))]
        ]

    def _path(self, vertex: int, length: int, rng: np.random.Generator) -> Ids:
        """[length, 3] a random walk that meets no vertex twice and has a hidden edge. Empty if none is found."""
        graph, at, steps = self.split.exam.full, np.full(WALKS, vertex), []
        for _ in range(length):
            steps.append(np.c_[graph.edges(rng.integers(*graph.first_edge[graph.first_slot[np.stack([at, at + 1])]]))])
            at = steps[-1][:, 2]
        walks = np.stack(steps, 1)
        met = np.sort(np.c_[walks[:, :, 0], at])
        edges = walks.reshape(-1, 3)
        step, reached = self.split.exam.held.follow(edges[:, 0], edges[:, 1])
        hidden = np.bincount(step[reached == edges[step, 2]] // length, minlength=WALKS) > 0
        return walks[hidden & np.diff(met).all(1)][:1].reshape(-1, 3)
