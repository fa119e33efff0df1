"""Search over a query DAG: stored facts are followed at probability 1, and only the gaps are predicted."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from boxql.embed.box_model import DEEPEST
from boxql.embed.links import BEST_BOXES, FLOOR, NEVER, Guesses, Links, normalize, supported
from boxql.embed.queries import ONE_HOP, Queries, children, height
from boxql.embed.ranker import Features, Ranker

# From a variable: how many bindings new facts are predicted from, and how far below the best they may lie.
BEAM, BEAM_DEPTH = 8, 0.05
# How many predicted bindings have their stored facts followed. Stored bindings always have.
FOLLOWED = 256
# Where branches meet, this many likely entities get the ranker's attention in every branch.
FOCUS = 48
# Past the candidates, odds fall with the boxes' probability to this power.
TAIL_SLOPE = 0.9
SUREST = 0.995


def blend_ranker() -> Ranker:
    return Ranker(2 * DEEPEST, of_question=9, of_candidate=8, width=32)


def probability(logit: Tensor, gain: float) -> Tensor:
    """The probability that an unstored fact is true, from the log-odds that it was held out.

    The ranker saw truly missing facts as false ones. If a share m of all true facts is missing and a share f of the
    stored ones was held out, the probability is its odds times the gain m / ((1 - m) f). That is bent to stay below 1.
    """
    odds = (logit.clamp(max=15) + math.log(gain)).exp()
    return odds * (1 + odds.square().square()).rsqrt().sqrt() * (SUREST - 0.02 * torch.sigmoid(-logit / 3))


@dataclass(frozen=True)
class Reach:
    """What the search knows of one variable. Both are [queries, entities]."""

    log_p: Tensor  # 0 for stored bindings, and -inf for impossible ones
    supported: Tensor  # whether stored facts lead to the entity, by a rule or from a binding

    @property
    def stored(self) -> Tensor:
        return self.log_p == 0


@dataclass(frozen=True)
class Message:
    """One edge, before its candidates are ranked."""

    followed: Tensor  # [queries, entities] log of the chance that no stored edge brings the entity
    asked: Tensor  # [beam] which query each guess belongs to
    weight: Tensor  # [beam] the probability of its source
    guesses: Guesses

    def rough(self) -> Tensor:
        guessed = self.guesses.log_p.clamp(min=-60).exp_().mul_(self.weight[:, None] / 4)
        return (-self.followed.expm1()).index_add_(0, self.asked, guessed).add_(1e-30).log_()


@dataclass(frozen=True)
class Search:
    links: Links
    ranker: Ranker
    blend: Ranker
    gain: float

    def answers(self, queries: Queries, focus: Tensor | None = None) -> Reach:
        """The confidence of every entity. Those in `focus` [queries, n] are ranked even if nothing proposes them."""
        reach = self.reach(queries, 0, focus)
        if queries.shape == ONE_HOP:
            return reach
        _, features = self.whole_query(queries, reach)
        log_p = probability(_squeezed(self.blend(features)), self.gain).log_()
        return Reach(torch.where(reach.stored | reach.log_p.isinf(), reach.log_p, log_p), reach.supported)

    def whole_query(self, queries: Queries, reach: Reach) -> tuple[Tensor, Features]:
        """Sets the search beside the R-GCN's box for the whole query. Returns a mix of both, and all features."""
        stored, model = reach.stored, self.links.model
        box = self.links.scores(model.encode(queries))
        all_boxes = box.logsumexp(1)
        unstored = normalize(box.masked_fill_(stored, NEVER)) - all_boxes
        searched = reach.log_p.clamp(min=-200).masked_fill_(stored, -200)
        p, near, box_near = searched.clamp(min=-60).exp_(), searched.clamp(min=FLOOR), box.clamp(min=FLOOR)
        best = near.amax(1, keepdim=True)
        of_candidate = [
            near,
            near - best,
            p,
            (1 - p).log_(),
            box_near,
            (box + unstored[:, None]).clamp_(min=FLOOR),
            model.biases.weight.T.expand_as(p),
            reach.supported,
        ]
        shape = [height(queries.shape), queries.shape.count(0), len(queries.shape)]
        of_question = [
            *torch.tensor(shape).clamp(max=DEEPEST)[:, None].expand(-1, len(queries)),
            stored.sum(1).log1p(),
            (p.sum(1) + 1e-6).log(),
            best[:, 0],
            box_near.amax(1),
            unstored.clamp(min=FLOOR),
            reach.supported.sum(1).log1p(),
        ]
        mix = 0.8 * searched + 0.2 * box
        kind = model.kinds(queries) - self.links.graph.relations
        return mix, Features(
            kind, torch.stack(of_question, 1), torch.stack(of_candidate).permute(1, 2, 0), _squeezed(mix)
        )

    def reach(self, queries: Queries, node: int = 0, focus: Tensor | None = None) -> Reach:
        messages = [self._message(queries, child) for child in children(queries.shape, node)]
        if focus is None:
            focus = torch.empty(len(queries), 0, dtype=torch.int64)
        if len(messages) > 1:
            followed = torch.stack([message.followed.isinf() for message in messages]).all(0)
            rough = torch.stack([message.rough() for message in messages]).sum(0).masked_fill_(followed, NEVER)
            focus = torch.cat([focus, rough.topk(min(FOCUS, rough.shape[1]), sorted=False).indices], 1)
        first, *others = (self._deliver(message, focus) for message in messages)
        for other in others:
            first.log_p.add_(other.log_p)
            first.supported.logical_or_(other.supported)
        return first

    def _message(self, queries: Queries, node: int) -> Message:
        graph, relations = self.links.graph, queries.relations[:, node - 1]
        if node in queries.shape:
            log_p = self.reach(queries, node).log_p
            best, entity = log_p.topk(min(FOLLOWED, graph.entities))
            asked, sources = (log_p >= best[:, -1:].clamp(min=-60)).nonzero().unbind(1)
            weight = log_p[asked, sources].exp()
            beam = (best[:, :BEAM] >= best[:, :1] + math.log(BEAM_DEPTH)).nonzero().unbind(1)
            beam_asked, beam_sources, beam_weight = beam[0], entity[beam], best[beam].exp()
        else:
            asked = beam_asked = torch.arange(len(queries))
            sources = beam_sources = torch.from_numpy(queries.anchors[:, node].copy())
            weight = beam_weight = torch.ones(len(queries))
        step, reached = map(torch.from_numpy, graph.follow(sources.numpy(), relations[asked.numpy()]))
        followed = torch.zeros(len(queries) * graph.entities)
        followed.index_add_(0, asked[step] * graph.entities + reached, (-weight).log1p()[step])
        guesses = self.links.guess(beam_sources.numpy(), relations[beam_asked.numpy()])
        return Message(followed.view(len(queries), -1), beam_asked, beam_weight, guesses)

    def _deliver(self, message: Message, focus: Tensor) -> Reach:
        """Joins the ways to each entity by noisy-or."""
        log_p, asked = message.guesses.log_p, message.asked
        candidates, features = self.links.shortlist(message.guesses, focus[asked])
        ranked = probability(self.ranker(features), self.gain)
        # The tail goes on from the last of the best boxes that the ranker saw.
        last = slice(-max(min(BEST_BOXES, log_p.shape[1]) // 4, 1), None)
        level = (ranked[:, last].log() - TAIL_SLOPE * features.base[:, last]).median(1, keepdim=True).values
        p = (
            _squeezed((TAIL_SLOPE * log_p).add_(level))
            .clamp_(-80, -3)
            .exp_()
            .scatter_(1, candidates, ranked.clamp(min=1e-30))
        )
        p.masked_fill_(log_p < NEVER / 4, 0).mul_(-message.weight[:, None])
        supports = message.followed < 0
        row, column = supported(features).nonzero().unbind(1)
        supports[asked[row], candidates[row, column]] = True
        missed = message.followed.index_add(0, asked, p.log1p_())
        return Reach(missed.expm1().neg_().clamp_(max=SUREST).log_().masked_fill_(missed.isinf(), 0), supports)


def _squeezed(log_p: Tensor) -> Tensor:
    """Keeps the order of tiny probabilities, and keeps them within the range of a float."""
    return torch.maximum(log_p, (log_p + 30) / 20 - 30)
