"""Facts as adjacency arrays.

Predicate p is relation 2p, and its inverse is relation 2p + 1, so `r ^ 1` turns a relation round.
A *slot* is one (entity, relation) pair with its neighbours: the stored answers to a one-hop question.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles a function that allocates nothing. Without numba's runtime, calls do not count references to arrays."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def directed(facts: Ids) -> Ids:
    """[n, 3] (subject, predicate, object) -> [2n, 3] (source, relation, target), in both directions."""
    subject, predicate, object_ = facts.T
    return np.concatenate([np.c_[subject, 2 * predicate, object_], np.c_[object_, 2 * predicate + 1, subject]])


def row_keys(rows: Ids) -> Ids:
    """One number for each row. Equal rows get equal numbers, which are ordered like the rows."""
    keys = np.zeros(len(rows), np.int64)
    for column in rows.T:
        size = int(column.max(initial=0)) + 1
        if (int(keys.max(initial=0)) + 1) * size >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + column
    return keys


def distinct(rows: Ids) -> Ids:
    return rows[np.unique(row_keys(rows), return_index=True)[1]]


def ascending(keys: Ids) -> Ids:
    """Each of some keys from 0 up, once. `np.unique` hashes, which is far slower for many."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def places(keys: Ids) -> Ids:
    """For each key, how many equal ones come before it."""
    order, found = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    found[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return found


def among(rows: Ids, others: Ids) -> Flags:
    keys = row_keys(np.concatenate([rows, others]))
    own, known = keys[: len(rows)], np.sort(np.append(keys[len(rows) :], np.iinfo(np.int64).max))
    found: Flags = known[np.searchsorted(known, own)] == own
    return found


def spans(starts: Ids, stops: Ids) -> tuple[Ids, Ids]:
    """Every position in the ranges [start, stop), after the number of its range."""
    sizes = stops - starts
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stops - np.cumsum(sizes))[owner]


class Graph(NamedTuple):
    first_slot: Ids  # [entities + 1]
    slot_key: Ids  # [slots] entity * relations + relation, ascending
    first_edge: Ids  # [slots + 1]
    neighbour: Ids  # [edges] ascending within a slot
    mirror: Ids  # [edges] the slot that holds the same fact seen from its other end
    loops: Flags  # [relations] whether some entity is its own neighbour

    @classmethod
    def of(cls, facts: Ids, entities: int, predicates: int) -> Self:
        """A fact that is given twice counts once."""
        source, relation, target = directed(facts).T
        relations = 2 * predicates
        key, neighbour = np.divmod(ascending((source * relations + relation) * entities + target), entities)
        first_edge = np.flatnonzero(np.diff(key, prepend=-1, append=-1))
        slot_key = key[first_edge[:-1]]
        graph = cls(
            first_slot=np.r_[0, np.bincount(slot_key // relations, minlength=entities).cumsum()],
            slot_key=slot_key,
            first_edge=first_edge if len(key) else np.zeros(1, np.int64),
            neighbour=neighbour,
            mirror=np.empty_like(neighbour),
            loops=np.bincount(relation[source == target], minlength=relations) > 0,
        )
        _find_mirrors(graph)
        return graph

    @property
    def entities(self) -> int:
        return len(self.first_slot) - 1

    @property
    def relations(self) -> int:
        return len(self.loops)

    @property
    def degrees(self) -> Ids:
        return np.diff(self.first_edge[self.first_slot])

    def slots(self) -> tuple[Ids, Ids]:
        """The entity and the relation of every slot."""
        return np.divmod(self.slot_key, self.relations)

    def ranges(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """Where the edges of each one-hop question start and stop."""
        keys = sources * self.relations + relations
        first, last = (self.first_edge[np.searchsorted(self.slot_key, keys + past)] for past in (0, 1))
        return first, last

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The stored answers to a batch of one-hop questions, as (question number, answer) pairs."""
        question, edge = spans(*self.ranges(sources, relations))
        return question, self.neighbour[edge]

    def edges(self, numbers: Ids) -> tuple[Ids, Ids, Ids]:
        """The source, relation and target of the edges with these numbers."""
        slot = np.searchsorted(self.first_edge, numbers, "right") - 1
        return *np.divmod(self.slot_key[slot], self.relations), self.neighbour[numbers]


@compiled
def _find_slot(graph: Graph, entity: int, relation: int) -> tuple[int, bool]:
    """Where the slot is or would be, and whether it is there."""
    key = entity * len(graph.loops) + relation
    low, end = graph.first_slot[entity], graph.first_slot[entity + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if graph.slot_key[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low, low < end and graph.slot_key[low] == key


@compiled
def _find_mirrors(graph: Graph) -> None:
    for slot, key in enumerate(graph.slot_key):
        inverse = key % len(graph.loops) ^ 1
        for edge in range(graph.first_edge[slot], graph.first_edge[slot + 1]):
            graph.mirror[edge] = _find_slot(graph, graph.neighbour[edge], inverse)[0]


@compiled
def edge_range(graph: Graph, entity: int, relation: int) -> tuple[int, int]:
    """Where a slot's neighbours start and stop. The range is empty if there is no such slot."""
    slot, found = _find_slot(graph, entity, relation)
    return graph.first_edge[slot], graph.first_edge[slot + found]


@compiled
def all_edges(graph: Graph, entity: int) -> tuple[int, int]:
    return graph.first_edge[graph.first_slot[entity]], graph.first_edge[graph.first_slot[entity + 1]]


@compiled
def slot_edges(graph: Graph, slot: int) -> tuple[int, int]:
    return graph.first_edge[slot], graph.first_edge[slot + 1]


@compiled
def relation_of(graph: Graph, edge: int) -> int:
    relation: int = graph.slot_key[graph.mirror[edge]] % len(graph.loops) ^ 1
    return relation


@compiled
def spread(edges: tuple[int, int], most: int) -> range:
    """At most `most` evenly spaced edges of a range. This keeps the work at a hub bounded, and repeatable."""
    start, stop = edges
    return range(start, stop, 1 if stop - start <= most else (stop - start + most - 1) // most)
