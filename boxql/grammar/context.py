"""A block's context: the exact patterns around it, which supply anchors and decide which rows count."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

from boxql.grammar.pins import pins
from boxql.grammar.scope import ORDERED, aggregates, binds, certain, columns, is_changing, mentions
from boxql.grammar.tree import Path, Replacements, Tree, body, children, find, group, position, write


@dataclass(frozen=True)
class Section:
    """Elements of one group that can be run on their own, and the GRAPH name that they stand under."""

    graph: str | None
    elements: Sequence[Tree]

    def text(self, replacing: Replacements) -> str:
        return in_graph(self.graph, write(group(self.elements), replacing=replacing))


@dataclass(frozen=True)
class Context:
    """`given` runs without the block. `around` holds the block, and with `filters` tells which of its rows match."""

    given: list[Section]
    around: list[Section]
    filters: list[Tree]

    def others(self, block: Tree) -> list[Tree]:
        """The elements that a row of the block has to match."""
        return [element for element in elements_of(self.around) if element is not block] + self.filters

    def is_one_table(self, block: Tree) -> bool:
        """Whether `given` is in one piece and lacks nothing, so that its solutions alone tell which rows match."""
        given = {id(element) for element in elements_of(self.given)}
        return all(id(element) in given for element in self.others(block)) and len(factors(self.given)) == 1


def elements_of(sections: Iterable[Section]) -> list[Tree]:
    return [element for section in sections for element in section.elements]


def in_graph(graph: str | None, pattern: str) -> str:
    return f"GRAPH {graph} {pattern}" if graph else pattern


def active_graph(path: Path) -> str | None:
    """The IRI or variable of the innermost GRAPH on the way."""
    return next((write(step.children[1]) for step in reversed(path) if step.data == "graph"), None)


def context(path: Path, lowered: Replacements) -> Context:
    """The context of the block that `path` ends in, given the blocks that are `lowered` already."""
    *_, home, block = path

    def waits(element: Tree) -> bool:
        return is_changing(element) or any(id(inner) not in lowered for inner in find(element, "block"))

    outer, graph = _seen_from_outside(path[:-1]), active_graph(path)
    sections = list(_enclosing(path[:-1], waits))
    without, _ = settle(children(home), waits, *outer)
    around, pending = settle(children(home), lambda element: element is not block and waits(element), *outer)
    supplied = binds(*elements_of(sections))
    filters = [
        condition
        for condition in children(home, "filter")
        if set() < mentions(condition) & pending <= supplied
        and not waits(condition)
        and not (graph and find(condition, "exists"))
    ]
    if not any(element is block for element in around):
        around = [block]
    # What only adds to rows rejects none, unless something later looks at what it added.
    while not (supplied or filters) and around[-1].data in ("optional", "bind"):
        around.pop()
    pinned = Section(None, list(pins(home, body(block))))
    return Context([*sections, Section(graph, without), pinned], [*sections, Section(graph, around)], filters)


def remainder_sections(remainder: Tree, graph: str | None, added: Iterable[str]) -> Iterator[Section]:
    """What stays exact inside a block and can be run before its edges are predicted."""

    def waits(element: Tree) -> bool:
        return is_changing(element) or bool(find(element, "edge"))

    yield Section(graph, settle(children(remainder), waits, set(added))[0])
    for inner in children(remainder, "group"):
        if find(inner, "edge"):
            yield from remainder_sections(inner, graph, added)


def settle(
    elements: Sequence[Tree], waits: Callable[[Tree], bool], outer: Set[str], for_filters: Set[str] = frozenset()
) -> tuple[list[Tree], set[str]]:
    """The elements that depend neither on one that waits nor on an `outer` variable, and the variables left pending.

    Leaving the others out can only add solutions. The variables `for_filters` are outer ones that only filters see.
    """
    kept: list[Tree] = []
    bound: set[str] = set()
    pending = set(outer)
    for element in sorted(elements, key=lambda element: element.data == "filter"):
        if element.data == "filter":
            pending |= for_filters - bound
        if element.data in (*ORDERED, "filter"):
            needs = mentions(element) & pending
        else:
            needs = mentions(element) & outer - certain(element) if element.data not in ("values", "block") else set()
        if needs or waits(element):
            pending |= binds(element) - bound
        else:
            kept.append(element)
            bound |= certain(element)
            pending -= bound
    return kept, pending


def outer_variables(path: Path, bound_by: Callable[..., set[str]] = binds) -> set[str]:
    """What the left sides of the OPTIONAL and EXISTS on the way bind, but for what a sub-SELECT keeps out."""
    found: set[str] = set()
    for parent, step in pairwise(path):
        if step.data == "subselect":
            found.intersection_update(columns(step))
        elif step.data != "minus":
            found |= bound_by(*_left_side(parent, step))
    return found


def _seen_from_outside(path: Path) -> tuple[set[str], set[str]]:
    """Outer variables for all elements, as in EXISTS, and for filters alone, as in OPTIONAL."""
    outer = outer_variables(path)
    return outer if any(step.data == "exists" for step in path) else set(), outer


def _left_side(parent: Tree, step: Tree) -> list[Tree]:
    if parent.data == "group" and step.data in ORDERED:
        return [left for left in children(parent) if position(parent, left) < position(parent, step)]
    if parent.data == "group" and step.data == "filter":
        return children(parent)
    return [body(where) for where in children(parent, "where") if step is not where]


def _enclosing(path: Path, waits: Callable[[Tree], bool]) -> Iterator[Section]:
    # An OPTIONAL or a negation decides on all its rows, so what is joined further out cannot select by these variables.
    loose: set[str] = set()
    direct = True
    for depth in range(len(path) - 2, -1, -1):
        parent, step = path[depth : depth + 2]
        if parent.data in ("query", "subselect"):
            trailing = children(parent, "values") if direct and not aggregates(parent) else []
            elements = trailing if step.data == "where" else _left_side(parent, step)
            usable = (element for element in elements if not waits(element) and not mentions(element) & loose)
            yield Section(active_graph(path[:depth]), list(usable))
            return
        if parent.data != "group":
            continue
        joined = step.data not in (*ORDERED, "filter")
        if joined or step.data == "minus":
            direct = False
        else:
            hidden = set() if step.data in ("filter", "bind") else loose
            beside = [*_left_side(parent, step), *children(parent, "filter")]
            usable_ids = {id(element) for element in beside if not waits(element) and not mentions(element) & hidden}
            kept, _ = settle(children(parent), _not_among(usable_ids), *_seen_from_outside(path[: depth + 1]))
            yield Section(active_graph(path[:depth]), kept)
        if not joined:
            loose |= mentions(step) - certain(*_left_side(parent, step))


def _not_among(ids: Set[int]) -> Callable[[Tree], bool]:
    return lambda element: id(element) not in ids


def factors(sections: Iterable[Section]) -> list[list[Section]]:
    """Splits sections into parts that share no variable, so that no cross product of them is ever run."""
    sections = list(sections)
    elements = elements_of(sections)
    parts: list[tuple[set[str], set[int]]] = []
    for element in elements:
        if element.data != "filter":
            names, ids = mentions(element), {id(element)}
            for part in [part for part in parts if part[0] & names]:
                parts.remove(part)
                names, ids = names | part[0], ids | part[1]
            parts.append((names, ids))
    for condition in (element for element in elements if element.data == "filter"):
        touched = [ids for names, ids in parts if names & mentions(condition)]
        if len(touched) == 1:
            touched[0].add(id(condition))
    return [
        [
            Section(section.graph, chosen)
            for section in sections
            if (chosen := [element for element in section.elements if id(element) in ids])
        ]
        for _, ids in parts
    ]
