"""Writing a snapshot out: as an RDF document, or as a data folder of its own."""

import os
import secrets
import shutil
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, serialize

from boxql.errors import InvalidInput
from boxql.store.folder import create, disk_errors, sync, write_atomically
from boxql.store.forms import BATCH
from boxql.store.loading import graph_name
from boxql.store.snapshot import Snapshot
from boxql.store.source import COMPRESSIONS, format_of
from boxql.store.writing import CHECKED_FORMATS, write_rdf


def export(snapshot: Snapshot, output: IO[bytes], format: RdfFormat, graph: str | None = None) -> None:
    """Writes everything, or one graph: an IRI or `default`. A syntax that would silently lose graphs is refused."""
    only = graph_name(graph)
    if isinstance(only, NamedNode) and not snapshot.store.contains_named_graph(only):
        raise InvalidInput(f"There is no graph {only}.")
    if not only and not format.supports_datasets:
        if snapshot.store.query("ASK { GRAPH ?g { ?s ?p ?o } }"):
            raise InvalidInput(
                f"{format.name} cannot hold the store's named graphs. "
                "Use TriG or N-Quads, or choose one graph with --graph IRI or --graph default."
            )
        only = DefaultGraph()
    if not snapshot.commit.checksums:
        snapshot.verify()
    if not (snapshot.has_forms or format in CHECKED_FORMATS):
        snapshot.store.dump(output, format, from_graph=only, prefixes=snapshot.prefixes)
        return
    stored = snapshot.store.quads_for_pattern(None, None, None, only)
    if format in (RdfFormat.N_QUADS, RdfFormat.N_TRIPLES) and not isinstance(only, NamedNode):
        while lines := serialize(islice(stored, BATCH), format=RdfFormat.N_QUADS):
            output.write(snapshot.written_text(lines))
        output.flush()
        return
    quads = snapshot.as_written(stored)
    write_rdf(
        (quad.triple for quad in quads) if isinstance(only, NamedNode) else quads, output, format, snapshot.prefixes
    )


def export_file(snapshot: Snapshot, path: Path, format: str | None = None, graph: str | None = None) -> None:
    """The extension gives the syntax and the compression. The file appears only once it is whole.

    A file that is there keeps its mode and, where the system allows it, its owner. A link stays a link.
    """
    syntax, target = format_of(path, format, "format"), Path(os.path.realpath(path))
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a regular file. Name none to write to standard output.")
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    with disk_errors(path):
        try:
            draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            with COMPRESSIONS.get(path.suffix.lower(), open)(draft, "wb") as output:
                export(snapshot, output, syntax, graph)
            sync(draft)
            if target.exists():
                _take_access(draft, target.stat())
            draft.replace(target)
            sync(target.parent)
        finally:
            draft.unlink(missing_ok=True)


def _take_access(path: Path, old: os.stat_result) -> None:
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(PermissionError):
            os.chown(path, owner, group)
    # What the old group could do must not pass to another.
    path.chmod(old.st_mode & (0o777 if path.stat().st_gid == old.st_gid else 0o707))


def copy_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Makes the snapshot the store of a data folder that has none. The copy is checked, and shares no file."""
    snapshot.verify()
    create(folder)
    copy_durably(snapshot.path, copy := folder / "store" / snapshot.version)
    Snapshot(copy).verify()
    write_atomically(folder / "store" / "current", snapshot.version)
    sync(folder)


def copy_durably(directory: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in directory.iterdir():
        sync(shutil.copyfile(file, target / file.name))
    sync(target)
