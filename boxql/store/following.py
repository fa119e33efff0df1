"""Bringing a store up to date with the documents that it was loaded from."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from boxql.errors import FolderError
from boxql.store.commit import Commit, LoadOptions
from boxql.store.documents import (
    Document,
    Progress,
    Record,
    add_document,
    after_moves,
    differs,
    is_file,
)
from boxql.store.loading import Loaded
from boxql.store.rebuild import Entries, Fallback, Rebuild, no_fallback, plan_rebuild
from boxql.store.snapshot import Snapshot
from boxql.store.source import data_folder_of
from boxql.store.transaction import Transaction
from boxql.store.writer import Writer


@dataclass(frozen=True)
class Plan:
    """What a store lacks. It is worked out beside the writer, which then has only the changes to make.

    `record` is the store's own, after moves. `stale` names what has changed or gone, and so calls for a `rebuild`.
    """

    folder: Path
    record: Record
    additions: Entries = field(default_factory=dict)
    stale: tuple[str, ...] = ()
    rebuild: Rebuild | None = None

    def is_idle(self, commit: Commit) -> bool:
        return not self.additions and not self.rebuild and self.record == commit.files

    def apply(self, transaction: Transaction, progress: Progress = lambda *_: None) -> list[Loaded]:
        transaction.describe(self.record, edited=transaction.record.edited)
        if not self.rebuild:
            return [add_document(transaction, document, entry, progress) for document, entry in self.additions.items()]
        if transaction.record.edited:
            raise _other_writes(self.stale[0], self.folder)
        before = transaction.changes
        # What there is to say about an unchanged document was said when it was loaded.
        news = {*self.stale, *(document.name for document in self.rebuild.entries if document.key not in self.record)}
        outcomes = [loaded for loaded in self.rebuild.apply(transaction, progress) if loaded.name in news]
        notices = tuple(notice for loaded in outcomes for notice in loaded.notices)
        name = self.stale[0] + (f" and {len(self.stale) - 1:,} more" if self.stale[1:] else "")
        return [Loaded(name, 0, notices, changes=transaction.changes - before)]


def plan_following(
    snapshot: Snapshot,
    given: Sequence[Document],
    folders: Sequence[Path],
    options: LoadOptions,
    directory: Path,
    progress: Progress,
    fallback: Fallback = no_fallback,
) -> Plan:
    """A file that is gone from one of `folders` is dropped. `directory` is the data folder's scratch."""
    record, folder = after_moves(snapshot.commit.files, given), directory.parent
    entries = {document: document.entry(options, record) for document in given}
    others = set(other_keys(record, given))
    gone = {key for key in others if is_file(key) and (not os.path.exists(key) or data_folder_of(Path(key)))}
    deleted = {key for key in gone if any(Path(key).resolve().is_relative_to(place.resolve()) for place in folders)}
    changed = [document for document, entry in entries.items() if differs(record.get(document.key, entry), entry)]
    # Verdicts are only ever added, so a change to a file of them needs no rebuild.
    data = [document for document in changed if not record[document.key].only_verdicts]
    if not (stale := (*(document.name for document in data), *sorted(deleted))):
        return Plan(folder, record, {new: entries[new] for new in given if new.key not in record or new in changed})
    if snapshot.commit.edited or others - deleted:
        raise _other_writes(stale[0], folder)
    rebuild = plan_rebuild(snapshot, entries, directory, progress, guarded=data, fallback=fallback)
    return Plan(folder, record, stale=stale, rebuild=rebuild)


def carry_out(writer: Writer, plan: Plan, progress: Progress) -> Iterator[Loaded]:
    """Each new document is a commit of its own, so that a fault in one keeps those before it."""
    with writer.transaction() as transaction:
        rebuilt = replace(plan, additions={}).apply(transaction, progress)
    yield from rebuilt
    for document, entry in plan.additions.items():
        with writer.transaction() as transaction:
            loaded = add_document(transaction, document, entry, progress)
        yield loaded


def other_keys(record: Record, given: Sequence[Document]) -> list[str]:
    """What else a store's data was loaded from."""
    return sorted({key for key, entry in record.items() if not entry.only_verdicts} - {one.key for one in given})


def _other_writes(name: str, folder: Path) -> FolderError:
    return FolderError(
        f"{name} has changed, but {folder} also holds other writes, which a rebuild would lose. "
        "Run `boxql load --replace FILE...` to drop them, or `boxql serve` without files to keep them."
    )
