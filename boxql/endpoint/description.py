"""The SPARQL 1.1 Service Description."""

from collections.abc import Iterator

from pyoxigraph import BlankNode, NamedNode, QueryResultsFormat, RdfFormat, Triple, serialize

from boxql.endpoint.negotiation import GRAPHS, SOLUTIONS
from boxql.endpoint.settings import Settings
from boxql.store.loading import iri
from boxql.store.terms import TYPE

SD = "http://www.w3.org/ns/sparql-service-description#"


def service_description(endpoint: str, settings: Settings, updates: bool, media_type: str) -> bytes | None:
    service = BlankNode("service")
    triples = [
        Triple(service, TYPE, NamedNode(SD + "Service")),
        Triple(service, NamedNode(SD + "endpoint"), iri(endpoint, "The request's URL")),
        *(Triple(service, NamedNode(SD + name), NamedNode(value)) for name, value in _facts(settings, updates)),
    ]
    return serialize(triples, format=RdfFormat.from_media_type(media_type), prefixes={"sd": SD})


def _facts(settings: Settings, updates: bool) -> Iterator[tuple[str, str]]:
    yield from (("supportedLanguage", SD + name) for name in ("SPARQL10Query", "SPARQL11Query"))
    graphs = [syntax.iri for syntax in map(RdfFormat.from_media_type, dict.fromkeys(GRAPHS.values())) if syntax]
    tables = map(QueryResultsFormat.from_media_type, dict.fromkeys(SOLUTIONS.values()))
    yield from (("resultFormat", name) for name in (*(syntax.iri for syntax in tables if syntax), *graphs))
    yield "defaultEntailmentRegime", "http://www.w3.org/ns/entailment/Simple"
    yield "feature", SD + "EmptyGraphs"
    yield "feature", "urn:boxql:approx"
    if updates:
        yield "supportedLanguage", SD + "SPARQL11Update"
        yield from (("inputFormat", name) for name in graphs)
    if settings.union_default_graph:
        yield "feature", SD + "UnionDefaultGraph"
    if settings.allow_service:
        yield "feature", SD + "BasicFederatedQuery"
