"""Telling whether two structures of blank nodes say the same. A structure is all quads that blank nodes connect."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, CanonicalizationAlgorithm, Dataset, NamedNode, Quad, Triple
from xxhash import xxh3_128_digest

from boxql.store.forms import as_stored


def count_structures(quads: Iterable[Quad]) -> Counter[bytes]:
    """How often each structure occurs, by its fingerprint."""
    return Counter(map(_by_value, structures(filter(has_blank_node, quads))))


def without_structures(quads: Iterable[Quad], held: Callable[[], Counter[bytes]]) -> Iterator[Quad]:
    """Leaves out as many copies of each structure as are held, and takes them off that count."""
    blank = []
    for quad in quads:
        if has_blank_node(quad):
            blank.append(quad)
        else:
            yield quad
    for structure in structures(blank):
        if held()[key := _by_value(structure)] > 0:
            held()[key] -= 1
        else:
            yield from structure


def has_blank_node(quad: Quad) -> bool:
    return "_:" in str(quad) and any(_blank_nodes(quad))


def structures(quads: Iterable[Quad]) -> Iterator[list[Quad]]:
    """Groups quads that each have a blank node."""
    around = defaultdict(list)
    for quad in quads:
        for node in _blank_nodes(quad):
            around[node].append(quad)
    while around:
        waiting, found = around.popitem()[1], dict[Quad, None]()
        while waiting:
            found[quad := waiting.pop()] = None
            waiting += (other for node in _blank_nodes(quad) for other in around.pop(node, ()))
        yield list(found)


def fingerprint(structure: Iterable[Quad]) -> bytes:
    """The same for two structures if, and only if, they differ in nothing but the labels of their blank nodes."""
    rest = Dataset(_folded(structure))
    rest.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return _digest(map(str, rest))


def _by_value(structure: list[Quad]) -> bytes:
    """The fingerprint that it has once it is stored."""
    return fingerprint(as_stored(structure))


def _folded(structure: Iterable[Quad]) -> Iterator[Quad]:
    """Turns each tree of blank nodes into one term, from the leaves up. Canonicalising a list takes cubic time."""
    about: dict[Any, list[Quad]] = defaultdict(list)
    uses: dict[BlankNode, list[Quad]] = defaultdict(list)
    for quad in structure:
        about[quad.subject].append(quad)
        for node in _blank_nodes((quad.object, quad.graph_name)):
            uses[node].append(quad)
    unfolded = Counter(quad.subject for quads in uses.values() for quad in quads)
    leaves = [node for node in uses if not unfolded[node]]
    trees: dict[Any, NamedNode] = {}
    twins = Counter[tuple[Any, ...]]()
    while leaves:
        link, *others = uses[node := leaves.pop()]
        if not others and link.object == node:
            own = about.pop(node, ())
            tree = _digest(f"{q.predicate} {trees.get(q.object, q.object)} {q.graph_name}" for q in own).hex()
            # Equal trees under one subject are numbered, or they would become one.
            twins[place := (link.subject, link.predicate, tree, link.graph_name)] += 1
            trees[node] = NamedNode(f"urn:boxql:tree:{tree}:{twins[place]}")
            unfolded[link.subject] -= 1
            if not unfolded[link.subject] and link.subject in uses:
                leaves.append(link.subject)  # type: ignore[arg-type]
    for quad in (quad for quads in about.values() for quad in quads):
        yield Quad(quad.subject, quad.predicate, trees.get(quad.object, quad.object), quad.graph_name)


def _digest(lines: Iterable[str]) -> bytes:
    return xxh3_128_digest("\n".join(sorted(lines)).encode())


def _blank_nodes(terms: Iterable[Any]) -> Iterator[BlankNode]:
    for term in terms:
        if isinstance(term, BlankNode):
            yield term
        elif isinstance(term, Triple):
            yield from _blank_nodes(term)
