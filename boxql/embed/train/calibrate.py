"""Carries the ranker's calibration over from the graph that it learned on to the graph that it serves.

With the held-out facts back, the boxes are sharper, more rules fire, and fewer gaps are left. Yet the same facts
are missing. So the same questions should get as much confidence as before, and that can be checked without any label.
"""

import numpy as np
from scipy.special import expit, logit

from boxql.embed.budget import Stage
from boxql.embed.graph import Floats, Ids, distinct
from boxql.embed.predict.beam_search import Search
from boxql.embed.queries import ONE_HOP, Queries, sample
from boxql.embed.ranks import chunks, stored_answers

QUESTIONS = 1500
# Lower confidences are mostly of entities that no ranker saw. Higher ones are rightly more, with more facts to go by.
LOWEST, HIGHEST = 0.005, 0.8
# A relation that lacks about this many facts gets half its own shift, and half that of all. A larger shift is chance.
ENOUGH, LARGEST_SHIFT = 10, 1.0
STEPS, LARGEST_STEP = 20, 0.3


def drift(taught: Search, serving: Search, stage: Stage, rng: np.random.Generator) -> Floats:
    """What to add to each relation's serving log-odds, so that the confidences add up as they did."""
    graph = serving.links.graph
    drawn = sample(taught.links.graph, ONE_HOP, QUESTIONS, rng).queries
    # A hub's question is drawn many times, and would decide the shift alone.
    queries = Queries.one_hop(*rng.permutation(distinct(np.c_[drawn.anchors[:, 1], drawn.relations])).T)

    def confidences(rows: slice) -> tuple[Floats, Floats, Ids]:
        both = np.stack([search.answers(queries[rows]).log_p.exp().numpy() for search in (taught, serving)])
        both[:, *stored_answers(graph, queries[rows])] = 0
        asked, entity = ((both.max(0) > LOWEST) & (both.max(0) < HIGHEST)).nonzero()
        return *both[:, asked, entity].astype(float), queries[rows].relations[asked, 0]

    found = stage.map(confidences, chunks(len(queries), graph.entities), least=1)
    before, now, relations = map(np.concatenate, zip(*found, strict=True))
    overall = _matching(before, now, np.zeros_like(relations), np.zeros(1))
    return _matching(before, now, relations, overall.repeat(graph.relations))


def _matching(before: Floats, now: Floats, groups: Ids, usual: Floats) -> Floats:
    """Each group's shift, by Newton's method."""
    shifts = usual
    for _ in range(STEPS):
        said = expit(logit(now) + shifts[groups])
        excess = np.bincount(groups, said - before, len(usual)) + ENOUGH * (shifts - usual)
        slope = np.bincount(groups, said * (1 - said), len(usual)) + ENOUGH
        shifts = shifts - (excess / slope).clip(-LARGEST_STEP, LARGEST_STEP)
    return shifts.clip(-LARGEST_SHIFT, LARGEST_SHIFT)
