"""Evidence from path rules: the mined paths that lead from one end of a fact to the other.

Paths also count by the chance that a random walk takes them, as in the path ranking algorithm (Lao and Cohen 2010).
"""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.buffer import MOST_PROPOSED, PerThread, Tally, add, elect, no_proposals
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.rule_mining import Rules
from boxql.embed.evidence.source import (
    NOBODY,
    Name,
    Phrase,
    Proposals,
    Reason,
    Record,
    Records,
    as_columns,
    edge_fact,
    edge_phrase,
    fields,
    is_hidden,
    listed,
    rescaled,
    visible_size,
)
from boxql.embed.evidence.walks import LONGEST, Paths, walk
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge, has_relation, slot_edges, slot_size, spread

FEATURES = fields(
    *(f"{which}_of_{length}" for which in ("best", "all") for length in range(1, LONGEST + 1)),  # rule precisions
    "best",
    "second",
    "paths",  # each rule's precision times its number of paths
    "best_walk",  # the chance that a walk from the source ends at the target, times how often that is right
    "all_walks",
    "best_walk_back",
    "all_walks_back",
    "best_both_ways",  # the two chances' geometric mean, times the precision
    "all_both_ways",
)
# How many neighbours are tried: at the first step of a path of three, and where two slots are compared.
FIRST_STEPS, COMPARED = 6, 16
# A path through an entity with more links than this is a cheap analogy. It is cited only if it holds this often.
HUB, CONVINCING = 100, 0.7


class Slots(NamedTuple):
    """The slots of a fact's two ends, by relation."""

    slot: Ids  # [2, relations]
    size: Ids  # [2, relations] 0 where there is none


class PathRules:
    features: ClassVar = tuple(FEATURES.names or ())

    def __init__(self, material: Material) -> None:
        graph = self._graph = material.graph
        self._rules = material.rules
        self._walking = PerThread(lambda: (Paths.blank(), Tally.blank(graph.entities)))
        self._slots = PerThread(lambda: Slots(*np.zeros((2, 2, graph.relations), np.int64)))

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        found = no_proposals(len(sources), min(k, MOST_PROPOSED))
        _propose(self._graph, self._rules, *self._walking.buffer, sources, relations, found)
        return [found]

    def describe(self, ends: Records) -> Floats:
        return rescaled(as_columns(self._apply(ends)[0], len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        cited = self._apply(ends)[1].tolist()
        for number, (rule, *between) in enumerate(cited):
            if rule != NOBODY:
                (source, relation, *_), (target, *_) = ends[2 * number : 2 * number + 2].tolist()
                body = [step for step in self._rules.body[rule, 0].tolist() if step >= 0]
                nodes = [source, *between[: len(body) - 1], target]
                facts = tuple(map(edge_fact, nodes, body, nodes[1:], strict=False))
                hits, reached = self._rules.counts[rule]
                slots = self._graph.first_slot
                degrees = [np.diff(self._graph.first_edge[slots[node : node + 2]])[0] for node in nodes[1:-1]]
                if max(degrees, default=0) > HUB and hits < CONVINCING * reached:
                    continue
                path = _path([Name("entity", node) for node in nodes], body)
                text = (*path, f", a path that holds in {hits:,} of {reached:,} cases checked")
                variables = ["?x", *["?a", "?b"][: len(body) - 1], "?y"][:: -1 if relation & 1 else 1]
                general = ("where ", *_path(variables, body))
                yield number, Reason(True, float(self._rules.precision[rule, 0]), text, general, facts)

    def _apply(self, ends: Records) -> tuple[Records, Ids]:
        """The features of each fact; and its best rule, with the entities on one of that rule's paths."""
        features, cited = np.zeros(len(ends) // 2, FEATURES), np.full((len(ends) // 2, LONGEST), NOBODY)
        _describe(self._graph, self._rules, self._slots.buffer, ends, features, cited)
        return features, cited


def _path(nodes: list[Name] | list[str], body: list[int]) -> Phrase:
    return listed(map(edge_phrase, nodes, body, nodes[1:], strict=False))


@compiled
def _propose(
    graph: Graph, rules: Rules, paths: Paths, tally: Tally, sources: Ids, relations: Ids, found: Proposals
) -> None:
    for question in range(len(sources)):
        source, relation = sources[question], relations[question]
        for back in range(2):
            for rule in range(rules.first_rule[relation ^ back], rules.first_rule[(relation ^ back) + 1]):
                precision = rules.precision[rule, 0]
                for path in walk(graph, source, rules.body[rule, back], paths):
                    add(tally, paths.entity[path], precision * (paths.share[path] + precision / 4))
        elect(graph, source, relation, tally, found.entity[question], found.vote[question])


@compiled
def _describe(graph: Graph, rules: Rules, slots: Slots, ends: Records, features: Records, cited: Ids) -> None:
    for fact in range(len(features)):
        source, target, of = ends[2 * fact], ends[2 * fact + 1], features[fact]
        _list_slots(graph, source, slots.slot[0], slots.size[0], True)
        _list_slots(graph, target, slots.slot[1], slots.size[1], True)
        for rule in range(rules.first_rule[source.relation], rules.first_rule[source.relation + 1]):
            body = rules.body[rule]
            if not (slots.size[0, body[0, 0]] and slots.size[1, body[1, 0]]):
                continue
            paths, there, back, first, second = _paths(graph, slots, source, target, body)
            if not paths:
                continue
            precision = rules.precision[rule, 0]
            if body[0, 1] < 0:
                of.best_of_1, of.all_of_1 = max(of.best_of_1, precision), of.all_of_1 + precision
            elif body[0, 2] < 0:
                of.best_of_2, of.all_of_2 = max(of.best_of_2, precision), of.all_of_2 + precision
            else:
                of.best_of_3, of.all_of_3 = max(of.best_of_3, precision), of.all_of_3 + precision
            if precision > of.best:
                cited[fact, 0], cited[fact, 1], cited[fact, 2] = rule, first, second
            of.best, of.second = max(of.best, precision), max(of.second, min(of.best, precision))
            of.paths += precision * paths
            there, back, both = there * rules.precision[rule, 1], back * precision, (there * back) ** 0.5 * precision
            of.best_walk, of.all_walks = max(of.best_walk, there), of.all_walks + there
            of.best_walk_back, of.all_walks_back = max(of.best_walk_back, back), of.all_walks_back + back
            of.best_both_ways, of.all_both_ways = max(of.best_both_ways, both), of.all_both_ways + both
        _list_slots(graph, source, slots.slot[0], slots.size[0], False)
        _list_slots(graph, target, slots.slot[1], slots.size[1], False)


@compiled
def _list_slots(graph: Graph, end: Record, slot_of: Ids, size_of: Ids, present: bool) -> None:
    for slot in range(graph.first_slot[end.entity], graph.first_slot[end.entity + 1]):
        relation = graph.slot_key[slot] - end.entity * len(graph.loops)
        slot_of[relation], size_of[relation] = slot, visible_size(graph, end, slot, relation) if present else 0


@compiled
def _paths(
    graph: Graph, slots: Slots, source: Record, target: Record, body: Ids
) -> tuple[float, float, float, int, int]:
    """How many paths follow the body; the chance of a walk there, and of one back; and the entities on one path."""
    out, into = slot_edges(graph, slots.slot[0, body[0, 0]]), slot_edges(graph, slots.slot[1, body[1, 0]])
    leaving, arriving = slots.size[0, body[0, 0]], slots.size[1, body[1, 0]]
    if body[0, 1] < 0:
        linked = find_edge(graph, out, target.entity) >= 0 and not is_hidden(source, body[0, 0], target.entity)
        return 1.0 * linked, 1 / leaving, 1 / arriving, NOBODY, NOBODY
    barred = source.entity, target.entity, _hidden_in(source, body[0, 0]), _hidden_in(target, body[1, 0])
    if body[0, 2] < 0:
        paths, there, back, middle = _meet(graph, out, into, barred)
        return paths, there / leaving, back / arriving, middle, NOBODY
    if leaving <= arriving:
        paths, there, back, first, second = _bridge(graph, out, body[0, 1], into, barred)
    else:
        turned = barred[1], barred[0], barred[3], barred[2]
        paths, back, there, second, first = _bridge(graph, into, body[1, 1], out, turned)
    return paths, there / leaving, back / arriving, first, second


@compiled
def _hidden_in(end: Record, relation: int) -> int:
    hidden: int = end.hidden if is_hidden(end, relation, end.hidden) else NOBODY
    return hidden


@compiled
def _bridge(
    graph: Graph, near: tuple[int, int], relation: int, far: tuple[int, int], barred: tuple[int, int, int, int]
) -> tuple[float, float, float, int, int]:
    """The edges of a relation from one slot's neighbours to another's.

    `barred` are the fact's two ends, and the hidden neighbour in the near slot and in the far one.
    """
    paths = there = back = 0.0
    first = second = NOBODY
    tried = spread(near, FIRST_STEPS)
    for edge in tried:
        entity = graph.neighbour[edge] + 0  # which widens it to the type of the others that are barred
        if (
            entity != barred[0]
            and entity != barred[1]
            and entity != barred[2]
            and has_relation(graph, entity, relation)
        ):
            onward = edge_range(graph, entity, relation)
            count, onto, from_, met = _meet(graph, onward, far, (barred[0], barred[1], entity, barred[3]))
            if count:
                paths, first, second = paths + count, entity, met
                there += onto / (onward[1] - onward[0])
                back += from_ / slot_size(graph, graph.mirror[edge])
    return paths * tried.step, there * tried.step, back * tried.step, first, second


@compiled
def _meet(
    graph: Graph, near: tuple[int, int], far: tuple[int, int], barred: tuple[int, int, int, int]
) -> tuple[float, float, float, int]:
    """The neighbours that two slots share: how many, their chances of stepping on to either side, and one of them."""
    count = there = back = 0.0
    met, from_near = NOBODY, near[1] - near[0] <= far[1] - far[0]
    tried, other = spread(near if from_near else far, COMPARED), far if from_near else near
    for edge in tried:
        entity = graph.neighbour[edge]
        twin = find_edge(graph, other, entity)
        if twin >= 0 and entity not in barred:
            count, met = count + 1, entity
            there += 1 / slot_size(graph, graph.mirror[twin if from_near else edge])
            back += 1 / slot_size(graph, graph.mirror[edge if from_near else twin])
    return count * tried.step, there * tried.step, back * tried.step, met
