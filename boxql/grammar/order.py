"""Gives the rows of a query with blocks one order, so that pages are stable."""

from boxql.grammar.hint import Hint
from boxql.grammar.scope import aggregates, binds, columns
from boxql.grammar.tree import Tree, child, children, find, make, position, word


def order_by_confidence(query: Tree) -> None:
    """An outermost, ungrouped SELECT is ordered by its own ORDER BY, by falling confidence, then by its columns."""
    if not child(query, "select") or aggregates(query):
        return
    (where,) = children(query, "where")
    if not (order := child(query, "order_by")):
        order = make("order_by", word("ORDER", "ORDER BY"))
        query.children.insert(position(query, where) + 1, order)
    visible = binds(where)
    confidences = dict.fromkeys(Hint.of(block).confidence for block in find(where, "block"))
    keys = [f"DESC({name})" for name in confidences if name in visible]
    keys += [name for name in columns(query) if name not in confidences]
    order.children += [word("KEY", key) for key in keys or ["(1)"]]
