"""Facts as adjacency arrays.

Predicate p is relation 2p, and its inverse is relation 2p + 1, so `r ^ 1` turns a relation round.
A *slot* is one (entity, relation) pair with its neighbours: the stored answers to a one-hop question.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled

Ids = NDArray[np.signedinteger[Any]]
Numbers = NDArray[np.int32]
"""Ids or places that are kept for every edge or token. Widen them before multiplying."""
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
    first_edge: Numbers  # [slots + 1]
    neighbour: Numbers  # [edges] ascending within a slot
    mirror: Numbers  # [edges] the slot that holds the same fact seen from its other end
    loops: Flags  # [relations] whether some entity is its own neighbour
    relation_bits: NDArray[np.uint8]  # [entities, bytes] see `has_relation`
    counts: Ids  # [predicates] how many facts each has

    @classmethod
    def of(cls, facts: Ids, entities: int, predicates: int) -> Self:
        """A fact that is given twice counts once."""
        (subject, predicate, object_), relations = facts.T, 2 * predicates
        keys = np.concatenate(
            [
                (source * np.int64(relations) + 2 * predicate + inverse) * entities + target
                for inverse, (source, target) in enumerate([(subject, object_), (object_, subject)])
            ]
        )
        keys = ascending(keys)
        neighbour = (keys % entities).astype(np.int32)
        keys //= entities
        first_edge = np.flatnonzero(np.diff(keys, prepend=-1, append=-2)).astype(np.int32)
        slot_key = keys[first_edge[:-1]]
        graph = cls(
            first_slot=slot_key.searchsorted(np.arange(entities + 1) * relations),
            slot_key=slot_key,
            first_edge=first_edge,
            neighbour=neighbour,
            mirror=np.empty_like(neighbour),
            loops=(np.bincount(predicate[subject == object_], minlength=predicates) > 0).repeat(2),
            relation_bits=np.zeros((entities, min(relations, RELATION_BITS) // 8 + 1), np.uint8),
            counts=np.bincount(keys % relations, minlength=relations)[::2].copy(),
        )
        find_mirrors(graph)
        mark_relations(graph, np.arange(entities))
        return graph

    @property
    def entities(self) -> int:
        return len(self.first_slot) - 1

    @property
    def relations(self) -> int:
        return len(self.loops)

    @property
    def degrees(self) -> Ids:
        found = np.empty(self.entities, np.int64)
        _degrees(self, found)
        return found

    @property
    def linked(self) -> Flags:
        return self.first_slot[1:] > self.first_slot[:-1]

    def slots(self) -> tuple[Ids, Ids]:
        """The entity and the relation of every slot."""
        return np.divmod(self.slot_key, self.relations)

    def slots_of(self, relation: int) -> Ids:
        found = np.empty(self.entities, np.int64)
        return found[: _slots_of(self, relation, found)]

    def around(self, entities: Ids) -> tuple[Ids, Ids]:
        """Where the edges of each entity start and stop."""
        first, last = (self.first_edge[self.first_slot[entities + past]].astype(np.int64) for past in (0, 1))
        return first, last

    def ranges(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """Where the edges of each one-hop question start and stop."""
        keys = sources * self.relations + relations
        first, last = (self.first_edge[np.searchsorted(self.slot_key, keys + past)].astype(np.int64) for past in (0, 1))
        return first, last

    def follow(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The stored answers to a batch of one-hop questions, as (question number, answer) pairs."""
        question, edge = spans(*self.ranges(sources, relations))
        return question, self.neighbour[edge].astype(np.int64)

    def has(self, facts: Ids) -> Flags:
        found = np.empty(len(facts), bool)
        _has(self, np.ascontiguousarray(facts, np.int64), found)
        return found

    def facts(self) -> Ids:
        """In ascending order."""
        return self.facts_of(np.arange(self.entities))

    def facts_of(self, subjects: Ids) -> Ids:
        found = np.empty((_list_facts(self, subjects, np.empty((0, 3), np.int64)), 3), np.int64)
        _list_facts(self, subjects, found)
        return found

    def edges(self, numbers: Ids) -> tuple[Ids, Ids, Ids]:
        """The source, relation and target of the edges with these numbers."""
        # With wider numbers, numpy would first convert all of `first_edge`.
        slot = np.searchsorted(self.first_edge, numbers.astype(np.int32), "right") - 1
        return *np.divmod(self.slot_key[slot], self.relations), self.neighbour[numbers].astype(np.int64)

    def edges_of(self, relation: int) -> tuple[Ids, Ids]:
        """The source and the target of each of its edges."""
        slots = self.slots_of(relation)
        slot, edge = spans(self.first_edge[slots], self.first_edge[slots + 1])
        return self.slot_key[slots[slot]] // self.relations, self.neighbour[edge].astype(np.int64)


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
def find_mirrors(graph: Graph) -> None:
    for slot, key in enumerate(graph.slot_key):
        inverse = key % len(graph.loops) ^ 1
        for edge in range(graph.first_edge[slot], graph.first_edge[slot + 1]):
            graph.mirror[edge] = find_slot(graph, graph.neighbour[edge], inverse)[0]


@compiled
def mark_relations(graph: Graph, entities: Ids) -> None:
    for entity in entities:
        graph.relation_bits[entity] = 0
        for key in graph.slot_key[graph.first_slot[entity] : graph.first_slot[entity + 1]]:
            relation = key - entity * len(graph.loops)
            graph.relation_bits[entity, relation % RELATION_BITS >> 3] |= 1 << (relation & 7)


@compiled
def _degrees(graph: Graph, found: Ids) -> None:
    for entity in range(len(found)):
        start, stop = all_edges(graph, entity)
        found[entity] = stop - start


@compiled
def _slots_of(graph: Graph, relation: int, found: Ids) -> int:
    count = 0
    for entity in range(len(found)):
        if has_relation(graph, entity, relation):
            found[count], count = find_slot(graph, entity, relation)[0], count + 1
    return count


@compiled
def _list_facts(graph: Graph, subjects: Ids, found: Ids) -> int:
    """Counts them, and lists as many as there is room for."""
    count = 0
    for subject in subjects:
        for slot in range(graph.first_slot[subject], graph.first_slot[subject + 1]):
            predicate, inverse = divmod(graph.slot_key[slot] - subject * len(graph.loops), 2)
            for edge in range(graph.first_edge[slot], graph.first_edge[slot + 1 - inverse]):
                if count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = subject, predicate, graph.neighbour[edge]
                count += 1
    return count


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
def span(first: Numbers, start: int, stop: int) -> tuple[int, int]:
    """Where some rows start and stop. It widens them, so that what takes a range is compiled only once."""
    return np.int64(first[start]), np.int64(first[stop])  # type: ignore[return-value]


@compiled
def edge_range(graph: Graph, entity: int, relation: int) -> tuple[int, int]:
    """Where a slot's neighbours start and stop. The range is empty if there is no such slot."""
    slot, found = find_slot(graph, entity, relation)
    return span(graph.first_edge, slot, slot + found)


@compiled
def all_edges(graph: Graph, entity: int) -> tuple[int, int]:
    return span(graph.first_edge, graph.first_slot[entity], graph.first_slot[entity + 1])


@compiled
def slot_edges(graph: Graph, slot: int) -> tuple[int, int]:
    return span(graph.first_edge, slot, slot + 1)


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


@compiled
def hashed(key: int, places: int) -> int:
    """A place in a table whose size is a power of two, by multiplicative hashing."""
    return key * 0x1E3779B97F4A7C15 >> 40 & places - 1
