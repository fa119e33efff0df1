"""Load for a server on this machine, from a client that costs far less than the requests that it sends."""

import re
import selectors
import socket
import time
from collections.abc import Sequence
from itertools import cycle

LENGTH = re.compile(rb"(?i)\r\ncontent-length: (\d+)")


def request(port: int, path: str, query: str, *headers: str) -> bytes:
    lines = [f"POST {path} HTTP/1.1", f"Host: 127.0.0.1:{port}", "Content-Type: application/sparql-query", *headers]
    body = query.encode()
    return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body


def rate(port: int, requests: Sequence[bytes], connections: int, seconds: float) -> float:
    """Replies a second, with each connection sending its next request when its last is answered."""
    pending, answered = cycle(requests), 0
    with selectors.DefaultSelector() as selector:
        for _ in range(connections):
            connection = socket.create_connection(("127.0.0.1", port))
            selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
            connection.sendall(next(pending))
        began = time.perf_counter()
        while selector.get_map():
            for key, _ in selector.select():
                connection, reply = key.data
                reply += connection.recv(1 << 16) or _closed()
                if _is_whole(reply):
                    answered += 1
                    reply.clear()
                    if time.perf_counter() - began < seconds:
                        connection.sendall(next(pending))
                    else:
                        selector.unregister(connection)
                        connection.close()
        return answered / (time.perf_counter() - began)


def _is_whole(reply: bytearray) -> bool:
    body = reply.find(b"\r\n\r\n") + 4
    if body < 4:
        return False
    if not reply.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"The server refused a request: {reply.decode()}")
    length = LENGTH.search(reply, 0, body)
    return len(reply) == body + int(length[1]) if length else reply.endswith(b"\r\n0\r\n\r\n")


def _closed() -> bytes:
    raise ConnectionError("The server closed a connection.")
