"""Literals and axioms, through a model that has learned from them."""

import shutil

import pytest

from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.files import load_files
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.answer.blocks.asking import Asker, column, guesses
from tests.graphs import PREFIXES

OWL = "PREFIX owl: <http://www.w3.org/2002/07/owl#> "
PART = "{} rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :partOf ; owl:someValuesFrom {} ]"
TOPICS = {"birds": "feather wing nest", "boats": "sail hull anchor", "bread": "flour oven yeast", "bells": "ring tower"}
STATUSES = ["draft", "final", "retired", "final"]
TOP = 0.999


def library():
    """A report's team settles its status, topic and the rest. Every tenth report lacks each of them in turn."""
    lines = [
        ":Report rdfs:subClassOf :Document . :Document owl:disjointWith :Team . :topic a owl:FunctionalProperty .",
        ":cites owl:inverseOf :citedBy . :report1 :citedBy :report2 . :report0 :note 'draft' .",
    ]
    for team, (topic, words) in enumerate(TOPICS.items()):
        lines.append(f":team{team} a :Team . :{topic} rdfs:label '{topic}' .")
        for n in range(team, 200, len(TOPICS)):
            name = f":report{n}"
            lines.append(f"{name} a :Report ; :team :team{team} ; :cites :report{(n + 4) % 200} ; :pages {n + 3} .")
            lines.append(f"{name} rdfs:label 'On {words} {n}' ; :note 'Number {n}' .")
            facts = [f":status '{STATUSES[team]}'", f":public {str(team == 0).lower()}", f":topic :{topic}"]
            facts += [f":level {team}", PART.format("", f":series{team}")]
            lines += [f"{name} {fact} ." for place, fact in enumerate(facts) if n // 4 % 10 != place + 1]
    return PREFIXES + OWL + "\n".join(lines)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, file = tmp_path_factory.mktemp("reports"), tmp_path_factory.mktemp("files") / "reports.ttl"
    file.write_text(library())
    with Writer(folder) as writer:
        list(load_files(writer, [file]))
    train(folder, newest(folder), TrainingOptions())
    return Asker(folder)


def best(asker, body, top=1):
    return guesses(asker.rows(f"{OWL} SELECT APPROX TOP {top} MIN 0 EVIDENCE ?why ?x {{ {body} }}"))


@pytest.mark.parametrize(
    ("subject", "predicate", "written", "value"),
    [
        (":report4", ":status", "'draft'", "draft"),
        (":report8", ":public", "true", "true"),
        (":report17", ":level", "01", 1),
    ],
)
def test_a_category_has_one_confidence_however_it_is_asked(reports, subject, predicate, written, value):
    (row,) = best(reports, f"{subject} {predicate} ?x")
    assert row["x"] == value
    assert row["why"].startswith("Assumed: “On ")
    assert "because" in row["why"]
    for body in (
        f"?x {predicate} {written}",
        f"{subject} {predicate} {written} BIND({subject} AS ?x)",
        f"VALUES ?v {{ {written} }} ?x {predicate} ?v",
        f"VALUES (?x ?p) {{ ({subject} {predicate}) }} ?x ?p {written}",
    ):
        found = {each["x"]: each["confidence"] for each in best(reports, body, 10)}
        assert found[subject] == pytest.approx(row["confidence"], rel=1e-3), body


def test_a_category_joins_and_is_negated_like_an_entity(reports):
    assert column(best(reports, ":report4 :status ?v . ?x :status ?v ; :pages 3"), "x") == [":report0"]
    rows = reports.rows("SELECT APPROX TOP 0 MIN 0 ?x { ?x :team :team0 MINUS { APPROX { ?x :status 'draft' } } }")
    assert set(column(guesses(rows), "x")) == {f":report{n}" for n in range(4, 200, 40)} == set(column(rows, "x"))


@pytest.mark.parametrize("body", ["?x :pages 1", "?x :note 'draft'", "?x :status 'unheard of'", "'draft' :status ?x"])
def test_other_literals_stay_exact(reports, body):
    assert best(reports, body) == []
    assert "stays exact: literals are not predicted" in reports.notices(f"SELECT APPROX ?x {{ {body} }}")


def test_a_literal_is_an_answer_only_of_a_category_and_is_never_guessed_beside_its_stored_self(reports):
    assert set(column(best(reports, ":report4 :status ?x", 1000), "x")) <= {*STATUSES, 0, 1, 2, 3, "true", "false"}
    assert all(":" in str(x) for x in column(best(reports, ":report12 :topic ?x", 1000), "x"))
    assert ":report0" not in column(best(reports, "?x ?p 'draft'", 1000), "x")


def test_an_entity_with_only_literals_is_asked_about_and_is_an_answer_at_once(reports, tmp_path):
    asker = Asker(shutil.copytree(reports.engine.folder, tmp_path / "data"))
    assert best(asker, ":new :topic ?x") == []
    asker.update("INSERT DATA { :new rdfs:label 'On sail hull anchor' }")
    (row,) = best(asker, ":new :topic ?x")
    assert row["x"] == ":boats"
    assert any(word in row["why"].partition("because")[2] for word in TOPICS["boats"].split())
    assert ":new" in column(best(asker, "?x :topic :boats", 10), "x")
    assert column(best(asker, ":new :status ?x"), "x") == ["final"]


def test_a_verdict_on_a_new_entity_keeps_its_other_suggestions_and_ends_its_rivals(reports, tmp_path):
    asker = Asker(shutil.copytree(reports.engine.folder, tmp_path / "data"))
    asker.update("INSERT DATA { :new rdfs:label 'On sail hull anchor' }")
    (before,) = best(asker, ":new :topic ?x")
    asker.update("INSERT DATA { GRAPH <urn:boxql:accepted> { :new :team :team1 } }")
    (after,) = best(asker, ":new :topic ?x")
    assert after["x"] == ":boats"
    assert after["confidence"] > 0.99 * before["confidence"] > 0.1
    assert [row["confidence"] < 0.05 for row in best(asker, ":new :team ?x", 3)] == [False, True, True]


@pytest.mark.parametrize(
    ("body", "answer", "axiom"),
    [(":report7 a ?x", ":Document", "subClassOf"), (":report7 :citedBy ?x", ":report3", "inverseOf")],
)
def test_a_fact_that_follows_comes_at_the_top_confidence_with_its_axiom(reports, body, answer, axiom):
    (row,) = best(reports, body)
    assert (row["x"], row["confidence"]) == (answer, pytest.approx(TOP))
    assert axiom in row["why"]
    assert column(best(reports, f"{body.replace('?x', answer)} BIND(1 AS ?x)"), "confidence") == [pytest.approx(TOP)]


def test_a_fact_that_follows_all_but_rules_a_negated_row_out(reports):
    query = "SELECT APPROX TOP 0 {} ?x {{ ?x :pages 10 MINUS {{ APPROX {{ ?x a :Document }} }} }}"
    assert reports.rows(query.format("")) == []
    (row,) = reports.rows(query.format("MIN 0 EVIDENCE ?why"))
    assert row["confidence"] == pytest.approx(1 - TOP)
    assert row["why"].startswith(f"Assumed false, though its chance is {TOP}: “On ring tower 7” a :Document, because")


def test_a_fact_against_an_axiom_never_comes(reports):
    assert ":Team" not in column(best(reports, ":report7 a ?x", 1000), "x")
    assert not any(x.startswith(":report") for x in column(best(reports, "?x a :Team", 1000), "x"))
    assert best(reports, ":report0 :topic ?x") == best(reports, ":report0 :topic :boats BIND(1 AS ?x)") == []


def test_a_restriction_is_predicted_as_one_link(reports):
    (row,) = best(reports, PART.format(":report21", "?x"))
    assert row["x"] == ":series1"
    assert ":partOf some :series1" in row["why"]
    missing = {f":report{n}" for n in range(21, 200, 40)}
    assert set(column(best(reports, PART.format("?x", ":series1"), 5), "x")) == missing
