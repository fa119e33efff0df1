"""Loading one RDF document in a transaction."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from pyoxigraph import DefaultGraph, NamedNode, Quad, Store, parse

from boxql.errors import InvalidInput
from boxql.store.source import Source
from boxql.store.transaction import LOGGED_CHANGES, Graph, Transaction

# A bulk load ends with a count of the whole store. Adding triples one by one is cheaper up to this share of it.
SMALL_SHARE = 0.02
SMALL_TRIPLES = 1000


@dataclass(frozen=True)
class Loaded:
    name: str
    added: int
    notices: tuple[str, ...] = ()


def iri(value: str, what: str) -> NamedNode:
    try:
        return NamedNode(value)
    except ValueError as error:
        raise InvalidInput(f"{what} must be an absolute IRI, and {value!r} is not: {error}.") from error


def load(
    transaction: Transaction,
    source: Source,
    graph: Graph | None = None,
    *,
    lenient: bool = False,
    only_triples: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Loaded:
    """Adds a document. `graph` takes the triples that name no graph; with `only_triples`, none may name one."""
    before = transaction.triples
    small = min(max(SMALL_TRIPLES, int(before * SMALL_SHARE)), LOGGED_CHANGES)

    def bulk(store: Store) -> None:
        with source.open(progress) as stream:
            store.bulk_load(stream, source.format, base_iri=source.base, to_graph=graph)

    try:
        with source.open() as stream:
            parser = parse(
                stream, source.format, base_iri=source.base, rename_blank_nodes=True, without_named_graphs=only_triples
            )
            head = list(islice(parser, small))
        transaction.add_prefixes(parser.prefixes)
        if len(head) < small:
            transaction.add(_placed(head, graph))
        else:
            transaction.add_in_bulk(bulk)
    except SyntaxError as error:
        raise InvalidInput(f"{source.name}: {error.msg}") from error
    return Loaded(source.name, transaction.triples - before)


def _placed(quads: Iterable[Quad], graph: Graph | None) -> Iterator[Quad]:
    for quad in quads:
        yield Quad(*quad.triple, graph) if graph and isinstance(quad.graph_name, DefaultGraph) else quad
