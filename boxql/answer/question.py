"""What a block asks of the model, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field

from pyoxigraph import BlankNode, Literal, NamedNode, Triple, Variable

from boxql.grammar.dag import Branch

Entity = NamedNode | BlankNode | Literal


@dataclass(frozen=True)
class Question:
    """Asks for the bindings of `outputs` that satisfy some branch, but not by stored facts alone.

    Each row of `seeds` binds the variables `seeded`, which then act as anchors or predicates. Every output and seeded
    variable occurs in every branch. All other variables are existential. A free predicate ranges over all predicates,
    and a branch without an anchor starts from the entities of a predicate's domain.
    """

    branches: tuple[Branch, ...]
    outputs: tuple[Variable, ...]
    seeded: tuple[Variable, ...] = ()
    seeds: Sequence[tuple[Entity, ...]] = ((),)
    allowed: Mapping[Variable, Set[Entity]] = field(default_factory=dict)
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


@dataclass(frozen=True)
class Predictions:
    """Rows by falling confidence. A witness costs a second search, so it is made on request, by row number."""

    rows: list[tuple[Entity, ...]]
    confidences: list[float]
    witness: Callable[[int], Witness]
    intersecting: int
