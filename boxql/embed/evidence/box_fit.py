"""Evidence from the boxes: how well each end of a fact lies in the box of the other end's question."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import torch

from boxql.embed.boxes.encoding import encoder
from boxql.embed.boxes.index import ROWS_AT_ONCE, Codes, score, scores
from boxql.embed.boxes.intersection import intersects
from boxql.embed.compiled import compiled, prefetch
from boxql.embed.evidence.buffer import no_proposals, offer
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import Proposals, Reason, Records, as_columns, fields, of_both_ends
from boxql.embed.graph import Flags, Floats, Graph, Ids, edge_range, find_edge, spread
from boxql.embed.queries import Queries
from boxql.embed.statistics import COMMONEST

FEATURES = fields(
    "score",
    "closeness",  # the score without the answer's bias
    "log_share",  # of a softmax over this answer and its rivals: the relation's commonest answers that are not stored
    "share",
    "over_rivals",  # the score less their mean
    "log_share_of_all",  # with the stored answers too
    "over_stored",  # the score less their mean
    "like_stored",  # the cosine of the answer's centre with theirs: the mean
    "most_like_stored",
    "like_source",
)
# How many stored answers an answer is compared with.
STORED = 8
# The boxes propose this many times as many candidates as are wanted, since they cannot tell where facts are lacking.
DEEPER = 3
# Votes are a softmax of the scores times this, which is flatter than the boxes' own.
FLATTER = 0.8
# An entity with no link lacks all its facts, and a box from text scores low. So it is proposed as if it scored this
# much more. So many of them are scanned for that, the newest.
HEAD_START, UNLINKED = 5.0, 4000
# A cell's codes lie far apart, so each is fetched this many entities before its turn. That halves the time of a scan.
AHEAD, CACHE_LINE = 16, 64


class BoxFit:
    features: ClassVar = of_both_ends(FEATURES)

    def __init__(self, material: Material) -> None:
        self._graph, self._model, self._index = material.graph, material.boxes, material.index
        self._present, self._rivals = material.present, material.statistics.commonest
        self._unlinked = np.flatnonzero(material.present & ~material.graph.linked)[-UNLINKED:]
        self._centres, self._encoder = material.boxes.centres.weight.detach().numpy(), encoder(material.boxes)

    def propose(self, sources: Ids, relations: Ids, k: int) -> list[Proposals]:
        queries = self.encode(Queries.one_hop(sources, relations))
        entity, fit = self.nearest(queries, DEEPER * k, stored=self._graph.ranges(sources, relations))
        if len(self._unlinked):
            unlinked, own_fit = self.nearest(queries, k // 2, self._unlinked)
            entity, fit = np.c_[entity, unlinked], np.c_[fit, own_fit + HEAD_START]
        votes = np.exp(FLATTER * (fit - fit.max(1, keepdims=True, initial=-1e30)))
        return [Proposals(entity, votes / (votes.sum(1, keepdims=True) + 1e-30))]

    def describe(self, ends: Records) -> Floats:
        features = np.zeros(len(ends), FEATURES)
        queries = self.encode(Queries.one_hop(ends["entity"], ends["relation"]))
        _describe(self._graph, self._rivals, self._centres, queries, self._index.codes, ends, features)
        return as_columns(features, len(ends) // 2)

    def reasons(self, ends: Records) -> Iterator[tuple[int, Reason]]:
        """A box has no reason that a person could check."""
        return iter(())

    def encode(self, queries: Queries, node: int = 0) -> Codes:
        return self._encoder(queries.behind(node) if node else queries)

    @torch.inference_mode()
    def intersects(self, query: Queries) -> Flags:
        parts = torch.split(torch.arange(self._graph.entities)[None], ROWS_AT_ONCE, 1)
        return np.concatenate([intersects(self._model, query, part)[0].numpy() for part in parts])

    def fit(self, queries: Codes, asked: Ids, entities: Ids) -> Floats:
        return scores(queries, asked, self._index.codes, entities)

    def log_votes(self, sources: Ids, relations: Ids, asked: Ids, entities: Ids) -> Floats:
        """Of pairs of a question's number and an entity. The commonest answers set a scale that all questions share."""
        queries, rivals = self.encode(Queries.one_hop(sources, relations)), self._rivals[relations ^ 1]
        theirs = self.fit(queries, np.arange(len(sources)).repeat(COMMONEST), rivals.clip(min=0).ravel())
        scale = np.logaddexp.reduce(theirs.reshape(rivals.shape), 1, where=rivals >= 0, initial=-1e30)
        votes: Floats = FLATTER * (self.fit(queries, asked, entities) - scale[asked])
        return votes

    def nearest(
        self, queries: Codes, k: int, among: Ids | None = None, stored: tuple[Ids, Ids] | None = None
    ) -> tuple[Ids, Floats]:
        """Each query's best k entities with their scores, but not the neighbours in its range of `stored` edges."""
        count = len(queries.step)
        found = no_proposals(count, min(k, self._graph.entities))
        starts, stops = stored or np.zeros((2, count), np.int64)
        for asking, scanned in self._index.scanned(queries, k) if among is None else [((0, count), among)]:
            _nearest(self._graph, self._present, queries, asking, self._index.codes, scanned, (starts, stops), found)
        return found


@compiled
def _nearest(
    graph: Graph,
    present: Flags,
    queries: Codes,
    asking: tuple[int, int],
    codes: Codes,
    scanned: Ids,
    stored: tuple[Ids, Ids],
    found: Proposals,
) -> None:
    """An entity meets all the queries at once, so that its codes are read from memory only once."""
    width = codes.levels.strides[0]
    for place, entity in enumerate(scanned):
        if len(scanned) < len(codes.step) and place + AHEAD < len(scanned):
            for offset in range(0, width + 1, CACHE_LINE):
                prefetch(codes.levels.ctypes.data + scanned[place + AHEAD] * width + offset)
        for query in range(*asking):
            fit, skipped = score(queries, query, codes, entity), (stored[0][query], stored[1][query])
            if fit > found.vote[query, 0] and present[entity] and find_edge(graph, skipped, entity) < 0:
                offer(found.entity[query], found.vote[query], entity, fit)


@compiled
def _describe(
    graph: Graph, rivals: Ids, centres: Floats, queries: Codes, codes: Codes, ends: Records, features: Records
) -> None:
    for row in range(len(ends)):
        end, answer, of = ends[row], ends[row ^ 1].entity, features[row]
        own, stored = score(queries, row, codes, answer), edge_range(graph, end.entity, end.relation)
        odds = total = count = 0.0
        for place in range(COMMONEST):
            rival = rivals[end.relation ^ 1, place]
            is_rival = rival >= 0 and rival != answer and rival != end.entity
            if is_rival and (rival == end.hidden or find_edge(graph, stored, rival) < 0):
                lead = score(queries, row, codes, rival) - own
                odds, total, count = odds + np.exp(np.float32(min(lead, 25))), total + lead, count + 1
        of.score, of.closeness = _squashed(own), _squashed(own - codes.bias[answer])
        of.log_share, of.share, of.over_rivals = -np.log(odds + 1e-3), 1 / (1 + odds), _squashed(-total / max(count, 1))
        total = count = 0.0
        sampled = spread(stored, STORED)
        for edge in sampled:
            known = graph.neighbour[edge]
            if known != end.hidden and known != answer:
                lead, likeness = score(queries, row, codes, known) - own, _cosine(centres[answer], centres[known])
                odds, total, count = odds + sampled.step * np.exp(np.float32(min(lead, 25))), total + lead, count + 1
                of.like_stored, of.most_like_stored = of.like_stored + likeness, max(of.most_like_stored, likeness)
        of.log_share_of_all, of.over_stored = -np.log(odds + 1e-3), _squashed(-total / max(count, 1))
        of.like_stored /= max(count, 1)
        of.like_source = _cosine(centres[answer], centres[end.entity])


@compiled
def _squashed(value: float) -> float:
    """Nearly the same up to 20 either way, and then slowly rising, so that no outlier upsets the ranker."""
    squashed: float = value / np.sqrt(1 + abs(value) / 50)
    return squashed


@compiled
def _cosine(one: Floats, other: Floats) -> float:
    product = own = theirs = np.float32(0)
    for place in range(len(one)):
        product += one[place] * other[place]
        own += one[place] * one[place]
        theirs += other[place] * other[place]
    cosine: float = product / np.sqrt(own * theirs + 1e-12)
    return cosine
