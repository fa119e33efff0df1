import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pyoxigraph import DefaultGraph, NamedNode, Quad, QueryTriples, RdfFormat, Store, parse

from boxql.answer.dataset import Dataset
from boxql.answer.evaluator import Evaluator
from boxql.errors import ServiceFailed
from tests.answer.blocks.asking import EX, PROLOGUE, Asker, rows_of
from tests.answer.blocks.generated import Queries, graph, unhinted
from tests.grammar.fuzzing import CASES

HIDDEN = NamedNode(f"{EX}hidden")


def triples(turtle):
    return [quad.triple for quad in parse(PROLOGUE + turtle, RdfFormat.TURTLE)]


def stored(trig):
    store = Store()
    store.load(PROLOGUE + trig, RdfFormat.TRIG)
    return store


def run(store, query, dataset=None):
    return Evaluator(store, dataset or Dataset(), None).run(PROLOGUE + query)


def bag(results):
    if isinstance(results, QueryTriples):
        return set(results)
    names = results.variables
    return Counter(frozenset((name, row[name]) for name in names if row[name] is not None) for row in results)


def spread(facts, hidden, rng):
    """A store with each fact once in its default graph, and one with each in several graphs. Both have `hidden`."""
    graphs = [DefaultGraph(), *(NamedNode(f"{EX}g{number}") for number in range(6))]
    single, merged = Store(), Store()
    single.extend(Quad(*fact) for fact in facts)
    merged.extend(Quad(*fact, name) for fact in facts for name in rng.sample(graphs, rng.randint(1, 3)))
    merged.extend(Quad(*fact, HIDDEN) for fact in hidden)
    return single, merged, Dataset.union_without(merged, {HIDDEN})


def test_merged_graphs_answer_any_query_as_one_graph_does():
    answered = 0
    for seed in range(4 * CASES):
        rng = random.Random(seed)
        facts = triples(graph(rng))
        single, merged, union = spread(facts[5:], facts[:9] * (seed % 2), rng)
        if "GRAPH" not in (query := unhinted(Queries(rng, everything=True).select(""))):
            expected = bag(single.query(PROLOGUE + query))
            assert bag(run(merged, query, union)) == expected, query
            answered += bool(expected)
    assert answered > CASES / 2


@pytest.mark.parametrize(
    "query",
    [
        "SELECT (SUM(?v) AS ?sum) (COUNT(DISTINCT *) AS ?n) { [] :value ?v }",
        "SELECT * { [ :value ?v ; a [] ] :list (?first _:x) . _:x :value ?w }",
        "SELECT * { ?s :knows ?o {| :since ?year |} . << ?s :knows [] >> ?p [] }",
        "SELECT * { ?s !(:value|^a) ?o }",
        "SELECT * { ?s (:knows|:likes)/^:knows* ?o }",
        "SELECT * { VALUES ?s { :a :a UNDEF } ?s :value ?v } VALUES (?v) { (100) (100) }",
        "SELECT * { ?s :value ?v LATERAL { SELECT ?s ?v ?o { ?s ?p ?o FILTER(?v > 0) } } }",
        "SELECT (COUNT(?id) AS ?n) { ?s :value ?v BIND(UUID() AS ?id) }",
        "SELECT ?s { ?s :value ?v } ORDER BY ?s LIMIT 1 OFFSET 1",
        "CONSTRUCT WHERE { ?s :value ?v }",
        "DESCRIBE :a",
        "SELECT * { ?s :likes* ?o }",
        "SELECT * { ?s :knows? ?o }",
        "SELECT * { :a :knows+ ?o FILTER NOT EXISTS { GRAPH :none { ?o ?p ?x } } }",
    ],
)
def test_each_kind_of_pattern_matches_a_merged_fact_once(query):
    facts = triples(":a :value 100 ; a :T ; :list (1 :b) ; :likes :b ; :knows :b {| :since 2020 |} . :b :value 100 .")
    single, merged, union = spread(facts, triples(":a :value 7, 100 ; :knows :c ."), random.Random(0))
    assert union.hidden
    expected = bag(run(single, query))
    assert bag(run(merged, query, union)) == expected
    assert expected


def test_every_way_to_merge_graphs_counts_a_fact_once(trained_copy):
    asker, total = Asker(trained_copy), "SELECT (SUM(?v) AS ?sum) % { ?s :value ?v }"
    asker.update("INSERT DATA { GRAPH :a { :x :value 100 } GRAPH :b { :x :value 100 } } ; COPY DEFAULT TO :copy")
    union = Asker(trained_copy, union_default_graph=True)
    assert union.rows(total.replace("%", "")) == [{"sum": 100}]
    assert asker.rows(total.replace("%", ""), default_graphs=(f"{EX}a", f"{EX}b")) == [{"sum": 100}]
    for dataset in ("FROM :a FROM :b", "FROM :a FROM :a", "FROM <urn:boxql:union>"):
        assert asker.rows(total.replace("%", dataset)) == [{"sum": 100}]
    assert len(asker.rows("SELECT * FROM NAMED :a FROM NAMED :a { GRAPH ?g { ?s ?p ?o } }")) == 1
    hinted = "SELECT ?g ?confidence { APPROX TOP 2 MIN 0 { :film0 :director [ ^:director/:genre ?g ] } }"
    # The union has one more entity, so the faint guesses may differ.
    merged, single = ([row["confidence"] == 1 and row["g"] for row in one.rows(hinted)] for one in (union, asker))
    assert Counter(merged) == Counter(single) == {":Thriller": 5, False: 2}
    asker.update(f"INSERT {{ :all :value ?sum }} USING :a USING :b WHERE {{ {total.replace('%', '')} }}")
    assert asker.rows("SELECT ?v { :all :value ?v }") == [{"v": 100}]


def test_a_union_of_many_graphs_but_one_is_not_run_as_a_list(monkeypatch):
    graphs = " ".join(f":g{n} {{ :n{n} :next :n{n + 1} ; :in :n0 }}" for n in range(50))
    store = stored(f"{graphs} :hidden {{ :n50 :next :n51 }}")
    union = Dataset.union_without(store, {HIDDEN})
    monkeypatch.delattr(Dataset, "listed")
    assert rows_of(run(store, "SELECT (COUNT(*) AS ?n) { ?a :next/:next ?c ; :in+ :n0 }", union)) == [{"n": 49}]
    assert rows_of(run(store, "SELECT (COUNT(*) AS ?n) { :n0 :next+ ?b }", union)) == [{"n": 50}]
    assert rows_of(run(store, "SELECT ?b { VALUES ?a { :n50 :n51 } ?a :next* ?b }", union)) == [{"b": ":n50"}]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("GRAPH ?g { SELECT (COUNT(*) AS ?x) { ?s :p ?o } }", [":g 2", ":h 0"]),
        ("GRAPH ?g { SELECT ?x { ?x ?p ?o } LIMIT 1 }", [":g :a", ":h :b"]),
        ("GRAPH ?g { VALUES ?x { 1 } }", [":g 1", ":h 1"]),
        ("GRAPH ?g { :a :p ?x MINUS { ?s ?p ?o } }", [":g :b", ":g :c"]),
        ("GRAPH ?g { :new :p* ?x }", [":g :new", ":h :new"]),
        (":new :p? ?x", [":new"]),
        ("?x (:p/:q)* :new", [":new"]),
        (":a :p* ?x", [":a", ":b"]),
        (":new :p+ ?x", []),
        (":a :p|:q ?x", [":b", ":b"]),
    ],
)
def test_graph_and_paths_have_the_standard_solutions(pattern, expected):
    store = stored(":a :p :b ; :q :b . :g { :a :p :b, :c } :h { :b :q :c }")
    rows = rows_of(run(store, f"SELECT ?g ?x {{ {pattern} }}"))
    assert sorted(" ".join(map(str, row.values())) for row in rows) == expected


class Remote(BaseHTTPRequestHandler):
    ROWS = '{"head":{"vars":["x"]},"results":{"bindings":[{"x":{"type":"bnode","value":"b"}},{}'
    REPLIES = {"/down": (500, ""), "/html": (200, "<html>"), "/cut": (200, ROWS), "/good": (200, ROWS + "]}}")}  # noqa: RUF012

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status, body = self.REPLIES[self.path]
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if self.path == "/html" else "application/sparql-results+json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def remote():
    with HTTPServer(("127.0.0.1", 0), Remote) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", ["down", "html", "cut"])
@pytest.mark.parametrize(
    "query",
    [
        "ASK { % }",
        "SELECT * { ?s ?p ?o FILTER NOT EXISTS { % } }",
        "SELECT * { ?s ?p ?x MINUS { % } }",
        "SELECT * { % } OFFSET 5",
        "SELECT (EXISTS { % } AS ?e) {}",
        "SELECT * { GRAPH ?g { % } }",
    ],
)
def test_a_service_that_fails_fails_its_query(remote, query, path):
    with pytest.raises(ServiceFailed, match=f"{remote}/{path}"):
        run(stored(":a :p :b . :g { :a :p :b }"), query.replace("%", f"SERVICE <{remote}/{path}> {{ ?x ?y 1 }}"))


def test_a_service_gives_its_rows_and_a_silent_one_may_fail(remote):
    both = f"SERVICE <{remote}/good> {{ ?x ?y 1 }} SERVICE SILENT <{remote}/down> {{ ?z ?y 1 }}"
    assert rows_of(run(Store(), f"SELECT (COUNT(*) AS ?n) (COUNT(?x) AS ?m) {{ {both} }}")) == [{"n": 2, "m": 1}]
    assert len(list(run(Store(), f"SELECT * {{ SERVICE <{remote}/cut> {{ ?x ?y 1 }} }} LIMIT 1"))) == 1
