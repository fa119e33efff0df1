"""`boxql load`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from boxql.cli import options
from boxql.cli.terminal import notify, progress_bar, say
from boxql.errors import InvalidInput, InvalidRdf

if TYPE_CHECKING:
    from boxql.store.commit import LoadOptions
    from boxql.store.loading import Loaded

# The share of a load that is over when the last byte has been read. Building the indexes is the rest.
READING = 0.8


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@options.data
@options.loading
@options.option("--replace", is_flag=True, help="Drop what the store holds, or with --graph what that graph holds.")
def load(files: tuple[Path, ...], data: Path, replace: bool, **given: Any) -> None:
    """Load RDF files, or folders of them.

    Each file is loaded whole or not at all. It may be compressed with gzip, bzip2 or xz.

    \b
    Examples:
      boxql load films.ttl people.nt.gz
      boxql load --graph https://example.org/2024 exports/
      boxql load --replace films.ttl
    """
    from boxql.store.files import load_files

    load_with_progress(partial(load_files, replace=replace), data, files, load_options(given))


def load_options(given: dict[str, Any]) -> "LoadOptions":
    """Takes the loading options out of `given`."""
    from boxql.store.commit import LoadOptions

    return LoadOptions(*(given.pop(name) for name in ("graph", "base", "lenient", "syntax")))


def load_with_progress(
    loader: Callable[..., Iterator["Loaded"]], folder: Path, paths: Sequence[Path], how: "LoadOptions"
) -> None:
    from boxql.store.source import rdf_files
    from boxql.store.writer import Writer

    sizes = {file: file.stat().st_size for file in rdf_files(paths)}
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    total = sum(sizes.values()) or 1
    with Writer(folder) as writer, progress_bar() as show:

        def progress(file: Path, read: int) -> None:
            stage = "Loading" if read < sizes[file] else "Indexing"
            show(f"{stage} {file.name}", (starts[file] + READING * read) / total)

        done = 0
        try:
            for loaded in loader(writer, paths, how, progress=progress):
                done += 1
                say(f"Loaded {loaded.added:,} new triples from {loaded.name}")
                notify(loaded.notices)
        except InvalidInput as error:
            kept = f"Only the {done} file(s) before it were loaded." if done else "Nothing was changed."
            advice = " --lenient repairs or skips such faults." if isinstance(error, InvalidRdf) else ""
            raise InvalidInput(f"{error} {kept}{advice}") from error
