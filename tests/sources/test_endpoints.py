"""The stores that cannot be installed, and how each fails."""

import time
from dataclasses import replace
from email.utils import formatdate

import pytest

from boxql.errors import InvalidInput, SourceError
from boxql.sources import client
from boxql.store.rebuild import scratch
from tests.sources.mirror import PROLOGUE, canonical, sample
from tests.sources.stand_in import Reply

DATA = sample() + " :in :default :graph ."


def cut_with(ending):
    return lambda reply: replace(reply, body=reply.body[: len(reply.body) // 2] + ending)


# How a reply looks when a store reaches its time limit.
TIME_LIMITS = {
    "QLever, early": lambda _: Reply(b'{"exception": "Operation timed out."}', 429),
    "QLever, late": cut_with(b"\n !!!!>># An error has occurred while exporting the query result."),
    "QLever, old": lambda reply: replace(cut_with(b"")(reply), broken=True),
    "Fuseki": cut_with(b"\n##  Query cancelled due to timeout during execution   ##\n"),
    "Blazegraph": cut_with(b"java.util.concurrent.TimeoutException\n\tat java.util.concurrent.FutureTask.get"),
    "Virtuoso": lambda reply: replace(reply, headers=reply.headers | {"X-SQL-State": "S1TAT"}),
    "a proxy": lambda _: Reply(b"<html>Gateway Timeout</html>", 504, {"Content-Type": "text/html"}),
}


@pytest.fixture
def store(stand_in):
    stand_in.load(DATA)
    return stand_in


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(client.time, "sleep", taken.append)
    return taken


def test_a_store_that_gives_everything_is_asked_for_it_once_and_only_queried(store, mirror):
    mirror.follow(store.url)
    assert mirror.content == canonical(DATA)
    assert not mirror.sources.union
    assert sum(request.wants_rows for request in store.requests) == 1
    assert all(request.path == "/sparql" and (request.query or "SELECT")[:6] == "SELECT" for request in store.requests)


@pytest.mark.parametrize("shuffles", [False, True])
def test_a_silent_row_limit_is_paged_past(store, mirror, shuffles):
    store.row_limit, store.shuffles = 30, shuffles
    mirror.follow(store.url)
    assert mirror.content == canonical(DATA)
    assert any("ORDER BY" in (request.query or "") for request in store.requests) == shuffles


def test_blank_nodes_that_fit_no_reply_are_refused(store, mirror):
    store.row_limit = 10
    with pytest.raises(SourceError, match="hold blank nodes"):
        mirror.follow(store.url)
    assert not mirror.content


def test_a_union_default_graph_is_not_stored_twice(store, mirror):
    store.union = True
    mirror.follow(store.url)
    assert mirror.sources.union
    assert mirror.content == canonical(DATA)


def test_blazegraph_without_named_graphs_is_copied(store, mirror):
    refusal = Reply(b"Use of WITH and GRAPH constructs in query body is not supported in triples mode.", 500)
    store.fault = lambda request, reply: "GRAPH" in (request.query or "") and refusal
    mirror.follow(store.url)
    assert mirror.writer.triples == 1


@pytest.mark.parametrize("name", TIME_LIMITS)
def test_a_time_limit_gives_smaller_pages_or_else_the_old_copy(store, mirror, name):
    store.fault = lambda request, reply: reply.body.count(b'"s":') > 60 and TIME_LIMITS[name](reply)
    mirror.follow(store.url)
    assert mirror.content == canonical(DATA)

    store.update(f"{PROLOGUE} INSERT DATA {{ :a :b :c }}")
    store.fault = lambda request, reply: request.wants_rows and TIME_LIMITS[name](reply)
    assert mirror.follow(store.url) == 0
    assert mirror.problems[0].startswith(store.url)


def test_a_change_between_pages_that_keeps_the_size_is_noticed(store, mirror):
    store.row_limit, edits = 30, iter(range(1))
    turn = "WITH :one DELETE { ?a :next ?b } INSERT { ?b :after ?a } WHERE { ?a :next ?b }"

    def edit(request, reply):
        if "OFFSET 60" in (request.query or "") and next(edits, None) is not None:
            store.update(f"{PROLOGUE} {turn}")

    store.fault = edit
    mirror.follow(store.url)
    assert mirror.content == canonical(store.store)


def test_a_source_that_keeps_changing_is_refused(store, mirror):
    mirror.follow(store.url)
    store.fault = lambda request, _: request.wants_rows and store.update("INSERT DATA { [] <urn:p> 1 }")
    assert mirror.follow(store.url) == 0
    assert "changed while" in mirror.problems[0]


def test_an_endpoint_in_trouble_is_not_replaced_by_its_description(store, mirror):
    mirror.follow(store.url)
    page = b"[] a <http://www.w3.org/ns/sparql-service-description#Service> ."
    store.fault = lambda request, reply: Reply(page, headers={"Content-Type": "text/turtle"})
    assert mirror.follow(store.url) == 0
    assert "does not answer queries" in mirror.problems[0]


@pytest.mark.parametrize(("right", "wrong"), [(b'"value"', b'"text"'), (b'"uri"', b'"resource"')])
def test_results_that_hold_no_terms_are_refused(store, mirror, right, wrong):
    store.fault = lambda request, reply: request.wants_rows and replace(reply, body=reply.body.replace(right, wrong))
    with pytest.raises(SourceError, match="no RDF term"):
        mirror.follow(store.url)


def test_a_source_that_is_down_holds_up_no_other(store, mirror, tmp_path):
    (file := tmp_path / "a.ttl").write_text("<urn:a> <urn:b> [] .")
    mirror.follow(store.url, file)
    store.__exit__()
    file.write_text("<urn:a> <urn:b> [], 1 .")
    assert mirror.follow(store.url, file) == 1
    assert mirror.problems == [f"{store.url}: there is no reply (Connection refused).", None]
    assert mirror.sources.status()[0]["last_read"] < mirror.sources.status()[1]["last_read"]


def test_retry_after_is_waited_for_in_seconds_and_as_a_date(store, mirror, pauses):
    asked = [
        Reply(status=429, headers={"Retry-After": "7"}),
        Reply(status=503, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)}),
    ]
    store.fault = lambda request, reply: request.wants_rows and asked and asked.pop(0)
    mirror.follow(store.url)
    assert mirror.content == canonical(DATA)
    assert pauses == [7, pytest.approx(80, abs=20)]


def test_after_a_long_retry_after_the_source_is_left_alone(store, mirror, pauses):
    mirror.follow(store.url)
    store.fault = lambda request, reply: Reply(status=503, headers={"Retry-After": "3600"})
    store.requests.clear()
    mirror.follow(store.url)
    with scratch(mirror.writer.folder) as directory:
        mirror.sources.note(mirror.sources.look(mirror.writer.snapshot, directory))
    assert (len(store.requests), pauses) == (1, [])
    assert "not to be called before" in mirror.problems[0]


@pytest.mark.parametrize(
    "query",
    [
        "CONSTRUCT WHERE { ?s ?p ?o }",
        "CONSTRUCT { ?o :of ?s . ?s :has [ :value ?o ; :none ?none ] } FROM :one { ?s :value|:next ?o }",
        "CONSTRUCT { ?b :in ?g ; ?p ?o } { GRAPH ?g { ?b ?p ?o FILTER isBlank(?b) } }",
        "CONSTRUCT { ?a :far ?b } { GRAPH :one { ?a :next/:next ?b } } ORDER BY DESC(?a) LIMIT 70",
        "CONSTRUCT { ?a :is :long } { GRAPH :one { ?a :next ?b } FILTER(?a != <urn:" + "x" * 2000 + ">) }",
    ],
)
def test_construct_copies_what_the_query_gives(store, mirror, query):
    store.row_limit = 30
    expected = canonical("".join(f"{triple} ." for triple in store.store.query(PROLOGUE + query)))
    mirror.follow(store.url, construct=PROLOGUE + query)
    assert mirror.content == expected
    assert mirror.follow(store.url) == 0


@pytest.mark.parametrize(
    "query",
    [
        "DROP ALL",
        "SELECT * { ?s ?p ?o }",
        "CONSTRUCT WHERE { ?s ?p ?o } ; DROP ALL",
        "CONSTRUCT {} { APPROX TOP 1 {} }",
    ],
)
def test_construct_takes_nothing_else(store, mirror, query):
    with pytest.raises(InvalidInput, match="--construct"):
        mirror.follow(store.url, construct=query)
    assert not store.requests
