import sys
from datetime import datetime
from xml.etree import ElementTree

import pandas as pd
import pytest

import boxql


@pytest.fixture(scope="module")
def ask(films_folder):
    with boxql.open(films_folder) as db:
        yield lambda text: db.query(f"PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> {text}")


@pytest.mark.parametrize(
    ("terms", "kind", "values"),
    [
        ("<urn:a> 'b'@en 'c'^^<urn:type>", "O", ["urn:a", "b", "c"]),
        ("1 2", "i", [1, 2]),
        ("9007199254740993 UNDEF", "i", [9007199254740993]),
        ("99999999999999999999 UNDEF", "O", [99999999999999999999]),
        ("1 2.5 3e0 UNDEF", "f", [1.0, 2.5, 3.0]),
        ("true UNDEF", "b", [True]),
        ("'1066-10-14'^^xsd:date UNDEF", "M", [datetime(1066, 10, 14)]),
        (
            "'2020-01-01T02:00:00+02:00'^^xsd:dateTime '2020-01-01T00:00:00Z'^^xsd:dateTime",
            "M",
            [pd.Timestamp("2020-01-01T00:00Z")] * 2,
        ),
        ("1 'one' 'x'^^xsd:integer '2020'^^xsd:gYear", "O", [1, "one", "x", "2020"]),
    ],
)
def test_a_column_has_plain_values(ask, terms, kind, values):
    column = boxql.to_pandas(ask(f"SELECT ?v {{ VALUES ?v {{ {terms} }} }}"))["v"]
    assert len(column) == len(terms.split())
    assert column.dtype.kind == kind
    assert column.dropna().tolist() == values
    assert not any(type(value).__module__.startswith("rdflib") for value in column)


def test_every_kind_of_result_is_a_table(ask):
    assert boxql.to_pandas(ask("ASK {}")).to_dict("records") == [{"answer": True}]
    triples = boxql.to_pandas(ask("CONSTRUCT { <urn:a> <urn:b> 1 } {}"))
    assert triples.to_dict("records") == [{"subject": "urn:a", "predicate": "urn:b", "object": 1}]
    assert list(boxql.to_pandas(ask("SELECT ?a ?b { FILTER(false) }")).columns) == ["a", "b"]


def test_without_pandas_the_error_names_the_extra(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(boxql.BoxqlError, match=r"boxql\[pandas\]"):
        boxql.to_pandas(ask("ASK {}"))


def test_a_notebook_shows_a_table_in_which_text_stays_text(ask):
    page = ElementTree.fromstring(ask("SELECT ('<script>&' AS ?text) ?none {}")._repr_html_())
    assert [cell.text for cell in page.iter() if cell.tag in ("th", "td")] == ["text", "none", "<script>&", None]
    long = ask("SELECT * { ?s ?p ?o } LIMIT 150")._repr_html_()
    assert long.count("<tr>") == 101
    assert "100 of 150 rows" in long
