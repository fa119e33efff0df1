"""Keeps a saved model in step with the store, without training."""

from collections.abc import Sequence, Set

import numpy as np
import torch
from pyoxigraph import BlankNode, Literal, NamedNode

from boxql.embed.graph import Graph, Ids, among
from boxql.embed.predict.beam_search import BeamSearch
from boxql.model.card import ModelCard
from boxql.model.contents import LOCAL_NAME, Contents, Reader
from boxql.model.files import Saved
from boxql.model.rulings import rulings_of
from boxql.model.schema.restrictions import touches_plumbing
from boxql.model.vocabulary import GraphName
from boxql.store.changes import Change
from boxql.store.snapshot import Snapshot

# The adjacency arrays of this many datasets are kept.
DATASETS = 4


class LiveModel:
    def __init__(self, card: ModelCard) -> None:
        self.version, self.saved, self._options = card.version, Saved.read(card.path), card.options
        self._store_version, self._contents = card.store_version, self.saved.contents
        self._retracted, self._graphs = self.saved.retracted, self._graphs_in_use()
        self._touched = np.empty(0, np.int64)  # the entities that have changed since training
        # Not an lru_cache of the method: that cycle would keep a replaced model in memory until a rare full collection.
        self._searches: dict[frozenset[int], BeamSearch] = {}

    def search(self, snapshot: Snapshot, graphs: frozenset[GraphName] | None, excluded: Set[GraphName]) -> BeamSearch:
        """Graphs are `excluded` at once, also for a model that has learned from them."""
        if snapshot.version != self._store_version:
            self._catch_up(snapshot)
        ids = self.saved.vocabulary.graphs.ids
        asked = self._graphs if graphs is None else self._graphs & {ids.get(graph) for graph in graphs}
        asked -= {ids.get(graph) for graph in excluded}
        self._searches[asked] = self._searches.pop(asked) if asked in self._searches else self._build(snapshot, asked)
        if len(self._searches) > DATASETS:
            del self._searches[next(iter(self._searches))]
        return self._searches[asked]

    def _catch_up(self, snapshot: Snapshot) -> None:
        reader, before = Reader(snapshot, self.saved.vocabulary, self._options), self._contents
        changes = snapshot.changes_since(self._store_version)
        if changes is None or touches_plumbing(snapshot.store, (change.quad for change in changes)):
            contents = reader.everything()
            removed = before.links[~among(before.links, contents.links)]
            touched = np.arange(len(self.saved.vocabulary.entities))
        else:
            contents, removed, touched = self._applied(reader, changes)
        if len(touched):
            self._contents, self._touched = contents, np.union1d(self._touched, touched)
            self._retracted, self._graphs = np.concatenate([self._retracted, removed[:, :3]]), self._graphs_in_use()
            self._searches.clear()
        self._store_version = snapshot.version

    def _applied(self, reader: Reader, changes: Sequence[Change]) -> tuple[Contents, Ids, Ids]:
        """The contents after the changes, the links that they removed, and the entities that they touched."""
        (links, tokens), entities = self._contents, self.saved.vocabulary.entities
        known, last = len(entities), {change.quad: change.added for change in changes}
        added, removed = (reader.links(quad for quad in last if last[quad] == kind) for kind in (True, False))
        if len(changed := np.concatenate([added, removed])):
            near = np.flatnonzero(np.isin(links[:, 0], changed[:, 0]))
            links = np.concatenate([np.delete(links, near[among(links[near], changed)], 0), added])
        edited = {
            quad.subject
            for quad in (last if self.saved.text else ())
            if isinstance(quad.object, Literal) and isinstance(quad.subject, NamedNode | BlankNode)
            if quad.graph_name not in self._options.excluded
        }
        ids = [entities.add(subject) for subject in edited]
        if self.saved.text and (len(new := reader.tokens_of(edited, known)) or ids):
            tokens = np.concatenate([tokens[~np.isin(tokens[:, 0], ids) | (tokens[:, 3] == LOCAL_NAME)], new])
        return Contents(links, tokens), removed, np.r_[changed[:, ::2].ravel(), np.array(ids, np.int64)]

    def _graphs_in_use(self) -> frozenset[int]:
        return frozenset(
            graph for rows in self._contents for graph in np.flatnonzero(np.bincount(rows[:, 3] + 1)[1:]).tolist()
        )

    @torch.no_grad()
    def _build(self, snapshot: Snapshot, graphs: frozenset[int]) -> BeamSearch:
        """What is not in these graphs is neither followed nor cited, and if it was ever stored it is not guessed."""
        saved, links, memorised = self.saved, self._contents.links, self._retracted
        graph, text, contents, entities = saved.graph, saved.text, self._contents, len(saved.vocabulary.entities)
        if graphs != self._graphs:
            contents = contents.inside(graphs)
            memorised = np.concatenate([memorised, links[~np.isin(links[:, 3], [*graphs]), :3]])
        if contents.links is not saved.contents.links or entities > graph.entities:
            graph = self._graph(contents.links[:, :3])
        if text and (contents is not saved.contents):
            text = contents.text(graph.entities, text.table)
        trained = self._touched[self._touched < saved.graph.entities]
        learned = saved.learned.placing(graph, text, trained[saved.graph.degrees[trained] == 0])
        memorised = memorised[memorised[:, 1] < graph.relations // 2]
        barred = self._graph(memorised[~graph.has(memorised)]) if len(memorised) else None
        names = {saved.vocabulary.graphs.terms[number] for number in graphs}
        return learned.search(graph, text, rulings_of(snapshot, names.__contains__, saved.vocabulary, graph, barred))

    def _graph(self, facts: Ids) -> Graph:
        """A predicate that is newer than the model waits for the next one."""
        predicates = self.saved.graph.relations // 2
        return Graph.of(facts[facts[:, 1] < predicates], len(self.saved.vocabulary.entities), predicates)
