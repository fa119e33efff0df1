"""A server and its models: none yet, a damaged one, the first, and the next."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from boxql.model.card import current_model
from tests.endpoint.test_limits import PRODUCT
from tests.graphs import films
from tests.server import NO_CACHE, Server, eventually

GENRE = "SELECT ?genre ?confidence { APPROX TOP 1 { :film0 :genre ?genre } }"
STAGE = "INSERT { GRAPH <urn:boxql:predictions> { :a :b ?o } } WHERE { APPROX TOP 1 MIN 0 { :film0 :genre ?o } }"
UNHINTED = "SELECT ?genre { :film0 :genre ?genre }"


def model(server):
    return server.status()["model"]


def has_torch(process):
    return any("torch" in mapped.path for mapped in process.memory_maps())


@pytest.fixture(scope="module", autouse=True)
def hasty_fallback(tmp_path_factory, trained_folder):
    """Starts with the module, so that it loads the model while other tests wait for theirs."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("hasty") / "data")
    with Server(folder, "--timeout", "2", "--fallback", "--writable", "--no-train") as server:
        yield server


def test_with_no_model_and_none_coming_a_hint_gets_a_503_that_says_why(films_server):
    response = films_server.query(GENRE)
    assert (response.status, "model" in response.text, response.headers["Retry-After"]) == (503, True, None)


def test_hints_are_asked_to_wait_while_it_trains_and_too_little_data_is_said_plainly(serve, tmp_path):
    (file := tmp_path / "few.nt").write_text("".join(f"<urn:s{n}> <urn:p> <urn:o{n}> .\n" for n in range(20)))
    server = serve(tmp_path / "data", file, "--writable")
    (trainer,) = eventually(lambda: server.workers("trainer"))
    trainer.suspend()
    status = model(server)
    assert (status["state"], 0 <= status["training"]["done"] <= 1) == ("training", True)
    for early in (server.query(GENRE), server.update(STAGE)):
        assert (early.status, int(early.headers["Retry-After"]) > 0) == (503, True)
    assert server.ask("<urn:s1> <urn:p> <urn:o1>")
    assert "Training a model in the background" in server.log
    trainer.resume()

    problem = eventually(lambda: not model(server)["training"] and model(server)["problem"])
    assert (model(server)["state"], model(server)["quality"], "little" in problem) == ("none", {}, True)
    late = server.query(GENRE)
    assert (late.status, problem in late.text, late.headers["Retry-After"]) == (503, True, None)


def test_a_damaged_model_is_rebuilt_and_follows_writes_and_no_query_fails_in_the_swap(serve, trained_copy):
    damaged = current_model(trained_copy)
    for file in damaged.path.iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    server = serve(trained_copy, "--writable", "--budget", "1", "--readers", "1")
    refused = server.query(GENRE)
    assert (refused.status, "damaged" in refused.text) == (503, True)
    assert server.ask(":film0 :director :person0")

    eventually(lambda: server.workers("trainer"))[0].kill()
    first = eventually(lambda: model(server)["version"])
    assert (first != damaged.version, model(server)["changes_behind"], model(server)["problem"]) == (True, 0, None)
    assert server.query(GENRE).headers["BoxQL-Model"] == first

    def keep_asking():
        responses = []
        while not done.wait(0.05):
            responses.append(server.query(GENRE, NO_CACHE))
        return responses

    def swapped():
        """One second of training can leave the new model the worse one. A further write starts another run."""
        if (now := model(server))["problem"] and not now["training"]:
            server.update("INSERT DATA { [] :director :person0 }")
            eventually(lambda: model(server)["training"])
        return now["changes_behind"] == 0

    done = Event()
    with ThreadPoolExecutor() as client:
        asked = client.submit(keep_asking)
        try:
            server.update("INSERT DATA { :new :director :person0 ; :sequelOf :film1 }")
            assert (model(server)["state"], model(server)["changes_behind"]) == ("ready", 2)
            eventually(swapped)
            second = server.query(GENRE).headers["BoxQL-Model"]
        finally:
            done.set()
    assert second == model(server)["version"] != first
    assert {response.status for response in asked.result()} == {200}
    assert {response.headers["BoxQL-Model"] for response in asked.result()} - {second} == {first}

    eventually(lambda: not model(server)["training"])
    shutil.rmtree(trained_copy / "models")
    assert model(server)["state"] == "training", "a model that is deleted is trained again"


def test_a_prediction_names_its_model_and_is_cached_until_the_store_changes(trained_server):
    def ask():
        response = trained_server.query(GENRE + " # cached")
        assert (response.rows[0]["genre"], response.headers["BoxQL-Model"]) == (":Thriller", version)
        return response.headers["BoxQL-Cache"]

    version = model(trained_server)["version"]
    assert [ask(), ask()] == ["miss", "hit"]
    trained_server.update("CREATE GRAPH :cached ; DROP GRAPH :cached")
    assert ask() == "miss"


def test_explain_is_json_and_never_cached(trained_server):
    responses = [trained_server.query(GENRE, path="/explain") for _ in range(2)]
    assert [response.headers["BoxQL-Cache"] for response in responses] == ["miss", "miss"]
    assert "http://example.org/genre" in str(responses[0].json)


def test_fallback_predicts_in_other_processes_than_those_for_exact_queries(hasty_fallback):
    assert "BoxQL-Model" not in hasty_fallback.query("SELECT * { :film1 :genre ?genre }").headers
    assert hasty_fallback.query(UNHINTED).rows[0]["genre"] == ":Thriller"
    assert set(map(has_torch, hasty_fallback.workers("reader"))) == {False}
    assert any(map(has_torch, hasty_fallback.workers("predictor")))


def test_loading_the_model_does_not_count_towards_the_time_limit(hasty_fallback):
    (writer,) = hasty_fallback.workers("writer")
    with ThreadPoolExecutor() as client:
        staged = client.submit(hasty_fallback.update, STAGE)
        eventually(lambda: has_torch(writer))
        writer.suspend()
        time.sleep(2.5)
        writer.resume()
    assert staged.result().status == 204
    assert hasty_fallback.ask("GRAPH <urn:boxql:predictions> { :a :b :Thriller }")


def test_the_time_limit_holds_in_the_anchors_of_a_block(hasty_fallback):
    response = hasty_fallback.query(f"SELECT ?g {{ {PRODUCT} FILTER(RAND() > 1) APPROX TOP 1 {{ ?a :genre ?g }} }}")
    assert (response.status, "--timeout" in response.text) == (503, True)
    assert hasty_fallback.ask(":film0 :director :person0")


def test_how_far_the_model_is_behind_survives_a_restart(serve, trained_copy):
    with Server(trained_copy, "--writable", "--no-train") as server:
        server.update("INSERT DATA { :a :b :c, :d } ; DELETE DATA { :film0 :year 1960 }")
    assert model(serve(trained_copy, "--no-train"))["changes_behind"] == 3


def test_a_model_is_trained_again_when_a_graph_is_newly_excluded(serve, trained_copy):
    server = serve(trained_copy, "--exclude-graph", "urn:guesses")
    eventually(lambda: server.workers("trainer"))
    assert (model(server)["state"], model(server)["changes_behind"]) == ("ready", 0)


def test_serving_an_edited_file_rebuilds_the_store_and_keeps_the_model(serve, trained_copy, films_file, tmp_path):
    file = shutil.copyfile(films_file, tmp_path / "moved.ttl")
    with Server(trained_copy, file, "--no-train") as server:
        before = model(server)
    file.write_text(films().replace(":film1 :genre :Thriller .", ":film1 :genre :Comedy ."))
    server = serve(trained_copy, file, "--no-train")
    assert server.query("SELECT ?genre { :film1 :genre ?genre }").rows == [{"genre": ":Comedy"}]
    assert (before["changes_behind"], model(server)["changes_behind"] > 0) == (0, True)
    assert (model(server)["state"], model(server)["version"]) == ("ready", before["version"])
