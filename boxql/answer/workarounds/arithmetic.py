"""Arithmetic on integers and decimals that always has a result."""

import operator
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import groupby
from typing import Any

from lark import Token
from pyoxigraph import Literal, NamedNode, QuerySolutions, Store

from boxql import limits
from boxql.answer.dataset import Functions, Term
from boxql.answer.workarounds.rewriting import Rewriting, build
from boxql.errors import LimitExceeded
from boxql.grammar.tree import Node, Tree, children, find, tokens
from boxql.store.forms import EXACT_TYPE, WIDE, XSD

_COMPUTE = NamedNode("urn:boxql:compute")
_INTEGER, _DECIMAL, _DOUBLE = (NamedNode(XSD + name) for name in ("integer", "decimal", "double"))
_EXACT_TEXT = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
# Oxigraph keeps so many places of a decimal, and cuts off the rest.
_PLACES = 18
# Each level holds its operands twice, so those above this one are left to Python alone.
_DOUBLED_LEVELS = 3

_PRODUCTS = {"*": operator.mul, "/": operator.truediv}
_SUMS = {"+": operator.add, "-": operator.sub}
_TESTS: dict[str, Callable[[Any, Any], Any]] = {"=": operator.eq, "!=": operator.ne}
_TESTS |= {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_BY_PRECEDENCE = (_PRODUCTS, _SUMS, _TESTS)


def compute_exactly(query: Rewriting) -> None:
    """Oxigraph leaves a result unbound if it has over 18 places, as 10 / 3 * 1.1 has, or passes 64 bits.

    Where it does, Python computes it. Delete this once Oxigraph rounds decimals, and has integers of any size.
    """
    levels: dict[int, int] = {}
    for expression in query.find("expression"):
        rewritten: list[Node] = []
        for is_logic, run in groupby(expression.children, _is_logic):
            nodes = list(run)
            rewritten += nodes if is_logic else _mended(nodes, levels, query.meets_wide)
        expression.children = rewritten


def _is_logic(node: Node) -> bool:
    return node.data == "choices" if isinstance(node, Tree) else node in ("||", "&&") or node.type in ("NOT", "IN")


def _is_operator(node: Node) -> bool:
    return isinstance(node, Token) and node.type == "OPERATOR"


def _mended(nodes: list[Node], levels: dict[int, int], meets_wide: bool) -> list[Node]:
    operators = [str(node) for node in nodes if _is_operator(node)]
    if not operators:
        return nodes
    whole = Tree("operands", nodes)
    level = 1 + max((levels[id(inner)] for inner in _computed(whole)), default=0)
    is_wide = level > 1 or any(WIDE.search(token) for token in tokens(whole) if token.type in ("NUMBER", "STRING"))
    if set(operators) <= _TESTS.keys() and not (is_wide or meets_wide):
        return nodes
    if level > limits.NESTED_CALLS:
        raise LimitExceeded(f"Arithmetic is nested past the limit of {limits.NESTED_CALLS}. Name its parts with BIND")
    operands = ["," if _is_operator(node) else node for node in nodes]
    mended = build("computed", f"{_COMPUTE}('{' '.join(operators)}',", *operands, ")")
    # A pattern cannot stand twice, because of its blank nodes.
    if level <= _DOUBLED_LEVELS and not find(whole, "exists"):
        mended = build("computed", "COALESCE(", *nodes, ",", *mended.children, ")")
    levels[id(mended)] = level
    return [mended]


def _computed(tree: Tree) -> Iterator[Tree]:
    for inner in children(tree):
        yield from [inner] if inner.data == "computed" else _computed(inner)


def _compute(operators: Literal, *operands: Term) -> Term | None:
    values: list[Term | None] = [*operands]
    signs = operators.value.split()
    for group in _BY_PRECEDENCE:
        while (at := next((n for n, sign in enumerate(signs) if sign in group), None)) is not None:
            values[at : at + 2] = [calculate(signs.pop(at), values[at], values[at + 1])]
    return values[0]


def calculate(sign: str, left: Term | None, right: Term | None) -> Term | None:
    if not (isinstance(left, Literal) and isinstance(right, Literal)):
        return Literal((left == right) == (sign == "=")) if left and right and sign in ("=", "!=") else None
    if not (is_exact(left) and is_exact(right)):
        return _ask_oxigraph(sign, left, right)
    a, b = Fraction(Decimal(left.value)), Fraction(Decimal(right.value))
    if sign == "/" and not b:
        return None
    result = next(group[sign] for group in _BY_PRECEDENCE if sign in group)(a, b)
    if isinstance(result, bool):
        return Literal(result)
    is_negative, digits, _ = Decimal(int(result * 10**_PLACES)).as_tuple()
    text = f"{Decimal((is_negative, digits, -_PLACES)):f}".rstrip("0").rstrip(".")
    return Literal(text, datatype=_DECIMAL if sign == "/" or _DECIMAL in (left.datatype, right.datatype) else _INTEGER)


def is_exact(number: Literal) -> bool:
    is_well_formed = _EXACT_TEXT.fullmatch(number.value) and (number.datatype == _DECIMAL or "." not in number.value)
    return bool(is_well_formed and EXACT_TYPE.fullmatch(number.datatype.value))


def _ask_oxigraph(sign: str, *operands: Literal) -> Term | None:
    """For doubles, dates and all else that it gets right."""
    left, right = (
        Literal(each.value, datatype=_DOUBLE) if is_exact(each) and WIDE.search(each.value) else each
        for each in operands
    )
    solutions = _SCRATCH.query(f"SELECT ({left} {sign} {right} AS ?result) {{}}")
    assert isinstance(solutions, QuerySolutions)
    result: Term | None = next(solutions)[0]
    return result


_SCRATCH = Store()
FUNCTIONS: Functions = {_COMPUTE: _compute}
