"""Loading whatever a user names: files, folders and addresses."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from boxql.errors import InvalidInput
from boxql.sources import copies
from boxql.sources.address import Address
from boxql.store import documents
from boxql.store.commit import LoadOptions
from boxql.store.files import load_files
from boxql.store.loading import Loaded
from boxql.store.source import rdf_files
from boxql.store.writer import Writer

Place = Address | Path


def load_sources(
    writer: Writer,
    places: Sequence[Place],
    options: LoadOptions,
    *,
    replace: bool = False,
    progress: documents.Progress = lambda *_: None,
    copying: copies.Progress = lambda *_: None,
) -> Iterator[Loaded]:
    """As `load_files`. Every address is copied before anything is loaded."""
    check_construct(places, options)
    kept, record = copies.Copies(writer.folder), writer.snapshot.commit.files
    rdf_files(place for place in places if isinstance(place, Path))  # A wrong path need not wait for a download.
    if replace:  # What was given for an earlier load goes with it.
        record = {key: entry for key, entry in record.items() if entry.options.construct == options.construct}
    try:
        given = [one if isinstance(one, Path) else kept.fetch(one, options, record, copying) for one in places]
        yield from load_files(writer, given, options, replace=replace, progress=progress)
    finally:
        kept.sweep(writer.snapshot.commit.files)


def check_construct(places: Sequence[Place], options: LoadOptions) -> None:
    if options.construct and not any(isinstance(place, Address) for place in places):
        raise InvalidInput("--construct needs the address of a SPARQL endpoint.")
