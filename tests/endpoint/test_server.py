import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import boxql
from boxql.errors import FolderError
from tests.endpoint.test_limits import RUNAWAY
from tests.server import eventually

SLOW = "SELECT * { ?a :year ?b . ?c :year ?d . ?e :locatedIn ?f }"


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_running_requests_finish_and_leaves_no_child(serve, films_copy, stop):
    server = serve(films_copy, "--no-train", process_group=0)
    with server.connect() as idle, server.connect() as running:
        idle.request("GET", "/health")
        idle.getresponse().read()
        headers = {"Content-Type": "application/sparql-query", "Accept": "text/csv"}
        running.request("POST", "/sparql", "PREFIX : <http://example.org/> " + SLOW, headers)
        response = running.getresponse()
        children = server.workers()
        os.killpg(server.process.pid, stop)
        if stop == signal.SIGTERM:  # As a service manager does it.
            for child in children:
                child.terminate()
        assert response.read().count(b"\n") == 1 + 120 * 120 * 6
        assert server.process.wait() == 0
    assert len(children) >= 2
    assert all(map(ended, children))


def test_children_end_when_the_server_is_killed_and_it_starts_again_unaided(serve, films_copy):
    server = serve(films_copy, "--writable")
    assert server.update("INSERT DATA { :kept :after :kill }").status == 204
    assert server.ask(":kept :after :kill")
    (reader,) = server.workers("reader")
    eventually(lambda: server.workers("trainer"))
    with ThreadPoolExecutor() as client:
        client.submit(server.query, RUNAWAY)
        eventually(lambda: reader.status() == psutil.STATUS_RUNNING)
        children = server.workers()
        server.process.kill()
    eventually(lambda: all(map(ended, children)))
    assert serve(films_copy, "--no-train", "--port", server.port).ask(":kept :after :kill")


def test_a_taken_port_or_folder_is_refused_in_one_line(films_server, tmp_path):
    taken = {
        "Address already in use": ["--data", tmp_path, "--port", str(films_server.port)],
        "in use by another writer": ["--data", films_server.folder, "--port", "0"],
    }
    for cause, options in taken.items():
        run = subprocess.run([sys.executable, "-m", "boxql", "serve", *options], capture_output=True, text=True)
        assert (run.returncode != 0, cause in run.stderr, run.stderr.count("\n")) == (True, True, 1), run.stderr


def test_a_file_that_is_still_served_but_no_longer_named_gets_a_notice(serve, films_copy, films_file, tmp_path):
    (file := tmp_path / "more.nt").write_text("<urn:s> <urn:p> <urn:o> .")
    (notice,) = (line for line in serve(films_copy, file, "--no-train").log.splitlines() if "Notice" in line)
    assert f"also holds what was loaded from {films_file}. " in notice


def test_the_flask_application_runs_in_another_server_and_holds_its_folder(films_copy):
    app = boxql.create_app(films_copy, writable=True, train=False)
    try:
        client = app.test_client()
        assert client.post("/sparql", data={"update": "INSERT DATA { <a> <b> <c> }"}).status_code == 204
        assert client.get("/sparql", query_string={"query": "ASK { <a> <b> <c> }"}).json["boolean"] is True
        with pytest.raises(FolderError, match="in use"):
            boxql.create_app(films_copy)
    finally:
        app.extensions["boxql"].close()


def test_status_and_health_describe_a_server_without_a_model(films_server):
    status = films_server.status()
    assert str(status["triples"]) == films_server.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").rows[0]["n"]
    assert (status["model"]["state"], status["model"]["version"]) == ("none", None)
    assert films_server.request("GET", "/health").status == 200


def test_metrics_count_responses_and_hits(films_server):
    before = films_server.metrics()
    for query in ("ASK { ?counted ?p ?o }", "ASK { ?counted ?p ?o }", "wrong"):
        films_server.query(query)
    after = films_server.metrics()
    names = [("boxql_cache_hits_total", "memory"), ("boxql_responses_total", "400"), ("boxql_query_seconds_count",)]
    assert [after[name] - before.get(name, 0) for name in names] == [1, 1, 1]
    assert after["boxql_triples",] == films_server.status()["triples"]
