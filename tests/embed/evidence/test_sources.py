from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from boxql.embed.boxes.index import BoxIndex
from boxql.embed.boxes.rgcn import BoxRGCN
from boxql.embed.budget import Stage
from boxql.embed.evidence.classifiers import fit
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.path_network import PathNetwork
from boxql.embed.evidence.rule_mining import mine
from boxql.embed.evidence.source import ends_of
from boxql.embed.evidence.sources import all_sources, feature_names
from boxql.embed.graph import Graph, directed, distinct
from boxql.embed.statistics import Statistics
from boxql.embed.text import Text
from boxql.embed.train.path_stage import fit_path_network


def material(graph):
    rng, statistics, boxes = np.random.default_rng(0), Statistics.of(graph), BoxRGCN(graph.entities, graph.relations)
    text = Text.of(rng.integers(0, (graph.entities, 3, 40), (300, 3)).astype(np.int32), graph.entities)
    rules, classifiers = mine(graph, statistics.usual, Stage(60), rng), fit(graph, statistics, Stage(60), rng)
    network = PathNetwork(graph.relations)
    network.serves[:] = True
    return Material(graph, text, statistics, rules, network, classifiers, boxes, BoxIndex.of(boxes))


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


def molecules(rng, classes=None):
    """300 things of 12 parts each. A thing's class says which of two kinds most of its parts are."""
    things, parts, kinds = np.arange(300), 300 + np.arange(3600), 3900 + np.arange(4)
    true = rng.integers(2, size=300)
    kind = true.repeat(12) ^ (rng.random(3600) < 0.25)
    facts = [(things.repeat(12), 0, parts), (parts, 1, kinds[kind])]
    facts.append((things[:200], 2, kinds[2 + (true[:200] if classes is None else classes)]))
    return Graph.of(np.concatenate([np.c_[s, np.full(len(s), p), o] for s, p, o in facts]), 3904, 3), true


def test_a_class_is_told_from_the_counts_two_links_away():
    graph, true = molecules(np.random.default_rng(0))
    source, asked = all_sources(material(graph))["surroundings"], np.c_[np.arange(200, 300), np.full(100, 4)]
    ends = ends_of(np.c_[asked, 3902 + true[200:]])
    assert (source.describe(ends)[:, source.features.index("lead")] > 0).mean() > 0.85
    assert sum(reason.supports for _, reason in source.reasons(ends)) > 50


def test_classes_that_are_random_get_no_classifier():
    rng = np.random.default_rng(0)
    assert 4 not in material(molecules(rng, rng.integers(2, size=200))[0]).classifiers.relation


def test_a_classifier_judges_a_stored_value_as_if_it_had_not_seen_it():
    graph, true = molecules(np.random.default_rng(0))
    facts, ends = graph.facts(), ends_of(np.array([[7, 4, 3902]]))
    changed = np.where((facts == (7, 2, 3902 + true[7])).all(1)[:, None], (7, 2, 3903 - true[7]), facts)
    shares = [all_sources(material(Graph.of(one, 3904, 3)))["surroundings"].describe(ends) for one in (facts, changed)]
    assert shares[0][0, 1] == pytest.approx(shares[1][0, 1], abs=0.04)


def test_the_path_network_learns_a_path_that_is_too_long_for_a_rule():
    rng, chains = np.random.default_rng(0), np.arange(2000 * 5).reshape(-1, 5)
    body = [np.c_[chains[:, step], np.full(2000, step), chains[:, step + 1]] for step in range(4)]
    decoys = np.c_[chains[:, 3], np.full(2000, 4), rng.permutation(chains[:, 4])]
    heads = np.c_[chains[:, 0], np.full(2000, 5), chains[:, 4]]
    graph = Graph.of(distinct(np.concatenate([*body, decoys, heads[100:]])), chains.size, 6)
    known = material(graph)
    run = SimpleNamespace(holdout=SimpleNamespace(visible=graph), learned=known, rng=rng, effort=1)
    fit_path_network(run, Stage(60))
    (found,) = all_sources(known)["long_paths"].propose(chains[:100, 0].copy(), np.full(100, 10), 5)
    assert (found.entity[np.arange(100), found.vote.argmax(1)] == chains[:100, 4]).mean() > 0.9


def test_the_path_network_serves_no_predicate_of_a_dense_graph(random_facts):
    known = material(graph := random_facts[1])
    run = SimpleNamespace(holdout=SimpleNamespace(visible=graph), learned=known, rng=np.random.default_rng(0), effort=1)
    fit_path_network(run, Stage(60))
    assert not known.path_network.serves.any()


def test_every_reason_rests_on_stored_facts(random_facts):
    graph = random_facts[1]
    sources, ends = all_sources(material(graph)), ends_of(np.random.default_rng(0).integers(0, (30, 6, 30), (300, 3)))
    for name in ("paths", "peers"):
        reasons = [reason for _, reason in sources[name].reasons(ends)]
        assert graph.has(np.array([fact for reason in reasons for fact in reason.facts])).all()
        assert all(0 < reason.strength < 1 for reason in reasons)


def test_one_answer_too_many_is_told_with_the_other_answer():
    first, second = (0, 0, 50), (0, 0, 51)
    usage = all_sources(material(Graph.of(np.array([second, *((n, 0, 50) for n in range(50))]), 52, 1)))["usage"]
    for doubted, other in ((first, second), (second, first)):
        edge = np.array([doubted])
        assert [reason.facts for _, reason in usage.reasons(ends_of(edge, edge[:, ::-2]))] == [(other,)]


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
