"""A block wherever a group may stand, and rule 7: a guess never passes for a fact."""

import pytest

from boxql.errors import InvalidInput
from tests.answer.blocks.asking import column, guesses, plain

GENRE = "APPROX TOP 1 MIN 0.1 { :film10 :genre ?genre }"
STAGE = "GRAPH <urn:boxql:predictions> { :film10 :genre ?genre }"


def test_in_optional_a_row_without_a_guess_stays(films):
    query = "SELECT ?x ?genre { VALUES ?x { :film10 :film11 :Paris } OPTIONAL { APPROX MIN 0.2 { ?x :genre ?genre } } }"
    assert films.rows(query) == [
        {"x": ":film11", "genre": ":Comedy"},
        {"x": ":film10", "genre": ":Comedy"},
        {"x": ":Paris"},
    ]


def test_in_optional_a_filter_sees_the_left_side(films):
    block = "APPROX TOP 1 MIN 0 { :film10 :genre ?genre FILTER(?genre != ?known) }"
    (row,) = films.rows(f"SELECT * {{ :film11 :genre ?known OPTIONAL {block} }}")
    assert row["genre"] != row["known"] == ":Comedy"


def test_in_union_each_block_has_its_own_cut_and_they_may_share_a_name(films):
    rows = films.rows(
        f"SELECT * {{ {GENRE} UNION {{ APPROX TOP 1 {{ :film20 :genre ?genre }} }} UNION {{ ?genre :x 1 }} }}"
    )
    assert sorted(column(guesses(rows), "genre")) == [":Comedy", ":Western"]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("FILTER EXISTS {}", range(6, 12)),
        ("FILTER EXISTS {{ {} FILTER(?confidence < 1) }}", [10]),
        ("FILTER NOT EXISTS {{ {} }}", range(6)),
        ("MINUS {{ {} }}", range(6)),
        ("BIND(EXISTS {} AS ?funny) FILTER(?funny)", range(6, 12)),
    ],
)
def test_in_a_test_for_existence_a_guess_above_min_counts(films, test, expected):
    test = test.format("APPROX MIN 0.2 { ?film :genre :Comedy }")
    rows = films.rows(f"SELECT ?film {{ ?film :year ?year FILTER(?year < 1966) {test} }}")
    assert sorted(column(rows, "film")) == sorted(f":film{n}" for n in expected)


def test_in_exists_a_filter_sees_the_outer_row(films):
    block = "APPROX MIN 0.2 { :film10 :genre ?guess FILTER(?guess = ?genre) }"
    assert films.rows(f"SELECT ?genre {{ ?genre a :Genre FILTER EXISTS {block} }}") == [{"genre": ":Comedy"}]


@pytest.mark.parametrize(
    "where",
    [
        "OPTIONAL {{ ?x :nothing [] }} FILTER EXISTS {{ {} }}",
        "?x a :Genre FILTER EXISTS {{ SELECT ?genre {{ {} }} }}",
    ],
)
def test_in_exists_a_filter_does_not_see_what_only_stands_beside_its_block(films, where):
    inner = "VALUES ?x { :Drama } APPROX MIN 0.2 { :film11 :genre ?genre FILTER(?genre != ?x) }"
    assert films.rows(f"SELECT * {{ {where.format(inner)} }}") == []


def test_in_a_subquery_the_confidence_is_hidden_unless_selected(films):
    rows = films.rows(f"SELECT * {{ {{ SELECT ?genre {{ {GENRE} }} }} ?genre rdfs:label ?confidence }}")
    assert rows == [{"genre": ":Comedy", "confidence": "Comedy"}]


def test_under_group_by_confidences_add_up(films):
    block = "APPROX { ?film :genre ?genre }"
    rows = films.rows(f"SELECT * {{ {block} }}")
    sums = films.rows(f"SELECT ?genre (SUM(?confidence) AS ?n) {{ {block} }} GROUP BY ?genre HAVING(COUNT(*) > 27)")
    assert len(sums) == 4
    for total in sums:
        assert total["n"] == pytest.approx(sum(row["confidence"] for row in rows if row["genre"] == total["genre"]))


@pytest.mark.parametrize(("genre", "expected"), [(":Comedy", True), (":Paris", False)])
def test_ask(films, genre, expected):
    assert bool(films.answer(f"ASK {{ APPROX MIN 0.1 {{ :film10 :genre {genre} }} }}").results) is expected


def test_construct(films):
    triples = films.answer(f"CONSTRUCT {{ ?genre :fits :film10 ; :by ?confidence }} WHERE {GENRE}").results
    (guess,) = films.rows(f"SELECT * {GENRE}")
    assert {tuple(map(plain, triple)) for triple in triples} == {
        (":Comedy", ":fits", ":film10"),
        (":Comedy", ":by", guess["confidence"]),
    }


def test_describe(films):
    assert set(films.answer(f"DESCRIBE ?genre {{ {GENRE} }}").results) == set(films.answer("DESCRIBE :Comedy").results)


@pytest.mark.parametrize(
    ("place", "text"),
    [
        ("ASK", "ASK {}"),
        ("CONSTRUCT", "CONSTRUCT {{ ?genre a :Guess }} {{ {{ SELECT ?genre {} }} }}"),
        ("EXISTS", "SELECT * {{ FILTER NOT EXISTS {{ OPTIONAL {} }} }}"),
        ("EXISTS", "SELECT (EXISTS {} AS ?some) {{}}"),
        ("MINUS", "SELECT * {{ ?genre a :Genre MINUS {} }}"),
    ],
)
@pytest.mark.parametrize(
    "block",
    [
        "APPROX TOP 1 { :film10 :genre ?genre }",
        "{ SERVICE <urn:boxql:approx> { :film10 :genre ?genre } }",
        "{ SELECT APPROX ?genre { :film10 :genre ?genre } }",
    ],
)
def test_where_no_confidence_comes_out_min_must_be_written(films, place, text, block):
    with pytest.raises(InvalidInput, match=f"line 2, .* in {place} .* MIN"):
        films.answer(text.format(block))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"INSERT {{ {STAGE} }} WHERE {{ APPROX {{ :film10 :genre ?genre }} }}", "MIN"),
        (f"INSERT {{ :film10 :genre ?genre }} WHERE {{ {GENRE} }}", "excluded"),
        (f"INSERT {{ {STAGE} GRAPH :g {{ ?genre a :Guess }} }} WHERE {{ {GENRE} }}", "excluded"),
        (f"INSERT {{ GRAPH ?genre {{ :a :b :c }} }} WHERE {{ {GENRE} }}", "excluded"),
        (f"WITH :g INSERT {{ :film10 :genre ?genre }} WHERE {{ {GENRE} }}", "excluded"),
        (f"INSERT {{ :a :b :c }} WHERE {{ FILTER EXISTS {GENRE} }}", "excluded"),
        (
            "INSERT { :a :b ?c } WHERE { SERVICE <urn:boxql:approx> { [] <urn:boxql:min> 0 . :film1 :actor ?c } }",
            "excluded",
        ),
        (f"DELETE {{ {STAGE} }} WHERE {{ {GENRE} }}", "only insert"),
    ],
)
def test_an_update_that_could_turn_a_guess_into_a_fact_is_refused_whole(writable, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        writable.update(f"INSERT DATA {{ :a :b :c }} ; {text}")
    assert writable.rows("SELECT * { :a ?p ?o }") == []


@pytest.mark.parametrize(
    "text",
    [
        f"INSERT {{ {STAGE} }} WHERE {{ {GENRE} }}",
        f"WITH <urn:boxql:predictions> INSERT {{ :film10 :genre ?genre }} USING :films WHERE {{ {GENRE} }}",
    ],
)
def test_insert_writes_guesses_to_the_predictions_graph(writable, text):
    writable.update(f"COPY DEFAULT TO :films ; {text}")
    assert writable.rows(f"SELECT * {{ {STAGE} }}") == [{"genre": ":Comedy"}]
    assert writable.rows("SELECT * { :film10 :genre ?genre }") == []
