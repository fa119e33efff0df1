"""Gives the rows of a query with blocks one order, so that pages are stable."""

from boxql.grammar.hint import Hint
from boxql.grammar.scope import aggregates, binds, columns
from boxql.grammar.tree import Tree, child, children, find, make, position, word


def order_by_confidence(query: Tree) -> None:
    """An outermost, ungrouped SELECT is ordered by its own ORDER BY, by falling confidence, then by its columns."""
    if not child(query, "select") or aggregates(query):
        return
    (where,) = children(query, "where")
    visible = binds(where)
    named = dict.fromkeys(Hint.of(block).confidence for block in find(where, "block"))
    confidences = [name for name in named if name in visible]
    others = [name for name in columns(query) if name not in confidences]
    keys = [f"DESC({name})" for name in confidences]
    keys += [_quick_key(name, confidences[0]) for name in others if confidences]
    if not (order := child(query, "order_by")):
        order = make("order_by", word("ORDER", "ORDER BY"))
        query.children.insert(position(query, where) + 1, order)
    order.children += [word("KEY", key) for key in [*keys, *others] or ["(1)"]]


def _quick_key(column: str, confidence: str) -> str:
    """Sorts as the column does, but several times faster among the stored rows, which all tie on their confidence.

    Oxigraph reads a stored IRI from the disk for every comparison, and keeps one that is not stored in memory.
    No character of an IRI is below `!`, so the longer IRIs are in the same order.
    """
    longer = f'COALESCE(IRI(CONCAT(STR({column}), "!")), {column})'
    return f"IF({confidence} < 1, 0, IF(isIRI({column}), {longer}, {column}))"
