"""Loading one RDF document in a transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, parse

from boxql.errors import InvalidInput, InvalidRdf, LimitExceeded
from boxql.store.admission import TOO_LARGE, BadTriple
from boxql.store.jsonld import JsonLd
from boxql.store.lenient import Repairs, fault
from boxql.store.lines import Lines
from boxql.store.rdfxml import RdfXml
from boxql.store.reading import Reading
from boxql.store.source import Source, stream
from boxql.store.terms import Graph, in_graph
from boxql.store.transaction import Transaction
from boxql.store.verdicts import VERDICTS

Selection = Callable[[Iterable[Quad]], Iterable[Quad]]

# A bulk load ends with a count of the whole store. Adding triples one by one is cheaper up to this share of it.
SMALL_SHARE = 0.02
SMALL_TRIPLES = 1000
_READINGS: dict[RdfFormat, type[Reading]] = {RdfFormat.RDF_XML: RdfXml, RdfFormat.JSON_LD: JsonLd}


@dataclass(frozen=True)
class Loaded:
    """Where only a difference was applied, `changes` counts the triples that came and went."""

    name: str
    added: int
    notices: tuple[str, ...]
    changes: int | None = None
    only_verdicts: bool = False

    def __str__(self) -> str:
        if self.changes is None:
            return f"Loaded {self.added:,} new triples from {self.name}"
        return f"Applied {self.changes:,} change{'s' * (self.changes != 1)} from {self.name}"


class OnlyVerdicts:
    """Finds whether a document holds verdicts and nothing else. Most show that in their first quad."""

    found = False

    def watch(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        rest, head = iter(quads), []
        for quad in rest:
            head.append(quad)
            if not (found := quad.graph_name in VERDICTS):
                break
        self.found = bool(head) and found
        return chain(head, rest)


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
    select: Selection | None = None,
) -> Loaded:
    """Adds a document, or what `select` picks from its quads. See `read` for the other options."""
    before, head, verdicts = transaction.triples, list[Quad](), OnlyVerdicts()
    by_lines = source.format == RdfFormat.N_TRIPLES or (source.format == RdfFormat.N_QUADS and not only_triples)
    lines = Lines(Reading(source).chunks(progress), source.format, graph) if by_lines and not select else None

    def add(quads: Iterator[Quad]) -> None:
        nonlocal lines
        same, lines = lines, None  # The quads of a second call are repaired ones.
        head[:] = islice(quads, SMALL_TRIPLES)
        quads = verdicts.watch(chain(head, quads))
        transaction.add(select(quads) if select else quads, max(SMALL_TRIPLES, int(before * SMALL_SHARE)), same)

    notices = read(source, add, graph, lenient=lenient, only_triples=only_triples, progress=progress)
    notices += surprises(source, head, bool(transaction.store.query("ASK { ?s ?p ?o }")))
    transaction.add_prefixes(dict(prefixes(source)))
    return Loaded(source.name, transaction.triples - before, tuple(notices), only_verdicts=verdicts.found)


def read(
    source: Source,
    take: Callable[[Iterator[Quad]], object],
    graph: Graph | None = None,
    *,
    lenient: bool = False,
    only_triples: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> list[str]:
    """Gives a document's quads to `take`, and returns the notices. Its blank nodes are new each time.

    `graph` takes the triples that name no graph; with `only_triples`, none may name one. If the quads raise, `take`
    must keep none of them: with `lenient` it is then called again, with the repaired ones.
    """
    reading = _READINGS.get(source.format, Reading)(source)
    try:
        try:
            take(in_graph(reading.mended(reading.parsed(reading.chunks(progress), only_triples=only_triples)), graph))
        except SyntaxError as error:
            if not lenient:
                raise _invalid(reading, error, lenient=False) from error
        except InvalidRdf as error:
            if not lenient:
                raise InvalidRdf(f"{source.name}: {error}") from error
        else:
            return reading.notices
        return _read_faulty(reading, take, graph, progress)
    except MemoryError as error:
        if "buffer" not in str(error):
            raise
        raise LimitExceeded(f"{source.name}: a triple {TOO_LARGE}.") from error
    except BadTriple as error:
        raise BadTriple(f"{source.name}: {error}") from error


def _read_faulty(
    reading: Reading, take: Callable[[Iterator[Quad]], object], graph: Graph | None, progress: Callable[[int], None]
) -> list[str]:
    source = reading.source
    repairs = Repairs(source)
    try:
        take(in_graph(reading.mended(repairs.quads(reading.chunks(progress))), graph))
    except SyntaxError as error:
        raise _invalid(reading, error, lenient=True) from error
    if not repairs.kept:
        raise InvalidInput(f"{source.name}: none of it can be read as {source.format.name}.")
    return list(repairs.notices())


def surprises(source: Source, head: list[Quad], has_default: bool = True) -> Iterator[str]:
    """Why a query might not find what was loaded, going by the document's first triples."""
    if not head:
        yield f"{source.name} holds no triples."
    elif not has_default or any(not isinstance(quad.graph_name, DefaultGraph) for quad in head):
        yield (
            f"{source.name} has triples in named graphs. "
            "A query sees them through GRAPH or FROM, or with --union-default-graph."
        )
    if local := next((s for quad in head if (s := str(quad.subject)).startswith("<file:")), None):
        yield f"{source.name} has IRIs such as {local}. Give its relative IRIs another base with --base."


def prefixes(source: Source) -> Iterator[tuple[str, str]]:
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


def _invalid(reading: Reading, error: SyntaxError, *, lenient: bool) -> InvalidInput:
    source = reading.source
    if "LoadDocumentCallback" in error.msg:
        return InvalidInput(f"{source.name}: its @context is a URL, and none is fetched. Put the context in the file.")
    kind = InvalidRdf if not lenient and reading.is_repairable(error) else InvalidInput
    place = f"{reading.place(lenient=lenient)}{',' if error.lineno else ':'}"
    return kind(f"{place} {fault(error)}. It was read as {source.format.name}.")
