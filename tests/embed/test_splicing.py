import numpy as np
import pytest

from boxql.embed.graph import Graph, ascending
from boxql.embed.splicing import spliced_graph, spliced_text
from boxql.embed.text import Text


def assert_same(arrays, others):
    for one, other in zip(arrays, others, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("touched", [1, 3, 40])
def test_a_spliced_graph_is_the_one_that_its_facts_make(touched):
    rng, facts, entities = np.random.default_rng(touched), np.empty((0, 3), np.int64), 4
    graph = Graph.of(facts, entities, 3)
    for _ in range(60):
        entities += rng.integers(2)
        subjects = ascending(rng.integers(entities, size=touched))
        new = rng.integers(0, (len(subjects), 3, entities), (rng.integers(4 * touched), 3))
        new[:, 0] = subjects[new[:, 0]]
        kept = facts[~np.isin(facts[:, 0], subjects) | (rng.random(len(facts)) < 0.5)]
        old, before, facts = graph, [part.copy() for part in graph], np.concatenate([kept, new])
        graph = spliced_graph(old, subjects, facts[np.isin(facts[:, 0], subjects)], entities)
        assert_same(graph, Graph.of(facts, entities, 3))
        assert_same(old, before)


def test_a_spliced_text_is_the_one_that_its_tokens_make():
    rng, tokens, entities = np.random.default_rng(0), np.empty((0, 3), np.int32), 4
    text = Text.of(tokens, entities, 200)
    for _ in range(60):
        entities += rng.integers(2)
        owners = ascending(rng.integers(entities, size=2))
        new = rng.integers(0, (len(owners), 3, 1000), (rng.choice([0, 5, 900]), 3)).astype(np.int32)
        new[:, 0] = owners[new[:, 0]]
        tokens = np.concatenate([tokens[~np.isin(tokens[:, 0], owners)], new])
        text = spliced_text(text, owners, new, entities)
        for traits, expected in zip(text[:3], Text.of(tokens, entities, 200)[:3], strict=True):
            assert_same(traits, expected)
