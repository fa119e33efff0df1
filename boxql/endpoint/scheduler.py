"""When a server trains: at once if it has no model, and in batches as the store changes."""

import threading
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from boxql.endpoint.replies import Refusal, log
from boxql.endpoint.settings import Settings
from boxql.endpoint.versions import State, Versions
from boxql.endpoint.workers.pool import WATCH_SECONDS
from boxql.endpoint.workers.process import Worker
from boxql.errors import FolderError, LimitExceeded, NoModel, TooLittleData
from boxql.model.options import Progress
from boxql.store.folder import is_training, training_lock

# Clients such as rdflib write one triple a request, so re-embedding waits for the writes to pause.
PAUSE_SECONDS = 3.0
# Under writes that never pause, it starts when this much has changed.
ENOUGH_CHANGES = 1000
ENOUGH_SHARE = 0.05
# After a failed run. The wait doubles with each further failure.
RETRY_SECONDS = 2.0
LONGEST_RETRY_SECONDS = 600.0
KEPT = "The re-embedded model was worse on held-out facts, so the one before it serves on."
RETRY_AFTER = ("Retry-After", "5")


class Scheduler:
    def __init__(self, settings: Settings, versions: Versions) -> None:
        self._settings, self._versions = settings, versions
        self._thread = threading.Thread()
        self._worker: Worker | None = None
        self._closed = False
        self._tried: State | None = None
        self._damaged: str | None = None
        self._not_before = 0.0
        self._retry = RETRY_SECONDS
        self._problems: dict[str | None, str] = {}
        self.progress: Progress | None = None

    @property
    def problem(self) -> str | None:
        """What went wrong with the present model, or in replacing it. A new model ends that, whoever trained it."""
        return self._problems.get(self._versions.state.model)

    @property
    def has_model(self) -> bool:
        return self._versions.state.model not in (None, self._damaged)

    def start_if_due(self) -> None:
        if not self._thread.is_alive() and self._wanted() and self._due():
            self.progress = Progress("starting", 0.0)
            self._thread = threading.Thread(target=self._run, name="trainer", daemon=True)
            self._thread.start()

    def distrust(self, model: str | None, problem: str) -> None:
        """A reader could not load this model. It is rebuilt from the RDF."""
        log.error("%s", problem)
        self._damaged, self._problems, self._tried = model, {model: problem}, None

    def status(self) -> dict[str, Any]:
        # Progress is read first: it ends only after the new model shows, so that no "none" lies between the two.
        progress = self.progress
        model: dict[str, Any] = self._versions.status["model"]
        if not self.has_model:
            coming = progress or model["state"] == "training" or (self._wanted() and not self.problem)
            model = model | {"state": "training" if coming else "none", "version": None, "quality": {}}
        return model | {"training": progress and asdict(progress), "problem": self.problem}

    def explain(self, error: NoModel) -> Refusal:
        """Says why there is no model, and whether one is coming."""
        status = self.status()
        if status["state"] != "training":
            return Refusal(503, f"There is no usable model. {self.problem}" if self.problem else str(error))
        how_far = " ({stage}, {done:.0%})".format_map(status["training"]) if status["training"] else ""
        coming = f"A model is training{how_far}. Exact queries work meanwhile."
        return Refusal(503, f"{self.problem or 'There is no model yet.'} {coming}", RETRY_AFTER)

    def close(self) -> None:
        self._closed = True
        while self._thread.is_alive():
            if worker := self._worker:
                worker.kill()
            self._thread.join(0.1)

    def _wanted(self) -> bool:
        """Whether there is something to learn that has not been tried."""
        status, card = self._versions.status, self._versions.card
        untried = self._settings.train and status["triples"] and self._versions.state != self._tried
        current = self.has_model and card and card.follows(self._versions.options)
        return bool(untried and (status["model"]["changes_behind"] or not current))

    def _due(self) -> bool:
        status, now = self._versions.status, time.monotonic()
        paused = now - self._versions.written_at >= PAUSE_SECONDS
        enough = status["model"]["changes_behind"] >= max(ENOUGH_CHANGES, ENOUGH_SHARE * status["triples"])
        return now >= self._not_before and (paused or enough)

    def _run(self) -> None:
        try:
            with training_lock(self._settings.data):
                self._versions.refresh()
                if self._wanted():  # `boxql train` may just have done it.
                    self._attempt()
        except (FolderError, OSError) as error:
            self._not_before = time.monotonic() + RETRY_SECONDS
            with suppress(OSError):
                if not is_training(self._settings.data):  # Else `boxql train` is at work.
                    self._problems = {self._versions.state.model: f"Training cannot start: {error}"}
        finally:
            self.progress = None

    def _attempt(self) -> None:
        before, card, began = self._versions.state, self._versions.card, time.monotonic()
        error = self._train()
        after, now = self._versions.refresh(), time.monotonic()
        # After these, the same data would only fail in the same way.
        if error is None or isinstance(error, TooLittleData | LimitExceeded):
            # Resting as long as it ran keeps a trickle of writes from occupying the machine for good.
            rest = now - began if self.has_model or isinstance(error, LimitExceeded) else 0.0
            self._tried, self._not_before, self._retry = before._replace(model=after.model), now + rest, RETRY_SECONDS
        else:
            self._not_before, self._retry = now + self._retry, min(2 * self._retry, LONGEST_RETRY_SECONDS)
        self._problems = {before.model: str(error or KEPT)} if error or self._versions.card == card else {}
        if not self._closed:
            log.info("%s", self.problem or f"Model {after.model} is serving.")

    def _train(self) -> Exception | None:
        log.info("Re-embedding the changes." if self.has_model else "Training a model in the background.")
        try:
            worker = self._worker = Worker("trainer", self._settings, environment={})
        except OSError as error:
            return error
        more, message = worker.receive()
        if not isinstance(message, Exception):
            threading.Thread(target=self._watch, args=[worker, worker.megabytes()], daemon=True).start()
            with suppress(OSError):
                worker.send(self.has_model)
            more, message = worker.receive()
        while more:
            self.progress = message
            more, message = worker.receive()
        worker.kill()
        worker.reap()
        if worker.fate == self._out_of_memory:
            return LimitExceeded(worker.fate)
        return message if isinstance(message, Exception) else None

    def _watch(self, worker: Worker, at_rest: float) -> None:
        while worker.fate is None:
            if worker.megabytes() - at_rest > self._settings.memory:
                worker.kill(self._out_of_memory)
            time.sleep(WATCH_SECONDS)

    @property
    def _out_of_memory(self) -> str:
        limit = f"the memory limit of {self._settings.memory} MB"
        return f"Training was stopped at {limit}. Raise --memory, or run `boxql train` beside the server."
