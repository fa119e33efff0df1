"""The path network: it learns which long paths lead to an answer, where there are too many kinds to mine as rules.

As in A*Net (Zhu et al. 2023), only a small part of the graph is searched: here, the paths that a random walk from the
source is likely to take. So it serves sparse graphs. In a dense one, no long path is likely.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from boxql.embed.columns import taken
from boxql.embed.compiled import compiled
from boxql.embed.evidence.source import NOBODY, Record, Records, is_hidden, visible_size
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge, hashed, slot_edges, slot_size

# A walk takes no more steps than this, and no path that is less likely than this. So many paths are kept at the most.
STEPS, LEAST_LIKELY, CAPACITY = 5, 1 / 500, 1024
# No more paths to one target are weighed.
TO_TARGET = 16
# A step is known by hashes of its relation, the question's relation, and its place from either end of the path.
TOKENS, TABLE, WIDTH = 2 * STEPS + 1, 1 << 13, 32
AMOUNTS = 4


class Tree(NamedTuple):
    """Scratch space for the walks from one source, which is row 0."""

    entity: Ids
    parent: Ids
    relation: Ids
    edge: Ids
    steps: Ids
    chance: Floats

    @classmethod
    def blank(cls) -> Self:
        return cls._make([*np.zeros((5, CAPACITY), np.int64), np.ones(CAPACITY)])


class Paths(NamedTuple):
    question: Ids
    entity: Ids  # where it ends
    steps: Ids
    tokens: Ids  # [paths, TOKENS] padded with 0
    amounts: Floats  # [paths, AMOUNTS]


class PathNetwork(nn.Module):
    serves: Tensor  # [relations] whether long paths reach enough of its answers to be worth the time

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.tokens = nn.EmbeddingBag(TABLE, WIDTH, mode="sum")
        self.amounts = nn.Linear(AMOUNTS, WIDTH)
        self.rest = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.register_buffer("serves", torch.zeros(relations, dtype=torch.bool))
        nn.init.normal_(self.tokens.weight, std=0.03)

    def forward(self, paths: Paths) -> Tensor:
        """The odds that each path adds to its end, against the answer being out of reach."""
        tokens, amounts = torch.from_numpy(paths.tokens), torch.from_numpy(paths.amounts)
        log_odds: Tensor = 3 * self.rest(self.tokens(tokens) + self.amounts(amounts))[:, 0] + amounts[:, 0] - 3
        return log_odds.clamp(max=20).exp()


def paths_from(graph: Graph, ends: Records, targets: Ids, every: int = 0) -> Paths:
    """Of two steps or more, from each end to its target. And one in `every` of those to what is no stored answer."""
    rows = (TO_TARGET + (every and CAPACITY // every + 1)) * len(ends)
    question, entity, steps = np.empty((3, rows), np.int64)
    found = Paths(question, entity, steps, np.empty((rows, TOKENS), np.int64), np.empty((rows, AMOUNTS), np.float32))
    return taken(found, slice(_find(graph, ends, targets, every, Tree.blank(), found)))


@compiled
def _find(graph: Graph, ends: Records, targets: Ids, every: int, tree: Tree, found: Paths) -> int:
    count = size = skipped = 0
    last = NOBODY, NOBODY, NOBODY, NOBODY
    for question in range(len(ends)):
        end, target, room = ends[question], targets[question], TO_TARGET
        if last != (end.entity, end.relation, end.hidden, end.tied):
            last, size = (end.entity, end.relation, end.hidden, end.tied), _grow(graph, end, tree)
        stored = edge_range(graph, end.entity, end.relation)
        for row in range(size):
            entity = tree.entity[row]
            if entity == target and tree.steps[row] > 1:
                wanted, room = room > 0, room - 1
            elif every and tree.steps[row] > 1:
                skipped = (skipped + 1) % every
                wanted = not skipped and find_edge(graph, stored, entity) < 0
            else:
                continue
            if wanted:
                found.question[count], found.entity[count], found.steps[count] = question, entity, tree.steps[row]
                _describe(graph, end, tree, row, found.tokens[count], found.amounts[count])
                count += 1
    return count


@compiled
def _grow(graph: Graph, end: Record, tree: Tree) -> int:
    """Breadth first, and never back. A path's chance is divided among a slot's neighbours, and less among slots."""
    tree.entity[0], row, size = end.entity, 0, 1
    while row < size < CAPACITY and tree.steps[row] < STEPS:
        here, before = tree.entity[row], tree.entity[tree.parent[row]]
        first, last = graph.first_slot[here], graph.first_slot[here + 1]
        slots = last - first
        for slot in range(first, first if row else last):
            slots -= not visible_size(graph, end, slot, graph.slot_key[slot] - here * len(graph.loops))
        chance = tree.chance[row] / np.sqrt(slots)
        for slot in range(first, last if chance >= LEAST_LIKELY else first):
            (start, stop), relation = slot_edges(graph, slot), graph.slot_key[slot] - here * len(graph.loops)
            each = chance / (stop - start if row else max(visible_size(graph, end, slot, relation), 1))
            for edge in range(start, min(stop, start + CAPACITY - size) if each >= LEAST_LIKELY else start):
                there = graph.neighbour[edge] + 0  # which widens it to the type of the others
                if there not in (end.entity, here, before) and (row or not is_hidden(end, relation, there)):
                    tree.entity[size], tree.parent[size], tree.relation[size] = there, row, relation
                    tree.edge[size], tree.steps[size], tree.chance[size] = edge, tree.steps[row] + 1, each
                    size += 1
        row += 1
    return size


@compiled
def _describe(graph: Graph, end: Record, tree: Tree, row: int, tokens: Ids, amounts: Floats) -> None:
    steps, entity, back = tree.steps[row], tree.entity[row], 1.0
    askers = edge_range(graph, entity, end.relation ^ 1)
    # The chance of the walk, how many have its end as an answer, and how far the way back fans out; all near 0.
    amounts[0] = np.log(np.float32(tree.chance[row])) / 2 + 2
    amounts[1] = np.log(np.float32(1 + askers[1] - askers[0] - (entity == end.hidden)))
    amounts[2] = askers[1] - askers[0] > (entity == end.hidden)
    tokens[:] = 0
    tokens[TOKENS - 1] = _token(end.relation, steps, TOKENS - 1)
    for step in range(steps):
        tokens[step] = _token(end.relation, tree.relation[row], step)
        tokens[STEPS + step] = _token(end.relation, tree.relation[row], STEPS + steps - 1 - step)
        back, row = back * slot_size(graph, graph.mirror[tree.edge[row]]), tree.parent[row]
    amounts[3] = np.log(np.float32(back)) / 2 - 1


@compiled
def _token(asked: int, relation: int, place: int) -> int:
    return hashed((asked << 24) + (relation << 4) + place + 1, TABLE)
