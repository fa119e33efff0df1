"""What the rankers learn from: questions asked of the visible facts, labelled by the held-out ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor

from boxql.embed.evidence.gather import PROPOSED
from boxql.embed.graph import Floats, Graph, Ids, places, spans
from boxql.embed.predict.beam_search import Search
from boxql.embed.predict.features import BEST_BOXES, NEVER, Links
from boxql.embed.predict.ranker import Features, Labelled
from boxql.embed.queries import ONE_HOP, SHAPES, Queries, sample
from boxql.embed.ranks import chunks, stored_answers

Job = Callable[[], Labelled]

# Of each question, a lesson keeps this many held-out answers, draws from the tail, and candidates in all.
ANSWERS, TAIL, CANDIDATES = 8, 12, 64
# A question with many held-out answers is asked up to this many times, each with another sample of them.
REPEATS = 100
# How likely a question that suits nothing known of its entity is to be drawn, beside one that suits it.
UNSUITED = 0.003
# The share that is kept of the larger queries with nothing to find, since they teach less.
IDLE_KEPT = 0.25
QUERIES_PER_LESSON = 16


def link_lessons(links: Links, held: Graph, sources: Ids, relations: Ids, rng: np.random.Generator) -> list[Job]:
    """These questions, which have held-out answers, and half as many that stand for all other questions."""
    idle_sources, idle_relations, idle_weights = _idle_questions(links, held, len(sources) // 2 + 500, rng)
    counts = np.bincount(held.follow(sources, relations)[0], minlength=len(sources))
    repeats = (2 * counts // ANSWERS).clip(1, REPEATS)
    weights = np.r_[(1 / repeats).repeat(repeats), idle_weights * len(sources) / len(held.slot_key)]
    sources, relations = np.r_[sources.repeat(repeats), idle_sources], np.r_[relations.repeat(repeats), idle_relations]
    order = rng.permutation(len(weights))

    def lesson(rows: Ids, rng: np.random.Generator) -> Labelled:
        guesses = links.guess(sources[rows], relations[rows])
        answers = held.follow(sources[rows], relations[rows])
        return _label(guesses.log_p, partial(links.shortlist, guesses), *answers, weights[rows], rng)

    return [partial(lesson, order[rows], *rng.spawn(1)) for rows in chunks(len(order), held.entities)]


def query_lessons(search: Search, full: Graph, count: int, rng: np.random.Generator) -> list[Job]:
    """Queries of every shape, drawn from the visible facts alone, so that most have nothing to find."""
    graph = search.links.graph

    def lesson(queries: Queries, rng: np.random.Generator) -> Labelled:
        true, visible = (asked * graph.entities + x for asked, x in (stored_answers(g, queries) for g in (full, graph)))
        asked, answers = np.divmod(np.setdiff1d(true, visible, assume_unique=True), graph.entities)
        busy = np.bincount(asked, minlength=len(queries)) > 0
        rows = np.flatnonzero(busy | (rng.random(len(queries)) < IDLE_KEPT) | (np.arange(len(queries)) == 0))
        rows = rows[:QUERIES_PER_LESSON]
        reach = search.reach(queries[rows])
        whole = search.whole_query(queries[rows], reach)
        mix = whole.mix.masked_fill(reach.stored | reach.log_p.isinf(), NEVER)

        def shortlist(extra: Tensor) -> tuple[Tensor, Features]:
            searched = whole.searched.topk(min(PROPOSED, graph.entities)).indices
            searched = searched[:, torch.arange(PROPOSED) % searched.shape[1]]
            candidates = torch.cat([searched, extra, mix.topk(min(BEST_BOXES, graph.entities)).indices], 1)
            return candidates, whole.features(candidates)

        # A query with thousands of answers would otherwise drown the rest.
        weights = np.where(busy, 1, 1 / IDLE_KEPT) / np.sqrt(
            1 + np.bincount(visible // graph.entities, minlength=len(busy)) / 30
        )
        kept = np.isin(asked, rows)
        return _label(mix, shortlist, np.searchsorted(rows, asked[kept]), answers[kept], weights[rows], rng)

    shapes = islice(cycle(shape for shape in SHAPES.values() if shape != ONE_HOP), count)
    drawn = (sample(graph, shape, 3 * QUERIES_PER_LESSON, rng).queries for shape in shapes)
    return [partial(lesson, queries, *rng.spawn(1)) for queries in drawn if len(queries)]


def _idle_questions(links: Links, held: Graph, count: int, rng: np.random.Generator) -> tuple[Ids, Ids, Floats]:
    """Questions with no held-out answer, and how many each stands for. Plausible ones are drawn most."""
    graph, together = links.graph, links.evidence.habits.together
    suits = together + UNSUITED
    suits = suits + np.diag(suits.sum(0))
    suits = suits / suits.sum(0)  # a column is a distribution over the relations to ask about
    entity, own = graph.slots()
    slots = rng.integers(len(entity), size=count)
    sources, relations = entity[slots], np.empty(count, np.int64)
    for relation in np.unique(own[slots]):
        rows = np.flatnonzero(own[slots] == relation)
        relations[rows] = rng.choice(graph.relations, len(rows), p=suits[:, relation])
    asked, slot = spans(graph.first_slot[sources], graph.first_slot[sources + 1])
    draws = count / len(entity) * np.bincount(asked, suits[relations[asked], own[slot]])
    idle = ~np.isin(sources * graph.relations + relations, held.slot_key)
    return sources[idle], relations[idle], 1 / draws[idle]


def _label(
    log_p: Tensor,
    shortlist: Callable[[Tensor], tuple[Tensor, Features]],
    asked: Ids,
    answers: Ids,
    weights: Floats,
    rng: np.random.Generator,
) -> Labelled:
    """A weighted sample of all entities, so that the odds learned from it hold for any entity.

    It has three parts: the held-out answers, the false ones among the usual candidates, and draws from the rest.
    """
    questions, entities = log_p.shape
    rows = np.arange(questions)[:, None]
    count = np.bincount(asked, minlength=questions)[:, None]
    shown = np.zeros((questions, ANSWERS), np.int64)
    shuffled = np.argsort(asked + rng.random(len(asked)))
    shown[asked, places(asked) % ANSWERS] = answers[shuffled]
    mass = (log_p / 3).clamp_(min=-60).exp_()
    sums = mass.cumsum(1)
    tail = torch.searchsorted(sums, torch.from_numpy(rng.random((questions, TAIL), np.float32)) * sums[:, -1:])
    candidates, features = shortlist(torch.cat([torch.from_numpy(shown), tail], 1))

    place = np.arange(candidates.shape[1]) - PROPOSED
    of_answers, of_tail = (place >= 0) & (place < ANSWERS), (place >= ANSWERS) & (place < ANSWERS + TAIL)
    usual = ~(of_answers | of_tail)
    keys = candidates.numpy() + rows * entities
    true = np.isin(keys, asked * entities + answers)
    listed, first = np.unique(keys[:, usual], return_index=True)
    weight = np.zeros(keys.shape)
    weight[:, usual] = np.bincount(first, minlength=questions * usual.sum()).reshape(questions, -1)
    weight[:, of_tail] = (sums[:, -1:] / mass.gather(1, tail)).numpy() / TAIL * ~np.isin(keys[:, of_tail], listed)
    weight *= ~true
    weight[:, of_answers] = (np.arange(ANSWERS) < count) * np.maximum(count / ANSWERS, 1)
    weight *= log_p.numpy()[rows, candidates] > NEVER / 4

    # Priority sampling keeps the front of both lists, thins out the rest, and weighs up what it keeps without bias.
    size = np.where(usual, 1 / (4 + np.where(place < 0, place + PROPOSED, abs(place - ANSWERS - TAIL))), 1e9)
    priority = size * (weight > 0) / (1 - rng.random(keys.shape))
    *_, threshold = (order := np.argsort(-priority)[:, : CANDIDATES + 1]).T
    weight *= np.maximum(priority[rows, threshold[:, None]] / size, 1) * weights[:, None]
    kept = order[:, :-1]
    features = _picked(features, torch.from_numpy(kept))
    features = replace(features, candidate=features.candidate.half())
    return Labelled(features, torch.from_numpy(true[rows, kept]), torch.from_numpy(weight[rows, kept]).float())


def _picked(features: Features, columns: Tensor) -> Features:
    rows = torch.arange(len(columns))[:, None]
    return replace(features, candidate=features.candidate[rows, columns], base=features.base[rows, columns])
