"""How a server is set up. Light to import, so that the command line can show its defaults."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

from boxql import limits
from boxql.errors import InvalidInput


def is_loopback(host: str) -> bool:
    """Whether a host name or address always means this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Settings:
    """Each field is an option of `boxql serve`. docs/server.md describes them."""

    data: Path = Path("boxql-data")
    host: str = "127.0.0.1"
    port: int = 7878
    writable: bool = False
    review: bool = False
    fallback: bool = False
    redis: str | None = field(default=None, repr=False)
    timeout: float = limits.SECONDS
    memory: int = limits.MEMORY_MB
    readers: int = max(2, min(os.cpu_count() or 2, 8))
    cors: tuple[str, ...] = ()
    allow_host: tuple[str, ...] = ()
    allow_service: tuple[str, ...] = ()
    union_default_graph: bool = False
    train: bool = True
    token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.writable or self.review) and not self.token and not is_loopback(self.host):
            option = "--writable" if self.writable else "--review"
            raise InvalidInput(f"{option} on {self.host} would let anyone on the network write: set BOXQL_TOKEN")
        for name in ("timeout", "memory", "readers"):
            if not 0 < getattr(self, name) < 10**9:
                raise InvalidInput(f"--{name} must be above 0, and below a billion")
        for name in ("cors", "allow_host", "allow_service"):
            if isinstance(getattr(self, name), str):
                raise InvalidInput(f"{name} takes a list of texts, not one text")
        if not 0 <= self.port < 2**16:
            raise InvalidInput("--port must be from 0 to 65535")
