"""Changes to the writer's scratch copy of the store. Nobody else sees them until the writer commits."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from pyoxigraph import DefaultGraph, NamedNode, Quad, Store

from boxql.errors import Forbidden
from boxql.store import changes, checksums, forms
from boxql.store.admission import checked_text
from boxql.store.changes import Change
from boxql.store.commit import Commit, LoadedFile
from boxql.store.folder import sync
from boxql.store.lines import Lines, NotByLines
from boxql.store.snapshot import Snapshot, Uncommitted
from boxql.store.table import Table
from boxql.store.terms import Graph
from boxql.store.verdicts import VERDICTS

# The name that rdflib's clients send for the default graph.
RDFLIB_DEFAULT = NamedNode("urn:x-rdflib:default")

# A commit of more changes than this is not logged: reading the store again is as quick as replaying them.
LOGGED_CHANGES = 100_000
# Each million triples of a bulk load makes tables of its own, and every lookup visits all of them. A snapshot is never
# compacted later, so past this size it is done at once.
COMPACTED_TRIPLES = 2_000_000
# Removing this many one by one takes as long as making a new store.
FEW_TRIPLES = 2_000


class Transaction:
    """Read through `store`, which shows the changes so far, and write through the methods, which record them."""

    def __init__(self, directory: Path, base: Snapshot | None) -> None:
        self._directory = directory
        self._changes: list[Change] | None
        self.changes = changes.changes_before(base.version) if base else 0  # Since the folder was made.
        self.record = base.commit if base else Commit("")
        self.triples = self.record.triples
        self.dirty = base is None
        self.only: Set[Graph] | None = None  # If set, a change to any other graph is refused.
        self._open(base)

    def add(self, quads: Iterable[Quad], few: int | None = None, lines: Lines | None = None) -> None:
        """Keeps literals as they are written. If `quads` raises, none is added. More than `few` are not logged.

        `lines` are the same quads as a document, which is quicker to load.
        """
        remaining, few = iter(quads), min(few or LOGGED_CHANGES, LOGGED_CHANGES)
        head = list(islice(remaining, few + 1))
        if len(head) > few and lines and self.only is None and head[0].graph_name not in VERDICTS:
            with suppress(NotByLines):
                arrivals = self._arrivals()
                self._change_in_bulk(partial(lines.load, self.store, arrivals))
                self._edit(None)
                self._keep(arrivals)
                return
        arrivals, graphs = self._arrivals(), set[Graph]()
        batches = self._checked_batches(chain(head, remaining), arrivals, graphs)
        if len(head) > few:
            self._change_in_bulk(lambda: self.store.bulk_extend(chain.from_iterable(batches)))
        else:
            for batch in list(batches):
                new = [quad for quad in forms.as_stored(batch) if quad not in self.store]
                for graph in {quad.graph_name for quad in new}:
                    self._edit(graph)
                for quad in new:
                    self._note(Change(True, quad))
                self.store.extend(new)
        if len(head) > few or arrivals.changed:
            self._edit(*graphs)
        self._keep(arrivals)

    def remove(self, quads: Iterable[Quad], *, exactly: bool = False) -> None:
        """Removes by value, as queries match: `1` takes `01` with it. With `exactly`, a quad's other forms stay."""
        remaining = iter(quads)
        while batch := list(islice(remaining, 1 if exactly else forms.BATCH)):
            for quad in forms.as_stored(batch):
                if quad in self.store:
                    self._reduce(quad.graph_name)
                    if forms.forget(self._forms, quad, batch[0] if exactly else None):
                        self._note(Change(False, quad))
                        self.store.remove(quad)

    @property
    def has_forms(self) -> bool:
        """Whether any literal may be stored in another form than it was written."""
        return bool(self._forms)

    def as_written(self, quads: Iterable[Quad]) -> Iterator[Quad]:
        """See `Snapshot.as_written`."""
        return forms.as_written(self._forms, quads)

    def has_graph(self, graph: Graph) -> bool:
        return isinstance(graph, DefaultGraph) or self.store.contains_named_graph(graph)

    def create_graph(self, graph: Graph) -> None:
        if not self.has_graph(graph):
            self._edit(graph)
            self.store.add_graph(graph)

    def clear_graph(self, graph: Graph) -> None:
        quads = list(islice(self.store.quads_for_pattern(None, None, None, graph), LOGGED_CHANGES))
        if len(quads) < LOGGED_CHANGES:
            self.remove(quads)
        else:
            self._reduce(graph)
            for quad in self.store.quads_for_pattern(None, None, None, graph) if self._forms else ():
                forms.forget(self._forms, quad)
            self._change_in_bulk(lambda: self.store.clear_graph(graph))

    def drop_graph(self, graph: Graph) -> None:
        self.clear_graph(graph)
        if not isinstance(graph, DefaultGraph) and self.has_graph(graph):
            self._edit(graph)
            self.store.remove_graph(graph)

    def drop_all(self) -> None:
        self._edit(None)
        self.record = replace(self.record, prefixes={}, files={}, wide=[])
        if self.triples > FEW_TRIPLES:
            self.changes += self.triples
            self.triples = 0
            self._open(None)
        else:
            for graph in (DefaultGraph(), *self.store.named_graphs()):
                self.drop_graph(graph)
        self.record = replace(self.record, reduced=False)

    def has_data(self) -> bool:
        """Whether there is any triple but verdicts."""
        return self.triples > sum(1 for _ in self._verdicts())

    def drop_data(self) -> None:
        """Drops all but the verdicts."""
        verdicts = list(self.as_written(self._verdicts()))
        self.drop_all()
        self.add(verdicts)

    def describe(self, files: dict[str, LoadedFile], *, edited: bool) -> None:
        """States which files the store was loaded from, and whether it holds anything else. It makes no version."""
        self.record = replace(self.record, files=files, edited=edited)

    def describe_rebuilt(self, files: dict[str, LoadedFile], prefixes: dict[str, str]) -> None:
        """States that the store now holds these files whole, and no other data."""
        self.dirty |= prefixes != self.record.prefixes
        self.record = replace(self.record, files=files, prefixes=prefixes, edited=False, reduced=False)

    def add_prefixes(self, prefixes: dict[str, str]) -> None:
        self.record = replace(self.record, prefixes=prefixes | self.record.prefixes)

    def view(self) -> Snapshot:
        """The state so far, at no cost. It is valid only until the next change."""
        record = replace(self.record, version=changes.new_version(self.changes), triples=self.triples)
        return Uncommitted(self.store, self._forms, record)

    def snapshot(self) -> Snapshot:
        """The state so far, safe on the disk. It is not the current one until the writer commits it."""
        if self.dirty:
            version = changes.new_version(self.changes)
            path, log = self._directory / version, self.path / changes.LOG
            size = changes.append(log, self._changes, version)
            sync(log)
            self.store.backup(path)
            for file in (log, *self._forms.save()):
                os.link(file, path / file.name)
            sums = checksums.of_snapshot(path, self.record.checksums)
            self.record = replace(self.record, version=version, triples=self.triples, log_size=size, checksums=sums)
            self.record.write(path)
            sync(path)
            sync(self._directory)
            self._changes, self.dirty = [], False
        return Snapshot(self._directory / self.record.version)

    def close(self) -> None:
        del self.store

    def _open(self, base: Snapshot | None) -> None:
        self.path = self._directory / f"work-{secrets.token_hex(4)}"
        self.store = base.writable_copy(self.path) if base else Store(self.path)
        self._changes = [] if base and changes.resume(self.path / changes.LOG, base.commit.log_size) else None
        self._forms = Table(self.path)
        if not base:
            self.record = replace(self.record, checksums={})

    def _arrivals(self) -> forms.Arrivals:
        return forms.Arrivals(self._forms, self.store if self.triples else None)

    def _keep(self, arrivals: forms.Arrivals) -> None:
        self._forms.changed |= arrivals.changed
        if not arrivals.wide.issubset(self.record.wide):
            self.record = replace(self.record, wide=sorted(arrivals.wide.union(self.record.wide)))

    def _change_in_bulk(self, change: Callable[[], None]) -> None:
        """Has Oxigraph itself add, or else remove, many quads. That is much faster, but does not say which."""
        self._edit()
        self._changes = None
        change()
        before, self.triples = self.triples, len(self.store)
        self.changes += abs(self.triples - before)
        if self.triples - before > COMPACTED_TRIPLES:
            self.store.optimize()

    def _verdicts(self) -> Iterator[Quad]:
        return chain.from_iterable(self.store.quads_for_pattern(None, None, None, graph) for graph in VERDICTS)

    def _checked_batches(
        self, quads: Iterator[Quad], arrivals: forms.Arrivals, graphs: set[Graph]
    ) -> Iterator[list[Quad]]:
        """`graphs` gets the graphs that they go to, until it is known that they are not all verdicts."""
        while batch := list(islice(quads, forms.BATCH)):
            if self.only is not None or graphs <= VERDICTS:
                graphs.update(quad.graph_name for quad in batch)
                for graph in graphs:
                    self._allow(graph)
            arrivals.note(checked_text(batch))
            yield batch

    def _allow(self, graph: Graph | None) -> None:
        if self.only is not None and graph not in self.only:
            allowed = " and ".join(sorted(map(str, self.only)))
            raise Forbidden(f"This server lets only {allowed} change. Start it with --writable to allow other writes.")

    def _edit(self, *graphs: Graph | None) -> None:
        """Called before every change, so that one that fails halfway is undone too. None stands for any graph."""
        for graph in graphs:
            self._allow(graph)
        self.dirty = True
        if not self.record.edited and not VERDICTS.issuperset(graphs):
            self.record = replace(self.record, edited=True)

    def _reduce(self, graph: Graph) -> None:
        self._edit(graph)
        if not self.record.reduced:
            self.record = replace(self.record, reduced=True)

    def _note(self, change: Change) -> None:
        self.changes += 1
        self.triples += 1 if change.added else -1
        if self._changes is not None and len(self._changes) < LOGGED_CHANGES:
            self._changes.append(change)
        else:
            self._changes = None
