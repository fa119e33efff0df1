import pytest
from pyoxigraph import Store

from boxql import limits
from boxql.errors import LimitExceeded
from boxql.grammar.parser import parse_query
from boxql.grammar.screen import is_plain
from boxql.grammar.tree import children, find, iri, write

BASE = "http://example.org/a/b?q"


def written(text, base=None):
    """Without its prologue."""
    return write(*children(parse_query(text, base).tree)[1:])


def solutions(text, base=None):
    return [*map(tuple, Store().query(text, base_iri=base))]


@pytest.mark.parametrize(
    "reference",
    ["", "c", "../c", "#f", "//host/c", "http://host/c", "http://host/c/../d", "http://host/.", "urn:./x", "\\u0063:d"],
)
def test_an_iri_is_resolved_as_oxigraph_resolves_it(reference):
    text = f"SELECT (<{reference}> AS ?x) {{}}"
    assert solutions(written(text, BASE)) == solutions(text, BASE)


@pytest.mark.parametrize(
    "text",
    [
        "BASE <http://a/b/> PREFIX : <c/> BASE <../> PREFIX p: <d#> SELECT (:x\\.y AS ?x) (p: AS ?y) (<z> AS $z) {}",
        "select(1+-2*3as?x)(1<2&&3>2as?y){}",
        "SELECT * { VALUES ?x { 1.0 -1e3 .5 true 'a'@en-GB '''b'c''' \"#\"^^<urn:t> UNDEF } }",
        "SELECT * { BIND(SUBSTR('abc' , 2 ) AS ?x) # }\n FILTER NOT EXISTS { ?s ?p [ a/^a* ( 1 ) ] } }",
        "SELECT (GROUP_CONCAT(DISTINCT ?x ; SEPARATOR = '|') AS ?all) { VALUES ?x { 'a' 'a' } } HAVING(COUNT(*) > 1)",
        "VERSION '1.2' SELECT * { BIND(<<( <urn:s> <urn:p> 1 )>> AS ?t) LATERAL { BIND(OBJECT(?t) AS ?o) } }",
    ],
)
def test_a_query_that_is_written_back_out_gives_the_same_solutions(text):
    assert solutions(written(text)) == solutions(text) != []


@pytest.mark.parametrize(
    "service",
    [
        "SERVICESILENT<urn:s>{}",
        "SERVICE:{}",
        "SERVICESILENT:{}",
        "SERVICEp:{}",
        "service#\n:{}",
        "?s?p?o.SERVICE<urn:s>{}",
    ],
)
def test_a_service_is_seen_without_spaces_around_it(service):
    text = f"PREFIX : <urn:s> PREFIX p: <urn:s> ASK {{ {service} }}"
    assert [iri(clause).value for clause in find(parse_query(text).tree, "service")] == ["urn:s"]
    assert not is_plain(text)


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: "ASK " + "{" * n + "}" * n, limits.NESTING),
        (lambda n: "ASK { FILTER(" + "SUBSTR(" * n + "?x" + ", 1)" * n + ") }", limits.NESTED_CALLS),
        (lambda n: "ASK { FILTER(" + " || ".join(["?x"] * (n - 3)) + ") }", limits.CHAIN),
    ],
    ids=["nesting", "calls", "chain"],
)
def test_a_shape_that_would_crash_or_hang_oxigraph_is_refused_past_its_limit(make, limit):
    parse_query(make(limit))
    assert not is_plain(make(limit + 1))
    with pytest.raises(LimitExceeded, match=f"line 1, column .* limit of {limit}"):
        parse_query(make(limit + 1))


def test_values_may_be_longer_than_any_chain():
    parse_query(f"ASK {{ VALUES (?x) {{ {'(1) ' * 2 * limits.CHAIN} }} }}")
