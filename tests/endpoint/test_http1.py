"""What clients and proxies do on the wire."""

import asyncio
import errno
import socket
import time
from contextlib import ExitStack, closing
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest

from boxql import create_app, limits
from boxql.endpoint.http1.gateway import Gateway
from tests.endpoint.test_limits import ENDLESS
from tests.server import PATIENCE, eventually

POST = b"POST /sparql HTTP/1.1\r\nContent-Type: application/sparql-query\r\nAccept: text/csv\r\n"


def numbered(number, headers=b""):
    query = b"SELECT (%d AS ?n) {}" % number
    return POST + headers + b"Content-Length: %d\r\n\r\n%b" % (len(query), query)


class Wire:
    """A bare connection, from which one reply after another can be read."""

    def __init__(self, server, sent=b""):
        self.socket = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
        self.file = self.socket.makefile("rb")
        self.readline, self.read, self.flush = self.file.readline, self.file.read, self.file.flush
        self.socket.sendall(sent)

    def makefile(self, _):
        return self

    def close(self):
        """A response calls this when it has been read."""

    def reply(self, method="GET"):
        (response := HTTPResponse(self, method=method)).begin()
        return response.status, response.read()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()


def test_requests_that_are_sent_ahead_are_answered_in_order_also_once_the_client_has_finished(films_server):
    others = b"HEAD /sparql?query=ASK%7B%7D HTTP/1.1\r\n\r\nGET /health HTTP/1.1\r\n\r\n"
    with Wire(films_server, b"".join(numbered(n % 50) + others for n in range(200))) as wire:
        wire.socket.shutdown(socket.SHUT_WR)
        for n in range(200):
            replies = [wire.reply(), wire.reply("HEAD"), wire.reply()]
            assert replies == [(200, b"n\r\n%d\r\n" % (n % 50)), (200, b""), (200, b"ok\n")]
        assert wire.read() == b""


def test_a_request_may_arrive_a_byte_at_a_time(films_server):
    with Wire(films_server) as wire:
        wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        for byte in numbered(7):
            wire.socket.sendall(bytes([byte]))
            time.sleep(0.001)
        assert wire.reply() == (200, b"n\r\n7\r\n")


def test_an_offer_of_http_2_is_declined_and_its_body_is_read(films_server):
    offer = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    chunked = POST + offer + b"Transfer-Encoding: chunked\r\n\r\n3\r\nASK\r\n2\r\n{}\r\n0\r\n\r\n"
    with Wire(films_server, numbered(1, offer) + chunked + b"GET /health HTTP/1.1\r\n" + offer + b"\r\n") as wire:
        assert [wire.reply() for _ in range(3)] == [(200, b"n\r\n1\r\n"), (200, b"true"), (200, b"ok\n")]


def test_a_trailer_is_no_header_of_its_own_request_or_the_next(films_server):
    trailed = POST + b"Transfer-Encoding: chunked\r\n\r\n5\r\nASK{}\r\n0\r\nHost: elsewhere.example\r\n\r\n"
    with Wire(films_server, trailed + numbered(2)) as wire:
        assert [wire.reply(), wire.reply()] == [(200, b"true"), (200, b"n\r\n2\r\n")]


def test_a_client_that_asks_first_is_told_to_go_on_or_is_refused_before_it_sends(films_server):
    with Wire(films_server, POST + b"Expect: 100-continue\r\nContent-Length: 5\r\n\r\n") as wire:
        assert wire.readline() + wire.readline() == b"HTTP/1.1 100 Continue\r\n\r\n"
        wire.socket.sendall(b"ASK{}")
        assert wire.reply() == (200, b"true")
    with Wire(films_server, POST + b"Expect: 100-continue\r\nContent-Length: 999999999\r\n\r\n") as wire:
        assert wire.readline().startswith(b"HTTP/1.1 413")


def test_a_refusal_reaches_a_client_that_sends_all_of_its_body_first(films_server):
    response = films_server.request("PUT", "/store?default", b"#" * 30_000_000, {"Content-Type": "text/turtle"})
    assert (response.status, response.headers["Connection"]) == (403, "close")


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (POST + b"Content-Length: 5\r\nContent-Length: 6\r\n\r\nASK{} ", 400),
        (POST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n5\r\nASK{}\r\nwrong\r\n", 400),
        (b"GET /sparql?query=" + b"x" * 8 * limits.HEAD_BYTES, 414),
        (POST + b"Cookie: " + b"x" * 8 * limits.HEAD_BYTES, 431),
    ],
    ids=["not HTTP", "two lengths", "a length and chunks", "a bad chunk", "an endless URL", "an endless header"],
)
def test_a_malformed_request_is_refused_after_those_before_it_and_nothing_follows(films_server, sent, status):
    with Wire(films_server, numbered(3) + sent + numbered(4)) as wire:
        assert [wire.reply()[0], wire.reply()[0]] == [200, status]
        assert wire.read() == b""
        for _ in range(20):  # The server has only finished sending. Had it closed, this would be reset.
            wire.socket.sendall(b"more")


def test_a_name_with_an_underscore_is_another_header(films_server):
    offer = b"Connection: Upgrade\r\nUpgrade: h2c\r\nTransfer_Encoding: chunked\r\n"
    with Wire(films_server, numbered(1, offer) + numbered(2)) as wire:
        assert [wire.reply(), wire.reply()] == [(200, b"n\r\n1\r\n"), (200, b"n\r\n2\r\n")]


def test_a_client_that_stalls_is_reset_and_its_part_of_a_write_is_not_applied(films_copy):
    app = create_app(films_copy, writable=True, train=False, timeout=PATIENCE)
    part = (
        b"PUT /store?graph=urn:part HTTP/1.1\r\nContent-Type: text/turtle\r\nContent-Length: 99999\r\n\r\n<a> <b> <c> ."
    )
    endless = POST + b"Content-Length: %d\r\n\r\n%b" % (len(ENDLESS), ENDLESS.encode())

    def stall(server):
        for request in (part, endless):
            with Wire(server, request) as wire:
                eventually(lambda: wire.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNRESET)

    async def serve():
        gateway, listener = Gateway(app.wsgi_app, patience=0.1), socket.create_server(("127.0.0.1", 0))
        gateway.listen(listener)
        await asyncio.to_thread(stall, SimpleNamespace(port=listener.getsockname()[1]))
        await gateway.finish()

    with closing(app.extensions["boxql"]):
        asyncio.run(serve())
        assert app.test_client().get("/store?graph=urn:part").status_code == 404


def test_a_url_may_be_absolute_or_hold_bare_utf_8(films_server):
    request = 'GET http://localhost/sparql?query=SELECT("é"AS?x){} HTTP/1.1\r\nAccept: text/csv\r\n\r\n'
    with Wire(films_server, request.encode()) as wire:
        assert wire.reply() == (200, "x\r\né\r\n".encode())


def test_without_chunks_a_long_reply_ends_with_its_connection_and_a_cut_one_with_a_reset(serve, films_copy):
    server = serve(films_copy, "--no-train")

    def asked(query):
        head = POST.replace(b"1.1", b"1.0") + b"Content-Length: %d\r\n\r\n" % len(query)
        return Wire(server, head + query.encode())

    with asked(f"{ENDLESS} LIMIT 2000") as wire:
        assert wire.reply()[1].count(b"\n") == 2001
    with asked(ENDLESS) as wire:
        wire.readline()
        for reader in server.workers("reader"):
            reader.kill()
        with pytest.raises(ConnectionResetError):
            wire.read()


def test_past_the_limit_of_requests_in_hand_comes_a_refusal(serve, films_copy):
    server = serve(films_copy, "--no-train")
    with ExitStack() as stack:
        for _ in range(limits.REQUESTS):
            stack.enter_context(Wire(server, POST + b"Expect: 100-continue\r\nContent-Length: 5\r\n\r\n")).readline()
        refused = server.request("GET", "/health")
        assert (refused.status, refused.headers["Retry-After"]) == (503, "1")
    eventually(lambda: server.request("GET", "/health").status == 200)
