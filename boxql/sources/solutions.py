"""Copying all solutions of a pattern from any endpoint: in one reply if it gives them, and else in pages."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

from boxql.errors import SourceError
from boxql.sources.client import Cut, Refused
from boxql.sources.sparql import Changed, Endpoint, Overlap, term
from boxql.store.matching import has_blank

# Terms in N-Triples, in the order of the variables. That of an unbound one is empty.
Row = tuple[str, ...]
# Rows between two reports of progress.
REPORTED = 5000


@dataclass(frozen=True)
class Selection:
    """A pattern whose solutions all differ. `dataset` is its FROM clauses."""

    variables: tuple[str, ...]
    pattern: str
    dataset: str = ""

    def where(self, condition: str) -> Selection:
        return replace(self, pattern=f"{{ {self.pattern} }} FILTER({condition})")


class Solutions:
    """What the standard lets a client do. A subclass may know more about its store."""

    # Whether a blank node has the same label in every reply.
    lasting_labels = False

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def copy(self, selection: Selection, quads: Callable[[Row], str], output: IO[bytes]) -> None:
        """Writes what `quads` makes of each solution, and checks that none is missing."""
        total = self.count(selection)

        def write(rows: Iterable[Row]) -> int:
            output.seek(0)
            output.truncate()
            done = 0
            for done, row in enumerate(rows, 1):
                output.write(quads(row).encode(errors="surrogatepass"))
                if done % REPORTED == 0:
                    self.endpoint.progress(done, total)
            return done

        came = self._in_one_reply(selection, write) if total else 0
        if came < total:
            self.endpoint.page_rows = min(self.endpoint.page_rows, came or total // 4 or 1)
            self.in_pages(lambda sort: write(self._pages(selection, total, sort)), lambda: self.checksum(selection))
        if came > total or self.count(selection) != total:
            raise Changed

    def count(self, selection: Selection) -> int:
        return self.endpoint.count(selection.pattern, selection.dataset)

    def checksum(self, selection: Selection) -> int | None:
        """A sum over all solutions, which shows a change that leaves their number alone. Not every store can."""
        try:
            return self.endpoint.total(f"SUM({self.digest(selection.variables)})", selection.pattern, selection.dataset)
        except Cut:
            return None
        except Refused as error:
            if error.status == 400 or error.overworked:
                return None
            raise

    def in_pages(self, copy: Callable[[bool], object], checksum: Callable[[], object]) -> None:
        """Sorting costs a store much, and few need it, so `copy` is told to sort only once pages have overlapped."""
        before = checksum()
        try:
            copy(False)
        except Overlap:
            if checksum() != before:
                raise Changed from None
            copy(True)
        if checksum() != before:
            raise Changed

    def digest(self, variables: tuple[str, ...]) -> str:
        """An expression that gives a number for a solution."""
        text = ", ".join(f'COALESCE(CONCAT("", STR({variable})), "")' for variable in variables)
        digits = f'CONCAT("0", REPLACE(SUBSTR(MD5(CONCAT({text})), 1, 8), "[a-f]", ""))'
        return f"<http://www.w3.org/2001/XMLSchema#integer>({digits})"

    def rows(self, selection: Selection, slice: str = "", sort: bool = False) -> Iterator[Row]:
        columns, names = " ".join(selection.variables), [variable[1:] for variable in selection.variables]
        order = f"ORDER BY {columns}" if sort else ""
        query = f"SELECT {columns} {selection.dataset} WHERE {{ {selection.pattern} }} {order} {slice}"
        for row in self.endpoint.select(query):
            yield tuple([term(row[name]) if name in row else "" for name in names])

    def _in_one_reply(self, selection: Selection, write: Callable[[Iterable[Row]], int]) -> int:
        """How many rows came, or 0 if the reply failed in a way that a shorter one may not."""
        try:
            return write(self.rows(selection))
        except Cut:
            return 0
        except Refused as error:
            if error.overworked:
                return 0
            raise

    def _pages(self, selection: Selection, total: int, sort: bool) -> Iterator[Row]:
        """A label holds for one reply only, so all solutions with blank nodes must come in the same one."""
        blank = " || ".join(f"(BOUND({variable}) && isBlank({variable}))" for variable in selection.variables)
        if blanks := 0 if self.lasting_labels else self.count(selection.where(blank)):
            rows = list(self.rows(selection.where(blank)))
            if len(rows) != blanks:
                raise _too_many_blanks(blanks) if self.count(selection.where(blank)) == blanks else Changed
            yield from rows
            selection = selection.where(f"!({blank})")
        pages = self.endpoint.pages(lambda slice: list(self.rows(selection, slice, sort)), total - blanks)
        for row in chain.from_iterable(pages):
            if not self.lasting_labels and any(map(has_blank, row)):
                raise SourceError("it has blank nodes that cannot be asked for in one reply, as inside triple terms")
            yield row


def _too_many_blanks(rows: int) -> SourceError:
    return SourceError(
        f"{rows:,} of its rows hold blank nodes, which is more than it gives in one reply, and their labels may differ "
        "between replies. Raise its row limit, load a dump, or leave them out with --construct"
    )
