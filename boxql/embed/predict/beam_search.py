"""Answers tree-shaped queries by beam search over single facts, as CQD does (Arakelyan et al. 2021).

Stored facts are followed at probability 1, and only the gaps are predicted. At each variable the search first
retrieves a shortlist, and then scores the facts that lead to it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
import torch

from boxql.embed.boxes.index import Codes
from boxql.embed.columns import stacked, taken
from boxql.embed.evidence.box_fit import BoxFit
from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Flags, Floats, Ids, ascending, rank_in_group, spans, undirected
from boxql.embed.predict import blend
from boxql.embed.predict.bindings import (
    ENTAILED_FACT,
    GUESSED_FACT,
    PROBABILITY,
    SETTLED,
    STORED,
    STORED_FACT,
    Bindings,
    both,
    doubted,
)
from boxql.embed.predict.layers import Layers
from boxql.embed.predict.link_predictor import ENTAILED, LinkPredictor
from boxql.embed.queries import ONE_HOP, Queries, children
from boxql.embed.ranks import stored_answers

# From a variable: how many bindings new facts may be predicted from, and how far below the best they may lie.
BEAM, BEAM_DEPTH = 16, 0.1
# So many of them are tried for each entity: those that the boxes find likeliest to lead to it.
WAYS = 2
# The first so many of the beam lead. One of them proposes candidates for each so many entities that are scored.
LEADING, SCORED_PER_PROPOSER = 8, 16
# A leading binding that has no answer, and is this likely to lack one, always proposes and is always tried.
LIKELY_GAP = 0.5
# Entities that are scored: at least at the target, and at an inner variable. There, more are proposed to choose from.
SHORTLIST, INNER_SHORTLIST, INNER_PROPOSED = 32, 32, 64
# Where no more than this many can be answers, a lone query has them all scored, and so misses none.
FEW = 256
# How many predicted bindings of an inner variable have their stored facts followed. Stored bindings always have.
FOLLOWED = 128
# While the end of its shortlist is this likely, a query has many answers to find, and up to this many are scored.
CROWDED, CROWD = 0.05, 512
# That is only worth it if the end of the shortlist also holds this many of the best, and those are not all this sure.
LATE, SURE = 2, 0.9
# Most questions of a batch have nothing to find. So this many are scored first, and the rest only if those add up to
# this share of the least confidence that is wanted.
GLANCE, HOPE = 8, 0.25
# Measuring ranks this many answers. A lower one would add next to nothing to the MRR, unless many above are true.
MEASURED = 100
# Each round lengthens the shortlist this many times.
GROWTH = 4
# In choosing a shortlist: the promise of an entity that a branch does not propose, and the weight of the query's box.
UNPROPOSED, BOX_WEIGHT = 1e-3, 0.3
# An inner entity counts by the stored facts that lead on from it, and as this many if there is none.
DEAD_END = 0.05


class Condition(Protocol):
    """What the entities at a variable must meet besides the query's edges."""

    @property
    def allowed(self) -> Ids | None:
        """If few pass, these ascend and include them all."""

    def passes(self, entities: Ids) -> Flags: ...

    def chances(self, entities: Ids) -> Floats:
        """For entities that have passed, a factor on their probability."""


class Answers(NamedTuple):
    query: Ids
    entity: Ids
    confidence: Floats  # 1 where stored, but for the chances of a condition
    stored: Flags


class Beam(NamedTuple):
    """The bindings that new facts are predicted from."""

    lane: Ids
    source: Ids
    relation: Ids
    values: Floats
    chance: Floats  # that it holds, and lacks such a fact
    rank: Ids  # by that, in its lane
    wanting: Flags  # whether it leads, has no answer, and probably should have


class Progress(NamedTuple):
    """What a round has worked out, by lane, and a longer one need not work out again."""

    sources: Bindings
    scored: Bindings

    def of_queries(self, kept: Flags, entities: int) -> Progress:
        """Of those that are kept, with their lanes numbered as in a batch of those alone."""

        def narrowed(bindings: Bindings) -> Bindings:
            lane, entity = np.divmod(bindings.key, entities)
            branch, query = np.divmod(lane, len(kept))
            lane = branch * kept.sum() + kept.cumsum()[query] - 1
            return taken(bindings._replace(key=lane * entities + entity), kept[query])

        return Progress(*map(narrowed, self))


class Reached(NamedTuple):
    bindings: Bindings
    rank: Ids  # each one's place in its query's shortlist, or -1 if it is settled
    box: Codes | None  # of the whole query, if that is more than one hop
    progress: Progress


@dataclass(frozen=True)
class BeamSearch:
    links: LinkPredictor
    boxes: BoxFit
    blend: Layers
    conditions: Mapping[int, Condition] = field(default_factory=dict)  # by node, for queries of one shape

    def answers(self, queries: Queries, top: int, minimum: float = 0, allowed: Ids | None = None) -> Answers:
        """The stored answers, and predicted ones that include the best `top` from `minimum` up, as far as is known.

        `allowed` ascends. No confidence depends on it, on `top` or on `minimum`.
        """
        everyone = self.links.graph.entities if allowed is None else len(allowed)
        wanted, pending, parts = min(top + top // 4, everyone), np.arange(len(queries)), []
        k = max(SHORTLIST, 0 if minimum else wanted, everyone * (everyone <= FEW and len(queries) < GLANCE))
        hope = HOPE * minimum * (len(queries) >= GLANCE and allowed is None)
        progress = None
        while True:
            reached = self.reach(queries[pending], k, allowed, hope=hope, progress=progress)
            found = self._blended(queries[pending], reached, allowed)
            late = reached.rank >= k - k // 4
            likely = np.bincount(found.query, late * found.confidence, len(pending)) / (k // 4)
            enough = np.bincount(found.query, ~found.stored & (found.confidence > minimum), len(pending)) >= top
            crowded = (likely > CROWDED) & (k < CROWD)
            if crowded.any():
                best = rank_in_group(found.query, np.where(found.stored, 0, found.confidence)) < top
                crowded &= np.bincount(found.query, late & best, len(pending)) >= min(LATE, top)
                crowded &= np.bincount(found.query, ~found.stored & (found.confidence >= SURE), len(pending)) < top
            more = ~enough & (likely >= minimum / 4) | crowded
            more &= k < everyone and bool(k < GROWTH * max(wanted, CROWD))
            found = taken(found, ~more[found.query] & (found.confidence > 0))
            parts.append(found._replace(query=pending[found.query]))
            if not more.any():
                return stacked(parts)
            pending, k = pending[more], GROWTH * k
            progress = reached.progress.of_queries(more, self.links.graph.entities)

    def scorer(self, queries: Queries, minimum: float = 0) -> torch.Tensor:
        """[queries, entities] log-confidences for measuring, where models that score every entity are compared.

        With a `minimum`, lower ones may be left out, which is far quicker.
        """
        found = self.answers(queries, CROWD if minimum else MEASURED, minimum)
        scores = np.full((len(queries), self.links.graph.entities), -np.inf)
        scores[found.query, found.entity] = np.log(found.confidence)
        likely = np.bincount(found.query, ~found.stored & (found.confidence > CROWDED), len(queries))
        if not minimum and queries.shape == ONE_HOP and len(crowded := np.flatnonzero(likely > MEASURED / 2)):
            found = self.answers(queries[crowded], CROWD)
            scores[crowded[found.query], found.entity] = np.log(found.confidence)
        return torch.from_numpy(scores)

    def intersecting(self, query: Queries) -> Ids:
        """The entities whose boxes meet one query's. It takes a pass over them all."""
        return np.flatnonzero(self.boxes.intersects(query) & self.links.present)

    def stored(self, queries: Queries) -> Ids:
        """The entities that stored facts make an answer of any of these queries."""
        return stored_answers(self.links.graph, queries, follow=self.links.stored)[1]

    def reach(
        self,
        queries: Queries,
        k: int,
        allowed: Ids | None = None,
        node: int = 0,
        hope: float = 0,
        progress: Progress | None = None,
    ) -> Reached:
        """The bindings of a node. Each edge into it, of each query, is one *lane*, and all lanes go in one batch.

        A query is scored no further if the first of its shortlist do not add up to `hope`.
        """
        behind, count, entities = children(queries.shape, node), len(queries), self.links.graph.entities
        relations = queries.relations[:, [child - 1 for child in behind]].T.ravel()
        sources = (
            progress.sources if progress else stacked([self._sources(queries, *each) for each in enumerate(behind)])
        )
        followed, beam = self._follow(sources, relations), self._beam(sources, relations)
        box = None if queries.shape == ONE_HOP or (node and len(behind) == 1) else self.boxes.encode(queries, node)
        offsets = count * entities * np.arange(len(behind))[:, None]

        if allowed is not None and len(allowed) <= k:
            proposed, pool = taken(followed, slice(0)), (entities * np.arange(count)[:, None] + allowed).ravel()
        else:
            proposers = taken(beam, beam.wanting | (beam.rank < min(k // SCORED_PER_PROPOSER, LEADING)))
            proposed = self._propose(proposers, SHORTLIST if len(behind) > 1 else INNER_PROPOSED if node else k)
            pool = self._pool(queries, np.concatenate([followed.key, proposed.key]), box, k, allowed, node)
        if node in self.conditions:
            pool = pool[self.conditions[node].passes(pool % entities)]
        if box and not node and (allowed is not None or node in self.conditions):
            # The blend compares each answer with all the settled ones, whether they are wanted or not.
            others = ascending(followed.key[followed.key < count * entities])
            pool = ascending(np.concatenate([pool, others[followed.at(others + offsets)[..., SETTLED].all(0)]]))

        query, values = pool // entities, followed.at(lanes := pool + offsets)
        order = np.log(proposed.at(lanes, values)[..., PROBABILITY] + UNPROPOSED * (len(behind) > 1) + 1e-9).sum(0)
        if box:
            order += BOX_WEIGHT * self.boxes.fit(box, query, pool % entities)
        if node:
            start, stop = self.links.graph.ranges(pool % entities, queries.relations[query, node - 1])
            order += np.log(stop - start + DEAD_END)
        settled = values[..., SETTLED].all(0)
        rank = np.where(settled, -1, rank_in_group(query, np.where(settled, -np.inf, order)))

        kept = rank < (max(k, FOLLOWED) if node else k)
        pool, query, rank, lanes, values = pool[kept], query[kept], rank[kept], lanes[:, kept], values[:, kept]
        open_ = (rank >= 0) & (rank < k) & (values[..., SETTLED] == 0)
        if progress:
            done = np.isin(lanes, progress.scored.key)
            values[done], open_[done] = progress.scored.at(lanes[done]), False
        if hope:
            values = self._guess(beam, lanes[open_ & (rank < GLANCE)]).at(lanes, values)
            seen = np.bincount(query, (rank >= 0) * values[..., PROBABILITY].prod(0), count)
            open_ &= (rank >= GLANCE) & (seen >= hope)[query]
        values = self._guess(beam, lanes[open_]).at(lanes, values)
        scored = Bindings(lanes[open_], values[open_])
        progress = Progress(sources, stacked([progress.scored, scored]) if progress else scored)
        return Reached(Bindings(pool, reduce(both, values)), rank, box, progress)

    def _sources(self, queries: Queries, branch: int, node: int) -> Bindings:
        """The bindings of a node, as the start of one branch of each query."""
        entities = self.links.graph.entities
        if node in queries.shape:
            condition = self.conditions.get(node)
            found = self.reach(queries, INNER_SHORTLIST, condition.allowed if condition else None, node).bindings
            found = taken(found, found.values[:, PROBABILITY] > 0)
            if condition:
                found = found._replace(values=doubted(found.values, condition.chances(found.key % entities)))
        else:
            anchors = np.arange(len(queries)) * entities + queries.anchors[:, node]
            found = Bindings(anchors, np.tile(STORED_FACT, (len(queries), 1)))
        return found._replace(key=found.key + branch * len(queries) * entities)

    def _follow(self, sources: Bindings, relations: Ids) -> Bindings:
        """What stored and entailed facts lead to."""
        entities, ways = self.links.graph.entities, list[Bindings]()
        lane, source = np.divmod(sources.key, entities)
        for follow, fact in ((self.links.stored, STORED_FACT), (self.links.entailed, ENTAILED_FACT)):
            step, reached = follow(source, relations[lane])
            if len(step) or not ways:
                ways.append(Bindings(lane[step] * entities + reached, both(sources.values, fact)[step]))
        return stacked(ways)

    def _beam(self, sources: Bindings, relations: Ids) -> Beam:
        """The bindings that most likely lack a fact."""
        lane, source = np.divmod(sources.key, self.links.graph.entities)
        relation = relations[lane]
        chance = sources.values[:, PROBABILITY] * self.links.gaps(source, relation)
        if (lane[1:] > lane[:-1]).all():
            return Beam(lane, source, relation, sources.values, chance, np.zeros_like(lane), np.zeros(len(lane), bool))
        rank, best = rank_in_group(lane, chance), np.zeros(len(relations))
        best[lane[rank == 0]] = chance[rank == 0]
        wanting = (rank < LEADING) & (chance >= LIKELY_GAP)
        wanting[wanting] = np.equal(*self.links.graph.ranges(source[wanting], relation[wanting]))
        beam = Beam(lane, source, relation, sources.values, chance, rank, wanting)
        return taken(beam, (rank < BEAM) & (chance >= BEAM_DEPTH * best[lane]))

    def _propose(self, beam: Beam, k: int) -> Bindings:
        """The candidates of the beam's questions, with a rough chance for each."""
        question, entity, promise = self.links.candidates(beam.source, beam.relation, k)
        promise = promise * beam.chance[question]
        return Bindings(beam.lane[question] * self.links.graph.entities + entity, promise[:, None] * GUESSED_FACT)

    def _pool(self, queries: Queries, proposed: Ids, box: Codes | None, k: int, allowed: Ids | None, node: int) -> Ids:
        """The keys to choose a shortlist from: what any lane proposes, and what lies nearest to the query's box."""
        entities, starts = self.links.graph.entities, np.arange(len(queries))[:, None] * self.links.graph.entities
        pool = ascending(proposed % (len(queries) * entities))
        if allowed is not None:
            pool = pool[np.isin(pool % entities, allowed)]
        elif not box or (not node and len(pool) >= 2 * k * len(queries)):
            return pool
        nearest = self.boxes.nearest(box or self.boxes.encode(queries, node), 3 * k, allowed)[0]
        return ascending(np.concatenate([pool, (starts + nearest)[nearest != NOBODY]]))

    def _guess(self, beam: Beam, targets: Ids) -> Bindings:
        """The ways by one predicted fact from the beam to these keys, which ascend."""
        entities = self.links.graph.entities
        step, place = spans(*targets.searchsorted((beam.lane + np.arange(2)[:, None]) * entities))
        entity = targets[place] % entities
        facts = undirected(beam.source[step], beam.relation[step], entity)
        tried = ~self.links.is_stored(facts)
        if beam.rank.max(initial=0) >= WAYS:
            promise = np.log(beam.chance)[step] + self.boxes.log_votes(beam.source, beam.relation, step, entity)
            tried &= beam.wanting[step] | (rank_in_group(place, np.where(tried, promise, -np.inf)) < WAYS)
        confidence = self.links.confidence(facts[tried])
        confidence[confidence == ENTAILED] = 0  # It has been followed already.
        return Bindings(targets[place[tried]], both(beam.values[step[tried]], confidence[:, None] * GUESSED_FACT))

    def _blended(self, queries: Queries, reached: Reached, allowed: Ids | None) -> Answers:
        key, values = reached.bindings
        query, entity = np.divmod(key, self.links.graph.entities)
        confidence, stored = values[:, PROBABILITY].copy(), values[:, STORED] > 0
        if reached.box and (rows := (reached.rank >= 0) & (confidence > 0)).any():
            inputs = blend.inputs(queries, self.boxes, reached.box, reached.bindings, rows, self.links.degrees)
            confidence[rows] = blend.confidence(self.blend, inputs)
        confidence = np.where(stored, confidence, np.minimum(confidence, ENTAILED))
        if allowed is not None and reached.box:
            confidence *= np.isin(entity, allowed)
        if condition := self.conditions.get(0):
            confidence *= (passes := condition.passes(entity))
            confidence[passes] *= condition.chances(entity[passes])
        return Answers(query, entity, confidence, stored)
