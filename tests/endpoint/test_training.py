"""A server and its models: none yet, the first, the next, and a damaged one."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

from boxql.answer.models import current_model
from tests.endpoint.test_limits import PRODUCT
from tests.server import NO_CACHE, eventually

GENRE = "SELECT ?genre ?confidence { APPROX TOP 1 { :film0 :genre ?genre } }"
UNHINTED = "SELECT ?genre { :film0 :genre ?genre }"
BRIEFLY = ["--budget", "2", "--readers", "1"]


def model(server):
    return server.status()["model"]


def has_torch(process):
    return any("torch" in mapped.path for mapped in process.memory_maps())


def test_without_a_model_a_hint_gets_a_503_that_says_why(films_server):
    response = films_server.query(GENRE)
    assert (response.status, "model" in response.text, response.headers["Retry-After"]) == (503, True, None)


def test_a_prediction_names_its_model_and_is_cached_until_the_store_changes(trained_server):
    def ask():
        response = trained_server.query(GENRE + " # cached")
        assert (response.rows[0]["genre"], response.headers["BoxQL-Model"]) == (":Thriller", version)
        return response.headers["BoxQL-Cache"]

    version = model(trained_server)["version"]
    assert [ask(), ask()] == ["miss", "hit"]
    trained_server.update("CREATE GRAPH :cached ; DROP GRAPH :cached")
    assert ask() == "miss"


def test_exact_queries_are_answered_by_processes_without_torch(trained_server):
    assert trained_server.query(GENRE, NO_CACHE).status == 200
    assert "BoxQL-Model" not in trained_server.query(UNHINTED, NO_CACHE).headers
    assert all(map(has_torch, trained_server.workers("predictor")))
    assert [has_torch(reader) for reader in trained_server.workers("reader")][:1] == [False]


def test_explain_is_json_and_never_cached(trained_server):
    responses = [trained_server.query(GENRE, path="/explain") for _ in range(2)]
    assert [response.headers["BoxQL-Cache"] for response in responses] == ["miss", "miss"]
    assert "http://example.org/genre" in str(responses[0].json)


def test_the_time_limit_holds_in_the_anchors_of_a_block_but_not_while_the_model_loads(serve, trained_copy):
    server = serve(trained_copy, "--timeout", "1", "--fallback", "--no-train")
    assert server.query(UNHINTED).rows[0]["genre"] == ":Thriller"
    response = server.query(f"SELECT ?g {{ {PRODUCT} FILTER(RAND() > 1) APPROX TOP 1 {{ ?a :genre ?g }} }}")
    assert (response.status, "--timeout" in response.text) == (503, True)
    assert server.ask(":film0 :director :person0")


def test_a_server_trains_then_follows_writes_and_fails_no_query_on_the_way(serve, films_copy):
    server = serve(films_copy, "--writable", *BRIEFLY)
    early = server.query(GENRE)
    assert (model(server)["state"], early.status, int(early.headers["Retry-After"]) > 0) == ("training", 503, True)
    assert 0 <= model(server)["training"]["done"] <= 1
    eventually(lambda: server.workers("trainer"))[0].kill()
    first = eventually(lambda: model(server)["version"])
    assert (model(server)["state"], model(server)["changes_behind"]) == ("ready", 0)

    def keep_asking():
        answers = []
        while not done.is_set():
            response = server.query(GENRE, NO_CACHE)
            answers.append((response.status, response.headers["BoxQL-Model"]))
            done.wait(0.05)
        return answers

    done = Event()
    assert server.query(GENRE).headers["BoxQL-Model"] == first
    with ThreadPoolExecutor() as client:
        answers = client.submit(keep_asking)
        try:
            server.update("INSERT DATA { :new :director :person0 ; :sequelOf :film1 }")
            assert (model(server)["state"], model(server)["changes_behind"]) == ("ready", 2)
            eventually(lambda: model(server)["changes_behind"] == 0)
            second = server.query(GENRE).headers["BoxQL-Model"]
        finally:
            done.set()
    assert second == model(server)["version"] != first
    assert {status for status, _ in answers.result()} == {200}
    assert {version for _, version in answers.result()} - {second} == {first}


def test_how_far_the_model_is_behind_survives_a_restart(serve, trained_copy):
    server = serve(trained_copy, "--writable", "--no-train")
    server.update("INSERT DATA { :a :b :c, :d } ; DELETE DATA { :film0 :director :person0 }")
    server.stop()
    assert model(serve(trained_copy, "--no-train"))["changes_behind"] == 3


def test_a_damaged_model_is_refused_and_rebuilt_while_exact_queries_work(serve, trained_copy):
    damaged = current_model(trained_copy)
    for file in damaged.path.iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    server = serve(trained_copy, *BRIEFLY)
    response = server.query(GENRE)
    assert (response.status, "damaged" in response.text) == (503, True)
    assert server.ask(":film0 :director :person0")
    eventually(lambda: model(server)["version"] not in (None, damaged.version))
    assert server.query(GENRE).status == 200


def test_too_little_data_is_said_plainly(serve, tmp_path):
    (file := tmp_path / "few.nt").write_text("".join(f"<urn:s{n}> <urn:p> <urn:o{n}> .\n" for n in range(20)))
    server = serve(tmp_path / "data", file)
    problem = eventually(lambda: model(server)["problem"])
    assert (model(server)["state"], model(server)["quality"], "little" in problem) == ("none", {}, True)
    response = server.query(GENRE)
    assert (response.status, problem in response.text, response.headers["Retry-After"]) == (503, True, None)
