import resource
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from boxql import limits
from boxql.endpoint.writes import Writes
from boxql.errors import BoxqlError
from boxql.store.writer import Writer
from tests.needs import require
from tests.server import eventually

INCREMENT = "DELETE { :c :n ?n } INSERT { :c :n ?next } WHERE { :c :n ?n BIND(?n + 1 AS ?next) }"
COUNTER = "SELECT ?n { :c :n ?n }"


def test_eight_clients_that_each_increment_a_hundred_times_end_at_800(empty_server):
    empty_server.update("INSERT DATA { :c :n 0 }")
    with ThreadPoolExecutor(8) as clients:
        statuses = list(clients.map(lambda _: empty_server.update(INCREMENT).status, range(800)))
    assert statuses == [204] * 800
    assert empty_server.query(COUNTER).rows == [{"n": "800"}]


def test_an_acknowledged_write_is_seen_by_the_next_query_whatever_was_cached(empty_server):
    def write_and_read(client):
        query, seen = f"SELECT ?n {{ :client{client} :wrote ?n }}", []
        for n in range(5):
            empty_server.query(query)
            empty_server.update(f"INSERT DATA {{ :client{client} :wrote {n} }}")
            seen.append(len(empty_server.query(query).rows))
        return seen

    with ThreadPoolExecutor(3) as clients:
        assert list(clients.map(write_and_read, range(3))) == [[1, 2, 3, 4, 5]] * 3


def test_a_failing_update_is_undone_and_fails_no_other(empty_server):
    empty_server.update("INSERT DATA { :c :n 0 }")
    updates = [INCREMENT, INCREMENT + " ; DROP GRAPH :absent", "wrong"] * 4
    with ThreadPoolExecutor(len(updates)) as clients:
        assert [response.status for response in clients.map(empty_server.update, updates)] == [204, 400, 400] * 4
    assert empty_server.query(COUNTER).rows == [{"n": "4"}]


@pytest.mark.parametrize(
    "framing", ["Content-Length: 999\r\n\r\n{1}", "Transfer-Encoding: chunked\r\n\r\n{0:x}\r\n{1}\r\n"]
)
@pytest.mark.parametrize(
    ("target", "media_type", "beginning"),
    [
        ("PUT /store?default", "text/turtle", "<urn:s> <urn:p> 1 ."),
        ("POST /sparql", "application/sparql-update", "CLEAR ALL ;"),
    ],
)
def test_a_write_that_breaks_off_is_not_applied(empty_server, framing, target, media_type, beginning):
    empty_server.update("INSERT DATA { :c :n 0 }")
    request = f"{target} HTTP/1.1\r\nContent-Type: {media_type}\r\n" + framing.format(len(beginning), beginning)
    with socket.create_connection(("127.0.0.1", empty_server.port)) as connection:
        refused = empty_server.metrics().get(("boxql_responses_total", "400"), 0)
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        eventually(lambda: empty_server.metrics().get(("boxql_responses_total", "400"), 0) > refused)
    assert empty_server.query(COUNTER).rows == [{"n": "0"}]


def test_using_parameters_give_an_update_its_dataset(empty_server):
    empty_server.update("INSERT DATA { :s :p 0 GRAPH :a { :s :p 1 } }")
    empty_server.update("INSERT { :c :n ?n } WHERE { :s :p ?n }", using_graph_uri="http://example.org/a")
    assert empty_server.query(COUNTER).rows == [{"n": "1"}]


def test_a_killed_writer_is_replaced_and_loses_nothing(empty_server):
    empty_server.update("INSERT DATA { :c :n 0 }")
    (writer,) = empty_server.workers("writer")
    writer.kill()
    eventually(lambda: not writer.is_running())
    assert empty_server.update(INCREMENT).status == 204
    assert empty_server.query(COUNTER).rows == [{"n": "1"}]


def test_a_writer_that_cannot_get_the_folder_back_says_why_and_keeps_trying(empty_server):
    front = empty_server.front()
    (writer,) = empty_server.workers("writer")
    front.suspend()
    try:
        writer.kill()
        eventually(lambda: writer.status() == psutil.STATUS_ZOMBIE and writer.num_threads() == 1)
        intruder = Writer(empty_server.folder)
    finally:
        front.resume()
    with intruder:
        refused = empty_server.update("INSERT DATA { :c :n 0 }")
    assert (refused.status, "in use" in refused.text) == (507, True)
    assert empty_server.update("INSERT DATA { :c :n 1 }").status == 204


def test_a_write_that_finds_no_room_says_so_and_loses_nothing(empty_server):
    require(hasattr(psutil.Process, "rlimit"), "This system cannot limit another process's files")
    empty_server.update("INSERT DATA { :c :n 0 }")
    (writer,) = empty_server.workers("writer")
    writer.rlimit(resource.RLIMIT_FSIZE, (1024, resource.RLIM_INFINITY))
    response = empty_server.update(INCREMENT)
    writer.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert (response.status, "File too large" in response.text, response.text in empty_server.log) == (507, True, True)
    assert empty_server.query(COUNTER).rows == [{"n": "0"}]
    assert empty_server.update(INCREMENT).status == 204
    assert empty_server.query(COUNTER).rows == [{"n": "1"}]


def test_a_write_is_acknowledged_and_seen_while_another_file_of_the_folder_is_damaged(empty_server):
    empty_server.update("INSERT DATA { :c :n 0 }")
    empty_server.query(COUNTER)
    (options := empty_server.folder / "training.json").write_text("{")
    try:
        for n in "12":
            assert empty_server.update(INCREMENT).status == 204
            assert empty_server.query(COUNTER).rows == [{"n": n}]
        eventually(lambda: "training.json is damaged" in empty_server.log)
    finally:
        options.unlink()


def test_past_the_limit_of_waiting_writes_comes_a_refusal(monkeypatch):
    monkeypatch.setattr(limits, "WAITING", 0)
    with pytest.raises(BoxqlError, match="limit of 0 requests that wait for the writer"):
        Writes(None, None).apply(None)


def test_an_upload_past_the_size_limit_is_refused_unread(empty_server):
    headers = {"Content-Type": "text/turtle", "Content-Length": str(limits.UPLOAD_BYTES + 1)}
    response = empty_server.request("PUT", "/store?default", headers=headers)
    assert (response.status, "size limit of 256 MB" in response.text) == (413, True)
