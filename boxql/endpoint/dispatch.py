"""The way of a query through the front: the cache, then a reader, and a predictor if the reader asks for one."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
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
from boxql.endpoint.workers.lines import QUICK_CHARACTERS, Lines
from boxql.errors import NoModel

HIT, MISS = ("BoxQL-Cache", "hit"), ("BoxQL-Cache", "miss")

Key = tuple[Ask, State, bool]


@dataclass(slots=True)
class Miss:
    """A query that the in-process cache does not answer. `messages` are those of a reader that was asked already."""

    key: Key
    use_cache: bool
    began: float
    messages: Iterator[Any] | None = None


class Dispatch:
    def __init__(self, backend: Backend, metrics: Metrics) -> None:
        self.backend, self._metrics = backend, metrics
        self._lines = Lines(backend.readers, backend.settings.readers)

    def look_up(self, environ: WSGIEnvironment, query: Query) -> Reply | Miss:
        path, gzip = environ["PATH_INFO"], wants_gzip(environ)
        formats = result_types(environ.get("HTTP_ACCEPT", ""))
        state = self.backend.versions.state
        if path == "/approx/sparql":
            query = query._replace(approx=True)
        elif path == "/workbench/sparql":
            query = query._replace(trace=True)
        ask = Ask(query, path == "/explain", *formats, state.store)
        key = ask, state, gzip
        control = environ.get("HTTP_CACHE_CONTROL", "").lower()
        use_cache = "no-cache" not in control and "no-store" not in control and not ask.explain
        if use_cache and (entry := self.backend.cache.get(key)):
            self._metrics.memory_hits.inc()
            return _hit(entry)
        return Miss(key, use_cache, time.perf_counter())

    def hurry(self, miss: Miss, go_on: Callable[[bool], None]) -> None:
        """Asks a reader from the event loop, if that may pay. `go_on` hears whether the result is at hand."""
        ask = miss.key[0]
        if (miss.use_cache and self.backend.shared) or ask.query.may_be_hinted or _size(ask.query) > QUICK_CHARACTERS:
            go_on(False)
            return

        def done(heard: Result | Iterator[Any]) -> None:
            miss.messages = iter([heard]) if isinstance(heard, Result) else heard
            go_on(isinstance(heard, Result))

        self._lines.join(ask, done)

    def answer(self, miss: Miss) -> Reply:
        ask, state, gzip = key = miss.key
        if miss.use_cache and self.backend.shared and (entry := self.backend.shared.get(key)):
            self._metrics.redis_hits.inc()
            self.backend.cache.put(key, _size(ask.query), entry)
            return _hit(entry)
        result, rest = self._compute(miss)
        _, headers, body = result_reply(result, rest, gzip)
        # The reader may have seen a newer store or model than the key names.
        is_current = result.store == state.store and result.model in (None, state.model)
        if miss.use_cache and result.cacheable and is_current:
            keep = partial(self._keep, key, headers)
            if isinstance(body, bytes):
                keep(body)
            else:
                body = _kept_when_whole(body, keep)
        return Reply(200, [*headers, MISS], body)

    def _keep(self, key: Key, headers: list[tuple[str, str]], body: bytes) -> None:
        self.backend.cache.put(key, _size(key[0].query), (headers, body))
        if self.backend.shared:
            self.backend.shared.put(key, (headers, body))

    def _compute(self, miss: Miss) -> tuple[Result, Iterator[Any]]:
        ask, predictors = miss.key[0], self.backend.predictors
        # Nothing else may hold on to the messages, since dropping them is what stops the work.
        messages, miss.messages = miss.messages, None
        if not messages:
            # The text is only a short cut to the likely pool. Either gives the same answer, by the parse tree.
            messages = (predictors if predictors.ready and ask.query.may_be_hinted else self.backend.readers).run(ask)
        try:
            try:
                result = next(messages)
            except Reroute:
                messages = predictors.run(ask)
                result = next(messages)
        except NoModel as error:
            raise self.backend.scheduler.explain(error) from None
        self._metrics.query_seconds.observe(time.perf_counter() - miss.began)
        return result, messages


def _hit(entry: Entry) -> Reply:
    return Reply(200, [*entry[0], HIT], entry[1])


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
