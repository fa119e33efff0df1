"""Generated datasets with awkward terms: what is loaded is exported in every syntax, or refused with the reason."""

import io
import os
import random
from collections import Counter
from xml.etree import ElementTree

import pytest
from pyoxigraph import BaseDirection, BlankNode, DefaultGraph, Literal, NamedNode, Quad, RdfFormat, Triple, serialize

from boxql.errors import InvalidInput
from boxql.store.export import export
from boxql.store.forms import XSD, literal_of
from boxql.store.loading import load
from boxql.store.rdfxml import RDF
from boxql.store.source import Source
from tests.store.datasets import canonical

CASES = int(os.environ.get("BOXQL_TEST_CASES", 100))
PREFIXES = {
    "": "http://e/",
    "e": "http://e/a",
    "urn": "http://u/",
    "xml": "http://e/x#",
    "rdf": "http://e/r#",
    "x": XSD,
}
PREDICATES = ["http://e/p", "http://e/a.b", "http://e/é", "http://e/1a", "urn:x:y", "http://e/?a&b", f"{RDF}type"]
PREDICATES += [f"{RDF}_1", f"{RDF}first", f"{RDF}rest", "http://e/x#p", "http://e/r#about", "http://e/名前"]
NOT_XML_NAMES = [
    "http://e/123",
    "http://e/",
    f"{RDF}li",
    f"{RDF}about",
    "http://e/😀",
    "http://www.w3.org/2000/xmlns/a",
]
IRIS = [
    *PREDICATES,
    *NOT_XML_NAMES,
    "http://e/a.",
    "http://e/-a",
    "http://e/%20'",
    "http://e/a/../b",
    "e:f",
    f"{RDF}nil",
]
TEXTS = [
    "",
    " ",
    "a",
    "\r",
    "\r\n",
    "\n",
    "\t",
    '"',
    "'''",
    "\\",
    "\\u0041",
    "<&]]>",
    " .\n",
    "é😀",
    "\x85\u2028",
    "<<(",
]
TEXTS += ["\ufeff", "_:b", f'"01"^^<{XSD}int>', "\x7f"]
NOT_XML = ["\x00", "\x0c", "\x1b", "\uffff"]
NUMBERS = [
    "1",
    "01",
    "+1",
    "-0",
    "0",
    "1.0",
    "1.50",
    "1.",
    ".5",
    "1e0",
    "1E400",
    "51.50735094",
    "INF",
    "NaN",
    " 1",
    "1\n",
]
NUMBERS += ["9" * 19, "0." + "1" * 25, "x", ""]
TYPED = {
    **dict.fromkeys(["integer", "int", "unsignedByte", "decimal", "float", "double"], NUMBERS),
    "boolean": ["true", "1", "0", "TRUE"],
    "dateTime": ["2020-01-01T24:00:00", "2020-01-02T00:00:00", "2020-01-01T00:00:00.500+00:00", "2020-01-01"],
    "dateTimeStamp": ["2020-01-01T00:00:00Z"],
    "date": ["2020-01-01", "2020-02-31", "2020-01-01-00:00", "-0001-01-01", "2020-1-1"],
    "time": ["24:00:00", "10:00:00.0"],
    "gYear": ["2020", "0020", "2020+00:00"],
    "duration": ["P12M", "P1Y", "PT3600S", "-P0D"],
    "anyURI": ["a b"],
}


def dataset(rng):
    """A third of them have RDF 1.2, a third what XML cannot hold, and a third named graphs."""
    newer, not_xml, named = (rng.random() < 1 / 3 for _ in range(3))
    nodes = [*map(NamedNode, rng.sample(IRIS, 2)), BlankNode(), BlankNode()]
    predicates = [*map(NamedNode, rng.sample(PREDICATES + NOT_XML_NAMES * not_xml, 2))]
    datatypes = rng.sample(sorted(TYPED), 2)

    def term():
        text = "".join(rng.choices(TEXTS + NOT_XML * not_xml, k=rng.randrange(3)))
        match rng.randrange(8 + 2 * newer):
            case 0:
                return Literal(text, language=rng.choice([None, "en", "de-ch-1996"]))
            case 1:
                return Literal(text, datatype=NamedNode(rng.choice([*IRIS, f"{RDF}XMLLiteral", f"{RDF}JSON"])))
            case 2 | 3:
                return rng.choice([*nodes, NamedNode(rng.choice(IRIS))])
            case 8:
                return Literal(text, language="ar", direction=BaseDirection.RTL)
            case 9:
                return Triple(rng.choice(nodes), rng.choice(predicates), term())
        return Literal(rng.choice(TYPED[name := rng.choice(datatypes)]), datatype=NamedNode(XSD + name))

    graphs = [DefaultGraph(), *nodes[1:3] * named]
    return [Quad(rng.choice(nodes), rng.choice(predicates), term(), rng.choice(graphs)) for _ in range(12)]


def may_refuse(syntax, quads):
    if not syntax.supports_datasets and any(quad.graph_name != DefaultGraph() for quad in quads):
        return True
    literals = [*filter(None, map(literal_of, quads))]
    if syntax == RdfFormat.RDF_XML:
        odd_text = any(character in literal.value for literal in literals for character in NOT_XML)
        return odd_text or any(f"<{name}> " in str(quad) for quad in quads for name in NOT_XML_NAMES)
    if syntax == RdfFormat.N3 and any(literal.direction for literal in literals):
        return True
    return any(isinstance(quad.object, Triple) for quad in quads) and syntax in (RdfFormat.N3, RdfFormat.JSON_LD)


def reloaded(transaction, content, syntax):
    transaction.drop_all()
    load(transaction, Source.from_bytes(content, syntax, "http://base/"))
    return canonical(transaction.as_written(transaction.store))


@pytest.mark.parametrize("extension", ["nq", "nt", "ttl", "trig", "n3", "rdf", "jsonld"])
def test_an_export_loads_as_the_same_data_or_is_refused(writer, extension):
    syntax, rng, outcomes = RdfFormat.from_extension(extension), random.Random(extension), Counter()
    with writer.transaction() as transaction:
        for quads in (dataset(rng) for _ in range(CASES // 2)):
            expected = canonical(quads)
            assert reloaded(transaction, serialize(quads, format=RdfFormat.N_QUADS), RdfFormat.N_QUADS) == expected
            transaction.add_prefixes(PREFIXES)
            try:
                export(transaction.view(), output := io.BytesIO(), syntax)
            except InvalidInput:
                assert may_refuse(syntax, quads)
                continue
            if syntax == RdfFormat.RDF_XML:
                ElementTree.fromstring(output.getvalue())
            assert reloaded(transaction, output.getvalue(), syntax) == expected, output.getvalue().decode()
            outcomes["same"] += 1
    assert outcomes["same"] > CASES // 8


def test_written_forms_follow_a_random_history(writer, monkeypatch):
    """Through bulk and single writes, rollbacks, and the merging of the table's files."""
    monkeypatch.setattr("boxql.store.forms.BATCH", 7)
    monkeypatch.setattr("boxql.store.transaction.LOGGED_CHANGES", 30)
    monkeypatch.setattr("boxql.store.table._SCANNED", 100)
    rng, expected, graphs = random.Random(0), set(), [DefaultGraph(), NamedNode("urn:g")]

    def quad(value, form, graph):
        return Quad(graphs[1], graphs[1], Literal(f"{form}{value}", datatype=NamedNode(f"{XSD}integer")), graph)

    def some(count):
        return [(rng.randrange(50), rng.choice(["", "0", "+"]), rng.choice(graphs)) for _ in range(count)]

    def undone(transaction):
        transaction.add(quad(*each) for each in some(10))
        raise InvalidInput("undone")

    for step in range(10):
        added, exactly, by_value = some(rng.choice([3, 60])), some(10), some(3)
        if step == 5:
            assert isinstance(writer.commit_together([undone])[0], InvalidInput)
        with writer.transaction() as transaction:
            if step == 8:
                transaction.clear_graph(graphs[1])
                expected = {each for each in expected if each[2] != graphs[1]}
            transaction.add(quad(*each) for each in added)
            transaction.remove((quad(*each) for each in exactly), exactly=True)
            transaction.remove(quad(*each) for each in by_value)
        gone = {(value, form, graph) for value, _, graph in by_value for form in ("", "0", "+")}
        expected = (expected | set(added)) - set(exactly) - gone
        assert Counter(writer.snapshot.as_written(writer.snapshot.store)) == Counter(quad(*each) for each in expected)
    assert len(list(writer.snapshot.path.glob("*.table"))) < 6
