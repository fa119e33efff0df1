"""Which predicates seem complete: the model finds their hidden facts, and next to nothing else."""

import numpy as np

from boxql.embed.columns import taken
from boxql.embed.graph import undirected
from boxql.embed.predict.beam_search import BeamSearch
from boxql.embed.queries import Queries
from boxql.embed.train.ranker_data import sample_open_questions
from boxql.embed.train.split import Holdout

QUESTIONS, AT_ONCE, LIKELY = 6000, 64, 0.5
# It takes this many hidden facts found, and no more than this many other likely guesses for each. With a tenth hidden,
# that is one missing fact in a hundred.
FOUND, OTHERS = 10, 0.1


def complete_predicates(search: BeamSearch, holdout: Holdout, rng: np.random.Generator) -> set[int]:
    questions = sample_open_questions(search.links, min(QUESTIONS, 3 * len(holdout.held_facts)), rng)
    seen, weights = np.zeros((2, holdout.full.relations // 2, 2))
    for start in range(0, len(questions.edge), AT_ONCE):
        source, relation, _ = questions.edge[start : start + AT_ONCE].T.copy()
        found = search.answers(Queries.one_hop(source, relation), top=3)
        found = taken(found, ~found.stored & (found.confidence >= LIKELY))
        facts = undirected(source[found.query], relation[found.query], found.entity)
        cells = facts[:, 1], holdout.full.has(facts).astype(int)
        np.add.at(seen, cells, 1)
        np.add.at(weights, cells, questions.weight[start + found.query])
    return set(np.flatnonzero((seen[:, 1] >= FOUND) & (weights[:, 0] <= OTHERS * weights[:, 1])).tolist())
