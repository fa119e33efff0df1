"""The constraints of SHACL shapes that can rule a link out: sh:maxCount and sh:class, on a path of one step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pyoxigraph import Literal, NamedNode

from boxql.embed.evidence.source import Phrase
from boxql.embed.graph import Flags, Ids
from boxql.model.schema.axioms import OWL, RDF, RDFS, SH, Axioms
from boxql.model.schema.constraints import NO_FACTS, UNLIMITED, AtMost, Constraint, EntityId
from boxql.model.schema.entailment import Entailment
from boxql.model.schema.paths import as_facts

Test = Callable[[Ids], Flags]


@dataclass(eq=False)
class OfClass(Constraint):
    is_focus: Test
    is_member: Test

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        return self.is_focus(sources) & ~self.is_member(targets)

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        """The classes that the value has instead."""
        paths, type_ = self.entailment.paths, self.entailment.type
        classes = paths.reach(paths.path([type_]), np.array([target]), 3)[1].tolist()
        return self.words, as_facts(np.array([(target, type_, each) for each in classes])) if classes else NO_FACTS

    def covers(self, sources: Ids) -> Flags:
        return self.is_focus(sources)


@dataclass(frozen=True)
class Shapes:
    entailment: Entailment
    axioms: Axioms
    entity: EntityId

    def constraints(self) -> Iterator[Constraint]:
        entailment, objects = self.entailment, self.axioms.objects
        for shape, path in self.axioms.pairs(SH.path):
            if not self._is_active(shape):
                continue
            inverse = objects(path, SH.inversePath)
            if not isinstance(predicate := inverse[0] if inverse else path, NamedNode):
                continue
            relations = entailment.below(entailment.relation(predicate) + bool(inverse))
            named = ("the inverse of ", predicate) if inverse else (predicate,)
            owners = filter(self._is_active, [shape, *self.axioms.subjects(SH.property, shape)])
            for focus, is_focus in (target for owner in owners for target in self._targets(owner)):
                for count in objects(shape, SH.maxCount):
                    if isinstance(count, Literal) and count.value.isdecimal() and len(count.value) < 10:
                        most = int(count.value)
                        words = *focus, f" has at most {most} value{'s' * (most != 1)} of ", *named, " (sh:maxCount)"
                        yield AtMost(entailment, relations, words, most, partial(_limits, is_focus, most))
                for class_ in objects(shape, getattr(SH, "class")):
                    words = "for ", *focus, ", a value of ", *named, " is a ", class_, " (sh:class)"
                    yield OfClass(entailment, relations, words, is_focus, self._member_of(class_))

    def _is_active(self, shape: Any) -> bool:
        return Literal(True) not in self.axioms.objects(shape, SH.deactivated)

    def _targets(self, shape: Any) -> Iterator[tuple[Phrase, Test]]:
        objects = self.axioms.objects
        is_class = not {RDFS.Class, OWL.Class}.isdisjoint(objects(shape, RDF.type))
        for class_ in objects(shape, SH.targetClass) + [shape] * is_class:
            yield ("a ", class_), self._member_of(class_)
        for end, target, inverse in ("a subject of ", SH.targetSubjectsOf, 0), ("a value of ", SH.targetObjectsOf, 1):
            for predicate in objects(shape, target):
                yield (end, predicate), partial(_has, self.entailment, self.entailment.relation(predicate) + inverse)
        if nodes := [node for node in map(self.entity, objects(shape, SH.targetNode)) if node is not None]:
            yield ("a target of ", shape), partial(np.isin, test_elements=nodes)

    def _member_of(self, class_: Any) -> Test:
        return partial(_is_member, self.entailment, self.entity(class_))


def _limits(is_focus: Test, most: int, sources: Ids) -> Ids:
    return np.where(is_focus(sources), most, UNLIMITED)


def _is_member(entailment: Entailment, class_: int | None, entities: Ids) -> Flags:
    if class_ is None:
        return np.zeros(len(entities), bool)
    return entailment.holds(entailment.type, entities, np.full(len(entities), class_))


def _has(entailment: Entailment, relation: int, entities: Ids) -> Flags:
    paths = entailment.paths
    return np.bincount(paths.reach(paths.path([relation]), entities, 1)[0], minlength=len(entities)) > 0
