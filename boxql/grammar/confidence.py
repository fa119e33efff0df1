"""Follows a block's confidence outwards through its query, so that a guess never passes for a fact."""

from itertools import pairwise

from boxql.grammar.hint import Hint
from boxql.grammar.scope import ORDERED, columns, mentions
from boxql.grammar.tree import Path, Tree, body, child, children, find, tokens

# These only test their pattern: none of its variables comes out.
_NEGATIONS = ("exists", "minus")


def is_used(path: Path) -> bool:
    """Whether the query returns, tests or computes with the confidence of the block that `path` ends in."""
    name = Hint.of(path[-1]).confidence
    if name in mentions(body(path[-1])):
        return True
    for inner, outer in pairwise(reversed(path)):
        if outer.data in _NEGATIONS:
            return False
        users = children(outer, "filter", *ORDERED, "group_by", "having", "order_by", "construct", "insert")
        users += [alias for select in children(outer, "select") for alias in children(select, "alias")]
        if name in mentions(*(user for user in users if user is not inner)):
            return True
        if outer.data == "subselect" and name not in columns(outer):
            return False
    return bool(child(path[0], "select")) and name in columns(path[0])


def is_shown(path: Path) -> bool:
    """Whether the confidence itself, under any name, is a column of the result or stands in its template."""
    return bool(shown_as(path, Hint.of(path[-1]).confidence))


def shown_as(path: Path, variable: str) -> set[str]:
    """The names under which a variable of the block comes out of the query."""
    names = _renamed({variable}, find(path[-1], "bind"))
    for outer in reversed(path[:-1]):
        if outer.data in _NEGATIONS:
            return set()
        names = _renamed(names, children(outer, "bind"))
        if select := child(outer, "select"):
            names = _renamed(names, children(select, "alias")).intersection(columns(outer))
        elif templates := children(outer, "construct", "insert"):
            return names & mentions(*templates)
    return names if child(path[0], "select") else set()


def _renamed(names: set[str], assignments: list[Tree]) -> set[str]:
    """With the names that `?old AS ?new` gives them."""
    for assignment in assignments:
        old, *rest = tokens(children(assignment)[0])
        if not rest and old.value in names:
            names = names | mentions(assignment)
    return names
