"""Facts as adjacency arrays.

Predicate p is relation 2p, and its inverse is relation 2p + 1, so `r ^ 1` turns a relation round.
A *slot* is one (entity, relation) pair with its neighbours: the stored answers to a one-hop question.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled

Ids = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

# An entity's relations are kept as this many bits at the most. With more relations, some share a bit.
RELATION_BITS = 512


def directed(facts: Ids) -> Ids:
    """[n, 3] (subject, predicate, object) -> [2n, 3] (source, relation, target), in both directions."""
    subject, predicate, object_ = facts.T
    return np.concatenate([np.c_[subject, 2 * predicate, object_], np.c_[object_, 2 * predicate + 1, subject]])


def undirected(sources: Ids, relations: Ids, targets: Ids) -> Ids:
    """The facts [n, 3] that these edges state."""
    inverse = relations & 1
    return np.stack([np.where(inverse, targets, sources), relations >> 1, np.where(inverse, sources, targets)], 1)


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


def rank_in_group(groups: Ids, scores: Floats) -> Ids:
    """For each row, how many of its group come before it by falling score."""
    order, found = np.lexsort((-scores, groups)), np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - groups[order].searchsorted(groups[order])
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
    relation_bits: NDArray[np.uint8]  # [entities, bytes] see `has_relation`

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
            relation_bits=np.zeros((entities, min(relations, RELATION_BITS) // 8 + 1), np.uint8),
        )
        _index(graph)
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

    def has(self, facts: Ids) -> Flags:
        found = np.empty(len(facts), bool)
        _has(self, np.ascontiguousarray(facts), found)
        return found

    def facts(self) -> Ids:
        source, relation, target = self.edges(np.arange(len(self.neighbour)))
        return undirected(source, relation, target).compress(relation & 1 == 0, 0)

    def edges(self, numbers: Ids) -> tuple[Ids, Ids, Ids]:
        """The source, relation and target of the edges with these numbers."""
        slot = np.searchsorted(self.first_edge, numbers, "right") - 1
        return *np.divmod(self.slot_key[slot], self.relations), self.neighbour[numbers]


@compiled
def find_slot(graph: Graph, entity: int, relation: int) -> tuple[int, bool]:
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
def _index(graph: Graph) -> None:
    """Fills in `mirror` and `relation_bits`."""
    for slot, key in enumerate(graph.slot_key):
        entity, relation = divmod(key, len(graph.loops))
        graph.relation_bits[entity, relation % RELATION_BITS >> 3] |= 1 << (relation & 7)
        for edge in range(graph.first_edge[slot], graph.first_edge[slot + 1]):
            graph.mirror[edge] = find_slot(graph, graph.neighbour[edge], relation ^ 1)[0]


@compiled
def _has(graph: Graph, facts: Ids, found: Flags) -> None:
    for row in range(len(facts)):
        found[row] = find_edge(graph, edge_range(graph, facts[row, 0], 2 * facts[row, 1]), facts[row, 2]) >= 0


@compiled
def has_relation(graph: Graph, entity: int, relation: int) -> bool:
    if not graph.relation_bits[entity, (relation & RELATION_BITS - 1) >> 3] >> (relation & 7) & 1:
        return False
    return len(graph.loops) <= RELATION_BITS or find_slot(graph, entity, relation)[1]


@compiled
def find_edge(graph: Graph, edges: tuple[int, int], neighbour: int) -> int:
    """The edge of a slot that leads to this neighbour, or -1."""
    low, size = edges[0], edges[1] - edges[0]
    while size > 1:
        half = size >> 1
        low += half * (graph.neighbour[low + half] <= neighbour)
        size -= half
    return low if size and graph.neighbour[low] == neighbour else -1


@compiled
def edge_range(graph: Graph, entity: int, relation: int) -> tuple[int, int]:
    """Where a slot's neighbours start and stop. The range is empty if there is no such slot."""
    slot, found = find_slot(graph, entity, relation)
    return graph.first_edge[slot], graph.first_edge[slot + found]


@compiled
def all_edges(graph: Graph, entity: int) -> tuple[int, int]:
    return graph.first_edge[graph.first_slot[entity]], graph.first_edge[graph.first_slot[entity + 1]]


@compiled
def slot_edges(graph: Graph, slot: int) -> tuple[int, int]:
    return graph.first_edge[slot], graph.first_edge[slot + 1]


@compiled
def slot_size(graph: Graph, slot: int) -> int:
    size: int = graph.first_edge[slot + 1] - graph.first_edge[slot]
    return size


@compiled
def relation_of(graph: Graph, edge: int) -> int:
    relation: int = graph.slot_key[graph.mirror[edge]] % len(graph.loops) ^ 1
    return relation


@compiled
def spread(edges: tuple[int, int], most: int) -> range:
    """At most `most` evenly spaced edges of a range. This keeps the work at a hub bounded, and repeatable."""
    start, stop = edges
    return range(start, stop, 1 if stop - start <= most else (stop - start + most - 1) // most)
