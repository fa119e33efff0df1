"""Loading files, and the record of which files a store was loaded from."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from functools import cache, partial
from pathlib import Path

from boxql.errors import FolderError, InvalidInput
from boxql.store.blank_nodes import count_structures, without_structures
from boxql.store.commit import Commit, LoadedFile, LoadOptions
from boxql.store.loading import Loaded, Selection, graph_name, iri, load, read
from boxql.store.snapshot import Snapshot
from boxql.store.source import Source, data_folder_of, rdf_files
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
    any of them keeps the old data. Otherwise a file that was loaded before adds only what the store lacks.
    """
    if replace:
        files = {file: LoadedFile(_sha256(file), options) for file in rdf_files(paths)}
        yield from _replace(writer, files, options.graph, progress)
        return
    hashes = {file: _sha256(file) for file in rdf_files(paths)}
    known = _follow_moves(writer, {_key(file): sha256 for file, sha256 in hashes.items()}, copies=False)
    files = {file: _with_options(sha256, options, known.get(_key(file))) for file, sha256 in hashes.items()}
    again = {file for file in files if _key(file) in known}
    held = {
        file for file in again if not writer.snapshot.commit.reduced and not _differs(known[_key(file)], files[file])
    }
    others = {key: known[key] for key in known.keys() - map(_key, again - held)}
    spare = cache(partial(_spare_structures, writer.snapshot, others))
    for path, file in files.items():
        if path in held:
            loaded = Loaded(str(path), 0, ())
        else:
            with writer.transaction() as transaction:
                select = partial(without_structures, held=spare) if path in again else iter
                loaded = _load(transaction, path, file, progress, select)
        yield changed(loaded, notices=(*loaded.notices, *_reminders(path, known.get(_key(path)), file, options)))


def follow_files(
    writer: Writer, paths: Sequence[Path], options: LoadOptions = DEFAULTS, *, progress: Progress = lambda *_: None
) -> Iterator[Loaded]:
    """Brings the store up to date with files: loads the new ones, and rebuilds it if one has changed."""
    hashes = {file: _sha256(file) for file in rdf_files(paths)}
    known = _follow_moves(writer, {_key(file): sha256 for file, sha256 in hashes.items()})
    files = {file: _with_options(sha256, options, known.get(_key(file))) for file, sha256 in hashes.items()}

    others = known.keys() - map(_key, files)
    gone = {key: Path(key).resolve() for key in others if not os.path.exists(key) or data_folder_of(Path(key))}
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


def _with_options(sha256: str, given: LoadOptions, earlier: LoadedFile | None) -> LoadedFile:
    """A file keeps each option that is not given again."""
    again = {name: value for name, value in vars(given).items() if value}
    return LoadedFile(sha256, changed(earlier.options, **again) if earlier else given)


def _reminders(path: Path, earlier: LoadedFile | None, now: LoadedFile, given: LoadOptions) -> Iterator[str]:
    if earlier and not given.graph and now.options.graph not in (None, "default"):
        yield f"{path} stays in the graph <{now.options.graph}>, as it was loaded before. --graph names another."
    if earlier and _differs(earlier, now):
        yield f"{path} was loaded before, and what it held then stays in the store. --replace drops that."


def _spare_structures(snapshot: Snapshot, files: dict[str, LoadedFile]) -> Counter[bytes]:
    """The store's structures of blank nodes, less those that came from these files, where those are unchanged."""
    spare = count_structures(snapshot.store)
    for key, file in files.items():
        with suppress(InvalidInput):
            if spare and _sha256(Path(key)) == file.sha256:
                graph, lenient = graph_name(file.options.graph), file.options.lenient
                source = _source(Path(key), file.options)
                read(source, lambda quads: spare.subtract(count_structures(quads)), graph, lenient=lenient)
    return spare


def _differs(earlier: LoadedFile, now: LoadedFile) -> bool:
    """Whether they give other triples. Leniency cannot: it only decides whether a file loads."""
    return earlier != changed(now, options=changed(now.options, lenient=earlier.options.lenient))


def _follow_moves(writer: Writer, hashes: dict[str, str], *, copies: bool = True) -> dict[str, LoadedFile]:
    """The recorded files, where one that is now given by another path is recorded under that path.

    With `copies`, a copy takes the place of a file that is not given, even if that is still there.
    """
    commit = writer.snapshot.commit
    files = commit.files
    # The same file through other links, even if it was edited; then the same content in another place.
    new = {os.path.realpath(key): key for key in hashes if key not in files}
    files = {key if key in hashes else new.pop(os.path.realpath(key), key): file for key, file in files.items()}
    new = {sha256: key for key, sha256 in hashes.items() if key not in files}
    stay = hashes.keys() if copies else {key for key in files if key in hashes or os.path.exists(key)}
    files = {key if key in stay else new.pop(file.sha256, key): file for key, file in files.items()}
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


def _source(path: Path, options: LoadOptions) -> Source:
    return Source.from_file(path, options.syntax, options.base and iri(options.base, "The base").value)


def _load(
    transaction: Transaction, path: Path, file: LoadedFile, progress: Progress, select: Selection = iter
) -> Loaded:
    options, before = file.options, transaction.record
    source, graph = _source(path, options), graph_name(options.graph)
    loaded = load(transaction, source, graph, lenient=options.lenient, progress=partial(progress, path), select=select)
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
