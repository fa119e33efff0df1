from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead

import pytest

from boxql import limits
from boxql.answer.query import Query
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.jobs import Ask
from boxql.endpoint.workers.pool import Pool
from boxql.errors import BoxqlError
from tests.graphs import PREFIXES
from tests.server import NO_CACHE, Server, eventually

PRODUCT = "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o"
RUNAWAY = f"SELECT (COUNT(*) AS ?count) {{ {PRODUCT} }}"
ENDLESS = f"SELECT * {{ {PRODUCT} }}"


@pytest.fixture(scope="module")
def hasty(tmp_path_factory, films_file):
    with Server(tmp_path_factory.mktemp("hasty"), films_file, "--timeout", "2", "--writable", "--no-train") as server:
        yield server


def replaced(server, role):
    return server.metrics()["boxql_workers_replaced_total", role]


def test_runaway_queries_are_stopped_while_other_clients_are_served(hasty):
    hidden = f"ASK {{ :film0 :year ?y OPTIONAL {{ ?x :age ?z FILTER NOT EXISTS {{ {PRODUCT} FILTER(RAND() > 1) }} }} }}"
    before, served = replaced(hasty, "reader"), 0
    with ThreadPoolExecutor() as clients:
        while hasty.status()["workers"]["reader"]["ready"] < 3:  # Readers start as requests have to wait.
            list(clients.map(hasty.query, ["ASK { FILTER(RAND()) }"] * 12))
        runaways = [clients.submit(hasty.query, query) for query in (RUNAWAY, hidden)]
        while not all(runaway.done() for runaway in runaways):
            assert hasty.query("ASK {}", NO_CACHE).json["boolean"]
            served += not any(runaway.done() for runaway in runaways)
    assert [(r.result().status, "--timeout" in r.result().text) for r in runaways] == [(503, True)] * 2
    assert served > 2
    eventually(lambda: replaced(hasty, "reader") == before + 2)  # Their processes have ended, so the work has.


def test_a_reply_that_passes_the_limit_after_its_200_fails_in_transfer(hasty):
    before = replaced(hasty, "reader")
    with ThreadPoolExecutor() as clients:
        headers = [{"Accept": "text/csv", "Accept-Encoding": encoding} for encoding in ("identity", "gzip")]
        replies = [clients.submit(hasty.query, ENDLESS, each) for each in headers]
    assert [type(reply.exception()) for reply in replies] == [IncompleteRead] * 2
    assert "A reply was cut short. Timeout" in hasty.log
    eventually(lambda: replaced(hasty, "reader") == before + 2)


def test_a_client_that_leaves_or_stalls_does_not_keep_its_reader(hasty):
    before = replaced(hasty, "reader")
    with hasty.connect() as leaving, hasty.connect() as stalling:
        responses = []
        for connection in (leaving, stalling):
            connection.request("POST", "/sparql", ENDLESS, {"Content-Type": "application/sparql-query"})
            responses.append(connection.getresponse())
        assert [response.status for response in responses] == [200, 200]
        leaving.close()
        eventually(lambda: replaced(hasty, "reader") == before + 2)


def test_a_runaway_update_writes_nothing_and_fails_no_other(hasty):
    runaway = f"INSERT DATA {{ :half :done 1 }} ; INSERT {{ :a :b ?count }} WHERE {{ {RUNAWAY} }}"
    updates = ["INSERT DATA { :first :done 1 }", runaway, "INSERT DATA { :last :done 1 }"]
    with ThreadPoolExecutor() as clients:
        first, stopped, last = clients.map(hasty.update, updates)
    assert (first.status, stopped.status, last.status) == (204, 503, 204)
    assert "--timeout" in stopped.text
    assert hasty.query("SELECT ?s { ?s :done 1 } ORDER BY ?s").rows == [{"s": ":first"}, {"s": ":last"}]


def test_a_query_is_stopped_at_the_memory_limit(serve, films_copy):
    server = serve(films_copy, "--memory", "30", "--no-train")
    response = server.query(f"{ENDLESS} ORDER BY ?o")
    assert (response.status, "memory limit of 30 MB" in response.text) == (503, True)
    assert server.ask(":film0 :director :person0")
    eventually(lambda: response.text in server.log)


def test_a_killed_reader_costs_only_the_request_in_flight(films_server):
    for reader in films_server.workers("reader"):
        reader.kill()
        eventually(lambda reader=reader: not reader.is_running())
    assert films_server.query("ASK {}", NO_CACHE).json["boolean"]

    with films_server.connect() as connection:
        connection.request("POST", "/sparql", ENDLESS, {"Content-Type": "application/sparql-query"})
        response = connection.getresponse()
        readers = films_server.workers("reader")
        for reader in readers:
            reader.kill()
        with pytest.raises(IncompleteRead):
            response.read()
    eventually(lambda: not any(reader.is_running() for reader in readers))
    assert films_server.query("ASK {}", NO_CACHE).json["boolean"]


def test_past_the_limit_of_waiting_requests_comes_a_refusal(films_folder, monkeypatch):
    monkeypatch.setattr(limits, "WAITING", 2)
    pool = Pool("reader", 1, Settings(films_folder))
    endless, quick = (Ask(Query(PREFIXES + text), False, "text/csv", None, "") for text in (ENDLESS, "ASK {}"))
    try:
        running = pool.run(endless)
        next(running)
        with ThreadPoolExecutor() as clients:
            waiting = [clients.submit(next, pool.run(quick)) for _ in range(2)]
            eventually(lambda: pool.waiting == 2)
            with pytest.raises(BoxqlError, match="limit of 2 requests") as refusal:
                next(pool.run(quick))
            running.close()
        assert (refusal.value.status, refusal.value.headers) == (503, [("Retry-After", "1")])
        assert [future.result().body for future in waiting] == [b"true"] * 2
    finally:
        pool.close()


def test_queries_get_their_own_answers_in_line_and_leave_it_behind_a_slow_or_long_one(serve, films_copy):
    server = serve(films_copy, "--no-train", "--timeout", "600")
    others = {0: "?a :year ?b . ?c :year ?d FILTER(?b < ?d)", 1: "wrong", 2: f"{{ {ENDLESS} LIMIT 300 }}"}

    def client(name):
        for number in range(60):
            other = others.get((number + name) % 20, "")
            columns = "?a ?b ?c ?d ?e ?f" * (ENDLESS in other)
            response = server.query(f"SELECT ('{name}.{number}' AS ?x) {columns} {{ {other} }} LIMIT 300", NO_CACHE)
            assert response.status == 400 if other == "wrong" else response.rows[-1]["x"] == f"{name}.{number}"

    with ThreadPoolExecutor(9) as clients:
        runaway = clients.submit(server.query, RUNAWAY)
        list(clients.map(client, range(8)))
        assert not runaway.done()
        assert replaced(server, "reader") == 0
        for reader in server.workers("reader"):
            reader.kill()
        assert runaway.result().status == 503
