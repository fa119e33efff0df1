import numpy as np
import pytest
import torch

from boxql.embed.baselines.negatives import MOST_ANSWERS, UNTYPED, Negatives, entity_types
from boxql.embed.graph import Graph
from boxql.embed.queries import SHAPES, Examples, Queries, children, sample
from boxql.embed.ranks import stored_answers


def by_some_branch(graph, queries, row, node=0):
    if not children(queries.shape, node):
        return {queries.anchors[row, node]}
    return {
        entity
        for child in children(queries.shape, node)
        for source in by_some_branch(graph, queries, row, child)
        for entity in graph.follow(np.array([source]), queries.relations[row, [child - 1]])[1]
    }


@pytest.mark.parametrize("name", SHAPES)
def test_negatives_are_non_answers_of_the_answers_type_and_near_misses(random_facts, name):
    torch.manual_seed(0)
    graph, types = random_facts[1], np.arange(30) % 3
    examples = sample(graph, SHAPES[name], 60, np.random.default_rng(0))
    queries, candidates, weights = Negatives(graph, types).draw(examples)
    assert candidates[:, 0].tolist() == examples.answers.tolist()
    asked, answers = stored_answers(graph, queries)
    for row, (answer, *negatives) in enumerate(candidates):
        assert not set(np.array(negatives)[weights[row] > 0]) & set(answers[asked == row])
        assert set(types[negatives[:-1]][weights[row, :-1] > 0]) <= {types[answer]}
        assert not weights[row, -1] or negatives[-1] in by_some_branch(graph, queries, row)
    assert (weights[:, :-1] > 0).any()
    assert (weights[:, -1] > 0).any() == ("i" in name)


def test_a_query_with_too_many_answers_is_left_out():
    facts = np.array([(0, 0, n) for n in range(MOST_ANSWERS + 1)] + [(1, 0, n) for n in range(MOST_ANSWERS)])
    graph = Graph.of(facts, 200, 1)
    examples = Examples(Queries.one_hop(np.array([0, 1]), np.array([0, 0])), np.arange(2), np.array([5, 6]))
    assert Negatives(graph, np.zeros(200, int)).draw(examples).candidates[:, 0].tolist() == [6]


def test_an_entity_has_its_commonest_class():
    graph = Graph.of(np.array([(0, 0, 4), (0, 0, 5), (1, 0, 5), (2, 0, 5), (3, 0, 4)]), 6, 1)
    types = entity_types(graph, 0)
    assert types[0] == types[1] != types[3] != UNTYPED == types[4]
    assert set(entity_types(graph, None)) == {UNTYPED}
