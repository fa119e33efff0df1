"""Keeps a saved model in step with the store, without training."""

from collections.abc import Set
from dataclasses import replace

import numpy as np
import torch

from boxql.embed.boxes.growth import grown
from boxql.embed.graph import Graph, Ids, among
from boxql.embed.predict.beam_search import Search
from boxql.model.card import ModelCard
from boxql.model.files import Saved
from boxql.model.vocabulary import GraphName
from boxql.store.snapshot import Snapshot

# The adjacency arrays of this many datasets are kept.
DATASETS = 4


class LiveModel:
    def __init__(self, card: ModelCard) -> None:
        self.version, self.saved, self._options = card.version, Saved.read(card.path), card.options
        self._store_version, self._links, self._retracted = card.store_version, self.saved.links, self.saved.retracted
        self._graphs = frozenset(np.flatnonzero(np.bincount(self._links[:, 3])).tolist())
        # Not an lru_cache of the method: that cycle would keep a replaced model in memory until a rare full collection.
        self._searches: dict[frozenset[int], Search] = {}

    def search(self, snapshot: Snapshot, graphs: frozenset[GraphName] | None, excluded: Set[GraphName]) -> Search:
        """Graphs are `excluded` at once, also for a model that has learned from them."""
        if snapshot.version != self._store_version:
            self._catch_up(snapshot)
        ids = self.saved.vocabulary.graphs.ids
        asked = self._graphs if graphs is None else self._graphs & {ids.get(graph) for graph in graphs}
        asked -= {ids.get(graph) for graph in excluded}
        self._searches[asked] = self._searches.pop(asked) if asked in self._searches else self._build(asked)
        if len(self._searches) > DATASETS:
            del self._searches[next(iter(self._searches))]
        return self._searches[asked]

    def _catch_up(self, snapshot: Snapshot) -> None:
        vocabulary, excluded, links = self.saved.vocabulary, self._options.excluded, self._links
        if (changes := snapshot.changes_since(self._store_version)) is None:
            links = vocabulary.links(snapshot.store, excluded)
            removed = self._links[~among(self._links, links)]
        else:
            last = {change.quad: change.added for change in changes}
            added = vocabulary.links((quad for quad, added in last.items() if added), excluded)
            removed = vocabulary.links((quad for quad, added in last.items() if not added), excluded)
            if len(added) or len(removed):
                changed = np.concatenate([added, removed])
                near = np.flatnonzero(np.isin(links[:, 0], changed[:, 0]))
                links = np.concatenate([np.delete(links, near[among(links[near], changed)], 0), added])
        if links is not self._links:
            self._retracted = np.concatenate([self._retracted, removed[:, :3]])
            self._graphs = frozenset(np.flatnonzero(np.bincount(links[:, 3])).tolist())
            self._searches.clear()
        self._links, self._store_version = links, snapshot.version

    @torch.no_grad()
    def _build(self, graphs: frozenset[int]) -> Search:
        """What is not in these graphs is neither followed nor cited, and if it was ever stored it is not guessed."""
        saved, links = self.saved, self._links
        learned, factors, graph, memorised = saved.learned, saved.factors, saved.graph, self._retracted
        if links is not saved.links or graphs != self._graphs:
            inside = np.isin(links[:, 3], list(graphs))
            graph = self._graph(links.compress(inside, 0)[:, :3])
            memorised = np.concatenate([memorised, links[~inside, :3]])
        if graph.entities > saved.graph.entities:
            learned = replace(learned, boxes=grown(learned.boxes, graph))
            new = learned.boxes.factors(saved.graph.entities)
            factors = torch.cat([factors[0], new[0]]), torch.cat([factors[1], new[1]])
        if self._options.device.startswith("cuda") and torch.cuda.is_available():
            factors = factors[0].to(self._options.device), factors[1].to(self._options.device)
        remembered = self._graph(memorised) if len(memorised) else None
        return learned.search(graph, factors, remembered)

    def _graph(self, facts: Ids) -> Graph:
        """A predicate that is newer than the model waits for the next one."""
        predicates = self.saved.graph.relations // 2
        return Graph.of(facts[facts[:, 1] < predicates], len(self.saved.vocabulary.entities), predicates)
