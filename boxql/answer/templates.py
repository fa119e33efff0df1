"""The quads that an update writes out, and the filling of its templates. Oxigraph reads both, in a scratch store."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

from lark import Token
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, Store, Triple, Variable

from boxql.grammar.tree import Tree, leaves, named, paths, tokens, write
from boxql.store.forms import XSD, literal_of, with_literal
from boxql.store.terms import STRING
from boxql.store.transaction import Transaction

# Oxigraph's own solutions take ten times as long to look a variable up.
Solution = dict[Variable, Any]

# Put before a datatype, so that the scratch store does not know it, and keeps the literal as it is written.
_MASK = f"urn:boxql:{secrets.token_hex(8)}:"
# Stored quads that are compared, where a pattern does not tell which one a value came from.
_COMPARED = 10


def scratch_quads(quads: Tree, operation: str) -> list[Quad]:
    """What an operation puts into an empty store, with literals as written. `%s` stands for its quads."""
    masks = dict(_masks(quads))
    before, _, after = operation.rpartition("%s")
    store = Store()
    store.update(before + write(quads, replacing=masks) + after)
    return list(map(_unmasked, store) if masks else store)


def _masks(quads: Tree) -> Iterator[tuple[int, str]]:
    for last, token in pairwise(tokens(quads)):
        if token.type == "IRI" and last == "^^" and token.value.startswith(f"<{XSD}"):
            yield id(token), f"<{_MASK}{token.value[1:]}"
        elif token.type == "NUMBER" and (not token.isdigit() or token.startswith("0")):
            datatype = "double" if "e" in token.lower() else "decimal" if "." in token else "integer"
            yield id(token), f'"{"".join(token.split())}"^^<{_MASK}{XSD}{datatype}>'


def _unmasked(quad: Quad) -> Quad:
    if (literal := literal_of(quad)) and (datatype := literal.datatype.value).startswith(_MASK):
        return with_literal(quad, Literal(literal.value, datatype=NamedNode(datatype.removeprefix(_MASK))))
    return quad


class Origins:
    """Finds how a value that a WHERE has matched was written, so that a copy of it is written in the same way."""

    def __init__(self, transaction: Transaction, where: Tree) -> None:
        self._transaction = transaction
        self._patterns: dict[Variable, list[tuple[Any, Any]]] = defaultdict(list)
        for *_, holder, _, link in paths(where, "property"):
            subject = _term(holder.children[0]) if holder.data == "triples" else None
            for token in leaves(link, "VAR"):
                if token is not link.children[0]:
                    self._patterns[Variable(token[1:])].append((subject, _term(link.children[0])))

    def forms(self, solution: Solution, variable: Variable, value: Any) -> list[Any]:
        """Empty if the value has only the one form, or if it cannot be told which."""
        if isinstance(value, Triple) or (
            isinstance(value, Literal) and not value.language and value.datatype != STRING
        ):
            for pattern in self._patterns.get(variable, ()):
                subject, predicate = (solution.get(term) if isinstance(term, Variable) else term for term in pattern)
                if isinstance(subject, Literal) or not isinstance(predicate, NamedNode | None):
                    continue
                stored = islice(self._transaction.store.quads_for_pattern(subject, predicate, value), _COMPARED)
                found = {tuple(each.object for each in self._transaction.as_written([quad])) for quad in stored}
                if len(found) == 1:
                    return [*found.pop()]
        return []


def _term(node: Tree | Token) -> Variable | NamedNode | None:
    """None for a blank node or a path."""
    if not isinstance(node, Token):
        return None
    return Variable(node[1:]) if node.type == "VAR" else named(node) if node.type == "IRI" else None


class Template:
    """The `quads` of a DELETE or an INSERT. Triples that name no graph go to `graph`, that of a WITH."""

    def __init__(self, quads: Tree, graph: NamedNode | None) -> None:
        # A made-up IRI stands in for each variable, so that any of them can be a subject, a predicate or a graph.
        scheme = f"urn:boxql:{secrets.token_hex(8)}:"
        names = {token[1:] for token in tokens(quads) if token.type == "VAR"}
        self._variables: dict[Any, Variable] = {
            NamedNode(scheme + name.encode().hex()): Variable(name) for name in names
        }
        bindings = " ".join(f"BIND({iri} AS {variable})" for iri, variable in self._variables.items())
        found = scratch_quads(quads, f"{f'WITH {graph}' if graph else ''} INSERT %s WHERE {{ {bindings} }}")
        patterns = [tuple(map(self._with_variables, quad)) for quad in found]
        # Each with the places in it that differ from solution to solution.
        self._quads = [
            (terms, [at for at, term in enumerate(terms) if isinstance(term, Variable | BlankNode | tuple)])
            for terms in patterns
        ]

    def fill(self, solutions: Iterable[Solution], origins: Origins | None = None) -> Iterator[Quad]:
        """As the standard says: new blank nodes for each solution, and no quad that is unbound or not RDF."""
        for solution in solutions:
            fresh: dict[BlankNode, BlankNode] = defaultdict(BlankNode)
            for terms, places in self._quads:
                filled = [*terms]
                try:
                    for at in places:
                        filled[at] = _filled(terms[at], solution, fresh)
                    copied = origins and type(terms[2]) is Variable and origins.forms(solution, terms[2], filled[2])
                    for form in copied or (filled[2],):
                        yield Quad(filled[0], filled[1], form, filled[3])
                except TypeError:
                    continue

    def _with_variables(self, term: Any) -> Any:
        """A triple term becomes a tuple, which can hold variables. None makes a quad sooner than `DefaultGraph`."""
        if isinstance(term, DefaultGraph):
            return None
        return tuple(map(self._with_variables, term)) if isinstance(term, Triple) else self._variables.get(term, term)


def _filled(term: Any, solution: Solution, fresh: dict[BlankNode, BlankNode]) -> Any:
    if (kind := type(term)) is Variable:
        if (value := solution.get(term)) is None:
            raise TypeError(f"{term} is not bound")
        return value
    if kind is tuple:
        return Triple(*(_filled(part, solution, fresh) for part in term))
    return fresh[term] if kind is BlankNode else term
