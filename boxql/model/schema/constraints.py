"""Axioms that rule facts out, and whether the data keeps to them well enough for them to be trusted."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from boxql.embed.evidence.source import Phrase
from boxql.embed.graph import Flags, Ids, ascending
from boxql.model.schema.axioms import OWL, RDF, RDFS, SKOS, Axioms
from boxql.model.schema.entailment import Entailment
from boxql.model.schema.paths import Path, as_facts

# An axiom is trusted if no more than this share of the facts that it covers break it, plus a few: a single slip
# makes two or three facts clash, which is a large share of a small graph.
TOLERANCE, SLIPS = 0.1, 3
# Facts of each relation that trust is judged by.
SAMPLE = 2000
UNLIMITED = 2**40
NO_FACTS: Ids = np.empty((0, 3), np.int64)
# A cycle in one of these is an error. Any other transitive property is a hierarchy only while it has none.
_HIERARCHIES = {
    RDFS.subClassOf: RDFS.subClassOf,
    RDFS.subPropertyOf: RDFS.subPropertyOf,
    SKOS.broaderTransitive: SKOS.broader,
}

EntityId = Callable[[Any], int | None]
"""The id of a term, if it is an entity of the graph."""


@dataclass(eq=False)
class Constraint(ABC):
    """It judges a fact as if that were not stored, and is given it in the direction of the axiom."""

    entailment: Entailment
    relations: Iterable[int]
    words: Phrase
    _: KW_ONLY
    tolerance: float = TOLERANCE
    slips: int = SLIPS

    @abstractmethod
    def violated(self, sources: Ids, targets: Ids) -> Flags: ...

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        """The axiom, and the stored facts that a violation clashes with."""
        return self.words, NO_FACTS

    def covers(self, sources: Ids) -> Flags:
        return np.ones(len(sources), bool)

    @cached_property
    def is_trusted(self) -> bool:
        if self.tolerance >= 1:
            return True
        paths, covered, broken = self.entailment.paths, 0, 0
        for sources, targets in map(paths.graph.edges_of, paths.used(self.relations)):
            rows = np.flatnonzero(self.covers(sources))
            rows = rows[:: len(rows) // SAMPLE + 1]
            covered += len(rows)
            broken += max(int(self.violated(sources[rows], targets[rows]).sum()) - self.slips, 0)
        return broken <= self.tolerance * covered


@dataclass(eq=False)
class Irreflexive(Constraint):
    def violated(self, sources: Ids, targets: Ids) -> Flags:
        return self.entailment.same(sources, targets)


@dataclass(eq=False)
class Excludes(Constraint):
    """Another relation must not hold between the same ends."""

    other: int

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        return self.entailment.holds(self.other, sources, targets)

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        reason = self.entailment.reason(self.other, source, target)
        return self.words, reason[1] if reason else NO_FACTS


@dataclass(eq=False)
class Acyclic(Constraint):
    """Classes that are said to be equivalent are under each other, and that is no cycle."""

    upward: Path
    equivalent: Path

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        paths = self.entailment.paths
        found: Flags = (sources == targets) | paths.connects(self.upward, targets, sources)
        if len(self.equivalent) and found.any():
            found[found] = ~paths.connects(self.equivalent, sources[found], targets[found])
        return found

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        cycle = NO_FACTS if source == target else self.entailment.paths.between(self.upward, target, source)
        return self.words, as_facts(cycle)


@dataclass(eq=False)
class AtMost(Constraint):
    """No source has more values than its limit, which is at most `most` unless it is UNLIMITED."""

    most: int
    limits: Callable[[Ids], Ids] | None = None

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        row, _ = self._others(sources, targets)
        found: Flags = np.bincount(row, minlength=len(sources)) >= (self.limits(sources) if self.limits else self.most)
        return found

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        others = self._others(np.array([source]), np.array([target]))[1][: self.most].tolist()
        edges = [self.entailment.paths.between(self._step, source, other) for other in others]
        return self.words, as_facts(np.concatenate([NO_FACTS, *edges]))

    def covers(self, sources: Ids) -> Flags:
        return self.limits(sources) < UNLIMITED if self.limits else super().covers(sources)

    @cached_property
    def _step(self) -> Path:
        return self.entailment.paths.path(self.relations)

    def _others(self, sources: Ids, targets: Ids) -> tuple[Ids, Ids]:
        """Enough of the values to pass the limit, with room for those that are the target under another name."""
        row, value = self.entailment.paths.reach(self._step, sources, (self.most + 8) * max(len(self._step), 1))
        other = ~self.entailment.same(value, targets[row])
        return row[other], value[other]


@dataclass(eq=False)
class Denied(Constraint):
    keys: Ids  # source * entities + target, ascending

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        keys = sources * self.entailment.paths.graph.entities + targets
        found: Flags = self.keys.take(np.searchsorted(self.keys, keys), mode="clip") == keys
        return found


def property_constraints(entailment: Entailment, axioms: Axioms) -> Iterator[Constraint]:
    below, relation = entailment.below, entailment.relation
    for p in axioms.subjects(RDF.type, OWL.FunctionalProperty):
        yield AtMost(entailment, below(relation(p)), (p, " has one value at most (owl:FunctionalProperty)"), 1)
    for p in axioms.subjects(RDF.type, OWL.InverseFunctionalProperty):
        words: Phrase = ("no two subjects share a value of ", p, " (owl:InverseFunctionalProperty)")
        yield AtMost(entailment, below(relation(p) ^ 1), words, 1)
    for p in axioms.subjects(RDF.type, OWL.IrreflexiveProperty):
        words = p, " links nothing to itself (owl:IrreflexiveProperty)"
        yield Irreflexive(entailment, below(r := relation(p)), words)
        if r in entailment.transitive:
            yield Excludes(entailment, below(r), words, r ^ 1)
    for p in axioms.subjects(RDF.type, OWL.AsymmetricProperty):
        words = p, " never holds both ways (owl:AsymmetricProperty)"
        yield Irreflexive(entailment, below(r := relation(p)), words)
        yield Excludes(entailment, below(r), words, r ^ 1)
    for p, q in axioms.pairs(OWL.propertyDisjointWith):
        words = p, " and ", q, " never link the same pair (owl:propertyDisjointWith)"
        for one, other in (relation(p), relation(q)), (relation(q), relation(p)):
            if entailment.paths.used(below(other)):
                yield Excludes(entailment, below(one), words, other)


def hierarchies(entailment: Entailment) -> Iterator[Constraint]:
    below, path = entailment.below, entailment.paths.path
    for relation in entailment.transitive:
        symmetric = [r for r in below(relation) if r ^ 1 in below(r)]
        if strict := [r for r in below(relation) if r not in symmetric]:
            term = entailment.predicates.terms[relation >> 1]
            words = _HIERARCHIES.get(term, term), " is a hierarchy, which has no cycle"
            upward, equivalent = path(strict, after=strict), path(symmetric, after=symmetric)
            tolerance, slips = (TOLERANCE, SLIPS) if term in _HIERARCHIES else (0, 0)
            yield Acyclic(entailment, strict, words, upward, equivalent, tolerance=tolerance, slips=slips)


def negative_assertions(entailment: Entailment, axioms: Axioms, entity: EntityId) -> Iterator[Constraint]:
    """Each is an axiom of its own, so a broken one says nothing against the others."""
    keys = defaultdict(list)
    for node, subject in axioms.pairs(OWL.sourceIndividual):
        objects = axioms.objects(node, OWL.targetIndividual) + axioms.objects(node, OWL.targetValue)
        for p, object_ in product(axioms.objects(node, OWL.assertionProperty), objects):
            if (source := entity(subject)) is not None and (target := entity(object_)) is not None:
                keys[p].append(source * entailment.paths.graph.entities + target)
    for p, some in keys.items():
        words = "the graph denies this value of ", p, " (owl:NegativePropertyAssertion)"
        yield Denied(
            entailment, entailment.below(entailment.relation(p)), words, ascending(np.array(some)), tolerance=1
        )
