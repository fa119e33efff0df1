"""A wrong query gets an error that points into the user's own text. In each case, ▶ marks the place."""

import pytest

from boxql.errors import InvalidInput
from tests.answer.blocks.asking import PROLOGUE

G = "{ :film10 :genre ?g }"
CASES = [
    # Options
    (f"SELECT * {{ APPROX TOP ▶{G} }}", "expected a number"),
    (f"SELECT * {{ APPROX TOP ▶-1 {G} }}", "whole number"),
    (f"SELECT * {{ APPROX TOP ▶1.5 {G} }}", "whole number"),
    (f"SELECT * {{ APPROX MIN ▶80 {G} }}", "from 0 to 1"),
    (f"SELECT * {{ APPROX TOP 1 ▶top 2 {G} }}", "TOP is given twice"),
    (f"SELECT * {{ APPROX ▶LIMIT 1 {G} }}", "'TOP'"),
    (f"SELECT * {{ APPROX PER ▶?film {G} }}", "PER needs a variable that the block binds"),
    (f"SELECT * {{ APPROX CONFIDENCE ?c EVIDENCE ▶?c {G} }}", "both name ?c"),
    ("SELECT * { SERVICE <urn:boxql:approx> { [] ▶<urn:boxql:best> 1 } }", "top, min, per"),
    ("SELECT * { SERVICE <urn:boxql:approx> { [] <urn:boxql:top> ▶?n } }", "one number"),
    ("SELECT * { SERVICE <urn:boxql:approx> { [] <urn:boxql:top> ▶'many' } }", "whole number"),
    (f"SELECT * {{ ▶SERVICE <urn:boxql:aprox> {G} }}", "The hint is SERVICE <urn:boxql:approx>"),
    # Nesting
    (f"SELECT * {{ APPROX {{ OPTIONAL {{ ▶APPROX {G} }} }} }}", "inside another block"),
    (f"SELECT APPROX * {{\n\t▶SERVICE <urn:boxql:approx> {G} }}", "inside another block"),
    (f"SELECT * {{ ?g a :Genre LATERAL ▶APPROX {G} }}", "TOP n PER"),
    # Names
    (f"SELECT * {{ ▶APPROX {G} ?g :age ?confidence }}", "CONFIDENCE ?other"),
    ("SELECT * { ▶APPROX { :film10 :genre ?confidence } }", "CONFIDENCE ?other"),
    (f"SELECT * {{ BIND(1 AS ?c) OPTIONAL {{ APPROX CONFIDENCE ▶?c {G} }} }}", "CONFIDENCE ?other"),
    (f"SELECT (1 AS ?confidence) {{ ▶APPROX {G} }}", "CONFIDENCE ?other"),
    (f"SELECT * {{ ▶APPROX {G} }} VALUES ?confidence {{ 1 }}", "CONFIDENCE ?other"),
    (f"SELECT * {{ ▶APPROX {G} APPROX {G} }}", "CONFIDENCE ?other"),
    (f"SELECT * {{ {{ SELECT ▶APPROX ?g {G} }} APPROX {G} }}", "CONFIDENCE ?other"),
    (f"SELECT * {{ ▶APPROX {G} UNION {{ ?g :age ?confidence }} }}", "CONFIDENCE ?other"),
    (f"SELECT * {{ APPROX EVIDENCE ▶?g {G} }}", "EVIDENCE ?other"),
    # SPARQL itself, with and without a hint
    ("SELECT * {\n  APPROX TOP 3 {\n    ?é :genre ▶}\n}", "expected"),
    ("SELECT * {\r\n  ?s ?p ?o ▶?x\r\n}", "unexpected '?x'"),
    (f"SELECT * {{ APPROX {G} ▶", "end of text"),
    ("SELECT * { ?s ?p ▶'open }", "unexpected"),
    ("SELECT * { APPROX { ?s ▶foaf:knows ?o } }", "prefix foaf: is not declared"),
    ("SELECT * { ?s ▶<relative> ?o }", "not an IRI"),
    (f"SELECT * {{ APPROX {G} BIND(1 AS ▶?g) }}", "BIND needs a new variable"),
    (f"SELECT ▶?g (COUNT(*) AS ?n) {{ APPROX {G} }}", "GROUP BY"),
    (f"SELECT ▶?confidence {{ APPROX {G} }} GROUP BY ?g", "GROUP BY"),
    ("SELECT ▶* { ?s ?p ?o } GROUP BY ?s", "SELECT *"),
    ("SELECT (1 AS ▶?s) { ?s ?p ?o }", "AS needs a new variable"),
    ("▶SELECT ?s ?s { ?s ?p ?o }", "selected twice"),
    ("SELECT * { _:a ?p ?o OPTIONAL { ▶_:a ?q ?r } }", "another group"),
    ("SELECT * { VALUES (?a ?b) { (1 2) ▶(3) } }", "needs 2 terms"),
    ("SELECT * { FILTER(REGEX(?s, ▶'\\d')) }", "unknown escape"),
    ("SELECT * { ?s ?p ?o } LIMIT ▶-1", "whole number"),
    (f"CONSTRUCT WHERE {{ APPROX MIN 0.5 ▶{G} }}", "Write out the template"),
]


@pytest.mark.parametrize(("marked", "cause"), CASES)
def test_an_error_names_its_place_and_cause(films, marked, cause):
    before = (PROLOGUE + marked.partition("▶")[0]).split("\n")
    with pytest.raises(InvalidInput) as raised:
        films.rows(marked.replace("▶", ""))
    assert f"at line {len(before)}, column {len(before[-1]) + 1}: " in str(raised.value)
    assert cause in str(raised.value)


def test_a_fault_that_only_oxigraph_finds_is_placed_as_if_the_hint_were_spaces(films):
    errors = []
    for hint in ("APPROX TOP 3", " " * 12):
        with pytest.raises(InvalidInput, match="line 3, column") as raised:
            films.rows(f"SELECT * {{\n{hint} {G} FILTER(STRLEN(?g, 2)) }}")
        errors.append(str(raised.value))
    assert errors[0] == errors[1]
