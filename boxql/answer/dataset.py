"""The graphs that a query reads, and running SPARQL on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

from pyoxigraph import (
    BlankNode,
    DefaultGraph,
    Literal,
    NamedNode,
    Quad,
    QueryBoolean,
    QuerySolutions,
    QueryTriples,
    Store,
    Triple,
)

from boxql.errors import InvalidInput
lazy from boxql.grammar.tree import Tree, child, children, has_keyword, iri

Term = NamedNode | BlankNode | Literal | Triple
GraphName = NamedNode | BlankNode
Graph = GraphName | DefaultGraph
Functions = dict[NamedNode, Callable[..., Term | None]]
Aggregates = dict[NamedNode, Callable[[], Any]]
Results = QuerySolutions | QueryBoolean | QueryTriples

# Oxigraph looks into each graph of a list for each triple, which is quick only for so many.
_FEW_GRAPHS = 4
# Copying so many triples for each graph of a list takes as long as a few hundred look-ups in that list.
_COPIES_PER_GRAPH = 200

# As the only graph of a dataset, it gives one query what --union-default-graph gives all.
UNION = NamedNode("urn:boxql:union")


@dataclass(frozen=True)
class Dataset:
    """None stands for the store's own default graph, and for all of its named graphs.

    A `union` with no list is that of all graphs but the `hidden` ones, which only `Evaluator` knows to leave out.
    """

    default: list[Graph] | None = None
    named: list[GraphName] | None = None
    union: bool = False
    hidden: frozenset[NamedNode] = frozenset()

    @property
    def is_merged(self) -> bool:
        return self.union if self.default is None else len(self.default) > 1

    @classmethod
    def of(cls, default: Iterable[NamedNode], named: Iterable[NamedNode]) -> Self:
        """A graph that is named twice is there once."""
        return cls([*dict.fromkeys(default)], [*dict.fromkeys(named)])

    @classmethod
    def requested(cls, default: Sequence[str], named: Sequence[str]) -> Self | None:
        """The dataset of a request's own parameters, which overrides the one in its text."""
        try:
            return cls.of(map(NamedNode, default), map(NamedNode, named)) if default or named else None
        except ValueError as error:
            raise InvalidInput(f"A graph of the request's dataset is not named by an IRI: {error}") from None

    @classmethod
    def written(cls, form: Tree) -> Self | None:
        """The dataset that a query or update operation states with FROM, USING or WITH."""
        clauses = children(child(form, "datasets") or form, "dataset", "using")
        if clauses:
            return cls.of(
                [name for clause in clauses if not has_keyword(clause, "NAMED") and (name := iri(clause))],
                [name for clause in clauses if has_keyword(clause, "NAMED") and (name := iri(clause))],
            )
        return next((cls([name]) for clause in children(form, "with_graph") if (name := iri(clause))), None)

    @classmethod
    def union_without(cls, store: Store, excluded: Set[NamedNode]) -> Self:
        hidden = frozenset(graph for graph in excluded if holds(store, graph))
        some = list(islice(_graphs(store, excluded), _FEW_GRAPHS + 1))
        if len(some) <= (_FEW_GRAPHS if hidden else 1):
            return cls(some, union=True)
        return cls(union=True, hidden=hidden)

    def listed(self, store: Store) -> Dataset:
        """The same union, as a list."""
        return Dataset([*_graphs(store, self.hidden)], union=True)

    def copied(self, store: Store, predicates: Set[NamedNode | None]) -> Store | None:
        """The union's triples with these predicates as one graph in memory, unless they are too many to be worth it."""
        most = _COPIES_PER_GRAPH * sum(1 for _ in store.named_graphs())
        found = (store.quads_for_pattern(None, each, None) for each in ([None] if None in predicates else predicates))
        quads = list(islice(chain.from_iterable(found), most + 1))
        if len(quads) > most:
            return None
        copy = Store()
        copy.extend(Quad(*quad.triple) for quad in quads if quad.graph_name not in self.hidden)
        return copy

    def run(
        self,
        store: Store,
        text: str,
        base: str | None,
        functions: Functions | None = None,
        aggregates: Aggregates | None = None,
    ) -> Results:
        with evaluation_errors():
            return store.query(
                text,
                base_iri=base,
                use_default_graph_as_union=self.union and self.default is None,
                default_graph=self.default,
                named_graphs=self.named,
                custom_functions=functions,
                custom_aggregate_functions=aggregates,
            )


OWN_DATASET, UNION_DATASET = Dataset(), Dataset([UNION], [])


def holds(store: Store, graph: Graph, predicate: NamedNode | None = None) -> bool:
    """Whether the graph has any triple, or any with this predicate."""
    return next(store.quads_for_pattern(None, predicate, None, graph), None) is not None


def _graphs(store: Store, excluded: Set[NamedNode]) -> Iterator[Graph]:
    if holds(store, DefaultGraph()):
        yield DefaultGraph()
    yield from (graph for graph in store.named_graphs() if graph not in excluded)


class evaluation_errors:
    """For an unknown function and the like. Oxigraph raises some only while results are read.

    Every query passes here, and `contextmanager` takes several times as long.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and isinstance(error, OSError | RuntimeError | ValueError):
            raise InvalidInput(f"The query could not be run: {error}") from None
