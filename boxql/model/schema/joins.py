"""Joining nodes: those that exist only to join others, such as a membership, a statement or an event's time-span.

Such a node is not lent to a second owner, and is not given more values than all others of its kind have. No axiom says
which nodes these are. They are found by their shape, and are of two sorts:

- Owned: they are the values of a predicate that never shares one, and little else points to them. The predicate is
  their kind. They have no name, or else each owner has just one of them.
- Free: nothing points to them, and they have no name, and single links to two or more named things. The first of
  their predicates is their kind.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode

from boxql.embed.compiled import compiled
from boxql.embed.evidence.source import Phrase
from boxql.embed.graph import Flags, Graph, Ids, Numbers, ascending, slot_size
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

    owning: Sequence[int]

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        return np.bincount(self._others(sources, targets)[0], minlength=len(sources)) > 0

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        paths, owner = self.entailment.paths, self._others(np.array([source]), np.array([target]))[1].min()
        return self.words, as_facts(paths.between(paths.path(self.owning), int(owner), target))

    def _others(self, sources: Ids, targets: Ids) -> tuple[Ids, Ids]:
        """Some of each target's other owners, if it has any, after the number of its row."""
        paths = self.entailment.paths
        row, owner = paths.reach(paths.path(relation ^ 1 for relation in self.owning), targets, len(self.owning) + 1)
        return row[owner != sources[row]], owner[owner != sources[row]]


@dataclass(frozen=True)
class Kinds:
    """The kinds of joining nodes in a dataset. A node's own links say which it is of."""

    owning: list[int]  # the relations that lead to owned nodes
    is_free: Flags  # [relations] those that are the first of free nodes
    type: int
    limits: dict[int, Ids] = field(default_factory=dict)  # of the relations that have been asked about

    @classmethod
    def of(cls, graph: Graph, type_: int, terms: Sequence[Any], stated: Stated) -> Self:
        names = _Names(terms, stated)
        return cls(_owning(graph, names), _free(graph, type_, names), type_)

    def of_nodes(self, graph: Graph, nodes: Ids) -> Ids:
        """The kind of each, or NONE."""
        rank, kinds = np.zeros(graph.relations, np.int64), np.empty(len(nodes), np.int64)
        rank[np.array(self.owning, np.int64) ^ 1] = np.arange(len(self.owning)) + 1
        _find_kinds(graph, rank, self.is_free, self.type, nodes.copy(), kinds)
        return kinds

    def limits_of(self, graph: Graph, relation: int) -> Ids:
        """How many values of a relation each kind has at most. The last is for NONE."""
        if relation not in self.limits:
            slots, limits = graph.slots_of(relation), np.full(graph.relations + 1, UNLIMITED)
            kinds = self.of_nodes(graph, graph.slot_key[slots] // graph.relations)
            sizes = graph.first_edge[slots + 1] - graph.first_edge[slots]
            for kind in ascending(kinds[kinds != NONE]):
                some = sizes[kinds == kind]
                if len(some) >= FEW and (some > (usual := int(np.median(some)))).mean() <= EXCEPTIONS:
                    limits[kind] = usual
            self.limits[relation] = limits
        return self.limits[relation]


def join_constraints(entailment: Entailment, kinds: Kinds, relation: int) -> Iterator[Constraint]:
    graph, predicate = entailment.paths.graph, entailment.predicates.terms[relation >> 1]
    if relation in kinds.owning:
        words: Phrase = ("a value of ", predicate, " belongs to one owner")
        yield Lent(entailment, [relation], words, kinds.owning, tolerance=2 * EXCEPTIONS, slips=0)
    if (kinds.owning or kinds.is_free.any()) and relation < graph.relations:
        limits = kinds.limits_of(graph, relation)
        if len(found := limits[limits < UNLIMITED]):
            words = "a node that only joins others has no more values of ", predicate, " than the rest of its kind"
            most = int(found.max())
            yield AtMost(
                entailment, [relation], words, most, lambda nodes: limits[kinds.of_nodes(graph, nodes)], tolerance=1
            )


def _owning(graph: Graph, names: _Names) -> list[int]:
    """Links from joining nodes do not count as pointers in the second round: bonds point to a molecule's atoms."""
    owning: list[int] = []
    (counts, shared), is_owned = _count_slots(graph, np.ones(graph.entities, bool)), np.zeros(graph.entities, bool)
    unshared = 2 * np.flatnonzero(((counts >= FEW) & (shared <= EXCEPTIONS * counts))[1::2])
    for _ in range(2):
        points = _count_slots(graph, is_owned)[0] < MOST * counts
        for relation in [r for r in unshared.tolist() if r not in owning]:
            slots = graph.slots_of(relation ^ 1)
            nodes, owners = graph.slot_key[slots] // graph.relations, graph.neighbour[graph.first_edge[slots]]
            if _count_unshared(graph, points, nodes, owners) < MOST * len(nodes):
                continue
            is_one_each = counts[relation] >= (1 - EXCEPTIONS) * len(nodes)
            if names.are_anonymous(nodes, owners) or (
                len(nodes) >= MANY and (is_one_each or not names.are_named(nodes))
            ):
                owning.append(relation)
                is_owned[nodes] = True
        if not owning:
            break
    return owning


def _free(graph: Graph, type_: int, names: _Names) -> Flags:
    rows = np.empty((graph.entities, 3), np.int64)
    first, links, edges = rows[: _list_unpointed(graph, type_, rows)].T
    (entity, kinds), is_free = np.divmod(graph.slot_key[first], graph.relations), np.zeros(graph.relations, bool)
    for kind in np.flatnonzero(np.bincount(kinds[links > 1]) >= FEW):
        own = kinds == kind
        is_rigid = (edges[own] == links[own]).mean() >= 1 - EXCEPTIONS and (links[own] > 1).mean() >= MOST
        is_free[kind] = is_rigid and names.are_anonymous(entity[own], graph.neighbour[graph.first_edge[first[own]]])
    return is_free


def _count_slots(graph: Graph, counted: Flags) -> Ids:
    """[2, relations] the slots of the counted entities, and those of them that have several neighbours."""
    _tally_slots(graph, counted, found := np.zeros((2, graph.relations), np.int64))
    return found


@compiled
def _tally_slots(graph: Graph, counted: Flags, found: Ids) -> None:
    for entity in range(len(counted)):
        for slot in range(graph.first_slot[entity], graph.first_slot[entity + counted[entity]]):
            relation = graph.slot_key[slot] - entity * len(graph.loops)
            found[0, relation] += 1
            found[1, relation] += slot_size(graph, slot) > 1


@compiled
def _count_unshared(graph: Graph, points: Flags, nodes: Ids, owners: Numbers) -> int:
    """How many nodes are pointed to by nothing but their owner, by the relations that count as pointing."""
    count = len(nodes)
    for row, node in enumerate(nodes):
        for slot in range(graph.first_slot[node], graph.first_slot[node + 1]):
            relation = graph.slot_key[slot] - node * len(graph.loops)
            is_other = slot_size(graph, slot) > 1 or graph.neighbour[graph.first_edge[slot]] != owners[row]
            if relation & 1 and points[relation ^ 1] and is_other:
                count -= 1
                break
    return count


@compiled
def _links_if_unpointed(graph: Graph, type_: int, node: int) -> tuple[int, int, int]:
    """Without its types: its first slot, and how many slots and edges it has. It has none if anything points to it."""
    first = links = edges = 0
    for slot in range(graph.first_slot[node + 1] - 1, graph.first_slot[node] - 1, -1):
        relation = graph.slot_key[slot] - node * len(graph.loops)
        if relation & 1:
            return 0, 0, 0
        if relation != type_:
            first, links, edges = slot, links + 1, edges + slot_size(graph, slot)
    return first, links, edges


@compiled
def _list_unpointed(graph: Graph, type_: int, rows: Ids) -> int:
    count = 0
    for node in range(len(rows)):
        rows[count, 0], rows[count, 1], rows[count, 2] = _links_if_unpointed(graph, type_, node)
        count += rows[count, 1] > 0
    return count


@compiled
def _find_kinds(graph: Graph, rank: Ids, is_free: Flags, type_: int, nodes: Ids, kinds: Ids) -> None:
    """A node that is owned in several ways is of the kind with the highest rank."""
    for row, node in enumerate(nodes):
        base, best = node * len(graph.loops), 0
        first, links, _ = _links_if_unpointed(graph, type_, node)
        kinds[row] = graph.slot_key[first] - base if links and is_free[graph.slot_key[first] - base] else NONE
        for key in graph.slot_key[graph.first_slot[node] : graph.first_slot[node + 1]]:
            if rank[key - base] > best:
                kinds[row], best = key - base, rank[key - base]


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
