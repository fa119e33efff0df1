import threading

import pytest
import rdflib
from rdflib import BNode, Literal, Namespace
from rdflib.compare import isomorphic

import boxql
from tests.graphs import PREFIXES

EX = Namespace("http://example.org/")
EVERYTHING = "CONSTRUCT WHERE { ?s ?p ?o }"


@pytest.fixture
def db(tmp_path):
    with boxql.open(tmp_path / "data") as db:
        yield db


def test_an_rdflib_graph_comes_back_as_it_went_in(db):
    graph, blank = rdflib.Graph(), BNode()
    for value in (
        blank,
        Literal('a\r\n"é'),
        Literal("b", lang="en"),
        Literal(3),
        Literal("2020-01-02", datatype=rdflib.XSD.date),
    ):
        graph.add((EX.a, EX.p, value))
    graph.add((blank, EX.p, EX.a))
    assert db.load(graph) == 6
    assert isomorphic(db.query(EVERYTHING).graph, graph)
    assert db.load(graph, replace=True) == db.status()["triples"] == 6


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_an_rdflib_dataset_keeps_its_graphs(db):
    dataset = rdflib.Dataset()
    dataset.add((EX.a, EX.p, EX.b))
    dataset.graph(EX.g).add((EX.c, EX.p, EX.d))
    with pytest.warns(boxql.Notice, match="named graphs"):
        db.load(dataset)
    assert [row.s for row in db.query("SELECT ?s { ?s ?p ?o }")] == [EX.a]
    assert [row.s for row in db.query("SELECT ?s { ?s ?p ?o }", default_graphs=[EX.g])] == [EX.c]


def test_results_are_rdflibs(films_folder):
    with boxql.open(films_folder) as db:
        (row,) = db.query(PREFIXES + "SELECT ?label ?none { :film1 rdfs:label ?label OPTIONAL { :film1 :no ?none } }")
        assert (row.label, row.none) == (Literal("Film 1"), None)
        assert db.query("ASK { ?s ?p 'Film 1' }").askAnswer is True


def test_predictions_have_confidences_and_notices_are_warnings(trained_folder):
    with boxql.open(trained_folder) as db:
        best, *_ = db.query(PREFIXES + "SELECT APPROX ?genre { :film10 :genre ?genre }")
        assert best.genre == EX.Comedy
        assert 0 < best.confidence.value < 1
        with pytest.warns(boxql.Notice, match="nobody"):
            assert not db.query(PREFIXES + "SELECT APPROX ?genre { :nobody :genre ?genre }")


def test_mistakes_raise_one_family_of_errors(db):
    bad = rdflib.Graph().add((EX["a b"], EX.p, EX.o))
    for mistake in (
        lambda: db.load("none.ttl"),
        lambda: db.load(bad),
        lambda: db.query("SELECT"),
        lambda: db.query("SELECT (<<( <urn:a> <urn:b> <urn:c> )>> AS ?t) {}"),
        lambda: db.update("DROP GRAPH <urn:none>"),
    ):
        with pytest.raises(boxql.BoxqlError):
            mistake()


def test_threads_lose_no_update_and_another_handle_sees_them(db):
    db.update("INSERT DATA { <urn:c> <urn:n> 0 }")
    increment = "DELETE { ?c ?p ?n } INSERT { ?c ?p ?m } WHERE { ?c ?p ?n BIND(?n + 1 AS ?m) }"
    with boxql.open(db.folder) as reader:
        threads = [threading.Thread(target=db.update, args=[increment]) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert [row.n.value for row in reader.query("SELECT ?n { ?c ?p ?n }")] == [8]


def test_rows_in_which_nothing_is_bound_are_rows(tmp_path):
    with boxql.open(tmp_path) as db:
        rows = db.query("SELECT ?x { VALUES ?x { UNDEF 1 UNDEF } }")
    assert (len(rows), [row.x and row.x.value for row in rows]) == (3, [None, 1, None])
