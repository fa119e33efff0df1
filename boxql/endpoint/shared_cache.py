"""The tier of the cache in Redis, which servers share and which outlives a restart."""

import hashlib
import json
import threading
import time
from collections.abc import Hashable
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

# The most that a frozen Redis costs a request in flight. Later requests pass it by until it answers a ping.
PATIENCE_SECONDS = 0.25
PING_SECONDS = 1.0
# Entries of replaced versions are never asked for again, so they must leave by themselves.
LIFETIME_SECONDS = 24 * 3600
BAD_URL = "--redis takes a URL such as redis://HOST:PORT, rediss://... or unix://PATH. Percent-encode a password in it."


class SharedCache:
    def __init__(self, url: str, settings: Settings) -> None:
        self._scope = version("boxql"), version("pyoxigraph"), settings.fallback, settings.union_default_graph
        self._down = threading.Lock()
        self._closed = False
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=PATIENCE_SECONDS,
                socket_connect_timeout=PATIENCE_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
            self._redis.ping()
        except redis.RedisError as error:
            self._pass_by(error)
        except (ValueError, TypeError):  # Its message may quote the password.
            raise InvalidInput(BAD_URL) from None

    @property
    def up(self) -> bool:
        return not self._down.locked()

    def get(self, key: Hashable) -> Entry | None:
        if self.up:
            try:
                value = self._redis.get(self._name(key))
                if isinstance(value, bytes):
                    head, _, body = value.partition(b"\n")
                    return [(name, text) for name, text in json.loads(head)], body
            except redis.RedisError as error:
                self._pass_by(error)
            except (ValueError, TypeError):
                log.warning("Redis holds a damaged entry. It is computed again.")
        return None

    def put(self, key: Hashable, entry: Entry) -> None:
        headers, body = entry
        if self.up and len(body) <= limits.REDIS_ENTRY_BYTES:
            try:
                self._redis.set(self._name(key), json.dumps(headers).encode() + b"\n" + body, ex=LIFETIME_SECONDS)
            except redis.OutOfMemoryError:
                pass  # A full Redis still serves what it has.
            except redis.RedisError as error:
                self._pass_by(error)

    def close(self) -> None:
        self._closed = True
        self._redis.close()

    def _name(self, key: Hashable) -> str:
        return "boxql:" + hashlib.sha256(json.dumps([self._scope, key], default=vars).encode()).hexdigest()

    def _pass_by(self, error: redis.RedisError) -> None:
        if self._down.acquire(blocking=False):
            log.warning("Redis is passed by until it answers again: %s", error)
            threading.Thread(target=self._await_return, daemon=True).start()

    def _await_return(self) -> None:
        while not self._closed:
            time.sleep(PING_SECONDS)
            with suppress(redis.RedisError):
                self._redis.ping()
                self._down.release()
                return
