"""A reader: runs queries on the newest snapshot, and sends their results as bytes. It never loads torch."""

import json
import time
from typing import Any

from pyoxigraph import QueryResultsFormat, QuerySolutions, QueryTriples, RdfFormat

from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Answer
from boxql.endpoint.negotiation import GRAPHS, SOLUTIONS, not_acceptable
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.engines import ExactEngine, ModelEngine
from boxql.endpoint.workers.jobs import Ask, Dump, Read, Result
from boxql.endpoint.workers.sink import Sink
from boxql.endpoint.workers.targets import require_graph
from boxql.store.export import export
from boxql.store.snapshot import Snapshot, newest
from boxql.store.writing import write_results

NO_ROWS = "No stored rows. SELECT APPROX, or APPROX { ... } around a pattern, also gives likely ones."
SYNTAXES: dict[str, Any] = {name: RdfFormat.from_media_type(name) for name in GRAPHS.values()}
SYNTAXES |= {name: QueryResultsFormat.from_media_type(name) for name in SOLUTIONS.values()}


class Reader:
    engine_class: type[ModelEngine] = ExactEngine

    def __init__(self, settings: Settings, emit: Emit) -> None:
        self.engine, self._emit = self.engine_class(settings, emit), emit
        self._snapshot: Snapshot | None = None
        self._clock = time.thread_time()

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
        return self._send(self.engine.query(snapshot, job.query), snapshot, job)

    def _send(self, answer: Answer, snapshot: Snapshot, ask: Ask) -> Result | bytes:
        results = answer.results
        is_graph = type(results) is QueryTriples
        if (media_type := ask.graph_type if is_graph else ask.solutions_type) is None:
            raise not_acceptable(GRAPHS if is_graph else SOLUTIONS)

        def result(body: bytes, whole: bool) -> Result:
            notices, began, self._clock = answer.notices, self._clock, time.thread_time()
            if whole and type(results) is QuerySolutions and not answer.model and _is_empty(body, media_type):
                notices += (NO_ROWS,)
            rest = answer.cacheable, body, whole, self._clock - began, answer.trace
            return Result(media_type, snapshot.version, answer.model, notices, *rest)

        sink = Sink(result, self._emit)
        # Oxigraph evaluates as it writes, so this is where a query fails.
        with evaluation_errors():
            write_results(results, sink.file, SYNTAXES[media_type])
        return sink.take()


def _is_empty(body: bytes, media_type: str) -> bool:
    """Solutions can be read only once, so the document has to tell."""
    if media_type.startswith("text/"):
        return body.count(b"\n") == 1
    return body.endswith((b'"bindings":[]}}', b"<results></results></sparql>"))


def _dump(snapshot: Snapshot, dump: Dump, emit: Emit) -> Result | bytes:
    require_graph(snapshot.store, dump.graph)
    sink = Sink(lambda body, whole: Result(dump.media_type, snapshot.version, body=body, whole=whole), emit)
    if not dump.head_only:
        export(snapshot, sink.file, SYNTAXES[dump.media_type], dump.graph)
    return sink.take()


if __name__ == "__main__":
    work(Reader)
