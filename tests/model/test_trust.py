"""On a well-kept graph, a sure guess is a missing fact, and an accusation is a slip."""

import random
import re

import pytest

import boxql
from tests.graphs import PREFIXES

GIFTS, REPLACED, MISPLACED = range(0, 1500, 9), range(4, 1500, 15), 5


def museum():
    """Gifts have no owner yet, and replaced records are no longer works."""
    for n in range(1500):
        yield n, "rdf:type", ":Record"
        yield n, ":maker", f":artist{n // 10}"
        yield n, ":room", f":room{n // 10 % 6 + 3 * (n == MISPLACED)}"
        yield (n, ":partOf", f":gift{n % 4}") if n in GIFTS else (n, ":owner", ":museum")
        yield (n, ":replacedBy", f":w{n + 1}") if n in REPLACED else (n, "rdf:type", ":Work")


LOST = set(random.Random(0).sample([fact for fact in museum() if fact[0] > 20 and fact[1] != ":replacedBy"], 200))


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = tmp_path_factory.mktemp("museum")
    (folder / "museum.ttl").write_text(PREFIXES + "".join(":w{} {} {} .".format(*f) for f in museum() if f not in LOST))
    with boxql.open(folder / "data") as db:
        db.load(folder / "museum.ttl")
        db.train()
        yield db


def number(row):
    return int(row.subject.removeprefix("http://example.org/w"))


@pytest.mark.parametrize("predicate", [":owner", "rdf:type", ":room"])
def test_the_likely_guesses_are_the_lost_facts_and_none_of_the_gaps_that_are_meant(db, predicate):
    rows = db.suggest(predicate=[predicate], min=0.5)
    likely = {(number(row), predicate, row.object.replace("http://example.org/", ":")) for row in rows}
    lost = {fact for fact in LOST if fact[1] == predicate}
    assert len(likely & lost) >= 0.7 * len(lost)
    # A gift that has lost its link to the rest of the gift looks like any other work.
    assert all(any(n == other for other, _, _ in LOST) for n, _, _ in likely - lost)


@pytest.mark.parametrize(
    ("pattern", "against"),
    [
        (":w9 :owner :museum", r"Against: 0 of the .* have some :partOf"),
        (":w4 a :Work", r"Against: 0 of .*:replacedBy"),
    ],
)
def test_a_gap_that_is_meant_is_unlikely_and_the_evidence_says_why(db, pattern, against):
    (row,) = db.query(f"{PREFIXES} SELECT * {{ APPROX MIN 0 EVIDENCE ?why {{ {pattern} }} }}")
    assert float(row.confidence) < 0.1
    assert re.search(against, row.why)


def test_the_one_slip_leads_the_audit_with_its_likelier_value_and_nothing_else_is_accused(db):
    first, *others = db.audit(max=1, top=3)
    assert (number(first), str(first.instead)) == (MISPLACED, "http://example.org/room0")
    assert min(float(row.confidence) for row in others) > 0.5
