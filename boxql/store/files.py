"""Loading files, and copies of sources by address."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from functools import cache, partial
from pathlib import Path

from boxql.errors import InvalidInput
from boxql.store.blank_nodes import Held, not_held
from boxql.store.commit import LoadedFile, LoadOptions
from boxql.store.documents import (
    DEFAULTS,
    Document,
    Progress,
    Record,
    add_document,
    after_moves,
    differs,
    documents,
    is_file,
)
from boxql.store.loading import Loaded, graph_name, read
from boxql.store.rebuild import Entries, plan_rebuild, scratch
from boxql.store.snapshot import Snapshot
from boxql.store.transaction import Transaction
from boxql.store.verdicts import VERDICTS
from boxql.store.writer import Writer


def load_files(
    writer: Writer,
    places: Sequence[Path | Document],
    options: LoadOptions = DEFAULTS,
    *,
    replace: bool = False,
    progress: Progress = lambda *_: None,
) -> Iterator[Loaded]:
    """Loads files, folders of files and copies, and yields each once it is committed.

    `replace` drops `options.graph`, or without one all but the verdicts. Then all files are one commit, so that a fault
    in any of them keeps the old data. Otherwise a file that was loaded before adds only what the store lacks.
    """
    given = documents(places)
    if replace:
        yield from _replace(writer, {one: one.entry(options, {}) for one in given}, options.graph, progress)
        return
    known = after_moves(writer.snapshot.commit.files, given, copies=False)
    if known != writer.snapshot.commit.files:
        with writer.transaction() as transaction:
            transaction.describe(known, edited=transaction.record.edited)
    entries = {document: document.entry(options, known) for document in given}
    again = {document for document in given if document.key in known}
    held = {one for one in again if not writer.snapshot.commit.reduced and not differs(known[one.key], entries[one])}
    others = {key: known[key] for key in known.keys() - {document.key for document in again - held}}
    spare = cache(partial(_spare_structures, writer.snapshot, others))
    for document, entry in entries.items():
        if document in held:
            loaded = Loaded(document.name, 0, ())
        else:
            with writer.transaction() as transaction:
                select = partial(not_held, held=spare) if document in again else None
                loaded = add_document(transaction, document, entry, progress, select)
        reminders = _reminders(document.name, known.get(document.key), entry, options)
        yield changed(loaded, notices=(*loaded.notices, *reminders))


def make_room(transaction: Transaction, graph: str | None) -> None:
    """Drops what a load replaces: one graph, or without one all but the verdicts."""
    if name := graph_name(graph):
        transaction.drop_graph(name)
    if not name or (name not in VERDICTS and not transaction.has_data()):
        transaction.drop_data()
        transaction.describe({}, edited=False)


def _replace(writer: Writer, entries: Entries, graph: str | None, progress: Progress) -> list[Loaded]:
    if graph:
        with writer.transaction() as transaction:
            make_room(transaction, graph)
            return [add_document(transaction, document, entry, progress) for document, entry in entries.items()]
    with scratch(writer.folder) as directory:
        rebuild = plan_rebuild(writer.snapshot, entries, directory, progress)
        with writer.transaction() as transaction:
            return rebuild.apply(transaction, progress)


def _reminders(name: str, earlier: LoadedFile | None, now: LoadedFile, given: LoadOptions) -> Iterator[str]:
    if earlier and not given.graph and now.options.graph not in (None, "default"):
        yield f"{name} stays in the graph <{now.options.graph}>, as it was loaded before. --graph names another."
    if earlier and differs(earlier, now):
        yield f"{name} was loaded before, and what it held then stays in the store. --replace drops that."


def _spare_structures(snapshot: Snapshot, files: Record) -> Held:
    """The store's structures of blank nodes, less those that came from these files, where those are unchanged."""
    spare = Held(snapshot.as_written(snapshot.store))
    for key, file in files.items():
        with suppress(InvalidInput):
            if is_file(key) and (document := Document.of_file(Path(key))).sha256 == file.sha256:
                graph, lenient = graph_name(file.options.graph), file.options.lenient
                source = document.source(file.options)
                read(source, spare.claim, graph, lenient=lenient)
    return spare
