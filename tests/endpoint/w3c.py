"""Reads the W3C SPARQL suites, and compares answers as they prescribe."""

import csv
import io
import tarfile
from dataclasses import dataclass
from functools import cache

import pyoxigraph as ox

from tests.needs import shared

ROOT = "http://w3c.example/"
NAMESPACES = {
    "cnt": "http://www.w3.org/2011/content#",
    "ht": "http://www.w3.org/2011/http#",
    "mf": "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#",
    "qt": "http://www.w3.org/2001/sw/DataAccess/tests/test-query#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "rs": "http://www.w3.org/2001/sw/DataAccess/tests/result-set#",
    "ut": "http://www.w3.org/2009/sparql/tests/test-update#",
}


@cache
def files():
    """The content of each file, by the IRI that it has here."""
    with tarfile.open(shared("w3c/sparql-tests.tar.gz")) as archive:
        return {
            ROOT + member.name.partition("sparql/")[2]: archive.extractfile(member).read()
            for member in archive
            if member.isfile()
        }


def quads(iri, graph=None):
    """A file's statements. Those that name no graph are put in `graph`."""
    syntax = ox.RdfFormat.from_extension(iri.rpartition(".")[2])
    for quad in ox.parse(files()[iri], syntax, base_iri=iri, rename_blank_nodes=True, lenient=True):
        yield ox.Quad(*quad.triple, ox.NamedNode(graph)) if graph and quad.graph_name == ox.DefaultGraph() else quad


def stored(statements):
    store = ox.Store()
    store.extend(statements)
    return store


def expand(name):
    prefix, _, local = name.partition(":")
    return ox.NamedNode(NAMESPACES[prefix] + local)


@dataclass(frozen=True)
class Node:
    """A resource in a manifest or a result set."""

    store: ox.Store
    term: object

    @property
    def value(self):
        return self.term.value

    @property
    def name(self):
        return self.value.rpartition("#")[2]

    def all(self, name):
        if isinstance(self.term, ox.Literal):
            return []
        return [Node(self.store, quad.object) for quad in self.store.quads_for_pattern(self.term, expand(name), None)]

    def __getitem__(self, name):
        return next(iter(self.all(name)), None)

    def items(self, name):
        cell = self[name]
        while cell and cell["rdf:first"]:
            yield cell["rdf:first"]
            cell = cell["rdf:rest"]


def instances(store, kind):
    return [Node(store, quad.subject) for quad in store.quads_for_pattern(None, expand("rdf:type"), expand(kind))]


@cache
def entries(suite):
    """The tests that a suite's manifests list, by folder and name."""
    found = {}
    for iri in sorted(files()):
        folder, _, file = iri.removeprefix(f"{ROOT}{suite}/").partition("/")
        if file.startswith("manifest") and file.endswith(".ttl"):
            for manifest in instances(stored(quads(iri)), "mf:Manifest"):
                found |= {f"{folder}/{entry.name}": entry for entry in manifest.items("mf:entries")}
    return found


def canonical(statements):
    """Equal for isomorphic datasets. A store makes literals canonical, as Oxigraph's own test runner has it."""
    dataset = ox.Dataset(stored(statements))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def table(rows, ordered=False):
    statements = []
    for index, row in enumerate(rows):
        node = ox.BlankNode()
        statements.append(ox.Quad(node, expand("rs:index"), ox.Literal(index if ordered else 0)))
        statements += [ox.Quad(node, ox.NamedNode(f"urn:{name}"), term) for name, term in row.items() if term]
    return canonical(statements)


def understood(content, extension, ordered=False):
    """A results document in a form that compares equal to any other that says the same."""
    if extension == "csv":
        rows = csv.DictReader(io.StringIO(content.decode()))
        return table({k: ox.BlankNode(v[2:]) if v[:2] == "_:" else ox.Literal(v) for k, v in r.items()} for r in rows)
    if extension == "nt":
        return canonical(ox.parse(content, ox.RdfFormat.N_TRIPLES, lenient=True))
    results = ox.parse_query_results(content, ox.QueryResultsFormat.from_extension(extension))
    if isinstance(results, ox.QueryBoolean):
        return bool(results)
    return table(({variable.value: row[variable] for variable in results.variables} for row in results), ordered)


def expected(iri):
    """The format to ask for, whether the order of rows counts, and the answer."""
    extension = iri.rpartition(".")[2]
    if extension in ("srx", "srj", "tsv", "csv"):
        return extension, False, understood(files()[iri], extension)
    store = stored(quads(iri))
    for result in instances(store, "rs:ResultSet"):
        if result["rs:boolean"]:
            return "srx", False, result["rs:boolean"].value == "true"
        rows = result.all("rs:solution")
        if ordered := bool(rows and rows[0]["rs:index"]):
            rows.sort(key=lambda row: int(row["rs:index"].value))
        bindings = ({b["rs:variable"].value: b["rs:value"].term for b in row.all("rs:binding")} for row in rows)
        return "srx", ordered, table(bindings, ordered)
    return "nt", False, canonical(store)
