"""Filtered ranks of held-out answers."""

from collections.abc import Iterator

import numpy as np
import torch

from boxql.embed.graph import Floats, Graph, Ids
from boxql.embed.model import Scorer
from boxql.embed.queries import Examples, Queries, children

# Scores that are held at once. A batch of them fits the processor's cache on a small graph, and memory on any.
CELLS = 1 << 20


def chunks(count: int, entities: int, most: int = 64) -> Iterator[slice]:
    size = min(max(CELLS // entities, 8), most)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def stored_answers(graph: Graph, queries: Queries, node: int = 0) -> tuple[Ids, Ids]:
    """The exact answers, as ascending (query number, answer) pairs."""
    behind = children(queries.shape, node)
    if not behind:
        return np.arange(len(queries)), queries.anchors[:, node]
    found = []
    for child in behind:
        asked, sources = stored_answers(graph, queries, child)
        step, reached = graph.follow(sources, queries.relations[asked, child - 1])
        found.append(np.unique(asked[step] * graph.entities + reached))
    keys, branches = np.unique(np.concatenate(found), return_counts=True)
    return np.divmod(keys[branches == len(behind)], graph.entities)


@torch.no_grad()
def ranks(scorer: Scorer, examples: Examples, truth: Graph) -> Floats:
    """The rank of each answer among the entities that `truth` does not make answers. A tie counts half."""
    found = [np.empty(0)]
    for rows in chunks(len(examples.answers), truth.entities):
        queries = examples.queries[examples.asked[rows]]
        scores = scorer(queries).cpu().numpy()
        own = scores[np.arange(len(scores)), examples.answers[rows], None]
        scores[stored_answers(truth, queries)] = -np.inf
        found.append(1 + (~(scores <= own)).sum(1) + (scores == own).sum(1) / 2)
    return np.concatenate(found)
