from boxql.model.card import current_model
from tests.answer.blocks.asking import EX, guesses

QUERY = """SELECT ?film ?genre ?confidence {
  VALUES ?film { :film10 :film20 }
  APPROX TOP 1 PER ?film { ?film :genre ?genre ; :year ?year }
}"""


def test_it_tells_the_dag_what_stays_exact_and_how_many_boxes_intersect(films):
    told = films.explain(QUERY)
    (block,) = told["blocks"]
    assert block["options"] == {"top": 1, "per": "?film", "min": 0.01, "confidence": "?confidence", "evidence": None}
    assert block["dag"] == [
        {
            "targets": ["?film", "?genre"],
            "edges": [{"subject": "?film", "predicate": f"<{EX}genre>", "object": "?genre"}],
        }
    ]
    assert [each["pattern"] for each in block["exact"]] == ["?film :year ?year"]
    assert "literals" in block["exact"][0]["reason"]
    assert block["anchors"] == [{"variables": ["?film"], "bindings": 2}]
    assert block["intersecting"] > 0
    assert (block["predicted"], told["rows"]) == (2, 2)
    assert told["model"] == current_model(films.engine.folder).version
    assert told["milliseconds"]["total"] >= told["milliseconds"]["blocks"] == block["milliseconds"]


def test_each_branch_of_a_union_is_a_dag_and_each_step_of_a_path_an_edge(films):
    query = "SELECT APPROX TOP 3 MIN 0 ?x { :film0 :genre|:director/:citizenOf ?x }"
    (block,) = films.explain(query)["blocks"]
    assert [len(branch["edges"]) for branch in block["dag"]] == [1, 2]
    assert block["predicted"] == len(guesses(films.rows(query))) == 3


def test_an_exact_query_has_no_block(films):
    told = films.explain("SELECT * { ?genre a :Genre }")
    assert (told["blocks"], told["rows"], told["model"]) == ([], 4, None)


def test_boxes_are_counted_only_when_asked(films):
    assert [report.intersecting for report in films.answer(QUERY).reports] == [0]
