"""Loading files, and the record of which files a store was loaded from."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace as changed
from functools import partial
from pathlib import Path

from boxql.errors import FolderError, InvalidInput
from boxql.store.commit import Commit, LoadedFile, LoadOptions
from boxql.store.loading import Loaded, graph_name, iri, load
from boxql.store.source import Source, rdf_files
from boxql.store.transaction import Transaction
from boxql.store.writer import Writer

# Told the file that is being read, and how many of its bytes were read.
Progress = Callable[[Path, int], None]
DEFAULTS = LoadOptions()


def load_files(
    writer: Writer,
    paths: Sequence[Path],
    options: LoadOptions = DEFAULTS,
    *,
    replace: bool = False,
    progress: Progress = lambda *_: None,
) -> Iterator[Loaded]:
    """Loads files and folders of files, and yields each file once it is committed.

    `replace` first drops `options.graph`, or without one everything. Then all files are one commit, so that a fault in
    any of them keeps the old data. A file that the store is known to hold is left out: its blank nodes would double.
    """
    files = {file: LoadedFile(_sha256(file), options) for file in rdf_files(paths)}
    if replace:
        yield from _replace(writer, files, options.graph, progress)
        return
    known = {os.path.realpath(key): file for key, file in writer.snapshot.commit.files.items()}
    for path, file in files.items():
        earlier = known.get(os.path.realpath(path))
        if not writer.snapshot.commit.edited and earlier and not _differs(earlier, file):
            yield Loaded(str(path), 0, ())
        else:
            yield from _add(writer, {path: file}, progress)


def follow_files(
    writer: Writer, paths: Sequence[Path], options: LoadOptions = DEFAULTS, *, progress: Progress = lambda *_: None
) -> Iterator[Loaded]:
    """Brings the store up to date with files: loads the new ones, and rebuilds it if one has changed."""
    hashes = {file: _sha256(file) for file in rdf_files(paths)}
    known = _follow_moves(writer, {_key(file): sha256 for file, sha256 in hashes.items()})
    files = {}
    for file, sha256 in hashes.items():
        earlier = known.get(_key(file))
        files[file] = LoadedFile(sha256, earlier.options if earlier and options == DEFAULTS else options)

    others = known.keys() - map(_key, files)
    gone = {key: Path(key).resolve() for key in others if not os.path.exists(key)}
    deleted = {key for key, place in gone.items() if any(place.is_relative_to(path.resolve()) for path in paths)}
    stale = [str(file) for file, now in files.items() if _differs(known.get(_key(file), now), now)] + sorted(deleted)
    if not stale:
        yield from _add(writer, {file: now for file, now in files.items() if _key(file) not in known}, progress)
    elif writer.snapshot.commit.edited or others - deleted:
        raise FolderError(
            f"{stale[0]} has changed, but {writer.folder} also holds other writes, which a rebuild would lose. "
            "Run `boxql load --replace FILE...` to drop them, or `boxql serve` without files to keep them."
        )
    else:
        yield from _replace(writer, files, None, progress)


def other_files(commit: Commit, paths: Sequence[Path]) -> list[str]:
    """The files that a store was loaded from, beside those that it has just followed."""
    return sorted(commit.files.keys() - map(_key, rdf_files(paths)))


def make_room(transaction: Transaction, graph: str | None) -> None:
    """Drops what a load replaces: one graph, or without one everything."""
    if name := graph_name(graph):
        transaction.drop_graph(name)
    if not name or not transaction.triples:
        transaction.drop_all()
        transaction.describe({}, edited=False)


def _differs(earlier: LoadedFile, now: LoadedFile) -> bool:
    """Whether they give other triples. Leniency cannot: it only decides whether a file loads."""
    return earlier != changed(now, options=changed(now.options, lenient=earlier.options.lenient))


def _follow_moves(writer: Writer, hashes: dict[str, str]) -> dict[str, LoadedFile]:
    """The recorded files, where one that is now given by another path is recorded under that path."""
    commit = writer.snapshot.commit
    files = commit.files
    # The same file through other links, even if it was edited; then the same content in another place.
    new = {os.path.realpath(key): key for key in hashes if key not in files}
    files = {key if key in hashes else new.pop(os.path.realpath(key), key): file for key, file in files.items()}
    new = {sha256: key for key, sha256 in hashes.items() if key not in files}
    files = {key if key in hashes else new.pop(file.sha256, key): file for key, file in files.items()}
    if files != commit.files:
        with writer.transaction() as transaction:
            transaction.describe(files, edited=commit.edited)
    return files


def _add(writer: Writer, files: dict[Path, LoadedFile], progress: Progress) -> Iterator[Loaded]:
    for path, file in files.items():
        with writer.transaction() as transaction:
            loaded = _load(transaction, path, file, progress)
        yield loaded


def _replace(writer: Writer, files: dict[Path, LoadedFile], graph: str | None, progress: Progress) -> list[Loaded]:
    with writer.transaction() as transaction:
        make_room(transaction, graph)
        return [_load(transaction, path, file, progress) for path, file in files.items()]


def _load(transaction: Transaction, path: Path, file: LoadedFile, progress: Progress) -> Loaded:
    options, before = file.options, transaction.record
    source = Source.from_file(path, options.syntax, options.base and iri(options.base, "The base").value)
    loaded = load(
        transaction, source, graph_name(options.graph), lenient=options.lenient, progress=partial(progress, path)
    )
    over_another = _differs(before.files.get(_key(path), file), file)
    transaction.describe(before.files | {_key(path): file}, edited=before.edited or over_another)
    return loaded


def _key(path: Path) -> str:
    """Links stay in it, so that a link that is pointed at a new release counts as an edit, not as one more file."""
    return os.path.abspath(path)


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}.") from error
