"""Writing a snapshot out: as an RDF document, or as a data folder of its own."""

import shutil
from pathlib import Path
from typing import IO

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, serialize

from boxql.errors import InvalidInput
from boxql.store.folder import create, disk_errors, sync, write_atomically
from boxql.store.loading import graph_name
from boxql.store.snapshot import Snapshot
from boxql.store.source import COMPRESSIONS, format_of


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
    serialize(snapshot.as_written(snapshot.store.quads_for_pattern(None, None, None, only)) if not only else (q.triple for q in snapshot.as_written(snapshot.store.quads_for_pattern(None, None, None, only))), output, format, prefixes=snapshot.prefixes)


def export_file(snapshot: Snapshot, path: Path, format: str | None = None, graph: str | None = None) -> None:
    """The extension gives the syntax and the compression. The file appears only once it is whole."""
    syntax = format_of(path, format, "format")
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a regular file. Name none to write to standard output.")
    draft = path.with_name(f".{path.name}.new")
    with disk_errors(path):
        try:
            with COMPRESSIONS.get(path.suffix.lower(), open)(draft, "wb") as output:
                export(snapshot, output, syntax, graph)
            sync(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def copy_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Makes the snapshot the store of a data folder that has none. The copy shares no file with the original."""
    create(folder)
    copy_durably(snapshot.path, folder / "store" / snapshot.version)
    write_atomically(folder / "store" / "current", snapshot.version)
    sync(folder)


def copy_durably(directory: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in directory.iterdir():
        sync(shutil.copyfile(file, target / file.name))
    sync(target)
