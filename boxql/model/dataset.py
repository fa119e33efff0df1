"""A model on some of a store's graphs. A write renews only the rows of the entities that it touched."""

from dataclasses import replace

import numpy as np

from boxql.embed.graph import Graph, Ids
from boxql.embed.placement import Placement
from boxql.embed.predict.beam_search import BeamSearch
from boxql.embed.splicing import spliced_graph, spliced_text
from boxql.model.contents import LOCAL_NAME, Contents
from boxql.model.encoding import Encoder
from boxql.model.files import Saved
from boxql.model.rulings import rulings_of
from boxql.model.text_model import TextModel
from boxql.model.verdicts import heeding, in_data, less, rejected_facts
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import ACCEPTED

# With more entities to renew than this, it is quicker to make the arrays anew.
SPLICED = 5000


class Dataset:
    """What is not in its graphs is neither followed nor cited, and if it was ever stored it is not guessed.

    Verdicts hold in every dataset that has one of a fact's ends.
    """

    def __init__(self, saved: Saved, graphs: frozenset[int], touched: Ids, text_model: TextModel) -> None:
        """It starts as the model was trained. `touched` are the entities that have changed since."""
        self._saved, self._graphs, self._text_model = saved, graphs, text_model
        self._graph, self._text, self._barred = saved.graph, saved.text, self._graph_of(saved.retracted)
        self._placement, self._void = Placement(saved.learned), saved.retracted[:0]
        links, tokens = saved.contents
        odd = links[~np.isin(links[:, 3], [*graphs]) | ~saved.graph.has(links[:, :3]), :3]
        outside = tokens[~np.isin(tokens[:, 3], [*graphs, LOCAL_NAME]), 0]
        self._touched, self._stale = np.union1d(touched, np.r_[odd[:, ::2].ravel(), outside]), touched[:0]
        self._search: BeamSearch | None = None

    def touch(self, entities: Ids) -> None:
        self._touched, self._search = np.union1d(self._touched, entities), None

    def search(self, snapshot: Snapshot, contents: Contents, retracted: Ids, *, is_whole: bool) -> BeamSearch:
        """It `is_whole` if no data lies outside it."""
        if self._search:
            return self._search
        saved, vocabulary = self._saved, self._saved.vocabulary
        verdicts = vocabulary.graphs.ids.get(ACCEPTED, LOCAL_NAME)
        names = {vocabulary.graphs.terms[number] for number in self._graphs} | {ACCEPTED}
        accepted = self._known(contents.links[contents.links[:, 3] == verdicts])
        rejected = self._known(rejected_facts(snapshot, vocabulary))
        void = rejected if is_whole else np.concatenate([rejected, self._foreign(accepted, contents)])
        differing = np.concatenate([less(void, self._void), less(self._void, void)])
        if len(touched := np.union1d(self._touched, differing[:, ::2])):
            self._renew(touched, contents, self._graphs | {verdicts}, void, retracted)
            if self._text and saved.text and saved.text.meanings:
                encoder = Encoder(self._text_model, snapshot, vocabulary, names.__contains__)
                tokens = contents.tokens if is_whole else contents.inside(self._graphs | {verdicts}).tokens
                self._text = encoder.changes(self._text, tokens, saved.text.meanings)
        self._void, self._touched = void, touched[:0]

        barred = self._barred if len(self._barred.neighbour) else None
        rulings = rulings_of(snapshot, names.__contains__, vocabulary, self._graph, barred)
        search = self._placement.learned(self._graph, self._text, self._stale).search(self._graph, self._text, rulings)
        if len(accepted := less(accepted, void)) or len(rejected):
            near = contents.links[np.isin(contents.links[:, 0], np.r_[accepted[:, 0], rejected[:, 0]])]
            stored = near[np.isin(near[:, 3], [*self._graphs]), :3]
            search = replace(search, links=heeding(search.links, accepted, rejected, stored, retracted))
        self._search = search
        return search

    def _renew(self, touched: Ids, contents: Contents, graphs: frozenset[int], void: Ids, retracted: Ids) -> None:
        """`void` are facts that do not count, whichever graph has them."""
        saved, is_few = self._saved, len(touched) <= SPLICED
        if is_few:
            contents, retracted = contents.about(touched), retracted[np.isin(retracted[:, ::2], touched).any(1)]
        links, tokens = contents.inside(graphs)
        # A predicate that had lost all its facts when the model was trained is as good as new.
        links, learned_from = less(links, void), np.flatnonzero(saved.learned.statistics.askers[::2, 0])
        graph = self._graph_of(links[np.isin(links[:, 1], learned_from)])
        text = saved.text and Contents(links, tokens).text(graph.entities, saved.text.table)
        outside = in_data(contents.links[~np.isin(contents.links[:, 3], [*graphs])], saved.vocabulary)
        memorised = self._known(np.concatenate([retracted, outside[:, :3]]))
        barred = self._graph_of(memorised[~graph.has(memorised)])
        if is_few:
            graph, barred = spliced_graph(self._graph, graph, touched), spliced_graph(self._barred, barred, touched)
            text = text and self._text and spliced_text(self._text, text, touched)
        trained = touched[touched < saved.graph.entities]
        self._stale = np.union1d(self._stale, trained[saved.graph.degrees[trained] == 0])
        self._graph, self._text, self._barred = graph, text, barred

    def _foreign(self, accepted: Ids, contents: Contents) -> Ids:
        """Those with neither end in the dataset."""
        if not len(accepted):
            return accepted
        links, tokens = contents.about(accepted[:, ::2].ravel()).inside(self._graphs)
        here = np.r_[links[:, ::2].ravel(), tokens[tokens[:, 3] != LOCAL_NAME, 0]]
        return accepted.compress(~np.isin(accepted[:, ::2], here).any(1), 0)

    def _graph_of(self, facts: Ids) -> Graph:
        return Graph.of(self._known(facts), len(self._saved.vocabulary.entities), self._saved.graph.relations // 2)

    def _known(self, facts: Ids) -> Ids:
        """A predicate that is newer than the model waits for the next one."""
        return facts[facts[:, 1] < self._saved.graph.relations // 2, :3]
