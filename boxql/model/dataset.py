"""A model on some of a store's graphs. A write renews only the rows of the entities that it touched."""

from dataclasses import replace

import numpy as np

from boxql.embed.graph import Graph, Ids, Numbers, ascending
from boxql.embed.placement import Placement
from boxql.embed.predict.beam_search import BeamSearch
from boxql.embed.splicing import less_facts, spliced_graph, spliced_text
from boxql.embed.text import Text
from boxql.model.contents import LOCAL_NAME
from boxql.model.edited import EditedContents
from boxql.model.encoding import Encoder
from boxql.model.files import Saved
from boxql.model.rulings import rulings_of
from boxql.model.schema.schema import Habits
from boxql.model.text_model import TextModel
from boxql.model.verdicts import heeding, in_data, less, rejected_facts
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import ACCEPTED

# With more entities to renew than this, it is quicker to make the arrays anew.
SPLICED = 5000
# A dataset's habits are found anew once an entity has been touched for each so many of its links.
LINKS_PER_TOUCH = 5000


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
        self._touched = ascending(np.r_[touched, odd[:, ::2].ravel(), outside])
        self._habits, self._touches = Habits(), 0
        self._search: BeamSearch | None = None

    def touch(self, entities: Ids) -> None:
        self._touched, self._search = ascending(np.r_[self._touched, entities]), None

    def search(
        self, snapshot: Snapshot, contents: EditedContents, accepted_links: Numbers, retracted: Ids, *, is_whole: bool
    ) -> BeamSearch:
        """It `is_whole` if no data lies outside it."""
        if self._search:
            return self._search
        saved, vocabulary = self._saved, self._saved.vocabulary
        verdicts = vocabulary.graphs.ids.get(ACCEPTED, LOCAL_NAME)
        names = {vocabulary.graphs.terms[number] for number in self._graphs} | {ACCEPTED}
        accepted = self._known(accepted_links)
        rejected = self._known(rejected_facts(snapshot, vocabulary))
        void = rejected if is_whole else np.concatenate([rejected, self._foreign(accepted, contents)])
        differing = np.concatenate([less(void, self._void), less(self._void, void)])
        if len(touched := ascending(np.r_[self._touched, differing[:, ::2].ravel()])):
            self._renew(touched, contents, self._graphs | {verdicts}, void, retracted)
            if self._text and saved.text and saved.text.meanings:
                encoder = Encoder(self._text_model, snapshot, vocabulary, names.__contains__)
                tokens = contents.whole().inside(self._graphs | {verdicts}).tokens
                self._text = encoder.changes(self._text, tokens, saved.text.meanings)
        accepted = less(accepted, void)
        # An entity whose only links are accepted ones keeps the box that its text gives it.
        unjudged = less_facts(self._graph, accepted[self._graph.has(accepted)]) if len(accepted) else self._graph
        if len(touched):
            self._placement.follow(unjudged, self._text, touched, saved.graph)
        self._void, self._touched = void, touched[:0]

        barred = self._barred if len(self._barred.neighbour) else None
        rulings = rulings_of(snapshot, names.__contains__, vocabulary, self._graph, barred, self._habits)
        search = self._placement.learned.search(self._graph, self._text, rulings)
        if len(accepted) or len(rejected):
            stored = contents.of(ascending(np.r_[accepted[:, 0], rejected[:, 0]])).inside(self._graphs).links[:, :3]
            before = self._placement.learned.search(unjudged, self._text).links
            search = replace(search, links=heeding(search.links, before, accepted, rejected, stored, retracted))
        self._search = search
        return search

    def _renew(self, touched: Ids, contents: EditedContents, graphs: frozenset[int], void: Ids, retracted: Ids) -> None:
        """`void` are facts that do not count, whichever graph has them."""
        saved, is_few, entities = self._saved, len(touched) <= SPLICED, len(self._saved.vocabulary.entities)
        rows = contents.of(touched) if is_few else contents.whole()
        retracted = retracted[np.isin(retracted[:, 0], touched)] if is_few else retracted

        def renewed(old: Graph, facts: Ids) -> Graph:
            return spliced_graph(old, touched, facts, entities) if is_few else self._graph_of(facts)

        inside = rows.inside(graphs)
        facts = less(self._known(inside.links), void)
        # A predicate that had lost all its facts when the model was trained is as good as new.
        graph = self._graph = renewed(self._graph, facts[saved.graph.counts[facts[:, 1]] > 0])
        outside = in_data(rows.links[~np.isin(rows.links[:, 3], [*graphs])], saved.vocabulary)
        memorised = self._known(np.concatenate([retracted, outside[:, :3]]))
        self._barred = renewed(self._barred, memorised[~graph.has(memorised)])
        if text := self._text:
            tokens = inside.counted(graph.linked)
            self._text = (
                spliced_text(text, touched, tokens, entities) if is_few else Text.of(tokens, entities, text.table)
            )
        self._touches += len(touched)
        if self._touches * LINKS_PER_TOUCH > graph.counts.sum():
            self._habits, self._touches = Habits(), 0

    def _foreign(self, accepted: Ids, contents: EditedContents) -> Ids:
        """Those with neither end in the dataset."""
        if not len(accepted):
            return accepted
        (links, tokens), here = (
            contents.whole().inside(self._graphs),
            np.zeros(len(self._saved.vocabulary.entities), bool),
        )
        here[links[:, ::2]], here[tokens[tokens[:, 3] != LOCAL_NAME, 0]] = True, True
        return accepted.compress(~here[accepted[:, ::2]].any(1), 0)

    def _graph_of(self, facts: Ids) -> Graph:
        return Graph.of(self._known(facts), len(self._saved.vocabulary.entities), self._saved.graph.relations // 2)

    def _known(self, facts: Ids) -> Ids:
        """A predicate that is newer than the model waits for the next one."""
        return facts[facts[:, 1] < self._saved.graph.relations // 2, :3].astype(np.int64)
