"""The copies that a data folder keeps of its sources by address.

With them, an unchanged document is not downloaded again, and one source can be refreshed while another is down.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from boxql.sources.address import Address
from boxql.store.commit import LoadOptions
from boxql.store.documents import Document, Record, kept_options, sha256
from boxql.store.folder import disk_errors, sync, write_atomically
lazy from boxql.sources.fetch import fetch

# Told the source, how many of its rows or bytes have come, and of how many, if that is known.
Progress = Callable[[str, int, int | None], None]
# What the copy of an endpoint ends in.
ENDPOINT = ".endpoint.nq"


@dataclass(frozen=True)
class Download:
    """`suffix` is what a file of this content would end in. `conditions` asks for it only if it has changed.

    `union` says that it is of an endpoint whose default graph is the union of its graphs.
    """

    suffix: str
    base: str
    conditions: dict[str, str]
    union: bool = False


class Copies:
    """Only for whoever holds the folder. Each copy has a note beside it, which is its `Download`."""

    def __init__(self, folder: Path) -> None:
        self._directory = folder / "sources"

    def fetch(self, address: Address, options: LoadOptions, record: Record, progress: Progress) -> Document:
        """A whole copy of what the source holds now. The recorded one stays until `sweep`."""
        name, draft = str(address), self._directory / "draft"
        earlier, kept = self._note(name, record), self.kept(name, record)
        with disk_errors(self._directory):
            self._directory.mkdir(exist_ok=True)
            found = fetch(address, kept_options(options, record.get(name)), earlier, draft, partial(progress, name))
            if not found:
                assert kept
                self._path(name, kept.sha256, ".note").touch()
                return kept
            document = self._document(name, sha256(draft), found)
            sync(draft)
            draft.replace(document.path)
            write_atomically(self._path(name, document.sha256, ".note"), json.dumps(vars(found)))
        return document

    def kept(self, name: str, record: Record) -> Document | None:
        """The copy that the store was loaded from. A backup has none."""
        note = self._note(name, record)
        return self._document(name, record[name].sha256, note) if note else None

    def read_at(self, name: str, record: Record) -> float | None:
        """When the kept copy was last found to be current."""
        return self._path(name, record[name].sha256, ".note").stat().st_mtime if self._note(name, record) else None

    def is_union(self, name: str, record: Record) -> bool:
        return bool((note := self._note(name, record)) and note.union)

    def sweep(self, record: Record) -> None:
        """Removes all but the copies that the store was loaded from."""
        wanted = {self._path(name, entry.sha256, "").name for name, entry in record.items()}
        with suppress(OSError):
            for path in self._directory.iterdir():
                if path.name.partition(".")[0] not in wanted:
                    path.unlink()

    def _note(self, name: str, record: Record) -> Download | None:
        with suppress(KeyError, OSError, ValueError, TypeError):
            note = Download(**json.loads(self._path(name, record[name].sha256, ".note").read_bytes()))
            if self._path(name, record[name].sha256, note.suffix).exists():
                return note
        return None

    def _document(self, name: str, content: str, note: Download) -> Document:
        syntax = "nq" if note.suffix == ENDPOINT else None
        return Document(name, name, self._path(name, content, note.suffix), content, note.base, syntax)

    def _path(self, name: str, content: str, suffix: str) -> Path:
        return self._directory / (hashlib.sha256(f"{name} {content}".encode()).hexdigest()[:32] + suffix)
