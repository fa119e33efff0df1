"""What a source of evidence is. To add one, write it in this folder and list it in `sources.py`.

A source proposes candidates for a question, describes a fact by named features, and gives its reasons in words.
Features depend on the fact alone, never on the question that led to it. That is why a fact has one confidence.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from boxql.embed.compiled import compiled
from boxql.embed.graph import Flags, Floats, Graph, Ids, find_edge, slot_edges

if TYPE_CHECKING:
    from boxql.embed.evidence.material import Material

Records = NDArray[Any]
"""An array whose rows have named fields."""
Record = Any

NOBODY = -1
END = np.dtype([("entity", "i8"), ("relation", "i8"), ("hidden", "i8"), ("tied", "i8")])
"""One end of a fact: its entity, and the relation that leads to the other end.

The entity's link by that relation to the neighbour `hidden` is left out of the graph, and if `tied`, so are all its
other links to that neighbour. In an array of ends, rows 2i and 2i + 1 are the two ends of fact i.
"""


def ends_of(edges: Ids, hidden: Ids | int = NOBODY, tied: Flags | bool = False) -> Records:
    """`edges` [n, 3] are (source, relation, target). `hidden` [n, 2] is left out at the source and at the target."""
    ends = np.empty((len(edges), 2), END)
    ends["entity"], ends["relation"] = edges[:, ::2], edges[:, 1:2] ^ (0, 1)
    ends["hidden"], ends["tied"] = hidden, np.reshape(tied, (-1, 1))
    return ends.ravel()


@compiled
def is_hidden(end: Record, relation: int, neighbour: int) -> bool:
    hidden: bool = neighbour == end.hidden and (end.tied != 0 or relation == end.relation)
    return hidden


@compiled
def visible_size(graph: Graph, end: Record, slot: int, relation: int) -> int:
    """How many neighbours one of the entity's slots has, without the hidden one."""
    start, stop = slot_edges(graph, slot)
    if end.hidden != NOBODY and is_hidden(end, relation, end.hidden):
        return stop - start - (find_edge(graph, (start, stop), end.hidden) >= 0)
    return stop - start


class Proposals(NamedTuple):
    """Candidates that are not stored answers, in no order. A question's votes add up to at most 1."""

    entity: Ids  # [questions, k] padded with NOBODY
    vote: Floats  # [questions, k]


@dataclass(frozen=True)
class Name:
    """Stands in a phrase for what only the layer above can spell. A word is given with an entity that has it."""

    kind: Literal["entity", "predicate", "property", "word"]  # a property is a predicate used as a noun
    number: int
    entity: int = field(default=NOBODY, compare=False)


Phrase = tuple[Any, ...]
"""A sentence in pieces: text, and what the layer above spells, which is a `Name` or one of its own terms."""


@dataclass(frozen=True)
class Reason:
    supports: bool
    strength: float  # from 0 to 1: how often it holds, less some doubt
    text: Phrase
    rule: Phrase = ()  # the part that other facts with the same reason share
    facts: tuple[tuple[int, int, int], ...] = ()  # the stored facts that it rests on


class Source(Protocol):
    features: ClassVar[tuple[str, ...]]

    def __init__(self, material: Material) -> None: ...

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]: ...

    def describe(self, ends: Records) -> Floats:
        """[facts, features]"""

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        """Each with the number of its fact."""


def fields(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.float32) for name in names])


def of_both_ends(features: np.dtype[Any]) -> tuple[str, ...]:
    return tuple(f"{end}.{name}" for end in ("source", "target") for name in features.names or ())


def as_columns(records: Records, facts: int) -> Floats:
    return records.view(np.float32).reshape(facts, -1) if facts else np.empty((0, 0), np.float32)


def rescaled(amounts: Floats) -> Floats:
    """For counts and shares, so that the ranker can tell tiny ones apart, and also those near 1."""
    scaled: Floats = np.log(amounts + 1e-3) + 5 * np.minimum(amounts, 1)
    return scaled


def edge_phrase(source: str | Name, relation: int, target: str | Name) -> Phrase:
    """Subject, predicate and object, whichever way the edge runs."""
    subject, object_ = (target, source) if relation & 1 else (source, target)
    return subject, " ", Name("predicate", relation >> 1), " ", object_


def having(relation: int, other: Name | None = None) -> Phrase:
    """What several entities do: "have genre Drama", "are director of something"."""
    noun = Name("property", relation >> 1)
    if relation & 1:
        return "are ", noun, " of ", other or "something"
    return ("have ", noun, " ", other) if other else ("have some ", noun)


def listed(phrases: Iterable[Phrase], separator: str = ", ") -> Phrase:
    return tuple(part for phrase in phrases for part in (separator, *phrase))[1:]


def edge_fact(source: int, relation: int, target: int) -> tuple[int, int, int]:
    return (target, relation >> 1, source) if relation & 1 else (source, relation >> 1, target)
