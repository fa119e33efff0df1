"""Orders the edges of a branch into steps, each a tree that the search can answer from what is bound so far."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from pyoxigraph import Variable

from boxql.embed.queries import Shape
from boxql.grammar.dag import Branch, Edge, Slot


@dataclass(frozen=True)
class Hop:
    """An edge, in the direction in which it is searched."""

    edge: Edge
    inverse: bool

    @property
    def source(self) -> Slot:
        return self.edge.object if self.inverse else self.edge.subject

    @property
    def target(self) -> Slot:
        return self.edge.subject if self.inverse else self.edge.object


@dataclass(frozen=True)
class Bind:
    """Finds values for a variable, from a tree whose leaves are bound. Hop i is edge i of the shape."""

    target: Variable
    shape: Shape
    hops: tuple[Hop, ...]


@dataclass(frozen=True)
class Check:
    """Scores a fact whose ends are both bound."""

    edge: Edge


@dataclass(frozen=True)
class Domain:
    """With no anchor to start from, binds the source of a hop to each entity that could have it."""

    source: Variable
    hop: Hop


Step = Bind | Check | Domain


def plan(branch: Branch, bound: Set[Variable], outputs: Set[Variable], preferred: Set[Variable]) -> Iterator[Step]:
    """Predicates must be bound. A variable that no step binds is inside a tree. Domains favour `preferred`."""
    edges, known = list(dict.fromkeys(branch)), set(bound)

    def free(slot: Slot) -> bool:
        return isinstance(slot, Variable) and slot not in known

    def into(slot: Slot) -> list[Hop]:
        return [hop for edge in edges for hop in (Hop(edge, False), Hop(edge, True)) if hop.target == slot]

    def behind(hop: Hop, seen: set[Slot]) -> list[Hop] | None:
        """The hop and all that lies behind it, if that is a tree of existential variables with bound leaves."""
        if not free(hop.source):
            return [hop]
        if hop.source in seen or hop.source in outputs:
            return None
        seen.add(hop.source)
        parts = [behind(earlier, seen) for earlier in into(hop.source) if earlier.edge != hop.edge]
        return [hop, *(h for part in parts for h in part or ())] if parts and None not in parts else None

    def tree(target: Variable) -> Bind:
        hops = [h for hop in into(target) for h in behind(hop, {target}) or ()]
        node = {target: 0} | {hop.source: number + 1 for number, hop in enumerate(hops)}
        return Bind(target, tuple(node[hop.target] for hop in hops), tuple(hops))

    while edges:
        ends = dict.fromkeys(end for edge in edges for end in (edge.subject, edge.object))
        trees = [step for end in ends if isinstance(end, Variable) and free(end) and (step := tree(end)).hops]
        if closed := next((edge for edge in edges if not free(edge.subject) and not free(edge.object)), None):
            edges.remove(closed)
            yield Check(closed)
        elif trees:
            step = max(trees, key=lambda step: (step.target in outputs, len(step.hops)))
            edges = [edge for edge in edges if edge not in {hop.edge for hop in step.hops}]
            known.add(step.target)
            yield step
        else:
            hops = [Hop(edge, inverse) for edge in edges for inverse in (False, True)]
            hop = max(hops, key=lambda hop: (hop.source in preferred, hop.source in outputs))
            assert isinstance(hop.source, Variable)
            known.add(hop.source)
            yield Domain(hop.source, hop)


def one_tree(branch: Branch, target: Variable) -> Bind | None:
    """The step that finds the target from the branch's constants, if one is all that it takes."""
    if any(isinstance(edge.predicate, Variable) for edge in branch):
        return None
    first, *later = plan(branch, set(), {target}, set())
    return first if isinstance(first, Bind) and first.target == target and not later else None
