import numpy as np
import pytest

from boxql.embed.evidence.likeness import Likeness
from boxql.embed.evidence.material import Material
from boxql.embed.evidence.source import ends_of
from boxql.embed.graph import Graph, directed
from boxql.embed.meanings import LENGTH, NEIGHBOURS, Meanings
from boxql.embed.text import Text


def meanings_of(vectors):
    return Meanings.of(np.arange(len(vectors)), vectors, np.ones(len(vectors)))


def cosines(meanings):
    unit = meanings.vectors / LENGTH
    return unit @ unit.T * (1 - np.eye(len(unit)))


def likeness(graph, meanings):
    text = Text.of(np.zeros((0, 3), np.int32), graph.entities)._replace(meanings=meanings)
    return Likeness(Material(graph, text, *[None] * 6))


def test_neighbours_follow_new_edited_and_deleted_texts():
    rng = np.random.default_rng(0)
    before, changed = meanings_of(rng.normal(size=(300, 16))), np.array([3, 7, 300, 301])
    kept = [part.copy() for part in before]
    after = before.renewed(changed, rng.normal(size=(4, 16)) * [[0], [1], [1], [1]], np.ones(303))
    true, listed = cosines(after), after.likeness > 0
    np.testing.assert_allclose(after.likeness[listed], np.take_along_axis(true, after.nearest, 1)[listed], atol=1e-5)
    best = NEIGHBOURS - len(changed)
    np.testing.assert_allclose(after.likeness[:, :best], -np.sort(-true)[:, :best], atol=1e-5)
    assert listed.any(1).tolist() == [entity not in (3, 302) for entity in range(303)]
    assert all(map(np.array_equal, kept, before, strict=True))


def test_cells_find_most_of_the_nearest_neighbours(monkeypatch):
    monkeypatch.setattr("boxql.embed.meanings.ONE_CELL", 500)
    monkeypatch.setattr("boxql.embed.meanings.SCANNED", 500)
    rng = np.random.default_rng(0)
    meanings = meanings_of(rng.normal(size=(20, 16)).repeat(100, 0) + rng.normal(0, 0.3, (2000, 16)))
    assert np.mean(meanings.nearest[:, 0] == cosines(meanings).argmax(1)) > 0.95


@pytest.fixture
def meanings():
    return meanings_of(np.random.default_rng(0).normal(size=(30, 8)))


def test_a_hidden_fact_looks_as_it_would_if_it_were_not_stored(random_facts, meanings):
    facts, graph = random_facts
    for row in np.flatnonzero(facts[:, 0] != facts[:, 2])[:15]:
        edge, rest = directed(facts[[row]])[:1], Graph.of(np.delete(facts, row, 0), 30, 3)
        hidden = likeness(graph, meanings).describe(ends_of(edge, edge[:, ::-2]))
        np.testing.assert_allclose(hidden, likeness(rest, meanings).describe(ends_of(edge)), atol=1e-4)


def test_reasons_rest_on_stored_facts_and_proposals_are_new(random_facts, meanings):
    graph, asked = random_facts[1], (np.arange(30), np.arange(30) % 6)
    source, ends = likeness(graph, meanings), ends_of(np.random.default_rng(0).integers(0, (30, 6, 30), (300, 3)))
    assert graph.has(np.array([fact for _, reason in source.reasons(ends) for fact in reason.facts])).all()
    for entity, _ in source.propose(*asked, 8):
        proposed = {(question, one) for question, row in enumerate(entity) for one in row if one >= 0}
        assert proposed
        assert proposed.isdisjoint(zip(*graph.follow(*asked), strict=True))
