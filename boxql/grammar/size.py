"""Refuses the shapes of text that crash or hang Oxigraph's parser."""

from boxql import limits
from boxql.errors import LimitExceeded
lazy from boxql.grammar.tree import Tree, children, leaves, place

_PATTERN_CHAINS = ("group", "union", "properties", "property", "collection", "alternatives", "sequence")
_CHAINS = frozenset([*_PATTERN_CHAINS, "select", "group_by", "having", "order_by", "expression"])
_LINKS = ("COMMA", "DOT", "OPERATOR", "SEMICOLON", "UNION")
# Oxigraph tries the longer form of these first, and starts again if it fails.
_LONGEST_FORMS = {"SUBSTR": 3, "REGEX": 3, "REPLACE": 4}


def is_small(text: str) -> bool:
    """Whether the text has too few characters and brackets to reach any limit."""
    calls = text.count("(")
    return (
        len(text) <= limits.CHAIN
        and calls <= limits.NESTED_CALLS
        and calls + text.count("{") + text.count("[") + text.count("<<") <= limits.NESTING
    )


def check_size(tree: Tree, chain: int = 0, calls: int = 0) -> None:
    if tree.data in _CHAINS:
        chain += len(tree.children) - sum(len(leaves(tree, link)) for link in _LINKS)
    if chain > limits.CHAIN:
        raise LimitExceeded(f"More parts follow each other at {place(tree)} than the limit of {limits.CHAIN}")
    calls += _is_parsed_twice(tree)
    if calls > limits.NESTED_CALLS:
        raise LimitExceeded(f"Calls at {place(tree)} are nested past the limit of {limits.NESTED_CALLS}")
    for subtree in children(tree):
        if subtree.data not in ("insert_data", "delete_data", "values"):
            check_size(subtree, chain, calls)


def _is_parsed_twice(tree: Tree) -> bool:
    if tree.data not in ("call", "constraint", "expression"):
        return tree.data == "aggregate"
    if tree.data == "expression":
        return bool(leaves(tree, "BANG"))
    shortened = (len(children(tree)) < _LONGEST_FORMS.get(name.upper(), 0) for name in leaves(tree, "FUNCTION"))
    return bool(leaves(tree, "IRI")) or any(shortened)
