"""The graphs that a query reads, and running SPARQL on them."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from pyoxigraph import (
    BlankNode,
    DefaultGraph,
    Literal,
    NamedNode,
    QueryBoolean,
    QuerySolutions,
    QueryTriples,
    Store,
    Triple,
)

from boxql.errors import InvalidInput
from boxql.grammar.tree import Tree, child, children, has_keyword, iri

Term = NamedNode | BlankNode | Literal | Triple
GraphName = NamedNode | BlankNode
Graph = GraphName | DefaultGraph
Results = QuerySolutions | QueryBoolean | QueryTriples

# As the only graph of a dataset, it gives one query what --union-default-graph gives all.
UNION = NamedNode("urn:boxql:union")


@dataclass(frozen=True)
class Dataset:
    """None stands for the store's own default graph, and for all of its named graphs."""

    default: list[Graph] | None = None
    named: list[GraphName] | None = None
    union: bool = False

    @classmethod
    def requested(cls, default: Sequence[str], named: Sequence[str]) -> Self | None:
        """The dataset of a request's own parameters, which overrides the one in its text."""
        try:
            return cls([*map(NamedNode, default)], [*map(NamedNode, named)]) if default or named else None
        except ValueError as error:
            raise InvalidInput(f"A graph of the request's dataset is not named by an IRI: {error}") from None

    @classmethod
    def written(cls, form: Tree) -> Self | None:
        """The dataset that a query or update operation states with FROM, USING or WITH."""
        clauses = children(child(form, "datasets") or form, "dataset", "using")
        if clauses:
            return cls(
                [name for clause in clauses if not has_keyword(clause, "NAMED") and (name := iri(clause))],
                [name for clause in clauses if has_keyword(clause, "NAMED") and (name := iri(clause))],
            )
        return next((cls([name]) for clause in children(form, "with_graph") if (name := iri(clause))), None)

    @classmethod
    def union_without(cls, store: Store, excluded: Set[NamedNode]) -> Self:
        if not any(map(store.contains_named_graph, excluded)):
            return cls(union=True)
        return cls([DefaultGraph(), *(graph for graph in store.named_graphs() if graph not in excluded)], union=True)

    def run(
        self,
        store: Store,
        text: str,
        base: str | None,
        functions: dict[NamedNode, Callable[..., Term | None]] | None = None,
    ) -> Results:
        with evaluation_errors():
            return store.query(
                text,
                base_iri=base,
                use_default_graph_as_union=self.union and self.default is None,
                default_graph=self.default,
                named_graphs=self.named,
                custom_functions=functions,
            )


@contextmanager
def evaluation_errors() -> Iterator[None]:
    """For an unknown function, a SERVICE that fails and the like. Oxigraph raises some only while results are read."""
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise InvalidInput(f"The query could not be run: {error}") from None
