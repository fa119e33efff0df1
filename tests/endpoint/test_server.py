import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

import boxql
from boxql.cli.serve import serve as serve_command
from boxql.errors import FolderError
from tests.endpoint.test_limits import RUNAWAY
from tests.needs import require
from tests.server import PATIENCE, eventually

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
        assert server.process.wait() == 0, server.log
    assert len(children) >= 2
    assert all(map(ended, children))


def test_a_signal_stops_the_server_whichever_of_its_threads_takes_it(serve, films_copy):
    require(sys.platform == "linux", "Only Linux lets a signal be sent by way of a thread")
    server = serve(films_copy, "--no-train")
    os.kill(next(thread.id for thread in server.front().threads() if thread.id != server.process.pid), signal.SIGINT)
    assert server.process.wait(PATIENCE) == 0


def test_children_end_when_the_server_is_killed_and_it_starts_again_unaided(serve, films_copy):
    server = serve(films_copy, "--writable")
    assert server.update("INSERT DATA { :kept :after :kill }").status == 204
    assert server.ask(":kept :after :kill")
    (reader,) = server.workers("reader")
    eventually(lambda: server.workers("trainer"))
    with ThreadPoolExecutor() as client:
        client.submit(server.query, RUNAWAY)
        eventually(lambda: reader.status() == psutil.STATUS_RUNNING)
        children = [*server.workers(), server.front()]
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


def test_workers_start_in_a_server_that_embeds_python_and_a_fork_is_named(films_copy, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/uwsgi")
    app = boxql.create_app(films_copy, train=False)
    try:
        assert app.test_client().get("/sparql?query=ASK{}").json["boolean"] is True
        monkeypatch.setattr(os, "getpid", os.getppid)
        assert "--lazy-apps" in app.test_client().get("/health").text
    finally:
        monkeypatch.undo()
        app.extensions["boxql"].close()


def test_a_server_answers_when_clients_hold_all_its_files(serve, films_copy):
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (128, 256))
    server = serve(films_copy, "--no-train", preexec_fn=few_files)
    assert server.ask("?s ?p ?o")
    front = server.front()
    with ExitStack() as stack:
        first, *_ = connections = [stack.enter_context(server.connect()) for _ in range(300)]
        for connection in connections:
            connection.connect()
        eventually(lambda: front.num_fds() >= 255)
        for path in ("/status", "/sparql?query=ASK{}", "/metrics"):
            first.request("GET", path)
            response = first.getresponse()
            assert response.status == 200, server.log
            response.read()
    assert server.ask("?s ?p ?o")


def test_the_address_that_kubernetes_puts_in_boxql_port_is_no_setting(monkeypatch):
    def port(value):
        monkeypatch.setenv("BOXQL_PORT", value)
        return serve_command.make_context("serve", []).params["port"]

    assert (port("tcp://10.0.0.1:80"), port("8000")) == (7878, 8000)


def test_a_trainer_past_the_memory_limit_is_stopped_and_status_says_so(serve, films_copy):
    server = serve(films_copy, "--memory", "5")
    model = eventually(lambda: (model := server.status()["model"])["state"] == "none" and model)
    assert "memory limit of 5 MB" in model["problem"]
    refused = server.query("SELECT APPROX * { :film0 :genre ?genre }")
    assert (refused.status, "Retry-After" in refused.headers) == (503, False)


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
