"""What a user asks of a list, and what comes back. It imports no model, so that a server's front can carry both."""

from dataclasses import dataclass
from typing import NamedTuple

lazy from pyoxigraph import QueryResultsFormat, QuerySolutions, parse_query_results

from boxql import limits
from boxql.errors import InvalidInput

SUGGEST, AUDIT = "suggest", "audit"
TOP = 100
# The name of each list's bound on confidence, and its default. Beyond it, few rows are worth a curator's time.
BOUNDS = {SUGGEST: ("min", 0.1), AUDIT: ("max", 0.9)}
# By the name that users give it, the field of each filter.
FILTERS = {"predicate": "predicates", "class": "classes", "entity": "entities", "group": "groups"}


@dataclass(frozen=True)
class Listing:
    """A row must match one value of each filter that has any."""

    name: str
    bound: float
    top: int = TOP
    offset: int = 0
    predicates: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, number in ("top", self.top), ("offset", self.offset):
            if not (isinstance(number, int) and 0 <= number <= limits.ROWS):
                raise InvalidInput(f"{name} must be a whole number from 0 to {limits.ROWS:,}.")
        if not 0 <= self.bound <= 1:
            raise InvalidInput(f"{BOUNDS[self.name][0]} must be a number from 0 to 1.")


class Page(NamedTuple):
    tsv: bytes
    notices: tuple[str, ...]
    model: str

    def solutions(self) -> QuerySolutions:
        solutions = parse_query_results(self.tsv, QueryResultsFormat.TSV)
        assert isinstance(solutions, QuerySolutions)
        return solutions
