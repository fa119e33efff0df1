"""Takes triple patterns apart, down to single triples in which every blank node is a variable."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from lark import Token
from pyoxigraph import NamedNode

from boxql.answer.workarounds.rewriting import Rewriting, become, build
from boxql.grammar.tree import Node, Path, Tree, body, child, children, find, group, leaves, make, named, tokens, word

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_TYPE, _FIRST, _REST, _NIL, _REIFIES = (
    word("IRI", f"<{_RDF}{name}>") for name in ("type", "first", "rest", "nil", "reifies")
)

# Says whether a triple, or a single node, is in some graph that is not hidden.
IS_VISIBLE = NamedNode("urn:boxql:visible")


def expand_triples(query: Rewriting) -> None:
    """`match_once` needs the single triples. On the way, this mends four things:

    - `COUNT(DISTINCT *)` takes blank nodes for variables. Delete `counts_all` once it leaves them out.
    - Oxigraph gives one solution for `:p|:q` where both match. Delete `_choices` once it gives two.
    - A path of length zero misses a constant that is not in the graph. Delete `_or_itself` once pyoxigraph has the
      change "Fix ZeroOr... property path evaluation" (oxigraph #1815).
    - A union of all graphs but a few can only be given as a list, of which Oxigraph tries each graph for each look-up.
      Delete `_screened` once it can leave graphs out of its union.
    """
    if children(query.tree, "describe"):  # Its descriptions, like a closure, are beyond the reach of a rewrite.
        query.closures.add(None)
    found = query.paths("triples")
    counts_all = any(leaves(count, "DISTINCT") and leaves(count, "STAR") for count in query.find("aggregate"))
    if not (query.is_merged or counts_all or query.find("alternatives", "negated", "repeated")):
        return
    for construct in children(query.tree, "construct"):
        if not children(construct):
            template = query.text(body(children(query.tree, "where")[0]))
            construct.children.append(word("TEXT", template))
    labels: dict[str, Node] = defaultdict(query.variable)
    for path in reversed(found):
        become(path[-1], group(_Expansion(query, labels, path).of(path[-1])))


class _Expansion:
    def __init__(self, query: Rewriting, labels: dict[str, Node], path: Path) -> None:
        self._query, self._labels = query, labels
        self._graph = next((step.children[1] for step in reversed(path) if step.data == "graph"), None)
        self._elements: list[Tree] = []

    def of(self, triples: Tree) -> list[Tree]:
        self._describe(self._term(triples.children[0]), child(triples, "properties"))
        return self._elements

    def _describe(self, subject: Node, properties: Tree | None) -> Node:
        for verb, *objects in (each.children for each in children(properties)) if properties else ():
            for target in objects[::2]:
                is_annotated = isinstance(target, Tree) and target.data == "annotated"
                first, *annotations = target.children if isinstance(target, Tree) and is_annotated else [target]
                end = self._term(first)
                self._elements += self._path(subject, verb, end)
                self._annotate((subject, verb, end), annotations)
        return subject

    def _annotate(self, triple: tuple[Node, Node, Node], annotations: list[Node]) -> None:
        reifier = None
        for part in annotations:
            if isinstance(part, Tree) and part.data == "reifier":
                reifier = self._reify(triple, part)
            elif isinstance(part, Tree):
                self._describe(reifier or self._reify(triple, None), part)
                reifier = None

    def _reify(self, triple: tuple[Node, ...], reifier: Tree | None) -> Node:
        name = self._term(reifier.children[1]) if reifier and reifier.children[1:] else self._query.variable()
        self._elements += self._path(name, _REIFIES, build("triple_term", "<<(", *triple, ")>>"))
        return name

    def _term(self, node: Node) -> Node:
        if isinstance(node, Token):
            return self._labels[node] if node.type == "BLANK" else _TYPE if node.type == "A" else node
        match node.data:
            case "anonymous" | "blank_properties":
                return self._describe(self._query.variable(), child(node, "properties"))
            case "collection":
                members = node.children[1:-1]
                cells = [*(self._query.variable() for _ in members), _NIL]
                for member, (cell, rest) in zip(members, pairwise(cells), strict=True):
                    value = self._term(member)
                    self._elements += [*self._path(cell, _FIRST, value), *self._path(cell, _REST, rest)]
                return cells[0]
            case "reified":
                return self._reify(tuple(map(self._term, node.children[1:4])), child(node, "reifier"))
            case "triple_term":
                return make("triple_term", *map(self._term, node.children))
        return _NIL if node.data == "nil" else node

    def _path(self, start: Node, path: Node, end: Node) -> Iterator[Tree]:
        if isinstance(path, Token):
            yield self._screened(start, self._term(path), end)
        elif path.data == "bracketed":
            yield from self._path(start, path.children[1], end)
        elif path.data == "inverse":
            yield from self._path(end, path.children[1], start)
        elif path.data == "sequence":
            steps = path.children[::2]
            stops = [start, *(self._query.variable() for _ in steps[1:]), end]
            for step, (left, right) in zip(steps, pairwise(stops), strict=True):
                yield from self._path(left, step, right)
        elif path.data == "alternatives":
            yield _choices([group(self._path(start, choice, end)) for choice in path.children[::2]])
        elif path.data == "negated":
            yield _choices(list(self._negated(start, path, end)))
        else:
            if self._graph is None:
                names = [named(self._as_iri(token)) for token in tokens(path) if token.type in ("IRI", "A")]
                self._query.closures.update([None] if find(path, "negated") else names)
            yield self._or_itself(start, path, end)

    def _negated(self, start: Node, path: Tree, end: Node) -> Iterator[Tree]:
        excluded: dict[bool, list[str]] = defaultdict(list)
        for before, token in pairwise(tokens(path)):
            if token.type in ("IRI", "A"):
                excluded[before == "^"].append(self._as_iri(token).value)
        for is_inverse, names in excluded.items():
            verb = self._query.variable()
            triple = self._screened(end, verb, start) if is_inverse else self._screened(start, verb, end)
            yield group([triple, build("filter", "FILTER(", verb, f"NOT IN ({', '.join(names)}))")])

    @staticmethod
    def _as_iri(token: Token) -> Token:
        return _TYPE if token.type == "A" else token

    def _or_itself(self, start: Node, path: Tree, end: Node) -> Tree:
        triple = make("triples", start, path, end)
        constants = [term for term in (start, end) if all(token.type != "VAR" for token in tokens(term))]
        if not constants and self._graph is None and _is_nullable(path):
            self._query.predicates.add(None)  # It matches every node of the graph.
            if None in self._query.screened:
                test = "FILTER(IF(sameTerm(", start, ",", end, f"), {IS_VISIBLE}(", start, "), true))"
                return group([triple, build("filter", *test)])
        if not (constants and _is_nullable(path)):
            return triple
        constant, other = constants[0], end if constants[0] is start else start
        itself = [] if self._graph is None else [build("graph", "GRAPH", self._graph, group([]))]
        if isinstance(other, Token) and other.type == "VAR":
            absent = build("filter", "FILTER NOT EXISTS {", constant, path, constant, "}")
            return _choices(
                [group([triple]), group([*itself, build("values", "VALUES", other, "{", constant, "}"), absent])]
            )
        return group(itself) if self._query.text(start) == self._query.text(end) else triple

    def _screened(self, start: Node, verb: Node, end: Node) -> Tree:
        triple = make("triples", start, verb, end)
        if self._graph is not None:
            return triple
        predicate = named(verb) if isinstance(verb, Token) and verb.type == "IRI" else None
        self._query.predicates.add(predicate)
        if predicate not in self._query.screened:
            return triple
        text = self._query.text(triple)
        suspect = " || ".join(f"EXISTS {{ GRAPH {graph} {{ {text} }} }}" for graph in self._query.hidden)
        return group(
            [triple, build("filter", f"FILTER(IF({suspect}, {IS_VISIBLE}(", start, ",", verb, ",", end, "), true))")]
        )


def _choices(branches: list[Tree]) -> Tree:
    return (
        build("union", *[part for branch in branches for part in ("UNION", branch)][1:])
        if branches[1:]
        else branches[0]
    )


def _is_nullable(path: Node) -> bool:
    """Whether the path matches with no step at all."""
    if isinstance(path, Token) or path.data == "negated":
        return False
    parts = [part for part in path.children if isinstance(part, Tree) or part.type in ("IRI", "A")]
    if path.data == "repeated" and not leaves(path, "PLUS"):
        return True
    return (any if path.data == "alternatives" else all)(map(_is_nullable, parts))
