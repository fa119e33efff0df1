"""Filtered ranks of held-out answers."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from boxql.embed.graph import Floats, Graph, Ids, ascending, row_keys
from boxql.embed.model import Scorer
from boxql.embed.queries import Examples, Queries, children

Follow = Callable[[Ids, Ids], tuple[Ids, Ids]]

# Scores that are held at once. A batch of them fits the processor's cache on a small graph, and memory on any.
CELLS = 1 << 20


def chunks(count: int, entities: int, most: int = 64) -> Iterator[slice]:
    size = min(max(CELLS // entities, 8), most)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def stored_answers(graph: Graph, queries: Queries, node: int = 0, follow: Follow | None = None) -> tuple[Ids, Ids]:
    """The exact answers, as ascending (query number, answer) pairs. `follow` stands in for the graph's own."""
    behind = children(queries.shape, node)
    if not behind:
        return np.arange(len(queries)), queries.anchors[:, node]
    found = []
    for child in behind:
        asked, sources = stored_answers(graph, queries, child, follow)
        step, reached = (follow or graph.follow)(sources, queries.relations[asked, child - 1])
        found.append(ascending(asked[step] * graph.entities + reached))
    keys, branches = np.unique(np.concatenate(found), return_counts=True)
    return np.divmod(keys[branches == len(behind)], graph.entities)


@torch.no_grad()
def ranks(scorer: Scorer, examples: Examples, truth: Graph, excused: float = np.inf) -> Floats:
    """The rank of each answer among the entities that `truth` does not make answers. A tie counts half.

    Entities that score above `excused` do not count against it either.
    """
    keys = row_keys(np.c_[examples.queries.anchors + 1, examples.queries.relations])[examples.asked]
    order, found = np.argsort(keys, kind="stable"), np.empty(len(keys))
    for rows in (order[part] for part in chunks(len(keys), truth.entities)):
        # A hub is asked about again and again, and its answers take the longest.
        _, first, same = np.unique(keys[rows], return_index=True, return_inverse=True)
        queries = examples.queries[examples.asked[rows]]
        scores = scorer(queries[first]).cpu().numpy()[same]
        left_out = np.concatenate([stored_answers(truth, queries), (scores > excused).nonzero()], 1)
        found[rows] = rank(scores, examples.answers[rows], tuple(left_out))
    return found


def rank(scores: Floats, answers: Ids, left_out: tuple[Ids, Ids]) -> Floats:
    """The rank of each row's answer. The cells `left_out`, which include the answers' own, are overwritten."""
    own = scores[np.arange(len(scores)), answers, None]
    scores[left_out] = -np.inf
    places: Floats = 1 + (~(scores <= own)).sum(1) + (scores == own).sum(1) / 2
    return places


def fact_questions(edges: Ids) -> Examples:
    """For each (source, relation, target), the question whose answer is the target."""
    return Examples(Queries.one_hop(edges[:, 0], edges[:, 1]), np.arange(len(edges)), edges[:, 2])
