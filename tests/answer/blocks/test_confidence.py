"""A guess never passes for a fact."""

import pytest

from boxql.errors import InvalidInput

G = "{ :film10 :genre ?g }"
UNUSED = [
    f"SELECT ?g {{ APPROX {G} }}",
    f"SELECT ?g {{ APPROX PER ?g EVIDENCE ?why {G} }} ORDER BY ?why",
    f"SELECT ?g {{ SERVICE <urn:boxql:approx> {G} }}",
    f"SELECT (COUNT(*) AS ?n) {{ APPROX {G} }}",
    f"SELECT (COUNT(*) AS ?n) {{ SELECT * {{ APPROX {G} }} }}",
    f"SELECT (COUNT(*) AS ?n) {{ SELECT APPROX ?g {G} }}",
    f"SELECT ?g ?confidence {{ SELECT ?g {{ APPROX {G} }} }}",
    f"SELECT ?g ?confidence {{ APPROX CONFIDENCE ?c {G} }}",
    f"SELECT ?g {{ APPROX {G} UNION {{ APPROX {G} FILTER(?confidence > 0.5) }} }}",
    f"SELECT ?g {{ ?g a :Genre OPTIONAL {{ APPROX {G} }} }}",
    f"DESCRIBE * {{ APPROX {G} }}",
]
HIDDEN = [
    f"SELECT ?g {{ APPROX TOP 1 {G} }}",
    f"SELECT (COUNT(*) AS ?n) {{ APPROX MIN 0 {G} }}",
    f"SELECT (SUM(?confidence) AS ?n) {{ APPROX {G} }}",
    f"SELECT ?g {{ APPROX {G} FILTER(?confidence > 0) }}",
    "SELECT ?g { APPROX { :film10 :genre ?g FILTER(?confidence > 0) } }",
    f"SELECT ?g {{ SELECT APPROX ?g {G} }} ORDER BY ?confidence",
    f"SELECT * {{ ?g a :Genre MINUS {{ APPROX MIN 0 {G} }} }}",
    f"ASK {{ APPROX MIN 0 {G} }}",
    f"CONSTRUCT {{ :film10 :genre ?g }} {{ APPROX MIN 0 {G} }}",
]
SHOWN = [
    f"SELECT * {{ APPROX {G} }}",
    f"SELECT APPROX ?g {G}",
    f"SELECT * {{ SELECT APPROX ?g {G} }}",
    f"SELECT (?confidence AS ?c) {{ APPROX {G} }}",
    f"SELECT ?c {{ APPROX {G} BIND(?confidence AS ?c) }}",
    f"CONSTRUCT {{ ?g :likely ?confidence }} {{ APPROX MIN 0 {G} }}",
    f"SELECT ?g {{ APPROX TOP 0 {G} }}",
]


@pytest.mark.parametrize("query", UNUSED)
def test_a_block_whose_confidence_is_never_used_needs_top_or_min(films, query):
    with pytest.raises(InvalidInput, match=r"never uses \?c.*SUM.*MIN 0.8.*TOP 10"):
        films.answer(query)


@pytest.mark.parametrize("query", HIDDEN + SHOWN)
def test_an_answer_that_hides_the_confidence_of_its_guesses_says_so(films, query):
    assert ("rests on guesses" in films.notices(query)) == (query in HIDDEN)
