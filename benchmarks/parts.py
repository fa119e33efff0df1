"""What each source of evidence adds, how well boxes intersect, and how well confidences tell true from false.

python -m benchmarks.parts ../shared [--graphs NAME...]
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from unittest.mock import patch

import numpy as np

import boxql
from benchmarks.exam import exam_of, predictor_of
from benchmarks.judged import Fact, Judged, arguments, tsv_facts
from benchmarks.splits import SPLITS
from benchmarks.tables import print_table
from boxql.database import Database
from boxql.embed.budget import Stage
from boxql.embed.evaluation.calibration import calibration, everyday_questions
from boxql.embed.evaluation.contender import Contender
from boxql.embed.evaluation.overlap import overlap
from boxql.embed.evaluation.questions import hard_queries
from boxql.embed.evidence import sources
from boxql.embed.graph import Flags, Floats, directed
from boxql.embed.model import Scorer
from boxql.embed.queries import ONE_HOP, SHAPES, Examples
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train import ranker_stages
from boxql.embed.train.distributed import Processes
from boxql.embed.train.split import Holdout
from boxql.model.card import serving_model
from boxql.model.files import Saved, read_probe
from boxql.model.train import whole
from boxql.store.snapshot import newest

FACTS, PER_SHAPE, EVERYDAY = 2000, 200, 3000


def link_questions(exam: Holdout) -> Examples:
    return fact_questions(directed(np.random.default_rng(0).permutation(exam.held_facts)[:FACTS]))


def mrr(scorer: Scorer, examples: Examples, exam: Holdout) -> str:
    return f"{np.mean(1 / ranks(scorer, examples, exam.full)):.3f}"


def by_shape(graph: Judged) -> None:
    predictor, rng = predictor_of(graph.folder), np.random.default_rng(0)
    exam, boxes = exam_of(graph, predictor), Saved.read(serving_model(graph.folder).path).learned.boxes
    asked = {"links": link_questions(exam)}
    asked |= {name: hard_queries(exam, shape, PER_SHAPE, rng) for name, shape in SHAPES.items() if shape != ONE_HOP}
    scorers = {"One box for the query": Contender.alone(boxes).scorer, "The whole model": predictor.search.scorer}
    rows = [
        [f"MRR: {name}", *(mrr(scorer, examples, exam) for examples in asked.values())]
        for name, scorer in scorers.items()
    ]
    met = [overlap(boxes, examples, exam) for examples in asked.values()]
    rows.append(["Hidden answers that intersect", *(f"{figures.recall:.1%}" for figures in met)])
    rows.append(["Entities that intersect", *(f"{figures.share_of_entities:.1%}" for figures in met)])
    print_table(graph.name, ["", *asked], rows)


def by_source(graph: Judged) -> None:
    """The boxes stay, and the ranker is trained again each time, so that it can make up for what it has lost."""
    card, snapshot, predictor = serving_model(graph.folder), newest(graph.folder), predictor_of(graph.folder)
    saved, exam, data = Saved.read(card.path), exam_of(graph, predictor), whole(snapshot, card.options)
    assert data.vocabulary.entities.terms == saved.vocabulary.entities.terms

    def without(names: list[str]) -> str:
        run = data.run(snapshot, card.options, Processes())
        run.probe, run.steps = read_probe(card.path)[0], saved.learned.steps
        with patch.dict(sources.FROM_LINKS), patch.dict(sources.FROM_TEXT):
            for name in names:
                del (sources.FROM_LINKS if name in sources.FROM_LINKS else sources.FROM_TEXT)[name]
            for work in (ranker_stages.mine_rules, ranker_stages.gather_shortlists, ranker_stages.fit_ranker):
                work(run, Stage(np.inf))
            learned = replace(run.learned, boxes=saved.learned.boxes, index=saved.learned.index)
            search = learned.search(saved.graph, saved.text, predictor.search.links.rulings)
        return mrr(search.scorer, link_questions(exam), exam)

    left_out = {"nothing": [], **{name: [name] for name in sources.FROM_LINKS}}
    left_out |= {"literals": [*sources.FROM_TEXT]} if saved.text else {}
    print_table(graph.name, ["Without", "Link MRR"], ([label, without(names)] for label, names in left_out.items()))


def truer_filter(graph: Judged) -> None:
    """fb15k-237 is a part of fb15k, which knows more of its true facts."""
    predictor = predictor_of(graph.folder)
    more = [fact for part in ("train", "valid", "test") for fact in tsv_facts(graph.shared, "fb15k", part)]
    exams = {graph.name: exam_of(graph, predictor), "fb15k": exam_of(graph, predictor, more)}
    links, scorer = link_questions(exams[graph.name]), predictor.search.scorer
    everyday = everyday_questions(exams[graph.name], EVERYDAY, np.random.default_rng(0))

    def bands(exam: Holdout) -> str:
        return "; ".join(f"{b.said:.2f}: {b.true:.2f} ({b.rows:,})" for b in calibration(scorer, everyday, exam).bands)

    rows = ([name, mrr(scorer, links, exam), bands(exam)] for name, exam in exams.items())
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


TABLES = {
    "fb15k-237": (by_shape, truer_filter),
    "codex-s": (by_source, classification),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--graphs", nargs="+", choices=SPLITS, default=[*TABLES, "aifb", "unesco-pairs"])
    given = parser.parse_args()
    for name in given.graphs:
        for table in TABLES.get(name, (by_shape, by_source)):
            table(Judged(given.shared, given.work, name))


if __name__ == "__main__":
    main()
