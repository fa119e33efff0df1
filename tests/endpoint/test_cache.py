import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from boxql.answer.backup import backup
from boxql.endpoint import shared_cache
from boxql.endpoint.cache import OVERHEAD_BYTES, MemoryCache
from boxql.endpoint.settings import Settings
from boxql.endpoint.shared_cache import SharedCache
from boxql.errors import InvalidInput
from boxql.model.options import TrainingOptions
from tests.needs import program
from tests.server import NO_CACHE, eventually, free_port

COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"


def cache(response):
    assert response.status == 200, response.text
    return response.headers["BoxQL-Cache"]


class Redis:
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        self.process = subprocess.Popen([program("redis-server"), *options], cwd=folder, stdout=subprocess.PIPE)
        assert any(b"Ready to accept" in line for line in self.process.stdout)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def real_redis(tmp_path):
    server = Redis(tmp_path)
    yield server
    server.kill()


def test_a_repeated_query_is_a_hit_with_the_same_headers_and_body(films_server):
    query = "SELECT * { <urn:repeated> ?p ?o }"
    first, second = (films_server.request("GET", "/sparql", query=query) for _ in range(2))
    posted = films_server.request("POST", "/sparql", query, {"Content-Type": "application/sparql-query"})
    assert [cache(first), cache(second), cache(posted)] == ["miss", "hit", "hit"]
    assert (second.body, second.notices, second.headers["Content-Type"]) == (
        first.body,
        first.notices,
        first.headers["Content-Type"],
    )


def test_format_dataset_and_path_are_part_of_the_key(films_server):
    query = "ASK { :film3 ?keyed ?o }"
    variants = [{}, {"headers": {"Accept": "text/csv"}}, {"default_graph_uri": "urn:g"}, {"named_graph_uri": "urn:g"}]
    variants.append({"path": "/approx/sparql"})
    assert [cache(films_server.query(query, **variant)) for variant in variants * 2] == ["miss"] * 5 + ["hit"] * 5


def test_the_excluded_graphs_are_part_of_the_key(empty_server):
    empty_server.query("ASK {}")
    TrainingOptions(exclude_graphs=("urn:g",)).save(empty_server.folder)
    try:
        empty_server.status()
        assert cache(empty_server.query("ASK {}")) == "miss"
    finally:
        TrainingOptions().save(empty_server.folder)


def test_no_cache_neither_reads_nor_fills_the_cache(films_server):
    answers = [films_server.query("ASK { ?bypassed ?p ?o }", headers) for headers in (NO_CACHE, None, NO_CACHE, None)]
    assert list(map(cache, answers)) == ["miss", "miss", "miss", "hit"]


@pytest.mark.parametrize("call", ["NOW()", "rand()", "UUID()", "STRUUID()", "BNODE()"])
def test_a_query_whose_answer_varies_is_never_cached(films_server, call):
    assert [cache(films_server.query(f"SELECT ({call} AS ?x) {{}}")) for _ in range(2)] == ["miss", "miss"]


def test_the_entry_that_was_used_longest_ago_leaves_first():
    memory = MemoryCache(capacity=2 * (OVERHEAD_BYTES + 10))
    for key in "ab":
        memory.put(key, 1, ([], b"123456789"))
    memory.get("a")
    memory.put("c", 1, ([], b"123456789"))
    assert [key for key in "abc" if memory.get(key)] == ["a", "c"]


def test_servers_on_copies_share_redis_across_restarts_until_they_diverge(serve, films_copy, tmp_path, real_redis):
    options = ["--redis", real_redis.url, "--no-train"]
    first = serve(films_copy, *options)
    backup(films_copy, tmp_path / "copy")
    second = serve(tmp_path / "copy", *options)
    answer, shared = first.query(COUNT), second.query(COUNT)
    assert (cache(answer), cache(shared), shared.body) == ("miss", "hit", answer.body)
    assert [cache(server.query("ASK {}")) for server in (second, first)] == ["miss", "hit"]

    assert (first.stop(), second.stop()) == (0, 0)
    first, second = (serve(server.folder, *options, "--writable") for server in (first, second))
    assert cache(first.query(COUNT)) == "hit"
    first.update("INSERT DATA { :a :b :c }")
    second.update("DELETE DATA { :film0 :director :person0 }")
    counts = [int(server.query(COUNT).rows[0]["n"]) - int(answer.rows[0]["n"]) for server in (first, second)]
    assert counts == [1, -1]


def test_other_settings_and_spoilt_entries_are_misses(real_redis):
    entry = [("Content-Type", "text/csv")], b"x\r\n"
    plain, *others = (
        SharedCache(real_redis.url, settings)
        for settings in (Settings(), Settings(fallback=True), Settings(union_default_graph=True))
    )
    plain.put("key", entry)
    assert [shared.get("key") for shared in (plain, *others)] == [entry, None, None]
    with redis.Redis.from_url(real_redis.url) as client:
        client.set(*client.keys(), b"\x80spoilt")
    assert plain.get("key") is None


def test_a_malformed_address_is_refused_without_its_password():
    with pytest.raises(InvalidInput, match="--redis") as refusal:
        SharedCache("redis://user:s3cret#@127.0.0.1", Settings())
    assert "s3cret" not in str(refusal.value)


def test_a_frozen_or_stopped_redis_fails_no_query(serve, films_copy, real_redis):
    server = serve(films_copy, "--redis", real_redis.url, "--no-train")

    def works(name, state):
        assert [cache(server.query(f"ASK {{ ?{name} ?p ?o }}")) for _ in range(2)] == ["miss", "hit"]
        assert server.status()["cache"]["redis"] == state

    real_redis.process.send_signal(signal.SIGSTOP)
    works("frozen", "down")
    real_redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: server.status()["cache"]["redis"] == "up")
    works("thawed", "up")
    real_redis.kill()
    works("stopped", "down")


def test_a_crowd_of_requests_does_not_mark_redis_down(real_redis, monkeypatch, caplog):
    monkeypatch.setattr(shared_cache, "PATIENCE_SECONDS", 60)
    shared = SharedCache(real_redis.url, Settings())
    shared.put("key", entry := ([], b"x"))
    with redis.Redis.from_url(real_redis.url) as client, ThreadPoolExecutor(300) as crowd:
        client.client_pause(300)
        assert list(crowd.map(shared.get, ["key"] * 300)) == [entry] * 300
    assert (shared.state, caplog.messages) == ("up", [])


def test_a_redis_that_refuses_writes_is_still_read_and_does_not_flap(real_redis, monkeypatch, caplog):
    monkeypatch.setattr(shared_cache, "PROBE_SECONDS", 0.005)
    shared = SharedCache(real_redis.url, Settings())
    shared.put("key", entry := ([], b"x"))
    with redis.Redis.from_url(real_redis.url) as client:
        client.config_set("min-replicas-to-write", 1)
        for _ in range(5):
            shared.put("other", entry)
            time.sleep(0.02)
            assert (shared.get("key"), shared.state, len(caplog.messages)) == (entry, "read-only", 1)
        client.config_set("min-replicas-to-write", 0)
        eventually(lambda: shared.state == "up")
