"""Following a sequence of relations from one entity, with bounded work."""

from typing import NamedTuple, Self

import numpy as np

from boxql.embed.evidence.buffer import LONGEST
from boxql.embed.graph import Floats, Graph, Ids, compiled, edge_range, spread

# How many paths are kept in the middle of a walk, and at its end.
MIDDLE, END = 96, 1024


class Paths(NamedTuple):
    """A tree of paths. Row 0 is the start."""

    entity: Ids
    edge: Ids
    parent: Ids
    share: Floats  # the chance that a random walk along the relations takes this path

    @classmethod
    def blank(cls) -> Self:
        rows = 1 + (LONGEST - 1) * MIDDLE + END
        return cls(np.zeros(rows, np.int64), np.full(rows, -1), np.zeros(rows, np.int64), np.ones(rows))


@compiled
def walk(graph: Graph, source: int, body: Ids, paths: Paths) -> range:
    """The rows of the paths that follow `body`, which is padded with -1, and visit no entity twice."""
    paths.entity[0] = source
    begin, end = 0, 1
    for step in range(LONGEST):
        if body[step] < 0 or begin == end:
            break
        quota = (MIDDLE if step + 1 < LONGEST and body[step + 1] >= 0 else END) // (end - begin)
        free = end
        for row in range(begin, end):
            here, before = paths.entity[row], paths.entity[paths.parent[row]]
            start, stop = edge_range(graph, here, body[step])
            for edge in spread((start, stop), quota):
                there = graph.neighbour[edge]
                if there != source and there != here and there != before:
                    paths.entity[free], paths.edge[free], paths.parent[free] = there, edge, row
                    paths.share[free] = paths.share[row] / (stop - start)
                    free += 1
        begin, end = end, free
    return range(begin, end)


@compiled
def edges_to(paths: Paths, row: int) -> tuple[int, int, int]:
    """The edges of a path in order, padded in front with -1."""
    before = paths.parent[row]
    return paths.edge[paths.parent[before]], paths.edge[before], paths.edge[row]
