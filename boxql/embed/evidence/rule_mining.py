"""Mines path rules from sampled facts, bottom-up, as AnyBURL does (Meilicke et al. 2019)."""

from typing import NamedTuple

import numpy as np

from boxql.embed.budget import Stage
from boxql.embed.compiled import compiled
from boxql.embed.evidence.walks import LONGEST, Paths, walk
from boxql.embed.graph import Floats, Graph, Ids, all_edges, edge_range, relation_of, spans, spread

# How many facts rules are mined from: in all, and at least and at most for each predicate.
SAMPLED, PER_PREDICATE = 80_000, (16, 2000)
# About what two cores get through. Every predicate needs its rules, so a short budget thins the sample.
SAMPLED_PER_SECOND = 10_000
# A predicate with fewer facts has no rules.
FEWEST_FACTS = 3
# For each predicate: how many bodies of each length are measured, and how many of them all are kept.
TRIED, KEPT = 100, 80
# The edges that the search for bodies looks at: of the answer, of the source, and of each of its neighbours.
AT_ANSWER, AT_SOURCE, AT_NEIGHBOUR = 256, 48, 32
FOUND_PER_FACT = 512
# Wrong guesses that every rule starts with, so that two lucky hits do not make a certain rule.
DOUBT = 3.0
# A source from which a rule reaches more entities than this counts as if it reached this many.
BUSIEST = 16


class Rules(NamedTuple):
    """A rule says: what this path of relations leads to is often an answer too."""

    first_rule: Ids  # [relations + 1] only a predicate's usual direction has rules
    body: Ids  # [rules, 2, LONGEST] relations, padded with -1: from the source, and back from the answer
    precision: Floats  # [rules, 2] how often an entity that it reaches is an answer; and the end of a random walk
    counts: Ids  # [rules, 2] in the sample: the answers that it reached, and all entities that it reached


def mine(graph: Graph, relations: Ids, stage: Stage, rng: np.random.Generator) -> Rules:
    """For these relations, which ascend."""
    of_slot = graph.slots()[1]
    slots = np.argsort(of_slot, kind="stable")
    first = of_slot[slots].searchsorted(np.arange(graph.relations + 1))
    relations = relations[np.bincount(of_slot, np.diff(graph.first_edge), graph.relations)[relations] >= FEWEST_FACTS]
    affordable = min(SAMPLED, stage.seconds * SAMPLED_PER_SECOND)
    size = int(np.clip(affordable / max(len(relations), 1), *PER_PREDICATE))

    def rules_of(job: tuple[int, np.random.Generator]) -> tuple[Ids, Floats, Ids]:
        relation, rng = job
        own = slots[first[relation] : first[relation + 1]]
        edges = spans(graph.first_edge[own], graph.first_edge[own + 1])[1]
        sources, _, answers = graph.edges(rng.choice(edges, min(size, len(edges)), replace=False))
        return _mine(graph, relation, sources, answers)

    found = stage.map(rules_of, zip(relations, rng.spawn(len(relations)), strict=True), least=len(relations))
    none = np.empty((0, LONGEST), np.int64), np.empty((0, 2)), np.empty((0, 2), np.int64)
    bodies, precisions, counts = map(np.concatenate, zip(none, *found, strict=True))
    sizes = np.zeros(graph.relations + 1, np.int64)
    sizes[relations + 1] = [len(rules[0]) for rules in found]
    return Rules(sizes.cumsum(), np.stack([bodies, _turned(bodies)], 1), precisions, counts)


def _turned(bodies: Ids) -> Ids:
    steps = (bodies >= 0).sum(1, keepdims=True) - 1 - np.arange(LONGEST)
    return np.where(steps >= 0, np.take_along_axis(bodies, steps, 1) ^ 1, -1)


def _mine(graph: Graph, relation: int, sources: Ids, answers: Ids) -> tuple[Ids, Floats, Ids]:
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

    sums = np.zeros((len(bodies), 7))
    _measure(graph, relation, np.unique(sources), bodies, Paths.blank(), np.zeros((2, graph.entities), np.int64), sums)
    hits, reached, walk_hits, walks, worth = sums.T[:5]
    best = np.argsort(-worth)[: min(KEPT, np.count_nonzero(worth))]
    return (
        bodies[best],
        np.c_[hits / (reached + DOUBT), walk_hits / (walks + DOUBT)][best],
        sums[best, 5:].astype(np.int64),
    )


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
                sums[rule, 5] += hits
                sums[rule, 6] += reached
