"""From an address to a whole copy of what it holds."""

from contextlib import closing
from pathlib import Path

from boxql.errors import SourceBusy, SourceError
from boxql.sources.address import Address, bare
from boxql.sources.client import CHUNK, Client, Refused
from boxql.sources.construct import Construct
from boxql.sources.copies import ENDPOINT, Download
from boxql.sources.document import NotRdf, download
from boxql.sources.endpoint import copy_endpoint, describes_service, recognise
from boxql.sources.sparql import Progress
from boxql.store.commit import LoadOptions


def fetch(
    address: Address, options: LoadOptions, earlier: Download | None, target: Path, progress: Progress
) -> Download | None:
    """Writes the copy to `target`. None if it is a document that is as `earlier` found it."""
    query = Construct(options.construct) if options.construct else None
    with closing(Client(address)) as client:
        try:
            return _fetch(client, options.syntax, query, earlier, target, progress)
        except SourceBusy as error:
            raise SourceBusy(f"{address}: {error}.", error.until) from None
        except SourceError as error:
            raise SourceError(f"{address}: {error}.") from None


def _fetch(
    client: Client,
    syntax: str | None,
    query: Construct | None,
    earlier: Download | None,
    target: Path,
    progress: Progress,
) -> Download | None:
    # An endpoint stays one, so that in times of trouble it is never replaced by its own description.
    known_endpoint = bool(query or (earlier and earlier.suffix == ENDPOINT))
    document, start = None, b""
    fault = SourceError("it does not answer queries" + (", which --construct needs" if query else ""))
    if not query:
        try:
            if not (document := download(client, target, syntax, None if known_endpoint else earlier, progress)):
                return None
            with target.open("rb") as file:
                start = file.read(CHUNK)
        except (NotRdf, Refused) as error:
            fault = error
        if document and not known_endpoint and not describes_service(start):
            return document
    try:
        traits = recognise(client, start)
    except Refused as error:
        if error.status not in (404, 405):
            raise
        traits, fault = None, error
    if traits:
        union = copy_endpoint(client, traits, query, target, progress)
        return Download(ENDPOINT, bare(client.address.url), {}, union)
    if document and not known_endpoint:
        return document
    raise fault
