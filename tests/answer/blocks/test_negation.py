"""Predicted negation, and exact patterns on a variable in the middle of a block."""

import json
import random
from math import prod

import pytest

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from tests.answer.blocks.asking import column, guesses, rows_of
from tests.graphs import GENRES

FORMS = [
    "FILTER NOT EXISTS {{ APPROX {{ {} }} }}",
    "MINUS {{ APPROX {{ {} }} }}",
    "FILTER(NOT EXISTS APPROX {{ {} }})",
    "MINUS {{ SERVICE <urn:boxql:approx> {{ {} }} }}",
]
# Films 6 to 11 are comedies, and that is not stored for film 10.
NO_COMEDY = "?x :director :person1 FILTER NOT EXISTS { APPROX { ?x :genre :Comedy } }"


def confidences(asker, body, options="MIN 0", variables="?x"):
    rows = asker.rows(f"SELECT DISTINCT {variables} ?confidence {{ APPROX {options} {{ {body} }} }}")
    found = {" ".join(row[name[1:]] for name in variables.split()): row["confidence"] for row in rows}
    assert len(found) == len(rows)
    return found


def about_films(rng):
    genre, director, actor = rng.choice(GENRES), rng.randrange(20), rng.randrange(20, 80)
    return rng.choice(
        [
            f"?x :genre :{genre}",
            f"?x :actor :person{actor}",
            f"?x :director/:knows :person{actor}",
            f"?x :actor ?actor{actor} . ?actor{actor} :knows :person{actor}",
            f"?x :genre :{genre} ; :director :person{director}",
            f"{{ ?x :genre :{genre} }} UNION {{ ?x :director :person{director} }}",
            f"?x :genre :{genre} ; :year ?year{actor} FILTER(?year{actor} > 1980)",
        ]
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_row_is_multiplied_by_the_chance_that_the_inner_pattern_is_false(films, seed):
    rng = random.Random(seed)
    kept, barred = about_films(rng), about_films(rng)
    body = f"{kept} {FORMS[seed % len(FORMS)].format(barred)}"
    own, against, found = (confidences(films, each) for each in (kept, barred, body))
    expected = {x: chance * (1 - against.get(x, 0)) for x, chance in own.items() if against.get(x) != 1}
    assert found == pytest.approx(expected, rel=1e-3)
    top = confidences(films, body, "MIN 0 TOP 3")
    assert top == pytest.approx({x: found[x] for x in top}, rel=1e-3)
    assert len([x for x in top if own[x] < 1]) == min(3, len([x for x in found if own[x] < 1]))


def test_a_tree_has_one_confidence_whatever_else_is_asked_with_it(films):
    body = "?x :director/:knows :person7 ; :genre :Comedy"
    everyone = {x: chance for x, chance in confidences(films, body).items() if chance < 1}
    for x in [*everyone][:3]:
        assert confidences(films, f"VALUES ?x {{ {x} }} {body}") == pytest.approx({x: everyone[x]}, rel=1e-3)


def test_a_row_that_assumes_no_fact_is_cut_by_min_and_not_by_top(films):
    (chance,) = confidences(films, NO_COMEDY, "TOP 0 MIN 0").values()
    assert chance == pytest.approx(1 - confidences(films, ":film10 :genre ?x")[":Comedy"], rel=1e-3)
    assert confidences(films, NO_COMEDY, f"TOP 0 MIN {(1 + chance) / 2}") == {}
    assert confidences(films, NO_COMEDY.replace("APPROX", ""), "TOP 0 MIN 0") == {":film10": 1}


def test_ways_through_a_middle_variable_add_up_by_noisy_or(films):
    body = "?f :director :person1 ; :actor ?x MINUS { APPROX { ?f :genre :Drama } }"
    dramas = confidences(films, "?x :genre :Drama")
    ways = films.rows("SELECT * { ?f :director :person1 ; :actor ?x }")
    expected = {x: 1 - prod(dramas.get(way["f"], 0) for way in ways if way["x"] == x) for x in column(ways, "x")}
    assert confidences(films, body, "TOP 0 MIN 0") == pytest.approx(expected)


def test_a_negation_that_all_ways_share_counts_once(films):
    body = "?x :director :person1 ; :actor [] FILTER NOT EXISTS { APPROX { ?x :genre :Comedy } }"
    (chance,) = confidences(films, NO_COMEDY, "TOP 0 MIN 0").values()
    rows = films.rows(f"SELECT ?x ?confidence {{ APPROX TOP 0 MIN 0 {{ {body} }} }}")
    assert rows == [{"x": ":film10", "confidence": pytest.approx(chance)}] * 3


def test_a_negation_may_share_several_variables(films):
    body = "?x :actor ?a ; :director :person1 MINUS { APPROX { ?x :director ?a } }"
    found = confidences(films, body, "TOP 0 MIN 0", "?x ?a")
    pairs = ") (".join(found)
    against = confidences(films, f"VALUES (?x ?a) {{ ({pairs}) }} ?x :director ?a", variables="?x ?a")
    assert len(found) == 18
    assert {pair: 1 - chance for pair, chance in found.items()} == pytest.approx(against, rel=1e-3, abs=1e-15)


def test_a_filter_inside_the_negation_sees_the_row(films):
    body = "VALUES ?x { :Comedy :Drama } FILTER NOT EXISTS { APPROX { :film10 :genre ?g FILTER(?g = ?x) } }"
    genres = confidences(films, ":film10 :genre ?x", "MIN 0.01")
    expected = {genre: 1 - genres.get(genre, 0) for genre in (":Comedy", ":Drama")}
    assert confidences(films, body) == pytest.approx(expected, rel=1e-3)


def test_a_negation_counts_only_in_its_own_branch(films):
    found = confidences(films, f"{{ {NO_COMEDY} }} UNION {{ ?x :director :person3 }}", "TOP 0 MIN 0")
    assert {x for x, chance in found.items() if chance < 1} == {":film10"}
    assert len(found) == 7


def test_in_graph_the_negation_is_predicted_in_that_graph(writable):
    writable.update("ADD DEFAULT TO :copy ; INSERT DATA { GRAPH :part { :film10 :director :person1 } }")
    rows = writable.rows(f"SELECT ?g ?confidence {{ GRAPH ?g {{ APPROX TOP 0 MIN 0 {{ {NO_COMEDY} }} }} }}")
    assert [(row["g"], row["confidence"] < 1) for row in rows] == [(":part", False), (":copy", True)]


def test_a_filter_on_the_confidence_sees_the_lowered_one(films):
    query = "SELECT APPROX TOP 0 MIN 0 ?x ?doubt {{ {} BIND(1 - ?confidence AS ?doubt) FILTER(?doubt {} 0) }}"
    (row,) = films.rows(query.format(NO_COMEDY, ">"))
    assert row["doubt"] == pytest.approx(1 - row["confidence"])
    assert films.rows(query.format(NO_COMEDY, "=")) == []


def test_evidence_and_notices_say_what_is_assumed_false(films):
    (row,) = films.rows(f"SELECT APPROX TOP 0 MIN 0 EVIDENCE ?why ?x {{ {NO_COMEDY} }}")
    assert row["why"].startswith("Assumed false")
    assert "rests on guesses" in films.notices(f"SELECT ?x {{ APPROX TOP 0 MIN 0 {{ {NO_COMEDY} }} }}")
    assert films.notices(f"SELECT APPROX ?x {{ {NO_COMEDY} }}") == ""
    assert "?x :year 1965 stays exact" in films.notices(
        "SELECT APPROX ?x { ?x a :Film MINUS APPROX { ?x :year 1965 } }"
    )
    answer = films.answer(f"SELECT APPROX TOP 0 MIN 0 ?x {{ {NO_COMEDY} }}", trace=True)
    (traced,), (name,) = rows_of(answer.results), json.loads(answer.trace)["guesses"]
    assert json.loads(traced[name]) == {"confidence": row["confidence"], "assumed": [], "stored": []}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("APPROX { ?x a :Film MINUS { APPROX TOP 3 { ?x :genre :Drama } } }", "takes no option"),
        ("APPROX { ?x a :Film FILTER EXISTS { APPROX { ?x :genre :Drama } } }", "unless it is all of"),
        ("APPROX { ?x a :Film FILTER(!NOT EXISTS { APPROX { ?x :genre :Drama } }) }", "unless it is all of"),
        ("APPROX { ?x a :Film MINUS { ?x :year 1960 APPROX { ?x :genre :Drama } } }", "unless it is all of"),
        ("APPROX { ?x a :Film OPTIONAL { ?x :actor ?a MINUS APPROX { ?a a :Film } } }", "unless it is all of"),
        ("APPROX { ?x a :Film MINUS APPROX { ?x :actor ?a MINUS APPROX { ?a a :Film } } }", "unless it is all of"),
        (f"APPROX {{ {NO_COMEDY} OPTIONAL {{ FILTER(?confidence < 1) }} }}", "Move this out"),
        (
            "?g a :Genre OPTIONAL APPROX { ?x a :Film FILTER NOT EXISTS APPROX { ?x :genre ?g } }",
            r"needs \?g to be bound inside",
        ),
    ],
)
def test_what_is_no_predicted_negation_is_refused(films, body, reason):
    with pytest.raises(InvalidInput, match=reason):
        films.rows(f"SELECT * {{ {body} }}")


def test_too_many_stored_rows_are_refused(films, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 50)
    with pytest.raises(LimitExceeded, match="leave out the inner APPROX"):
        confidences(films, "?x a :Film MINUS APPROX { ?x :genre :Drama }", "TOP 1")


class TestInTheMiddle:
    CHAIN = "?f :genre :Comedy . ?f :actor ?x"
    CONDITIONS = (
        "FILTER(?f != :film10)",
        "MINUS { ?f :director :person1 }",
        "FILTER NOT EXISTS { ?f :director/:bornIn :Leeds }",
        "?f :year ?year FILTER(?year > 2000)",
        "OPTIONAL { ?f a ?class } FILTER(!BOUND(?class))",
        "FILTER(STRSTARTS(STR(?f), 'urn:none'))",
    )

    def test_a_filter_on_two_variables_gives_each_answer_its_best_pair(self, films):
        body = f"{self.CHAIN} FILTER(STRLEN(STR(?f)) + 2 = STRLEN(STR(?x)))"
        pairs, best = confidences(films, body, variables="?f ?x"), {}
        for pair, confidence in reversed(pairs.items()):
            best[pair.split()[1]] = confidence
        found = confidences(films, body, "TOP 5 MIN 0")
        assert found == pytest.approx({x: best[x] for x in found}, rel=1e-3)
        assert sum(confidence < 1 for confidence in found.values()) == 5

    @pytest.mark.parametrize("condition", ["FILTER(?f != :nothing)", "MINUS { ?f :year 1 }"])
    def test_a_condition_that_all_values_meet_changes_nothing(self, films, condition):
        assert confidences(films, f"{self.CHAIN} . {condition}") == confidences(films, self.CHAIN)

    @pytest.mark.parametrize("condition", [*CONDITIONS, "MINUS { APPROX { ?f :director :person1 } }"])
    def test_no_row_is_surer_than_the_ways_that_meet_it(self, films, condition):
        body = f"{self.CHAIN} . {condition}"
        middle = confidences(films, f"?f :genre :Comedy . {condition}", variables="?f")
        found = dict([*confidences(films, body, "TOP 5 MIN 0").items()][-5:])
        last = confidences(films, f"VALUES ?x {{ {' '.join(found)} }} ?f :actor ?x", variables="?f ?x")
        for x, confidence in found.items():
            ways = (min(chance, last.get(f"{f} {x}", 0)) for f, chance in middle.items())
            assert confidence <= 1.001 * (1 - prod(1 - way for way in ways)) + 1e-12
        assert bool(found) == bool(middle)

    def test_the_evidence_goes_through_a_value_that_meets_it(self, films):
        body = f"{self.CHAIN} FILTER(STRENDS(STR(?f), 'film31'))"
        rows = guesses(films.rows(f"SELECT APPROX TOP 4 MIN 0 EVIDENCE ?why ?x {{ {body} }}"))
        assert ["Assumed: “Film 31” :actor" in row["why"] for row in rows] == [True] * 4

    def test_evidence_finds_its_way_through_two_conditions(self, films):
        body = f"{self.CHAIN} . ?x :knows ?y FILTER(STRENDS(STR(?f), 'film31')) FILTER(STRENDS(STR(?x), 'person36'))"
        rows = guesses(films.rows(f"SELECT APPROX TOP 4 MIN 0 EVIDENCE ?why ?y {{ {body} }}"))
        assert ["“Film 31” :actor “Person 36”" in row["why"] for row in rows] == [True] * 4

    @pytest.mark.parametrize("condition", CONDITIONS)
    @pytest.mark.parametrize("place", ["APPROX TOP 5 MIN 0 {{ {} . {} }}", "APPROX TOP 5 MIN 0 {{ {} }} {}"])
    def test_a_selected_variable_is_screened_before_the_next_is_searched(self, films, monkeypatch, place, condition):
        """With room for so few rows, a search that only went deeper would end at the limit."""
        middle = confidences(films, f"?f :genre :Comedy . {condition}", variables="?f")
        monkeypatch.setattr("boxql.answer.blocks.cut._CANDIDATES", 18)
        monkeypatch.setattr("boxql.answer.blocks.cut.CHEAP", 17)
        rows = guesses(films.rows(f"SELECT ?f ?x ?confidence {{ {place.format(self.CHAIN, condition)} }}"))
        assert set(column(rows, "f")) <= middle.keys()
        assert len(rows) == 5 * bool(middle)
