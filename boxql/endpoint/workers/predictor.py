"""A predictor: a reader that loads the model before it takes its first query."""

import gc
from contextlib import suppress
from importlib import import_module
from typing import Any

from pyoxigraph import NamedNode, QueryResultsFormat, QueryTriples, RdfFormat

from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Answer, EngineSettings
from boxql.answer.lists.evidence import evidence
from boxql.answer.query import Query
from boxql.endpoint.workers.child import work
from boxql.endpoint.workers.engines import ModelEngine
from boxql.endpoint.workers.jobs import Relayed, Weigh, Whole
from boxql.endpoint.workers.reader import Reader
from boxql.errors import BoxqlError, NoModel
from boxql.model.card import current_model


class Predictor(Reader):
    engine_class = ModelEngine

    def start(self) -> tuple[str, str] | None:
        """Returns the model's version and what is wrong with it, if it cannot be used."""
        import_module("boxql.answer.predictor")
        gc.freeze()  # Else each full collection walks all of torch's objects, and stalls a query.
        model = current_model(self.engine.folder)
        with suppress(BoxqlError):
            try:
                self._rehearse()
            except NoModel as error:
                return (model.version, str(error)) if model else None
        return None

    def handle(self, job: Any) -> object:
        if isinstance(job, Weigh):
            return evidence(self.engine.predictors.at(self.snapshot(), None), job.terms)
        if not isinstance(job, Relayed):
            return super().handle(job)
        own = self.engine.settings
        self.engine.settings = EngineSettings(union_default_graph=job.union_default_graph, fallback=job.fallback)
        try:
            if job.explain:
                return self.engine.explain(self.snapshot(), job.query)
            return _whole(self.engine.query(self.snapshot(), job.query))
        finally:
            self.engine.settings = own

    def _rehearse(self) -> None:
        """One prediction imports, maps and compiles what every later one needs."""
        snapshot = self.snapshot()
        self.engine.predictors.at(snapshot, None)
        for subject, predicate, linked, graph in snapshot.store:
            if isinstance(subject, NamedNode) and isinstance(linked, NamedNode):
                text = f"SELECT * {{ APPROX TOP 1 MIN 0 EVIDENCE ?why {{ {subject} {predicate} ?o }} }}"
                self.engine.query(snapshot, Query(text, (graph.value,) if isinstance(graph, NamedNode) else ()))
                return


def _whole(answer: Answer) -> Whole:
    is_graph = isinstance(answer.results, QueryTriples)
    syntax: Any = RdfFormat.N_TRIPLES if is_graph else QueryResultsFormat.JSON
    with evaluation_errors():
        return Whole(answer.results.serialize(format=syntax) or b"", is_graph, answer.notices, answer.confidences)


if __name__ == "__main__":
    work(Predictor)
