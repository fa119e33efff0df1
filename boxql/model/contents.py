"""Reads what a model learns from, as ids: the links of a store, and the tokens of its literals."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from boxql.embed.graph import Ids
from boxql.embed.text import NAME, PASSAGE, Text, Tokens
from boxql.model import tokens
from boxql.model.options import TrainingOptions
from boxql.model.passages import passages
from boxql.model.schema.restrictions import simplified
from boxql.model.vocabulary import Entity, GraphName, Vocabulary
from boxql.store.labels import labels_of
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import REJECTED

# A predicate's literals are categories if they are short, there are few of them, and each is used often on average.
LONGEST_CATEGORY, MOST_CATEGORIES, USES = 128, 100, 10
MEASURES = frozenset(
    NamedNode(tokens.XSD + name) for name in ("decimal", "double", "float", "date", "dateTime", "gYear")
)
# No more of an entity's literals are read.
MOST_LITERALS = 24
# Text is learned from if this share of the entities has any, and this many.
DESCRIBED_SHARE, FEWEST_DESCRIBED = 0.05, 20
# In place of a graph, for the tokens of an IRI's local name.
LOCAL_NAME = -1


class Contents(NamedTuple):
    links: Ids  # [n, 4] subject, predicate, object and graph
    tokens: Tokens  # [n, 4] with a graph after the three columns

    def text(self, entities: int, table: int | None = None) -> Text:
        """A local name serves only an entity that is here, and that has no label."""
        entity, field, _, graph = self.tokens.T
        stated, here, named = graph != LOCAL_NAME, np.zeros(entities, bool), np.zeros(entities, bool)
        here[self.links[:, ::2]], here[entity[stated]], named[entity[stated & (field == NAME)]] = True, True, True
        return Text.of(self.tokens[stated | (here & ~named)[entity]], entities, table)

    def text_worth_learning(self, entities: int) -> Text | None:
        text, linked = self.text(entities), np.bincount(self.links[:, ::2].ravel(), minlength=entities) > 0
        needed = max(DESCRIBED_SHARE * linked.sum(), FEWEST_DESCRIBED)
        return text if (text.described & linked).sum() >= needed else None

    def about(self, entities: Ids) -> "Contents":
        subjects, objects, described = (np.isin(ids, entities) for ids in (*self.links.T[::2], self.tokens[:, 0]))
        return Contents(self.links[np.flatnonzero(subjects | objects)], self.tokens[np.flatnonzero(described)])

    def inside(self, graphs: Set[int]) -> "Contents":
        links, tokens = (np.isin(rows[:, 3], [*graphs, LOCAL_NAME]) for rows in self)
        return Contents(self.links[links], self.tokens[tokens])


@dataclass(frozen=True)
class Reader:
    """New terms get new ids."""

    snapshot: Snapshot
    vocabulary: Vocabulary
    options: TrainingOptions

    def everything(self) -> Contents:
        literals: dict[NamedNode, list[Quad]] = defaultdict(list)
        links = self.links(simplified(self.snapshot.store), literals)
        for predicate in [predicate for predicate, quads in literals.items() if _are_categories(quads)]:
            self.vocabulary.categories.add(predicate)
            links = np.concatenate([links, self.links(literals.pop(predicate))])
        described = self._tokens(chain.from_iterable(literals.values()))
        return Contents(links, np.concatenate([described, self._local_names(range(len(self.vocabulary.entities)))]))

    def tokens_of(self, subjects: Iterable[NamedNode | BlankNode], new_from: int) -> Tokens:
        """Of these subjects' literals as they are now, and of the local names from one id on."""
        literals: dict[NamedNode, list[Quad]] = defaultdict(list)
        for subject in subjects:
            quads = self.snapshot.store.quads_for_pattern(subject, None, None)
            self.links((quad for quad in quads if isinstance(quad.object, Literal)), literals)
        described = self._tokens(chain.from_iterable(literals.values()))
        return np.concatenate([described, self._local_names(range(new_from, len(self.vocabulary.entities)))])

    def links(self, quads: Iterable[Quad], literals: dict[NamedNode, list[Quad]] | None = None) -> Ids:
        """[n, 4] of the quads whose object is an entity. Those with another literal are put in `literals`."""
        vocabulary, skipped, found = self.vocabulary, self.options.excluded | {REJECTED}, array("q")
        entity, predicate, graph = vocabulary.entities.add, vocabulary.predicates.add, vocabulary.graphs.add
        for quad in quads:
            if (name := quad.graph_name) in skipped:
                continue
            object_ = quad.object
            if isinstance(object_, Literal) and not self._is_category(quad):
                if literals is not None:
                    literals[quad.predicate].append(quad)
            elif isinstance(object_, Entity):
                found.extend((entity(quad.subject), predicate(quad.predicate), entity(object_), graph(name)))  # type: ignore[arg-type]
        return np.array(found).reshape(-1, 4)

    def _is_category(self, quad: Quad) -> bool:
        return quad.predicate in self.vocabulary.categories.ids and len(quad.object.value) <= LONGEST_CATEGORY  # type: ignore[union-attr]

    def _tokens(self, quads: Iterable[Quad]) -> Tokens:
        vocabulary, by_subject, found = self.vocabulary, defaultdict(list), array("i")
        labels, judged = labels_of(self.snapshot, self.options.labels), set(vocabulary.names.ids)
        for quad in quads:
            if (predicate := quad.predicate) not in judged:
                judged.add(predicate)
                if labels.rank(predicate):
                    vocabulary.names.add(predicate)
            by_subject[quad.subject].append(quad)
        for subject, own in by_subject.items():
            entity = vocabulary.entities.add(subject)  # type: ignore[arg-type]
            for name, (field, key, _) in tokens_of_literals(own, vocabulary):
                found.extend((entity, field, tokens.hashed(key), vocabulary.graphs.add(name)))
            for name, passage in passages(own, vocabulary).items() if self.options.text_model else ():
                found.extend((entity, PASSAGE, tokens.hashed(passage), vocabulary.graphs.add(name)))
        return np.array(found).reshape(-1, 4)

    def _local_names(self, entities: Iterable[int]) -> Tokens:
        terms = self.vocabulary.entities.terms
        rows = [
            (entity, field, tokens.hashed(key), LOCAL_NAME)
            for entity in entities
            if isinstance(term := terms[entity], NamedNode)
            for field, key, _ in tokens.of_local_name(term)
        ]
        return np.array(rows, np.int32).reshape(-1, 4)


def tokens_of_literals(quads: Iterable[Quad], vocabulary: Vocabulary) -> Iterator[tuple[GraphName, tokens.Token]]:
    """Of one subject. Names come first, and languages in one order, so that all entities keep like tokens."""
    names = vocabulary.names.ids
    literals = [(quad.predicate, value, quad.graph_name) for quad in quads if isinstance(value := quad.object, Literal)]
    literals.sort(key=lambda row: (row[0] not in names, row[1].language or "", row[0].value, row[1].value[:100]))
    described_by = dict.fromkeys((predicate, graph) for predicate, _, graph in literals if predicate not in names)
    for predicate, graph in described_by:
        yield graph, tokens.of_predicate(predicate)
    for predicate, literal, graph in literals[:MOST_LITERALS]:
        for token in tokens.of_literal(predicate, literal, predicate in names):
            yield graph, token


def _are_categories(quads: list[Quad]) -> bool:
    values = set()
    for quad in quads:
        value = quad.object
        assert isinstance(value, Literal)
        values.add(value)
        if len(values) > MOST_CATEGORIES or value.datatype in MEASURES or len(value.value) > LONGEST_CATEGORY:
            return False
    return len(quads) >= USES * len(values)
