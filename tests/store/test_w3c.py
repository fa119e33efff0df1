"""The W3C syntax suites of RDF 1.1, each file through a load and an export."""

import io
import tarfile

import pytest
from pyoxigraph import RdfFormat, Store, parse

from boxql.errors import InvalidInput
from boxql.store.export import export
from boxql.store.loading import load
from boxql.store.source import Source
from tests.needs import shared
from tests.store.datasets import canonical

ROOT = "https://w3c.github.io/rdf-tests/"
SUITES = {"rdf-n-triples": 70, "rdf-n-quads": 87, "rdf-turtle": 313, "rdf-trig": 356, "rdf-xml": 166}
ENTRIES = """PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
    PREFIX rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#>
    SELECT ?kind ?action ?result {
        [] mf:entries/rdf:rest*/rdf:first ?test . ?test a ?kind ; mf:action ?action OPTIONAL { ?test mf:result ?result }
    }"""


@pytest.fixture(scope="module")
def files():
    with tarfile.open(shared("w3c/rdf11-syntax-tests.tar.gz")) as archive:
        return {ROOT + member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def exported(transaction, source):
    """None if the document is refused."""
    transaction.drop_all()
    try:
        load(transaction, source)
    except InvalidInput:
        return None
    export(transaction.view(), output := io.BytesIO(), RdfFormat.N_QUADS)
    return canonical(parse(output.getvalue(), RdfFormat.N_QUADS))


@pytest.mark.parametrize("suite", SUITES)
def test_each_document_comes_back_as_the_suite_says_or_is_refused(writer, files, suite):
    manifest, name = Store(), f"{ROOT}rdf/rdf11/{suite}/manifest.ttl"
    manifest.load(files[name], RdfFormat.TURTLE, base_iri=name)
    entries, failed = list(manifest.query(ENTRIES)), []
    # One transaction for all, since a commit for each would take half a minute.
    with writer.transaction() as transaction:
        for kind, action, result in entries:
            content, syntax = files[action.value], RdfFormat.from_extension(action.value.rpartition(".")[2])
            if "Negative" in kind.value:
                expected = None
            elif result:
                expected = canonical(parse(files[result.value], RdfFormat.N_QUADS))
            else:
                expected = canonical(parse(content, syntax, base_iri=action.value))
            if exported(transaction, Source.from_bytes(content, syntax, action.value)) != expected:
                failed.append(action.value.removeprefix(ROOT))
    assert (failed, len(entries)) == ([], SUITES[suite])
