"""Looks over a whole graph: where facts may be missing, which ones, and what would fit better than a stored one."""

import numpy as np

from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Floats, Graph, Ids, distinct, places, rank_in_group, spans, undirected
from boxql.embed.predict.link_predictor import LinkPredictor

# The most questions that are asked of a whole graph, and about some entities. The likeliest gaps come first.
QUESTIONS, QUESTIONS_ABOUT = 250_000, 2048
# A question with a lower chance of a gap is not asked.
LEAST_GAP = 0.002
# One with a higher chance than this always has a second round. Its answer may be only the third to be proposed.
LIKELY_GAP = 0.3
# An entity that has only literals is asked about this many of the commonest relations.
RELATIONS_OF_NEW = 16
# How many candidates have been scored after each round. A question goes on while the latter half has a promising one.
DEPTHS, PROMISING = (2, 8, 32, 128), 0.03
# Two predicates are each other's inverse if they agree on this share of a sample, and it is not smaller than this.
AGREEMENT, SAMPLE, SMALLEST_SAMPLE = 0.9, 256, 5
# The candidates that are scored in a stored object's place.
RIVALS = 4


def open_questions(links: LinkPredictor, about: Ids | None = None) -> Ids:
    """[n, 2] sources and relations. Of a whole graph, each predicate is asked in the direction with fewer answers."""
    if about is None:
        commonest = np.argsort(-links.statistics.askers[:, 0], kind="stable")[:RELATIONS_OF_NEW]
        parts = [_crossed(links.domain(relation), relation) for relation in links.statistics.usual]
        questions = np.concatenate([*parts, _crossed(np.flatnonzero(links.present & (links.degrees == 0)), commonest)])
    else:
        questions = _crossed(about, np.arange(links.graph.relations))
    gaps = links.gaps(*np.ascontiguousarray(questions.T))
    best = np.argsort(-gaps, kind="stable")[: QUESTIONS if about is None else QUESTIONS_ABOUT]
    return questions.take(np.sort(best[gaps[best] > LEAST_GAP]), 0)


def likely_facts(links: LinkPredictor, questions: Ids) -> tuple[Ids, Floats]:
    """Some answers to each question, as facts with their confidences. Most questions have none, and end early."""
    found, confidences, entities = [], [], links.graph.entities
    pending, scored = np.arange(len(questions)), np.empty(0, np.int64)
    for depth in DEPTHS:
        sources, relations = np.ascontiguousarray(questions[pending].T)
        proposer = links.without_boxes if depth == DEPTHS[0] else links
        asked, entity, promise = proposer.candidates(sources, relations, max(depth, 8))
        rank, keys = rank_in_group(asked, promise), pending[asked] * entities + entity
        rows = (rank < depth) & ~np.isin(keys, scored)
        found.append(undirected(sources[asked[rows]], relations[asked[rows]], entity[rows]))
        confidences.append(links.confidence(found[-1]))
        late = (rank[rows] >= depth // 2) | (depth == DEPTHS[0])
        going_on = (depth == DEPTHS[0]) & (links.gaps(sources, relations) > LIKELY_GAP)
        going_on[asked[rows][late & (confidences[-1] > PROMISING)]] = True
        pending = pending[going_on]
        scored = np.r_[scored, keys[rows]]
        if not len(pending):
            break
    return np.concatenate(found), np.concatenate(confidences)


def facts_about(graph: Graph, entities: Ids, most: int) -> Ids:
    """At most so many of each entity's."""
    starts, stops = graph.first_edge[graph.first_slot[np.stack([entities, entities + 1])]]
    return distinct(undirected(*graph.edges(spans(starts, np.minimum(stops, starts + most))[1])))


def best_rivals(links: LinkPredictor, facts: Ids) -> tuple[Ids, Floats]:
    """For each stored fact, the likeliest other object if the fact were not stored, and its confidence."""
    asked, entity, promise = links.candidates(facts[:, 0].copy(), 2 * facts[:, 1], 2 * RIVALS)
    rows = rank_in_group(asked, promise) < RIVALS
    asked, entity = asked[rows], entity[rows]
    hidden = np.c_[facts[asked, 2], np.full(len(asked), NOBODY)]
    confidence = links.confidence(np.c_[facts[asked, :2], entity], hidden)
    best = rank_in_group(asked, confidence) == 0
    rivals, confidences = np.full(len(facts), NOBODY), np.zeros(len(facts))
    rivals[asked[best]], confidences[asked[best]] = entity[best], confidence[best]
    return rivals, confidences


def stored_inverses(graph: Graph) -> Ids:
    """[n, 2] the predicates whose facts are stored together, one each way. A symmetric one pairs with itself.

    It looks at a sample, since a list waits for it. Training counts all facts, in `Twins`.
    """
    slots = np.random.default_rng(0).permutation(np.flatnonzero(graph.slot_key & 1 == 0))
    slots = slots[places(graph.slot_key[slots] % graph.relations) < SAMPLE]
    subject, relation, object_ = graph.edges(graph.first_edge[slots])
    row, slot = spans(graph.first_slot[object_], graph.first_slot[object_ + 1])
    back = graph.slot_key[slot] % graph.relations
    met = (back & 1 == 0) & graph.has(np.c_[object_[row], back >> 1, subject[row]])
    pairs, counts = np.unique(np.c_[relation[row], back][met] >> 1, axis=0, return_counts=True)
    sampled = np.bincount(relation >> 1, minlength=graph.relations // 2)[pairs[:, 0]]
    implied = set(map(tuple, pairs[(counts >= AGREEMENT * sampled) & (sampled >= SMALLEST_SAMPLE)].tolist()))
    return np.array(sorted(pair for pair in implied if pair[::-1] in implied), np.int64).reshape(-1, 2)


def _crossed(sources: Ids, relations: Ids | int) -> Ids:
    return np.stack(np.meshgrid(sources, relations), -1).reshape(-1, 2)
