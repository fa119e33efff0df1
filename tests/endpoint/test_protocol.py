import gzip
from urllib.parse import urlencode

import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, Store, parse, parse_query_results

from boxql import limits
from boxql.endpoint.negotiation import GRAPHS, SOLUTIONS
from tests.graphs import PREFIXES, films
from tests.server import NO_CACHE

FORM = "application/x-www-form-urlencoded"
DIRECT = "application/sparql-query"
JSON = "application/sparql-results+json"
SELECT = "SELECT ?film { ?film :director :person0 }"
CONSTRUCT = "CONSTRUCT WHERE { ?film :director :person0 }"
LARGE = "SELECT * { ?film :year ?year . ?person :age ?age }"


@pytest.fixture(scope="module")
def oxigraph():
    store = Store()
    store.load(films(), RdfFormat.TURTLE)
    return store


def test_parameters_that_clients_add_are_ignored(films_server):
    query = PREFIXES + "ASK { :film0 :director :person0 }"
    response = films_server.request("GET", "/sparql", query=query, format="json", output="json", results="json")
    assert response.json["boolean"] is True


@pytest.mark.parametrize("charset", ["", ";charset=UTF-8", '; charset="utf-8"'])
def test_every_form_of_request_is_read_as_utf8(films_server, charset):
    query = 'ASK { FILTER(STRLEN("né") = 2) }'
    responses = [
        films_server.request("GET", "/sparql", query=query),
        films_server.request("POST", "/sparql", query, {"Content-Type": DIRECT + charset}),
        films_server.request("POST", "/sparql", "\ufeff" + query, {"Content-Type": DIRECT + charset}),
        films_server.request(
            "POST", "/sparql", (letter.encode() for letter in query), {"Content-Type": DIRECT + charset}
        ),
        films_server.request("POST", "/sparql", urlencode({"query": query}), {"Content-Type": FORM + charset}),
        films_server.request("POST", "/sparql/", f"query={query}", {"Content-Type": FORM + charset}),
    ]
    assert [response.json["boolean"] for response in responses] == [True] * len(responses)


@pytest.mark.parametrize(
    ("query", "accept", "media_type"),
    [
        (SELECT, None, JSON),
        (SELECT, "*/*", JSON),
        (SELECT, f"{JSON};q=0, */*;q=0.2", "application/sparql-results+xml"),
        (SELECT, "text/*", "text/csv"),
        (CONSTRUCT, f"{JSON}, text/turtle;q=0.5", "text/turtle"),
        ("DESCRIBE :film0", None, "text/turtle"),
    ],
)
def test_a_result_is_labelled_with_the_negotiated_format(films_server, query, accept, media_type):
    response = films_server.query(query, accept and {"Accept": accept})
    assert (response.status, response.headers.get_content_type()) == (200, media_type)


@pytest.mark.parametrize(("query", "accept"), [(SELECT, "image/png"), (SELECT, "text/turtle"), (CONSTRUCT, JSON)])
def test_a_format_that_the_result_lacks_is_not_acceptable(films_server, query, accept):
    response = films_server.query(query, {"Accept": accept})
    assert response.status == 406
    assert ("text/turtle" if query == CONSTRUCT else JSON) in response.text


@pytest.mark.parametrize("accept", SOLUTIONS)
@pytest.mark.parametrize("query", [SELECT + " ORDER BY ?film", "ASK {}"])
def test_solutions_are_the_bytes_that_oxigraph_writes(films_server, oxigraph, query, accept):
    response = films_server.query(query, {"Accept": accept})
    syntax = QueryResultsFormat.from_media_type(response.headers["Content-Type"])
    assert response.body == oxigraph.query(PREFIXES + query).serialize(format=syntax)


@pytest.mark.parametrize("accept", GRAPHS)
def test_triples_come_in_every_rdf_format(films_server, oxigraph, accept):
    response = films_server.query(CONSTRUCT, {"Accept": accept})
    syntax = RdfFormat.from_media_type(response.headers["Content-Type"])
    assert {quad.triple for quad in parse(response.body, syntax)} == set(oxigraph.query(PREFIXES + CONSTRUCT))


@pytest.mark.parametrize(
    ("method", "path", "content_type", "body", "status", "cause"),
    [
        ("GET", "/sparql?query=ASK{}&query=ASK{}", None, None, 400, "exactly one"),
        ("GET", "/sparql?query=ASK{%FF}", None, None, 400, "UTF-8"),
        ("GET", "/sparql?query=", None, None, 400, "line 1"),
        ("GET", "/sparql?query=ASK{}&default-graph-uri=no+iri", None, None, 400, "IRI"),
        ("GET", "/sparql?update=CLEAR+ALL", None, None, 405, "POST"),
        ("PUT", "/sparql?query=ASK{}", None, None, 405, "PUT"),
        ("POST", "/sparql", FORM, "other=1", 400, "exactly one"),
        ("POST", "/sparql", FORM, "query=ASK{}&update=CLEAR+ALL", 400, "exactly one"),
        ("POST", "/sparql", FORM, "query=ASK{}" + "&a" * limits.PARAMETERS, 400, "limit"),
        ("POST", "/sparql", "text/plain", "ASK {}", 415, DIRECT),
        ("POST", "/sparql", None, "ASK {}", 415, DIRECT),
        ("POST", "/sparql", DIRECT + ";charset=UTF-16", "ASK {}".encode("utf-16"), 415, "UTF-8"),
        ("POST", "/sparql", DIRECT, b"ASK { \xff }", 400, "UTF-8"),
        ("POST", "/sparql", DIRECT, "SELECT *\n{ ?s ?p }", 400, "line 2, column 9"),
        ("POST", "/sparql", DIRECT, "ASK { FILTER(<urn:nothing>(1)) }", 400, "urn:nothing"),
        ("POST", "/sparql", DIRECT, "ASK " + "{" * 5000, 400, "limit"),
        ("POST", "/approx/sparql", "application/sparql-update", "CLEAR ALL", 400, "/sparql"),
        ("GET", "/explain", None, None, 400, "query"),
        ("GET", "/elsewhere", None, None, 404, "/elsewhere"),
        ("DELETE", "/status", None, None, 405, "DELETE"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_request_gets_plain_text_that_names_the_cause(
    films_server, method, path, content_type, body, status, cause
):
    response = films_server.request(method, path, body, content_type and {"Content-Type": content_type})
    assert (response.status, response.headers.get_content_type()) == (status, "text/plain")
    assert cause in response.text


def test_a_body_past_the_size_limit_is_refused_unread(films_server):
    headers = {"Content-Type": DIRECT, "Content-Length": str(limits.REQUEST_BYTES + 1)}
    response = films_server.request("POST", "/sparql", headers=headers)
    assert (response.status, "size limit" in response.text) == (413, True)


def test_a_large_result_is_streamed_and_a_small_one_has_a_length(films_server):
    small, large = (films_server.query(query, NO_CACHE) for query in (SELECT, LARGE))
    assert int(small.headers["Content-Length"]) == len(small.body)
    assert large.headers["Transfer-Encoding"] == "chunked"
    assert len(list(parse_query_results(large.body, QueryResultsFormat.JSON))) == 120 * 90


@pytest.mark.parametrize("query", ["SELECT * { ?film :year ?year }", LARGE])
def test_results_are_compressed_for_clients_that_take_gzip(films_server, query):
    plain = films_server.query(query)
    assert "Content-Encoding" not in plain.headers
    for cache in ("miss", "hit"):
        packed = films_server.query(query, {"Accept-Encoding": "gzip"})
        assert (packed.headers["Content-Encoding"], packed.headers["BoxQL-Cache"]) == ("gzip", cache)
        assert gzip.decompress(packed.body) == plain.body
        assert len(packed.body) < len(plain.body) / 4


def test_head_gives_the_headers_of_get(films_server):
    get, head = (films_server.request(method, "/sparql", query="ASK {}") for method in ("GET", "HEAD"))
    assert (head.status, head.headers["Content-Length"], head.body) == (200, str(len(get.body)), b"")


@pytest.mark.parametrize("accept", sorted(set(SOLUTIONS.values())))
def test_only_an_empty_select_points_to_the_hint(films_server, accept):
    queries = [
        "SELECT ?genre { :film0 :genre ?genre }",
        SELECT,
        "SELECT * {}",
        "SELECT ?unbound {}",
        "ASK { :a :b :c }",
    ]
    notices = [" ".join(films_server.query(query, {"Accept": accept}).notices) for query in queries]
    assert ["APPROX" in notice for notice in notices] == [True, False, False, False, False]


def test_dataset_parameters_replace_the_dataset_of_the_query(empty_server):
    empty_server.update("INSERT DATA { :s :p 0 GRAPH :a { :s :p 1 } GRAPH :b { :s :p 2 } GRAPH :c { :s :p 3 } }")
    a, b = "http://example.org/a", "http://example.org/b"

    def values(query, **dataset):
        return sorted(row["o"] for row in empty_server.query(query, **dataset).rows)

    assert values("SELECT ?o { ?s ?p ?o }") == ["0"]
    assert values("SELECT ?o { ?s ?p ?o }", default_graph_uri="") == ["0"]
    assert values("SELECT ?o { ?s ?p ?o }", default_graph_uri="urn:x-rdflib:default") == ["0"]
    assert values("SELECT ?o FROM :c { ?s ?p ?o }", default_graph_uri=[a, b]) == ["1", "2"]
    assert values("SELECT ?o { GRAPH ?g { ?s ?p ?o } }", named_graph_uri=b) == ["2"]
    assert values("SELECT ?o { GRAPH ?g { ?s ?p ?o } }", default_graph_uri=a) == []


def test_named_graphs_join_the_default_graph_only_when_asked(serve, tmp_path):
    (file := tmp_path / "named.trig").write_text(PREFIXES + ":g { :ada :knows :bo }")
    plain = serve(tmp_path / "data", file, "--no-train")
    assert plain.query("SELECT * { ?s ?p ?o }").rows == []
    assert "--union-default-graph" in plain.log
    plain.stop()
    assert serve(tmp_path / "data", "--union-default-graph", "--no-train").ask(":ada :knows :bo")


def test_a_bare_get_describes_the_service(films_server, scratch_server):
    def holds(server, path, pattern):
        store = Store()
        store.load(server.request("GET", path).body, RdfFormat.TURTLE)
        query = f"ASK {{ ?s a sd:Service ; sd:endpoint <{server.url}{path}> ; {pattern} }}"
        return bool(store.query(query, prefixes={"sd": "http://www.w3.org/ns/sparql-service-description#"}))

    assert holds(films_server, "/sparql", "sd:resultFormat <http://www.w3.org/ns/formats/SPARQL_Results_CSV>")
    assert holds(films_server, "/approx/sparql", "sd:supportedLanguage sd:SPARQL11Query")
    assert not holds(films_server, "/sparql", "sd:supportedLanguage sd:SPARQL11Update")
    assert holds(scratch_server, "/sparql", "sd:supportedLanguage sd:SPARQL11Update")


def test_a_browser_is_sent_to_the_workbench(films_server):
    response = films_server.request("GET", "/sparql", headers={"Accept": "text/html,*/*;q=0.8"})
    assert (response.status, response.headers["Location"]) == (303, "/")
