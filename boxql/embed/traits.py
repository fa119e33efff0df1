"""Traits: what entities can have in common, such as a class, a birthplace or a word."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled
from boxql.embed.graph import Graph, Ids, places, spans, spread

# An entity is known by no more traits than this, which bounds the work.
MOST, MOST_LINKS = 96, 64


class Traits(NamedTuple):
    first_trait: Ids  # [entities + 1]
    trait: Ids
    first_member: Ids  # [traits + 1]
    member: Ids
    column: NDArray[np.int32]  # [traits] each one's place in `Statistics.together`, or -1
    are_links: bool = False

    @classmethod
    def of_links(cls, graph: Graph, columns: NDArray[np.int32]) -> Self:
        """Trait t is "being a neighbour in slot t". A hub keeps a few of each of its slots."""
        entity, sizes = graph.slots()[0], np.diff(graph.first_edge)
        quota = np.where(graph.degrees > MOST_LINKS, MOST_LINKS // np.diff(graph.first_slot).clip(min=1) + 2, MOST)
        kept = np.minimum(sizes, quota[entity])
        edges = spans(graph.first_edge[:-1], graph.first_edge[:-1] + kept)[1]
        first_trait = np.r_[0, kept.cumsum()][graph.first_slot]
        return cls(first_trait, graph.mirror[edges], graph.first_edge, graph.neighbour, columns, are_links=True)

    @classmethod
    def of(cls, entity: Ids, trait: Ids, entities: int, traits: int) -> Self:
        """Each entity keeps its first MOST different traits, in their order."""
        first = np.sort(np.unique(entity * traits + trait, return_index=True)[1])
        first = first[np.argsort(entity[first], kind="stable")]
        first = first[places(entity[first]) < MOST]
        entity, trait = entity[first], trait[first]
        return cls(
            np.r_[0, np.bincount(entity, minlength=entities).cumsum()],
            trait,
            np.r_[0, np.bincount(trait, minlength=traits).cumsum()],
            np.sort(trait * entities + entity) % entities,
            np.full(traits, -1, np.int32),
        )

    def members(self, trait: int) -> Ids:
        return self.member[self.first_member[trait] : self.first_member[trait + 1]]

    def of_entity(self, entity: int) -> Ids:
        return self.trait[self.first_trait[entity] : self.first_trait[entity + 1]]


@compiled
def traits_of(traits: Traits, entity: int) -> range:
    """Places in `traits.trait`."""
    return spread((traits.first_trait[entity], traits.first_trait[entity + 1]), MOST)


@compiled
def members_of(traits: Traits, trait: int) -> tuple[int, int]:
    """Where they start and stop in `traits.member`."""
    return traits.first_member[trait], traits.first_member[trait + 1]


@compiled
def rarity(traits: Traits, trait: int) -> float:
    """What it says to share a trait: its squared inverse document frequency, as in TF-IDF, from 0 to about 1."""
    start, stop = members_of(traits, trait)
    everyone = np.float32(len(traits.first_trait))
    weight: float = (1 - np.log(np.float32(max(stop - start, 1))) / np.log(everyone + 1)) ** 2
    return weight
