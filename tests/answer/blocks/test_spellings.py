"""SELECT APPROX, the SERVICE spelling, /approx/sparql and --fallback, and rule 10: no model."""

import pytest

from boxql.errors import InvalidInput, NoModel
from tests.answer.blocks.asking import Asker, column

PATTERN = "?film :genre :Drama"
MISSING = "SELECT ?genre { :film10 :genre ?genre }"
LEFT_ALONE = [
    "SELECT ?genre (COUNT(*) AS ?n) { :film10 :genre ?genre } GROUP BY ?genre",
    "SELECT * { { SELECT (MAX(?g) AS ?genre) { :film11 :genre ?g } } :film10 :genre ?genre }",
    "SELECT ?confidence { :film10 :genre ?confidence }",
    "SELECT ?genre { :film10 :genre ?genre FILTER NOT EXISTS { ?genre rdfs:label ?confidence } }",
    "SELECT ?genre { :film10 :genre ?genre MINUS { ?genre rdfs:label ?confidence } }",
    "SELECT (?genre AS ?confidence) { :film10 :genre ?genre }",
    "SELECT ?genre { APPROX TOP 0 CONFIDENCE ?c { :film10 :genre ?genre } }",
]


@pytest.fixture(scope="module")
def fallback(trained_folder):
    return Asker(trained_folder, fallback=True)


@pytest.mark.parametrize(
    "where",
    [
        "[] b:top 2 ; b:min 0.1 ; b:per ?film ; b:confidence ?c ; b:evidence ?e . {}",
        "{} . _:o b:evidence ?e . _:o b:confidence ?c . _:o b:per ?film . _:o b:min 1e-1 . _:o b:top 2",
        "{{ [ b:top '2'^^<http://www.w3.org/2001/XMLSchema#integer> ; b:min '0.1' ] }} {} ."
        " ?options b:per ?film ; b:confidence ?c ; b:evidence ?e",
    ],
)
def test_the_service_spelling_takes_all_options_however_a_client_rewrites_them(films, where):
    block = f"APPROX TOP 2 MIN 0.1 PER ?film CONFIDENCE ?c EVIDENCE ?e {{ {PATTERN} }}"
    query = f"PREFIX b: <urn:boxql:> SELECT * {{ SERVICE b:approx {{ {where.format(PATTERN)} }} }}"
    assert films.rows(query) == films.rows(f"SELECT * {{ {block} }}")


@pytest.mark.parametrize(
    ("head", "columns"),
    [
        ("APPROX ?film", ["film", "confidence"]),
        ("APPROX ?confidence ?film", ["confidence", "film"]),
        ("DISTINCT APPROX ?film", ["film", "confidence"]),
        ("APPROX TOP 1 CONFIDENCE ?c EVIDENCE ?e REDUCED ?film", ["film", "c", "e"]),
        ("APPROX (STR(?film) AS ?name)", ["name", "confidence"]),
        ("APPROX *", ["confidence", "film"]),
    ],
)
def test_select_approx_adds_the_confidence_to_the_columns(films, head, columns):
    assert [name.value for name in films.answer(f"SELECT {head} {{ {PATTERN} }}").results.variables] == columns


def test_select_approx_with_an_aggregate_shows_the_block_form(films):
    with pytest.raises(InvalidInput, match=r"line 2, column 8: .*\{ APPROX \{"):
        films.rows(f"SELECT APPROX (COUNT(*) AS ?n) {{ {PATTERN} }}")


@pytest.mark.parametrize("query", LEFT_ALONE)
def test_the_implicit_spellings_leave_some_queries_alone(films, fallback, query):
    assert films.rows(query, approx=True) == fallback.rows(query) == []


def test_the_implicit_spellings_leave_other_forms_alone(films, fallback):
    for answer in (lambda text: films.answer(text, approx=True), fallback.answer):
        assert not answer("ASK { :film10 :genre ?genre }").results
        assert list(answer("CONSTRUCT WHERE { :film10 :genre ?genre }").results) == []


def test_fallback_predicts_for_an_empty_select_and_says_so(films, fallback):
    assert fallback.rows(MISSING) == films.rows(MISSING, approx=True)
    assert column(fallback.rows(MISSING + " LIMIT 1"), "genre") == [":Comedy"]
    assert "answered as SELECT APPROX" in fallback.notices(MISSING)


@pytest.mark.parametrize("slice_", ["", "LIMIT 0", "OFFSET 27", "ORDER BY ?film LIMIT 5 OFFSET 27"])
def test_fallback_leaves_a_select_that_has_a_row_on_some_page(films, fallback, slice_):
    query = f"SELECT ?film {{ {PATTERN} }} {slice_}"
    assert fallback.rows(query) == films.rows(query)
    assert fallback.answer(query).model is None


def test_fallback_leaves_a_query_that_it_cannot_predict(fallback, films_folder):
    for asker, query, notice in [
        (fallback, "SELECT ?genre { :nobody :genre ?genre }", ":nobody"),
        (fallback, "SELECT ?genre { " + ":film10 :genre|:actor ?genre ; :year 0 . " * 7 + "}", "limit"),
        (Asker(films_folder, fallback=True), MISSING, "none yet"),
    ]:
        answer = asker.answer(query)
        assert ([name.value for name in answer.results.variables], list(answer.results)) == (["genre"], [])
        assert notice in " ".join(answer.notices)


def test_without_a_hint_nothing_is_predicted(films):
    answer = films.answer(MISSING)
    assert (list(answer.results), answer.model, answer.notices) == ([], None, ())


def test_with_no_model_a_hint_is_refused_but_its_faults_come_first(films_folder):
    untrained = Asker(films_folder)
    with pytest.raises(NoModel, match="boxql train"):
        untrained.rows(MISSING, approx=True)
    with pytest.raises(InvalidInput, match="TOP"):
        untrained.rows("SELECT APPROX TOP 0.5 * { ?s ?p ?o }")
