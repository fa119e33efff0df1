"""The writer: holds the data folder, and applies each batch of writes in one commit."""

import math
from dataclasses import replace
from functools import partial

from boxql import limits
from boxql.answer.query import Query
from boxql.answer.update import update
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.engines import ModelEngine
from boxql.endpoint.workers.jobs import BASE, Allowance, Drop, Judge, Upload, Write, Written
from boxql.endpoint.workers.targets import require_graph
from boxql.errors import BoxqlError
from boxql.store.following import Plan
from boxql.store.judging import judge
from boxql.store.loading import graph_name, load
from boxql.store.source import Source, rdf_format
from boxql.store.transaction import Transaction
from boxql.store.verdicts import VERDICTS
from boxql.store.writer import Writer


class Committer:
    def __init__(self, settings: Settings, emit: Emit) -> None:
        self._engine, self._emit, self._timeout = ModelEngine(settings, emit), emit, settings.timeout
        self._only = None if settings.writable else VERDICTS

    def start(self) -> None:
        self._writer = Writer(self._engine.folder)

    def handle(self, writes: list[Write]) -> list[Written | BoxqlError]:
        return self._writer.commit_together([partial(self._apply, write) for write in writes])

    def _apply(self, write: Write, transaction: Transaction) -> Written:
        if isinstance(write, Plan):
            return self._refresh(write, transaction)
        transaction.only = self._only
        if isinstance(write, Judge):
            judge(transaction, write.facts, graph_name(write.graph))
            return Written()
        if isinstance(write, Query):
            return Written(notices=tuple(update(transaction, self._engine, write)))
        return _drop(transaction, write) if isinstance(write, Drop) else _upload(transaction, write)

    def _refresh(self, plan: Plan, transaction: Transaction) -> Written:
        """It comes from no request, so neither their guard nor their time limit holds."""
        transaction.only = None
        self._emit(Allowance(math.inf))
        try:
            outcomes = [loaded for loaded in plan.apply(transaction) if loaded.changes != 0]
        finally:
            self._emit(Allowance(self._timeout + limits.START_SECONDS))
        return Written(notices=tuple(line for loaded in outcomes for line in (f"{loaded}.", *loaded.notices)))


def _drop(transaction: Transaction, drop: Drop) -> Written:
    require_graph(transaction.store, drop.graph)
    if graph := graph_name(drop.graph):
        transaction.drop_graph(graph)
    return Written()


def _upload(transaction: Transaction, upload: Upload) -> Written:
    graph, created = graph_name(upload.graph), False
    notices: list[str] = []
    if graph:
        created = not transaction.has_graph(graph)
        transaction.create_graph(graph)
        if upload.replace:
            transaction.clear_graph(graph)
    base = BASE if upload.graph in (None, "default") else upload.graph
    for media_type, content, generic in upload.documents:
        syntax = rdf_format(media_type)
        assert syntax
        source = replace(Source.from_bytes(content, syntax, base), generic=generic)
        notices += load(transaction, source, graph, only_triples=graph is not None).notices
    return Written(created, tuple(notices))


if __name__ == "__main__":
    work(Committer)
