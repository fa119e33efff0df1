"""Runs the exact patterns around and inside a block, for the bindings that a search starts from or keeps to."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from math import prod

from boxql import limits
from boxql.answer.evaluator import Evaluator, Solution
from boxql.errors import LimitExceeded
from boxql.grammar.context import Section, elements_of, factors
from boxql.grammar.scope import binds
from boxql.grammar.translation import Dag, components, ends, has_constant
from boxql.grammar.tree import Replacements

# So many bindings cost less to fetch than a search does. Larger sets are fetched only once they are needed.
CHEAP = 256

# A variable with so few values is as good an anchor as a constant.
_FEW = 8


@dataclass(frozen=True)
class Table:
    """Values that some variables can have together. They are `listed` if the user wrote them out in VALUES."""

    variables: tuple[str, ...]
    rows: Sequence[Solution]
    listed: bool


@dataclass(frozen=True)
class _Factor:
    sections: list[Section]
    variables: Set[str]
    listed: Set[str]


@dataclass
class Anchors:
    """Every table holds all the values that a solution can have, and perhaps more."""

    evaluator: Evaluator
    sections: Sequence[Section]
    lowered: Replacements
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._factors = []
        for sections in factors(self.sections):
            elements = elements_of(sections)
            listed = binds(*(element for element in elements if element.data == "values"))
            self._factors.append(_Factor(sections, binds(*elements), listed))
        self.listed = {name for factor in self._factors for name in factor.listed}

    def seeds(self, dag: Dag, per: str | None) -> list[Table]:
        """The tables whose product the search starts from. It takes no more of them than it needs."""
        chosen: list[Table] = []
        free = set(dag.outputs)

        def choose(wanted: Set[str], limit: int = limits.ANCHORS) -> bool:
            if table := self.narrowest(wanted & free, free, limit):
                chosen.append(table)
                free.difference_update(table.variables)
            return bool(table)

        for predicate in sorted({str(edge.predicate) for branch in dag.branches for edge in branch}):
            choose({predicate})
        if per in free:
            choose({per})
        for part in (part for branch in dag.branches for part in components(branch)):
            wanted = ends(part).intersection(dag.outputs)
            if not has_constant(part) and wanted <= free and not choose(wanted):
                self._report_overflow(wanted, per)
        if not chosen and len(free) > 1:
            _ = choose(self.listed) or choose(free, _FEW)
        if prod(len(table.rows) for table in chosen) > limits.ANCHORS:
            raise _too_many(set(dag.outputs) - free)
        return chosen

    def singles(self, variables: Iterable[str], limit: int) -> list[Table]:
        """A table of its own for each of the variables that has no more than `limit` values, or has them listed."""
        tables = (
            self._table(factor, (name,), limits.ROWS if name in factor.listed else limit)
            for name in variables
            for factor in self._factors
            if name in factor.variables
        )
        return [table for table in tables if table and table.variables]

    def narrowest(self, wanted: Set[str], among: Set[str], limit: int) -> Table | None:
        """The best table that binds a `wanted` variable, together with as many `among` the others as it can."""
        for bound in sorted({min(CHEAP, limit), limit}):
            if tables := list(self._tables(wanted, among, bound, limit)):
                return min(tables, key=lambda table: (not table.listed, len(table.rows), table.variables))
        return None

    def _tables(self, wanted: Set[str], among: Set[str], bound: int, limit: int) -> Iterator[Table]:
        for factor in self._factors:
            if not wanted & factor.variables:
                continue
            joint = tuple(sorted(among & factor.variables))
            # Pairs are worth more than single values, which are a last resort.
            singles = [(name,) for name in sorted(wanted & factor.variables) if len(joint) > 1 and bound == limit]
            for variables in (joint, *singles):
                table = self._table(factor, variables, limit if factor.listed & wanted else bound)
                if table and not wanted.isdisjoint(table.variables):
                    yield table
                    break

    def _table(self, factor: _Factor, variables: tuple[str, ...], limit: int) -> Table | None:
        pattern = " ".join(section.text(self.lowered) for section in factor.sections)
        rows = self.evaluator.distinct(variables, pattern, limit + 1)
        if len(rows) > limit:
            return None
        # A variable that some solution leaves unbound can have any value.
        full = [column for column in range(len(variables)) if all(row[column] is not None for row in rows)]
        if len(full) < len(variables):
            rows = list(dict.fromkeys(tuple(row[column] for column in full) for row in rows))
        kept = tuple(variables[column] for column in full)
        return Table(kept, rows, not factor.listed.isdisjoint(kept))

    def _report_overflow(self, wanted: Set[str], per: str | None) -> None:
        """A list or PER is meant as anchors. A label pattern binds most of a graph, and is no reason to refuse."""
        for name in sorted(wanted):
            if any(self._table(f, (name,), limits.ANCHORS) is None for f in self._factors if name in f.variables):
                if name == per or name in self.listed:
                    raise _too_many({name})
                self.notices.append(
                    f"{name} has more values than the limit of {limits.ANCHORS} anchors, "
                    "so the search starts from the predicate's domain instead"
                )


def _too_many(variables: Set[str]) -> LimitExceeded:
    names = " and ".join(sorted(variables))
    return LimitExceeded(f"The values of {names} are past the limit of {limits.ANCHORS} anchors for one block")
