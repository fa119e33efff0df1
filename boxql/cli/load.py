"""`boxql load`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import click

from boxql.cli import options
from boxql.cli.terminal import notify, progress_bar, say
from boxql.errors import InvalidInput, InvalidRdf
lazy from boxql.sources.address import locate
lazy from boxql.sources.loading import Place, load_sources
lazy from boxql.store.commit import LoadOptions
lazy from boxql.store.documents import Document
lazy from boxql.store.loading import Loaded
lazy from boxql.store.source import rdf_files, read_text
lazy from boxql.store.writer import Writer

# The share of a load that is over when the last byte has been read. Building the indexes is the rest.
READING = 0.8


@click.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False), metavar="FILE|URL...")
@options.data
@options.loading
@options.option("--replace", is_flag=True, help="Drop all but the verdicts, or with --graph what that graph holds.")
def load(sources: tuple[str, ...], data: Path, replace: bool, **given: Any) -> None:
    """Load RDF files, folders of them, or what is at an address.

    Each file is loaded whole or not at all. It may be compressed with gzip, bzip2 or xz. An address is that of an RDF
    document, or of a SPARQL endpoint, which is copied.

    \b
    Examples:
      boxql load films.ttl people.nt.gz
      boxql load --graph https://example.org/2024 exports/
      boxql load --replace films.ttl
      boxql load https://example.org/sparql
    """
    places, how = list(map(locate, sources)), load_options(given)
    load_with_progress(partial(load_sources, places=places, options=how, replace=replace), data, places)


def load_options(given: dict[str, Any]) -> LoadOptions:
    """Takes the loading options out of `given`."""
    if (query := given.pop("construct")) and query.startswith("@"):
        query = read_text(Path(query[1:]).expanduser().read_bytes(), query[1:])
    return LoadOptions(construct=query, **{name: given.pop(name) for name in ("graph", "base", "lenient", "syntax")})


def load_with_progress(loader: Callable[..., Iterator[Loaded]], folder: Path, places: Sequence[Place]) -> None:
    """`loader` takes the writer, and the functions `progress` and `copying`."""
    sizes = {file: file.stat().st_size for file in rdf_files(place for place in places if isinstance(place, Path))}
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    total = sum(sizes.values()) or 1
    with Writer(folder) as writer, progress_bar() as show:

        def progress(document: Document, read: int) -> None:
            path = document.path
            if path in sizes:
                name, size, done = path.name, sizes[path], (starts[path] + READING * read) / total
            else:
                name, size = document.name, path.stat().st_size or 1
                done = READING * read / size
            show(f"{'Loading' if read < size else 'Indexing'} {name}", done)

        def copying(name: str, come: int, whole: int | None) -> None:
            show(f"Copying {name}" + ("" if whole else f" ({come >> 20:,} MB)"), come / whole if whole else 0)

        done = 0
        try:
            for loaded in loader(writer, progress=progress, copying=copying):
                done += 1
                say(str(loaded))
                notify(loaded.notices)
        except InvalidInput as error:
            kept = f"Only the {done} file(s) before it were loaded." if done else "Nothing was changed."
            advice = " --lenient repairs or skips such faults." if isinstance(error, InvalidRdf) else ""
            raise InvalidInput(f"{error} {kept}{advice}") from error
