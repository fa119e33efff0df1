"""The schema of one dataset as a ruling, asked in ids. Facts are [n, 3] arrays of subject, predicate and object."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from boxql.embed.evidence.source import Phrase, Reason
from boxql.embed.graph import Flags, Graph, Ids, ascending, distinct
from boxql.model.schema.axioms import Axioms, Stated
from boxql.model.schema.constraints import (
    NO_FACTS,
    SAMPLE,
    Constraint,
    hierarchies,
    negative_assertions,
    property_constraints,
)
from boxql.model.schema.disjoint import Classes
from boxql.model.schema.entailment import Entailment
from boxql.model.schema.joins import Kinds, join_constraints
from boxql.model.schema.paths import Paths, as_facts
from boxql.model.schema.shapes import Shapes
from boxql.model.vocabulary import Vocabulary


class Check(NamedTuple):
    """A constraint as it applies to one predicate."""

    constraint: Constraint
    is_inverse: bool
    is_learned: bool = False

    def ends(self, facts: Ids) -> tuple[Ids, Ids]:
        return (facts[:, 2], facts[:, 0]) if self.is_inverse else (facts[:, 0], facts[:, 2])


@dataclass
class Habits:
    """What a dataset keeps to as a whole. It takes passes over all links to find, and a few writes do not change it."""

    kinds: Kinds | None = None
    trusted: dict[Hashable, bool] = field(default_factory=dict)


class Schema:
    """What a predicate needs is worked out when it is first asked about. No closure is ever built."""

    def __init__(self, entailment: Entailment, constraints: Iterable[Constraint], habits: Habits) -> None:
        self._entailment, self._habits = entailment, habits
        self._stated: dict[int, list[Check]] = defaultdict(list)
        for constraint in constraints:
            for relation in constraint.relations:
                self._stated[relation >> 1].append(Check(constraint, bool(relation & 1)))
        self._trusted: dict[int, list[Check]] = {}
        # By predicate. A flag falls once it is known that there is nothing to do, which is the fast path.
        self._may_entail, self._may_forbid = np.ones((2, len(entailment.predicates)), bool)

    @classmethod
    def of(cls, graph: Graph, vocabulary: Vocabulary, stated: Stated, habits: Habits | None = None) -> Self:
        """`stated` is not kept, and so neither is the snapshot behind it. It adds what it finds to the `habits`."""

        def entity(term: Any) -> int | None:
            number = vocabulary.entities.ids.get(term)
            return number if number is not None and number < graph.entities else None

        axioms = Axioms(stated)
        entailment = Entailment(Paths(graph), vocabulary.predicates, axioms)
        constraints = [
            *negative_assertions(entailment, axioms, entity),
            *property_constraints(entailment, axioms),
            *Shapes(entailment, axioms, entity).constraints(),
            *Classes(entailment, axioms, entity).constraints(),
            *hierarchies(entailment),
        ]
        habits = habits or Habits()
        habits.kinds = habits.kinds or Kinds.of(graph, entailment.type, vocabulary.entities.terms, stated)
        return cls(entailment, constraints, habits)

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The entailed answers to one-hop questions, as ascending (question number, answer) pairs.

        Stored answers may be among them. A question that has very many gets the nearest: see `paths.MOST_EDGES`.
        """
        paths, keys = self._entailment.paths, []
        for predicate, rows in self._entailed(relations >> 1):
            for relation in 2 * predicate, 2 * predicate + 1:
                asked = rows[relations[rows] == relation]
                for rule in self._entailment.rules(relation) if len(asked) else ():
                    number, answer = paths.reach(rule.path, sources[asked])
                    keys.append(asked[number] * paths.graph.entities + answer)
        return np.divmod(ascending(np.concatenate(keys)), paths.graph.entities) if keys else (sources[:0], sources[:0])

    def entails(self, facts: Ids) -> Flags:
        """Which follow from the stored facts. A stored one must follow from the others."""
        found = np.zeros(len(facts), bool)
        for predicate, rows in self._entailed(facts[:, 1]):
            found[rows] = self._entailment.holds(2 * predicate, facts[rows, 0], facts[rows, 2], 2 * predicate)
        return found

    def forbids(self, facts: Ids) -> Flags:
        """Which go against a trusted axiom, or misuse a joining node. A stored fact is judged as if it were not."""
        found = np.zeros(len(facts), bool)
        for predicate, rows in _by_predicate(facts[:, 1], self._may_forbid):
            some = facts[rows]
            for check in self._checks(predicate):
                found[rows[self._violated(check, some)]] = True
        return found

    @cached_property
    def breaches(self) -> Ids:
        """The stored facts that break a trusted axiom."""
        paths, found = self._entailment.paths, [NO_FACTS]
        for relation in paths.used(2 * predicate for predicate in self._stated):
            subjects, objects = paths.graph.edges_of(relation)
            facts = as_facts(np.c_[subjects, np.full(len(subjects), relation), objects])
            checks = (check for check in self._stated[relation >> 1] if self._is_trusted(check.constraint))
            found += [facts[self._violated(check, facts)] for check in checks]
        return distinct(np.concatenate(found))

    def inverses(self) -> Iterator[tuple[int, int]]:
        """The pairs of predicates that imply each other's inverse. A symmetric one pairs with itself."""
        below, relations = self._entailment.below, self._entailment.paths.graph.relations
        for relation in range(0, relations, 2):
            for other in below(relation):
                if other & 1 and other < relations and relation in below(other):
                    yield relation >> 1, other >> 1

    def reasons(self, facts: Ids) -> Iterator[tuple[int, Reason]]:
        """Why each is forbidden, or else why it is entailed. The words name only properties and classes."""
        forbidden = self.forbids(facts)
        for number in np.flatnonzero(forbidden | self.entails(facts)).tolist():
            subject, predicate, object_ = facts[number].tolist()
            if forbidden[number]:
                fact = facts[number : number + 1]
                check = next(check for check in self._checks(predicate) if self._violated(check, fact)[0])
                yield number, _reason(False, *check.constraint.explain(*(int(end[0]) for end in check.ends(fact))))
            elif found := self._entailment.reason(2 * predicate, subject, object_, 2 * predicate):
                yield number, _reason(True, *found)

    def _entailed(self, predicates: Ids) -> Iterator[tuple[int, Ids]]:
        for predicate, rows in _by_predicate(predicates, self._may_entail):
            self._may_entail[predicate] = adds = self._entailment.adds_to(2 * predicate)
            if adds:
                yield predicate, rows

    def _checks(self, predicate: int) -> list[Check]:
        if predicate not in self._trusted:
            assert self._habits.kinds
            joining = join_constraints(self._entailment, self._habits.kinds, 2 * predicate)
            learned = [Check(constraint, False, True) for constraint in joining]
            checks = [
                check for check in (*self._stated.get(predicate, ()), *learned) if self._is_trusted(check.constraint)
            ]
            self._trusted[predicate], self._may_forbid[predicate] = checks, bool(checks)
        return self._trusted[predicate]

    def _is_trusted(self, constraint: Constraint) -> bool:
        """A few writes can tip a rare predicate, and one rdfs:subClassOf can mend any number of facts."""
        if self._facts(constraint.relations) <= SAMPLE:
            return constraint.is_trusted
        axiom = type(constraint), constraint.words, constraint.tolerance, *constraint.relations
        if (key := (axiom, self._facts([self._entailment.subclass]))) not in self._habits.trusted:
            self._habits.trusted[key] = constraint.is_trusted
        return self._habits.trusted[key]

    def _facts(self, relations: Iterable[int]) -> int:
        paths = self._entailment.paths
        return sum(int(paths.graph.counts[relation >> 1]) for relation in paths.used(relations))

    def _violated(self, check: Check, facts: Ids) -> Flags:
        """What is entailed wins over what was only learned."""
        found = check.constraint.violated(*check.ends(facts))
        if check.is_learned and found.any():
            found[found] = ~self.entails(facts[found])
        return found


def _reason(supports: bool, words: Phrase, facts: Ids) -> Reason:
    return Reason(supports, 1, words, words, tuple(map(tuple, facts.tolist())))


def _by_predicate(predicates: Ids, wanted: Flags) -> list[tuple[int, Ids]]:
    """Each wanted predicate that is there, with its rows."""
    if not len(rows := wanted[predicates].nonzero()[0]):
        return []
    some = predicates[rows]
    if (some == some[0]).all():
        return [(int(some[0]), rows)]
    order = np.argsort(some, kind="stable")
    return [
        (int(predicates[part[0]]), part) for part in np.split(rows[order], np.flatnonzero(np.diff(some[order])) + 1)
    ]
