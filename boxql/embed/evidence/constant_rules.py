"""Evidence from *peers*: entities that share a trait with one end of a fact, and are linked to its other end.

"Most mints in Sicily are Greek" is a rule with constants, in AnyBURL's terms. Such rules are too many to mine, so they
are counted when a fact is scored. The nearest peers also vote, as in item-based collaborative filtering.
"""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled
from boxql.embed.evidence.buffer import MOST_PROPOSED, PerThread, Tally, add, elect, no_proposals, offer
from boxql.embed.evidence.material import Material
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
    fields,
    having,
    of_both_ends,
    rescaled,
)
from boxql.embed.evidence.usage import ENOUGH, RARE
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge, find_slot, has_relation, slot_edges, spread
from boxql.embed.statistics import Columns, Statistics
from boxql.embed.traits import MOST, Traits, members_of, rarity, traits_of

FEATURES = fields(
    "best",  # over the traits: the share with this answer, among the peers that have any
    "all",
    "least",
    "best_overall",  # the same among all peers
    "vote",
    "lift",  # the naive Bayes log-odds, in two parts since features are amounts
    "drop",
    "fewest_exceptions",
    "least_having",  # the share of the peers that have any answer. It is low where a kind lacks the fact on purpose
    "mean_having",
    "fewest_lacking",
    "nearest",  # how like this entity the stored askers of the other end are, of a sample
    "mean_likeness",
    "nearest_found",  # the same for those that its traits lead to
    "all_found",
    "likeness_to_other_end",
)
# How many are looked at: members of a trait, entities that have the answer, and answers of a peer.
MEMBERS, ASKERS, ANSWERS = 32, 12, 16
# For proposals: the largest trait that finds alike entities, and how many of them vote.
BROADEST, NEAREST = 192, 24
# A slot up to this size is marked for look-ups. A larger one is searched.
MARKED = 1024
# Peers without the answer that every trait starts with, so that a trait of two makes no certainty.
DOUBT = 2.0
# A trait is cited if its members have the answer this many times as often as others do, or nearly always.
TELLING, NEARLY_ALWAYS = 2.0, 0.9
# Why a trait is cited: its members have the answer; they have no answer; or they have others.
FOR, HAVE_NONE, HAVE_OTHERS = range(3)
# The last is cited if by chance alone this many more of them would have the answer.
EXPECTED = 3.0


class Pad(NamedTuple):
    place: NDArray[np.uint8]  # [traits] 1 + each one's row in `own`, or 0
    own: Ids  # [MOST] the entity's traits
    weight: Floats  # [MOST]
    sampled: Floats  # [MOST] how many of the sampled askers have each
    asker_of: Ids  # [entities] 1 + a slot that the entity is a neighbour in
    tally: Tally
    nearest: Proposals
    broadest: int  # a trait with more members is passed over


class Peers:
    features: ClassVar = of_both_ends(FEATURES)
    broadest: ClassVar[int | None] = None

    def __init__(self, material: Material) -> None:
        graph, traits = self._graph, self._traits = material.graph, self.traits(material)
        self._statistics, self._columns = material.statistics, material.columns
        broadest = self.broadest or graph.entities  # With `self` in the lambda, a cycle would keep old graphs alive.
        self._pad = PerThread(
            lambda: Pad(
                np.zeros(len(traits.column), np.uint8),
                np.zeros(MOST, np.int64),
                np.zeros(MOST, np.float32),
                np.zeros(MOST, np.float32),
                np.zeros(graph.entities, np.int64),
                Tally.blank(graph.entities),
                no_proposals(1, NEAREST),
                broadest,
            )
        )

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        """The answers of the entities that are like the source, and the entities that are like it or its answers."""
        found = [no_proposals(len(sources), min(k // 2, MOST_PROPOSED)) for _ in range(2)]
        _propose(self._graph, self._traits, self._pad.buffer, sources, relations, *found)
        return found

    def describe(self, ends: Records) -> Floats:
        return rescaled(as_columns(self._measure(ends)[0], len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        rows = ends.tolist()
        for row, cited in enumerate(self._measure(ends)[1].tolist()):
            (entity, relation, *_), (answer, *_) = rows[row], rows[row ^ 1]
            for kind, trait in enumerate(cited):
                if trait != NOBODY and (reason := self._reason(kind, trait, entity, relation, answer)):
                    yield row // 2, reason

    def _reason(self, kind: int, trait: int, entity: int, relation: int, answer: int) -> Reason | None:
        members, count, askers, example = _count(self._graph, self._traits, trait, entity, relation, answer)
        (shared, facts), claim = self.trait(trait, entity), having(relation, Name("entity", answer))
        others = f" of the {members:,} others that ", *shared
        if any(answer in fact[::2] for fact in facts):
            return None  # A link between the two ends is a path, and is cited as one.
        if kind == FOR and count > 1:
            facts += (*self.trait(trait, example)[1], edge_fact(example, relation, answer))
            rule = "things that ", *shared, " also ", *claim
            return Reason(True, count / (members + DOUBT), (f"{count:,}", *others, " also ", *claim), rule, facts)
        if kind == HAVE_NONE and askers < RARE * members and members < self._graph.entities / 2:
            text = f"{askers:,}", *others, " ", *having(relation)
            rule = "few that ", *shared, " ", *having(relation)
            return Reason(False, 1 - (askers + 1) / (members + DOUBT), text, rule, facts)
        if kind == HAVE_OTHERS and count < RARE * askers:
            rule = "few that ", *shared, " ", *claim
            return Reason(False, 1 - (count + 1) / (askers + DOUBT), (f"{count:,}", *others, " ", *claim), rule, facts)
        return None

    def traits(self, material: Material) -> Traits:
        return Traits.of_links(material.graph, material.columns)

    def trait(self, trait: int, entity: int) -> tuple[Phrase, tuple[tuple[int, int, int], ...]]:
        """A trait in words, and the facts by which the entity has it."""
        constant, relation = divmod(int(self._graph.slot_key[trait]), self._graph.relations)
        return having(relation ^ 1, Name("entity", constant)), (edge_fact(constant, relation, entity),)

    def _measure(self, ends: Records) -> tuple[Records, Ids]:
        """The features of each end, and the traits to cite."""
        features, cited = np.zeros(len(ends), FEATURES), np.full((len(ends), 3), NOBODY)
        _describe(self._graph, self._statistics, self._columns, self._traits, self._pad.buffer, ends, features, cited)
        return features, cited


@compiled
def _count(
    graph: Graph, traits: Traits, trait: int, entity: int, relation: int, answer: int
) -> tuple[int, int, int, int]:
    """Of a trait's other members: how many there are, have the answer, and have any. And one that has it."""
    members = count = asking = 0
    askers, example = edge_range(graph, answer, relation ^ 1), NOBODY
    for member in traits.member[traits.first_member[trait] : traits.first_member[trait + 1]]:
        if member != entity:
            members += 1
            if has_relation(graph, member, relation):
                asking += 1
                if find_edge(graph, askers, member) >= 0:
                    count, example = count + 1, member
    return members, count, asking, example


@compiled
def _propose(
    graph: Graph, traits: Traits, pad: Pad, sources: Ids, relations: Ids, of_peers: Proposals, alike: Proposals
) -> None:
    tally, peers, likeness = pad.tally, pad.nearest.entity[0], pad.nearest.vote[0]
    for question in range(len(sources)):
        source, relation = sources[question], relations[question]
        _tally_alike(traits, tally, source)
        peers[:], likeness[:] = NOBODY, 0
        for peer in tally.counted[: tally.used[0]]:
            if tally.sums[peer] > likeness[0] and peer != source and has_relation(graph, peer, relation):
                offer(peers, likeness, peer, tally.sums[peer])
        stored = spread(edge_range(graph, source, relation), 4)
        for edge in stored:
            _tally_alike(traits, tally, graph.neighbour[edge])
        elect(graph, source, relation, tally, alike.entity[question], alike.vote[question])
        for place in range(NEAREST):
            if peers[place] != NOBODY:
                for edge in spread(edge_range(graph, peers[place], relation), ANSWERS):
                    add(tally, graph.neighbour[edge], likeness[place] ** 2)
        elect(graph, source, relation, tally, of_peers.entity[question], of_peers.vote[question])


@compiled
def _tally_alike(traits: Traits, tally: Tally, entity: int) -> None:
    for place in traits_of(traits, entity):
        start, stop = members_of(traits, traits.trait[place])
        if stop - start <= BROADEST:
            weight = rarity(traits, traits.trait[place])
            for member in traits.member[start:stop]:
                add(tally, member, weight)


@compiled
def _describe(
    graph: Graph,
    statistics: Statistics,
    columns: Columns,
    traits: Traits,
    pad: Pad,
    ends: Records,
    features: Records,
    cited: Ids,
) -> None:
    for row in range(len(ends)):
        end, other, of = ends[row], ends[row ^ 1], features[row]
        own, total = _mark_traits(graph, traits, pad, end)
        slot, found = find_slot(graph, other.entity, other.relation)
        askers = slot_edges(graph, slot) if found else (0, 0)
        of.likeness_to_other_end = _likeness(traits, pad, other.entity, own, total, 0.0)
        seen = 0
        for edge in spread(askers, ASKERS):
            if graph.neighbour[edge] != end.entity and graph.neighbour[edge] != other.hidden:
                likeness = _likeness(traits, pad, graph.neighbour[edge], own, total, 1.0)
                of.nearest, of.mean_likeness, seen = max(of.nearest, likeness), of.mean_likeness + likeness, seen + 1
        of.mean_likeness /= max(seen, 1)
        _weigh_traits(
            graph, statistics, traits, pad, end, other, slot if found else NOBODY, columns, own, seen, of, cited[row]
        )
        for peer in pad.tally.counted[: pad.tally.used[0]]:
            likeness = _cosine(traits, peer, pad.tally.sums[peer], own, total)
            of.nearest_found, of.all_found = max(of.nearest_found, likeness), of.all_found + likeness**2
            pad.tally.sums[peer] = 0
        pad.tally.used[0] = 0
        for trait in pad.own[:own]:
            pad.place[trait] = 0


@compiled
def _mark_traits(graph: Graph, traits: Traits, pad: Pad, end: Record) -> tuple[int, float]:
    """Lists the entity's traits in the pad, but for those of the hidden link. Returns their number and weight."""
    low = high = own = 0
    if end.hidden != NOBODY and traits.are_links:
        low, high = graph.first_slot[end.hidden], graph.first_slot[end.hidden + 1]
        if not end.tied:
            low = find_slot(graph, end.hidden, end.relation ^ 1)[0]
            high = low + 1
    total = 0.0
    for place in traits_of(traits, end.entity):
        trait = traits.trait[place]
        if not low <= trait < high:
            pad.own[own], pad.weight[own], pad.sampled[own] = trait, rarity(traits, trait), 0
            total += pad.weight[own]
            own += 1
            pad.place[trait] = own
    return own, total


@compiled
def _likeness(traits: Traits, pad: Pad, entity: int, own: int, total: float, counts: float) -> float:
    shared = 0.0
    for place in traits_of(traits, entity):
        row = int(pad.place[traits.trait[place]])
        if row:
            shared += pad.weight[row - 1]
            pad.sampled[row - 1] += counts
    return _cosine(traits, entity, shared, own, total)


@compiled
def _cosine(traits: Traits, entity: int, shared: float, own: int, total: float) -> float:
    """The other entity's traits are taken to weigh as much as these do."""
    count = min(traits.first_trait[entity + 1] - traits.first_trait[entity], MOST)
    cosine: float = shared / (total * np.sqrt((count + 1) / max(own, 1)) + 1e-9)
    return cosine


@compiled
def _weigh_traits(
    graph: Graph,
    statistics: Statistics,
    traits: Traits,
    pad: Pad,
    end: Record,
    other: Record,
    slot: int,
    columns: Columns,
    own: int,
    seen: int,
    of: Record,
    cited: Ids,
) -> None:
    """For each trait, how many of its other members there are, have any answer, and have this one."""
    askers, of_answer = (slot_edges(graph, slot), columns[slot]) if slot != NOBODY else ((0, 0), -1)
    is_asker, has_any = find_edge(graph, askers, end.entity) >= 0, has_relation(graph, end.entity, end.relation)
    others = (
        askers[1] - askers[0] - is_asker - (other.hidden != end.entity and find_edge(graph, askers, other.hidden) >= 0)
    )
    all_seen, marked = askers[1] - askers[0] <= ASKERS, askers[1] - askers[0] <= MARKED
    if marked and not all_seen:
        for edge in range(askers[0], askers[1]):
            pad.asker_of[graph.neighbour[edge]] = slot + 1
    of_relation, usual = (
        statistics.column[end.relation],
        (others + 0.1) / (statistics.askers[end.relation, 0] + 1 - has_any),
    )
    of.least = of.fewest_exceptions = of.least_having = of.fewest_lacking = 1
    of.lift = of.drop = 0.2  # so that next to nothing is not told from nothing
    weights, strongest, oddest = 0.0, 0.0, EXPECTED
    start, stop = edge_range(graph, end.entity, end.relation)
    has_none = stop - start == (find_edge(graph, (start, stop), end.hidden) >= 0)
    for row in range(own):
        trait, weight = pad.own[row], pad.weight[row]
        (start, stop), column = members_of(traits, trait), traits.column[trait]
        members = asking = count = 0.0
        if stop - start > pad.broadest:
            continue
        if min(column, of_relation) >= 0 and (of_answer >= 0 or all_seen or stop - start > 4 * MEMBERS):
            members = statistics.together[column, column] - 1
            asking = max(statistics.together[of_relation, column] - has_any, 0)
            count = pad.sampled[row] * others / max(seen, 1)
            if of_answer >= 0:
                count = max(statistics.together[of_answer, column] - is_asker, 0)
        else:
            for place in spread((start, stop), MEMBERS):
                peer = traits.member[place]
                if peer != end.entity and peer != other.hidden:
                    members += 1
                    if has_relation(graph, peer, end.relation):
                        asking += 1
                        if not all_seen and (
                            pad.asker_of[peer] == slot + 1 if marked else find_edge(graph, askers, peer) >= 0
                        ):
                            count += 1
                            add(pad.tally, peer, weight)
            if all_seen:
                count = pad.sampled[row] * min(members / max(stop - start - 1, 1), 1)
        if members <= 0:
            continue
        asking = min(max(asking, count), members)
        count = min(count, asking)
        share, overall = count / (asking + DOUBT), count / (members + DOUBT)
        of.best, of.best_overall, of.all = max(of.best, share), max(of.best_overall, overall), of.all + share**2
        smoothed = (count + DOUBT * usual) / (asking + DOUBT)
        lift = np.log(np.float32(smoothed / usual))
        of.least, of.lift, of.drop = min(of.least, smoothed), of.lift + max(lift, 0), of.drop - min(lift, 0)
        of.vote += weight * count / members
        of.mean_having += weight * asking / members
        weights += weight
        of.fewest_exceptions = min(of.fewest_exceptions, (members - count + 1) / (members + DOUBT))
        of.fewest_lacking = min(of.fewest_lacking, (members - asking + 1) / (members + DOUBT))
        if (asking + 1) / (members + 1) < of.least_having:
            of.least_having = (asking + 1) / (members + 1)
            cited[HAVE_NONE] = trait if has_none and members >= ENOUGH and of.least_having < 2 * RARE else NOBODY
        if count < RARE * usual * asking and usual * asking > oddest:
            oddest, cited[HAVE_OTHERS] = usual * asking, trait
        if overall > strongest and (smoothed >= TELLING * usual or overall >= NEARLY_ALWAYS):
            strongest, cited[FOR] = overall, trait
    of.vote, of.mean_having = of.vote / (weights + 1e-9), of.mean_having / (weights + 1e-9)
