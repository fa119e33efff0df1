"""The examples of docs/recipes.md over HTTP, with their rows, and those of docs/query-language.md."""

import re
from collections import Counter
from itertools import product

import pytest
from pyoxigraph import Store

from tests.answer.blocks.asking import column, guesses, rows_of
from tests.graphs import COUNTRIES, GENRES, PREFIXES
from tests.needs import ROOT

LANGUAGE = (ROOT / "docs/query-language.md").read_text()
MISSING_GENRES = {f":film{n}": f":{GENRES[n // 6 % 4]}" for n in range(0, 120, 10)}


def examples(text):
    return re.findall(r"^```sparql\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def recipe(heading):
    sections = (ROOT / "docs/recipes.md").read_text().split("\n## ")
    (section,) = (section for section in sections if section.startswith(heading))
    return examples(section)


@pytest.fixture(scope="module")
def server(trained_server):
    """It is shared, so what the recipes write is taken back."""
    yield trained_server
    undo = "DROP SILENT GRAPH <urn:boxql:predictions> ; DELETE WHERE { :newcomer ?p ?o } ; DELETE WHERE { :ada ?p ?o }"
    assert trained_server.update(undo).status == 204


def ask(server, query, **request):
    rows = server.query(query, **request).rows
    return [row | {"confidence": float(row["confidence"])} if "confidence" in row else row for row in rows]


def test_a_review_queue(server):
    rows = ask(server, *recipe("A review queue"))
    assert column(rows, "title") == sorted(f"Film {film[5:]}" for film in MISSING_GENRES for _ in range(3))
    assert {f":film{row['title'][5:]}": f":{row['name']}" for row in rows[::3]} == MISSING_GENRES
    assert all(row["why"].startswith(f"Assumed: “{row['title']}” :genre “{row['name']}”") for row in rows)


def test_stored_and_expected_counts(server):
    counts = {row["country"]: row for row in ask(server, *recipe("Stored and expected"))}
    stored = Counter(column(ask(server, "SELECT ?country { [] :citizenOf ?country }"), "country"))
    assert {country: int(counts[country]["stored"]) for country in stored} == stored
    # The UK and France each have five people without a citizenship, and Italy has none.
    added = {country: float(counts[f":{country}"]["expected"]) - stored[f":{country}"] for country in COUNTRIES}
    assert 6 > min(added["UK"], added["France"]) > 1 > added["Italy"] >= 0


def test_staging_guesses(server):
    assert server.update(*recipe("Stage guesses")).status == 204
    staged = ask(server, "SELECT * { GRAPH <urn:boxql:predictions> { ?person :citizenOf ?country } }")
    sure = guesses(ask(server, "SELECT APPROX MIN 0.8 * { ?person :citizenOf ?country }"))
    pairs = {(row["person"], row["country"]) for row in staged}
    missing = {(f":person{n}", (":UK", ":France", ":Italy")[n % 6 // 2]) for n in range(0, 90, 9)}
    assert set() < pairs == {(row["person"], row["country"]) for row in sure} <= missing
    assert not any(server.ask(f"{person} :citizenOf {country}") for person, country in pairs)


def test_the_middle_of_a_chain_with_a_filter_before_the_cut(server):
    rows = ask(server, *recipe("Show the middle"))
    assert all(int(row["film"][5:]) >= 50 for row in rows)
    assert column(guesses(rows), "director") == [":person18"] * 5
    assert set(column(guesses(rows), "film")) < {f":film{n}" for n in range(108, 114)}


def test_members_of_a_class_and_its_subclasses(server):
    rows = ask(server, *recipe("Likely members"))
    stored = {(f":person{n}", ":Director" if n < 20 else ":Person") for n in range(90)}
    assert {(row["member"], row["class"]) for row in rows if row["confidence"] == 1} == stored
    assert [row["class"] in (":Director", ":Person") for row in guesses(rows)] == [True] * 5


def test_scoring_five_hundred_pairs(server):
    (query,) = recipe("Score pairs")
    assert [(row["film"], row["genre"], row["confidence"] == 1) for row in ask(server, query)] == [
        (":film11", ":Comedy", True),
        (":film10", ":Comedy", False),
        (":film10", ":Drama", False),
    ]
    pairs = list(product((f":film{n}" for n in range(100)), (*(f":{genre}" for genre in GENRES), ":Paris")))
    rows = ask(
        server, query.replace(query[query.index("(:") : query.index(") }")], "(" + ") (".join(map(" ".join, pairs)))
    )
    assert sorted((row["film"], row["genre"]) for row in rows) == sorted(pairs)
    assert all(MISSING_GENRES[row["film"]] == row["genre"] for row in guesses(rows)[:10])


def test_predictions_in_the_query_of_another_engine(server):
    (query,) = recipe("Use predictions")
    other = Store()
    other.update(PREFIXES + "INSERT DATA { :me :likes :film10, :film20 }")
    federated = rows_of(other.query(PREFIXES + query.replace("http://127.0.0.1:7878", server.url)))
    listed = ask(server, "SELECT * { VALUES ?film { :film10 :film20 } ?film :genre ?genre }", path="/approx/sparql")
    singly = ask(server, "SELECT ?genre { :film10 :genre ?genre }", path="/approx/sparql")
    for rows in (federated, listed):
        best = {row["film"]: row["genre"] for row in sorted(rows, key=lambda row: row["confidence"])}
        assert best == {":film10": ":Comedy", ":film20": ":Western"}
    assert singly[0]["genre"] == ":Comedy"


@pytest.mark.parametrize("values", ["", "VALUES ?predicate { :citizenOf :knows }"])
def test_what_is_missing_about_an_entity(server, values):
    (query,) = recipe("What is probably missing")
    rows = ask(server, query.replace("APPROX", f"{values} APPROX"))
    first = [":UK"] if values else [":Person", ":UK"]
    assert column(rows, "value")[: len(first)] == first
    assert guesses(rows) == rows[:5] == rows
    assert not values or all(row["predicate"] in values for row in rows)


def test_an_anchor_by_its_label_and_either_of_two_relations(server):
    (query,) = recipe("Find the anchor")
    assert [(row["place"], row["confidence"] == 1) for row in ask(server, query)] == [
        (":Lyon", True),
        (":France", False),
    ]
    (notice,) = server.query(query).notices
    assert notice.startswith('?person rdfs:label "Person 9" stays exact: literals are not predicted')


def test_a_new_entity(server):
    insert, query = recipe("Ask about a new entity")
    assert ask(server, query) == []
    assert server.update(insert).status == 204
    assert column(guesses(ask(server, query)), "country") == [":France"]


@pytest.mark.parametrize("query", examples(LANGUAGE), ids=lambda query: query[:30])
def test_each_example_of_the_language_has_a_predicted_answer(films, query):
    answer = films.answer(query)
    assert all(report.predicted for report in answer.reports)
    assert answer.model
    assert answer.results if query.startswith("ASK") else list(answer.results)


def test_each_field_of_explain_is_described(films):
    told = films.explain("SELECT APPROX * { :film10 :genre ?genre }")
    assert [name for name in (*told, *told["blocks"][0]) if f"\n| `{name}` |" not in LANGUAGE] == []


@pytest.mark.parametrize(
    ("pattern", "rows", "notice"),
    [
        ("?x :age 141", [":ada"], "literals are not predicted"),
        (":bo :age ?x", [], "literals are not predicted"),
        (":nobody :knows ?x", [], ":nobody"),
    ],
)
def test_literals_and_unknown_terms_get_a_notice_and_no_guess(server, pattern, rows, notice):
    server.update("INSERT DATA { :ada :knows :bo ; :age 141 }")
    response = server.query(f"SELECT APPROX MIN 0 ?x {{ {pattern} }}")
    assert column(response.rows, "x") == rows
    assert notice in " ".join(response.notices)
