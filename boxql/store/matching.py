"""Which blank node of a new reading of a graph is which of the stored ones.

Quads are lines of N-Quads here. Any one-to-one matching gives a right difference, and a good one gives a small one.
Nodes are coloured by their surroundings (colour refinement) and paired where the colours agree. Each pair leads to its
neighbours, and what is left goes to the node that shares the most with it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

# A literal is matched too, so that nothing inside it is taken for a label.
_LABEL = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(?<![^ ])(_:[^ ]+)')
# How many links away a colour still sees. Longer chains, such as lists, are followed from pair to pair.
ROUNDS = 8
# In a small graph it sees further, for as long as rounds times nodes stays below this. That takes about a second.
WORK = 300_000
# A trait that more unpaired nodes share says little, and comparing them all would take quadratic time.
COMMON = 50

# A quad's text without its labels, as a hash, and the nodes that stood in their places.
Edge = tuple[int, tuple[int, ...]]
Colours = list[int]


def has_blank(line: str) -> bool:
    return "_:" in line and any(_LABEL.findall(line))


def relabelled(new: Sequence[str], old: Sequence[str]) -> list[str]:
    """The new quads, with the old label on each blank node that is recognised. The two must share no label."""
    if not old or not new:
        return list(new)
    labels = _Matching(old, new).old_labels()
    return [_LABEL.sub(lambda found: labels.get(found[0], found[0]), line) for line in new]


class _Matching:
    """Nodes are numbered, the old ones first."""

    def __init__(self, old: Iterable[str], new: Iterable[str]) -> None:
        self._numbers: dict[str, int] = {}
        self._edges: list[list[Edge]] = []
        self._read(old)
        self._first_new = len(self._edges)
        self._read(new)
        self._colourings = self._refine()
        self._partner: dict[int, int] = {}

    def old_labels(self) -> dict[str, str]:
        # Pairs that leave no choice come first, so that no arbitrary one gets in their way.
        certain = [
            self._pair(olds[0], news[0])
            for colours in self._colourings
            for olds, news in self._classes(range(len(self._edges)), colours)
            if len(olds) == len(news) == 1
        ]
        self._spread(certain)
        for pair in self._alike(range(len(self._edges))):
            self._spread([pair])
        for pair in self._similar():
            self._spread([pair])
        labels = list(self._numbers)
        return {labels[new]: labels[old] for new, old in self._partner.items() if new >= self._first_new}

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            labels = filter(None, _LABEL.findall(line))
            nodes = tuple(self._numbers.setdefault(label, len(self._numbers)) for label in labels)
            edge = hash(_LABEL.sub(lambda found: "_:" if found[1] else found[0], line)), nodes
            self._edges += [[] for _ in range(len(self._numbers) - len(self._edges))]
            for node in set(nodes):
                self._edges[node].append(edge)

    def _refine(self) -> list[Colours]:
        """Colourings, from one that sees a node's whole component to one that sees only its own quads."""
        colours, classes, colourings = [0] * len(self._edges), 0, list[Colours]()
        for _ in range(max(ROUNDS, WORK // len(colours))):
            colours = [
                hash(tuple(sorted(hash((shape, *(n == node or colours[n] for n in nodes))) for shape, nodes in edges)))
                for node, edges in enumerate(self._edges)
            ]
            if classes == (classes := len(set(colours))):
                break
            if len(colourings) < ROUNDS:
                colourings.append(colours)
        whole = colours.copy()
        for component in self._components():
            together = hash(tuple(sorted(colours[node] for node in component)))
            for node in component:
                whole[node] = hash((together, colours[node]))
        return [whole, *reversed(colourings)]

    def _components(self) -> Iterator[list[int]]:
        seen: set[int] = set()
        for start in range(len(self._edges)):
            if start not in seen:
                seen.add(start)
                component = [start]
                for node in component:
                    reached = {other for _, nodes in self._edges[node] for other in nodes} - seen
                    seen |= reached
                    component += reached
                yield component

    def _pair(self, old: int, new: int) -> tuple[int, int]:
        self._partner[old], self._partner[new] = new, old
        return old, new

    def _classes(self, nodes: Iterable[int], colours: Colours) -> Iterable[tuple[list[int], list[int]]]:
        """For each colour, the old and the new nodes that have no partner yet."""
        classes: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for node in nodes:
            if node not in self._partner:
                classes[colours[node]][node >= self._first_new].append(node)
        return classes.values()

    def _alike(self, nodes: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Pairs nodes of one colour, the finest first. The caller may pair others between two steps."""
        for colours in self._colourings:
            for olds, news in self._classes(nodes, colours):
                for new in news:
                    while olds and olds[-1] in self._partner:
                        olds.pop()
                    if olds and new not in self._partner:
                        yield self._pair(olds.pop(), new)

    def _spread(self, pairs: list[tuple[int, int]]) -> None:
        """Pairs the neighbours of pairs, and theirs. A choice among several waits until nothing else is left."""
        choices: list[Iterator[tuple[int, int]]] = []
        while pairs or choices:
            if pairs:
                for nodes in self._neighbours(pairs.pop()):
                    free = [node for node in nodes if node not in self._partner]
                    if len(free) == 2 and free[0] < self._first_new <= free[1]:
                        pairs.append(self._pair(*free))
                    elif len(free) > 2:
                        choices.append(self._alike(free))
            elif chosen := next(choices[-1], None):
                pairs.append(chosen)
            else:
                choices.pop()

    def _neighbours(self, pair: tuple[int, int]) -> Iterable[list[int]]:
        """The unpaired neighbours of both nodes, old before new, grouped by how they are linked."""
        linked: dict[Hashable, list[int]] = defaultdict(list)
        for node in pair:
            for shape, nodes in self._edges[node]:
                for place, other in enumerate(nodes):
                    if other not in self._partner:
                        linked[shape, nodes.index(node), place].append(other)
        return linked.values()

    def _similar(self) -> Iterator[tuple[int, int]]:
        """Pairs each new node that is left with the old one that shares the most quads, the best matches first."""
        left = [node for node in range(len(self._edges)) if node not in self._partner]
        holders: dict[Hashable, list[int]] = defaultdict(list)
        candidates = []
        for node in left:
            if node < self._first_new:
                for trait in self._traits(node):
                    holders[trait].append(node)
            else:
                rare = (olds for trait in self._traits(node) if len(olds := holders.get(trait, [])) <= COMMON)
                shared = Counter(old for olds in rare for old in olds)
                candidates += [(-count, old, node) for old, count in shared.most_common(3)]
        for _, old, new in sorted(candidates):
            if old not in self._partner and new not in self._partner:
                yield self._pair(old, new)

    def _traits(self, node: int) -> set[Hashable]:
        """Its quads, in which a paired node stands as the old one of its pair."""
        return {
            (shape, *(min(n, self._partner[n]) if n in self._partner else -1 - (n == node) for n in nodes))
            for shape, nodes in self._edges[node]
        }
