import numpy as np
import pytest
from pyoxigraph import Literal, NamedNode

import boxql
from boxql.embed.text import NAME, Text
from boxql.embed.traits import MOST
from boxql.model.card import current_model
from boxql.model.contents import MOST_LITERALS, Reader
from boxql.model.options import TrainingOptions
from boxql.model.tokens import hashed
from boxql.model.train import train
from boxql.model.vocabulary import Vocabulary
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES

pytestmark = pytest.mark.filterwarnings("ignore::boxql.Notice")


def read(tmp_path, turtle):
    (tmp_path / "graph.trig").write_text(PREFIXES + turtle)
    with boxql.open(tmp_path / "data") as db:
        db.load(tmp_path / "graph.trig")
    reader = Reader(newest(tmp_path / "data"), Vocabulary(), TrainingOptions())
    return reader.everything(), reader.vocabulary


def guesses(db, pattern, dataset=""):
    """The confidence and the evidence of each ?x, the best first."""
    block = f"APPROX TOP 300 MIN 0 EVIDENCE ?why {{ {pattern} }}"
    rows = db.query(f"{PREFIXES} SELECT * {dataset} {{ {block} }} ORDER BY DESC(?confidence)")
    return {row.x.removeprefix("http://example.org/"): (row.confidence.value, str(row.why)) for row in rows}


def test_a_literal_of_megabytes_and_hundreds_on_one_subject_give_few_tokens(tmp_path):
    long, many = " ".join(f"word{n}" for n in range(300_000)), ", ".join(f'"note {n}"' for n in range(400))
    contents, vocabulary = read(tmp_path, f':a :abstract "{long}" . :b rdfs:label "{long}" . :c :note {many} .')
    text = Text.of(contents.tokens, len(vocabulary.entities))
    assert len(contents.tokens) < 800
    assert all(0 < len(text.words.of_entity(entity)) <= MOST for entity in range(3))


def test_a_subject_with_literals_in_several_graphs_is_read_as_one(tmp_path):
    graphs = (f':g{n} {{ :a :note "note{n}" . :b{n} :note "other{n}" }}' for n in range(3 * MOST_LITERALS))
    contents, vocabulary = read(tmp_path, " ".join(graphs) + ' :g7 { :a rdfs:label "Name" }')
    own = contents.of(np.array([vocabulary.entities.ids[NamedNode("http://example.org/a")]])).tokens
    assert np.isin(own[:, 2], [hashed(f"note{n}") for n in range(3 * MOST_LITERALS)]).sum() == MOST_LITERALS - 1
    assert (own[:, 1] == NAME).sum() == 1


def test_values_that_repeat_are_entities_and_many_distinct_ones_are_not(tmp_path):
    rows = (f':e{n} :code "c{n}" ; :status "{("draft", "final")[n % 2]}" ; :weight {n % 2}.5 .' for n in range(3000))
    contents, vocabulary = read(tmp_path, "\n".join(rows))
    assert {term.value for term in vocabulary.entities.terms if isinstance(term, Literal)} == {"draft", "final"}
    assert vocabulary.predicates.terms == [NamedNode("http://example.org/status")]
    assert len(contents.links) == 3000


def test_an_entity_with_only_literals_is_asked_about_and_is_an_answer(trained_copy):
    with boxql.open(trained_copy) as db:
        assert not guesses(db, ":new a ?x")
        db.update(PREFIXES + 'INSERT DATA { :new rdfs:label "Film 500" ; :year 1970 }')
        assert next(iter(guesses(db, ":new a ?x"))) == "Film"
        assert "new" in guesses(db, "?x a :Film")


def test_an_edited_literal_counts_at_once_and_leads_to_a_new_model(trained_copy):
    before = current_model(trained_copy)
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + 'INSERT DATA { :new rdfs:label "Film 500" ; :year 1970 }')
        film = guesses(db, ":new a ?x")
        db.update(PREFIXES + 'DELETE WHERE { :new ?p ?o } ; INSERT DATA { :new rdfs:label "Person 500" ; :age 40 }')
        person = guesses(db, ":new a ?x")
        assert film["Film"][0] > person["Film"][0]
        assert film["Person"][0] < person["Person"][0]
        db.update(PREFIXES + 'DELETE WHERE { :new ?p ?o } ; INSERT DATA { :film1 rdfs:comment "A remake" }')
    assert train(trained_copy, newest(trained_copy), TrainingOptions(), resume=True).version != before.version


def test_a_literal_outside_the_dataset_neither_counts_nor_is_cited(trained_copy):
    comedies = " ".join(f':film{n} rdfs:comment "Zanzibar" .' for n in (6, 7, 8, 9, 11))
    others = ':new rdfs:comment "Zanzibar" . :film1 rdfs:comment "Lost" . :film2 rdfs:comment "Found"'
    with boxql.open(trained_copy) as db:
        db.update(PREFIXES + "INSERT { GRAPH :open { ?s ?p ?o . :new :year 1800 } } WHERE { ?s ?p ?o }")
        before = guesses(db, ":new :genre ?x", "FROM :open")
        db.update(f"{PREFIXES} INSERT DATA {{ GRAPH :secret {{ {comedies} {others} }} }}")
        assert "“zanzibar”" in guesses(db, ":new :genre ?x", "FROM :open FROM :secret")["Comedy"][1]
        after = guesses(db, ":new :genre ?x", "FROM :open")
    assert "zanzibar" not in str(after).lower()
    assert after["Comedy"] == (pytest.approx(before["Comedy"][0], rel=1e-4), before["Comedy"][1])
