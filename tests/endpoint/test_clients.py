"""The clients that people already have, against a running server, exact and with predictions."""

import csv
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyoxigraph
import pytest
import rdflib
from rdflib.plugins.stores.sparqlstore import SPARQLStore, SPARQLUpdateStore
from SPARQLWrapper import CSV, JSON, POST, POSTDIRECTLY, TURTLE, XML, SPARQLWrapper

from tests.graphs import PREFIXES
from tests.needs import program

EX = rdflib.Namespace("http://example.org/")
# The graph lacks the genre of film0, whose director makes thrillers.
EXACT = PREFIXES + "SELECT ?x { :film0 :director ?x }"
HINTED = PREFIXES + "SELECT ?x { APPROX TOP 1 { :film0 :genre ?x } }"
AS_SERVICE = PREFIXES + "SELECT ?x { SERVICE <urn:boxql:approx> { [] <urn:boxql:top> 1 . :film0 :genre ?x } }"
UNHINTED = PREFIXES + "SELECT ?x { :film0 :genre ?x }"
DIRECTOR, GENRE = str(EX.person0), str(EX.Thriller)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def values(document):
    return [row["x"]["value"] for row in document["results"]["bindings"]]


@pytest.mark.parametrize(("query", "answer"), [(EXACT, DIRECTOR), (HINTED, GENRE)], ids=["exact", "predicted"])
def test_curl(trained_server, query, answer):
    curl = [program("curl"), "--silent", "--fail", "--compressed", f"{trained_server.url}/sparql"]
    assert values(json.loads(run(*curl, "--get", "--data-urlencode", f"query={query}"))) == [answer]
    table = run(*curl, "-H", "Content-Type: application/sparql-query", "-H", "Accept: text/csv", "--data-binary", query)
    assert list(csv.reader(table.splitlines())) == [["x"], [answer]]


def test_curl_uploads_a_file(empty_server, films_file, films_server):
    run(program("curl"), "--silent", "--fail", "--form", f"file=@{films_file}", f"{empty_server.url}/store?default")
    assert empty_server.status()["triples"] == films_server.status()["triples"]


@pytest.mark.parametrize(("query", "answer"), [(EXACT, DIRECTOR), (HINTED, GENRE)], ids=["exact", "predicted"])
def test_sparqlwrapper(trained_server, query, answer):
    client = SPARQLWrapper(f"{trained_server.url}/sparql", returnFormat=JSON)
    client.setQuery(query)
    assert values(client.queryAndConvert()) == [answer]
    client.setMethod(POST)
    client.setReturnFormat(XML)
    assert client.queryAndConvert().getElementsByTagName("uri")[0].firstChild.data == answer
    client.setRequestMethod(POSTDIRECTLY)
    client.setReturnFormat(CSV)
    assert client.queryAndConvert().decode().split() == ["x", answer]


def test_sparqlwrapper_updates_and_constructs(empty_server):
    client = SPARQLWrapper(f"{empty_server.url}/sparql", returnFormat=TURTLE)
    client.setMethod(POST)
    client.setQuery(PREFIXES + "INSERT DATA { :a :b 'né' }")
    client.query().response.close()
    client.setQuery("CONSTRUCT WHERE { ?s ?p ?o }")
    assert set(rdflib.Graph().parse(data=client.queryAndConvert())) == {(EX.a, EX.b, rdflib.Literal("né"))}


def test_rdflib_reads(trained_server):
    graph = rdflib.Graph(SPARQLStore(f"{trained_server.url}/sparql"), identifier=rdflib.graph.DATASET_DEFAULT_GRAPH_ID)
    assert str(graph.value(EX.film0, EX.director)) == DIRECTOR
    assert [str(row.x) for row in graph.query(HINTED)] == [GENRE]


@pytest.mark.parametrize("name", [rdflib.graph.DATASET_DEFAULT_GRAPH_ID, EX.graph], ids=["default", "named"])
def test_rdflib_reads_what_it_wrote(empty_server, name):
    graph = rdflib.Graph(SPARQLUpdateStore(*[f"{empty_server.url}/sparql"] * 2), identifier=name)
    graph.add((EX.a, EX.b, EX.c)).add((EX.a, EX.b, EX.d)).remove((EX.a, EX.b, EX.c))
    assert (set(graph), len(graph)) == ({(EX.a, EX.b, EX.d)}, 1)
    graph.update(f"INSERT DATA {{ <{EX.e}> <{EX.f}> 1 }} ; DELETE {{ ?s ?p ?o }} WHERE {{ ?s ?p ?o FILTER isIRI(?o) }}")
    assert [row.s for row in graph.query("SELECT ?s { ?s ?p ?o }")] == [EX.e]


def test_rdflib_opens_a_graph_that_exists(empty_server):
    empty_server.update("INSERT DATA { GRAPH :g { :a :b :c } }")
    dataset = rdflib.Dataset(SPARQLUpdateStore(*[f"{empty_server.url}/sparql"] * 2))
    assert set(dataset.graph(EX.g)) == {(EX.a, EX.b, EX.c)}


def test_comunica(trained_server):
    def ask(path, query):
        source = f"{trained_server.url}{path}"
        return values(
            json.loads(run(program("comunica-sparql"), source, query, "-t", "application/sparql-results+json"))
        )

    with ThreadPoolExecutor() as starts:
        exact, hinted, approx = starts.map(ask, ["/sparql", "/sparql", "/approx/sparql"], [EXACT, AS_SERVICE, UNHINTED])
    assert (exact, hinted, approx[0]) == ([DIRECTOR], [GENRE], GENRE)


def test_another_oxigraph_federates(trained_server):
    store = pyoxigraph.Store()
    store.update(PREFIXES + "INSERT DATA { :me :likes :film0 }")

    def ask(path, pattern):
        query = f"SELECT * {{ :me :likes ?film SERVICE <{trained_server.url}{path}> {{ {pattern} }} }}"
        return list(store.query(PREFIXES + query + " ORDER BY DESC(?confidence)"))

    assert [row["x"].value for row in ask("/sparql", "?film :director ?x")] == [DIRECTOR]
    assert ask("/approx/sparql", "?film :genre ?x")[0]["x"].value == GENRE
    service = "SERVICE <urn:boxql:approx> { [] <urn:boxql:top> 1 ; <urn:boxql:confidence> ?c . :film0 :genre ?x }"
    (row,) = ask("/sparql", service)
    assert (row["x"].value, 0 < float(row["c"].value) < 1) == (GENRE, True)
