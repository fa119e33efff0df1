"""A graph or a text that differs a little from another. It copies the arrays, where making them anew sorts them.

The old one stays as it is, since another thread may be predicting from it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled, copy
from boxql.embed.graph import (
    Graph,
    Ids,
    Numbers,
    among,
    ascending,
    directed,
    distinct,
    find_mirrors,
    mark_relations,
    spans,
)
from boxql.embed.text import Text, Tokens, by_field
from boxql.embed.traits import Traits, first_different

# Each slot that comes or goes takes a pass over the mirrors. With more than this, it is quicker to find them anew.
RENUMBERED = 64
# Those passes go over this many at a time, which stay in the processor's cache.
BLOCK = 4096


def less_facts(old: Graph, facts: Ids) -> Graph:
    """They must be in the graph."""
    return _edited(old, facts[:0], facts, old.entities)


def spliced_graph(old: Graph, subjects: Ids, facts: Ids, entities: int) -> Graph:
    """`facts` are all that these subjects have now. There may be more entities than before."""
    had = old.facts_of(subjects[subjects < old.entities])
    return _edited(old, facts[~among(facts, had)], had[~among(had, facts)], entities)


def spliced_text(old: Text, owners: Ids, tokens: Tokens, entities: int) -> Text:
    """`tokens` are all that these owners, which ascend, have now."""
    words, names, grams = (
        _spliced_traits(traits, owners, *first_different(*pairs), entities)
        for traits, pairs in zip(old[:3], by_field(tokens, old.table), strict=True)
    )
    return old._replace(words=words, names=names, grams=grams)


def _edited(old: Graph, added: Ids, removed: Ids, entities: int) -> Graph:
    if entities == old.entities and not len(added) + len(removed):
        return old
    added, removed = distinct(added), distinct(removed)
    new, lost = distinct(directed(added)), distinct(directed(removed))
    at, gone = (_places(old.neighbour, *old.ranges(*edges.T[:2]), edges[:, 2]) for edges in (new, lost))

    keys, same = np.unique(np.concatenate([new, lost])[:, :2] @ (old.relations, 1), return_inverse=True)
    gain = np.bincount(same, np.repeat([1, -1], [len(new), len(lost)])).astype(np.int64)
    slot, past = old.slot_key.searchsorted(keys), old.slot_key.searchsorted(keys, "right")
    born, emptied = slot == past, old.first_edge[past] - old.first_edge[slot] + gain == 0
    moved, step = born | emptied, born.astype(np.int64) - emptied
    counts = np.bincount(added[:, 1], minlength=len(old.counts)) - np.bincount(removed[:, 1], minlength=len(old.counts))
    graph = Graph(
        first_slot=_padded(old.first_slot, entities),
        slot_key=_spliced(old.slot_key, slot[emptied], slot[born], keys[born]) if moved.any() else old.slot_key,
        first_edge=_spliced(old.first_edge, slot[emptied], slot[born], old.first_edge[slot[born]]),
        neighbour=_spliced(old.neighbour, gone, at, new[:, 2]),
        mirror=_spliced(old.mirror, gone, at, np.zeros_like(at)),
        loops=old.loops.copy(),
        relation_bits=np.pad(old.relation_bits, ((0, entities - old.entities), (0, 0))),
        counts=old.counts + counts,
    )
    _shift(graph.first_slot, keys // old.relations + 1, step)
    _shift(graph.first_edge, graph.slot_key.searchsorted(keys, "right"), gain)
    mark_relations(graph, ascending(keys // old.relations))
    if moved.sum() > RENUMBERED:
        find_mirrors(graph)
    else:
        _renumber(graph.mirror, past[moved], step[moved])
        mirrors = graph.slot_key.searchsorted(new[:, 2] * old.relations + (new[:, 1] ^ 1))
        graph.mirror[at - gone.searchsorted(at) + np.arange(len(at))] = mirrors

    graph.loops[new[new[:, 0] == new[:, 2], 1]] = True
    for predicate in ascending(removed[removed[:, 0] == removed[:, 2], 1]):  # It may have been the last loop.
        sources, targets = graph.edges_of(2 * predicate)
        graph.loops[2 * predicate : 2 * predicate + 2] = (sources == targets).any()
    return graph


def _spliced_traits(old: Traits, owners: Ids, entity: Numbers, trait: Numbers, entities: int) -> Traits:
    first = old.first_trait if len(old.first_trait) > entities else _padded(old.first_trait, entities)
    row, gone = spans(first[owners], first[owners + 1])
    new, lost = np.c_[trait, entity].astype(np.int64), np.c_[old.trait[gone], owners[row]]
    if np.array_equal(new, lost):
        return old._replace(first_trait=first)
    traits = _spliced(old.trait, gone, first[entity].astype(np.int64), trait)
    new, lost = distinct(new), distinct(lost)
    at, gone = (
        _places(old.member, old.first_member[rows[:, 0]], old.first_member[rows[:, 0] + 1], rows[:, 1])
        for rows in (new, lost)
    )
    return old._replace(
        first_trait=_resized(first, new[:, 1], lost[:, 1]),
        trait=traits,
        first_member=_resized(old.first_member, new[:, 0], lost[:, 0]),
        member=_spliced(old.member, gone, at, new[:, 1]),
    )


def _padded(first: NDArray[Any], rows: int) -> NDArray[Any]:
    return np.concatenate([first, first[-1:].repeat(rows + 1 - len(first))])


def _resized(first: Numbers, gaining: Ids, losing: Ids) -> Numbers:
    """Where rows start, once some have gained or lost a value for each time that they are named."""
    order, first = np.argsort(rows := np.r_[gaining, losing]), first.copy()
    _shift(first, rows[order] + 1, np.where(order < len(gaining), 1, -1))
    return first


def _places(values: Numbers, starts: NDArray[Any], stops: NDArray[Any], sought: Ids) -> Ids:
    """Where each is or would be, in its own ascending range of the values."""
    found = starts.astype(np.int64)
    _bisect(values, found, stops.astype(np.int64), sought.copy())
    return found


def _spliced(values: NDArray[Any], gone: Ids, at: Ids, new: NDArray[Any]) -> NDArray[Any]:
    """`np.delete` and `np.insert` in one copy, with no mask. Both kinds of place ascend, and are in the old values."""
    found = np.empty(len(values) - len(gone) + len(at), values.dtype)
    _copy(values, gone, at, new.astype(values.dtype), found)
    return found


@compiled
def _bisect(values: Numbers, starts: Ids, stops: Ids, sought: Ids) -> None:
    for row in range(len(sought)):
        while starts[row] < stops[row]:
            middle = (starts[row] + stops[row]) >> 1
            if values[middle] < sought[row]:
                starts[row] = middle + 1
            else:
                stops[row] = middle


@compiled
def _copy(values: NDArray[Any], gone: Ids, at: Ids, new: NDArray[Any], found: NDArray[Any]) -> None:
    start = skipped = inserted = 0
    for _ in range(len(gone) + len(at) + 1):
        stop = gone[skipped] if skipped < len(gone) else len(values)
        inserts = inserted < len(at) and at[inserted] <= stop
        stop = at[inserted] if inserts else stop
        copy(values[start:stop], found[start + inserted - skipped :])
        if inserts:
            found[stop + inserted - skipped], start, inserted = new[inserted], stop, inserted + 1
        else:
            start, skipped = stop + 1, skipped + 1


@compiled
def _shift(values: NDArray[Any], starts: Ids, amounts: Ids) -> None:
    """Adds each amount to all values from its start on. The starts ascend."""
    total = 0
    for number in range(len(starts)):
        total += amounts[number]
        part = values[starts[number] : starts[number + 1] if number + 1 < len(starts) else len(values)]
        for place in range(len(part) if total else 0):
            part[place] += total


@compiled
def _renumber(values: Numbers, bounds: Ids, amounts: Ids) -> None:
    """Adds each amount to the values that were at least its bound. The bounds ascend."""
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        for number in range(len(bounds) - 1, -1, -1):
            bound, amount = np.int32(bounds[number]), np.int32(amounts[number])
            for place in range(len(block)):
                block[place] += amount * (block[place] >= bound)
