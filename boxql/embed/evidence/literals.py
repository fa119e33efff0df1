"""Evidence from literals: the words that a fact's two ends share, and the peers that their words lead to."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled
from boxql.embed.evidence.buffer import MOST_PROPOSED, PerThread, Tally, add, elect, no_proposals
from boxql.embed.evidence.constant_rules import BROADEST, FOR, Peers
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import (
    Name,
    Phrase,
    Proposals,
    Reason,
    Record,
    Records,
    as_columns,
    fields,
    listed,
    of_both_ends,
    rescaled,
)
from boxql.embed.graph import Floats, Graph, Ids, edge_range
from boxql.embed.text import Text
from boxql.embed.traits import Traits, members_of, rarity, traits_of

# Each is of the other end's name, as found in this end's literals.
FEATURES = fields(
    "name_in_text",  # the share of its words, by rarity
    "name_in_text_weight",
    "first_mention",  # 1 / the place of its first word that is not in this end's name, among such words
    "name_in_name",
    "name_in_name_weight",
    "same_last_word",  # the head of a compound, in many languages
    "spelling_in_spelling",
    "words_of_name",  # this end's own
    "words",
)
# The most words that a reason cites, and how rare each must be.
CITED, TELLING = 4, 0.1
# A word is no reason if a smaller share of the others that have it have the answer.
FAINT = 0.25
# Nor is a common word, for an answer that this share of all have.
USUAL = 0.35


def _text(material: Material) -> Text:
    assert material.text
    return material.text


class WordPeers(Peers):
    def traits(self, material: Material) -> Traits:
        return _text(material).words

    def trait(self, trait: int, entity: int) -> tuple[Phrase, tuple[tuple[int, int, int], ...]]:
        return ("have ", Name("word", trait, entity)), ()

    def _reason(self, kind: int, trait: int, entity: int, relation: int, answer: int) -> Reason | None:
        """Among so many words, some always speak against a fact, or faintly for it, by chance."""
        start, stop = edge_range(self._graph, answer, relation ^ 1)
        is_usual = stop - start > USUAL * self._statistics.askers[relation, 0]
        if kind != FOR or (is_usual and rarity(self._traits, trait) < TELLING):
            return None
        reason = super()._reason(kind, trait, entity, relation, answer)
        return reason if reason and reason.strength >= FAINT else None


class SpellingPeers(Peers):
    broadest = 24  # Common 4-grams cost the most, and say the least.

    def traits(self, material: Material) -> Traits:
        return _text(material).grams

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        """Four letters convince nobody."""
        return iter(())


class Mentions:
    """One end's text names the other."""

    features: ClassVar = of_both_ends(FEATURES)

    def __init__(self, material: Material) -> None:
        graph, text = self._graph, self._text = material.graph, _text(material)
        self._pad = PerThread(lambda: (np.zeros(text.table, np.uint8), Tally.blank(graph.entities)))

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        found = no_proposals(len(sources), min(k, MOST_PROPOSED))
        _propose(self._graph, self._text, self._pad.buffer[1], sources, relations, found)
        return [found]

    def describe(self, ends: Records) -> Floats:
        features = np.zeros(len(ends), FEATURES)
        _describe(self._text, self._pad.buffer[0], ends, features)
        return rescaled(as_columns(features, len(ends) // 2))

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        words, names = self._text.words, self._text.names
        for number, (source, target) in enumerate(ends["entity"].reshape(-1, 2).tolist()):
            own, theirs = (set(words.of_entity(entity).tolist()) for entity in (source, target))
            named = {*names.of_entity(source).tolist(), *names.of_entity(target).tolist()}
            shared = sorted(((rarity(words, word), word) for word in own & theirs & named), reverse=True)
            if shared := [(weight, word) for weight, word in shared[:CITED] if weight >= TELLING]:
                cited = listed((Name("word", word, source),) for _, word in shared)
                text = (Name("entity", source), " shares ", *cited, " with ", Name("entity", target))
                strength = min(sum(weight for weight, _ in shared) / 2, 0.5)
                yield number, Reason(True, strength, text, ("where the two share words",))


@compiled
def _propose(graph: Graph, text: Text, tally: Tally, sources: Ids, relations: Ids, found: Proposals) -> None:
    for question in range(len(sources)):
        source = sources[question]
        for own, theirs in ((text.words, text.names), (text.names, text.words)):
            for place in traits_of(own, source):
                start, stop = members_of(theirs, own.trait[place])
                if stop - start <= 2 * BROADEST:
                    weight = rarity(text.words, own.trait[place])
                    for member in theirs.member[start:stop]:
                        words = text.names.first_trait[member + 1] - text.names.first_trait[member]
                        add(tally, member, weight / np.sqrt(words + 1))
        elect(graph, source, relations[question], tally, found.entity[question], found.vote[question])


@compiled
def _describe(text: Text, place: NDArray[np.uint8], ends: Records, features: Records) -> None:
    for row in range(len(ends)):
        entity, other, of = ends[row].entity, ends[row ^ 1].entity, features[row]
        of.words, of.words_of_name = len(traits_of(text.words, entity)), len(traits_of(text.names, entity))
        of.name_in_text, of.name_in_text_weight = _found(text.words, entity, text.names, other, text.words, place)
        of.name_in_name, of.name_in_name_weight = _found(text.names, entity, text.names, other, text.words, place)
        of.spelling_in_spelling = _found(text.grams, entity, text.grams, other, text.grams, place)[0]
        _compare_order(text, entity, other, place, of)


@compiled
def _found(
    within: Traits, entity: int, sought: Traits, other: int, weights: Traits, place: NDArray[np.uint8]
) -> tuple[float, float]:
    """The share and the weight of one entity's tokens that another has."""
    _mark(within, entity, place, 1)
    found = total = 0.0
    for own in traits_of(sought, other):
        weight = rarity(weights, sought.trait[own])
        found, total = found + weight * place[sought.trait[own]], total + weight
    _mark(within, entity, place, 0)
    return found / (total + 1e-9), found


@compiled
def _compare_order(text: Text, entity: int, other: int, place: NDArray[np.uint8], of: Record) -> None:
    names, own_words = text.names, 0
    if len(traits_of(names, entity)) and len(traits_of(names, other)):
        last = names.trait[names.first_trait[entity + 1] - 1], names.trait[names.first_trait[other + 1] - 1]
        of.same_last_word = last[0] == last[1]
    _mark(names, other, place, 1)
    _mark(names, entity, place, 2)
    for own in traits_of(text.words, entity):
        own_words += place[text.words.trait[own]] != 2
        if place[text.words.trait[own]] == 1:
            of.first_mention = max(of.first_mention, 1 / own_words)
    _mark(names, other, place, 0)
    _mark(names, entity, place, 0)


@compiled
def _mark(traits: Traits, entity: int, place: NDArray[np.uint8], value: int) -> None:
    for own in traits_of(traits, entity):
        place[traits.trait[own]] = value
