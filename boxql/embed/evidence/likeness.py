"""Evidence from a text model: how alike in meaning a fact's ends are, and what the entities nearest to them have."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.evidence.buffer import MOST_PROPOSED, PerThread, Tally, add, elect, no_proposals
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import (
    NOBODY,
    Name,
    Proposals,
    Reason,
    Record,
    Records,
    as_columns,
    edge_fact,
    edge_phrase,
    fields,
    of_both_ends,
)
from boxql.embed.graph import Floats, Graph, Ids, edge_range, find_edge, has_relation, spread
from boxql.embed.meanings import LENGTH, NEIGHBOURS, Meanings

FEATURES = fields(
    "to_other_end",
    "rank_of_other_end",  # among this end's neighbours, from 1 for the nearest down to 0
    "to_neighbours",  # the mean. In a crowd, likeness says less
    "nearest_asker",  # of the entities that have the other end as a stored answer: of a sample, and of the neighbours
    "mean_asker",
    "nearest_peer",  # peers are the neighbours that have any answer
    "rank_of_asker",  # the first among the peers
    "vote",  # the peers' share with this answer, by weight
    "near_vote",  # the plain share among the first few
    "having",  # the neighbours' share that are peers, by weight
)
# The ranker scales up no feature that varies little, as cosines do.
SCALE = 4
# How many are looked at: entities that have the answer, answers of a peer, and stored answers whose like are proposed.
ASKERS, ANSWERS, STORED = 16, 16, 4
# A neighbour weighs its cosine to this power.
SHARPNESS = 4
# The peers that a reason counts; those without the answer that it starts with; and the cosine that is called close.
FEW, DOUBT, CLOSE = 8, 2, 0.5


class Likeness:
    features: ClassVar = of_both_ends(FEATURES)

    def __init__(self, material: Material) -> None:
        assert material.text
        assert material.text.meanings
        graph = self._graph = material.graph
        self._meanings, self._tally = material.text.meanings, PerThread(lambda: Tally.blank(graph.entities))

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        """The answers of the source's neighbours, and the neighbours of the source and of its answers."""
        found = [no_proposals(len(sources), min(k // 2, MOST_PROPOSED)) for _ in range(2)]
        _propose(self._graph, self._meanings, self._tally.buffer, sources, relations, *found)
        return found

    def describe(self, ends: Records) -> Floats:
        return SCALE * as_columns(self._measure(ends)[0], len(ends) // 2)

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        (features, votes), rows = self._measure(ends), ends.tolist()
        for row, (count, peers, example) in enumerate(votes.tolist()):
            (entity, relation, *_), (answer, *_) = rows[row], rows[row ^ 1]
            own, other = Name("entity", entity), Name("entity", answer)
            if count:
                claim = edge_phrase("?x", relation, other)
                text = (f"{count} of the {peers} others closest in meaning to ", own, " have ", *claim)
                rule, facts = (*claim, ", for ?x of like meaning"), (edge_fact(example, relation, answer),)
                yield row // 2, Reason(True, count / (peers + DOUBT), text, rule, facts)
            if row % 2 and (cosine := float(features[row]["to_other_end"])) >= CLOSE:
                text = (other, " is close in meaning to ", own)
                yield row // 2, Reason(True, cosine / 3, text, ("where the two are close in meaning",))

    def _measure(self, ends: Records) -> tuple[Records, Ids]:
        """The features of each end. And of its first few peers: how many have the answer, of how many, and one."""
        features, votes = np.zeros(len(ends), FEATURES), np.zeros((len(ends), 3), np.int64)
        _describe(self._graph, self._meanings, ends, features, votes)
        return features, votes


@compiled
def _propose(
    graph: Graph, meanings: Meanings, tally: Tally, sources: Ids, relations: Ids, of_peers: Proposals, alike: Proposals
) -> None:
    for question in range(len(sources)):
        source, relation = sources[question], relations[question]
        for place in range(_neighbours(meanings, source)):
            for edge in spread(edge_range(graph, meanings.nearest[source, place], relation), ANSWERS):
                add(tally, graph.neighbour[edge], meanings.likeness[source, place] ** SHARPNESS)
        elect(graph, source, relation, tally, of_peers.entity[question], of_peers.vote[question])
        _tally_neighbours(meanings, tally, source)
        for edge in spread(edge_range(graph, source, relation), STORED):
            _tally_neighbours(meanings, tally, graph.neighbour[edge])
        elect(graph, source, relation, tally, alike.entity[question], alike.vote[question])


@compiled
def _tally_neighbours(meanings: Meanings, tally: Tally, entity: int) -> None:
    for place in range(_neighbours(meanings, entity)):
        add(tally, meanings.nearest[entity, place], meanings.likeness[entity, place] ** SHARPNESS)


@compiled
def _describe(graph: Graph, meanings: Meanings, ends: Records, features: Records, votes: Ids) -> None:
    for row in range(len(ends)):
        end, other, of = ends[row], ends[row ^ 1], features[row]
        askers, seen = edge_range(graph, other.entity, other.relation), 0
        of.to_other_end = _cosine(meanings, end.entity, other.entity)
        for edge in spread(askers, ASKERS):
            if graph.neighbour[edge] != end.entity and graph.neighbour[edge] != other.hidden:
                cosine = _cosine(meanings, end.entity, graph.neighbour[edge])
                of.nearest_asker, of.mean_asker, seen = max(of.nearest_asker, cosine), of.mean_asker + cosine, seen + 1
        of.mean_asker /= max(seen, 1)
        _poll(graph, meanings, end, other, askers, of, votes[row])


@compiled
def _poll(
    graph: Graph, meanings: Meanings, end: Record, other: Record, askers: tuple[int, int], of: Record, votes: Ids
) -> None:
    peers, count, example, of_all, of_peers = 0, 0, NOBODY, 1e-3, 1e-3
    for place in range(_neighbours(meanings, end.entity)):
        peer, cosine = meanings.nearest[end.entity, place], meanings.likeness[end.entity, place]
        weight = cosine**SHARPNESS
        of.to_neighbours += cosine / NEIGHBOURS
        if peer == other.entity:
            of.rank_of_other_end = (place + 1) ** -0.5
        # The ends of a hidden link do not vote: that they have an answer at all would give it away.
        if peer == other.entity or peer == other.hidden or peer == end.hidden:
            continue
        of_all += weight
        if has_relation(graph, peer, end.relation):
            peers, of_peers, of.nearest_peer = peers + 1, of_peers + weight, max(of.nearest_peer, cosine)
            if find_edge(graph, askers, peer) >= 0:
                if example == NOBODY:
                    example, of.rank_of_asker, of.nearest_asker = peer, peers**-0.5, max(of.nearest_asker, cosine)
                of.vote, count = of.vote + weight, count + (peers <= FEW)
    of.vote, of.near_vote, of.having = np.sqrt(of.vote / of_peers), count / FEW, of_peers / of_all
    votes[0], votes[1], votes[2] = count, min(peers, FEW), example


@compiled
def _neighbours(meanings: Meanings, entity: int) -> int:
    count = NEIGHBOURS
    while count and not meanings.likeness[entity, count - 1]:
        count -= 1
    return count


@compiled
def _cosine(meanings: Meanings, one: int, other: int) -> float:
    vectors, total = meanings.vectors, np.int32(0)
    for place in range(vectors.shape[1]):
        total = np.int32(total + np.int32(vectors[one, place]) * np.int32(vectors[other, place]))
    return float(total) / LENGTH**2
