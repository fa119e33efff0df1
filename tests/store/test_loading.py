import bz2
import gzip
import lzma

import pytest
from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, parse, serialize

from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.commit import LoadOptions
from boxql.store.files import load_files
from boxql.store.forms import XSD
from boxql.store.loading import SMALL_TRIPLES, load
from boxql.store.rdfxml import RDF
from boxql.store.source import Source, read_text
from boxql.store.writer import Writer
from tests.needs import shared

TURTLE = '''@prefix : <http://example.org/> .
:café :name "Café"@fr ;
    :note """two
lines""" .
'''
TRIPLES = list(parse(TURTLE, RdfFormat.TURTLE))
XML = serialize(TRIPLES, format=RdfFormat.RDF_XML).decode()
MANY = "".join(f"<urn:s{n}> <urn:p> _:b{n % 7} .\n" for n in range(SMALL_TRIPLES + 1))


@pytest.fixture(scope="module")
def shared_writer(tmp_path_factory):
    with Writer(tmp_path_factory.mktemp("loading")) as writer:
        yield writer


@pytest.fixture
def loaded(shared_writer, tmp_path):
    """Loads one file into an empty store, and gives the quads and the notices."""

    def run(name, content, **options):
        if shared_writer.triples:
            with shared_writer.transaction() as transaction:
                transaction.remove(transaction.store)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (result,) = load_files(shared_writer, [tmp_path / name], LoadOptions(**options))
        assert result.added == shared_writer.triples
        return set(shared_writer.snapshot.store), "\n".join(result.notices)

    return run


FORMS = {
    **{
        f"a.{name}": serialize(TRIPLES, format=RdfFormat.from_extension(name))
        for name in ["nt", "nq", "trig", "n3", "jsonld"]
    },
    "mark.ttl": TURTLE.encode("utf-8-sig"),
    "wide.ttl": TURTLE.encode("utf-16"),
    "windows.ttl": TURTLE.replace("\n", "\r\n"),
    "a.ttl.gz": gzip.compress(TURTLE.encode("utf-8-sig")),
    "a.ttl.bz2": bz2.compress(TURTLE.encode()),
    "Données d'été.TTL.XZ": lzma.compress(TURTLE.encode()),
    "turtle.owl": TURTLE,
    "triples.owl": serialize(TRIPLES, format=RdfFormat.N_TRIPLES),
    "a.owl": XML,
    "windows.xml": XML.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin.rdf": XML.replace('encoding="UTF-8"', "encoding='ISO-8859-1'").encode("latin-1"),
    "wide.rdf": XML.replace("UTF-8", "UTF-16").encode("utf-16"),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_a_file_gives_the_same_graph(loaded, name):
    assert loaded(name, FORMS[name]) == (set(TRIPLES), "")


def about(properties):
    start = f'<rdf:Description xmlns:rdf="{RDF}" xmlns="urn:" xmlns:h="urn:h" xml:lang="en" rdf:about="urn:s">'
    return f"{start}{properties}</rdf:Description>"


def nested(start, opening, closing, depth):
    return f"{start}{opening * depth}<urn:o>{closing * depth} ."


FAULTS = {
    "a.ttl": (TURTLE + ":a :b nowhere:c .", r"a.ttl, line 5, column 7: .*nowhere"),
    "late.nt": (MANY + "<urn:a> <urn:b> .", rf"late.nt, line {SMALL_TRIPLES + 2}, column"),
    "latin.ttl": (TURTLE.encode("latin-1"), "latin.ttl, line 2.*UTF-8"),
    "cut.nt.gz": (gzip.compress((MANY * 20).encode())[:-20], "cut.nt.gz: Compressed file ended"),
    "plain.nt.bz2": (MANY, "plain.nt.bz2: Invalid data"),
    "cut.rdf": (XML.removesuffix("</rdf:RDF>"), r"cut.rdf, line \d+, .*ends too early"),
    "space.rdf": (XML.replace("org/café", "org/a b"), "space.rdf, line 3: .*a b"),
    "unknown.rdf": (XML.replace("UTF-8", "EBCDIC-9"), "unknown.rdf: unknown encoding"),
    "pom.xml": ('<project xmlns="http://example.org/"><a>b</a></project>', "pom.xml, line 1: .*not RDF/XML"),
    "other.owl": ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
    "remote.jsonld": ('{"@context": "http://127.0.0.1:1/", "@id": "urn:a"}', "none is fetched"),
    "space.jsonld": ('{"@id": "urn:a b", "urn:p": 1}', "space.jsonld: <urn:a b> is not valid"),
    "tag.jsonld": ('{"urn:p": {"@value": "a", "@language": "en_US"}}', "en_US is not valid"),
    "plain.json": ('{"name": "x"}', "states no triple"),
    "deep.jsonld": ('{"urn:p":' * 20_000 + "1" + "}" * 20_000, "nested past the limit of 256"),
    "deep.nt": (nested("<urn:s> <urn:p> ", "<<( <urn:s> <urn:p> ", " )>>", 65), "deep.nt: .*limit of 64"),
    "deeper.ttl": (nested("<urn:s> <urn:p> ", '<<( <urn:s#> # "\n a ', " )>>", 20_000), "limit of 64"),
    "deep.rdf": (about('<p rdf:parseType="Triple"><rdf:Description>' * 20_000), "limit of 64"),
    "large.nt": (f'<urn:s> <urn:p> "{"x" * 17_000_000}" .', "large.nt: .*limit of 15 MB"),
    "large.rdf": (about(f"<p>{'x' * 17_000_000}</p>"), "large.rdf: .*limit of 15 MB"),
    "rewritten.rdf": (about('<p xml:lang="">\n\n</p>\n<p\nrdf:resource="a b"/>'), "rewritten.rdf, line 4: .*a b"),
    "page.rdf": ('<html xmlns="http://www.w3.org/1999/xhtml"/>', "a web page"),
    "misnamed.nt": (TURTLE, "misnamed.nt, line 1.*read as N-Triples"),
    "table.csv": ("a,b", "table.csv: .*--syntax"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_file_is_named_with_its_line_and_changes_nothing(loaded, shared_writer, name):
    with pytest.raises((InvalidInput, LimitExceeded), match=FAULTS[name][1]):
        loaded(name, FAULTS[name][0])
    with shared_writer.transaction() as transaction:
        assert len(transaction.store) == 0


@pytest.mark.parametrize(
    ("element", "term"),
    [
        ('<p xml:lang="">a</p>', '"a"'),
        ('<p rdf:parseType="Literal"/>', '""^^<XMLLiteral>'),
        ('<p rdf:parseType="Other">a &amp; b</p>', '"a &amp; b"^^<XMLLiteral>'),
        (
            '<p rdf:parseType="Literal"><h:b z="1" a="&lt;"><h:i/><!--c--></h:b></p>',
            r'"<h:b xmlns:h=\"urn:h\" a=\"&lt;\" z=\"1\"><h:i></h:i><!--c--></h:b>"^^<XMLLiteral>',
        ),
        ('<p rdf:parseType="Triple"><rdf:Description rdf:about="urn:a" h:p="b"/></p>', '<urn:a> <urn:hp> "b"@en'),
    ],
)
def test_rdf_xml_that_oxigraph_misreads_is_loaded(loaded, element, term):
    quads, _ = loaded("a.rdf", about(f"{element}<q>b</q>"))
    assert {str(quad.object).replace(RDF, "") for quad in quads} == {term, '"b"@en'}


def test_a_tagless_string_of_the_tagged_datatype_is_refused_or_repaired(loaded):
    document = about(f'<p rdf:datatype="{RDF}langString">a</p>')
    with pytest.raises(InvalidInput, match=r"a\.rdf: .*no tag"):
        loaded("a.rdf", document)
    (quad,), notices = loaded("a.rdf", document, lenient=True)
    assert (str(quad.object), "as a plain string" in notices) == ('"a"', True)


def test_what_json_ld_drops_is_repaired_or_named(loaded):
    (quad,), notices = loaded("a.jsonld", '{"@id": "urn:a b", "urn:p": 1}', lenient=True)
    assert (quad.subject.value, "let through <urn:a b>" in notices) == ("urn:a%20b", True)
    (quad,), notices = loaded("b.jsonld", '{"@id": "urn:a", "urn:p": 1, "note": {"urn:q": 2}}')
    assert notices.endswith("no @context gives an IRI: 'note'")


@pytest.mark.parametrize(
    ("inside", "end", "text"), [("\r\n", "\n", "\r\n"), ("\r", "\r\n", "\r"), ("\r", "\r", "\n"), ("\r\n", "", "\r\n")]
)
def test_a_carriage_return_is_data_unless_it_ends_the_files_lines(loaded, inside, end, text):
    (quad,), _ = loaded("a.ttl", f'<urn:s> <urn:p> """{inside}""" .{end}')
    assert quad.object.value == text


def test_the_prefixes_that_turtle_can_declare_are_kept(loaded, shared_writer):
    loaded("a.rdf", XML.replace("<rdf:RDF", '<rdf:RDF xmlns:good="urn:a:" xmlns:_odd="urn:b:" xmlns:local="c"'))
    assert shared_writer.snapshot.prefixes["good"] == "urn:a:"
    assert not shared_writer.snapshot.prefixes.keys() & {"_odd", "local"}


def test_an_external_entity_is_not_read(loaded, tmp_path):
    (tmp_path / "local.txt").write_text("local")
    declaration = f'?><!DOCTYPE r [<!ENTITY x SYSTEM "{(tmp_path / "local.txt").as_uri()}">]>'
    with pytest.raises(InvalidInput):
        loaded("a.rdf", XML.replace("?>", declaration).replace("Café", "&x;"))


def test_relative_iris_resolve_against_the_base_or_else_the_file(loaded, tmp_path):
    (quad,), notices = loaded("a.ttl", "<a> <urn:p> 1 .")
    assert (quad.subject.value, "--base" in notices) == ((tmp_path / "a").as_uri(), True)
    (quad,), notices = loaded("b.ttl", "<a> <urn:p> 1 .", base="http://example.org/")
    assert (quad.subject.value, notices) == ("http://example.org/a", "")


@pytest.mark.parametrize("content", [TURTLE, MANY], ids=["small", "large"])
def test_loading_only_named_graphs_says_how_to_see_them(loaded, content):
    quads, notices = loaded("data.txt", content, graph="urn:g", syntax="turtle")
    assert {quad.graph_name for quad in quads} == {NamedNode("urn:g")}
    assert "--union-default-graph" in notices


def test_lenient_loading_reports_what_it_repairs_and_skips(loaded):
    faulty = '<urn:a b> <urn:p> _:x .\n_:x <urn:p> "open .\n<relative> <urn:p> "1" .\n_:x <urn:p> "z" .\n'
    quads, notices = loaded("a.nt", faulty, lenient=True)
    (blank,) = (quad.object for quad in quads if quad.subject == NamedNode("urn:a%20b"))
    assert [quad.object.value for quad in quads if quad.subject == blank] == ["z"]
    assert len(quads) == 2
    assert "let through <urn:a b> as <urn:a%20b>" in notices
    assert "skipped line 2" in notices
    assert "skipped <relative>" in notices


def test_lenient_loading_goes_on_after_a_bad_turtle_statement(loaded):
    quads, notices = loaded("a.ttl", "<urn:a> nowhere:p 1 .\n" + TURTLE, lenient=True)
    assert (quads, "skipped line 1" in notices) == (set(TRIPLES), True)


def test_lenient_loading_does_not_replace_a_store_with_an_error_page(writer, tmp_path):
    (tmp_path / "a.ttl").write_text(TURTLE)
    list(load_files(writer, [tmp_path / "a.ttl"]))
    (tmp_path / "a.ttl").write_text("404: Not Found")
    with pytest.raises(InvalidInput, match="none of it can be read as Turtle"):
        list(load_files(writer, [tmp_path / "a.ttl"], LoadOptions(lenient=True), replace=True))
    assert set(writer.snapshot.store) == set(TRIPLES)


def test_lenient_loading_takes_a_published_file_with_a_bad_iri(writer):
    file = shared("data/swdf/iswc-2008-complete.rdf.gz")
    with pytest.raises(InvalidInput, match="line 5000"):
        list(load_files(writer, [file]))
    (result,) = load_files(writer, [file], LoadOptions(lenient=True))
    assert "let through <http://events.linkeddata.org/iswc2008tutorial/ >" in result.notices[0]
    assert len(list(parse(writer.snapshot.store.dump(format=RdfFormat.N_QUADS), RdfFormat.N_QUADS))) > 7000


@pytest.mark.parametrize("start", ["", MANY], ids=["small", "large"])
def test_a_document_of_triples_may_name_no_graph(writer, start):
    source = Source.from_bytes(f"{start}<urn:a> <urn:b> <urn:c> <urn:g> .".encode(), RdfFormat.N_QUADS)
    with pytest.raises(InvalidInput, match="Named graphs"), writer.transaction() as transaction:
        load(transaction, source, only_triples=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_file_is_read_with_or_without_a_mark(encoding):
    assert read_text('ASK {\r\n?s ?p "é" }'.encode(encoding), "a.rq") == 'ASK {\n?s ?p "é" }'


def test_a_query_file_in_an_old_encoding_is_refused_with_its_line():
    with pytest.raises(InvalidInput, match=r"a\.rq, line 2: .*UTF-8"):
        read_text('ASK {\n?s ?p "é" }'.encode("latin-1"), "a.rq")


@pytest.mark.parametrize("extension", ["nt", "nq", "ttl"])
@pytest.mark.parametrize("graph", [None, "urn:g"])
@pytest.mark.parametrize("subject", ["<urn:\\u0073>", "_:b1"])
def test_a_long_file_of_lines_keeps_its_literals_as_written(writer, tmp_path, extension, graph, subject):
    typed = "".join(f'{subject}\t<urn:q> "{form}"^^<{XSD}integer>. # ^\n' for form in ("7", "07", "9" * 30))
    (file := tmp_path / f"long.{extension}").write_text(MANY * 5 + typed + f'{subject} <urn:q> "1.50"^^<{XSD}decimal>.')
    list(load_files(writer, [file], LoadOptions(graph)))
    written = list(writer.snapshot.as_written(writer.snapshot.store))
    found = [quad for quad in written if quad.predicate.value == "urn:q"]
    assert sorted(quad.object.value for quad in found) == ["07", "1.50", "7", "9" * 30]
    assert (len(written), writer.snapshot.commit.wide) == (SMALL_TRIPLES + 5, ["<urn:q>"])
    assert {quad.graph_name for quad in written} == {NamedNode(graph) if graph else DefaultGraph()}
    assert (found[0].subject in {quad.object for quad in written}) == subject.startswith("_")


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (f'"x"^^<{RDF}langString>', "language tag"),
        ('"x"^^wrong', f"line {SMALL_TRIPLES + 2}"),
        ("wrong", f"line {SMALL_TRIPLES + 2}"),
        ('"' + "\x01" * 3_000_000 + '"', "larger than the limit"),
        ("<<( <urn:s> <urn:p> " * 70 + "<urn:o>" + " )>>" * 70, "past the limit"),
    ],
    ids=["tagless", "bad datatype", "bad term", "large", "deep"],
)
def test_a_fault_at_the_end_of_a_long_file_of_lines_is_refused(writer, tmp_path, term, cause):
    (file := tmp_path / "long.nt").write_text(f"{MANY}<urn:s> <urn:p> {term} .")
    with pytest.raises((InvalidInput, LimitExceeded), match=cause):
        list(load_files(writer, [file]))
    assert writer.triples == 0
