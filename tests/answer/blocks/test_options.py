"""The five options. Film 10 lacks its genre, as does every tenth film, and its director makes comedies."""

from collections import Counter

import pytest

from boxql import limits
from boxql.answer.blocks import cut
from boxql.errors import LimitExceeded
from tests.answer.blocks.asking import XSD, column, guesses
from tests.graphs import GENRES

DRAMAS = "SELECT ?film ?confidence {{ APPROX {} {{ ?film :genre :Drama }} }}"


@pytest.fixture(scope="module")
def ranking(films):
    return guesses(films.rows(DRAMAS.format("TOP 1000 MIN 0")))


def test_stored_rows_come_whole_at_one_and_guesses_are_doubles_below_it(films):
    rows = list(films.answer(DRAMAS.format("TOP 3 MIN 0")).results)
    stored = [row["film"] for row in films.answer("SELECT ?film { ?film :genre :Drama } ORDER BY ?film").results]
    assert [(row["film"], float(row["confidence"].value)) for row in rows[:-3]] == [(film, 1) for film in stored]
    assert all(0 < float(row["confidence"].value) < 1 for row in rows[-3:])
    assert {row["confidence"].datatype.value for row in rows} == {f"{XSD}double"}


def test_the_missing_answers_lead_a_deep_ranking_without_artificial_ties(ranking):
    assert set(column(ranking[:3], "film")) == {":film40", ":film60", ":film110"}
    assert len(set(column(ranking, "confidence"))) > 0.95 * len(ranking) > 150


@pytest.mark.parametrize("top", [0, 1, 7])
def test_top_takes_the_head_of_the_ranking(films, ranking, top):
    assert guesses(films.rows(DRAMAS.format(f"MIN 0 TOP {top}"))) == ranking[:top]


def test_min_keeps_the_rows_at_or_above_it(films, ranking):
    assert guesses(films.rows(DRAMAS.format(f"MIN {ranking[2]['confidence'] * 0.999:e}"))) == ranking[:3]
    assert guesses(films.rows(DRAMAS.format("MIN 1"))) == []


def test_by_default_min_is_a_hundredth_and_nothing_is_cut(films):
    query = "SELECT * {{ APPROX {} {{ ?film :genre ?genre }} }}"
    rows = guesses(films.rows(query.format("")))
    assert rows == guesses(films.rows(query.format("MIN 0.01 TOP 100000")))
    assert 12 <= len(rows) < len(guesses(films.rows(query.format("MIN 0"))))
    assert min(column(rows, "confidence")) >= 0.01


def test_past_the_row_limit_comes_a_refusal_that_names_top(films, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 50)
    for options in ("MIN 0", "TOP 51"):
        with pytest.raises(LimitExceeded, match=r"(?=.*TOP).*line 2, .*limit of 50"):
            films.rows(DRAMAS.format(options))
    assert len(guesses(films.rows(DRAMAS.format("MIN 0 TOP 50")))) == 50


def test_per_counts_top_for_each_value(films):
    rows = guesses(films.rows("SELECT * { ?film :year [] APPROX TOP 2 PER ?film MIN 0 { ?film :genre ?genre } }"))
    assert Counter(column(rows, "film")) == {f":film{n}": 2 for n in range(120)}
    best = {row["film"]: row["genre"] for row in reversed(rows)}
    assert all(best[f":film{n}"] == f":{GENRES[n // 6 % 4]}" for n in range(0, 120, 10))


def test_under_per_the_search_goes_deeper_for_the_few_values_that_need_it(films, monkeypatch):
    monkeypatch.setattr(cut, "_CANDIDATES", 120 * 20)
    block = "APPROX TOP 1 PER ?film MIN 0 { ?film :actor ?x }"
    rows = guesses(films.rows(f"SELECT * {{ ?film :year [] {block} FILTER(?film != :film1 || ?x = :film2) }}"))
    assert len(rows) == 120
    assert [row["x"] for row in rows if row["film"] == ":film1"] == [":film2"]


def test_per_may_name_a_variable_that_an_exact_pattern_binds(films):
    query = "SELECT * {{ APPROX {} MIN 0 {{ ?film :genre :Drama ; :year ?year }} }}"
    best = {row["year"]: row for row in reversed(guesses(films.rows(query.format(""))))}
    rows = guesses(films.rows(query.format("TOP 1 PER ?year")))
    assert {row["year"]: row for row in rows} == best
    assert len(rows) == len(best) > 30


def test_a_confidence_under_per_does_not_depend_on_top(films):
    query = "SELECT * {{ ?film :year [] APPROX PER ?film MIN 0 {} {{ ?film :genre :Drama }} }}"
    assert films.rows(query.format("")) == films.rows(query.format("TOP 1"))


def test_confidence_names_the_variable(films):
    (row,) = films.rows("SELECT * { APPROX CONFIDENCE $p TOP 1 { :film10 :genre ?genre } }")
    assert row.keys() == {"p", "genre"}


def test_evidence_says_what_was_assumed_and_is_unbound_for_a_stored_row(films):
    query = "SELECT * { APPROX TOP 1 EVIDENCE ?why { ?film :genre :Comedy ; :director :person1 } }"
    *stored, guess = films.rows(query)
    assert column(stored, "why") == [None] * 5
    assert guess["why"].startswith("Assumed: “Film 10” :genre “Comedy”")
    assert "Stored: “Film 10” :director “Person 1”" in guess["why"]


def test_evidence_stays_text_whatever_the_labels_hold(writable):
    label = '"} } UNION { ?s ?p ?o } # \\\\'
    writable.update(f"DELETE WHERE {{ :film10 rdfs:label ?old }} ; INSERT DATA {{ :film10 rdfs:label '{label}' }}")
    (row,) = writable.rows("SELECT ?why { APPROX TOP 1 EVIDENCE ?why { :film10 :genre [] } }")
    assert label[:-1] in row["why"]


def test_options_come_in_any_order_and_letter_case(films):
    query = "SELECT * {{ {} {{ :film10 :genre ?genre }} }}"
    expected = films.rows(query.format("APPROX TOP 1 PER ?genre MIN 0.1 CONFIDENCE ?c EVIDENCE ?e"))
    assert films.rows(query.format("approx Evidence ?e confidence ?c mIn 1e-1 per ?genre top 1")) == expected != []
