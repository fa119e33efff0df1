"""Predicts single facts: the boxes and the graph's evidence propose candidates, and the ranker weighs them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from boxql.embed.boxes.geometry import Boxes, entity_factors, query_factors, stretches
from boxql.embed.boxes.model import BoxModel, Factors
from boxql.embed.evidence import gather as evidence
from boxql.embed.evidence.buffer import REASONS
from boxql.embed.evidence.gather import Evidence
from boxql.embed.graph import Graph, Ids
from boxql.embed.predict.ranker import Features, Ranker
from boxql.embed.queries import Queries

BEST_BOXES = 80
# The log-probability of what cannot be an answer. It is finite so that sums stay free of NaN.
NEVER = -1e4
# Log-probabilities are cut here before the ranker sees them.
FLOOR = -25.0


def link_ranker(relations: int) -> Ranker:
    return Ranker(relations, evidence.OF_QUESTION + 6, 2 * evidence.OF_CANDIDATE + 11, width=96)


def normalize(scores: Tensor) -> Tensor:
    """Turns scores into a log-softmax in place, and returns what it subtracted."""
    top = scores.amax(1, keepdim=True).clamp(min=NEVER / 2)
    total = scores.sub_(top).clamp(min=-80).exp_().sum(1, keepdim=True).clamp(min=1).log()
    scores.sub_(total)
    return (top + total)[:, 0]


@dataclass(frozen=True)
class Guesses:
    """What the boxes alone make of a batch of one-hop questions."""

    sources: Ids
    relations: Ids
    boxes: Boxes
    log_p: Tensor  # [questions, entities] a softmax over the entities that could be predicted; NEVER for the others
    log_mass: Tensor  # [questions] the share that those entities have of the softmax over all
    stored: Tensor  # [questions] the number of stored answers
    typical: Tensor  # [questions, dimensions] their mean direction

    def take(self, rows: Tensor) -> "Guesses":
        asked = self.sources[rows.numpy()], self.relations[rows.numpy()]
        found = (part[rows] for part in (self.log_p, self.log_mass, self.stored, self.typical))
        return Guesses(*asked, self.boxes.take(rows), *found)


class Links:
    def __init__(self, model: BoxModel, factors: Factors, evidence: Evidence, memorised: Graph | None = None) -> None:
        self.model, self.factors, self.evidence, self.graph = model, factors, evidence, evidence.graph
        self.memorised = memorised
        self.degrees = self.graph.degrees
        self.absent = torch.tensor(np.flatnonzero(self.degrees == 0))
        relations, sizes = self.graph.slots()[1], np.diff(self.graph.first_edge)
        self.facts = np.bincount(relations, sizes, self.graph.relations).astype(np.int64)
        slots = np.bincount(relations, minlength=self.graph.relations)
        self._sizes = torch.tensor(np.c_[self.facts, slots, slots[np.arange(len(slots)) ^ 1]]).log1p().float()
        # The most answers that any question of each relation has, and how many have that many.
        self._widest = np.ones(self.graph.relations, np.int64)
        np.maximum.at(self._widest, relations, sizes)
        self._full = np.bincount(relations[sizes == self._widest[relations]], minlength=self.graph.relations)

    def room(self, guesses: Guesses) -> Tensor:
        """The most answers that each question can lack. The more questions stop at its number, the fewer."""
        widest = self._widest[guesses.relations]
        sharing = np.where(guesses.stored.numpy() == widest, self._full[guesses.relations], 1)
        return torch.from_numpy(widest / sharing).float()

    def scores(self, boxes: Boxes) -> Tensor:
        return self.model.scores(boxes, self.factors).index_fill_(1, self.absent, NEVER)

    def guess(self, sources: Ids, relations: Ids) -> Guesses:
        boxes = self.model.encode(Queries.one_hop(sources, relations))
        scores = self.scores(boxes)
        own = np.flatnonzero(~self.graph.loops[relations])
        scores.numpy()[own, sources[own]] = NEVER
        asked, stored = map(torch.from_numpy, self.graph.follow(sources, relations))
        stored_scores = scores[asked, stored]
        scores[asked, stored] = NEVER
        if self.memorised is not None:
            scores.numpy()[self.memorised.follow(sources, relations)] = NEVER
        odds = (stored_scores - normalize(scores)[asked]).clamp(max=30).exp()
        log_mass = -torch.zeros(len(sources)).index_add_(0, asked, odds).log1p()
        counts = torch.bincount(asked, minlength=len(sources))
        offsets = counts.cumsum(0) - counts
        typical = functional.normalize(functional.embedding_bag(stored, self.model.centres.weight, offsets), dim=1)
        return Guesses(sources, relations, boxes, scores, log_mass, counts, typical)

    def shortlist(self, guesses: Guesses, extra: Tensor, depth: int = BEST_BOXES) -> tuple[Tensor, Features]:
        """Candidates [questions, n] and their features: by evidence, then `extra`, then the best boxes in order.

        A candidate may stand twice, and may be one whose `log_p` is NEVER. Its features do not depend on the others.
        """
        best_p, best = guesses.log_p.topk(min(depth, self.graph.entities))
        best_p = best_p[:, :BEST_BOXES]
        listed, of_candidate, of_question = map(
            torch.from_numpy,
            self.evidence.gather(guesses.sources, guesses.relations, torch.cat([extra, best], 1).numpy()),
        )
        candidates = torch.where(listed < 0, best[:, :1], listed)
        of_candidate = torch.where(listed[..., None] < 0, of_candidate[:, -best.shape[1], None], of_candidate)
        model, relations = self.model, torch.from_numpy(guesses.relations)
        answer, source = model.boxes(candidates), model.boxes(torch.from_numpy(guesses.sources)[:, None])
        query = Boxes(guesses.boxes.centre[:, None], guesses.boxes.log_offset[:, None])
        log_p = guesses.log_p.gather(1, candidates)
        base, length = log_p.clamp(min=FLOOR), answer.centre.norm(dim=2) + 1e-6
        directions = torch.stack([guesses.typical, functional.normalize(source.centre[:, 0], dim=1)], 2)
        of_boxes = [
            base,
            base.exp(),
            torch.searchsorted(-best_p, -log_p).log1p(),
            model.biases(candidates)[..., 0],
            (log_p + guesses.log_mass[:, None]).clamp(min=FLOOR),
            *self._from_the_other_end(guesses, answer),
            stretches(query, answer).amax(2).clamp(0, 10),
            *(answer.centre @ directions / length[..., None]).unbind(2),
        ]
        summary = torch.stack([best_p[:, 0], best_p[:, -1], guesses.log_mass], 1).clamp(min=FLOOR)
        return candidates, Features(
            relation=relations,
            question=torch.cat([_log(of_question), summary, self._sizes[relations]], 1),
            candidate=torch.cat([_log(of_candidate), of_candidate.clamp(max=1), torch.stack(of_boxes, 2)], 2),
            base=base,
        )

    def _from_the_other_end(self, guesses: Guesses, candidates: Boxes) -> list[Tensor]:
        """How well the source answers each candidate's inverse question: alone, and against its commonest answers.

        Without rivals, an entity that lacks its class would seem to belong to every large one.
        """
        rivals = np.c_[guesses.sources, self.evidence.habits.commonest[guesses.relations]]
        barred = (rivals < 0) | (rivals == rivals[:, :1]) & (np.arange(rivals.shape[1]) > 0)
        entities = torch.from_numpy(rivals.clip(min=0))
        back = self.model.hop(candidates, torch.from_numpy(guesses.relations)[:, None] ^ 1)
        near = query_factors(back) @ entity_factors(self.model.boxes(entities)).mT
        biases = self.model.biases(entities).mT + NEVER * torch.from_numpy(barred)[:, None]
        share = (near + biases).log_softmax(2)[..., 0].clamp(min=FLOOR)
        return [(-near[..., 0]).clamp(min=0).log1p(), share, share.exp()]


def supported(features: Features) -> Tensor:
    """Whether some rule, with or without a constant, speaks for each candidate."""
    return features.candidate[..., [evidence.OF_CANDIDATE + column for column in REASONS]].amax(2) > 0


def _log(values: Tensor) -> Tensor:
    return (values + 1e-3).log()
