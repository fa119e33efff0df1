"""A file for Oxigraph to write to, whose bytes go to the front."""

from collections.abc import Callable
from typing import IO, cast

from boxql.endpoint.workers.child import Emit
from boxql.endpoint.workers.jobs import Result

# A result up to this size is sent whole, with its length, and an error in it still gets its own status code.
CHUNK_BYTES = 128 * 1024


class Sink:
    """`result` makes the first message, from the start of the body and whether that is all."""

    def __init__(self, result: Callable[[bytes, bool], Result], emit: Emit) -> None:
        self._result: Callable[[bytes, bool], Result] | None = result
        self._held = bytearray()
        self._emit = emit

    @property
    def file(self) -> IO[bytes]:
        return cast("IO[bytes]", self)

    def write(self, data: bytes) -> int:
        self._held += data
        if len(self._held) >= CHUNK_BYTES:
            self._emit(self.take(is_last=False))
        return len(data)

    def flush(self) -> None:
        pass

    def take(self, is_last: bool = True) -> Result | bytes:
        """The next message, with all that is held."""
        body, result, self._result = bytes(self._held), self._result, None
        self._held.clear()
        return result(body, is_last) if result else body
