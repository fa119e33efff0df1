"""Carries the ranker's calibration over from the graph that it learned on to the graph that it serves.

With the held-out facts back, the boxes are sharper and more rules fire, for false candidates too. Yet the same facts
are missing. So the same questions should get as much confidence as before, and that can be checked without any label.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from boxql.embed.clock import Stage
from boxql.embed.graph import Floats
from boxql.embed.queries import ONE_HOP, sample
from boxql.embed.ranks import chunks, stored_answers
from boxql.embed.search import Search

QUESTIONS = 1500
# Lower confidences add nothing to a sum of squares. A larger shift than this is chance.
LOWEST, LARGEST_SHIFT = 0.02, 1.0


def drift(taught: Search, serving: Search, stage: Stage, rng: np.random.Generator) -> float:
    """What to add to the serving log-odds, so that the squares of the confidences add up as they did."""
    graph = serving.links.graph
    queries = sample(taught.links.graph, ONE_HOP, QUESTIONS, rng).queries

    def confidences(rows: slice) -> list[Floats]:
        both = np.stack([search.answers(queries[rows]).log_p.exp().numpy() for search in (taught, serving)])
        both[:, *stored_answers(graph, queries[rows])] = 0
        return [said[said > LOWEST].astype(float) for said in both]

    found = stage.map(confidences, chunks(len(queries), graph.entities), least=1)
    before, now = map(np.concatenate, zip(*found, strict=True))
    if not len(before) or not len(now):
        return 0.0

    def gap(shift: float) -> float:
        return float(abs(np.square(expit(logit(now) + shift)).sum() - np.square(before).sum()))

    return float(minimize_scalar(gap, bounds=(-LARGEST_SHIFT, LARGEST_SHIFT)).x)
