"""The quads that an update writes out, and the filling of its templates. Oxigraph reads both, in a scratch store."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad, QuerySolution, Store, Triple, Variable

from boxql.grammar.tree import Tree, tokens, write


def scratch_quads(operation: str) -> list[Quad]:
    """What an operation puts into an empty store."""
    store = Store()
    store.update(operation)
    return list(store)


class Template:
    """The `quads` of a DELETE or an INSERT. Triples that name no graph go to `graph`, that of a WITH."""

    def __init__(self, quads: Tree, graph: NamedNode | None) -> None:
        # A made-up IRI stands in for each variable, so that any of them can be a subject, a predicate or a graph.
        scheme = f"urn:boxql:{secrets.token_hex(8)}:"
        names = {token[1:] for token in tokens(quads) if token.type == "VAR"}
        self._variables = {NamedNode(scheme + name.encode().hex()): Variable(name) for name in names}
        bindings = " ".join(f"BIND({iri} AS {variable})" for iri, variable in self._variables.items())
        self._quads = scratch_quads(f"{f'WITH {graph}' if graph else ''} INSERT {write(quads)} WHERE {{ {bindings} }}")

    def fill(self, solutions: Iterable[QuerySolution]) -> Iterator[Quad]:
        """As the standard says: new blank nodes for each solution, and no quad that is unbound or not RDF."""
        for solution in solutions:
            fresh: dict[BlankNode, BlankNode] = defaultdict(BlankNode)
            for quad in self._quads:
                try:
                    yield Quad(*(self._term(term, solution, fresh) for term in quad))
                except TypeError:
                    continue

    def _term(self, term: Any, solution: QuerySolution, fresh: dict[BlankNode, BlankNode]) -> Any:
        if isinstance(term, BlankNode):
            return fresh[term]
        if isinstance(term, Triple):
            return Triple(*(self._term(part, solution, fresh) for part in term))
        if variable := self._variables.get(term):
            if (value := solution[variable]) is None:
                raise TypeError(f"{variable} is not bound")
            return value
        return term
