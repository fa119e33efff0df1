"""The tier of the cache in Redis, which servers share and which outlives a restart."""

import hashlib
import json
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from importlib.metadata import version

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from boxql import limits
from boxql.endpoint.cache import Entry
from boxql.endpoint.replies import log
from boxql.endpoint.settings import Settings
from boxql.errors import InvalidInput

# The most that a frozen Redis costs a request in flight. Later requests pass it by until it answers again.
PATIENCE_SECONDS = 0.25
PROBE_SECONDS = 1.0
# Redis does one thing at a time, so more connections would only take up open files.
CONNECTIONS = 16
# Entries of replaced versions are never asked for again, so they must leave by themselves.
LIFETIME_SECONDS = 24 * 3600
PROBE = "boxql:probe"
BAD_URL = "--redis takes a URL such as redis://HOST:PORT, rediss://... or unix://PATH. Percent-encode a password in it."


class SharedCache:
    def __init__(self, url: str, settings: Settings) -> None:
        self._scope = version("boxql"), version("pyoxigraph"), settings.fallback, settings.union_default_graph
        self._closed = threading.Event()
        self._turns = threading.Semaphore(CONNECTIONS)
        self._reads = CircuitBreaker("reads", lambda: self._redis.get(PROBE), self._closed)
        self._writes = CircuitBreaker("writes", lambda: self._redis.set(PROBE, "", ex=1), self._closed)
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=PATIENCE_SECONDS,
                socket_connect_timeout=PATIENCE_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            self._call(self._reads, self._reads.probe)
        except ValueError, TypeError:  # Its message may quote the password.
            raise InvalidInput(BAD_URL) from None

    @property
    def up(self) -> bool:
        return self._reads.lets_through

    @property
    def state(self) -> str:
        return "down" if not self.up else "up" if self._writes.lets_through else "read-only"

    def get(self, key: Hashable) -> Entry | None:
        value = self._call(self._reads, lambda: self._redis.get(self._name(key)))
        if isinstance(value, bytes):
            head, _, body = value.partition(b"\n")
            try:
                return [(name, text) for name, text in json.loads(head)], body
            except ValueError, TypeError:
                log.warning("Redis holds a damaged entry. It is computed again.")
        return None

    def put(self, key: Hashable, entry: Entry) -> None:
        headers, body = entry
        if self.up and len(body) <= limits.REDIS_ENTRY_BYTES:
            value = json.dumps(headers).encode() + b"\n" + body
            self._call(self._writes, lambda: self._redis.set(self._name(key), value, ex=LIFETIME_SECONDS))

    def close(self) -> None:
        self._closed.set()
        self._redis.close()

    def _name(self, key: Hashable) -> str:
        return "boxql:" + hashlib.sha256(json.dumps([self._scope, key]).encode()).hexdigest()

    def _call(self, breaker: CircuitBreaker, command: Callable[[], object]) -> object:
        """A request that finds no free connection does without Redis, which says nothing about its health."""
        if not (breaker.lets_through and self._turns.acquire(timeout=PATIENCE_SECONDS)):
            return None
        try:
            return command() if breaker.lets_through else None
        except redis.OutOfMemoryError:
            return None  # A full Redis may have room for the next entry.
        except redis.RedisError as error:
            breaker.trip(error)
            return None
        finally:
            self._turns.release()


class CircuitBreaker:
    """Stops one kind of command after a failure, until a `probe` of the same kind works."""

    def __init__(self, kind: str, probe: Callable[[], object], closed: threading.Event) -> None:
        self._kind, self.probe, self._closed = kind, probe, closed
        self._tripped = threading.Lock()

    @property
    def lets_through(self) -> bool:
        return not self._tripped.locked()

    def trip(self, error: redis.RedisError) -> None:
        if self._tripped.acquire(blocking=False):
            log.warning("Redis is passed by for %s until they work again: %s", self._kind, error)
            threading.Thread(target=self._await_return, daemon=True).start()

    def _await_return(self) -> None:
        while not self._closed.wait(PROBE_SECONDS):
            with suppress(redis.RedisError):
                self.probe()
                self._tripped.release()
                return
