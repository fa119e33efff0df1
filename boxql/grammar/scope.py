"""Which variables a piece of a query mentions and binds. A variable is its text, such as `?film`."""

from collections.abc import Iterable, Iterator
from itertools import count

from lark import Token

from boxql.grammar.tree import Node, Tree, body, child, children, find, has_keyword, leaves, tokens

ORDERED = ("optional", "minus", "bind", "lateral")
"""Elements of a group that act on what stands before them. Filters act on all of it, and the others are joined."""

_CHANGING = frozenset(["NOW", "RAND", "UUID", "STRUUID", "BNODE"])


def mentions(*nodes: Node, without: Tree | None = None) -> set[str]:
    """Variables and blank node labels that occur, but for those that a sub-SELECT hides."""
    found: set[str] = set()
    stack = list(nodes)
    while stack:
        node = stack.pop()
        if isinstance(node, Token):
            if node.type in ("VAR", "BLANK"):
                found.add(node.value)
        elif node.data == "subselect":
            found.update(columns(node))
        elif node is not without:
            stack += node.children
    return found


def binds(*elements: Tree) -> set[str]:
    """Variables that some solution may bind."""
    return {name for element in elements for name in _binds(element)}


def _binds(tree: Tree) -> Iterable[str]:
    match tree.data:
        case "triples" | "edge":
            return (token.value for token in tokens(tree) if token.type == "VAR")
        case "values" | "bind":
            return _variables(tree)
        case "filter" | "minus":
            return ()
        case "subselect":
            return columns(tree)
        case "hint":
            return (name for option in children(tree) if not has_keyword(option, "PER") for name in _variables(option))
        case "graph":
            return binds(body(tree)).union(_variables(tree))
        case "group" | "union" | "optional" | "lateral" | "service" | "block" | "where":
            return binds(*children(tree))
    raise ValueError(f"{tree.data} is no graph pattern")


def certain(*elements: Tree) -> set[str]:
    """Variables that every solution binds, as far as the text shows."""
    return {name for element in elements for name in _certain(element)}


def _certain(tree: Tree) -> Iterable[str]:
    match tree.data:
        case "triples" | "edge":
            return mentions(tree)
        case "values":
            return () if any(has_keyword(part, "UNDEF") for part in (tree, *children(tree))) else _variables(tree)
        case "group":
            return certain(*children(tree))
        case "union":
            return set.intersection(*map(certain, children(tree)))
        case "graph" | "lateral" | "block" | "where":
            return certain(body(tree))
        case "subselect":
            return certain(*children(tree, "where")).intersection(columns(tree))
    return ()


def leading(group: Tree) -> set[str]:
    """Variables that are bound before anything in the group depends on order. Fixing them first only selects rows."""
    found: set[str] = set()
    for element in children(group):
        if element.data in ORDERED:
            break
        found |= certain(element)
    return found


def names_an_end(group: Tree) -> bool:
    """Whether one of its own triples has an IRI for its subject or object."""
    for triples in children(group, "triples"):
        objects = (
            node for part in children(triples, "properties") for each in children(part) for node in each.children[1:]
        )
        if leaves(triples, "IRI") or any(getattr(node, "type", None) == "IRI" for node in objects):
            return True
    return False


def columns(form: Tree) -> list[str]:
    """What a SELECT or sub-SELECT returns."""
    (select,) = children(form, "select")
    if has_keyword(select, "STAR"):
        return sorted(binds(*children(form, "where", "values")))
    named = (node for node in select.children if isinstance(node, Token) or node.data == "alias")
    return [name for node in named for name in (mentions(node) if isinstance(node, Token) else _variables(node))]


def aliases(form: Tree) -> set[str]:
    """What a query or sub-SELECT binds with AS."""
    clauses = children(form, "select", "group_by")
    return {name for clause in clauses for alias in children(clause, "alias") for name in _variables(alias)}


def aggregates(form: Tree) -> bool:
    """Whether a query or sub-SELECT groups its own solutions."""
    return bool(child(form, "group_by")) or any(map(_has_aggregate, children(form, "select", "having", "order_by")))


def _has_aggregate(tree: Tree) -> bool:
    return tree.data == "aggregate" or (tree.data != "exists" and any(map(_has_aggregate, children(tree))))


def is_changing(tree: Tree) -> bool:
    """Whether it calls a function that gives another value each time."""
    calls = find(tree, "call", "constraint")
    return any(name.upper() in _CHANGING for call in calls for name in leaves(call, "FUNCTION"))


def unused(tree: Tree) -> Iterator[str]:
    """Variables that occur nowhere in the tree."""
    taken = {token.value for token in tokens(tree)}
    return (name for number in count(1) if (name := f"?_{number}") not in taken)


def _variables(tree: Tree) -> list[str]:
    return [token.value for token in leaves(tree, "VAR")]
