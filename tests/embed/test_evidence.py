import numpy as np
import pytest
import torch

from boxql.embed.budget import Stage
from boxql.embed.evidence import buffer as notes
from boxql.embed.evidence.gather import Evidence
from boxql.embed.evidence.path_rules import mine
from boxql.embed.evidence.statistics import Habits
from boxql.embed.graph import Graph
from boxql.embed.predict.beam_search import probability


def evidence_on(graph):
    return Evidence(graph, mine(graph, Stage(60), np.random.default_rng(0), 1), Habits.of(graph))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_planted_rule_is_mined_and_proposes_the_missing_fact(length):
    chains = np.arange(50 * (length + 1)).reshape(50, -1)
    body = [[chain[step], step, chain[step + 1]] for chain in chains for step in range(length)]
    heads = [[chain[0], 3, chain[-1]] for chain in chains[1:]]
    evidence = evidence_on(Graph.of(np.array(body + heads), chains.size, 4))
    candidates, features, _ = evidence.gather(np.array([0]), np.array([6]), np.empty((1, 0), np.int64))
    assert candidates[0, 0] == length
    assert features[0, 0, notes.BEST_RULE + length - 1] > 0.9


def test_every_reason_is_a_stored_path_from_the_source_to_the_candidate(random_facts):
    _, graph = random_facts
    evidence, kinds = evidence_on(graph), set()
    for source, relation, candidate in np.random.default_rng(0).integers(0, (30, 6, 30), (300, 3)):
        for kind, confidence, path in evidence.reasons(source, relation, candidate):
            sources, _, targets = graph.edges(path)
            assert [*sources, candidate] == [source, *targets]
            assert 0 < confidence < 1
            kinds.add(kind)
    assert kinds == set(notes.REASONS)


def test_features_do_not_depend_on_the_questions_that_came_before(random_facts):
    evidence = evidence_on(random_facts[1])
    sources, relations, listed = np.arange(30), np.arange(30) % 6, np.tile(np.arange(30), (30, 1))
    forward = evidence.gather(sources, relations, listed)
    backward = evidence.gather(sources[::-1], relations[::-1], listed)
    for one, other in zip(forward, backward, strict=True):
        np.testing.assert_array_equal(one, other[::-1])


def test_probabilities_rise_with_the_odds_and_stay_between_0_and_1():
    found = probability(torch.linspace(-60, 14, 500))
    assert (found.diff() > 0).all()
    assert 0 < found[0] < found[-1] < 1
