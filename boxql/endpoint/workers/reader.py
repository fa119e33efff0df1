"""A reader: runs queries on the newest snapshot, and sends their results as bytes. It never loads torch."""

import json
import time
from functools import partial
from typing import Any

from pyoxigraph import QueryResultsFormat, QuerySolutions, QueryTriples, RdfFormat

from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Answer
from boxql.endpoint.negotiation import GRAPHS, SOLUTIONS, not_acceptable
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.engines import ExactEngine, ModelEngine
from boxql.endpoint.workers.jobs import Ask, Dump, Read, Result
from boxql.endpoint.workers.sink import stream
from boxql.endpoint.workers.targets import require_graph
from boxql.store.export import export
from boxql.store.snapshot import Snapshot, newest
from boxql.store.writing import write_results

NO_ROWS = "No stored rows. SELECT APPROX, or APPROX { ... } around a pattern, also gives likely ones."


class Reader:
    engine_class: type[ModelEngine] = ExactEngine

    def __init__(self, settings: Settings, emit: Emit) -> None:
        self.engine, self._emit = self.engine_class(settings, emit), emit
        self._snapshot: Snapshot | None = None

    def start(self) -> object:
        return None

    def snapshot(self, version: str | None = None) -> Snapshot:
        """The newest snapshot. If the front names the one in hand, the disk is not asked."""
        if self._snapshot is None or self._snapshot.version != version:
            self._snapshot = newest(self.engine.folder, self._snapshot)
        return self._snapshot

    def handle(self, job: Ask | Dump | Read) -> object:
        if isinstance(job, Read):
            return job.function(self.engine.folder, self.snapshot(), *job.arguments)
        if isinstance(job, Dump):
            return _dump(self.snapshot(), job, self._emit)
        snapshot = self.snapshot(job.store)
        if job.explain:
            explanation = json.dumps(self.engine.explain(snapshot, job.query))
            return Result("application/json", snapshot.version, body=explanation.encode())
        began = time.thread_time()
        return _send(self.engine.query(snapshot, job.query), snapshot, job, self._emit, began)


def _send(answer: Answer, snapshot: Snapshot, ask: Ask, emit: Emit, began: float) -> Result | bytes:
    triples = isinstance(answer.results, QueryTriples)
    media_type = ask.graph_type if triples else ask.solutions_type
    if media_type is None:
        raise not_acceptable(GRAPHS if triples else SOLUTIONS)
    syntax: Any = (RdfFormat if triples else QueryResultsFormat).from_media_type(media_type)
    result = Result(media_type, snapshot.version, answer.model, answer.notices, answer.cacheable, trace=answer.trace)
    # Oxigraph evaluates as it writes, so this is where a query fails.
    with evaluation_errors():
        last = stream(result, partial(write_results, answer.results, format=syntax), emit)
    if not isinstance(last, Result):
        return last
    is_empty = isinstance(answer.results, QuerySolutions) and not answer.model and _is_empty(last)
    return last._replace(
        notices=(*last.notices, NO_ROWS) if is_empty else last.notices, seconds=time.thread_time() - began
    )


def _is_empty(result: Result) -> bool:
    """Solutions can be read only once, so the document has to tell."""
    if result.media_type.startswith("text/"):
        return result.body.count(b"\n") == 1
    return result.body.endswith((b'"bindings":[]}}', b"<results></results></sparql>"))


def _dump(snapshot: Snapshot, dump: Dump, emit: Emit) -> Result | bytes:
    require_graph(snapshot.store, dump.graph)
    result = Result(dump.media_type, snapshot.version)
    if dump.head_only:
        return result
    syntax = RdfFormat.from_media_type(dump.media_type)
    assert syntax
    return stream(result, partial(export, snapshot, format=syntax, graph=dump.graph), emit)


if __name__ == "__main__":
    work(Reader)
