"""Messages between the front and one of its own children."""

import io
import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# Room for all the jobs of a line, and for their answers if they are small.
BUFFER_BYTES = 256 * 1024


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._socket, self.descriptor = end, end.fileno()
        # Not `makefile`, which reads through Python code.
        self._incoming = io.BufferedReader(io.FileIO(self.descriptor, closefd=False), BUFFER_BYTES)

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message))

    def receive(self) -> Any:
        """Raises EOFError once the other process has ended."""
        try:
            return pickle.load(self._incoming)
        except (OSError, pickle.UnpicklingError) as error:
            raise EOFError from error

    def take_while(self, is_wanted: Callable[[Any], bool]) -> tuple[list[Any], bool]:
        """The first messages that are whole and wanted, and whether they were all. The socket must be readable."""
        messages, taken = [], 0
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            arrived = io.BytesIO(content := self._incoming.peek())
            while is_wanted(message := pickle.load(arrived)):
                messages.append(message)
                if (taken := arrived.tell()) == len(content):
                    break
        self._incoming.read(taken)
        return messages, bool(messages) and taken == len(content)

    def __del__(self) -> None:
        self._incoming.close()
        self._socket.close()
