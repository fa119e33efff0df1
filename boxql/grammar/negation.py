"""`FILTER NOT EXISTS { APPROX { … } }` and `MINUS { APPROX { … } }` inside a block: "and probably not".

A row goes if the inner pattern is stored, as in an exact negation. So that is what the tree holds, with a mark on it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lark import Token

from boxql.grammar.hint import Hint, options
from boxql.grammar.scope import binds, certain, mentions, names_an_end
from boxql.grammar.tree import Path, Tree, body, children, find, has_keyword, invalid, paths, place, position, word

# The rules on the way from a block down to one that it may hold.
_WAY = re.compile(r"(?P<above>(?:group |union )+)(?:minus |filter constraint (?:expression )*exists )(?:group )*")
# A comment, so that the text differs from that of an exact negation and runs as one.
_MARK = "# APPROX\n"


class Negation(NamedTuple):
    """`path` leads to the MINUS or EXISTS. A row gives it the `shared` variables as they stand after `last`."""

    element: Tree
    path: Path
    shared: tuple[str, ...]
    last: Token
    as_minus: Tree | None  # the pattern of a NOT EXISTS that is the same, and quicker, as a MINUS


def mark_negations(tree: Tree) -> None:
    """No other block may stand inside a block."""
    for *above, block in paths(tree, "block"):
        if not (outer := [depth for depth, step in enumerate(above) if step.data == "block"]):
            continue
        if not (element := _negating(above[outer[-1] + 1 :])):
            raise invalid(
                block,
                f"a block cannot stand inside another block, here the one at {place(above[outer[-1]])}, unless it is "
                "all of a predicted negation of that block: FILTER NOT EXISTS { APPROX { ... } }, or with MINUS",
            )
        for value in options(block).values():
            raise invalid(value, "the APPROX of a predicted negation takes no option")
        block.data, block.children = "group", body(block).children
        element.children.insert(1, word("APPROX", _MARK, element))


def _negating(way: list[Tree]) -> Tree | None:
    """The FILTER or MINUS on the way down to a block, if all that it does is to negate that block."""
    if not (rules := _WAY.fullmatch("".join(f"{step.data} " for step in way))):
        return None
    element, *below = way[rules["above"].count(" ") :]
    return element if all(map(_only_negates, below)) else None


def _only_negates(step: Tree) -> bool:
    if step.data == "exists":
        return has_keyword(step, "NOT")
    return sum(node not in ("(", ")", "{", "}", ".") for node in step.children) == 1


def is_negation(element: Tree) -> bool:
    return element.data in ("filter", "minus") and has_keyword(element, "APPROX")


def negations(pattern: Tree) -> list[Negation]:
    """The predicted ones."""
    return [_negation(path) for path in paths(pattern, "filter", "minus") if is_negation(path[-1])]


def _negation(path: Path) -> Negation:
    *_, group, element = path
    if element.data == "minus":
        left = [other for other in children(group) if position(group, other) < position(group, element)]
        shared, last = binds(*left) & binds(body(element)), body(element).children[-1]
    else:
        path += paths(element, "exists")[0][1:]
        shared, last = binds(group) & mentions(element), group.children[-1]
    assert isinstance(last, Token)
    is_same = element.data == "filter" and set() < shared <= certain(group)
    return Negation(element, path, tuple(sorted(shared)), last, _chain(body(path[-1]), shared) if is_same else None)


def _chain(pattern: Tree, shared: set[str]) -> Tree | None:
    """Plain triples that lead from a constant through further variables. Oxigraph would walk them for every row."""
    if len(inner := children(pattern)) == 1 and inner[0].data == "group":
        return _chain(inner[0], shared)
    is_plain = all(element.data == "triples" for element in inner) and not find(pattern, "repeated")
    return pattern if is_plain and names_an_end(pattern) and mentions(pattern) > shared else None


def after_negations(block: Tree) -> Iterator[Tree]:
    """The BINDs and filters of a block that need its confidence, which is known only once its negations are."""
    group, derived = body(block), set(Hint.of(block).added)
    for element in sorted(children(group), key=lambda element: element.data == "filter"):
        if not (needed := mentions(element) & derived):
            continue
        if element.data not in ("bind", "filter") or any(map(is_negation, find(element, "filter"))):
            reason = f"beside a predicted negation, only a FILTER or BIND of the block itself can use {min(needed)}"
            raise invalid(element, f"{reason}. Move this out of the block")
        derived |= binds(element)
        yield element
