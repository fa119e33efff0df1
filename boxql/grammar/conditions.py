"""Finds the exact patterns that are about one predicted variable alone. A search can test those as it goes."""

from collections.abc import Iterator, Set
from typing import NamedTuple

from boxql.grammar.pins import pins
from boxql.grammar.scope import ORDERED, binds, is_changing, mentions
from boxql.grammar.tree import Tree, children, find, group, make, position, word


class Condition(NamedTuple):
    """Elements that share no variable with the rest of their pattern but this one."""

    variable: str
    elements: list[Tree]

    @property
    def pattern(self) -> Tree:
        """A group in which an edge stands for the values to test."""
        return group([make("edge", word("VAR", self.variable)), *self.elements])

    @property
    def joins(self) -> bool:
        return any(element.data not in ("filter", *ORDERED) for element in self.elements)

    @property
    def lists(self) -> bool:
        """Whether it names the values, which are then meant as anchors."""
        return any(element.data == "values" for element in self.elements) or any(pins(group(self.elements)))


def conditions(pattern: Tree, late: Set[str]) -> list[Condition]:
    """Of a group with edges in it. The variables that are `late` get their values only after the search."""
    predicted, visible = binds(*find(pattern, "edge")), binds(pattern) | late
    parts: list[tuple[set[str], list[int]]] = []
    placed = list(exact_parts(pattern))
    for number, (_, element) in enumerate(placed):
        names, members = mentions(element) & visible, [number]
        for part in [part for part in parts if part[0] & names - predicted]:
            parts.remove(part)
            names, members = names | part[0], members + part[1]
        parts.append((names, sorted(members)))
    found: dict[str, list[Tree]] = {}
    for names, members in parts:
        if len(about := names & predicted) == 1 and not names & late:
            (variable,), some = about, [placed[number] for number in members]
            if all(parent is some[0][0] and _sees(parent, element, variable) for parent, element in some):
                found.setdefault(variable, []).extend(element for _, element in some)
    return [Condition(*entry) for entry in found.items()]


def exact_parts(pattern: Tree) -> Iterator[tuple[Tree, Tree]]:
    """The elements that hold no edge, each after its group."""
    for element in children(pattern):
        if not find(element, "edge"):
            yield pattern, element
        elif element.data == "group":
            yield from exact_parts(element)


def _sees(parent: Tree, element: Tree, variable: str) -> bool:
    """Whether an edge has bound the variable wherever the element looks at it, and it gives the same each time."""
    before = parent.children[: position(parent, element)] if element.data in ORDERED else parent.children
    return variable in binds(*find(make("group", *before), "edge")) and not is_changing(element)
