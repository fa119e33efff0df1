"""Messages between the front and one of its own children."""

import pickle
import socket
from typing import Any


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        # Not `makefile`, which reads through Python code.
        self._incoming = open(end.fileno(), "rb", closefd=False)  # noqa: SIM115

    def send(self, message: object) -> None:
        self._socket.sendall(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))

    def receive(self) -> Any:
        """Raises EOFError once the other process has ended."""
        try:
            return pickle.load(self._incoming)
        except (OSError, pickle.UnpicklingError) as error:
            raise EOFError from error

    def __del__(self) -> None:
        self._incoming.close()
        self._socket.close()
