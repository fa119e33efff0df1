"""The lister: a predictor that keeps the lists of the whole graph. It works on them only for a moment at a time."""

import io
import time
from typing import Any

from pyoxigraph import QueryResultsFormat

from boxql.answer.lists.kinds import Missing, Wrong
from boxql.answer.lists.listing import Listing
from boxql.answer.lists.pages import Lists
from boxql.answer.lists.shortlist import Listener
from boxql.endpoint.settings import Settings
from boxql.endpoint.workers.child import Emit, work
from boxql.endpoint.workers.jobs import Result
from boxql.endpoint.workers.predictor import Predictor
from boxql.errors import NotReady
from boxql.model.options import Progress
from boxql.store.writing import write_results

# How long a job goes on with a survey. Other requests for a list wait for so long.
SURVEY_SECONDS = 0.3
# The share of the time limit after which a request for very many rows is told to come back.
SHARE = 1 / 3


class Lister(Predictor):
    def __init__(self, settings: Settings, emit: Emit) -> None:
        super().__init__(settings, emit)
        self._lists, self._timeout = Lists(), settings.timeout

    def handle(self, job: Any) -> object:
        """An `AskList` gets a `Result`, and a `Listing` a `Page`. With None, it goes on with the surveys."""
        predictors, snapshot = self.engine.predictors, self.snapshot()
        if job is None:
            self._lists.advance(predictors, snapshot, self._pausing())
            return None
        listing = job if isinstance(job, Listing) else job.listing
        page = self._lists.page(predictors, snapshot, listing, self._pausing(), at_once=True)
        if isinstance(job, Listing):
            return page
        syntax: Any = QueryResultsFormat.from_media_type(job.media_type)
        # Not streamed: a client that left halfway would end this worker, and the lists with it.
        write_results(page.solutions(), body := io.BytesIO(), syntax)
        return Result(job.media_type, snapshot.version, page.model, page.notices, body=body.getvalue())

    def _pausing(self) -> Listener:
        """The clock starts with the first step, so that each job takes at least one."""
        began: float | None = None

        def pause(progress: Progress) -> None:
            nonlocal began
            began = began or time.monotonic()
            is_survey = progress.stage in (Missing.stage, Wrong.stage)
            if time.monotonic() - began > (SURVEY_SECONDS if is_survey else SHARE * self._timeout):
                raise NotReady(progress.stage, progress.done)

        return pause


if __name__ == "__main__":
    work(Lister)
