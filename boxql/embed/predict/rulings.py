"""What is settled whatever the model says: by the schema, by a curator, or because a fact was deleted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from boxql.embed.evidence.source import Reason
from boxql.embed.graph import Flags, Graph, Ids, spans


class Ruling(Protocol):
    """Where rulings disagree, the first in their list holds."""

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The answers that it entails, as `Graph.follow` gives them."""

    def entails(self, facts: Ids) -> Flags: ...

    def forbids(self, facts: Ids) -> Flags: ...

    def reasons(self, facts: Ids) -> Iterator[tuple[int, Reason]]:
        """Each with the number of its fact."""


@dataclass(frozen=True)
class Listed:
    """Facts that are all true, or all false."""

    facts: Graph
    true: bool
    why: str = ""

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        return self.facts.follow(sources, relations) if self.true else (sources[:0], sources[:0])

    def entails(self, facts: Ids) -> Flags:
        return self.facts.has(facts) & self.true

    def forbids(self, facts: Ids) -> Flags:
        return self.facts.has(facts) & (not self.true)

    def reasons(self, facts: Ids) -> Iterator[tuple[int, Reason]]:
        for number in np.flatnonzero(self.facts.has(facts)).tolist() if self.why else ():
            yield number, Reason(self.true, 1, (self.why,), (self.why,))


@dataclass(frozen=True)
class LiteralPlaces:
    """A literal is never a subject, and a predicate's objects are literals, or are not, if they all are so far."""

    is_literal: Flags  # [entities]
    takes: Flags  # [predicates, 2] whether it has objects that are not literals, and objects that are

    @classmethod
    def of(cls, graph: Graph, is_literal: Flags) -> Self:
        literals = np.flatnonzero(is_literal[: graph.entities])
        slots = spans(graph.first_slot[literals], graph.first_slot[literals + 1])[1]
        sizes = graph.first_edge[slots + 1] - graph.first_edge[slots]
        counts = np.bincount(graph.slot_key[slots] % graph.relations >> 1, sizes, len(graph.counts))
        return cls(is_literal, np.c_[counts < graph.counts, counts > 0])

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        return sources[:0], sources[:0]

    def entails(self, facts: Ids) -> Flags:
        return np.zeros(len(facts), bool)

    def forbids(self, facts: Ids) -> Flags:
        fits = self.takes[facts[:, 1], self.is_literal[facts[:, 2]].astype(int)]
        misplaced: Flags = self.is_literal[facts[:, 0]] | ~fits
        return misplaced

    def reasons(self, facts: Ids) -> Iterator[tuple[int, Reason]]:
        return iter(())
