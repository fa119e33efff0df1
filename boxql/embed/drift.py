"""Carries the ranker's calibration over from the graph that it learned on to the graph that it serves.

With the held-out facts back, the boxes are sharper and more rules fire, for false candidates too. Yet the same facts
are missing. So the same questions should get as much confidence as before, and that can be checked without any label.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from boxql.embed.clock import Stage
from boxql.embed.graph import Floats, distinct
from boxql.embed.queries import ONE_HOP, Queries, sample
from boxql.embed.ranks import chunks, stored_answers
from boxql.embed.search import Search

QUESTIONS = 1500
# Lower confidences are mostly of entities that no ranker saw. A larger shift than this is chance.
LOWEST, LARGEST_SHIFT = 0.005, 1.0


def drift(taught: Search, serving: Search, stage: Stage, rng: np.random.Generator) -> float:
    """What to add to the serving log-odds, so that the confidences add up as they did."""
    graph = serving.links.graph
    drawn = sample(taught.links.graph, ONE_HOP, QUESTIONS, rng).queries
    # A hub's question is drawn many times, and would decide the shift alone.
    queries = Queries.one_hop(*rng.permutation(distinct(np.c_[drawn.anchors[:, 1], drawn.relations])).T)

    def confidences(rows: slice) -> Floats:
        both = np.stack([search.answers(queries[rows]).log_p.exp().numpy() for search in (taught, serving)])
        both[:, *stored_answers(graph, queries[rows])] = 0
        return both[:, both.max(0) > LOWEST].astype(float)

    before, now = np.concatenate(stage.map(confidences, chunks(len(queries), graph.entities), least=1), 1)
    if not len(before):
        return 0.0

    def gap(shift: float) -> float:
        return float(abs(expit(logit(now) + shift).sum() - before.sum()))

    return float(minimize_scalar(gap, bounds=(-LARGEST_SHIFT, LARGEST_SHIFT)).x)
