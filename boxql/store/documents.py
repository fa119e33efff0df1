"""What a store is loaded from, which is files and copies of sources by address, and its record of them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from boxql.errors import InvalidInput
from boxql.store.commit import LoadedFile, LoadOptions
from boxql.store.loading import Loaded, Selection, graph_name, iri, load
from boxql.store.source import Source, rdf_files
from boxql.store.transaction import Transaction

# What a store was loaded from, by each document's key.
Record = dict[str, LoadedFile]
DEFAULTS = LoadOptions()


@dataclass(frozen=True)
class Document:
    """`key` is a file's absolute path, or the address of a copy. `base` and `syntax` are what only a copy knows."""

    key: str
    name: str
    path: Path
    sha256: str
    base: str | None = None
    syntax: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> Self:
        """Links stay in the key, so that one that is pointed at a new release counts as an edit, not as a new file."""
        return cls(os.path.abspath(path), str(path), path, sha256(path))

    def entry(self, given: LoadOptions, record: Record) -> LoadedFile:
        """How it is to be loaded and recorded."""
        options = kept_options(given, record.get(self.key))
        return LoadedFile(self.sha256, replace(options, construct=None) if is_file(self.key) else options)

    def source(self, options: LoadOptions) -> Source:
        base = iri(options.base, "The base").value if options.base else self.base
        return replace(Source.from_file(self.path, self.syntax or options.syntax, base), name=self.name)


# Told the document that is being read, and how many of its bytes were read.
Progress = Callable[[Document, int], None]


def documents(places: Sequence[Path | Document]) -> list[Document]:
    """Each once, in the order given. A folder stands for the RDF files below it."""
    found: dict[Path, Document] = {}
    for place in places:
        for document in [place] if isinstance(place, Document) else map(Document.of_file, rdf_files([place])):
            found[document.path.resolve()] = document
    return list(found.values())


def is_file(key: str) -> bool:
    return os.path.isabs(key)


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}.") from error


def kept_options(given: LoadOptions, earlier: LoadedFile | None) -> LoadOptions:
    """A document keeps each option that is not given again."""
    again = {name: value for name, value in vars(given).items() if value}
    return replace(earlier.options, **again) if earlier else given


def differs(earlier: LoadedFile, now: LoadedFile) -> bool:
    """Whether they give other triples. Leniency cannot: it only decides whether a file loads."""
    return (earlier.sha256, earlier.options) != (now.sha256, replace(now.options, lenient=earlier.options.lenient))


def after_moves(record: Record, given: Iterable[Document], *, copies: bool = True) -> Record:
    """The record, where a document that is now given by another key is recorded under that key.

    With `copies`, a copy takes the place of a document that is not given, even if that is still there.
    """
    hashes = {document.key: document.sha256 for document in given}
    # The same file through other links, even if it was edited; then the same content in another place.
    new = {os.path.realpath(key): key for key in hashes if key not in record}
    record = {key if key in hashes else new.pop(os.path.realpath(key), key): file for key, file in record.items()}
    new = {content: key for key, content in hashes.items() if key not in record}
    there = set() if copies else {key for key in record if not is_file(key) or os.path.exists(key)}
    return {key if key in hashes or key in there else new.pop(file.sha256, key): file for key, file in record.items()}


def add_document(
    transaction: Transaction, document: Document, entry: LoadedFile, progress: Progress, select: Selection | None = None
) -> Loaded:
    """Loads it and records it."""
    options, before = entry.options, transaction.record
    loaded = load(
        transaction,
        document.source(options),
        graph_name(options.graph),
        lenient=options.lenient,
        progress=partial(progress, document),
        select=select,
    )
    earlier = before.files.get(document.key, entry)
    over_another = differs(earlier, entry) and not earlier.only_verdicts
    entry = replace(entry, only_verdicts=loaded.only_verdicts)
    transaction.describe(before.files | {document.key: entry}, edited=before.edited or over_another)
    return loaded
