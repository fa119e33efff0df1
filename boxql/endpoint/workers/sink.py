"""A file for Oxigraph to write to, whose bytes go to the front."""

from collections.abc import Callable
from typing import IO, cast

from boxql.endpoint.workers.child import Emit
from boxql.endpoint.workers.jobs import Result

# A result up to this size is sent whole, with its length, and an error in it still gets its own status code.
CHUNK_BYTES = 128 * 1024


def stream(result: Result, serialize: Callable[[IO[bytes]], object], emit: Emit) -> Result | bytes:
    """The last message: the result with its whole body, or the end of a body whose earlier parts were emitted."""
    sink = _Sink(result, emit)
    serialize(cast("IO[bytes]", sink))
    return bytes(sink.held) if sink.result is None else result._replace(body=bytes(sink.held))


class _Sink:
    def __init__(self, result: Result, emit: Emit) -> None:
        self.result: Result | None = result
        self.held = bytearray()
        self._emit = emit

    def write(self, data: bytes) -> int:
        self.held += data
        if len(self.held) >= CHUNK_BYTES:
            chunk = bytes(self.held)
            self._emit(self.result._replace(body=chunk, whole=False) if self.result else chunk)
            self.result = None
            self.held.clear()
        return len(data)

    def flush(self) -> None:
        pass
