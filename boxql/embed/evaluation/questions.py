"""The queries that a model is measured on."""

import numpy as np

from boxql.embed.graph import Graph, Ids, distinct
from boxql.embed.queries import Examples, Queries, Shape
from boxql.embed.ranks import chunks, stored_answers
from boxql.embed.train.split import Holdout

# Most draws are of no use, since stored facts answer them. Drawing stops after this many for each query wanted.
TRIES = 40


def hard_queries(
    holdout: Holdout, shape: Shape, count: int, rng: np.random.Generator, most_answers: int | None = None
) -> Examples:
    """At most `count` different pairs of a query and an answer that needs a held-out fact."""
    nodes = len(shape) + 1
    rows = np.empty((0, 2 * nodes), np.int64)
    for _ in range(TRIES):
        drawn = holdout.queries(shape, count, rng)
        found = np.c_[drawn.queries.anchors + 1, drawn.queries.relations, drawn.answers]
        if most_answers:
            found = found[answer_counts(holdout.full, drawn.queries) <= most_answers]
        rows = distinct(np.concatenate([rows, found]))
        if len(rows) >= count:
            break
    rows = rng.permutation(rows)[:count]
    return Examples(Queries(shape, rows[:, :nodes] - 1, rows[:, nodes:-1]), np.arange(len(rows)), rows[:, -1])


def answer_counts(graph: Graph, queries: Queries) -> Ids:
    counts = np.zeros(len(queries), np.int64)
    for rows in chunks(len(queries), graph.entities):
        counts[rows] = np.bincount(stored_answers(graph, queries[rows])[0], minlength=len(queries[rows]))
    return counts


def peer_questions(graph: Graph, count: int, rng: np.random.Generator) -> Queries:
    """Each asks of an entity what is stored of another that shares a relation with it, as in "a film with no genre"."""
    entity, relation = graph.slots()
    slots, by_relation = rng.integers(len(entity), size=count), np.argsort(relation, kind="stable")
    starts = np.searchsorted(relation[by_relation], np.arange(graph.relations + 1))
    peers = entity[by_relation[rng.integers(starts[relation[slots]], starts[relation[slots] + 1])]]
    asked = relation[rng.integers(graph.first_slot[peers], graph.first_slot[peers + 1])]
    return Queries.one_hop(*distinct(np.c_[entity[slots], asked]).T)
