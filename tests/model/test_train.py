import subprocess
import sys

import numpy as np
import pytest
import torch
from pyoxigraph import NamedNode

import boxql
from boxql.embed.graph import among
from boxql.errors import InvalidInput, LimitExceeded, NoModel, TooLittleData
from boxql.model.card import current_model
from boxql.model.files import CONTENTS, SERVING, TERMS, Saved, read_probe
from boxql.model.live import LiveModel
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES, films
from tests.server import free_port

GENRE = PREFIXES + "SELECT ?x { APPROX TOP 1 MIN 0 { %s :genre ?x } }"


def resume(folder):
    return train(folder, newest(folder), TrainingOptions(), resume=True)


def test_quality_is_measured_on_facts_that_go_back_into_the_model(trained_folder):
    card = current_model(trained_folder)
    saved, (probe, held) = Saved.read(card.path), read_probe(card.path)
    assert card.quality["mrr"] > 0.6
    assert among(held, saved.contents.links[:, :3]).all()
    assert not torch.equal(probe.centres.weight, saved.learned.boxes.centres.weight)


def test_two_processes_under_torchrun_train_as_well_as_one(films_copy, trained_folder):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={free_port()}", "-m", "boxql", "train", "--data", films_copy]
    subprocess.run(command, check=True)
    assert sum(path.is_dir() for path in (films_copy / "models").iterdir()) == 1
    assert current_model(films_copy).quality["mrr"] > current_model(trained_folder).quality["mrr"] - 0.1


def test_going_on_learns_new_terms_and_keeps_the_ids_and_what_was_deleted(trained_copy):
    before = current_model(trained_copy)
    terms, held = Saved.read(before.path).vocabulary.entities.terms, read_probe(before.path)[1]
    sequels = " ".join(f":sequel{n} :follows :film{n} ; :director :person{n // 6} ." for n in range(20))
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + f"INSERT DATA {{ {sequels} }}; DELETE DATA {{ :film7 :genre :Comedy }}")
        card = resume(trained_copy)
        assert [row.x.n3() for row in db.query(GENRE % ":sequel1")] == ["<http://example.org/Thriller>"]
        assert [row.x.n3() for row in db.query(GENRE % ":film7")] != ["<http://example.org/Comedy>"]
    vocabulary = Saved.read(card.path).vocabulary
    assert card.version != before.version
    assert vocabulary.entities.terms[: len(terms)] == terms
    assert NamedNode("http://example.org/follows") in vocabulary.predicates.ids
    assert among(held, read_probe(card.path)[1]).sum() >= len(held) - 1


def test_a_predicate_that_comes_back_waits_for_the_next_model_and_spoils_no_confidence(trained_copy):
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + "DELETE WHERE { ?city :locatedIn ?country }")
        card = resume(trained_copy)
        db.update(PREFIXES + "INSERT DATA { :Rome :locatedIn :Italy }")
    model = LiveModel(card)
    links, vocabulary = model.search(newest(trained_copy), None, set()).links, model.saved.vocabulary
    predicate = vocabulary.predicates.ids[NamedNode("http://example.org/locatedIn")]
    rome = vocabulary.entities.ids[NamedNode("http://example.org/Rome")]
    assert not links.graph.counts[predicate]
    assert np.isfinite(links.confidence(np.array([(rome, predicate, other) for other in range(50)]))).all()
    assert np.isfinite(links.soundness(links.graph.facts())).all()


def test_a_clearly_worse_model_is_not_swapped_in(trained_copy, monkeypatch):
    def spoil(network, *_):
        torch.nn.init.normal_(network.first.weight, std=30)

    monkeypatch.setattr("boxql.embed.train.ranker_stages.fit_network", spoil)
    before = current_model(trained_copy)
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + "INSERT DATA { :film10 :genre :Comedy }")
    assert resume(trained_copy) == before == current_model(trained_copy)


def test_a_write_that_changes_nothing_to_learn_needs_no_training(trained_copy):
    before = current_model(trained_copy)
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + "INSERT DATA { GRAPH <urn:boxql:predictions> { :film10 :genre :Drama } }")
    card = resume(trained_copy)
    assert (card.version, card.store_version) == (before.version, newest(trained_copy).version)
    assert card == current_model(trained_copy)


def test_terms_keep_their_boxes_when_the_graph_is_loaded_in_another_order(trained_copy, tmp_path):
    query = PREFIXES + "SELECT * { APPROX TOP 5 MIN 0 { :film10 :actor ?x } }"
    lines = films().removeprefix(PREFIXES).splitlines()
    (tmp_path / "again.ttl").write_text(PREFIXES + "\n".join(lines[::-1]))
    with boxql.open(trained_copy) as db:
        before = list(db.query(query))
        db.load(tmp_path / "again.ttl", replace=True)
        assert list(db.query(query)) == before


@pytest.mark.parametrize("name", [TERMS, CONTENTS, SERVING])
def test_a_damaged_model_is_refused_and_exact_queries_go_on(trained_copy, name):
    file = current_model(trained_copy).path / name
    file.write_bytes(file.read_bytes().split(b"\n", 1)[1])
    with boxql.open(trained_copy) as db:
        with pytest.raises(NoModel, match=f"damaged .{name}"):
            db.query(GENRE % ":film10")
        assert db.query("ASK { ?s ?p ?o }").askAnswer


def test_a_training_that_is_stopped_leaves_only_the_serving_model(trained_copy):
    def stop(progress):
        if progress.stage == "training the boxes":
            raise KeyboardInterrupt

    card = current_model(trained_copy)
    (trained_copy / "models" / "killed").mkdir()
    with pytest.raises(KeyboardInterrupt):
        train(trained_copy, newest(trained_copy), TrainingOptions(), progress=stop)
    assert [path for path in card.path.parent.iterdir() if path.is_dir()] == [card.path]


@pytest.mark.parametrize("triples", [0, 3, 20])
def test_a_tiny_graph_gets_plain_words_and_no_model(tmp_path, triples):
    with boxql.open(tmp_path / "data") as db:
        db.update(PREFIXES + "INSERT DATA { " + " ".join(f":s{n} :p :o{n} ." for n in range(triples)) + " }")
        with pytest.raises(TooLittleData, match="too little to learn from"):
            db.train()
    assert current_model(tmp_path / "data") is None


@pytest.mark.parametrize(
    "option", [{"budget": 0}, {"missing_rate": 1}, {"device": "tpu"}, {"model": "gqe"}, {"exclude_graphs": ("no iri",)}]
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(InvalidInput, match=next(iter(option))[:6]):
        TrainingOptions(**option)


def test_a_graph_past_the_limit_is_refused(films_copy, monkeypatch):
    monkeypatch.setattr("boxql.limits.LEARNED_ROWS", 100)
    with pytest.raises(LimitExceeded, match="too large for one model"):
        resume(films_copy)
