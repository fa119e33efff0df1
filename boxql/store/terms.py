"""Single terms and facts. Over HTTP they come in N-Triples syntax, and go out as in SPARQL's JSON results."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched, chain
from typing import Any

from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, parse, serialize

from boxql.errors import InvalidInput
from boxql.store.forms import BATCH

Graph = NamedNode | BlankNode | DefaultGraph

TYPE = NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
STRING = NamedNode("http://www.w3.org/2001/XMLSchema#string")


def placed(fact: Triple, graph: Graph) -> Quad:
    return Quad(fact.subject, fact.predicate, fact.object, graph)


def in_graph(quads: Iterable[Quad], graph: Graph | None) -> Iterator[Quad]:
    """Puts those that name no graph into this one."""
    if graph is None or isinstance(graph, DefaultGraph):
        return iter(quads)
    return chain.from_iterable(_batch_in_graph(batch, graph) for batch in batched(quads, BATCH, strict=False))


def _batch_in_graph(quads: tuple[Quad, ...], graph: Graph) -> list[Quad]:
    """Oxigraph writes and parses a quad in less time than Python takes to make one."""
    with suppress(ValueError, SyntaxError, MemoryError):  # One names a graph, or is for the store to refuse.
        triples = serialize(quads, format=RdfFormat.N_TRIPLES) or b""
        return [*parse(triples.replace(b".\n", f"{graph} .\n".encode()), RdfFormat.N_QUADS, lenient=True)]
    return [placed(quad.triple, graph) if isinstance(quad.graph_name, DefaultGraph) else quad for quad in quads]


def read_entity(text: str) -> NamedNode | BlankNode:
    """`<iri>`, or `_:label` for the blank node that has this label in the store."""
    try:
        return BlankNode(text[2:]) if text.startswith("_:") else NamedNode(text.removeprefix("<").removesuffix(">"))
    except ValueError as error:
        raise InvalidInput(f"{text[:200]} is neither an IRI nor a blank node: {error}.") from None


def term_json(term: NamedNode | BlankNode | Literal | Triple) -> dict[str, Any]:
    if isinstance(term, Triple):
        parts = zip(("subject", "predicate", "object"), map(term_json, term), strict=True)
        return {"type": "triple", "value": dict(parts)}
    if not isinstance(term, Literal):
        return {"type": "uri" if isinstance(term, NamedNode) else "bnode", "value": term.value}
    if term.language:
        return {"type": "literal", "value": term.value, "xml:lang": term.language}
    return {"type": "literal", "value": term.value} | (
        {} if term.datatype == STRING else {"datatype": term.datatype.value}
    )
