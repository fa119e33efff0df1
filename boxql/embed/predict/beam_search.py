"""Search over a query DAG: stored facts are followed at probability 1, and only the gaps are predicted."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boxql.embed.boxes.model import DEEPEST
from boxql.embed.evidence.statistics import LACKING_PER_STORED, chance_of_a_gap
from boxql.embed.graph import Floats, Ids
from boxql.embed.predict.features import BEST_BOXES, FLOOR, NEVER, Guesses, Links, normalize, supported
from boxql.embed.predict.ranker import Features, Ranker
from boxql.embed.queries import ONE_HOP, Queries, Shape, children, height

# From a variable: how many bindings new facts are predicted from, and how far below the best they may lie.
BEAM, BEAM_DEPTH = 3, 0.2
# It widens to this many for bindings that are this likely to lack a fact.
WIDE_BEAM, LIKELY_GAP = 8, 0.5
# How many predicted bindings have their stored facts followed. Stored bindings always have.
FOLLOWED = 256
# Where branches meet, at least this many likely entities get the ranker's attention in every branch.
FOCUS = 48
# While further entities are this likely, a query has many answers to find, and up to this many are ranked.
CROWDED, CROWD = 0.04, 1000
# Before ranking, any question is taken to lack at least this many answers.
LACKING = 1 / 4
# Past the candidates, odds fall with the boxes' probability to this power.
TAIL_SLOPE = 0.9
SUREST = 0.995
# The blend is ranked for this many entities, and for all that the search gives more than this probability.
BLENDED, NEGLIGIBLE = 256, 1e-3
# The others keep their order, and get this log-factor.
TAIL_DROP = -2.0


def blend_ranker() -> Ranker:
    return Ranker(2 * DEEPEST, of_question=9, of_candidate=8, width=32)


def probability(logit: Tensor) -> Tensor:
    """It stays below SUREST, and keeps the order of the surest."""
    return torch.sigmoid(logit) * (SUREST - 0.02 * torch.sigmoid(-logit / 4))


@dataclass(frozen=True)
class Reach:
    """What the search knows of one variable. Both are [queries, entities]."""

    log_p: Tensor  # 0 for stored bindings, and -inf for impossible ones
    supported: Tensor  # whether stored facts lead to the entity, by a rule or from a binding

    @cached_property
    def stored(self) -> Tensor:
        return self.log_p == 0


class Sources(NamedTuple):
    """Bindings that edges start from. Each edge of each query is one *lane*."""

    lane: Ids
    entity: Ids
    weight: Floats  # the probability of the binding


@dataclass(frozen=True)
class Messages:
    """The edges into one variable, before their candidates are ranked."""

    followed: Tensor  # [lanes, entities] log of the chance that no stored edge brings the entity
    lane: Tensor  # [guesses]
    weight: Tensor  # [guesses] the probability of each one's source
    guesses: Guesses

    def rough(self) -> Tensor:
        lacking = self.weight * (LACKING + LACKING_PER_STORED * self.guesses.stored)
        guessed = self.guesses.log_p.clamp(min=-60).exp_().mul_(lacking[:, None]).clamp_(max=0.5)
        return (-self.followed.expm1()).index_add_(0, self.lane, guessed).add_(1e-30).log_()


@dataclass(frozen=True)
class Blend:
    """The search beside the R-GCN's box for the whole query."""

    kind: Tensor  # [queries]
    searched: Tensor  # [queries, entities] log-probabilities by the search, of the entities that are not stored
    box: Tensor  # [queries, entities] their log-softmax by the box
    unstored: Tensor  # [queries] the log of their share in the softmax over all
    reach: Reach
    biases: Tensor  # [entities]
    shape: Shape

    @cached_property
    def mix(self) -> Tensor:
        return self.searched.lerp(self.box, 0.2)

    def features(self, candidates: Tensor) -> Features:
        searched, box = self.searched.gather(1, candidates), self.box.gather(1, candidates)
        p, near, best = searched.exp(), searched.clamp(min=FLOOR), self.searched.amax(1).clamp(min=FLOOR)
        of_candidate = [
            near,
            near - best[:, None],
            p,
            (1 - p).log_(),
            box.clamp(min=FLOOR),
            (box + self.unstored[:, None]).clamp_(min=FLOOR),
            self.biases[candidates],
            self.reach.supported.gather(1, candidates),
        ]
        size = torch.tensor([height(self.shape), self.shape.count(0), len(self.shape)]).clamp(max=DEEPEST)
        of_question = [
            *size[:, None].expand(-1, len(candidates)),
            self.reach.stored.count_nonzero(1).log1p(),
            (self.searched.clamp(min=-60).exp_().sum(1) + 1e-6).log(),
            best,
            self.box.amax(1).clamp(min=FLOOR),
            self.unstored.clamp(min=FLOOR),
            self.reach.supported.count_nonzero(1).log1p(),
        ]
        base = _squeezed(self.mix.gather(1, candidates))
        return Features(self.kind, torch.stack(of_question, 1), torch.stack(of_candidate, 2), base)


@dataclass(frozen=True)
class Search:
    links: Links
    ranker: Ranker
    blend: Ranker

    def answers(self, queries: Queries, focus: Tensor | None = None) -> Reach:
        """The confidence of every entity. Those in `focus` [queries, n] are ranked even if nothing proposes them."""
        reach = self.reach(queries, 0, focus)
        if queries.shape == ONE_HOP:
            return reach
        whole = self.whole_query(queries, reach)
        notable = whole.searched > math.log(NEGLIGIBLE)
        candidates = _best(whole.mix.masked_fill(notable, 0), notable.count_nonzero(1).add_(BLENDED))
        ranked = probability(self.blend(whole.features(candidates))).log_()
        log_p = _squeezed(whole.mix + TAIL_DROP).scatter_(1, candidates, ranked)
        return Reach(torch.where(reach.stored | reach.log_p.isinf(), reach.log_p, log_p), reach.supported)

    def whole_query(self, queries: Queries, reach: Reach) -> Blend:
        model = self.links.model
        box = self.links.scores(model.encode(queries))
        all_boxes = box.logsumexp(1)
        unstored = normalize(box.masked_fill_(reach.stored, NEVER)) - all_boxes
        searched = reach.log_p.clamp(min=-200).masked_fill_(reach.stored, -200)
        kind = model.kinds(queries) - self.links.graph.relations
        return Blend(kind, searched, box, unstored, reach, model.biases.weight[:, 0], queries.shape)

    def reach(self, queries: Queries, node: int = 0, focus: Tensor | None = None) -> Reach:
        behind = children(queries.shape, node)
        messages, by_edge = self._messages(queries, behind), (len(behind), len(queries), -1)
        if focus is None:
            focus = torch.empty(len(queries), 0, dtype=torch.int64)
        if len(behind) == 1:
            return self._deliver(messages, focus[messages.lane], deepen=True)
        followed = messages.followed.view(by_edge).amax(0).isinf()
        rough = messages.rough().view(by_edge).sum(0).masked_fill_(followed, NEVER)
        counts = (rough > math.log(CROWDED)).count_nonzero(1).clamp_(FOCUS, CROWD)
        focus = torch.cat([focus, _best(rough, counts)], 1)
        lanes = self._deliver(messages, focus[messages.lane % len(queries)], deepen=False)
        return Reach(lanes.log_p.view(by_edge).sum(0), lanes.supported.view(by_edge).amax(0))

    def _sources(self, queries: Queries, node: int, lanes: Ids) -> tuple[Sources, Sources]:
        """The bindings whose stored facts are followed, and the beam: those that most likely lack a fact."""
        if node not in queries.shape:
            anchors = Sources(lanes, queries.anchors[:, node], np.ones(len(queries), np.float32))
            return anchors, anchors
        log_p = self.reach(queries, node).log_p
        best, entity = (part.numpy() for part in log_p.topk(min(FOLLOWED, log_p.shape[1])))
        followed = (log_p.numpy() >= best[:, -1:].clip(min=-60)).nonzero()
        relations, had = queries.relations[:, [node - 1]], queries.relations[:, [queries.shape.index(node)]] ^ 1
        gaps = chance_of_a_gap(self.links.graph, self.links.evidence.habits, entity, relations, had)
        beam = _beam(np.exp(best) * gaps)
        return (
            Sources(lanes[followed[0]], followed[1], np.exp(log_p.numpy()[followed])),
            Sources(lanes[beam[0]], entity[beam], np.exp(best[beam])),
        )

    def _messages(self, queries: Queries, nodes: list[int]) -> Messages:
        """All edges into a variable are scored in one batch."""
        graph, relations = self.links.graph, queries.relations[:, [node - 1 for node in nodes]].T.ravel()
        lanes = np.arange(len(relations)).reshape(len(nodes), -1)
        parts = zip(*map(partial(self._sources, queries), nodes, lanes), strict=True)
        stored, beam = (Sources(*map(np.concatenate, zip(*part, strict=True))) for part in parts)
        step, reached = graph.follow(stored.entity, relations[stored.lane])
        cells, weights = map(torch.from_numpy, (stored.lane[step] * graph.entities + reached, stored.weight[step]))
        followed = torch.zeros(lanes.size * graph.entities).index_add_(0, cells, (-weights).log1p_())
        lane, weight = map(torch.from_numpy, (beam.lane, beam.weight))
        guesses = self.links.guess(beam.entity, relations[beam.lane])
        return Messages(followed.view(lanes.size, -1), lane, weight, guesses)

    def _deliver(self, messages: Messages, focus: Tensor, *, deepen: bool) -> Reach:
        """For each lane, joins the ways to each entity by noisy-or. With `deepen`, crowded questions rank more."""
        guesses, lane, weight = messages.guesses, messages.lane, messages.weight
        p, supports, last = self._rank(guesses, focus, BEST_BOXES)
        if deepen and len(crowded := (last * weight > CROWDED).nonzero()[:, 0]):
            p[crowded], supports[crowded], _ = self._rank(guesses.take(crowded), focus[crowded], CROWD)
        room = self.links.room(guesses).div_(p.sum(1)).clamp_(max=1)
        supports = (messages.followed < 0).byte().index_add_(0, lane, supports.byte()).bool()  # bytes add faster
        missed = messages.followed.index_add_(0, lane, p.mul_((-weight * room)[:, None]).log1p_())
        return Reach(missed.expm1().neg_().clamp_(max=SUREST).log_().masked_fill_(missed.isinf(), 0), supports)

    def _rank(self, guesses: Guesses, focus: Tensor, depth: int) -> tuple[Tensor, Tensor, Tensor]:
        """Each entity's probability, whether a rule supports it, and the probability at the end of the best boxes."""
        log_p = guesses.log_p
        candidates, features = self.links.shortlist(guesses, focus, depth)
        ranked = probability(self.ranker(features)).clamp_(min=1e-30)
        # The tail goes on from the last of the best boxes that the ranker saw.
        last = slice(-max(min(depth, log_p.shape[1]) // 4, 1), None)
        level = (ranked[:, last].log() - TAIL_SLOPE * features.base[:, last]).median(1, keepdim=True).values
        p = _squeezed(level.add(log_p, alpha=TAIL_SLOPE)).clamp_(-80, -3).exp_()
        p.scatter_(1, candidates, ranked).mul_(log_p > NEVER / 4)
        supports = torch.zeros_like(p, dtype=torch.bool).scatter_(1, candidates, supported(features))
        return p, supports, ranked[:, last].mean(1)


def _beam(gaps: Floats) -> tuple[Ids, Ids]:
    """The row and the column of each binding that is kept."""
    order = np.argsort(-gaps, kind="stable")[:, :WIDE_BEAM]
    gaps, front = np.take_along_axis(gaps, order, 1), np.arange(order.shape[1]) < BEAM
    row, place = ((gaps >= LIKELY_GAP) | front & (gaps >= BEAM_DEPTH * gaps[:, :1])).nonzero()
    return row, order[row, place]


def _best(scores: Tensor, counts: Tensor) -> Tensor:
    """Each row's best `counts` columns, padded with its first. So what a query gets does not depend on its batch."""
    columns = scores.topk(min(int(counts.max()), scores.shape[1])).indices
    return columns.where(torch.arange(columns.shape[1]) < counts[:, None], columns[:, :1])


def _squeezed(log_p: Tensor) -> Tensor:
    """Keeps the order of tiny probabilities, and keeps them within the range of a float."""
    return torch.maximum(log_p, (log_p + 30) / 20 - 30)
