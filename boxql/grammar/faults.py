"""Finds the usual faults of a query that Oxigraph has refused, since its own message often names none of them."""

import re

from boxql.grammar.scope import aggregates, binds, columns
from boxql.grammar.tree import Tree, body, children, find, invalid, leaves, paths, tokens

_ESCAPES = re.compile(r"""(?:[^\\]|\\[tbnrf"'\\]|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8})*""")


def find_fault(tree: Tree) -> None:
    """Raises the first one that it knows."""
    _check_tokens(tree)
    _check_labels(tree)
    for construct in children(tree, "construct"):
        patterns = (
            part for where in children(tree, "where") for part in children(body(where)) if part.data != "triples"
        )
        if not children(construct) and (other := next(patterns, None)):
            raise invalid(other, "CONSTRUCT WHERE takes only triples. Write out the template: CONSTRUCT { ... } WHERE")
    for group in find(tree, "group"):
        _check_binds(group)
    for form in find(tree, "query", "subselect"):
        for select in children(form, "select"):
            _check_columns(form, select)
    for values in find(tree, "values"):
        _check_rows(values)


def _check_tokens(tree: Tree) -> None:
    for token in tokens(tree):
        if token.type == "STRING" and not _ESCAPES.fullmatch(token):
            raise invalid(token, "this string has an unknown escape. Write \\\\ for a backslash")
    for number in (number for clause in find(tree, "slice") for number in leaves(clause, "NUMBER")):
        if not number.isdigit():
            raise invalid(number, "LIMIT and OFFSET need a whole number from 0 up")


def _check_labels(tree: Tree) -> None:
    homes: dict[str, Tree] = {}
    for *_, home, triples in paths(tree, "triples"):
        for label in (token for token in tokens(triples) if token.type == "BLANK" and home.data == "group"):
            if homes.setdefault(label.value, home) is not home:
                raise invalid(label, f"{label} is also used in another group. Use a variable")


def _check_binds(group: Tree) -> None:
    bound: set[str] = set()
    for element in children(group):
        if element.data == "bind" and (name := leaves(element, "VAR")[0]).value in bound:
            raise invalid(name, f"BIND needs a new variable, and {name} is bound before it")
        bound |= binds(element)


def _check_columns(form: Tree, select: Tree) -> None:
    visible = binds(*children(form, "where", "values"))
    if aggregates(form):
        for star in leaves(select, "STAR"):
            raise invalid(star, "SELECT * cannot be used with GROUP BY or an aggregate")
        keys = (token.value for grouping in children(form, "group_by") for token in tokens(grouping))
        visible = {*keys, *binds(*children(form, "values"))}
        for name in leaves(select, "VAR"):
            if name.value not in visible:
                raise invalid(name, f"{name} must be in GROUP BY or inside an aggregate")
    for alias in children(select, "alias"):
        if (name := leaves(alias, "VAR")[0]).value in visible:
            raise invalid(name, f"AS needs a new variable, and {name} is bound already")
    names = columns(form)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise invalid(select, f"{repeated[0]} is selected twice")


def _check_rows(values: Tree) -> None:
    for row in children(values, "row"):
        width, terms = len(leaves(values, "VAR")), len(row.children) - 2
        if terms != width:
            raise invalid(
                row, f"this row needs {width} terms, one for each variable, and has {terms}. UNDEF is one too"
            )
