"""The difference between a store and the documents that it is to hold, found in little memory.

Quads are compared as lines of N-Quads, with their literals as written. Those without blank nodes are held only as
64-bit hashes, and wait in a file. The graphs of verdicts are not compared: they lose nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

from pyoxigraph import DefaultGraph, Quad, RdfFormat, parse

from boxql.errors import InvalidRdf
from boxql.store.admission import BadTriple, checked_text
from boxql.store.forms import BATCH
from boxql.store.matching import has_blank, relabelled
from boxql.store.snapshot import Snapshot
from boxql.store.transaction import FEW_TRIPLES, Transaction
from boxql.store.verdicts import VERDICTS


@dataclass(frozen=True)
class Difference:
    """The quads to add and to remove are in files, so that it can go to another process at any size."""

    directory: Path

    def apply(self, transaction: Transaction) -> None:
        # Adding comes first, so that a literal whose form alone has changed never leaves the store.
        transaction.add(parse(path=self.directory / "added", format=RdfFormat.N_QUADS))
        transaction.remove(parse(path=self.directory / "removed", format=RdfFormat.N_QUADS), exactly=True)
        for graph in set(transaction.store.named_graphs()) - VERDICTS:
            if not any(transaction.store.quads_for_pattern(None, None, None, graph)):
                transaction.drop_graph(graph)


class Comparison:
    """Takes the quads of the documents, and then compares a store with them. It is used once."""

    def __init__(self, directory: Path, spool: IO[bytes]) -> None:
        self._directory, self._spool = directory, spool
        self._hashes: set[int] = set()
        self._blank: dict[bytes, None] = {}

    def __len__(self) -> int:
        return len(self._hashes) + len(self._blank)

    def take(self, quads: Iterable[Quad]) -> None:
        """If they raise, none of them is kept."""
        start, hashes, blank = self._spool.tell(), list[int](), list[bytes]()
        try:
            for ground in _ground_lines(quads, blank):
                hashes += map(hash, ground)
                self._spool.writelines(ground)
        except BaseException:
            self._spool.truncate(self._spool.seek(start))
            raise
        self._hashes.update(hashes)
        self._blank.update(dict.fromkeys(blank))

    def difference(self, snapshot: Snapshot) -> Difference | None:
        """None if the store is to be loaded anew: most of it would go, or it has a triple that is now refused."""
        try:
            return self._difference(snapshot)
        except BadTriple, InvalidRdf:
            return None

    def _difference(self, snapshot: Snapshot) -> Difference | None:
        unseen, blank, gone = self._hashes, list[bytes](), 0
        with (self._directory / "removed").open("wb") as removed, (self._directory / "added").open("wb") as added:
            for ground in _ground_lines(snapshot.as_written(_data(snapshot)), blank):
                missing = [line for line in ground if hash(line) not in unseen]
                unseen.difference_update(map(hash, ground))
                removed.writelines(missing)
                gone += len(missing)
                if gone > max(FEW_TRIPLES, snapshot.triples / 2):
                    return None
            self._spool.seek(0)
            added.writelines(line for line in (self._spool if unseen else ()) if hash(line) in unseen)
            old = [line.decode() for line in blank]
            new = relabelled([line.decode() for line in self._blank], old)
            removed.writelines(line.encode() for line in set(old).difference(new))
            added.writelines(line.encode() for line in set(new).difference(old))
        return Difference(self._directory)


def _data(snapshot: Snapshot) -> Iterator[Quad]:
    graphs = [DefaultGraph(), *(graph for graph in snapshot.store.named_graphs() if graph not in VERDICTS)]
    return chain.from_iterable(snapshot.store.quads_for_pattern(None, None, None, graph) for graph in graphs)


def _ground_lines(quads: Iterable[Quad], blank: list[bytes]) -> Iterator[list[bytes]]:
    """Batches of the lines that have no blank node. The others are added to `blank`."""
    remaining = iter(quads)
    while batch := list(islice(remaining, BATCH)):
        text = checked_text(batch)
        lines = text.splitlines(keepends=True)
        if b"_:" in text:
            ground: list[bytes] = []
            for line in lines:
                (blank if has_blank(line.decode()) else ground).append(line)
            lines = ground
        yield lines
