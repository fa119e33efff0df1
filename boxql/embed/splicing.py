"""Renews the rows of a few entities in a graph or a text. That copies the arrays, where making them anew sorts them.

`part` has all that is now known of the `entities`, which ascend. It may have more entities than the old one.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxql.embed.graph import Graph, Ids, ascending, spans
from boxql.embed.text import Text
from boxql.embed.traits import Traits


def spliced_graph(old: Graph, part: Graph, entities: Ids) -> Graph:
    first = _padded(old.first_slot, part.entities)
    first_slot, slot_key = _spliced(entities, first, old.slot_key, part.first_slot, part.slot_key)
    _, sizes = _spliced(entities, first, np.diff(old.first_edge), part.first_slot, np.diff(part.first_edge))
    moved = np.arange(len(old.slot_key)) + np.repeat((first_slot - first)[:-1], np.diff(first))
    own = spans(first[entities], first[entities + 1])[1]
    moved[own] = slot_key.searchsorted(old.slot_key[own])

    edges, edges_of_part = old.first_edge[first], part.first_edge[part.first_slot]
    _, neighbour = _spliced(entities, edges, old.neighbour, edges_of_part, part.neighbour)
    mirrors = slot_key.searchsorted(part.slot_key)[part.mirror]
    _, mirror = _spliced(entities, edges, moved.take(old.mirror), edges_of_part, mirrors)
    bits = np.pad(old.relation_bits, ((0, part.entities - old.entities), (0, 0)))
    bits[entities] = part.relation_bits[entities]
    graph = Graph(first_slot, slot_key, np.r_[0, sizes.cumsum()], neighbour, mirror, old.loops | part.loops, bits)

    owner, edge = spans(edges[entities], edges[entities + 1])
    if (old.neighbour[edge] == entities[owner]).any():  # It may have been the last loop of its relation.
        source, relation = (np.repeat(column, sizes) for column in graph.slots())
        graph.loops[:] = np.bincount(relation[source == neighbour], minlength=graph.relations) > 0
    return graph


def spliced_text(old: Text, part: Text, entities: Ids) -> Text:
    words, names, grams = (_spliced_traits(*pair, entities) for pair in zip(old[:3], part[:3], strict=True))
    return old._replace(words=words, names=names, grams=grams)


def _spliced_traits(old: Traits, part: Traits, entities: Ids) -> Traits:
    count = len(part.first_trait) - 1
    first = _padded(old.first_trait, count)
    (had_by, had), (owner, place) = (spans(rows[entities], rows[entities + 1]) for rows in (first, part.first_trait))
    if np.array_equal(had_by, owner) and np.array_equal(old.trait[had], part.trait[place]):
        return old._replace(first_trait=first)
    traits = ascending(np.r_[old.trait[had], part.trait[place]])
    row, member = spans(old.first_member[traits], old.first_member[traits + 1])
    kept = (traits[row] * count + old.member[member])[~np.isin(old.member[member], entities)]
    trait, members = np.divmod(np.sort(np.r_[kept, part.trait[place] * count + entities[owner]]), count)
    first_member = np.r_[0, np.bincount(trait, minlength=len(old.column)).cumsum()]
    return Traits(
        *_spliced(entities, first, old.trait, part.first_trait, part.trait),
        *_spliced(traits, old.first_member, old.member, first_member, members),
        old.column,
    )


def _spliced(
    rows: Ids, first: Ids, values: NDArray[Any], first_new: Ids, new: NDArray[Any]
) -> tuple[Ids, NDArray[Any]]:
    """Of compressed sparse rows: where each starts, and their values, with some rows taken from another."""
    sizes = np.diff(first)
    sizes[rows] = first_new[rows + 1] - first_new[rows]
    kept = [
        values[start:stop]
        for start, stop in zip(np.r_[0, first[rows + 1]], np.r_[first[rows], len(values)], strict=True)
    ]
    taken = [new[first_new[row] : first_new[row + 1]] for row in rows]
    return np.r_[0, sizes.cumsum()], np.concatenate([kept[0], *chain(*zip(taken, kept[1:], strict=True))])


def _padded(first: Ids, rows: int) -> Ids:
    return np.pad(first, (0, rows + 1 - len(first)), "edge")
