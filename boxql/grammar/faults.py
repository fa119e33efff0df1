"""Finds the usual faults of a query that Oxigraph has refused, since its own message often names none of them."""

from boxql.grammar.scope import aggregates, binds, columns
from boxql.grammar.tree import Tree, children, find, invalid, leaves, tokens


def check_variables(tree: Tree) -> None:
    for group in find(tree, "group"):
        _check_binds(group)
    for form in find(tree, "query", "subselect"):
        for select in children(form, "select"):
            _check_columns(form, select)
    for values in find(tree, "values"):
        _check_rows(values)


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
            raise invalid(row, f"this row has {terms} terms for {width} variables. UNDEF leaves one unbound")
