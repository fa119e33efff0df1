"""Reads what a model learns from, as ids: the links of a store, and the tokens of its literals."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from boxql.embed.graph import Flags, Ids, Numbers, spans
from boxql.embed.text import NAME, PASSAGE, Text, Tokens
from boxql.model import tokens
from boxql.model.options import TrainingOptions
from boxql.model.passages import passages
from boxql.model.schema.restrictions import plumbing_in, simplified
from boxql.model.vocabulary import GraphName, Vocabulary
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
    """Both ascend by their first column."""

    links: Numbers  # [n, 4] subject, predicate, object and graph
    tokens: Tokens  # [n, 4] with a graph after the three columns

    @classmethod
    def ordered(cls, links: Numbers, tokens: Tokens) -> Self:
        return cls(*(rows.take(np.argsort(rows[:, 0], kind="stable"), 0) for rows in (links, tokens)))

    def counted(self, linked: Flags) -> Tokens:
        """The tokens that make a text. A local name serves only an entity that is here, and that has no label."""
        entity, field, _, graph = self.tokens.T
        stated, needs_name = graph != LOCAL_NAME, linked.copy()
        needs_name[entity[stated]] = True
        needs_name[entity[stated & (field == NAME)]] = False
        return self.tokens.compress(stated | needs_name[entity], 0)

    def text_worth_learning(self, linked: Flags) -> Text | None:
        text, needed = Text.of(self.counted(linked), len(linked)), max(DESCRIBED_SHARE * linked.sum(), FEWEST_DESCRIBED)
        return text if (text.described & linked).sum() >= needed else None

    def of(self, subjects: Ids) -> Contents:
        """The rows of these subjects, which ascend."""
        bounds = np.array([subjects, subjects + 1], np.int32)
        return Contents(*(rows[spans(*rows[:, 0].searchsorted(bounds))[1]] for rows in self))

    def inside(self, graphs: Set[int]) -> Contents:
        return Contents(*(rows.compress(np.isin(rows[:, 3], [*graphs, LOCAL_NAME]), 0) for rows in self))


class _TokenList:
    """Tokens come in runs of one entity and one graph."""

    def __init__(self) -> None:
        self._runs, self._fields, self._hashes = array("i"), array("b"), array("i")

    def add(self, entity: int, graph: int, some: Iterable[tokens.Token]) -> None:
        if run := list(some):
            self._runs.extend((entity, graph, len(run)))
            self._fields.extend(map(itemgetter(0), run))
            self._hashes.extend(map(tokens.hashed, map(itemgetter(1), run)))

    def rows(self) -> Tokens:
        entity, graph, size = np.asarray(self._runs).reshape(-1, 3).T
        return np.stack([entity.repeat(size), self._fields, self._hashes, graph.repeat(size)], 1)


@dataclass(frozen=True)
class Reader:
    """New terms get new ids."""

    snapshot: Snapshot
    vocabulary: Vocabulary
    options: TrainingOptions

    def everything(self) -> Contents:
        """In one pass that keeps no quad. Only a subject whose literals lie apart, as in two graphs, is read again."""
        store, links, found = self.snapshot.store, array("i"), _TokenList()
        plumbing, is_name, seen, scattered = plumbing_in(store), self._naming(), set(), {}

        @cache
        def meet(predicate: NamedNode) -> None:
            quads = self._learned(store.quads_for_pattern(None, predicate, None))
            if _are_categories(quad.object for quad in quads if quad.subject not in plumbing):
                self.vocabulary.categories.add(predicate)

        literals = self._sorted_out(simplified(store, plumbing), links, meet)
        for subject, quads in groupby(literals, attrgetter("subject")):
            if (entity := self.vocabulary.entities.add(subject)) in seen:
                scattered[entity] = subject
            else:
                seen.add(entity)
                self._describe(entity, list(quads), is_name, found)
        rows = found.rows()
        rows = rows.compress(~np.isin(rows[:, 0], [*scattered]), 0)
        rows = np.concatenate([rows, self.tokens_of(scattered.values(), 0)])
        return Contents.ordered(np.asarray(links).reshape(-1, 4), rows)

    def tokens_of(self, subjects: Iterable[NamedNode | BlankNode], new_from: int) -> Tokens:
        """Of these subjects' literals as they are now, and of the local names from one id on."""
        entities, is_name, found = self.vocabulary.entities, self._naming(), _TokenList()
        for subject in subjects:
            quads = self.snapshot.store.quads_for_pattern(subject, None, None)
            literals = self._sorted_out((quad for quad in quads if isinstance(quad.object, Literal)), array("i"))
            self._describe(entities.add(subject), list(literals), is_name, found)
        for entity, term in enumerate(entities.terms[new_from:], new_from):
            if isinstance(term, NamedNode):
                found.add(entity, LOCAL_NAME, tokens.of_local_name(term))
        return found.rows()

    def links(self, quads: Iterable[Quad]) -> Numbers:
        """[n, 4] of the quads whose object is an entity."""
        deque(self._sorted_out(quads, links := array("i")), 0)
        return np.asarray(links).reshape(-1, 4)

    def _learned(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        skipped = self.options.excluded | {REJECTED}
        return (quad for quad in quads if quad.graph_name not in skipped)

    def _sorted_out(
        self, quads: Iterable[Quad], links: array[int], meet: Callable[[NamedNode], None] = lambda predicate: None
    ) -> Iterator[Quad]:
        """Appends the links, and yields the quads with another literal. It `meet`s a literal's predicate first."""
        vocabulary, categories = self.vocabulary, self.vocabulary.categories.ids
        entity, predicate, graph = vocabulary.entities.add, vocabulary.predicates.add, vocabulary.graphs.add
        for quad in self._learned(quads):
            verb, object_ = quad.predicate, quad.object
            if isinstance(object_, Literal):
                meet(verb)
                if verb not in categories or len(object_.value) > LONGEST_CATEGORY:
                    yield quad
                    continue
            if not isinstance(object_, Triple):
                links.extend((entity(quad.subject), predicate(verb), entity(object_), graph(quad.graph_name)))  # type: ignore[arg-type]

    def _naming(self) -> Callable[[NamedNode], bool]:
        return cache(lambda predicate: bool(labels_of(self.snapshot, self.options.labels).rank(predicate)))

    def _describe(
        self, entity: int, quads: list[Quad], is_name: Callable[[NamedNode], bool], found: _TokenList
    ) -> None:
        """By all its literals."""
        vocabulary = self.vocabulary
        for predicate in filter(is_name, map(attrgetter("predicate"), quads)):
            vocabulary.names.add(predicate)
        for name, some in tokens_of_literals(quads, vocabulary):
            found.add(entity, vocabulary.graphs.add(name), some)
        for name, passage in passages(quads, vocabulary).items() if self.options.text_model else ():
            found.add(entity, vocabulary.graphs.add(name), [(PASSAGE, passage, "")])


def tokens_of_literals(
    quads: Iterable[Quad], vocabulary: Vocabulary
) -> Iterator[tuple[GraphName, Iterable[tokens.Token]]]:
    """Of one subject. Names come first, and languages in one order, so that all entities keep like tokens."""
    names = vocabulary.names.ids
    literals = [(quad.predicate, value, quad.graph_name) for quad in quads if isinstance(value := quad.object, Literal)]
    literals.sort(key=lambda row: (row[0] not in names, row[1].language or "", row[0].value, row[1].value[:100]))
    described_by = dict.fromkeys((predicate, graph) for predicate, _, graph in literals if predicate not in names)
    for predicate, graph in described_by:
        yield graph, [tokens.of_predicate(predicate)]
    for predicate, literal, graph in literals[:MOST_LITERALS]:
        yield graph, tokens.of_literal(predicate, literal, predicate in names)


def _are_categories(objects: Iterable[Any]) -> bool:
    values, uses = set(), 0
    for value in objects:
        if isinstance(value, Literal):
            values.add(value)
            uses += 1
            if len(values) > MOST_CATEGORIES or value.datatype in MEASURES or len(value.value) > LONGEST_CATEGORY:
                return False
    return uses >= USES * len(values) > 0
