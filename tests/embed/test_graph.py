import numpy as np
import pytest

from boxql.embed.graph import Graph, among, directed, row_keys
from boxql.embed.queries import SHAPES, children, one_hop_batches, sample
from boxql.embed.ranks import ranks, stored_answers
from boxql.embed.train.split import Holdout, choose
from boxql.errors import TooLittleData


def answers_by_sets(edges, queries, number, node=0):
    behind = children(queries.shape, node)
    if not behind:
        return {queries.anchors[number, node]}
    sources = {child: answers_by_sets(edges, queries, number, child) for child in behind}
    return set.intersection(
        *({t for s, r, t in edges if s in sources[c] and r == queries.relations[number, c - 1]} for c in behind)
    )


def test_a_graph_holds_each_fact_once_in_each_direction(random_facts):
    facts, graph = random_facts
    edges = np.stack(graph.edges(np.arange(len(graph.neighbour))), 1)
    assert edges.tolist() == sorted(directed(facts).tolist())
    assert graph.slot_key[graph.mirror].tolist() == [t * 6 + (r ^ 1) for _, r, t in edges]


def test_an_empty_graph_has_no_answers():
    graph = Graph.of(np.empty((0, 3), np.int64), 4, 2)
    assert graph.degrees.tolist() == [0] * 4
    assert len(graph.follow(np.array([1]), np.array([3]))[1]) == 0


@pytest.mark.parametrize("shape", SHAPES.values())
def test_sampled_queries_have_the_answers_that_sets_give(random_facts, shape):
    facts, graph = random_facts
    drawn = sample(graph, shape, 20, np.random.default_rng(0))
    asked, found = stored_answers(graph, drawn.queries)
    assert len(drawn.answers) > 3
    for number, answer in enumerate(drawn.answers):
        assert answer in set(found[asked == number]) == answers_by_sets(directed(facts).tolist(), drawn.queries, number)


def test_an_epoch_shows_every_fact_once_in_each_direction(random_facts):
    facts, graph = random_facts
    batch = next(one_hop_batches(graph, 10_000, np.random.default_rng(0)))
    queries = batch.queries[batch.asked]
    assert sorted(np.c_[queries.anchors[:, 1], queries.relations, batch.answers].tolist()) == sorted(
        directed(facts).tolist()
    )


def test_row_keys_do_not_overflow():
    rows = np.array([[2**40, 2**40, 1], [2**40, 2**40, 2], [0, 2**40, 2], [2**40, 2**40, 1]])
    assert np.unique(row_keys(rows), return_inverse=True)[1].tolist() == [1, 2, 0, 1]


def test_held_out_facts_are_not_visible_and_leave_every_entity_a_link(random_facts):
    facts, graph = random_facts
    holdout = Holdout.of(graph, facts[np.random.default_rng(0).random(len(facts)) < 0.7])
    visible = np.stack(holdout.visible.edges(np.arange(len(holdout.visible.neighbour))), 1)
    assert not among(directed(holdout.held_facts), visible).any()
    assert len(visible) + 2 * len(holdout.held_facts) == 2 * len(facts)
    assert (holdout.visible.degrees[holdout.held_facts[:, ::2]] > 0).all()


def test_facts_that_share_no_entity_are_too_little_to_learn_from():
    facts = np.c_[np.arange(500), np.zeros(500, int), 500 + np.arange(500)]
    with pytest.raises(TooLittleData, match="too little to learn from"):
        Holdout.of(Graph.of(facts, 1000, 1), facts[choose(500, np.random.default_rng(0))])


@pytest.mark.parametrize(("score", "beaten"), [(0.0, 0.5), (float("nan"), 1)])
def test_ties_and_nan_never_flatter_a_rank(random_facts, score, beaten):
    import torch

    _, graph = random_facts
    drawn = sample(graph, SHAPES["2p"], 20, np.random.default_rng(0))
    false = 30 - np.bincount(stored_answers(graph, drawn.queries)[0])
    assert (ranks(lambda queries: torch.full((len(queries), 30), score), drawn, graph) >= 1 + beaten * false).all()
