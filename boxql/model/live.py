"""Keeps a saved model in step with the store, without training."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np
import torch
from pyoxigraph import BlankNode, Literal, NamedNode

from boxql.embed.graph import Graph, Ids, among
from boxql.embed.predict.beam_search import BeamSearch
from boxql.model.card import ModelCard
from boxql.model.contents import LOCAL_NAME, Contents, Reader
from boxql.model.encoding import Encoder
from boxql.model.files import Saved
from boxql.model.rulings import rulings_of
from boxql.model.schema.restrictions import touches_plumbing
from boxql.model.text_model import TextModel
from boxql.model.verdicts import heeding, in_data, less, rejected_facts
from boxql.model.vocabulary import GraphName
from boxql.store.changes import Change
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import ACCEPTED, REJECTED

# The adjacency arrays of this many datasets are kept.
DATASETS = 4


class LiveModel:
    def __init__(self, card: ModelCard) -> None:
        self.version, self.saved, self._options = card.version, Saved.read(card.path), card.options
        self._store_version, self._contents = card.store_version, self.saved.contents
        self._retracted, self._graphs = self.saved.retracted, self._graphs_in_use()
        self._touched = np.empty(0, np.int64)  # the entities that have changed since training
        self._text_model = TextModel(card.options.text_model or "", card.path.parents[1])  # loaded when first needed
        # Not an lru_cache of the method: that cycle would keep a replaced model in memory until a rare full collection.
        self._searches: dict[frozenset[int], BeamSearch] = {}

    def search(self, snapshot: Snapshot, graphs: frozenset[GraphName] | None, excluded: Set[GraphName]) -> BeamSearch:
        """Graphs are `excluded` at once, also for a model that has learned from them. `None` is all the data."""
        if snapshot.version != self._store_version:
            self._catch_up(snapshot)
        ids = self.saved.vocabulary.graphs.ids
        asked = (
            self._graphs - {ids.get(ACCEPTED)}
            if graphs is None
            else self._graphs & {ids.get(graph) for graph in graphs}
        )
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
            removed = in_data(removed, self.saved.vocabulary)  # A fact that is no longer accepted may be guessed again.
            self._contents, self._touched = contents, np.union1d(self._touched, touched)
            self._retracted, self._graphs = np.concatenate([self._retracted, removed[:, :3]]), self._graphs_in_use()
        if len(touched) or any(change.quad.graph_name == REJECTED for change in changes or ()):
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
        """What is not in these graphs is neither followed nor cited, and if it was ever stored it is not guessed.

        Verdicts hold in every dataset.
        """
        saved, vocabulary, contents, memorised = self.saved, self.saved.vocabulary, self._contents, self._retracted
        links, rejected, verdicts = contents.links, rejected_facts(snapshot, vocabulary), self._verdicts_graph
        accepted = links[links[:, 3] == verdicts]
        if self._graphs - graphs - {verdicts}:
            contents = contents.inside(graphs)
            memorised = np.concatenate([memorised, in_data(links[~np.isin(links[:, 3], [*graphs])], vocabulary)[:, :3]])
            accepted = accepted[
                np.isin(
                    accepted[:, ::2],
                    np.union1d(contents.links[:, ::2], contents.tokens[contents.tokens[:, 3] != LOCAL_NAME, 0]),
                ).any(1)
            ]
            contents = contents._replace(links=np.concatenate([contents.links, accepted]))
        graph, text = self._graph_of(less(contents.links, rejected)), saved.text
        names = {vocabulary.graphs.terms[number] for number in graphs} | {ACCEPTED}
        if text and (contents.tokens is not saved.contents.tokens or graph is not saved.graph):
            meanings, text = text.meanings, contents.text(graph.entities, text.table)
            if meanings:
                encoder = Encoder(self._text_model, snapshot, vocabulary, names.__contains__)
                text = encoder.changes(text, contents.tokens, meanings)
        trained = self._touched[self._touched < saved.graph.entities]
        learned = saved.learned.placing(graph, text, trained[saved.graph.degrees[trained] == 0])
        memorised = self._known(memorised)
        barred = self._graph(memorised[~graph.has(memorised)]) if len(memorised) else None
        search = learned.search(graph, text, rulings_of(snapshot, names.__contains__, vocabulary, graph, barred))
        accepted, rejected = self._known(less(accepted, rejected)), self._known(rejected)
        if not len(accepted) and not len(rejected):
            return search
        near = links[np.isin(links[:, 0], np.r_[accepted[:, 0], rejected[:, 0]])]
        stored = near[np.isin(near[:, 3], [*graphs]), :3]
        return replace(search, links=heeding(search.links, accepted, rejected, stored, self._retracted))

    @property
    def _verdicts_graph(self) -> int:
        return self.saved.vocabulary.graphs.ids.get(ACCEPTED, -1)

    def _graph_of(self, links: Ids) -> Graph:
        saved = self.saved
        is_same = links is saved.contents.links and len(saved.vocabulary.entities) == saved.graph.entities
        return saved.graph if is_same and saved.graph.has(links[:, :3]).all() else self._graph(self._known(links))

    def _known(self, facts: Ids) -> Ids:
        """A predicate that is newer than the model waits for the next one."""
        return facts[facts[:, 1] < self.saved.graph.relations // 2, :3]

    def _graph(self, facts: Ids) -> Graph:
        return Graph.of(facts, len(self.saved.vocabulary.entities), self.saved.graph.relations // 2)
