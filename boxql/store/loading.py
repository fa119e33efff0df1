"""Loading one RDF document in a transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, parse

from boxql.errors import InvalidInput, InvalidRdf
from boxql.store import rdfxml
from boxql.store.lenient import Repairs, fault
from boxql.store.source import Source, stream
from boxql.store.transaction import LOGGED_CHANGES, Graph, Transaction

# A bulk load ends with a count of the whole store. Adding triples one by one is cheaper up to this share of it.
SMALL_SHARE = 0.02
SMALL_TRIPLES = 1000


@dataclass(frozen=True)
class Loaded:
    name: str
    added: int
    notices: tuple[str, ...]


def iri(value: str, what: str) -> NamedNode:
    try:
        return NamedNode(value)
    except ValueError as error:
        raise InvalidInput(f"{what} must be an absolute IRI, and {value!r} is not: {error}.") from error


def graph_name(name: str | None) -> Graph | None:
    """The graph that a user names by its IRI, or as `default`."""
    return None if name is None else DefaultGraph() if name == "default" else iri(name, "The graph")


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
    try:
        notices = _load_valid(transaction, source, graph, only_triples, progress)
    except SyntaxError as error:
        if not lenient:
            raise _invalid(source, error, lenient=False) from error
        notices = _load_faulty(transaction, source, graph, progress)
    transaction.add_prefixes(dict(_prefixes(source)))
    return Loaded(source.name, transaction.triples - before, tuple(notices))


def _load_valid(
    transaction: Transaction, source: Source, graph: Graph | None, only_triples: bool, progress: Callable[[int], None]
) -> list[str]:
    """A fault in the document is raised before anything is added."""
    small = min(max(SMALL_TRIPLES, int(transaction.triples * SMALL_SHARE)), LOGGED_CHANGES)
    format, base = source.format, source.base
    parser = parse(
        stream(_chunks(source)), format, base_iri=base, rename_blank_nodes=True, without_named_graphs=only_triples
    )
    head, only = list(islice(parser, small)), graph if only_triples else None
    if len(head) < small:
        transaction.add(_placed(head, graph))
    elif only_triples and format.supports_datasets:
        # The bulk loader cannot be told to refuse named graphs, so the parser goes on.
        transaction.change_in_bulk(lambda store: store.bulk_extend(_placed(chain(head, parser), graph)), only)
    else:
        content = stream(_chunks(source, progress))
        transaction.change_in_bulk(lambda store: store.bulk_load(content, format, base_iri=base, to_graph=graph), only)
    return [f"{source.name} {notice}" for notice in _surprises(transaction, head)]


def _load_faulty(
    transaction: Transaction, source: Source, graph: Graph | None, progress: Callable[[int], None]
) -> list[str]:
    repairs = Repairs(source)
    try:
        transaction.change_in_bulk(
            lambda store: store.bulk_extend(_placed(repairs.quads(_chunks(source, progress)), graph))
        )
    except SyntaxError as error:
        raise _invalid(source, error, lenient=True) from error
    if not repairs.kept:
        raise InvalidInput(f"{source.name}: none of it can be read as {source.format.name}.")
    return list(repairs.notices())


def _surprises(transaction: Transaction, head: list[Quad]) -> Iterator[str]:
    """Why a query might not find what was loaded, going by the document's first triples."""
    if not head:
        yield "holds no triples."
    elif any(not isinstance(quad.graph_name, DefaultGraph) for quad in head) or not transaction.store.query(
        "ASK { ?s ?p ?o }"
    ):
        yield "has triples in named graphs. A query sees them through GRAPH or FROM, or with --union-default-graph."
    if local := next((s for quad in head if (s := str(quad.subject)).startswith("<file:")), None):
        yield f"has IRIs such as {local}. Give its relative IRIs another base with --base."


def _prefixes(source: Source) -> Iterator[tuple[str, str]]:
    """Those in force at the first triple, if Turtle and SPARQL can declare them. XML allows others."""
    if source.format == RdfFormat.JSON_LD:  # Its parser would read the whole document again.
        return
    start = parse(stream(source.chunks()), source.format, base_iri=source.base)
    with suppress(SyntaxError):
        next(start, None)
    declared = start.prefixes
    # XML's default namespace only saves typing tags. As `:`, it would hide a telling name such as `foaf:`.
    if source.format == RdfFormat.RDF_XML and declared.get("") in {declared[name] for name in declared if name}:
        del declared[""]
    for name, namespace in declared.items():
        with suppress(SyntaxError):
            parser = parse(f"@prefix {name}: <{namespace}> .", RdfFormat.TURTLE)
            if not list(parser) and parser.prefixes == {name: namespace}:
                yield name, namespace


def _chunks(source: Source, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
    chunks = source.chunks(progress)
    return rdfxml.checked(chunks, source.name) if source.format == RdfFormat.RDF_XML else chunks


def _placed(quads: Iterable[Quad], graph: Graph | None) -> Iterator[Quad]:
    for quad in quads:
        unnamed = graph and isinstance(quad.graph_name, DefaultGraph)
        yield Quad(quad.subject, quad.predicate, quad.object, graph) if unnamed else quad


def _invalid(source: Source, error: SyntaxError, *, lenient: bool) -> InvalidInput:
    if "LoadDocumentCallback" in error.msg:
        return InvalidInput(f"{source.name}: its @context is a URL, and none is fetched. Put the context in the file.")
    xml = source.format == RdfFormat.RDF_XML
    line = f", line {rdfxml.failing_line(source, lenient=lenient)}" if xml else ""
    repairable = not lenient and source.format != RdfFormat.JSON_LD and (not xml or error.msg.startswith("error while"))
    kind = InvalidRdf if repairable else InvalidInput
    place = f"{source.name}{line}{',' if error.lineno else ':'}"
    return kind(f"{place} {fault(error)}. It was read as {source.format.name}.")
