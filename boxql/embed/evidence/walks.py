"""Following a sequence of relations from one entity, with bounded work."""

from typing import NamedTuple, Self

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.graph import Floats, Graph, Ids, edge_range, has_relation, spread

LONGEST = 3
# How many paths are kept in the middle of a walk, and at its end.
MIDDLE, END = 64, 512


class Paths(NamedTuple):
    """A tree of paths. Row 0 is the start."""

    entity: Ids
    parent: Ids
    share: Floats  # the chance that a random walk along the relations takes this path

    @classmethod
    def blank(cls) -> Self:
        rows = 1 + (LONGEST - 1) * MIDDLE + END
        return cls(np.zeros(rows, np.int64), np.zeros(rows, np.int64), np.ones(rows))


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
            if not has_relation(graph, here, body[step]):
                continue
            start, stop = edge_range(graph, here, body[step])
            for edge in spread((start, stop), quota):
                there = graph.neighbour[edge]
                if there != source and there != here and there != before:
                    paths.entity[free], paths.parent[free] = there, row
                    paths.share[free] = paths.share[row] / (stop - start)
                    free += 1
        begin, end = end, free
    return range(begin, end)
