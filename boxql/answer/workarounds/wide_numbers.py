"""Stored numbers past 64 bits or 18 places, which Oxigraph takes for no numbers. Delete this once it holds them."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial, reduce
from typing import Any

from lark import Token
from pyoxigraph import Literal, NamedNode

from boxql.answer.dataset import Aggregates, Functions, Term
from boxql.answer.workarounds.arithmetic import calculate, is_exact
from boxql.answer.workarounds.rewriting import Rewriting, become, build, copy
from boxql.grammar.tree import Node, Tree, children, find, has_keyword, leaves
from boxql.store.forms import WIDE, XSD

_NEAREST = NamedNode("urn:boxql:nearest")
_OF_NUMBERS = {"ABS", "CEIL", "FLOOR", "ROUND", "ISNUMERIC"}
_OF_NUMBERS |= {f"<{XSD}{name}>".upper() for name in ("integer", "decimal", "float", "double", "boolean")}
# Oxigraph's decimals end a little above this.
_LARGEST_DECIMAL = 10**20


def take_as_numbers(query: Rewriting) -> None:
    """Aggregates are exact, as operators are. A function and ORDER BY get the nearest number that Oxigraph holds."""
    if not query.meets_wide:
        return
    for call in query.find("call", "constraint"):
        if isinstance(name := call.children[0], Token) and name.value.upper() in _OF_NUMBERS:
            for argument in children(call):
                become(argument, build("expression", _nearest(copy(argument))))
    for order in query.find("order_by"):
        keys: list[Node] = []
        for last, key in zip(order.children[1:], order.children[2:], strict=False):
            if isinstance(key, Tree) or key.type == "VAR":
                # The key itself comes second, and orders those with the same nearest number.
                direction = [last] if isinstance(last, Token) and last.type in ("ASC", "DESC") else []
                keys += (
                    [] if find(Tree("key", [key]), "exists") else [*direction, build("key", "(", _nearest(key), ")")]
                )
                keys += [*direction, key]
        order.children[2:] = keys
    # The rewrites before this one may have put an aggregate in two places.
    for aggregate in {id(each): each for each in query.find("aggregate")}.values():
        kind = leaves(aggregate, "AGGREGATE")[0].lower()
        if kind in _RESULTS and not find(aggregate, "exists"):
            exact = f"COALESCE({_aggregate_name(kind, has_keyword(aggregate, 'DISTINCT'))}("
            become(aggregate, build("call", exact, *children(aggregate), "),", copy(aggregate), ")"))


def _aggregate_name(kind: str, is_distinct: bool) -> NamedNode:
    """Oxigraph takes no DISTINCT in a call of a custom aggregate."""
    return NamedNode(f"urn:boxql:{kind}{'-distinct' * is_distinct}")


def _nearest(value: Node) -> Tree:
    return build("nearest", f"{_NEAREST}(", value, ")")


def _is_wide(term: Term) -> bool:
    return isinstance(term, Literal) and is_exact(term) and bool(WIDE.search(term.value))


def _narrowed(term: Term) -> Term:
    if not (isinstance(term, Literal) and _is_wide(term)) or (
        "." not in term.value and abs(Decimal(term.value)) < 2**63
    ):
        return term
    if abs(Decimal(term.value)) >= _LARGEST_DECIMAL:
        return Literal(term.value, datatype=NamedNode(f"{XSD}double"))
    return calculate("/", term, Literal(1)) or term


class _Aggregate:
    """Unbound unless it meets a wide number, and then Oxigraph's own result counts."""

    def __init__(self, result: Callable[[list[Any]], Term | None], is_distinct: bool) -> None:
        self._result, self._is_distinct, self._values = result, is_distinct, list[Term]()
        self.accumulate = self._values.append

    def finish(self) -> Term | None:
        values = [*dict.fromkeys(self._values)] if self._is_distinct else self._values
        return self._result(values) if any(map(_is_wide, values)) else None


def _sum(values: list[Any]) -> Any:
    return reduce(partial(calculate, "+"), values)


def _first(sign: str, values: list[Term]) -> Term | None:
    best = values[0]
    for value in values[1:]:
        if not isinstance(is_better := calculate(sign, value, best), Literal):
            return None
        best = value if is_better == Literal(True) else best
    return best


_RESULTS: dict[str, Callable[[list[Any]], Term | None]] = {
    "sum": _sum,
    "avg": lambda values: calculate("/", _sum(values), Literal(len(values))),
    "min": partial(_first, "<"),
    "max": partial(_first, ">"),
}
FUNCTIONS: Functions = {_NEAREST: _narrowed}
AGGREGATES: Aggregates = {
    _aggregate_name(kind, is_distinct): partial(_Aggregate, result, is_distinct)
    for kind, result in _RESULTS.items()
    for is_distinct in (False, True)
}
