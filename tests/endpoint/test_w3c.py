"""The W3C suites through a running server. A test that fails must fail in plain Oxigraph too, and be in the docs."""

import re
from contextlib import suppress
from urllib.parse import quote

import pyoxigraph as ox
import pytest

from tests.endpoint import w3c
from tests.needs import ROOT
from tests.server import Server, free_port

QUERY, UPDATE = "application/sparql-query", "application/sparql-update"
SUITES = {"sparql10": "SPARQL 1.0", "sparql11": "SPARQL 1.1", "sparql12": "SPARQL 1.2"}
STATUS = {"OK": "200", "Created": "201", "NoContent": "204", "NotFound": "404"}
# Plain Oxigraph would fetch what these name, so it is never given one. boxql has to pass them regardless.
FETCHES = re.compile(r"\b(SERVICE|LOAD)\b", re.IGNORECASE)
# An address that comes from the data cannot be checked against --allow-service.
REFUSED = "service/service5"


def selected(suite, *kinds):
    found = {name: entry for name, entry in w3c.entries(suite).items() if entry["rdf:type"].name.startswith(kinds)}
    assert found
    return {name: entry for name, entry in found.items() if not name.startswith(("entailment", "http-rdf-update"))}


def text_of(node):
    return f"BASE <{node.value}> {w3c.files()[node.value].decode()}"


def check(suite, kind, outcomes):
    """`outcomes` has, by name, whether boxql passes and whether Oxigraph does."""
    assert [name for name, (ours, theirs) in outcomes.items() if theirs and not ours] == []
    failed = [name for name, (ours, _) in outcomes.items() if not ours]
    docs = (ROOT / "docs/conformance.md").read_text()
    row = f"| {SUITES[suite]} | {kind} | {len(outcomes) - len(failed)} | {len(outcomes)} |"
    missing = [line for line in (row, *(f"`{name}`" for name in failed)) if line not in docs]
    assert not missing, "docs/conformance.md lacks " + " ".join(missing)


def fill(server, statements):
    """Replaces all that a server holds."""
    data = " ".join(
        f"{quad.triple} ." if quad.graph_name == ox.DefaultGraph() else f"GRAPH {quad.graph_name} {{ {quad.triple} }}"
        for quad in statements
    )
    response = server.update(f"DROP ALL ; INSERT DATA {{ {data} }}")
    assert response.status == 204, response.text


def graph_store(state):
    """The statements of an update test's store, before or after."""
    for data in state.all("ut:data"):
        yield from w3c.quads(data.value)
    for graph in state.all("ut:graphData"):
        yield from w3c.quads(graph["ut:graph"].value, graph["rdfs:label"].value)


@pytest.mark.parametrize("suite", SUITES)
def test_syntax(empty_server, suite):
    outcomes = {}
    for name, entry in selected(suite, "Positive", "Negative").items():
        text, valid = text_of(entry["mf:action"]), entry["rdf:type"].name.startswith("Positive")
        is_update = entry["mf:action"].value.endswith(".ru")
        response = empty_server.request("POST", "/sparql", text, {"Content-Type": UPDATE if is_update else QUERY})
        assert response.status in (200, 204, 400, 403), response.text
        # A valid text may still be refused: for an address, a missing graph or an unknown function.
        accepted = response.status != 400 or bool(
            re.search("does not exist|already exists|not supported", response.text)
        )
        oxigraph_accepts = valid
        if not FETCHES.search(text):
            try:
                oxigraph_accepts = True
                with suppress(RuntimeError, OSError):
                    (ox.Store().update if is_update else ox.Store().query)(text)
            except SyntaxError:
                oxigraph_accepts = False
        outcomes[name] = accepted == valid, oxigraph_accepts == valid
    check(suite, "syntax", outcomes)


def service_url(port, data):
    return f"http://127.0.0.1:{port}/sparql?default-graph-uri={quote(data)}"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Holds each data file as a named graph, from which a request picks its dataset. It also is every SERVICE."""
    port = free_port()
    options = ["--writable", "--no-train", "--port", port, f"--allow-service=http://127.0.0.1:{port}/absent/sparql"]
    options += [f"--allow-service={service_url(port, iri)}" for iri in w3c.files() if "/service/data" in iri]
    with Server(tmp_path_factory.mktemp("library"), *options) as server:
        names = [iri for iri in w3c.files() if re.search(r"/(?!manifest|result)[^/]+\.(ttl|rdf|nt)$", iri)]
        statements = [quad for iri in names if "/entailment/" not in iri for quad in w3c.quads(iri, iri)]
        document = ox.serialize(statements, format=ox.RdfFormat.N_QUADS)
        assert server.request("POST", "/store", document, {"Content-Type": "application/n-quads"}).status == 204
        yield server


@pytest.mark.parametrize("suite", SUITES)
def test_query_evaluation(library, scratch_server, suite):
    outcomes = {}
    for name, entry in selected(suite, "QueryEvaluation", "CSVResultFormat").items():
        action = entry["mf:action"]
        text = text_of(action["qt:query"]).replace("http://invalid.endpoint.org", f"{library.url}/absent")
        for service in action.all("qt:serviceData"):
            local = service_url(library.port, service["qt:data"].value)
            text = text.replace(f"<{service['qt:endpoint'].value}>", f"<{local}>")
        default, named = ([data.value for data in action.all(key)] for key in ("qt:data", "qt:graphData"))
        stated = re.findall(r"(?i)FROM\s+(?:NAMED\s+)?<([\w-]+\.ttl)>", text)
        graphs = {*named, *(action["qt:query"].value.rpartition("/")[0] + "/" + file for file in stated)}
        statements = [q for iri in default for q in w3c.quads(iri)] + [q for iri in graphs for q in w3c.quads(iri, iri)]
        extension, ordered, expected = w3c.expected(entry["mf:result"].value)
        syntax = (ox.RdfFormat if extension == "nt" else ox.QueryResultsFormat).from_extension(extension)

        server, dataset = library, {"default_graph_uri": default or "urn:empty", "named_graph_uri": named}
        if any(iri.endswith((".trig", ".nq")) for iri in default):
            fill(server := scratch_server, statements)
        headers = {"Content-Type": QUERY, "Accept": syntax.media_type}
        response = server.request(
            "POST", "/sparql", text, headers, **(dataset if server is library and not stated else {})
        )
        ours = response.status == 200 and w3c.understood(response.body, extension, ordered) == expected

        theirs = bool(FETCHES.search(text)) and name != REFUSED
        if not FETCHES.search(text):
            with suppress(SyntaxError, RuntimeError, OSError):
                document = w3c.stored(statements).query(text).serialize(format=syntax)
                theirs = w3c.understood(document, extension, ordered) == expected
        outcomes[name] = ours, theirs
    check(suite, "query evaluation", outcomes)


@pytest.mark.parametrize("suite", ["sparql11", "sparql12"])
def test_update_evaluation(scratch_server, suite):
    outcomes = {}
    for name, entry in selected(suite, "UpdateEvaluation").items():
        text, before = text_of(entry["mf:action"]["ut:request"]), list(graph_store(entry["mf:action"]))
        expected = w3c.canonical(graph_store(entry["mf:result"]))
        fill(scratch_server, before)
        response = scratch_server.request("POST", "/sparql", text, {"Content-Type": UPDATE})
        after = ox.parse(scratch_server.request("GET", "/store").body, ox.RdfFormat.N_QUADS)
        ours, theirs = response.status == 204 and w3c.canonical(after) == expected, bool(FETCHES.search(text))
        if not theirs:
            with suppress(SyntaxError, RuntimeError, OSError):
                (store := w3c.stored(before)).update(text)
                theirs = w3c.canonical(store) == expected
        outcomes[name] = ours, theirs
    check(suite, "update evaluation", outcomes)


def exchange(server, entry):
    """Plays a test's requests, and says whether every response is as expected."""
    location = ""
    for request in entry["mf:action"].items("ht:requests"):
        path = re.sub("^/gsp", "/store", request["ht:absolutePath"].value).replace("$LOCATION$", quote(location))
        headers = {h["ht:fieldName"].value: h["ht:fieldValue"].value for h in request.items("ht:headers")}
        body = request["ht:body"]
        content = body and body["cnt:chars"].value.encode(body["cnt:characterEncoding"].value)
        response = server.request(request["ht:methodName"].value, path, content, headers)
        location = response.headers.get("Location", location)
        if not as_expected(response, request["ht:resp"]):
            return False
    return True


def as_expected(response, wanted):
    codes = tuple(STATUS.get(code.name) or code.name[-3] for code in wanted.all("mf:expectedStatus"))
    if not str(response.status).startswith(codes):
        return False
    holds = [response.headers[h["ht:fieldName"].value] == h["ht:fieldValue"].value for h in wanted.items("ht:headers")]
    if boolean := wanted["mf:expectedBoolean"]:
        holds.append(w3c.understood(response.body, "srj") == (boolean.value == "true"))
    if kind := wanted["mf:expectedFormat"]:
        formats = ox.RdfFormat if kind.value == "RDF" else ox.QueryResultsFormat
        holds.append(formats.from_media_type(response.headers["Content-Type"]) is not None)
    if body := wanted["ht:body"]:
        graphs = [
            w3c.canonical(ox.parse(text, ox.RdfFormat.TURTLE)) for text in (body["cnt:chars"].value, response.body)
        ]
        holds.append(graphs[0] == graphs[1])
    return all(holds)


@pytest.mark.parametrize(("kind", "title"), [("ProtocolTest", "protocol"), ("GraphStoreProtocol", "graph store")])
def test_protocols(scratch_server, kind, title):
    outcomes = {}
    for name, entry in selected("sparql11", kind).items():
        if kind != "ProtocolTest" or entry["ut:graphData"]:
            fill(scratch_server, graph_store(entry))
        outcomes[name] = exchange(scratch_server, entry), True
    check("sparql11", title, outcomes)
