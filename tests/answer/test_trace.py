import json
from collections import Counter

import pytest

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES

ONE = "APPROX TOP 3 MIN 0 { :film1 :genre ?genre }"
TWO = "APPROX TOP 9 MIN 0 CONFIDENCE ?p EVIDENCE ?why { :film1 :director ?who . ?who :bornIn [ :locatedIn ?land ] }"


@pytest.fixture(scope="module")
def ask(trained_folder):
    engine, snapshot = Engine(trained_folder, EngineSettings()), newest(trained_folder)

    def ask(text, trace):
        answer = engine.query(snapshot, Query(PREFIXES + text, trace=trace))
        names = [variable.value for variable in answer.results.variables]
        return [dict(zip(names, row, strict=True)) for row in answer.results], trace and json.loads(answer.trace)

    return ask


@pytest.mark.parametrize(
    ("text", "confidence", "traced", "whole"),
    [
        (f"SELECT * {{ {ONE} }}", ["confidence"], 1, True),
        (f"SELECT ?genre (?confidence AS ?c) {{ {ONE} }} LIMIT 2", ["c"], 1, True),
        (f"SELECT ?land ?p {{ {ONE} {TWO} }}", ["p"], 2, True),
        (f"SELECT ?land {{ {{ SELECT ?land {{ {TWO} }} }} UNION {{ ?land a :Genre }} }}", [], 1, True),
        (f"SELECT DISTINCT ?land ?p {{ {TWO} }}", ["p"], 1, True),
        (f"SELECT DISTINCT ?land {{ {TWO} ?who :age ?age }}", [], 0, False),
        (f"SELECT (COUNT(*) AS ?n) {{ {ONE} }}", [], 0, False),
        (f"SELECT * {{ ?genre a :Genre FILTER EXISTS {{ {ONE} }} }}", [], 0, False),
    ],
)
def test_a_trace_changes_no_row_and_says_whether_it_marks_every_guess(ask, text, confidence, traced, whole):
    (plain, _), (rows, roles) = ask(text, False), ask(text, True)
    assert (roles["confidence"], len(roles["guesses"]), roles["whole"]) == (confidence, traced, whole)
    assert plain
    own = [{name: term for name, term in row.items() if name not in roles["guesses"]} for row in rows]
    assert Counter(map(str, own)) == Counter(map(str, plain))


def test_a_predicted_row_names_the_facts_that_it_assumes(ask, trained_folder):
    store = newest(trained_folder).store
    for block, name in ((ONE, "confidence"), (TWO, "p")):
        rows, roles = ask(f"SELECT * {{ {block} }}", True)
        guesses = [row[roles["guesses"][0]] for row in rows]
        assert [bool(guess) for guess in guesses] == [float(row[name].value) < 1 for row in rows]
        assert any(guesses)
        for guess in (json.loads(guess.value) for guess in guesses if guess):
            assert guess["assumed"]
            for kind in ("assumed", "stored"):
                patterns = (" ".join(f"<{term['value']}>" for term in fact) for fact in guess[kind])
                assert all(bool(store.query(f"ASK {{ {fact} }}")) == (kind == "stored") for fact in patterns)
