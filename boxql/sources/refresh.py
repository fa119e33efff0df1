"""Looking at the sources that a server was started with, and keeping track of how that went."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from boxql.errors import BoxqlError, InvalidInput, SourceBusy
from boxql.sources import copies
from boxql.sources.address import Address
from boxql.sources.loading import Place, check_construct
from boxql.store import documents
from boxql.store.commit import LoadedFile, LoadOptions
from boxql.store.documents import DEFAULTS, Document, Record
from boxql.store.following import Plan, carry_out, other_keys, plan_following
from boxql.store.loading import Loaded
from boxql.store.rebuild import scratch
from boxql.store.snapshot import Snapshot
from boxql.store.writer import Writer


@dataclass(frozen=True)
class Health:
    """Times are seconds since 1970. `read_at` is when the store was last found to hold what the source does."""

    read_at: float | None = None
    problem: str | None = None
    not_before: float = 0.0


@dataclass
class Look:
    """What one look at all sources found. `changed` names those whose news is in the plan."""

    at: float = field(default_factory=time.time)
    given: list[Document] = field(default_factory=list)
    changed: set[Place] = field(default_factory=set)
    faults: dict[Place, BoxqlError] = field(default_factory=dict)
    plan: Plan | None = None

    def fail(self, error: BoxqlError, places: Sequence[Place]) -> None:
        """The plan cannot be made or applied, so whatever has changed must wait."""
        self.faults = dict.fromkeys(self.changed - self.faults.keys() or places, error) | self.faults
        self.plan = None


class Sources:
    """Only these are ever read. Neither a request nor what a data folder records can add one."""

    def __init__(self, places: Sequence[Place] = (), options: LoadOptions = DEFAULTS, every: float = 0) -> None:
        """`every` is the seconds from the end of one refresh to the next, or 0 for none."""
        check_construct(places, options)
        if every and not places:
            raise InvalidInput("--refresh looks only at the sources that the command names. Name them again.")
        self.places, self.options, self.every = list(dict.fromkeys(places)), options, every
        self.health = dict.fromkeys(self.places, Health())
        self.notices: list[str] = []
        self.union = False  # Whether a source's default graph is the union of its graphs.

    def follow(
        self, writer: Writer, progress: documents.Progress = lambda *_: None, copying: copies.Progress = lambda *_: None
    ) -> Iterator[Loaded]:
        """The look before a server starts. Any fault stops that, except in an address that has been copied before."""
        kept, record = copies.Copies(writer.folder), writer.snapshot.commit.files
        self.health = {place: Health(kept.read_at(str(place), record)) for place in self.places}
        try:
            with scratch(writer.folder) as directory:
                look = self.look(writer.snapshot, directory, progress, copying)
                for place, error in look.faults.items():
                    if isinstance(place, Path) or str(place) not in record:
                        raise error
                if look.plan:
                    yield from carry_out(writer, look.plan, progress)
        finally:
            kept.sweep(writer.snapshot.commit.files)
        self.note(look)
        self.notices = [f"{error} The copy from before serves on." for error in look.faults.values()]
        if unions := [place for place in self.places if kept.is_union(str(place), writer.snapshot.commit.files)]:
            self.union = True
            self.notices.append(f"The default graph is the union of all graphs, as it is at {unions[0]}.")
        if self.places and (others := other_keys(writer.snapshot.commit.files, look.given)):
            which = others[0] + (f" and {len(others) - 1:,} more" if others[1:] else "")
            self.notices.append(
                f"{writer.folder} also holds what was loaded from {which}. `boxql load --replace FILE...` drops that."
            )

    def look(
        self,
        snapshot: Snapshot,
        directory: Path,
        progress: documents.Progress = lambda *_: None,
        copying: copies.Progress = lambda *_: None,
    ) -> Look:
        """Changes nothing in the store. An address that fails stands in the plan with its kept copy."""
        look, kept, record = Look(), copies.Copies(directory.parent), snapshot.commit.files
        owners: dict[Document, Place] = {}

        def fall_back(document: Document, error: BoxqlError) -> tuple[Document, LoadedFile]:
            look.faults.setdefault(owners[document], error)
            if (before := kept.kept(document.key, record)) and before != document:
                return before, record[document.key]
            raise error

        missing = None
        for place in self.places:
            try:
                found = self._read(place, kept, record, copying)
                if any(one.key not in record or record[one.key].sha256 != one.sha256 for one in found):
                    look.changed.add(place)
            except BoxqlError as error:
                look.faults[place] = error
                before = kept.kept(str(place), record)
                found, missing = [before] if before else [], missing if before else error
            owners |= dict.fromkeys(found, place)
        look.given = documents.documents(list(owners))
        if missing:
            look.faults = dict.fromkeys(look.changed, missing) | look.faults
            return look
        try:
            folders = [place for place in self.places if isinstance(place, Path)]
            look.plan = plan_following(snapshot, look.given, folders, self.options, directory, progress, fall_back)
        except BoxqlError as error:
            look.fail(error, [] if error in look.faults.values() else self.places)
        return look

    def note(self, look: Look) -> None:
        """Once the plan has been applied, or has failed."""
        self.health = {
            place: replace(health, problem=str(error), not_before=error.until if isinstance(error, SourceBusy) else 0)
            if (error := look.faults.get(place))
            else Health(look.at)
            for place, health in self.health.items()
        }

    def status(self) -> list[dict[str, Any]]:
        return [
            {"source": str(place), "last_read": health.read_at and _iso(health.read_at), "problem": health.problem}
            for place, health in self.health.items()
        ]

    def _read(self, place: Place, kept: copies.Copies, record: Record, copying: copies.Progress) -> list[Document]:
        if not isinstance(place, Address):
            return documents.documents([place])
        if (health := self.health[place]).not_before > time.time():
            raise SourceBusy(str(health.problem), health.not_before)
        return [kept.fetch(place, self.options, record, copying)]


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
