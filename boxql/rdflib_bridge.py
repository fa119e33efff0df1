"""Between rdflib's graphs and results, and Oxigraph's."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

import pyoxigraph as ox
import rdflib
from rdflib import query
from rdflib.term import Identifier

from boxql.errors import InvalidInput
from boxql.store.source import Source
from boxql.store.terms import STRING

# Rows that a notebook shows. Each is saved in the notebook's file.
SHOWN_ROWS = 100


class Result(query.Result):
    """Shows as a table in Jupyter."""

    def __iter__(self) -> Iterator[Any]:
        """rdflib's own leaves out the rows in which nothing is bound."""
        if self.type != "SELECT":
            return super().__iter__()
        return (query.ResultRow(row, self.vars or []) for row in self.bindings)

    def _repr_html_(self) -> str:
        names, rows = table(self)
        head = "".join(f"<th>{escape(name)}</th>" for name in names)
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in islice(rows, SHOWN_ROWS))
        more = f"<p>The first {SHOWN_ROWS} of {len(self):,} rows.</p>" if len(self) > SHOWN_ROWS else ""
        # The classes keep Jupyter from setting what stands between dollar signs as a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead>{body}</table>{more}'


def table(result: query.Result) -> tuple[list[str], Iterable[Sequence[rdflib.Node | None]]]:
    """The names of the columns, and the rows, of a result of any kind."""
    if result.type == "ASK":
        return ["answer"], [[rdflib.Literal(result.askAnswer)]]
    if result.graph is not None:
        return ["subject", "predicate", "object"], result.graph
    names = result.vars or []
    return list(map(str, names)), ([row.get(name) for name in names] for row in result.bindings)


def to_source(graph: rdflib.Graph, base: str | None) -> Source:
    """As Turtle, of which N-Triples is a part, so that `base` can resolve relative IRIs."""
    name, format = ("nquads", ox.RdfFormat.N_QUADS) if graph.context_aware else ("nt", ox.RdfFormat.TURTLE)
    try:
        content = graph.serialize(format=name, encoding="utf-8")
    except Exception as error:  # rdflib refuses a bad IRI with a bare Exception.
        raise InvalidInput(f"The graph is not valid RDF: {error}") from error
    return Source.from_bytes(content, format, base, "The graph")


def to_result(results: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples) -> Result:
    if isinstance(results, ox.QueryBoolean):
        result = Result("ASK")
        result.askAnswer = bool(results)
    elif isinstance(results, ox.QuerySolutions):
        result = Result("SELECT")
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


def plain_text(term: rdflib.Node | str) -> str:
    return term.n3() if isinstance(term, rdflib.BNode) else str(term)


def _cell(term: rdflib.Node | None) -> str:
    return f'<td style="text-align: left">{"" if term is None else escape(plain_text(term))}</td>'


def _term(term: ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple) -> Identifier:
    if isinstance(term, ox.NamedNode):
        return str.__new__(rdflib.URIRef, term.value)  # Oxigraph has checked it, and rdflib would do so again.
    if isinstance(term, ox.BlankNode):
        return rdflib.BNode(term.value)
    if isinstance(term, ox.Triple):
        raise InvalidInput("rdflib has no triple terms. Select their parts with SUBJECT(), PREDICATE() and OBJECT().")
    # rdflib tells a plain string from one typed xsd:string, and its users write the plain one.
    if (language := term.language) or term.datatype == STRING:
        return rdflib.Literal(term.value, lang=language)
    return rdflib.Literal(term.value, datatype=term.datatype.value, normalize=False)
