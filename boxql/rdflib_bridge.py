"""Between rdflib's graphs and results, and Oxigraph's."""

from collections.abc import Iterator

import pyoxigraph as ox
import rdflib
from rdflib.query import Result, ResultRow
from rdflib.term import Identifier

from boxql.errors import InvalidInput
from boxql.store.source import Source


def to_source(graph: rdflib.Graph, base: str | None) -> Source:
    """As Turtle, of which N-Triples is a part, so that `base` can resolve relative IRIs."""
    name, format = ("nquads", ox.RdfFormat.N_QUADS) if graph.context_aware else ("nt", ox.RdfFormat.TURTLE)
    try:
        content = graph.serialize(format=name, encoding="utf-8")
    except Exception as error:  # rdflib refuses a bad IRI with a bare Exception.
        raise InvalidInput(f"The graph is not valid RDF: {error}") from error
    return Source.from_bytes(content, format, base, "The graph")


class _Solutions(Result):
    def __iter__(self) -> Iterator[ResultRow]:
        """rdflib's own leaves out the rows in which nothing is bound."""
        return (ResultRow(row, self.vars or []) for row in self.bindings)


def to_result(results: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples) -> Result:
    if isinstance(results, ox.QueryBoolean):
        result = Result("ASK")
        result.askAnswer = bool(results)
    elif isinstance(results, ox.QuerySolutions):
        result = _Solutions("SELECT")
        result.vars = names = [rdflib.Variable(variable.value) for variable in results.variables]
        result.bindings = [
            {name: _term(term) for name, term in zip(names, row, strict=True) if term is not None} for row in results
        ]
    else:
        result = Result("CONSTRUCT")
        result.graph = rdflib.Graph()
        for triple in results:
            result.graph.add((_term(triple.subject), _term(triple.predicate), _term(triple.object)))
    return result


def _term(term: ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple) -> Identifier:
    if isinstance(term, ox.NamedNode):
        return rdflib.URIRef(term.value)
    if isinstance(term, ox.BlankNode):
        return rdflib.BNode(term.value)
    if isinstance(term, ox.Triple):
        raise InvalidInput("rdflib has no triple terms. Select their parts with SUBJECT(), PREDICATE() and OBJECT().")
    # rdflib tells a plain string from one typed xsd:string, and its users write the plain one.
    if term.language or term.datatype.value == str(rdflib.XSD.string):
        return rdflib.Literal(term.value, lang=term.language)
    return rdflib.Literal(term.value, datatype=term.datatype.value, normalize=False)
