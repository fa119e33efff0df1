"""Keeps a saved model in step with the store, without training."""

from collections.abc import Sequence, Set

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode

from boxql.embed.graph import Ids, Numbers, among, ascending
from boxql.embed.predict.beam_search import BeamSearch
from boxql.model.card import ModelCard
from boxql.model.contents import LOCAL_NAME, Contents, Reader
from boxql.model.dataset import Dataset
from boxql.model.edited import EditedContents
from boxql.model.files import Saved
from boxql.model.schema.restrictions import touches_plumbing
from boxql.model.text_model import TextModel
from boxql.model.verdicts import in_data
from boxql.model.vocabulary import GraphName
from boxql.store.changes import Change
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import ACCEPTED, REJECTED

# The adjacency arrays of this many datasets are kept.
DATASETS = 4


class LiveModel:
    def __init__(self, card: ModelCard) -> None:
        self.version, self.saved, self._options = card.version, Saved.read(card.path), card.options
        self._store_version, self._retracted = card.store_version, self.saved.retracted
        self._start_from(self.saved.contents)
        self._touched = np.empty(0, np.int64)  # the entities that have changed since training
        self._text_model = TextModel(card.options.text_model or "", card.path.parents[1])  # loaded when first needed
        # Not an lru_cache of the method: that cycle would keep a replaced model in memory until a rare full collection.
        self._datasets: dict[frozenset[int], Dataset] = {}

    def search(self, snapshot: Snapshot, graphs: frozenset[GraphName] | None, excluded: Set[GraphName]) -> BeamSearch:
        """Graphs are `excluded` at once, also for a model that has learned from them. `None` is all the data."""
        if snapshot.version != self._store_version:
            self._catch_up(snapshot)
        ids = self.saved.vocabulary.graphs.ids
        data = self._graphs - {ids.get(ACCEPTED)}
        asked = data if graphs is None else self._graphs & {ids.get(graph) for graph in graphs}
        asked -= {ids.get(graph) for graph in excluded}
        dataset = self._datasets.pop(asked, None) or Dataset(self.saved, asked, self._touched, self._text_model)
        self._datasets[asked] = dataset
        if len(self._datasets) > DATASETS:
            del self._datasets[next(iter(self._datasets))]
        return dataset.search(snapshot, self._contents, self._accepted, self._retracted, is_whole=asked >= data)

    def _catch_up(self, snapshot: Snapshot) -> None:
        reader, changes = (
            Reader(snapshot, self.saved.vocabulary, self._options),
            snapshot.changes_since(self._store_version),
        )
        if changes is None or touches_plumbing(snapshot.store, (change.quad for change in changes)):
            before, contents = self._contents.whole(), reader.everything()
            self._start_from(contents)
            removed = before.links[~among(before.links, contents.links)]
            touched = np.arange(len(self.saved.vocabulary.entities))
        else:
            removed, touched = self._apply(reader, changes)
        removed = in_data(removed, self.saved.vocabulary)  # A fact that is no longer accepted may be guessed again.
        self._touched = ascending(np.r_[self._touched, touched])
        self._retracted = np.concatenate([self._retracted, removed[:, :3]])
        if len(touched) or any(change.quad.graph_name == REJECTED for change in changes or ()):
            for dataset in self._datasets.values():
                dataset.touch(touched)
        self._store_version = snapshot.version

    def _start_from(self, contents: Contents) -> None:
        self._contents, self._graphs = EditedContents.unedited(contents), _graphs_of(contents)
        self._accepted = self._only_accepted(contents.links)

    def _only_accepted(self, links: Numbers) -> Numbers:
        return links.compress(links[:, 3] == self.saved.vocabulary.graphs.ids.get(ACCEPTED, -1), 0)

    def _apply(self, reader: Reader, changes: Sequence[Change]) -> tuple[Numbers, Ids]:
        """Returns the links that the changes removed, and the entities that they touched."""
        entities = self.saved.vocabulary.entities
        known, last = len(entities), {change.quad: change.added for change in changes}
        added, removed = (reader.links(quad for quad in last if last[quad] == kind) for kind in (True, False))
        changed = np.concatenate([added, removed])
        edited = {
            quad.subject
            for quad in (last if self.saved.text else ())
            if isinstance(quad.object, Literal) and isinstance(quad.subject, NamedNode | BlankNode)
            if quad.graph_name not in self._options.excluded
        }
        described = np.array([entities.add(subject) for subject in edited], np.int64)
        touched = ascending(np.r_[changed[:, ::2].ravel(), described])
        subjects = ascending(np.r_[changed[:, 0], described, known : len(entities)])
        links, tokens = self._contents.of(subjects)
        new = reader.tokens_of(edited, known) if self.saved.text else tokens[:0]
        kept = tokens[(tokens[:, 3] == LOCAL_NAME) | ~np.isin(tokens[:, 0], described)]
        rows = Contents(np.concatenate([links[~among(links, changed)], added]), np.concatenate([new, kept]))
        self._contents, self._graphs = self._contents.replaced(subjects, rows), self._graphs | _graphs_of(rows)
        self._accepted = np.concatenate([self._accepted[~among(self._accepted, changed)], self._only_accepted(added)])
        return removed, touched


def _graphs_of(contents: Contents) -> frozenset[int]:
    return frozenset(graph for rows in contents for graph in np.flatnonzero(np.bincount(rows[:, 3] + 1)[1:]).tolist())
