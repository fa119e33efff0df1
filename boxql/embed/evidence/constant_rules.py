"""Evidence from entities that share a trait, such as a class or a birthplace. These are rules with a constant.

*Peers* share a trait with the source, and their answers are candidates. *Siblings* share one with its stored answers.
"""

import math

from boxql.embed.evidence import buffer as columns
from boxql.embed.evidence.buffer import Notes, argue, note, tally
from boxql.embed.graph import Graph, all_edges, compiled, edge_range, slot_edges, spread

# How many are looked at: traits of an entity, entities with a trait, and answers of an entity.
TRAITS, MEMBERS, ANSWERS = 64, 48, 32
# Members without the answer that every trait starts with, so that a trait of two makes no certainty.
DOUBT = 2.0
# A trait that fewer of its members share with the answers says too little to be worth listing them.
WEAKEST = 0.02


@compiled
def from_peers(graph: Graph, source: int, relation: int, notes: Notes) -> tuple[float, float]:
    """Notes the peers' answers. Returns the share of peers that have any: the mean and the highest over the traits."""
    having = weights = most = 0.0
    for trait in _traits(graph, source):
        members = slot_edges(graph, graph.mirror[trait])
        seen = answered = found = 0
        for member in spread(members, MEMBERS):
            if graph.neighbour[member] != source:
                answers = edge_range(graph, graph.neighbour[member], relation)
                seen += 1
                answered += answers[0] < answers[1]
                for edge in spread(answers, ANSWERS):
                    row = note(notes, graph.neighbour[edge])
                    if not notes.sums[graph.neighbour[edge]]:  # the siblings' reason is free until later
                        notes.reasons[row, 2, 0], notes.reasons[row, 2, 1] = member, edge
                    found = tally(notes, found, graph.neighbour[edge], 1.0)
        weight = 1 / math.sqrt(members[1] - members[0])
        for entity in notes.counted[:found]:
            row, count = notes.row_of[entity], notes.sums[entity]
            notes.sums[entity] = 0
            confidence = count / (answered + DOUBT)
            argue(notes, row, 1, confidence, (trait, notes.reasons[row, 2, 0], notes.reasons[row, 2, 1]))
            notes.values[row, columns.ALL_PEERS] += confidence * confidence
            notes.values[row, columns.PEER_VOTE] += weight * count / seen
        if seen:
            having += weight * answered / seen
            weights += weight
            most = max(most, answered / (seen + DOUBT))
    return having / (weights + 1e-9), most


@compiled
def from_nearest_peers(graph: Graph, source: int, relation: int, notes: Notes) -> None:
    """Notes the answers of the peers, weighed by how many rare traits each shares with the source."""
    peers = 0
    for trait in _traits(graph, source):
        start, stop = slot_edges(graph, graph.mirror[trait])
        if stop - start <= 4 * MEMBERS:
            for member in range(start, stop):
                peers = tally(notes, peers, graph.neighbour[member], 1 / math.log(1 + stop - start))
    own, nearest = notes.sums[source], 0.0
    for peer in notes.counted[:peers]:
        start, stop = all_edges(graph, peer)
        notes.sums[peer] *= (peer != source) / math.sqrt(own * (stop - start + DOUBT))
        nearest = max(nearest, notes.sums[peer])
    for peer in notes.counted[:peers]:
        likeness = notes.sums[peer]
        notes.sums[peer] = 0
        if likeness > nearest / 5:
            for edge in spread(edge_range(graph, peer, relation), ANSWERS):
                notes.values[note(notes, graph.neighbour[edge]), columns.NEAREST_PEERS] += likeness**2


@compiled
def from_siblings(graph: Graph, source: int, relation: int, notes: Notes) -> None:
    stored = edge_range(graph, source, relation)
    traits = seen = 0
    for answer in spread(stored, ANSWERS):
        seen += 1
        for trait in _traits(graph, graph.neighbour[answer]):
            traits = tally(notes, traits, graph.mirror[trait], 1.0)
    for answer in spread(stored, ANSWERS):
        for trait in _traits(graph, graph.neighbour[answer]):
            start, stop = slot_edges(graph, graph.mirror[trait])
            count = notes.sums[graph.mirror[trait]]
            notes.sums[graph.mirror[trait]] = 0
            confidence = min(1 + (count - 1) * (stored[1] - stored[0]) / seen, stop - start) / (stop - start + DOUBT)
            if count and confidence >= WEAKEST and start != stored[0]:
                for member in spread((start, stop), 4 * MEMBERS):
                    row = note(notes, graph.neighbour[member])
                    argue(notes, row, 2, confidence, (answer, trait, member))
                    notes.values[row, columns.ALL_SIBLINGS] += confidence * confidence


@compiled
def _traits(graph: Graph, entity: int) -> range:
    return spread(all_edges(graph, entity), TRAITS)
