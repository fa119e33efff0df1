import base64
import math
import os
import socket

import pytest

from boxql.endpoint.access import Access
from boxql.endpoint.settings import Settings
from boxql.errors import Forbidden, InvalidInput
from tests.server import Server

TOKEN = "s3cret=token"
PAGE, OTHER = "https://app.example", "https://other.example"
INSERT = "INSERT DATA { :a :b :c }"
PATHS = ["/sparql?query=ASK{}", "/explain?query=ASK{}", "/store", "/status", "/metrics", "/"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    options = ["--writable", "--no-train", "--cors", PAGE, "--allow-host", "data.example"]
    with Server(tmp_path_factory.mktemp("guarded"), *options, env={**os.environ, "BOXQL_TOKEN": TOKEN}) as server:
        yield server


def test_a_server_is_read_only_by_default(films_server):
    responses = [films_server.update(INSERT), films_server.request("DELETE", "/store?default")]
    assert [(response.status, "--writable" in response.text) for response in responses] == [(403, True)] * 2


def test_writing_beyond_loopback_needs_a_token():
    with pytest.raises(InvalidInput, match="BOXQL_TOKEN"):
        Settings(host="0.0.0.0", writable=True)
    assert TOKEN not in repr(Settings(host="0.0.0.0", writable=True, token=TOKEN))


@pytest.mark.parametrize(
    "wrong", [{"timeout": math.inf}, {"readers": 0}, {"port": 70_000}, {"allow_service": "http://example.org/sparql"}]
)
def test_a_wrong_setting_is_refused_by_name(wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        Settings(**wrong)


def test_another_wsgi_server_takes_no_remote_write_without_a_token():
    access = Access(Settings(writable=True))
    access.admit_write({"REMOTE_ADDR": "::1"})
    with pytest.raises(Forbidden, match="BOXQL_TOKEN"):
        access.admit_write({"REMOTE_ADDR": "192.0.2.1"})


def test_writes_need_the_token_and_reads_do_not(guarded):
    basic = "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    for wrong in ("", "Bearer", "Bearer wrong", f"Bearer {TOKEN}x", "Bearer é", "Basic !"):
        response = guarded.update(INSERT, {"Authorization": wrong})
        assert (response.status, "Bearer" in response.headers["WWW-Authenticate"]) == (401, True)
    assert guarded.request("DELETE", "/store?default").status == 401
    assert not guarded.ask(":a :b :c")
    assert [guarded.update(INSERT, {"Authorization": right}).status for right in (f"Bearer {TOKEN}", basic)] == [
        204
    ] * 2
    assert guarded.ask(":a :b :c")
    assert TOKEN not in guarded.log + str(guarded.status())


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Host": "rebound.example:7878"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "["},
    ],
    ids=str,
)
def test_a_foreign_page_can_neither_read_nor_write(empty_server, headers):
    assert empty_server.request("GET", PATHS[0]).status == 200  # Now it is cached.
    responses = [empty_server.request("GET", path, headers=headers) for path in PATHS]
    responses += [empty_server.update(INSERT, headers), empty_server.request("DELETE", "/store?default", None, headers)]
    assert {response.status for response in responses} == {403}
    assert not any("Access-Control-Allow-Origin" in response.headers for response in responses)
    assert not empty_server.ask(":a :b :c")


@pytest.mark.parametrize(
    "host", ["localhost:80", "[::1]:7878", "192.0.2.1", "boxql", "a.localhost", "DATA.example:443"]
)
def test_own_names_and_own_pages_are_served(guarded, host):
    assert guarded.query("ASK {}", {"Host": host, "Origin": f"http://{host}"}).status == 200


def test_a_link_from_another_site_opens(films_server):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert films_server.request("GET", PATHS[0], headers=headers).status == 200


def test_cors_lets_in_the_named_origin_alone(guarded):
    preflight = guarded.request("OPTIONS", "/sparql", None, {"Origin": PAGE, "Access-Control-Request-Method": "POST"})
    assert (preflight.status, "Authorization" in preflight.headers["Access-Control-Allow-Headers"]) == (204, True)
    for response in (preflight, *(guarded.query(text, {"Origin": PAGE}) for text in ("ASK {}", "ASK {}", "wrong"))):
        assert response.headers["Access-Control-Allow-Origin"] == PAGE
    assert "Access-Control-Allow-Origin" not in guarded.query("ASK {}").headers
    assert guarded.query("ASK {}", {"Origin": OTHER}).status == 403


def test_a_wildcard_origin_may_read_but_not_write():
    access, environ = Access(Settings(writable=True, cors=("*",))), {"HTTP_ORIGIN": PAGE, "REMOTE_ADDR": "127.0.0.1"}
    assert ("Access-Control-Allow-Origin", PAGE) in access.admit(environ)
    with pytest.raises(Forbidden, match="--cors"):
        access.admit_write(environ)


def test_no_request_makes_the_server_fetch_a_url_or_read_a_file(empty_server, tmp_path):
    (file := tmp_path / "private.nt").write_text('<urn:s> <urn:p> "private" .')
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        refused = [
            empty_server.query(f"ASK {{ SERVICE <{url}> {{ }} }}"),
            empty_server.update(f"LOAD <{url}>"),
            empty_server.update(f"LOAD <{file.as_uri()}>"),
            empty_server.update(f"INSERT {{ ?s ?p ?o }} WHERE {{ SERVICE <{url}> {{ ?s ?p ?o }} }}"),
        ]
        assert [(response.status, "--allow-service" in response.text) for response in refused] == [(403, True)] * 4
        assert empty_server.query(f"SELECT * FROM <{url}> {{ ?s ?p ?o }}").rows == []
        context = f'{{"@context": "{url}", "@id": "urn:s", "p": 1}}'
        assert empty_server.request("POST", "/store", context, {"Content-Type": "application/ld+json"}).status == 400
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert empty_server.status()["triples"] == 0


def test_an_allowed_service_is_asked_each_time(serve, tmp_path, films_server):
    server = serve(tmp_path, "--allow-service", f"{films_server.url}/sparql")
    query = f"SELECT ?who {{ SERVICE <{films_server.url}/sparql> {{ :film0 :director ?who }} }}"
    for _ in range(2):
        response = server.query(query)
        assert (response.rows, response.headers["BoxQL-Cache"]) == ([{"who": ":person0"}], "miss")


@pytest.mark.parametrize(
    "sign",
    [
        {"Forwarded": "for=192.0.2.1"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-Proto": "https"},
        {"X-Real-IP": "192.0.2.1"},
        {"CF-Connecting-IP": "192.0.2.1"},
        {"Via": "1.1 proxy"},
        {"Host": "192.0.2.7"},
    ],
)
def test_a_write_through_a_proxy_needs_the_token(empty_server, guarded, sign):
    refused = [empty_server.update("DROP ALL", sign), empty_server.request("DELETE", "/store?default", headers=sign)]
    assert [(response.status, "BOXQL_TOKEN" in response.text) for response in refused] == [(403, True)] * 2
    assert empty_server.query("ASK {}", sign).status == 200
    assert guarded.update("DROP ALL", {**sign, "Authorization": f"Bearer {TOKEN}"}).status == 204


def test_a_write_as_a_bare_nginx_passes_it_on_needs_the_token(empty_server):
    with socket.create_connection(("127.0.0.1", empty_server.port)) as connection:
        connection.sendall(b"DELETE /store?default HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        assert b" 403 " in connection.recv(100)
