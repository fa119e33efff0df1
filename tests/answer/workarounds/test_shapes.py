from itertools import product

import pytest

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.answer.workarounds import plan as planning
from boxql.errors import InvalidInput
from boxql.store.snapshot import newest

BASE = "http://e/base/"
ENTITIES = ["<http://e/a>", "<http://e/p>", "<http://e/x/../a>", "<a>", "e:a"]


def planned(text, is_merged=False):
    return planning.plan(f"PREFIX e: <http://e/> {text}", BASE, is_merged, frozenset())


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize(
    "template",
    [
        "SELECT * { ONE e:p* ?x . ?x e:p|e:q TWO }",
        "SELECT * { ONE e:p* TWO }",
        "SELECT * { ONE e:p? ?x, TWO ; e:q [ e:p* TWO ] }",
        "SELECT * { ?x e:p* ONE ; TWO ?y . ?y e:p '1'^^TWO . }",
        "SELECT (?y * 2 AS ?z) { ONE e:p ?y FILTER(?y != '{ TWO }') VALUES ?v { TWO } } # { ONE",
        "CONSTRUCT { ONE e:q ?x } { TWO e:p* ?x }",
        "CONSTRUCT WHERE { ONE e:p ?x }",
        "SELECT * { GRAPH ?g { SELECT * { ONE e:p* ?x } } }",
    ],
)
def test_a_shared_plan_is_the_plan_of_the_query_itself(template, is_merged, monkeypatch):
    texts = [template.replace("ONE", one).replace("TWO", two) for one, two in product(ENTITIES, repeat=2)]
    shared = [planned(text, is_merged) for text in texts]
    monkeypatch.setattr(planning, "_REMEMBERED_CHARACTERS", 0)
    assert shared == [planned(text, is_merged) for text in texts]


def test_a_query_about_another_entity_is_not_parsed_again(monkeypatch):
    planned("SELECT * { <http://e/first> e:p* ?x }")
    monkeypatch.delattr(planning, "parse_query")
    assert "<http://e/second>" in planned("SELECT * { <http://e/second> e:p* ?x }").text


def test_a_bad_iri_in_a_known_shape_is_placed_in_the_text_that_was_sent(films_folder):
    engine, snapshot = Engine(films_folder, EngineSettings()), newest(films_folder)
    engine.query(snapshot, Query("SELECT * {\n <http://e/a> <urn:p>* ?x }"))
    with pytest.raises(InvalidInput, match="line 2, column 2"):
        engine.query(snapshot, Query("SELECT * {\n <http://e/%zz> <urn:p>* ?x }"))
