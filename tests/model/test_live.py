"""A model that follows writes one by one ends where one that reads the store anew does."""

import gc
import random
import weakref

import numpy as np
import pytest
from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from boxql.embed.queries import Queries
from boxql.model.card import serving_model
from boxql.model.live import LiveModel
from boxql.store.snapshot import newest
from boxql.store.verdicts import ACCEPTED, REJECTED
from boxql.store.writer import Writer

OTHER, LABEL = NamedNode("urn:other"), NamedNode("http://www.w3.org/2000/01/rdf-schema#label")


def node(name):
    return NamedNode(f"http://example.org/{name}")


def write_at_random(transaction, rng):
    entities = [node(name) for name in ("film1", "film2", "person1", "person2", "Rome", "novel", "poem", "play")]
    graph = rng.choice([DefaultGraph(), DefaultGraph(), OTHER, ACCEPTED, REJECTED])
    subject, object_ = rng.choices(entities, k=2)
    own = sorted(transaction.store.quads_for_pattern(subject, None, None), key=str)
    match rng.choice(["link", "link", "label", "copy", "delete", "delete"]):
        case "link":
            transaction.add([Quad(subject, node(rng.choice(["knows", "actor", "unheard"])), object_, graph)])
        case "label":
            transaction.add([Quad(subject, LABEL, Literal(rng.choice(["Film noir", "Roman person"])), graph)])
        case "copy":
            transaction.add([Quad(*quad.triple, graph) for quad in rng.sample(own, min(len(own), 1))])
        case _:
            transaction.remove(rng.sample(own, len(own) // 2 + len(own) % 2))


def arrays(search):
    links = search.links
    text, answers = links.sources["mentions"]._text, search.answers(Queries.one_hop(*np.array([[30], [4]])), 99)
    return [*links.graph, *(part for traits in text[:3] for part in traits), links.present, *answers]


@pytest.mark.parametrize("seed", range(2))
def test_splicing_gives_the_arrays_that_a_rebuild_does(trained_copy, monkeypatch, seed):
    rng, card = random.Random(seed), serving_model(trained_copy)
    spliced, rebuilt = LiveModel(card), LiveModel(card)
    with Writer(trained_copy) as writer:
        for _ in range(25):
            with writer.transaction() as transaction:
                for _ in range(rng.randint(1, 3)):
                    write_at_random(transaction, rng)
            for graphs in (None, frozenset({DefaultGraph()})):
                found = arrays(spliced.search(newest(trained_copy), graphs, set()))
                with monkeypatch.context() as patched:
                    patched.setattr("boxql.model.dataset.SPLICED", -1)
                    expected = arrays(rebuilt.search(newest(trained_copy), graphs, set()))
                for one, other in zip(found, expected, strict=True):
                    np.testing.assert_array_equal(one, other)


def test_a_write_frees_the_earlier_graph_without_the_garbage_collector(trained_copy, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    model = LiveModel(serving_model(trained_copy))

    def graph_after(film):
        with Writer(trained_copy) as writer, writer.transaction() as transaction:
            transaction.add([Quad(node(film), node("knows"), node("Rome"))])
        search = model.search(newest(trained_copy), None, set())
        arrays(search)
        return weakref.ref(search.links.graph.neighbour)

    earlier, later = graph_after("film1"), graph_after("film2")
    assert earlier() is None
    assert later() is not None
