import resource
import sys

import numpy as np
import psutil
import pytest
import torch

from boxql.embed.baselines.boxes import PaperBoxes, Settings
from boxql.embed.baselines.page import TransE
from boxql.embed.boxes.geometry import extent
from boxql.embed.evaluation.calibration import calibration, everyday_questions
from boxql.embed.evaluation.contender import Contender
from boxql.embed.evaluation.overlap import overlap
from boxql.embed.evaluation.quality import FACTS, PER_PREDICATE, link_quality
from boxql.embed.evaluation.questions import hard_queries
from boxql.embed.graph import Graph, among, distinct
from boxql.embed.queries import SHAPES
from boxql.embed.ranks import stored_answers
from boxql.embed.train.split import Holdout


@pytest.fixture
def holdout(random_facts):
    return Holdout.of(random_facts[1], random_facts[0][::4])


def answers(graph, queries):
    found = np.zeros((len(queries), graph.entities), bool)
    found[stored_answers(graph, queries)] = True
    return found


@pytest.mark.parametrize("name", SHAPES)
def test_sampled_answers_are_true_but_not_stored(holdout, name):
    examples = hard_queries(holdout, SHAPES[name], 20, np.random.default_rng(0), most_answers=9)
    true, stored = (answers(graph, examples.queries) for graph in (holdout.full, holdout.visible))
    assert len(examples.answers) == 20
    assert (true & ~stored)[examples.asked, examples.answers].all()
    assert true.sum(1).max() <= 9


def test_each_direction_of_a_predicate_is_judged_apart_and_ties_do_not_flatter(holdout):
    def knows_objects(queries):
        return torch.tensor(answers(holdout.full, queries) & (queries.relations % 2 == 0)).float()

    links = link_quality(knows_objects, holdout, np.random.default_rng(0))
    assert [links.by_relation[relation].mrr for relation in (0, 2, 4)] == [1, 1, 1]
    assert [links.by_relation[relation].hits_at_10 for relation in (1, 3, 5)] == [0, 0, 0]
    assert (links.overall.questions, links.overall.hits_at_1) == (2 * len(holdout.held_facts), 0.5)


def test_calibration_counts_hidden_answers_as_true_and_leaves_out_stored_ones(holdout):
    def scorer(queries):
        return torch.tensor(np.where(answers(holdout.full, queries), 0.8, 0.2)).float().log()

    found = calibration(scorer, everyday_questions(holdout, 200, np.random.default_rng(0)), holdout)
    assert [(band.start, band.true) for band in found.bands] == [(0.1, 0), (0.7, 1)]
    assert (found.error, found.recall) == (pytest.approx(0.2), 1)


@torch.no_grad()
def test_precision_and_recall_are_those_of_boxes_that_meet(holdout):
    torch.manual_seed(0)
    model, examples = PaperBoxes(30, 6, Settings(offsets=5)), hard_queries(holdout, (0,), 40, np.random.default_rng(0))
    (centre, offset), (centres, offsets) = extent(model.encode(examples.queries)), extent(model.boxes(torch.arange(30)))
    met = ((centre[:, None] - centres).abs() <= offset[:, None] + offsets).all(2).numpy()
    guessed = met & ~answers(holdout.visible, examples.queries)
    found = overlap(model, examples, holdout)
    assert 0 < found.recall < 1
    assert found.recall == pytest.approx(met[examples.asked, examples.answers].mean())
    assert found.precision == pytest.approx(answers(holdout.full, examples.queries)[guessed].mean())
    assert found.share_of_entities == pytest.approx(met.mean(), abs=0.035)  # three standard errors


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_DATA")
def test_2000_facts_are_ranked_against_50000_entities_under_a_memory_cap(monkeypatch):
    """All their scores at once would take 800 MB."""
    monkeypatch.setattr(TransE, "WIDTH", 4)
    rng, entities = np.random.default_rng(0), 50_000
    facts = distinct(rng.integers(0, (entities, 1, entities), (60_000, 3)))
    hidden = np.r_[rng.permutation(facts)[:3000], [(0, 1, n) for n in range(PER_PREDICATE)]]
    graphs = (Graph.of(part, entities, 2) for part in (np.r_[facts, hidden], facts[~among(facts, hidden)], hidden))
    holdout = Holdout(*graphs, hidden, 0.05)
    scorer, limits = Contender.alone(TransE(holdout.visible)).scorer, resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 300 * 2**20, limits[1]))
    try:
        links = link_quality(scorer, holdout, rng)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)
    assert (links.overall.questions, links.by_relation[2].questions) == (2 * FACTS, PER_PREDICATE)
