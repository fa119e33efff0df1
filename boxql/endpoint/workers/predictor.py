"""A predictor: a reader that loads the model before it takes its first query."""

from contextlib import suppress

from pyoxigraph import NamedNode

from boxql.answer.query import Query
from boxql.endpoint.workers.child import work
from boxql.endpoint.workers.engines import ModelEngine
from boxql.endpoint.workers.reader import Reader
from boxql.errors import BoxqlError, NoModel
from boxql.model.card import current_model


class Predictor(Reader):
    engine_class = ModelEngine

    def start(self) -> tuple[str, str] | None:
        """Returns the model's version and what is wrong with it, if it cannot be used."""
        model = current_model(self.engine.folder)
        with suppress(BoxqlError):
            try:
                self._rehearse()
            except NoModel as error:
                return (model.version, str(error)) if model else None
        return None

    def _rehearse(self) -> None:
        """One prediction imports, maps and compiles what every later one needs."""
        snapshot = self.snapshot()
        self.engine.predictors.at(snapshot, None)
        for subject, predicate, linked, graph in snapshot.store:
            if isinstance(subject, NamedNode) and isinstance(linked, NamedNode):
                text = f"SELECT * {{ APPROX TOP 1 MIN 0 EVIDENCE ?why {{ {subject} {predicate} ?o }} }}"
                self.engine.query(snapshot, Query(text, (graph.value,) if isinstance(graph, NamedNode) else ()))
                return


if __name__ == "__main__":
    work(Predictor)
