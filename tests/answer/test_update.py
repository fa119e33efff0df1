import gzip
import tarfile
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from pyoxigraph import CanonicalizationAlgorithm, Dataset, NamedNode, Store

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.answer.update import update
from boxql.errors import BoxqlError, Forbidden, InvalidInput
from boxql.store.forms import XSD, literal_of
from boxql.store.writer import Writer
from tests.graphs import PREFIXES
from tests.needs import shared

START = """INSERT DATA { :ada :worksAt :acme ; :knows :bo, [ :name "N" ] ; :age 41 . :bo :worksAt :acme ; :age 42 .
    GRAPH :g { :cy :worksAt :zeta } GRAPH :h { :cy :age 7 } } ; CREATE GRAPH :empty"""
TAGLESS = "INSERT DATA { :a :b 'x'^^<http://www.w3.org/1999/02/22-rdf-syntax-ns#langString> }"
WRAP = "; DELETE { :a :z ?o } INSERT { :a :z ?t } WHERE { :a :z ?o BIND(TRIPLE(:a, :z, ?o) AS ?t) }"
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
        ("CLEAR GRAPH :none", "line 5, column 1: the graph <http://example.org/none> does not exist"),
        *((f"{transfer} :none TO :g", "does not exist") for transfer in ("ADD", "COPY", "MOVE")),
        pytest.param(f"INSERT DATA {{ :a :b '{chr(1) * 3_000_000}' }}", "limit of 15 MB", id="large when escaped"),
        (TAGLESS, "no tag"),
        pytest.param("INSERT DATA { :a :z 1 }" + WRAP * 65, "nests triple terms past the limit of 64", id="deep"),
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


def test_a_silent_transfer_from_a_missing_graph_and_a_second_create_change_nothing(writer):
    version = writer.version
    run(writer, "COPY SILENT :typo TO :g ; MOVE SILENT :typo TO DEFAULT ; CREATE GRAPH :g")
    assert writer.version == version


def test_updates_and_copies_keep_literals_as_they_are_written(writer):
    def written(predicate):
        stored = writer.snapshot.store.quads_for_pattern(None, NamedNode(f"http://example.org/{predicate}"), None)
        return sorted(str(literal_of(quad)).replace(XSD, "") for quad in writer.snapshot.as_written(stored))

    forms = ['"+1.50"^^<decimal>', '"07"^^<int>', '"1E0"^^<double>', '"51.50735094"^^<float>']
    data = f'+1.50, "07"^^<{XSD}int>, 1E0, <<( :a :b "51.50735094"^^<{XSD}float> )>>'
    run(writer, f"INSERT DATA {{ GRAPH :x {{ :a :old {data} }} }} ; MOVE :x TO DEFAULT")
    assert written("old") == forms
    run(writer, "DELETE { ?s :old ?o } INSERT { ?s :new ?o } WHERE { ?s :old ?o }")
    assert (written("old"), written("new")) == ([], forms)
    run(writer, "INSERT { :b :one ?o, 02 } WHERE { [] :new ?o FILTER(?o = 7) } ; DELETE DATA { :a :new 7, 1.5 }")
    run(writer, "INSERT DATA { :a :new 7 }")
    assert (written("one"), written("new")) == (['"02"^^<integer>', forms[1]], [*forms[2:], '"7"^^<integer>'])


@pytest.mark.parametrize(
    "text",
    [
        "DELETE WHERE { ?s :worksAt :zeta }",
        "DELETE DATA { :cy :worksAt :zeta }",
        "DELETE { ?s :age ?a } INSERT { ?s :age 8 } WHERE { ?s :age ?a }",
        "CLEAR DEFAULT ; COPY DEFAULT TO :g",
    ],
)
def test_a_deletion_that_the_union_default_graph_would_not_show_is_refused(writer, text):
    version = writer.version
    with pytest.raises(InvalidInput, match="the store's own default graph"):
        run(writer, text, EngineSettings(union_default_graph=True))
    assert writer.version == version


def test_a_deletion_that_leaves_no_copy_in_the_union_is_carried_out(writer):
    union = EngineSettings(union_default_graph=True)
    run(writer, "INSERT DATA { GRAPH <urn:boxql:predictions> { :bo :age 42 } }")
    run(writer, "DELETE WHERE { ?s :age ?a } ; DELETE WHERE { GRAPH :h { ?s :age ?a } }", union)
    assert values(writer, "SELECT ?s { { ?s :age ?a } UNION { GRAPH ?g { ?s :age ?a } } }") == ["bo"]
    assert "not the union" in run(writer, "CLEAR DEFAULT", union)[0]


FACT = "<http://example.org/x> <http://example.org/age> 1 ."
DOCUMENTS = {
    "/more.ttl": (200, {"Content-Type": "text/plain"}, FACT.encode("utf-16")),
    "/packed": (200, {"Content-Type": "text/turtle"}, gzip.compress(FACT.encode())),
    "/moved": (302, {"Location": "/more.ttl"}, b""),
    "/cut": (200, {"Content-Type": "text/turtle", "Content-Length": "999"}, FACT.encode()),
    "/page.ttl": (200, {"Content-Type": "text/html"}, b"<html/>"),
    "/remote": (200, {"Content-Type": "application/ld+json"}, b'{"@context": "/context", "@id": "a", "b": 1}'),
    "/imported": (200, {"Content-Type": "application/json"}, b'{"@context": {"@import": "/context"}, "b": 1}'),
}


class Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, content = DOCUMENTS.get(self.path, (404, {}, b""))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Documents) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_load_reads_an_allowed_address_as_a_file_is_read(writer, web):
    with pytest.raises(Forbidden, match="--allow-service"):
        run(writer, f"LOAD <{web.url}/more.ttl>")
    (notice,) = run(writer, f"LOAD SILENT <{web.url}/more.ttl>")
    assert ("--allow-service" in notice, web.asked) == (True, [])
    paths = ["/more.ttl", "/packed", "/moved"]
    allowed = EngineSettings(allow_service=tuple(web.url + path for path in paths))
    run(writer, " ; ".join(f"LOAD <{web.url}{path}> INTO GRAPH :{path[1:]}" for path in paths), allowed)
    assert values(writer, "SELECT ?g { GRAPH ?g { :x :age 1 } }") == ["more.ttl", "moved", "packed"]


def test_load_asks_no_other_address_and_takes_no_part_of_a_document(writer, web):
    causes = {"/remote": "none is fetched", "/imported": "none is fetched", "/moved": "needs --allow-service"}
    causes |= {"/cut": "not the whole", "/page.ttl": "text/html", "/missing": "404"}
    version = writer.version
    for path, cause in causes.items():
        allowed = EngineSettings(allow_service=(web.url + path,))
        with pytest.raises(InvalidInput, match=f"could not be loaded: .*{cause}"):
            run(writer, f"LOAD <{web.url}{path}>", allowed)
        assert cause in run(writer, f"LOAD SILENT <{web.url}{path}>", allowed)[0]
    assert (writer.version, set(web.asked)) == (version, set(causes))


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
