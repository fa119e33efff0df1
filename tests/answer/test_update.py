import tarfile
import threading
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from pyoxigraph import CanonicalizationAlgorithm, Dataset, NamedNode, Store

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.answer.update import update
from boxql.errors import BoxqlError, Forbidden, InvalidInput
from boxql.store.writer import Writer
from tests.graphs import PREFIXES
from tests.needs import shared

START = """INSERT DATA { :ada :worksAt :acme ; :knows :bo, [ :name "N" ] ; :age 41 . :bo :worksAt :acme ; :age 42 .
    GRAPH :g { :cy :worksAt :zeta } GRAPH :h { :cy :age 7 } } ; CREATE GRAPH :empty"""
UPDATE_TESTS = PREFIXES + "PREFIX ut: <http://www.w3.org/2009/sparql/tests/test-update#>\n"
INPUTS = """SELECT ?action ?file ?graph {
    { ?action ut:data ?file } UNION { ?action ut:graphData [ ut:graph ?file ; rdfs:label ?graph ] } }"""


def run(writer, text, settings=None, **dataset):
    with writer.transaction() as transaction:
        return update(
            transaction, Engine(writer.folder, settings or EngineSettings()), Query(PREFIXES + text, **dataset)
        )


def state(store):
    quads = Dataset(store)
    quads.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(quads), set(store.named_graphs())


def values(writer, query):
    return sorted(row[0].value.rpartition("/")[2] for row in writer.snapshot.store.query(PREFIXES + query))


@pytest.fixture(scope="module")
def shared_writer(tmp_path_factory):
    with Writer(tmp_path_factory.mktemp("updates")) as writer:
        yield writer


@pytest.fixture
def writer(shared_writer):
    run(shared_writer, f"DROP NAMED ; CLEAR DEFAULT ; {START}")
    return shared_writer


@pytest.mark.parametrize(
    "text",
    [
        "INSERT DATA { :ada :age 41, 041, 43 ; :likes (1 :bo) }",
        "DELETE DATA { :ada :age 041, 99 GRAPH :g { :cy :worksAt :zeta } }",
        "DELETE WHERE { ?s :knows ?o . ?o :name ?n GRAPH ?g { :cy :age ?a } }",
        "DELETE { ?s :age ?a } INSERT { ?s :age ?b } WHERE { ?s :age ?a BIND(?a + 10 AS ?b) }",
        "INSERT { ?o :of ?s . ?s ?o :x GRAPH ?o { ?s :p ?none, ?o } GRAPH ?none { :a :b :c } } WHERE { :bo ?p ?o }",
        "INSERT { ?o :of ?s . ?s ?o :x GRAPH ?o { ?s :p ?o } } WHERE { ?s :age|:worksAt ?o }",
        "INSERT { [] :about ?s ; :at $w } WHERE { ?s :worksAt ?w }",
        "INSERT { ?s :knows ?o {| :since 2020 |} } WHERE { ?s :knows ?o }",
        "WITH :g DELETE { ?s ?p ?o } INSERT { ?o ?p ?s GRAPH :h { ?s ?p 1 } } WHERE { ?s ?p ?o }",
        "WITH :g INSERT { ?s ?p ?o } USING :h WHERE { ?s ?p ?o }",
        "INSERT { :n :is ?n } WHERE { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } }",
        "INSERT DATA { :x :age 1 } ; DELETE WHERE { ?s :age ?a } ; INSERT { ?s :old true } WHERE { ?s :age ?a }",
        "ADD :g TO DEFAULT ; COPY DEFAULT TO :h ; MOVE :h TO :new ; MOVE :g TO :g",
        "CLEAR NAMED ; DROP GRAPH :g ; DROP SILENT GRAPH :none ; CREATE SILENT GRAPH :h",
        "",
    ],
)
def test_an_update_does_what_oxigraph_does_and_logs_exactly_that(writer, text):
    before, expected = writer.snapshot, Store()
    expected.update(PREFIXES + START)
    expected.update(PREFIXES + text)
    run(writer, text)
    assert state(writer.snapshot.store) == state(expected)
    assert writer.triples == len(expected)

    replayed = Store()
    replayed.extend(before.store)
    for added, quad in writer.snapshot.changes_since(before.version):
        assert added != (quad in replayed)
        (replayed.add if added else replayed.remove)(quad)
    assert set(replayed) == set(writer.snapshot.store)


def test_all_deletions_come_before_all_insertions(writer):
    run(writer, "DELETE { ?s :age ?a } INSERT { ?s :age ?b } WHERE { VALUES (?s ?a ?b) { (:ada 41 1) (:ada 1 41) } }")
    assert values(writer, "SELECT ?a { :ada :age ?a }") == ["1", "41"]


@pytest.mark.parametrize(
    ("failing", "message"),
    [
        ("CREATE GRAPH :g", "line 5, column 1: the graph <http://example.org/g> already exists"),
        ("CLEAR GRAPH :none", "does not exist"),
        ("MOVE :none TO :g", "does not exist"),
        ("INSERT DATA { :a :b ?c }", "line 5, column 21: DATA cannot hold a variable"),
        ("INSERT DATA { _:x :b :c } ; INSERT DATA { _:x :b :d }", "line 5, column 43: _:x"),
        ("DELETE DATA { [] :b :c }", "blank nodes"),
        ("DELETE WHERE { _:x :b ?c }", "blank nodes"),
        ("INSERT { :a :b/:c :d } WHERE {}", "line 5, column 1: .* path"),
        ("INSERT { :a :b ?c } WHERE { BIND(:unknown(1) AS ?c) }", "unknown"),
    ],
)
def test_a_failing_operation_undoes_the_whole_request(writer, failing, message):
    before = writer.snapshot
    with pytest.raises(InvalidInput, match=message):
        run(writer, f"CLEAR DEFAULT ; INSERT DATA {{ :a :b :c }} ;\n{failing}")
    assert writer.version == before.version
    with writer.transaction() as transaction:
        assert set(transaction.store) == set(before.store)


def test_an_update_that_changes_nothing_keeps_the_version(writer):
    version = writer.version
    run(writer, "INSERT DATA { :ada :age 41 } ; DELETE WHERE { ?s :none ?o }")
    assert writer.version == version


def test_the_requests_dataset_is_what_where_reads(writer):
    graph = ("http://example.org/g",)
    run(writer, "INSERT { ?s :seen true } WHERE { ?s :worksAt ?o }", default_graphs=graph)
    assert values(writer, "SELECT ?s { ?s :seen true }") == ["cy"]
    with pytest.raises(InvalidInput, match="using-graph-uri"):
        run(writer, "WITH :h DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }", default_graphs=graph)


def test_load_fetches_only_an_allowed_address(writer, tmp_path):
    (tmp_path / "more.ttl").write_text("<http://example.org/x> <http://example.org/age> 1 .")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as files:
        threading.Thread(target=files.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{files.server_port}/more.ttl"
        allowed = EngineSettings(allow_service=(url, url + "x"))
        try:
            with pytest.raises(Forbidden, match="--allow-service"):
                run(writer, f"LOAD <{url}>")
            (notice,) = run(writer, f"LOAD SILENT <{url}>")
            assert "--allow-service" in notice
            assert values(writer, "SELECT ?s { ?s :age 1 }") == []
            with pytest.raises(InvalidInput, match="could not be loaded"):
                run(writer, f"LOAD <{url}x>", allowed)
            run(writer, f"LOAD SILENT <{url}x> ; LOAD <{url}> INTO GRAPH :web", allowed)
        finally:
            files.shutdown()
    assert values(writer, "SELECT ?s { GRAPH :web { ?s :age 1 } }") == ["x"]


def test_predictions_are_written_only_to_an_excluded_graph(trained_copy):
    where = "WHERE { APPROX TOP 1 MIN 0 { :film10 :genre ?genre } }"
    with Writer(trained_copy) as writer:
        with pytest.raises(BoxqlError, match="excluded"):
            run(writer, f"INSERT {{ :film10 :genre ?genre }} {where}")
        staging = "INSERT { GRAPH <urn:boxql:predictions> { :film10 :genre ?genre } }"
        run(writer, f"INSERT DATA {{ :a :b :c }} ; {staging} {where}")
        assert values(writer, "SELECT ?genre { GRAPH ?g { :film10 :genre ?genre } }") == ["Comedy"]
        assert values(writer, "SELECT ?genre { :film10 :genre ?genre }") == []


def test_the_w3c_updates_end_as_they_do_in_oxigraph(shared_writer, tmp_path):
    with tarfile.open(shared("w3c/sparql-tests.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    manifests = Store()
    for manifest in tmp_path.glob("sparql/sparql1[12]/*/manifest.ttl"):
        manifests.load(path=manifest, base_iri=f"file://{manifest}")
    files = defaultdict(list)
    for action, file, graph in manifests.query(UPDATE_TESTS + INPUTS):
        files[action].append((local(file), graph and NamedNode(graph.value)))
    cases = list(manifests.query(UPDATE_TESTS + "SELECT ?action ?request { ?action ut:request ?request }"))
    engine = Engine(shared_writer.folder, EngineSettings())
    # One transaction for all: it is the results that are compared here, and a commit for each would take seconds.
    with shared_writer.transaction() as transaction:
        for action, request in cases:
            text, expected = local(request).read_text(), Store()
            if "LOAD" in text:
                continue
            for file, graph in files[action]:
                expected.load(path=file, base_iri=file.as_uri(), to_graph=graph)
            update(transaction, engine, Query("DROP NAMED ; CLEAR DEFAULT"))
            transaction.add(expected)
            expected.update(text, base_iri=request.value)
            update(transaction, engine, Query(text, base=request.value))
            assert state(transaction.store) == state(expected), request
    assert len(cases) > 90


def local(iri):
    return Path(iri.value.removeprefix("file://"))
