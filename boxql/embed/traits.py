"""Traits: what entities can have in common, such as a class, a birthplace or a word."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from boxql.embed.compiled import compiled, copy
from boxql.embed.graph import Graph, Numbers, all_edges, slot_edges, span, spread
from boxql.embed.statistics import Columns

# An entity is known by no more traits than this, which bounds the work.
MOST, MOST_LINKS = 96, 64


class Traits(NamedTuple):
    first_trait: Numbers  # [entities + 1]
    trait: Numbers
    first_member: Numbers  # [traits + 1]
    member: Numbers  # ascending within a trait
    column: Columns  # [traits]
    are_links: bool = False

    @classmethod
    def of_links(cls, graph: Graph, columns: Columns) -> Self:
        """Trait t is "being a neighbour in slot t". A hub keeps a few of each of its slots."""
        first_trait, trait = np.empty(graph.entities + 1, np.int32), np.empty_like(graph.mirror)
        _of_links(graph, first_trait, trait)
        return cls(first_trait, trait[: first_trait[-1]], graph.first_edge, graph.neighbour, columns, are_links=True)

    @classmethod
    def of(cls, entity: Numbers, trait: Numbers, entities: int, traits: int) -> Self:
        entity, trait = first_different(entity, trait)
        first = entity.searchsorted(np.arange(entities + 1, dtype=np.int32)).astype(np.int32)
        by_trait = sparse.csr_array((np.ones(len(trait), bool), trait, first), (entities, traits)).tocsc()
        return cls(first, trait, by_trait.indptr, by_trait.indices, np.full(traits, -1, np.int16))

    def of_entity(self, entity: int) -> Numbers:
        return self.trait[self.first_trait[entity] : self.first_trait[entity + 1]]


def first_different(entity: Numbers, trait: Numbers) -> tuple[Numbers, Numbers]:
    """By entity. Each keeps its first MOST different traits, in their order."""
    order = np.argsort(entity, kind="stable")
    entity, trait = entity[order].astype(np.int32, copy=False), trait[order].astype(np.int32, copy=False)
    count = _keep_different(entity, trait)
    return entity[:count], trait[:count]


@compiled
def _keep_different(entity: Numbers, trait: Numbers) -> int:
    """Moves those that are kept to the front, and counts them."""
    start = count = 0
    for row in range(len(entity)):
        if entity[row] != entity[start]:
            start = count
        if count - start < MOST and trait[row] not in trait[start:count]:
            entity[count], trait[count], count = entity[row], trait[row], count + 1
    return count


@compiled
def _of_links(graph: Graph, first_trait: Numbers, trait: Numbers) -> None:
    """The mirrors are copied in runs, from one slot that is cut short to the next."""
    copied = dropped = first_trait[0] = 0
    for entity in range(len(first_trait) - 1):
        start, stop = all_edges(graph, entity)
        if stop - start > MOST_LINKS:
            low, high = graph.first_slot[entity], graph.first_slot[entity + 1]
            for slot in range(low, high):
                first, last = slot_edges(graph, slot)
                cut = first + MOST_LINKS // (high - low) + 2
                if cut < last:
                    copy(graph.mirror[copied:cut], trait[copied - dropped :])
                    copied, dropped = last, dropped + last - cut
        first_trait[entity + 1] = stop - dropped
    copy(graph.mirror[copied:], trait[copied - dropped :])


@compiled
def traits_of(traits: Traits, entity: int) -> range:
    """Places in `traits.trait`."""
    return spread(span(traits.first_trait, entity, entity + 1), MOST)


@compiled
def members_of(traits: Traits, trait: int) -> tuple[int, int]:
    """Where they start and stop in `traits.member`."""
    return span(traits.first_member, trait, trait + 1)


@compiled
def rarity(traits: Traits, trait: int) -> float:
    """What it says to share a trait: its squared inverse document frequency, as in TF-IDF, from 0 to about 1."""
    start, stop = members_of(traits, trait)
    everyone = np.float32(len(traits.first_trait))
    weight: float = (1 - np.log(np.float32(max(stop - start, 1))) / np.log(everyone + 1)) ** 2
    return weight
