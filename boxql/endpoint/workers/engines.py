"""The two engines of a server's workers: one that never loads the model, and one that does so off the clock."""

from typing import TYPE_CHECKING, NoReturn

from boxql import limits
from boxql.answer.engine import Engine, EngineSettings
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit
from boxql.endpoint.workers.jobs import Allowance, Reroute
from boxql.model.card import current_model
from boxql.store.snapshot import newest

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictors


class ModelEngine(Engine):
    """The request that is the first to meet a model gets its time limit after the model has loaded."""

    def __init__(self, settings: Settings, emit: Emit) -> None:
        rules = EngineSettings(settings.union_default_graph, settings.allow_service, settings.fallback)
        super().__init__(settings.data, rules)
        self._timeout, self._emit = settings.timeout, emit
        self._loaded: str | None = None

    @property
    def predictors(self) -> Predictors:
        if (card := current_model(self.folder)) and card.version != self._loaded:
            self._emit(Allowance(self._timeout + limits.START_SECONDS))
            try:
                super().predictors.at(newest(self.folder), None)
            finally:
                self._emit(Allowance(self._timeout))
            self._loaded = card.version
        return super().predictors


class ExactEngine(ModelEngine):
    @property
    def predictors(self) -> NoReturn:
        raise Reroute
