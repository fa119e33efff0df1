from xml.etree import ElementTree

import pytest
from pyoxigraph import RdfFormat, parse

from boxql.endpoint.negotiation import GRAPHS

GRAPH = "http://example.org/g"
TURTLE = {"Content-Type": "text/turtle"}
ONE, TWO = "<urn:s> <urn:p> <urn:one> .", "<urn:s> <urn:p> <urn:two> ."
DEEP = "<urn:s> <urn:p> " + "<<( <urn:s> <urn:p> " * 20_000 + "1" + " )>>" * 20_000 + " ."


def objects(server, path="/store", **parameters):
    response = server.request("GET", path, **parameters)
    syntax = RdfFormat.from_media_type(response.headers["Content-Type"])
    return sorted(quad.object.value for quad in parse(response.body, syntax))


def test_put_replaces_post_adds_and_delete_drops(empty_server):
    def send(method, body=None):
        return empty_server.request(method, "/store", body, TURTLE, graph=GRAPH).status

    assert [send("GET"), send("HEAD"), send("DELETE")] == [404] * 3
    assert [send("PUT", ONE), send("POST", TWO), send("HEAD")] == [201, 204, 200]
    assert objects(empty_server, graph=GRAPH) == ["urn:one", "urn:two"]
    assert send("PUT", TWO) == 204
    assert objects(empty_server, graph=GRAPH) == ["urn:two"]
    assert [send("PUT", ""), send("GET")] == [204, 200]
    assert [send("DELETE"), send("GET")] == [204, 404]


@pytest.mark.parametrize("media_type", sorted(set(GRAPHS.values())))
def test_a_graph_survives_the_round_trip_in_every_format(empty_server, media_type):
    empty_server.update("INSERT DATA { :s :p 'né', [] }")
    document = empty_server.request("GET", "/store?default", headers={"Accept": media_type}).body
    assert empty_server.request("PUT", "/store", document, {"Content-Type": media_type}, graph=GRAPH).status == 201
    assert empty_server.ask("GRAPH :g { :s :p 'né', ?blank FILTER isBlank(?blank) }")


@pytest.mark.parametrize(
    ("method", "path", "media_type", "body", "status", "cause"),
    [
        ("PUT", "/store?default", "text/turtle", TWO + "\n<urn:s> <urn:p>", 400, "line 2"),
        ("PUT", "/store?default", "application/trig", f"<urn:other> {{ {TWO} }}", 400, "graph"),
        ("PUT", "/store?default", "application/json", '{"name": "x"}', 400, "no @context gives an IRI for 'name'"),
        ("PUT", "/store?default", "application/ld+json", '{"@id": "urn:a", "name": "x"}', 400, "states no triple"),
        ("PUT", "/store?default", "application/json", "[]", 400, "states no triple"),
        ("PUT", "/store?default", "application/xml", '<a xmlns="urn:a"/>', 400, "not RDF/XML"),
        pytest.param("PUT", "/store?default", "text/turtle", DEEP, 400, "past the limit of 64", id="deep"),
        ("PUT", "/store?default", "image/png", TWO, 415, "text/turtle"),
        ("PUT", "/store?default&graph=urn:g", "text/turtle", TWO, 400, "more than one"),
        ("PUT", "/store?graph=default", "text/turtle", TWO, 400, "absolute IRI"),
        ("PUT", "/store?grahp=urn:g", "application/n-quads", TWO, 400, "?graph="),
        ("DELETE", "/store?grahp=urn:g", "text/turtle", None, 400, "?graph="),
        ("POST", "/store?default", "multipart/form-data; boundary=x", "--y", 400, "multipart"),
    ],
)
def test_a_refused_write_changes_nothing(empty_server, method, path, media_type, body, status, cause):
    empty_server.request("PUT", "/store?default", ONE, TURTLE)
    response = empty_server.request(method, path, body, {"Content-Type": media_type})
    assert (response.status, cause in response.text) == (status, True), response.text
    assert objects(empty_server) == ["urn:one"]


def test_a_post_to_the_store_adds_a_dataset_or_makes_a_graph(empty_server):
    dataset = empty_server.request("POST", "/store", f"<{GRAPH}> {{ {ONE} }}", {"Content-Type": "application/trig"})
    graph = empty_server.request("POST", "/store", TWO, TURTLE)
    assert (dataset.status, graph.status) == (204, 201)
    assert objects(empty_server, graph=GRAPH) == ["urn:one"]
    assert objects(empty_server, graph.headers["Location"].removeprefix(empty_server.url)) == ["urn:two"]
    assert objects(empty_server) == ["urn:one", "urn:two"]


def test_the_whole_store_is_not_given_in_a_format_that_loses_graphs(empty_server):
    assert empty_server.request("GET", "/store", headers={"Accept": "text/turtle"}).status == 406


def test_a_large_graph_goes_in_and_streams_out(empty_server):
    chunks = (f"<urn:s> <urn:p> <urn:{n}> .\n".encode() for n in range(10_000))
    assert empty_server.request("PUT", "/store", chunks, TURTLE, graph=GRAPH).status == 201
    assert len(objects(empty_server, graph=GRAPH)) == empty_server.status()["triples"] == 10_000


def test_literals_come_back_as_they_were_put(empty_server):
    empty_server.request("PUT", "/store?default", "<urn:s> <urn:p> 07, 7, 1.50, 1e0 .", TURTLE)
    assert objects(empty_server) == ["07", "1.50", "1e0", "7"]


def test_paths_that_differ_name_different_graphs(empty_server):
    paths = ["a%20b", "a%2520b", "%FE", "%FF", "%C3%A9", "a%2Fb", "a/b", "a//b", "a/b/", "a%252Fb"]
    paths += [f"a{spelling}b" for character in ":@;,=+&" for spelling in (character, f"%{ord(character):02X}")]
    assert {empty_server.request("PUT", f"/store/{path}", ONE, TURTLE).status for path in paths} == {201}
    assert empty_server.ask(
        f"GRAPH <{empty_server.url}/store/é> {{ ?s ?p ?o }} GRAPH <{empty_server.url}/store/a%2Fb> {{}}"
    )
    assert empty_server.request("PUT", "/store//a/b", ONE, TURTLE).status == 404
    spellings = ["a%2fb", "%61/b", "%c3%a9"]
    assert {empty_server.request("PUT", f"/store/{path}", ONE, TURTLE).status for path in spellings} == {204}
    assert empty_server.request("DELETE", "/store/a%2Fb").status == 204
    assert [empty_server.request("GET", f"/store/{path}").status for path in ("a%2Fb", "a/b")] == [404, 200]


def test_xml_is_well_formed_or_refused(empty_server):
    results, graph = {"Accept": "application/sparql-results+xml"}, {"Accept": "application/rdf+xml"}
    for query, accept, cause in [
        (r'SELECT ("a\fb" AS ?x) {}', results, "U+000C"),
        (r'CONSTRUCT { :a :b "\uFFFF" } {}', graph, "U+FFFF"),
        ("CONSTRUCT { :a :123 :c } {}", graph, "<http://example.org/123>"),
    ]:
        response = empty_server.query(query, accept)
        assert (response.status, cause in response.text) == (400, True)
    assert "a\rb" in ElementTree.fromstring(empty_server.query(r'SELECT ("a\rb" AS ?x) {}', results).body).itertext()
    (quad,) = parse(empty_server.query("CONSTRUCT { :a a :123 } {}", graph).body, RdfFormat.RDF_XML)
    assert quad.object.value == "http://example.org/123"
