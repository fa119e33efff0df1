"""The way of a query through the front: the cache, then a reader, and a predictor if the reader asks for one."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from wsgiref.types import WSGIEnvironment

from boxql import limits
from boxql.answer.query import Query
from boxql.endpoint.backend import Backend
from boxql.endpoint.cache import Entry
from boxql.endpoint.metrics import Metrics
from boxql.endpoint.negotiation import result_types
from boxql.endpoint.replies import Reply
from boxql.endpoint.results import result_reply, wants_gzip
from boxql.endpoint.versions import State
from boxql.endpoint.workers.jobs import Ask, Reroute, Result
from boxql.errors import NoModel

HIT, MISS = ("BoxQL-Cache", "hit"), ("BoxQL-Cache", "miss")

# While queries take less, waking another reader costs more than waiting for a busy one.
QUICK_SECONDS = 0.0005
# A few of these fit a socket's buffer, so that sending one to a busy reader never waits.
QUICK_CHARACTERS = 2000

Key = tuple[Ask, State, bool]


class Dispatch:
    def __init__(self, backend: Backend, metrics: Metrics) -> None:
        self.backend, self._metrics = backend, metrics
        self._usual = QUICK_SECONDS  # A moving average of what exact queries take.

    def answer(self, environ: WSGIEnvironment, query: Query) -> Reply:
        path, gzip = environ["PATH_INFO"], wants_gzip(environ)
        formats = result_types(environ.get("HTTP_ACCEPT", ""))
        state = self.backend.versions.state
        if path == "/approx/sparql":
            query = replace(query, approx=True)
        elif path == "/workbench/sparql":
            query = replace(query, trace=True)
        ask = Ask(query, path == "/explain", *formats, state.store)
        key = ask, state, gzip
        control = environ.get("HTTP_CACHE_CONTROL", "").lower()
        use_cache = "no-cache" not in control and "no-store" not in control and not ask.explain
        if use_cache and (entry := self._recall(key)):
            return Reply(200, [*entry[0], HIT], entry[1])

        result, rest = self._compute(ask)
        _, headers, body = result_reply(result, rest, gzip)
        # The reader may have seen a newer store or model than the key names.
        if use_cache and result.cacheable and result.store == state.store and result.model in (None, state.model):
            keep = partial(self._keep, key, headers)
            if isinstance(body, bytes):
                keep(body)
            else:
                body = _kept_when_whole(body, keep)
        return Reply(200, [*headers, MISS], body)

    def _recall(self, key: Key) -> Entry | None:
        if entry := self.backend.cache.get(key):
            self._metrics.memory_hits.inc()
        elif self.backend.shared and (entry := self.backend.shared.get(key)):
            self._metrics.redis_hits.inc()
            self.backend.cache.put(key, _size(key[0].query), entry)
        return entry

    def _keep(self, key: Key, headers: list[tuple[str, str]], body: bytes) -> None:
        self.backend.cache.put(key, _size(key[0].query), (headers, body))
        if self.backend.shared:
            self.backend.shared.put(key, (headers, body))

    def _compute(self, ask: Ask) -> tuple[Result, Iterator[Any]]:
        readers, predictors = self.backend.readers, self.backend.predictors
        began = time.perf_counter()
        # The text is only a short cut to the likely pool. Either gives the same answer, by the parse tree.
        likely = predictors if predictors.ready and ask.query.may_be_hinted else readers
        is_quick = likely is readers and self._usual < QUICK_SECONDS and _size(ask.query) < QUICK_CHARACTERS
        try:
            try:
                messages = likely.run(ask, is_quick=is_quick)
                result = next(messages)
            except Reroute:
                messages = predictors.run(ask)
                result = next(messages)
        except NoModel as error:
            raise self.backend.scheduler.explain(error) from None
        if not result.model:
            self._usual += (min(result.seconds or 1, 4 * QUICK_SECONDS) - self._usual) / 16
        self._metrics.query_seconds.observe(time.perf_counter() - began)
        return result, messages


def _size(query: Query) -> int:
    return sum(map(len, (query.text, *query.default_graphs, *query.named_graphs)))


def _kept_when_whole(chunks: Iterator[bytes], keep: Callable[[bytes], None]) -> Iterator[bytes]:
    seen, size = [], 0
    for chunk in chunks:
        yield chunk
        seen.append(chunk)
        size += len(chunk)
        if size > limits.CACHE_ENTRY_BYTES:
            seen.clear()
    if size <= limits.CACHE_ENTRY_BYTES:
        keep(b"".join(seen))
