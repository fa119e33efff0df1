"""Making a store hold some documents and nothing else, apart from its verdicts."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile

from pyoxigraph import Quad

from boxql.errors import BoxqlError, SourceError
from boxql.store.commit import LoadedFile
from boxql.store.difference import Comparison, Difference
from boxql.store.documents import Document, Progress, Record, add_document, is_file, sha256
from boxql.store.folder import disk_errors
from boxql.store.loading import SMALL_TRIPLES, Loaded, OnlyVerdicts, graph_name, prefixes, read, surprises
from boxql.store.snapshot import Snapshot
from boxql.store.transaction import Transaction

Entries = dict[Document, LoadedFile]
# Given a document that cannot be used and the reason, it gives one to use in its place, or raises.
Fallback = Callable[[Document, BoxqlError], tuple[Document, LoadedFile]]


def no_fallback(document: Document, error: BoxqlError) -> tuple[Document, LoadedFile]:
    raise error


@dataclass(frozen=True)
class Rebuild:
    """Without a `difference`, the data is dropped and the documents are loaded anew."""

    entries: Entries
    difference: Difference | None = None
    prefixes: tuple[tuple[str, str], ...] = ()
    loaded: tuple[Loaded, ...] = ()

    def apply(self, transaction: Transaction, progress: Progress = lambda *_: None) -> list[Loaded]:
        """Says how many triples each document brings, whether or not the store had them."""
        verdicts = {key: entry for key, entry in transaction.record.files.items() if entry.only_verdicts}
        if not self.difference:
            transaction.drop_data()
            transaction.describe(verdicts, edited=False)
            return [add_document(transaction, document, entry, progress) for document, entry in self.entries.items()]
        self.difference.apply(transaction)
        record: Record = {document.key: entry for document, entry in self.entries.items()}
        transaction.describe_rebuilt(verdicts | record, dict(self.prefixes))
        return list(self.loaded)


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Room for a difference, for whoever holds the folder. What a crash left there goes first."""
    directory = folder / "scratch"
    shutil.rmtree(directory, ignore_errors=True)
    with disk_errors(folder):
        directory.mkdir()
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def plan_rebuild(
    snapshot: Snapshot,
    entries: Entries,
    directory: Path,
    progress: Progress,
    *,
    guarded: Iterable[Document] = (),
    fallback: Fallback = no_fallback,
) -> Rebuild:
    """Reads, and changes nothing. A `guarded` document is refused if it is empty, or is written to meanwhile."""
    if not snapshot.triples:
        return Rebuild(entries)
    used, loaded, declared, guarded = Entries(), [], dict[str, str](), set(guarded)
    with disk_errors(directory), TemporaryFile(dir=directory) as spool:
        comparison = Comparison(directory, spool)
        for document, entry in entries.items():
            try:
                entry, outcome = _take(comparison, document, entry, document in guarded, progress)
            except BoxqlError as error:
                document, entry = fallback(document, error)
                entry, outcome = _take(comparison, document, entry, False, progress)
            used[document] = entry
            loaded.append(outcome)
            declared = dict(prefixes(document.source(entry.options))) | declared
        return Rebuild(used, comparison.difference(snapshot), tuple(declared.items()), tuple(loaded))


def _take(
    comparison: Comparison, document: Document, entry: LoadedFile, guarded: bool, progress: Progress
) -> tuple[LoadedFile, Loaded]:
    options, before, verdicts = entry.options, len(comparison), OnlyVerdicts()
    head: list[Quad] = []

    def take(quads: Iterator[Quad]) -> None:
        head[:] = islice(quads, SMALL_TRIPLES)
        comparison.take(verdicts.watch(chain(head, quads)))
        if guarded and not head:
            raise SourceError(
                f"{document.name}: it is suddenly empty. If that is right, run `boxql load --replace` with the sources."
            )

    source, graph = document.source(options), graph_name(options.graph)
    notices = read(source, take, graph, lenient=options.lenient, progress=partial(progress, document))
    if guarded and is_file(document.key) and sha256(document.path) != document.sha256:
        raise SourceError(f"{document.name}: it changed while it was being read.")
    if not guarded:
        notices += surprises(source, head)
    return replace(entry, only_verdicts=verdicts.found), Loaded(document.name, len(comparison) - before, tuple(notices))
