"""What a block asks of the model, and what it gets back."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from pyoxigraph import BlankNode, Literal, NamedNode, Triple, Variable

from boxql.grammar.dag import Branch

Entity = NamedNode | BlankNode | Literal


class Condition(Protocol):
    """What the values of one variable must meet besides the edges."""

    @property
    def allowed(self) -> Set[Entity] | None:
        """All that pass, and perhaps more, if they are known to be few."""

    @property
    def passed(self) -> Iterable[Entity]:
        """Those that have passed so far."""

    def passes(self, terms: Sequence[Entity]) -> list[bool]: ...

    def chances(self, terms: Sequence[Entity]) -> list[float]:
        """For terms that have passed, the chance that its predicted negations leave them standing."""

    def sentences(self, term: Entity) -> list[str]:
        """What that chance rests on."""


@dataclass(frozen=True)
class Question:
    """Asks for the bindings of `outputs` that satisfy some branch, but not by stored facts alone.

    Each row of `seeds` binds the variables `seeded`, which then act as anchors or predicates. Every output and seeded
    variable occurs in every branch. All other variables are existential. A free predicate ranges over all predicates,
    and a branch without an anchor starts from the entities of a predicate's domain.

    `conditions` are on existential variables. `screens` are on outputs, and only save work: rows may still fail them.
    So does `taken`, the values of an output with which no row is wanted.
    """

    branches: tuple[Branch, ...]
    outputs: tuple[Variable, ...]
    seeded: tuple[Variable, ...] = ()
    seeds: Sequence[tuple[Entity, ...]] = ((),)
    allowed: Mapping[Variable, Set[Entity]] = field(default_factory=dict)
    conditions: Mapping[Variable, Condition] = field(default_factory=dict)
    screens: Mapping[Variable, Condition] = field(default_factory=dict)
    taken: Mapping[Variable, Set[Entity]] = field(default_factory=dict)
    minimum: float = 0.0
    top: int | None = None
    per: Variable | None = None
    count_boxes: bool = False  # fill `Predictions.intersecting`, which costs a pass over all boxes


@dataclass(frozen=True)
class Witness:
    """Why a row was predicted: the facts that it assumes, and the stored facts that speak for it."""

    assumed: tuple[Triple, ...]
    stored: tuple[Triple, ...]
    text: str
    cases: tuple[str, ...] = ()  # each assumed fact in words, with its reasons


@dataclass(frozen=True)
class Predictions:
    """Rows by falling confidence. A witness costs a second search, so it is made on request, by row number."""

    rows: list[tuple[Entity, ...]]
    confidences: list[float]
    witness: Callable[[int], Witness]
    intersecting: int
