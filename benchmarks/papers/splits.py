"""Public graphs, split into stored and hidden facts."""

import gzip
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from pyoxigraph import Literal, RdfFormat, parse

from boxql.embed.graph import Graph, Ids, among, distinct
from boxql.embed.train.split import Holdout, choose
from boxql.model.vocabulary import Numbering
from boxql.store.terms import TYPE


@dataclass(frozen=True)
class Split:
    stored: Ids
    hidden: Ids
    true: Ids  # all that is known to be true, which filtered ranks leave out
    entities: int
    predicates: int
    is_a: int | None = None

    @classmethod
    def of_rdf(cls, path: Path) -> Self:
        entities, predicates = Numbering[object](), Numbering[object]()
        with gzip.open(path) as file:
            links = (quad.triple for quad in parse(file, RdfFormat.N_TRIPLES) if not isinstance(quad.object, Literal))
            facts = distinct(np.array([(entities.add(s), predicates.add(p), entities.add(o)) for s, p, o in links]))
        whole = cls(facts, facts[:0], facts, len(entities), len(predicates), predicates.ids[TYPE])
        return whole.with_a_tenth_hidden(seed=1)

    @classmethod
    def of_tsv(cls, folder: Path, *, validation: bool = False) -> Self:
        """With `validation`, the validation facts are the hidden ones, and the test facts are not even read."""
        entities, predicates, parts = Numbering[str](), Numbering[str](), []
        for name in ("train", "valid") if validation else ("train", "valid", "test"):
            with gzip.open(folder / f"{name}.tsv.gz", "rt", encoding="utf-8") as lines:
                rows = (line.rstrip("\n").split("\t") for line in lines)
                parts.append(np.array([(entities.add(s), predicates.add(p), entities.add(o)) for s, p, o in rows]))
        return cls(distinct(parts[0]), parts[-1], np.concatenate(parts), len(entities), len(predicates))

    def with_a_tenth_hidden(self, seed: int) -> Self:
        """Of the stored facts. Those hidden before are forgotten, so doing it again gives validation facts."""
        hidden = self.holdout(seed).held_facts
        return replace(self, stored=self.stored[~among(self.stored, hidden)], hidden=hidden, true=self.stored)

    def holdout(self, seed: int = 0) -> Holdout:
        """All that training sees."""
        chosen = choose(len(self.stored), np.random.default_rng(seed))
        return Holdout.of(self.graph(self.stored), self.stored[chosen])

    def graph(self, facts: Ids) -> Graph:
        return Graph.of(facts, self.entities, self.predicates)

    @cached_property
    def exam(self) -> Holdout:
        """All that measuring sees."""
        graphs = map(self.graph, (self.true, self.stored, self.hidden))
        return Holdout(*graphs, self.hidden, len(self.hidden) / len(self.true))
