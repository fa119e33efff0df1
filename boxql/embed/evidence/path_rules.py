"""Path rules: "what this path of relations leads to is often an answer too". Mining them, and applying them."""

from typing import NamedTuple

import numpy as np

from boxql.embed.budget import Stage
from boxql.embed.evidence import buffer as columns
from boxql.embed.evidence.buffer import LONGEST, Notes, argue, note, tally
from boxql.embed.evidence.walks import Paths, edges_to, walk
from boxql.embed.graph import Floats, Graph, Ids, all_edges, compiled, edge_range, relation_of, spread

# How many facts rules are mined from: in all, and at least and at most for each relation.
SAMPLED, PER_RELATION = 100_000, (16, 2000)
# About what two cores get through. Every relation needs its rules, so a short budget thins the sample.
SAMPLED_PER_SECOND = 10_000
# For each relation: how many bodies of each length are measured, and how many of them all are kept.
TRIED, KEPT = 100, 80
# The edges that the search for bodies looks at: of the answer, of the source, and of each of its neighbours.
AT_ANSWER, AT_SOURCE, AT_NEIGHBOUR = 256, 48, 32
FOUND_PER_FACT = 512
# Wrong guesses that every rule starts with, so that two lucky hits do not make a certain rule.
DOUBT = 3.0
# A source from which a rule reaches more entities than this counts as if it reached this many.
BUSIEST = 16


class Rules(NamedTuple):
    first_rule: Ids  # [relations + 1]
    body: Ids  # [rules, LONGEST] relations, padded with -1
    precision: Floats  # [rules, 2] how often an entity that it reaches is an answer; and the end of a random walk


def mine(graph: Graph, stage: Stage, rng: np.random.Generator, effort: float) -> Rules:
    source, relation, answer = graph.edges(rng.permutation(len(graph.neighbour)))
    groups = np.split(
        np.argsort(relation, kind="stable"), np.cumsum(np.bincount(relation, minlength=graph.relations))[:-1]
    )
    size = int(np.clip(min(effort**0.5 * SAMPLED, stage.seconds * SAMPLED_PER_SECOND) / graph.relations, *PER_RELATION))
    found = stage.map(
        lambda r: _mine(graph, r, source[groups[r][:size]], answer[groups[r][:size]]),
        range(graph.relations),
        least=graph.relations,
    )
    bodies, precisions = zip(*found, strict=True)
    return Rules(np.cumsum([0, *map(len, bodies)]), np.concatenate(bodies), np.concatenate(precisions))


def _mine(graph: Graph, relation: int, sources: Ids, answers: Ids) -> tuple[Ids, Floats]:
    """The best rules for a relation, found on a sample of its facts."""
    base = (graph.relations + 1,) * LONGEST
    found = np.empty((len(sources) * FOUND_PER_FACT, LONGEST + 1), np.int64)
    marks = np.full(graph.entities, -1), np.empty((AT_ANSWER, 2), np.int64)
    found = found[: _connect(graph, relation, sources, answers, *marks, found)]
    keys, which = np.unique(np.ravel_multi_index(tuple(found[:, :LONGEST].T + 1), base), return_inverse=True)
    votes = np.bincount(which, found[:, LONGEST] ** -0.5)
    bodies = np.stack(np.unravel_index(keys[np.argsort(-votes)], base), 1) - 1
    length = (bodies >= 0).sum(1)
    bodies = np.concatenate([bodies[length == n][:TRIED] for n in range(1, LONGEST + 1)])

    sums = np.zeros((len(bodies), 5))
    _measure(graph, relation, np.unique(sources), bodies, Paths.blank(), np.zeros((2, graph.entities), np.int64), sums)
    hits, reached, walk_hits, walks, worth = sums.T
    best = np.argsort(-worth)[: min(KEPT, np.count_nonzero(worth))]
    return bodies[best], np.c_[hits / (reached + DOUBT), walk_hits / (walks + DOUBT)][best]


@compiled
def _connect(graph: Graph, relation: int, sources: Ids, answers: Ids, first: Ids, links: Ids, found: Ids) -> int:
    """Lists the paths from each source to its answer, as three relations and how much the path fans out."""
    count = 0
    for fact in range(len(sources)):
        source, answer, full = sources[fact], answers[fact], count + FOUND_PER_FACT
        for link, edge in enumerate(spread(all_edges(graph, answer), AT_ANSWER)):
            if graph.neighbour[edge] != answer:
                links[link, 0], links[link, 1] = edge, first[graph.neighbour[edge]]
                first[graph.neighbour[edge]] = link
        count = _arrive(graph, links, first[source], -1, -1, relation, found, count, full)
        for depth in (2, 3):
            for one in spread(all_edges(graph, source), AT_SOURCE):
                near = graph.neighbour[one]
                if near in (source, answer):
                    continue
                if depth == 2:
                    count = _arrive(graph, links, first[near], one, -1, -1, found, count, full)
                    continue
                for two in spread(all_edges(graph, near), AT_NEIGHBOUR):
                    far = graph.neighbour[two]
                    if first[far] >= 0 and far != source and far != near:
                        count = _arrive(graph, links, first[far], one, two, -1, found, count, full)
        for edge in spread(all_edges(graph, answer), AT_ANSWER):
            first[graph.neighbour[edge]] = -1
    return count


@compiled
def _arrive(
    graph: Graph, links: Ids, link: int, one: int, two: int, barred: int, found: Ids, count: int, full: int
) -> int:
    """Ends the path of the edges `one` and `two` with each of a chain of links to the answer."""
    while link >= 0 and count < full:
        last, link = links[link, 0], links[link, 1]
        if relation_of(graph, last) ^ 1 != barred:
            found[count, :] = -1
            length = 0
            for edge in (one, two):
                if edge >= 0:
                    found[count, length] = relation_of(graph, edge)
                    length += 1
            found[count, length] = relation_of(graph, last) ^ 1
            found[count, LONGEST] = graph.first_edge[graph.mirror[last] + 1] - graph.first_edge[graph.mirror[last]]
            count += 1
    return count


@compiled
def _measure(graph: Graph, relation: int, sources: Ids, bodies: Ids, paths: Paths, stamps: Ids, sums: Floats) -> None:
    turn = 0
    for source in sources:
        start, stop = edge_range(graph, source, relation)
        for edge in range(start, stop):
            stamps[0, graph.neighbour[edge]] = source + 1
        for rule in range(len(bodies)):
            turn += 1
            hits = reached = 0
            for row in walk(graph, source, bodies[rule], paths):
                entity = paths.entity[row]
                hit, new = stamps[0, entity] == source + 1, stamps[1, entity] != turn
                stamps[1, entity] = turn
                hits += hit and new
                reached += new
                sums[rule, 2] += hit * paths.share[row]
                sums[rule, 3] += paths.share[row]
            if reached:
                sums[rule, 0] += hits * min(1, BUSIEST / reached)
                sums[rule, 1] += min(reached, BUSIEST)
                sums[rule, 4] += hits / reached * (hits / (stop - start)) ** 0.5


@compiled
def apply(graph: Graph, rules: Rules, source: int, relation: int, paths: Paths, notes: Notes) -> None:
    """Notes what the rules say. The stored answers must be noted already, and nothing else."""
    stored = notes.entity[0]
    for rule in range(rules.first_rule[relation], rules.first_rule[relation + 1]):
        body, confidence, walk_precision = rules.body[rule], rules.precision[rule, 0], rules.precision[rule, 1]
        length = (body[1] >= 0) + (body[2] >= 0)
        reached = hits = 0
        for path in walk(graph, source, body, paths):
            row = note(notes, paths.entity[path])
            values = notes.values[row]
            if not notes.sums[paths.entity[path]]:
                hits += 0 < row <= stored
                values[columns.SECOND_RULE] = max(values[columns.SECOND_RULE], min(confidence, values[columns.RULE]))
                argue(notes, row, 0, confidence, edges_to(paths, path))
            reached = tally(notes, reached, paths.entity[path], paths.share[path])
            values[columns.PATHS] += confidence
        local = (hits + DOUBT * confidence) / (reached + DOUBT)
        for entity in notes.counted[:reached]:
            values, walked = notes.values[notes.row_of[entity]], walk_precision * notes.sums[entity]
            notes.sums[entity] = 0
            values[columns.BEST_RULE + length] = max(values[columns.BEST_RULE + length], confidence)
            values[columns.ALL_RULES + length] += confidence
            values[columns.BEST_WALK] = max(values[columns.BEST_WALK], walked)
            values[columns.ALL_WALKS] += walked
            values[columns.BEST_LOCAL] = max(values[columns.BEST_LOCAL], local)
            values[columns.ALL_LOCAL] += local * local
