from dataclasses import replace

import numpy as np
import pytest

from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.rgcn import BoxRGCN
from boxql.embed.budget import Stage
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.rule_mining import mine
from boxql.embed.evidence.source import ends_of
from boxql.embed.evidence.sources import all_sources, feature_names
from boxql.embed.graph import Graph, directed
from boxql.embed.statistics import Statistics
from boxql.embed.text import Text


def material(graph):
    rng, statistics, boxes = np.random.default_rng(0), Statistics.of(graph), BoxRGCN(graph.entities, graph.relations)
    text = Text.of(rng.integers(0, (graph.entities, 3, 40), (300, 3)).astype(np.int32), graph.entities)
    return Material(graph, text, statistics, mine(graph, statistics.usual, Stage(60), rng), boxes, BoxIndex.of(boxes))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_planted_rule_is_mined_and_finds_the_missing_fact_from_either_end(length):
    chains = np.arange(50 * (length + 1)).reshape(50, -1)
    body = [[chain[step], step, chain[step + 1]] for chain in chains for step in range(length)]
    heads = [[chain[0], 3, chain[-1]] for chain in chains[1:]]
    paths = all_sources(material(Graph.of(np.array(body + heads), chains.size, 4)))["paths"]
    (found,) = paths.propose(np.array([0, length]), np.array([6, 7]), 1)
    assert found.entity.tolist() == [[length], [0]]
    ((_, reason),) = paths.reasons(ends_of(np.array([[0, 6, length]])))
    assert reason.facts == tuple(map(tuple, body[:length]))
    assert reason.strength > 0.9
    assert "holds in 49 of 49 cases" in reason.text[-1]


def test_every_reason_rests_on_stored_facts(random_facts):
    graph = random_facts[1]
    sources, ends = all_sources(material(graph)), ends_of(np.random.default_rng(0).integers(0, (30, 6, 30), (300, 3)))
    for name in ("paths", "peers"):
        reasons = [reason for _, reason in sources[name].reasons(ends)]
        assert graph.has(np.array([fact for reason in reasons for fact in reason.facts])).all()
        assert all(0 < reason.strength < 1 for reason in reasons)


def test_features_are_named_and_depend_on_the_fact_alone(random_facts):
    sources, edges = all_sources(material(random_facts[1])), np.random.default_rng(0).integers(0, (30, 6, 30), (99, 3))
    forward, backward = (
        np.concatenate([source.describe(ends_of(some)) for source in sources.values()], 1)
        for some in (edges, edges[::-1])
    )
    np.testing.assert_allclose(forward, backward[::-1], atol=1e-3)
    assert forward.shape[1] == len(set(feature_names(text=True)))


def test_a_hidden_fact_has_the_paths_that_it_would_have_if_it_were_not_stored(random_facts):
    facts, graph = random_facts
    whole = material(graph)
    for row in np.flatnonzero(facts[:, 0] != facts[:, 2])[:15]:
        edge, rest = directed(facts[[row]])[:1], Graph.of(np.delete(facts, row, 0), 30, 3)
        without = all_sources(replace(whole, graph=rest))["paths"]
        hidden = all_sources(whole)["paths"].describe(ends_of(edge, edge[:, ::-2]))
        np.testing.assert_allclose(hidden[:, :8], without.describe(ends_of(edge))[:, :8], atol=1e-4)


def test_proposals_are_never_stored_answers(random_facts):
    graph, asked = random_facts[1], (np.arange(30), np.arange(30) % 6)
    stored = set(zip(*graph.follow(*asked), strict=True))
    for source in all_sources(material(graph)).values():
        for entity, vote in source.propose(*asked, 8):
            assert not stored & {(question, one) for question, row in enumerate(entity) for one in row}
            assert (vote.sum(1) <= 1.001).all()
