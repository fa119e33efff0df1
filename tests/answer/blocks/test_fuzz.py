"""Damaged requests end in an answer or a clear error, and none gets round a guard."""

import random
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import QueryBoolean

from boxql import limits
from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.answer.update import update
from boxql.errors import BoxqlError, Forbidden
from boxql.grammar.parser import parse_update
from boxql.grammar.spellings import has_hint
from boxql.grammar.tree import children
from boxql.model.options import PREDICTIONS_GRAPH
from boxql.store.writer import Writer
from tests.answer.blocks.asking import PROLOGUE, Asker
from tests.answer.blocks.generated import graph
from tests.grammar.fuzzing import damaged, fuzz

PARTS = [
    "?a :knows / ^ :actor [ :director ?b ] .",
    "?a ?p ?c .",
    "?b ?a ?p .",
    "{ SELECT * { ?a :actor ?c } ORDER BY RAND ( ) LIMIT 2 }",
    "FILTER ( ?a = :film1 || sameTerm ( ?a , :film2 ) && NOW ( ) != ?b )",
    "?b :knows + _:b . _:b :age 1 .",
    "<< ?a :knows ?b >> :actor ( ?c ) .",
    "?a :knows ?b {| :actor ?c |} .",
    "OPTIONAL { ?a :age ?c FILTER ( ?confidence < 1 ) }",
    "MINUS { ?a :actor ?c }",
    "BIND ( ?confidence * RAND ( ) AS ?e )",
    "FILTER EXISTS { ?a :knows ?b }",
    "FILTER ( STRLEN ( ?why ) > 9 )",
    "VALUES ( ?a ?p ) { ( :film1 :knows ) ( 1 UNDEF ) ( <<( :a :b :c )>> :age ) }",
    "VALUES ?b { }",
    "{ SELECT ?a ( COUNT ( * ) AS ?c ) { ?a :actor ?b } GROUP BY ?a }",
    "{ } UNION { ?b :actor ?a }",
    "GRAPH ?g { ?a :knows ?c }",
    "LATERAL { ?a :knows ?c }",
    "APPROX TOP 1 MIN 0 CONFIDENCE ?k { ?b :director ?c }",
]
QUERIES = [
    "SELECT * { APPROX TOP 2 PER ?a MIN 0 EVIDENCE ?why { ?a :knows ?b . } }",
    "SELECT DISTINCT APPROX TOP 2 MIN 0 ?a { :film1 :actor ?b . ?b :knows ?a . } ORDER BY ?b LIMIT 3",
    "SELECT ?a ( SUM ( ?confidence ) AS ?n ) { ?a :age ?c . OPTIONAL { APPROX MIN 0 { ?a :actor ?b . } } } GROUP BY ?a",
    "ASK { ?a :knows ?b . FILTER NOT EXISTS { APPROX MIN 0 TOP 1 { ?b :knows ?a . } } }",
    "CONSTRUCT { ?a :p ?g } { GRAPH ?g { APPROX MIN 0 TOP 3 { { ?a :knows :film1 } UNION { ?a :actor ?b } } } }",
    "SELECT ?a ( EXISTS { APPROX MIN 0 { ?a :knows :film2 } } AS ?b ) { { SELECT APPROX ?a { ?a :actor ?c } } }",
    "DESCRIBE ?a { APPROX TOP 1 MIN 0 CONFIDENCE ?d { ?a :knows ?b } }",
    "SELECT ?a { ?a :director :person0 . }",
]
UPDATES = [
    "INSERT { GRAPH <urn:boxql:predictions> { ?a :knows ?b . } } WHERE { APPROX TOP 1 MIN 0 { ?a :knows ?b . } }",
    "WITH <urn:boxql:predictions> INSERT { ?a :actor ?b . } USING :g WHERE { APPROX TOP 1 MIN 0 { ?a :actor ?b . } }",
]
TARGETS = ["?a :new ?b .", "GRAPH :g { ?a :new ?b }", "GRAPH ?a { ?a :new ?b }", "} DELETE {", "} INSERT {"]
FETCHES = [
    "SELECT * { ?a ?b ?c . SERVICE :x { } }",
    "ASK { FILTER NOT EXISTS { SERVICE SILENT : { ?a ?b ?c } } }",
    "SELECT * { VALUES ?a { : } SERVICE ?a { } }",
    "SELECT APPROX * { FILTER ( 1 < 2 ) SERVICE : { } FILTER ( 2 > 1 ) }",
    "SELECT * { SERVICE <urn:boxql:approx> { [ ] <urn:boxql:top> 1 . SERVICE : { } } }",
    "SELECT * { BIND ( 'x' AS ?a ) SERVICE : { } } ORDER BY EXISTS { SERVICE : { } }",
    "LOAD :x INTO GRAPH <urn:boxql:predictions> ; LOAD SILENT :",
    "INSERT { ?a ?b ?c } WHERE { SERVICE : { ?a ?b ?c } }",
]


@pytest.fixture(scope="module")
def small(tmp_path_factory, trained_folder):
    """So few facts that no cross product takes long."""
    asker, facts = (
        Asker(shutil.copytree(trained_folder, tmp_path_factory.mktemp("fuzz") / "data")),
        graph(random.Random(0)),
    )
    asker.update(f"CLEAR DEFAULT ; INSERT DATA {{ {facts} GRAPH :g {{ {facts} }} }}")
    return asker


@pytest.fixture(scope="module")
def transaction(small):
    with Writer(small.engine.folder) as writer, writer.transaction() as transaction:
        yield transaction


@pytest.fixture(scope="module")
def remote():
    """An address of our own, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/", requests
        server.shutdown()


def run(engine, snapshot, query):
    results = engine.query(snapshot, query).results
    with evaluation_errors():
        return bool(results) if isinstance(results, QueryBoolean) else list(results)


@fuzz
@given(damaged(QUERIES, PARTS), st.booleans())
def test_a_query_is_answered_or_refused_in_its_own_terms(small, text, approx):
    try:
        run(small.engine, small.snapshot, Query(PROLOGUE + text, approx=approx))
    except BoxqlError as error:
        # That message is for a rewritten query which Oxigraph does not take.
        assert "variables of the hint" not in str(error)  # noqa: PT017


@fuzz
@given(damaged(UPDATES, TARGETS))
def test_an_update_with_a_hint_changes_only_the_predictions(small, transaction, text):
    def facts():
        return {quad for quad in transaction.store if quad.graph_name != PREDICTIONS_GRAPH}

    before = facts()
    with suppress(BoxqlError):
        if all(map(has_hint, children(parse_update(PROLOGUE + text).tree)[1:])):
            update(transaction, small.engine, Query(PROLOGUE + text))
    assert facts() == before


@fuzz
@given(damaged(FETCHES))
def test_no_request_fetches_an_address_that_is_not_allowed(small, transaction, remote, text):
    address, requests = remote
    query = Query(f"PREFIX : <{address}> {text}")
    with suppress(BoxqlError):
        run(small.engine, small.snapshot, query)
    with suppress(BoxqlError):
        update(transaction, small.engine, query)
    assert requests == []


def test_an_allowed_address_would_be_seen_to_be_fetched(small, remote):
    address, requests = remote
    query = Query(f"ASK {{ SERVICE SILENT <{address}> {{}} }}")
    with pytest.raises(Forbidden, match="--allow-service"):
        run(small.engine, small.snapshot, query)
    run(Engine(small.engine.folder, EngineSettings(allow_service=(address,))), small.snapshot, query)
    assert requests
    requests.clear()


@pytest.mark.parametrize(
    "opening", ["{", "OPTIONAL {", "?a :knows ?b OPTIONAL {", "{ ?a :age 1 } UNION {", "{ SELECT * {"]
)
def test_the_deepest_nesting_is_answered_around_and_inside_a_block(small, opening):
    depth = (limits.NESTING - 2) // opening.replace("{ ?a :age 1 }", "").count("{")
    start, end = opening * depth, "}" * ((opening.count("{") - opening.count("}")) * depth)
    for where in (
        f"{start} APPROX MIN 0 TOP 1 {{ ?a :knows ?b }} {end}",
        f"APPROX MIN 0 TOP 1 {{ {start} ?a :knows ?b {end} }}",
    ):
        assert small.rows(f"SELECT * {{ {where} }}")
