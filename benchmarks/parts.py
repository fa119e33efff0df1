"""What each part of the model adds, how well boxes intersect, and how well confidences tell true from false.

python -m benchmarks.parts ../shared
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np
import torch

import boxql
from benchmarks.judged import Fact, Judged, arguments, predictor_of
from benchmarks.tables import print_table
from boxql.database import Database
from boxql.embed.evaluation.calibration import calibration, everyday_questions
from boxql.embed.evaluation.overlap import overlap
from boxql.embed.evaluation.questions import hard_queries
from boxql.embed.graph import Flags, Floats, directed
from boxql.embed.model import Scorer
from boxql.embed.predict.beam_search import Search
from boxql.embed.queries import ONE_HOP, SHAPES, Examples, Queries
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train.split import Holdout

FACTS, PER_SHAPE, EVERYDAY = 2000, 200, 3000
# Without a ranker, a fact's log-odds are the boxes' log-softmax plus this.
UNRANKED = -2


def questions(exam: Holdout) -> dict[str, Examples]:
    rng = np.random.default_rng(0)
    links = fact_questions(rng.permutation(directed(rng.permutation(exam.held_facts)[:FACTS])))
    deep = {name: hard_queries(exam, shape, PER_SHAPE, rng) for name, shape in SHAPES.items() if shape != ONE_HOP}
    return {"links": links, **deep}


def scorers(search: Search) -> dict[str, Scorer]:
    bare = replace(search, ranker=lambda features: features.base + UNRANKED)

    def searched(queries: Queries) -> torch.Tensor:
        reach = bare.reach(queries)
        return reach.log_p if queries.shape == ONE_HOP else bare.whole_query(queries, reach).mix

    return {
        "One box for the query": search.links.model.scorer(),
        "With search": searched,
        "With evidence and rankers": lambda queries: search.answers(queries).log_p,
    }


def mrr(scorer: Scorer, examples: Examples, exam: Holdout) -> float:
    return float(np.mean(1 / ranks(scorer, examples, exam.full)))


def parts(graph: Judged) -> None:
    predictor = predictor_of(graph.folder)
    search, exam = predictor.search, graph.exam(predictor)
    asked = questions(exam)
    rows = [
        [f"MRR: {name}", *(f"{mrr(scorer, examples, exam):.3f}" for examples in asked.values())]
        for name, scorer in scorers(search).items()
    ]
    met = [overlap(search.links.model, examples, exam) for examples in asked.values()]
    rows.append(["Hidden answers that intersect", *(f"{figures.recall:.1%}" for figures in met)])
    rows.append(["Entities that intersect", *(f"{figures.share_of_entities:.1%}" for figures in met)])
    print_table(graph.name, ["", *asked], rows)


def truer_filter(graph: Judged, whole: Judged) -> None:
    """fb15k-237 is a part of fb15k, which knows more of its true facts."""
    predictor = predictor_of(graph.folder)
    more = [fact for part in ("train", "valid", "test") for fact in whole.facts(part)]
    exams = {graph.name: graph.exam(predictor), whole.name: graph.exam(predictor, more)}
    links, scorer = questions(exams[graph.name])["links"], scorers(predictor.search)["With evidence and rankers"]
    everyday = everyday_questions(exams[graph.name], EVERYDAY, np.random.default_rng(0))

    def bands(exam: Holdout) -> str:
        return "; ".join(f"{b.said:.2f}: {b.true:.2f} ({b.rows:,})" for b in calibration(scorer, everyday, exam).bands)

    rows = ([name, f"{mrr(scorer, links, exam):.3f}", bands(exam)] for name, exam in exams.items())
    print_table(graph.name, ["True facts are those of", "Link MRR", "Said: true (rows)"], rows)


def confidences(database: Database, facts: list[Fact]) -> Iterator[float]:
    for predicate, group in groupby(facts, itemgetter(1)):
        pairs = [(s, o) for s, _, o in group]
        values = " ".join(f"({s} {o})" for s, o in pairs)
        rows = database.query(f"SELECT * {{ VALUES (?s ?o) {{ {values} }} APPROX MIN 0 {{ ?s {predicate} ?o }} }}")
        found = {(row.s.n3(), row.o.n3()): row.confidence.value for row in rows}
        yield from (found.get(pair, 0) for pair in pairs)


def classification(graph: Judged) -> None:
    """Thresholds are chosen on the validation files: one for all facts, or, as in the CoDEx paper, one a predicate."""

    def scored(part: str) -> tuple[Floats, Flags, np.ndarray]:
        true, false = (sorted(graph.facts(name), key=itemgetter(1)) for name in (part, f"{part}_negatives"))
        with boxql.open(graph.folder) as database:
            said = np.array([*confidences(database, true), *confidences(database, false)])
        return said, np.arange(len(said)) < len(true), np.array([fact[1] for fact in true + false])

    def best(said: Floats, true: Flags) -> float:
        """Halfway, on a log scale, between the two confidences that part the facts best."""
        levels = np.r_[0, np.unique(said), 1]
        return float(max(np.sqrt(levels[1:] * levels[:-1]), key=lambda level: np.sum((said >= level) == true)))

    valid, test = scored("valid"), scored("test")
    said, true, predicates = valid
    overall = best(said, true)
    own = {name: best(said[predicates == name], true[predicates == name]) for name in set(predicates)}

    def accuracy(thresholds: dict[str, float], said: Floats, true: Flags, predicates: np.ndarray) -> str:
        return f"{np.mean((said >= [thresholds.get(name, overall) for name in predicates]) == true):.3f}"

    choices = {f"One: {overall:.2g}": {}, "One for each predicate": own}
    rows = ([name, accuracy(chosen, *valid), accuracy(chosen, *test)] for name, chosen in choices.items())
    print_table(f"{graph.name}, true facts from false ones", ["Threshold", "Validation", "Test"], rows)


@torch.no_grad()
def main() -> None:
    given = arguments(__doc__).parse_args()
    freebase, whole, aifb, codex = (
        Judged(given.shared, given.work, name) for name in ("fb15k-237", "fb15k", "aifb", "codex-s")
    )
    for graph in (freebase, aifb):
        parts(graph)
    truer_filter(freebase, whole)
    classification(codex)


if __name__ == "__main__":
    main()
