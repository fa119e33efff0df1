"""Regular path queries of the form `before* step after*`, by breadth-first search. They stand in for a closure.

A path is an automaton with two states: 0 before the step, and 1 after it. The search visits (entity, state) pairs,
written as `2 * entity + state`. Its work is bounded by the number of edges that it may look at.
"""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.graph import Flags, Graph, Ids, edge_range

Path = Ids
"""[moves, 3] of state, relation and next state."""

# The edges that one search may look at.
MOST_EDGES = 200_000
# A path between two entities is sought from each end in turn, as one end is mostly far cheaper: the foot of a
# hierarchy. These are the edges for the first try, and how much more each later one gets.
FIRST_TRY, GROWTH = 48, 8
ANY = NONE = -1
_FOUND, _EXHAUSTED, _CUT = range(3)


class _Search(NamedTuple):
    """Room for one search. A pair has been visited if `queue[place[pair]]` is that pair, so nothing needs clearing."""

    queue: Ids
    parent: Ids  # the place in the queue that each pair was reached from
    edge: Ids  # and by which edge
    place: Ids


def reverse(path: Path) -> Path:
    return path[:, ::-1] ^ 1


class Paths:
    def __init__(self, graph: Graph) -> None:
        self.graph, self._local = graph, threading.local()

    def used(self, relations: Iterable[int]) -> list[int]:
        """Those that have a stored fact."""
        return sorted(r for r in set(relations) if r < self.graph.relations and self.graph.counts[r >> 1])

    def path(self, step: Iterable[int], before: Iterable[int] = (), after: Iterable[int] = ()) -> Path:
        parts = (0, step, 1), (0, before, 0), (1, after, 1)
        moves = [(state, r, following) for state, relations, following in parts for r in self.used(relations)]
        return np.array(moves, np.int64).reshape(-1, 3)

    def reach(self, path: Path, sources: Ids, most: int = MOST_EDGES) -> tuple[Ids, Ids]:
        """Where the path leads, nearest first, as (number of the source, entity) pairs."""
        search, found = self._room()
        parts: list[Ids] = []
        sources, done = np.array(sources), 0
        while not parts or done < len(sources):
            done, size = _reach(self.graph, path, sources, done, min(most, MOST_EDGES), search, found)
            parts.append(found[:, :size].copy())
        number, entity = np.concatenate(parts, 1)
        return number, entity

    def connects(self, path: Path, sources: Ids, targets: Ids, without: int = NONE) -> Flags:
        """No path may use the edge of the relation `without` that goes from its source straight to its target."""
        found, ends = np.empty(len(sources), bool), np.array([sources, targets])
        _connects(self.graph, path, reverse(path), ends, without, self._room()[0], found)
        return found

    def between(self, path: Path, source: int, target: int, without: int = NONE) -> Ids:
        """[n, 3] the source, relation and target of each edge of a shortest path. Empty if there is none."""
        search, edges = self._room()[0], []
        place, backward = _meet(self.graph, path, reverse(path), source, target, without, search)
        while place > 0:
            edges.append(search.edge[place])
            place = search.parent[place]
        found = np.stack(self.graph.edges(np.array(edges, np.int64)), 1)
        return found[:, ::-1] ^ [0, 1, 0] if backward else found[::-1]

    def _room(self) -> tuple[_Search, Ids]:
        """Each thread has its own. Memory that no search has touched costs nothing."""
        if not hasattr(self._local, "room"):
            pairs = 2 * self.graph.entities + 2
            self._local.room = _Search(*np.zeros((4, pairs), np.int64)), np.zeros((2, pairs + 4096), np.int64)
        room: tuple[_Search, Ids] = self._local.room
        return room


def as_facts(edges: Ids) -> Ids:
    """[n, 3] (source, relation, target) -> (subject, predicate, object)."""
    return np.where(edges[:, 1:2] & 1, edges[:, ::-1], edges) >> [0, 1, 0]


@compiled
def _edge_to(graph: Graph, start: int, stop: int, target: int) -> tuple[int, int]:
    """Narrows the edges of a slot to the one that leads to the target, or to none."""
    low, high = start, stop
    while low < high:
        middle = (low + high) >> 1
        if graph.neighbour[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low, low + (low < stop and graph.neighbour[low] == target)


@compiled
def _search(
    graph: Graph, path: Path, source: int, target: int, without: int, most: int, search: _Search
) -> tuple[int, int]:
    """How it ended, and the length of the queue. If the target was found, it is last in the queue."""
    queue, parent, by_edge, place = search
    # If no move after the step leads to the target, only the step itself can. That spares the edges of a hub.
    goes_on = target == ANY
    for move in range(len(path)):
        if not goes_on and path[move, 0] == 1:
            start, stop = edge_range(graph, target, path[move, 1] ^ 1)
            goes_on = start < stop
    queue[0], place[2 * source], head, size = 2 * source, 0, 0, 1
    while head < size:
        entity, state = queue[head] >> 1, queue[head] & 1
        for move in range(len(path)):
            if path[move, 0] != state:
                continue
            relation, following = path[move, 1], path[move, 2]
            start, stop = edge_range(graph, entity, relation)
            if following == 1 and not goes_on:
                start, stop = _edge_to(graph, start, stop, target)
            for edge in range(start, stop):
                other = graph.neighbour[edge]
                if (most := most - 1) < 0:
                    return _CUT, size
                pair = 2 * other + following
                if (
                    (place[pair] < size and queue[place[pair]] == pair)
                    or (relation == without and entity == source and other == target)
                    or (relation == without ^ 1 and entity == target and other == source)
                ):
                    continue
                queue[size], parent[size], by_edge[size], place[pair] = pair, head, edge, size
                size += 1
                if pair == 2 * target + 1:
                    return _FOUND, size
        head += 1
    return _EXHAUSTED, size


@compiled
def _meet(
    graph: Graph, path: Path, back: Path, source: int, target: int, without: int, search: _Search
) -> tuple[int, bool]:
    """The place of the path's end in the queue, or 0; and whether it was found from the target's side."""
    most = FIRST_TRY
    while most <= MOST_EDGES:
        ending, size = _search(graph, path, source, target, without, most, search)
        backward = ending == _CUT
        if backward:
            ending, size = _search(graph, back, target, source, without ^ 1, most, search)
        if ending != _CUT:
            return (size - 1) * (ending == _FOUND), backward
        most *= GROWTH
    return 0, False


@compiled
def _connects(graph: Graph, path: Path, back: Path, ends: Ids, without: int, search: _Search, found: Flags) -> None:
    for row in range(len(found)):
        found[row] = _meet(graph, path, back, ends[0, row], ends[1, row], without, search)[0] > 0


@compiled
def _reach(
    graph: Graph, path: Path, sources: Ids, first: int, most: int, search: _Search, found: Ids
) -> tuple[int, int]:
    """Goes on from the source `first` until `found` is full. Returns the next source, and how much was found."""
    count, anywhere = 0, np.int64(ANY)
    for row in range(first, len(sources)):
        size = _search(graph, path, sources[row], anywhere, anywhere, most, search)[1]  # type: ignore[arg-type]
        if count + size > found.shape[1]:
            return row, count
        for place in range(size):
            if search.queue[place] & 1:
                found[0, count], found[1, count] = row, search.queue[place] >> 1
                count += 1
    return len(sources), count
