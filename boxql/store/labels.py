"""Finds the labels of entities in the data. The search, the workbench and the evidence all take their names here."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache, cached_property
from itertools import islice
from statistics import median
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Store

from boxql.store.names import local_name
from boxql.store.snapshot import Snapshot
from boxql.store.terms import STRING
from boxql.store.verdicts import VERDICTS

Entity = NamedNode | BlankNode
Visible = Callable[[Entity | DefaultGraph], bool]

USUAL = (
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://xmlns.com/foaf/0.1/name",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
)
ALTERNATIVE = (
    "http://www.w3.org/2004/02/skos/core#altLabel",
    "http://schema.org/alternateName",
    "https://schema.org/alternateName",
    "http://purl.org/dc/terms/alternative",
    "http://www.w3.org/2004/02/skos/core#hiddenLabel",
)
SUB_PROPERTY = NamedNode("http://www.w3.org/2000/01/rdf-schema#subPropertyOf")
CALLED_NAME = re.compile("name|title|label", re.IGNORECASE)
CALLED_REMARK = re.compile("comment|description|definition|note|abstract", re.IGNORECASE)

# A property is judged on so many of its values. Oxigraph keeps short texts first, so they come from several places.
PLACES, VALUES_PER_PLACE = 5, 40
# Facts of a property that are counted, and facts of an entity that are searched for a label.
COUNTED, SEARCHED = 100_000, 1000
# A few values are distinct by chance.
FEWEST_VALUES = 5


class Tier(IntEnum):
    """Why a property counts as giving names. The first is the best."""

    CHOSEN = 0  # by --label
    USUAL = 1  # or a sub-property of one
    CALLED_SO = 2  # its values are like names, and it is called `name`, `title` or `label`
    CALLED_ALIKE = 3  # the same, but `fullName` or `booktitle`
    ALTERNATIVE = 4
    NAME_LIKE = 5  # by its values alone


class Rank(NamedTuple):
    tier: Tier
    order: float


class Label(NamedTuple):
    rank: Rank
    literal: Literal

    @property
    def text(self) -> str:
        return " ".join(self.literal.value.split())


def _is_data(graph: Entity | DefaultGraph) -> bool:
    return graph not in VERDICTS


class Labels:
    """The labels in one state of the store. A property is judged when it is first met."""

    def __init__(self, store: Store, chosen: Sequence[str] = ()) -> None:
        self._store, self._chosen = store, chosen
        self._judged: dict[NamedNode, Rank | None] = {}

    def best(self, entity: Entity, language: str = "en", visible: Visible = _is_data) -> Label | None:
        """Among proper names, one in this language comes first, then one in English or without a tag."""

        def merit(label: Label) -> tuple[Any, ...]:
            tier, tag = label.rank.tier, (label.literal.language or "en").partition("-")[0]
            return tier > Tier.CHOSEN, tier > Tier.CALLED_SO, tag != language, tag != "en", label.rank, label.text

        declared = [label for known in self._declared for label in self._read(entity, known, visible)]
        proper = [label for label in declared if label.rank.tier <= Tier.USUAL]
        return min(proper or [*declared, *self._read(entity, None, visible)], key=merit, default=None)

    def all(self, entity: Entity) -> list[Label]:
        return [*{label for known in (*self._declared, None) for label in self._read(entity, known, _is_data)}]

    def namesakes(self, entity: Entity, label: Label, visible: Visible = _is_data) -> list[Entity]:
        """Some of the other entities that have this label too."""
        forms = {label.literal, Literal(label.literal.value), Literal(label.literal.value, language="en")}
        quads = (quad for form in forms for quad in islice(self._store.quads_for_pattern(None, None, form), 20))
        return [
            quad.subject
            for quad in quads
            if isinstance(quad.subject, Entity) and quad.subject != entity and _is_data(quad.graph_name)
            if visible(quad.graph_name) and (rank := self.rank(quad.predicate))
            if rank.tier <= max(label.rank.tier, Tier.CALLED_SO)
        ]

    def rank(self, predicate: NamedNode) -> Rank | None:
        """None if the property gives no names."""
        if predicate not in self._judged:
            self._judged[predicate] = self._declared.get(predicate) or self._judge(predicate)
        return self._judged[predicate]

    def _read(self, entity: Entity, predicate: NamedNode | None, visible: Visible) -> Iterator[Label]:
        for quad in islice(self._store.quads_for_pattern(entity, predicate, None), SEARCHED):
            value, graph = quad.object, quad.graph_name
            is_text = isinstance(value, Literal) and value.value.strip() and (predicate or _is_string(value))
            if is_text and _is_data(graph) and visible(graph) and (rank := self.rank(quad.predicate)):
                yield Label(rank, value)  # type: ignore[arg-type]

    @cached_property
    def _declared(self) -> dict[NamedNode, Rank]:
        ranks: dict[NamedNode, Rank] = {}
        for tier, iris in ((Tier.CHOSEN, self._chosen), (Tier.USUAL, USUAL), (Tier.ALTERNATIVE, ALTERNATIVE)):
            for iri in iris:
                ranks.setdefault(NamedNode(iri), Rank(tier, len(ranks)))
        # Alternatives go first: SKOS makes them sub-properties of rdfs:label, and theirs are alternatives too.
        parents = list(ranks)
        while parents:
            parent = parents.pop()
            for quad in self._store.quads_for_pattern(None, SUB_PROPERTY, parent):
                if isinstance(quad.subject, NamedNode) and quad.subject not in ranks and _is_data(quad.graph_name):
                    ranks[quad.subject] = Rank(ranks[parent].tier, len(ranks))
                    parents.append(quad.subject)
        return ranks

    def _judge(self, predicate: NamedNode) -> Rank | None:
        """Whether its values are short, mostly distinct, and made of words. More distinct values rank higher."""
        called = local_name(predicate.value)
        hinted = CALLED_NAME.search(called)
        if not hinted and CALLED_REMARK.search(called):
            return None
        values = f"SELECT ?value {{ [] {predicate} ?value }}"
        ((count, distinct),) = self._select(
            f"SELECT (COUNT(*) AS ?all) (COUNT(DISTINCT ?value) AS ?distinct) {{ {{ {values} LIMIT {COUNTED} }} }}"
        )
        count, distinct = int(count.value), int(distinct.value)
        if distinct < (1 if hinted else FEWEST_VALUES) or distinct < (0.5 if hinted else 0.8) * count:
            return None
        offsets = range(0, count, max(count // PLACES, VALUES_PER_PLACE))
        sample = [row[0] for at in offsets for row in self._select(f"{values} OFFSET {at} LIMIT {VALUES_PER_PLACE}")]
        names = [value.value for value in sample if isinstance(value, Literal) and _is_wordy(value)]
        if len(names) < 0.7 * len(sample) or median(map(len, names)) > (150 if hinted else 60):
            return None
        tier = Tier.NAME_LIKE if not hinted else Tier.CALLED_SO if hinted[0] == called else Tier.CALLED_ALIKE
        return Rank(tier, -distinct * distinct / count)

    def _select(self, query: str) -> list[Any]:
        return list(self._store.query(query, use_default_graph_as_union=True))  # type: ignore[arg-type]


_known: WeakKeyDictionary[Snapshot, Callable[[tuple[str, ...]], Labels]] = WeakKeyDictionary()


def labels_of(snapshot: Snapshot, chosen: tuple[str, ...] = ()) -> Labels:
    """The same object for as long as the snapshot lives, so that each property is judged once."""
    if snapshot not in _known:
        store = snapshot.store
        _known[snapshot] = cache(lambda chosen: Labels(store, chosen))
    return _known[snapshot](chosen)


def _is_string(literal: Literal) -> bool:
    return bool(literal.language) or literal.datatype == STRING


def _is_wordy(literal: Literal) -> bool:
    """Not a number, a date, a hash, a web address or an e-mail address."""
    text = literal.value
    letters = sum(map(str.isalpha, text))
    return _is_string(literal) and letters > sum(map(str.isdigit, text)) and not re.search(r"://|\w@\w", text)
