"""The address of a source, and the name under which it is shown and recorded."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from boxql.errors import InvalidInput


@dataclass(frozen=True)
class Address:
    """Only requests see `url`: its parameters may hold a key."""

    url: str = field(repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            host, _ = parts.hostname, parts.port
        except ValueError:
            host = None
        # Neither message repeats the address, since it may hold a password.
        if not host:
            raise InvalidInput("An address has no valid host and port. Credentials go in .netrc or BOXQL_SOURCE_TOKEN.")
        if "@" in parts.netloc:
            raise InvalidInput("An address must not hold credentials. Put them in .netrc or BOXQL_SOURCE_TOKEN.")
        if self.parameters.keys() & {"query", "update"}:
            raise InvalidInput(f"{self} holds a request. Name the endpoint alone, and give a query with --construct.")

    @property
    def parameters(self) -> dict[str, list[str]]:
        return parse_qs(urlsplit(self.url).query)

    def __str__(self) -> str:
        """A digest stands for the parameters."""
        query = urlsplit(self.url).query
        return bare(self.url) + (f"?...{hashlib.sha256(query.encode()).hexdigest()[:8]}" if query else "")


def bare(url: str) -> str:
    """Without credentials, parameters and fragment."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def locate(name: str | os.PathLike[str]) -> Address | Path:
    """What a user's name for a source stands for."""
    is_address = isinstance(name, str) and name.lower().startswith(("http://", "https://"))
    return Address(str(name)) if is_address else Path(name)
