"""Rule 8, and blocks in GRAPH: a prediction keeps to the query's dataset."""

import shutil

import pytest

from boxql import limits
from boxql.errors import LimitExceeded
from tests.answer.blocks.asking import EX, Asker, column, guesses

GUESSES = "<urn:boxql:predictions>"
GENRE = "APPROX TOP 1 { :film10 :genre ?genre }"


@pytest.fixture(scope="module")
def graphs(tmp_path_factory, trained_folder):
    """Beside the default graph: a copy of it, a graph of secrets, and a guess that was written back."""
    asker = Asker(shutil.copytree(trained_folder, tmp_path_factory.mktemp("graphs") / "data"))
    asker.update(
        f"""COPY DEFAULT TO :copy ; INSERT DATA {{
            GRAPH :private {{ :film20 :genre :Western . :secret :genre :Comedy ; :director :person1 }}
            GRAPH :private {{ :film10 rdfs:label "A secret title" }}
            GRAPH {GUESSES} {{ :film10 :genre :Comedy }}
        }}"""
    )
    return asker


def test_graph_from_and_the_request_name_the_same_dataset(graphs):
    expected = graphs.rows(f"SELECT * {{ {GENRE} }}")
    assert column(guesses(expected), "genre") == [":Comedy"]
    assert graphs.rows(f"SELECT * {{ GRAPH :copy {GENRE} }}") == expected
    assert graphs.rows(f"SELECT * FROM :copy {{ {GENRE} }}") == expected
    assert graphs.rows(f"SELECT * FROM :private {{ {GENRE} }}", default_graphs=(f"{EX}copy",)) == expected


def test_a_graph_variable_ranges_over_the_named_graphs(graphs):
    rows = graphs.rows("SELECT ?g ?confidence { GRAPH ?g { APPROX MIN 0 { :film10 :genre :Comedy } } }")
    assert {row["g"]: row["confidence"] == 1 for row in rows} == {
        GUESSES[1:-1]: True,
        ":copy": False,
        ":private": False,
    }
    named = graphs.rows("SELECT * FROM NAMED :private { GRAPH ?g { APPROX MIN 0 { ?film :genre :Comedy } } }")
    assert set(column(named, "g")) == {":private"}
    assert set(column(named, "film")) <= {":film10", ":film20", ":Western", ":secret", ":Comedy", ":person1"}


def test_top_may_count_for_each_graph(graphs):
    rows = graphs.rows("SELECT * { GRAPH ?g { APPROX TOP 1 PER ?g MIN 0 { ?film :genre :Comedy } } }")
    assert sorted(column(guesses(rows), "g")) == [":copy", ":private"]


def test_too_many_graphs_are_refused(graphs, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_GRAPHS", 1)
    with pytest.raises(LimitExceeded, match="FROM NAMED"):
        graphs.rows(f"SELECT * {{ GRAPH ?g {GENRE} }}")


@pytest.mark.parametrize("query", ["SELECT * {{ GRAPH :absent {} }}", "SELECT * FROM :private {{ GRAPH :copy {} }}"])
def test_a_graph_outside_the_dataset_gives_no_row_and_a_notice(graphs, query):
    assert graphs.rows(query.format(GENRE)) == []
    assert "the dataset has no such graph" in graphs.notices(query.format(GENRE))


def test_nothing_outside_the_dataset_is_named_or_cited(graphs):
    rows = graphs.rows("SELECT * { APPROX TOP 3 EVIDENCE ?why { ?film :genre :Comedy } }")
    deep = graphs.rows("SELECT * { APPROX MIN 0 { ?film :genre :Comedy } }")
    assert len(guesses(rows)) == 3
    assert "secret" not in str(rows + deep)
    assert graphs.notices("SELECT APPROX * { :secret :actor ?x }") == graphs.notices(
        "SELECT APPROX * { :absent :actor ?x }"
    ).replace("absent", "secret")


def test_a_fact_that_is_stored_only_outside_the_dataset_is_no_guess(graphs):
    query = "SELECT ?genre ?confidence {} {{ APPROX MIN 0 {{ :film20 :genre ?genre }} }}"
    assert ":Western" not in column(graphs.rows(query.format("")), "genre")
    assert graphs.rows(query.format("FROM :copy FROM :private"))[0] == {"genre": ":Western", "confidence": 1}


def test_a_deleted_fact_is_no_guess(writable):
    writable.update("DELETE DATA { :film11 :genre :Comedy }")
    assert writable.rows("SELECT APPROX MIN 0 * { :film11 :genre :Comedy }") == []


def test_written_guesses_are_no_part_of_the_union_default_graph(graphs):
    union = Asker(graphs.engine.folder, union_default_graph=True)
    assert union.rows("SELECT * { :film10 :genre ?genre }") == []
    assert union.rows("SELECT * { :film20 :genre ?genre }") == [{"genre": ":Western"}]
    assert column(guesses(union.rows(f"SELECT * {{ {GENRE} }}")), "genre") == [":Comedy"]


def test_the_union_holds_the_default_graph_before_and_after_guesses_are_written(trained_copy):
    union = Asker(trained_copy, union_default_graph=True)
    before = union.rows("SELECT APPROX TOP 1 ?film { ?film :genre :Comedy }")
    union.update(f"INSERT DATA {{ GRAPH {GUESSES} {{ :film10 :genre :Comedy }} }}")
    assert union.rows("SELECT APPROX TOP 1 ?film { ?film :genre :Comedy }") == before
    assert len(before) == 28


def test_a_query_that_asks_for_written_guesses_gets_each_once(graphs):
    rows = graphs.rows(f"SELECT * FROM :copy FROM {GUESSES} {{ APPROX MIN 0 {{ :film10 :genre ?genre }} }}")
    assert [row["confidence"] for row in rows if row["genre"] == ":Comedy"] == [1]
