"""The front's side of the lists: it asks the lister for pages, and keeps it at its surveys between requests."""

import threading
from typing import Any

from boxql.answer.lists.listing import Listing
from boxql.endpoint.replies import log
from boxql.endpoint.workers.jobs import AskList
from boxql.endpoint.workers.pool import Pool
from boxql.errors import BoxqlError, NotReady


class Lists:
    def __init__(self, lister: Pool) -> None:
        self._lister, self._due = lister, threading.Event()
        self._closed = False
        threading.Thread(target=self._advance, name="lists", daemon=True).start()

    def ask(self, job: AskList | Listing) -> Any:
        try:
            return next(self._lister.run(job))
        finally:
            self.renew()

    def renew(self) -> None:
        if self._lister.ready:
            self._due.set()

    def close(self) -> None:
        self._closed = True
        self._due.set()

    def _advance(self) -> None:
        while self._due.wait() and not self._closed:
            self._due.clear()
            try:
                next(self._lister.run(None))
            except NotReady:
                self._due.set()
            except BoxqlError as error:
                if not self._closed:
                    log.warning("The lists were not renewed. %s", error)
