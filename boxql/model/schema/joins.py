"""Joining nodes: those that exist only to join others, such as a membership, a statement or an event's time-span.

Such a node is not lent to a second owner, and is not given more values than all others of its kind have. No axiom says
which nodes these are. They are found by their shape, and are of two sorts:

- Owned: they are the values of a predicate that never shares one, and little else points to them. The predicate is
  their kind. They have no name, or else each owner has just one of them.
- Free: nothing points to them, and they have no name, and single links to two or more named things. The first of
  their predicates is their kind.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode

from boxql.embed.evidence.source import Phrase
from boxql.embed.graph import Flags, Ids, ascending
from boxql.model.schema.axioms import Stated
from boxql.model.schema.constraints import UNLIMITED, AtMost, Constraint
from boxql.model.schema.entailment import Entailment
from boxql.model.schema.paths import NONE, as_facts
from boxql.store.labels import CALLED_NAME
from boxql.store.names import local_name

# The share of exceptions that a rule allows. About as many true facts would be forbidden by it.
EXCEPTIONS = 0.005
# What counts as most of the nodes of a kind.
MOST = 0.8
# The cases that a rule needs: few if the nodes are plainly anonymous, and many if only their links tell.
FEW, MANY = 10, 100
# The nodes of a kind whose names are looked up, and the facts of each that are read for one.
LOOKED_UP, FACTS_READ = 7, 200


@dataclass(eq=False)
class Lent(Constraint):
    """Its sources are owners."""

    owners: Ids  # [2, entities] the lowest and the highest id of each node's owners, or NONE
    owning: Sequence[int]

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        low, high = self.owners[:, targets]
        found: Flags = (high != NONE) & ((low != sources) | (high != sources))
        return found

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        paths, owner = self.entailment.paths, next(each for each in self.owners[:, target].tolist() if each != source)
        return self.words, as_facts(paths.between(paths.path(self.owning), owner, target))


class Joins:
    def __init__(self, entailment: Entailment, terms: Sequence[Any], stated: Stated) -> None:
        self._entailment, self._paths, self._graph = entailment, entailment.paths, entailment.paths.graph
        self._sizes = np.diff(self._graph.first_edge)
        self._kinds = np.full(self._graph.entities, NONE)
        self._owning: list[int] = []
        names = _Names(terms, stated)
        incoming = np.flatnonzero(self._paths.slot_relation & 1)
        self._find_owned(incoming, names)
        self._owners = self._pointers(incoming[self._is_any(self._owning)[self._paths.slot_relation[incoming] ^ 1]])
        self._find_free(incoming, names)

    def constraints(self, relation: int) -> Iterator[Constraint]:
        entailment, predicate = self._entailment, self._entailment.predicates.terms[relation >> 1]
        if relation in self._owning:
            words: Phrase = ("a value of ", predicate, " belongs to one owner")
            yield Lent(entailment, [relation], words, self._owners, self._owning, tolerance=2 * EXCEPTIONS, slips=0)
        slots = self._slots(relation)
        kinds, sizes = self._kinds[self._paths.slot_entity[slots]], self._sizes[slots]
        limits = np.full(self._graph.relations + 1, UNLIMITED)  # by kind; the last is for NONE
        for kind in ascending(kinds[kinds != NONE]):
            some = sizes[kinds == kind]
            if len(some) >= FEW and (some > (usual := int(np.median(some)))).mean() <= EXCEPTIONS:
                limits[kind] = usual
        if len(found := limits[limits < UNLIMITED]):
            words = "a node that only joins others has no more values of ", predicate, " than the rest of its kind"
            of_nodes = self._kinds
            yield AtMost(
                entailment, [relation], words, int(found.max()), lambda nodes: limits[of_nodes[nodes]], tolerance=1
            )

    def _find_owned(self, incoming: Ids, names: "_Names") -> None:
        """Links from joining nodes do not count as pointers in the second round: bonds point to a molecule's atoms."""
        paths, counts = self._paths, self._paths.slot_counts
        shared = np.bincount(paths.slot_relation[incoming[self._sizes[incoming] > 1]], minlength=len(counts))
        unshared = 2 * np.flatnonzero(((counts >= FEW) & (shared <= EXCEPTIONS * counts))[1::2])
        for _ in range(2):
            if not (candidates := [r for r in unshared.tolist() if r not in self._owning]):
                return
            joining = np.bincount(paths.slot_relation[self._kinds[paths.slot_entity] != NONE], minlength=len(counts))
            is_inner = joining >= MOST * counts
            low, high = self._pointers(incoming[~is_inner[paths.slot_relation[incoming] ^ 1]])
            for relation in candidates:
                slots = self._slots(relation ^ 1)
                nodes, owners = paths.slot_entity[slots], self._graph.neighbour[self._graph.first_edge[slots]]
                if ((low[nodes] >= owners) & (high[nodes] <= owners)).mean() < MOST:
                    continue
                is_one_each = counts[relation] >= (1 - EXCEPTIONS) * len(nodes)
                if names.are_anonymous(nodes, owners) or (
                    len(nodes) >= MANY and (is_one_each or not names.are_named(nodes))
                ):
                    self._owning.append(relation)
                    self._kinds[nodes] = relation ^ 1
            if not self._owning:
                return

    def _find_free(self, incoming: Ids, names: "_Names") -> None:
        paths, graph = self._paths, self._graph
        is_free = np.ones(graph.entities, bool)
        is_free[paths.slot_entity[incoming]] = False
        slots = np.flatnonzero(is_free[paths.slot_entity] & (paths.slot_relation != self._entailment.type))
        starts = np.flatnonzero(np.diff(paths.slot_entity[slots], prepend=NONE))
        first, links = slots[starts], np.diff(starts, append=len(slots))
        kinds, is_single = paths.slot_relation[first], np.add.reduceat(self._sizes[slots], starts) == links
        for kind in np.flatnonzero(np.bincount(kinds[links > 1]) >= FEW):
            own = kinds == kind
            nodes, joined = paths.slot_entity[first[own]], graph.neighbour[graph.first_edge[first[own]]]
            is_rigid = is_single[own].mean() >= 1 - EXCEPTIONS and (links[own] > 1).mean() >= MOST
            if is_rigid and names.are_anonymous(nodes, joined):
                self._kinds[nodes] = kind

    def _slots(self, relation: int) -> Ids:
        return np.flatnonzero(self._paths.slot_relation == relation)

    def _is_any(self, relations: Sequence[int]) -> Flags:
        return np.isin(np.arange(self._graph.relations), relations)

    def _pointers(self, slots: Ids) -> Ids:
        """[2, entities] each entity's lowest and highest neighbour in these slots. The highest of none is NONE."""
        graph, entities = self._graph, self._paths.slot_entity[slots]
        found = np.repeat([[graph.entities], [NONE]], graph.entities, 1)
        np.minimum.at(found[0], entities, graph.neighbour[graph.first_edge[slots]])
        np.maximum.at(found[1], entities, graph.neighbour[graph.first_edge[slots + 1] - 1])
        return found


@dataclass(frozen=True)
class _Names:
    """Judges some nodes by a sample."""

    terms: Sequence[Any]
    stated: Stated

    def are_named(self, nodes: Ids) -> bool:
        sample = self._sample(nodes)
        return 2 * sum(map(self._is_named, sample)) > len(sample)

    def are_anonymous(self, nodes: Ids, neighbours: Ids) -> bool:
        """To have no name says something only where other things have one."""
        is_blank = all(isinstance(term, BlankNode) for term in self._sample(nodes))
        return (is_blank or self.are_named(neighbours)) and not self.are_named(nodes)

    def _is_named(self, term: Any) -> bool:
        return any(
            isinstance(quad.object, Literal) and CALLED_NAME.search(local_name(quad.predicate.value))
            for quad in islice(self.stated(term, None, None), FACTS_READ)
        )

    def _sample(self, nodes: Ids) -> list[Any]:
        terms = (self.terms[node] for node in nodes[:: len(nodes) // LOOKED_UP + 1].tolist())
        return [term for term in terms if isinstance(term, NamedNode | BlankNode)]
