import random
from fractions import Fraction

import pytest
from pyoxigraph import Store

from boxql.answer.dataset import Dataset
from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.evaluator import Evaluator
from boxql.answer.query import Query
from boxql.answer.workarounds.screen import is_trusted
from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.answer.blocks.asking import PROLOGUE, XSD, Asker, column

PREFIX = f"PREFIX xsd: <{XSD}> "


def values(query):
    rows = Evaluator(Store(), Dataset(), None).run(PREFIX + query)
    return [term and term.value for row in rows for term in row]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("10 / 3 * 1.1", "3.666666666666666666"),
        ("(1/3)*(1/3)", "0.11111111111111111"),
        ("1 + ROUND(10/3*1.1*100) / 100 - 2", "2.67"),
        ("100000 / (1 / 3) > 1 && 0 / 1.5 = 0", "true"),
        ("10/3*1.1 NOT IN (1, 2)", "true"),
        ("COALESCE(-(1/3) * 0.5, 0)", "-0.166666666666666666"),
        ("DATATYPE(4294967296 * 4294967296)", f"{XSD}integer"),
        ("9223372036854775807 + 1", "9223372036854775808"),
        ("'1.5'^^xsd:decimal*(1/3)", "0.499999999999999999"),
        ("'18446744073709551615'^^xsd:unsignedLong - 1", "18446744073709551614"),
        ("99999999999999999999 > 1", "true"),
        ("10 / 3 * 1.5 * 2e0", "10"),
        ("((((((1/3) * 0.3) + 1e0) * 2) - 1) * 0) + 7", "7"),
        ("IF(EXISTS { _:b ?p ?o }, 1, 2) / 3 * 0.3", "0.199999999999999999"),
        ("'2020-01-31'^^xsd:date - '2020-01-01'^^xsd:date", "P30D"),
        ("1 / 0", None),
        ("'1' * 2", None),
        ("?unbound * 2", None),
        (r"REGEX('abc', '^\\w{1,20}$')", "true"),
        (r"REGEX('ÉCOLE'@fr, '^[\\p{Ll}]{1,300}$', 'i')", "true"),
        (r"REGEX('abc\n', '^\\w{1,20}$')", "false"),
        (r"REGEX('abc', CONCAT('^\\w{1,', '50}$'))", "true"),
        (r"REGEX(1, '^\\w{1,20}$')", None),
        (r"REGEX('abab', '^(ab)\\1$')", "true"),
        (r"REGEX('a-1', '^\\i\\c*$')", "true"),
        (r"REGEX('é', '\\p{IsBasicLatin}')", "false"),
        ("REGEX('e', '[a-z-[aeiou]]')", "false"),
        ("REGEX('1', '[^a-z-[0-9]]')", "false"),
        ("REGEX('a-b', 'a-[b]')", "true"),
        ("REGEX('a #', 'a [ ] #$', 'x')", "true"),
        ("REGEX('axb', 'a.b', 'q')", "false"),
        ("REGEX('a', CONCAT('(', ''))", None),
        ("REPLACE('a-b', '(a)-(b)', '$1_$2')", "a_b"),
        ("REPLACE('a-b', '(a)-(b)', '$2x$10$3')", "bxa0"),
        ("REPLACE('a-b', '(a)-(b)', CONCAT('$1', '_$2'))", "a_b"),
        (r"REPLACE('a-b', '-', '\\$1\\\\')", "a$1\\b"),
        ("REPLACE('5 USD', 'USD', '$')", "5 $"),
        ("REPLACE('a-b', '-', '$0', 'q')", "a$0b"),
        (r"REPLACE('ab cd', '(\\w{1,30}) (\\w{1,30})(x)?', '$2_$1$3')", "cd_ab"),
        (r"LANG(REPLACE('ab'@en, '\\w{1,30}', 'x'))", "en"),
    ],
)
def test_an_expression_has_the_standard_value(expression, expected):
    assert values(f"SELECT ({expression} AS ?x) {{}}") == [expected]


@pytest.mark.parametrize(
    ("call", "cause"),
    [("REGEX('a', '(')", "no regular"), ("REGEX('a', 'a', 'g')", "no flag"), ("REPLACE('a', 'a', '$x')", "no group")],
)
def test_a_call_that_would_fail_in_every_row_is_refused(call, cause):
    with pytest.raises(InvalidInput, match=cause):
        values(f"SELECT * {{ FILTER {call} }}")


HUGE, FINE = str(10**25 + 1), "0.1234567890123456789012"


@pytest.fixture(scope="module")
def wide_store(tmp_path_factory):
    Writer(folder := tmp_path_factory.mktemp("wide")).close()
    asker = Asker(folder)
    asker.update(f"INSERT DATA {{ :a :n {HUGE}, {10**25}, 3, -{HUGE} . :b :n {FINE}, 2 . :c :n 1, 2 ; :label 'c' }}")
    return Engine(folder, EngineSettings()), newest(folder)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (f"SELECT ?n {{ ?s :n ?n FILTER(?n > 3 && ?n != {10**25}) }}", [HUGE]),
        ("SELECT ?n { :b ?p ?n FILTER(?n < 1) }", [FINE]),
        ("SELECT ?n { :a :n ?n } ORDER BY DESC(?n)", [HUGE, str(10**25), "3", f"-{HUGE}"]),
        ("SELECT ?n { :b :n ?n OPTIONAL { ?n :n ?m } } ORDER BY ?m ?n", [FINE, "2"]),
        (
            "SELECT (SUM(?n) AS ?x) { ?s :n ?n } GROUP BY ?s ORDER BY MAX(?n) ?s",
            [f"2{FINE[1:20]}", "3", str(10**25 + 3)],
        ),
        ("SELECT (MIN(?n) AS ?a) (MAX(DISTINCT ?n) AS ?b) { ?s :n ?n }", [f"-{HUGE}", HUGE]),
        ("SELECT (SUM(DISTINCT ?n) AS ?x) { :a :n ?n, [] }", [str(10**25 + 3)]),
        ("SELECT (AVG(?n) AS ?x) { :b :n ?n } HAVING (SUM(?n) > 2)", ["1.061728394506172839"]),
        ("SELECT (SUM(?o) AS ?x) (MAX(?s) AS ?y) { ?s ?p ?o }", [None, "http://example.org/c"]),
        ("SELECT (ROUND(?n) AS ?x) { :b :n ?n FILTER isNumeric(?n) } ORDER BY xsd:double(?n)", ["0", "2"]),
    ],
)
def test_a_stored_number_of_any_size_is_a_number(wide_store, query, expected):
    engine, snapshot = wide_store
    rows = engine.query(snapshot, Query(PROLOGUE + PREFIX + query)).results
    assert [term and term.value for row in rows for term in row] == expected


def test_arithmetic_past_the_nesting_limit_is_refused():
    with pytest.raises(LimitExceeded, match="BIND"):
        values(f"SELECT ({'(1 + ' * 30}1{')' * 30} AS ?x) {{}}")


def test_any_product_or_quotient_is_right_to_eighteen_places():
    rng = random.Random(0)
    for _ in range(300):
        a, b = (
            f"{rng.randint(-(10**size), 10**size)}.{rng.randrange(1, 10 ** rng.randint(1, 18))}"
            for size in rng.choices(range(19), k=2)
        )
        product, quotient = map(Fraction, values(f"SELECT ({a} * {b} AS ?p) ({a} / {b} AS ?q) {{}}"))
        assert abs(product - Fraction(a) * Fraction(b)) < Fraction(1, 10**18), (a, b)
        assert abs(quotient - Fraction(a) / Fraction(b)) < Fraction(1, 10**18), (a, b)


def test_an_update_keeps_the_price_that_it_computes(films_copy):
    asker = Asker(films_copy)
    asker.update("INSERT DATA { :tea :price 10 }")
    asker.update("DELETE { ?s :price ?p } INSERT { ?s :price ?q } WHERE { ?s :price ?p BIND(?p / 3 * 1.1 AS ?q) }")
    assert column(asker.rows("SELECT ?p { :tea :price ?p }"), "p") == ["3.666666666666666666"]


@pytest.mark.parametrize(
    ("terms", "expected"),
    [("1 <urn:a> 1", ["1 urn:a 1", "1 urn:a"]), ("'a'@en 'a'@fr", ["a a", "a a"]), ("'a'@en", ["a", "a"])],
)
def test_group_concat_joins_any_terms_into_a_plain_string(terms, expected):
    head = "(GROUP_CONCAT(?x) AS ?all) (GROUP_CONCAT(DISTINCT ?x) AS ?some) (LANG(GROUP_CONCAT(DISTINCT ?x)) AS ?tag)"
    assert values(f"SELECT {head} {{ VALUES ?x {{ {terms} }} }}") == [*expected, ""]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (BNODE('a b') AS ?a) (BNODE('a b') AS ?b) ?x { VALUES ?x { 1 2 } }",
        "SELECT * { VALUES ?x { 1 2 } BIND(BNODE('a b') AS ?a) BIND(BNODE('a b') AS ?b) }",
    ],
)
def test_a_labelled_blank_node_is_new_in_each_solution(query):
    first, same, _, second, *_ = values(query)
    assert first == same != second


@pytest.mark.parametrize(
    "query",
    [
        "PREFIX e: <http://e/a-1/b#> SELECT * { ?s e:a-1/e:b+ ?o ; a ?t FILTER(?o > 5 || ?o = '1+1'@en-GB) } # 1/2",
        "SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } FILTER REGEX(STR(?o), '^ab.*', 'i') } LIMIT 10",
    ],
)
def test_an_everyday_query_is_not_parsed(query):
    assert is_trusted(query)
