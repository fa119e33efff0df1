"""The grammar against Oxigraph's own parser. Nothing is run here."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import Store

from boxql.errors import BoxqlError
from boxql.grammar.parser import parse_query, parse_update
from boxql.grammar.tree import children, write
from tests.grammar.fuzzing import WORDS, damaged, fuzz

QUERIES = [
    "SELECT DISTINCT ?a ( STR ( ?b ) AS ?c ) FROM NAMED :h WHERE { ?a :p ?b , 1 ; a [ :q ( 1 'x' ) ] . } LIMIT 1",
    "SELECT ?a ( COUNT ( DISTINCT * ) AS ?n ) { ?a :p ?b } GROUP BY ?a HAVING ( SUM ( ?b ) > 1 ) ORDER BY DESC ( ?n )",
    "ASK { ?a ^ :p / ( :q | ! ( a | ^ :r ) ) * ?b . FILTER ( ?a < ?b && ! BOUND ( ?c ) || ?a NOT IN ( 1 , - 2 ) ) }",
    "CONSTRUCT { ?a :p _:b . } { { ?a :p ?b } UNION { GRAPH ?g { ?a :p 'x' ^^ :t } } OPTIONAL { ?b :q 'y' @en } }",
    "DESCRIBE ?a :x { BIND ( 1.5e0 AS ?a ) MINUS { SELECT * { } } FILTER EXISTS { } } VALUES ( ?a ) { ( UNDEF ) }",
    "SELECT * { << ?a :p ?b ~ :r >> :q <<( ?a :p 1 )>> {| :s ?c |} . LATERAL { VALUES ?d { :x true } } }",
]


def oxigraph_accepts(text):
    try:
        # These arguments contradict each other, which is found after parsing and before anything runs.
        Store().query(text, use_default_graph_as_union=True, default_graph=[])
    except (SyntaxError, ValueError) as error:
        return isinstance(error, ValueError)


@fuzz
@given(st.lists(damaged(QUERIES), min_size=5, max_size=5))
def test_what_oxigraph_accepts_is_parsed_and_can_be_written_back(texts):
    for text in (f"PREFIX : <urn:x:> {text}" for text in texts):
        if oxigraph_accepts(text):
            assert oxigraph_accepts(write(*children(parse_query(text).tree)[1:])), text
        else:
            with suppress(BoxqlError):
                parse_query(text)


def test_the_undamaged_queries_are_valid():
    assert [query for query in QUERIES if not oxigraph_accepts(f"PREFIX : <urn:x:> {query}")] == []


@fuzz
@given(st.lists(st.sampled_from(WORDS) | st.text(st.characters(), max_size=3)).map("".join), st.booleans())
def test_any_text_is_parsed_or_refused_with_its_place(text, update):
    try:
        parse_update(f"INSERT DATA {{ {text}") if update else parse_query(f"ASK {{ {text}")
    except BoxqlError as error:
        assert " line " in str(error)  # noqa: PT017
