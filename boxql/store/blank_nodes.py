"""Which blank nodes of a file that is loaded again the store already has.

A structure is all quads that blank nodes connect. It is held if the store has an equal one, or one that it has grown
from. Any other is new: two nodes that differ in a value may be two things, and must not become one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from pyoxigraph import BlankNode, CanonicalizationAlgorithm, Dataset, NamedNode, Quad, RdfFormat, Triple, parse
from xxhash import xxh3_128_digest

from boxql.store.forms import as_stored
from boxql.store.matching import has_blank, relabelled

Structure = list[Quad]


class Held:
    """Structures of a store. Each stands for one of a file, once."""

    def __init__(self, quads: Iterable[Quad]) -> None:
        self._structures: dict[bytes, list[Structure]] = defaultdict(list)
        for structure in _structures(quad for quad in quads if has_blank(str(quad))):
            self._structures[_fingerprint(structure)].append(structure)

    def claim(self, quads: Iterable[Quad]) -> list[Structure]:
        """Takes out the structures that equal those of the quads, and returns those that found none."""
        missing = []
        for structure in _structures(quad for quad in quads if has_blank(str(quad))):
            if equal := self._structures.get(_fingerprint(structure)):
                equal.pop()
            else:
                missing.append(structure)
        return missing

    def grown(self, new: list[Structure]) -> Iterator[Quad]:
        """The quads of new structures. One that includes a held one takes its blank nodes."""
        old = [structure for equal in self._structures.values() for structure in equal]
        holder = {node: structure for structure in old for quad in structure for node in _blank_nodes(quad)}
        lines = relabelled([*map(str, chain(*new))], [*map(str, chain(*old))])
        renamed = parse("".join(f"{line} .\n" for line in lines), RdfFormat.N_QUADS)
        for structure in new:
            quads = list(islice(renamed, len(structure)))
            earlier = {id(holder[n]): holder[n] for quad in quads for n in _blank_nodes(quad) if n in holder}
            yield from quads if set(quads).issuperset(chain(*earlier.values())) else structure


def not_held(quads: Iterable[Quad], held: Callable[[], Held]) -> Iterator[Quad]:
    """Leaves out the structures that are held. `held` is called only if there is a blank node."""
    blank = []
    for quad in quads:
        if has_blank(str(quad)):
            blank.append(quad)
        else:
            yield quad
    if blank and (missing := held().claim(blank)):
        yield from held().grown(missing)


def _structures(quads: Iterable[Quad]) -> Iterator[Structure]:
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


def _fingerprint(structure: Structure) -> bytes:
    """The same for two structures if, and only if, they are stored alike but for the labels of their blank nodes."""
    rest = Dataset(_folded(as_stored(structure)))
    rest.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return _digest(map(str, rest))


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
