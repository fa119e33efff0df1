"""Copying and following Virtuoso, `oxigraph serve` and another boxql, and the way back into Virtuoso."""

import re

import pytest
import requests

from boxql.answer.patch import patch
from boxql.errors import InvalidRdf
from boxql.sources import virtuoso as copying
from boxql.store.judging import judge
from boxql.store.verdicts import ACCEPTED, REJECTED
from tests.needs import ROOT
from tests.sources import stores
from tests.sources.mirror import PROLOGUE, canonical, sample

ROW_LIMIT = 20
DATA = sample(blanks=10)
MANUAL = (ROOT / "docs/sources.md").read_text()


@pytest.fixture(scope="module")
def running_virtuoso(tmp_path_factory):
    with stores.virtuoso(tmp_path_factory.mktemp("virtuoso"), ROW_LIMIT) as server:
        yield server


@pytest.fixture
def virtuoso(running_virtuoso):
    running_virtuoso.update(f"{PROLOGUE} CLEAR GRAPH :one ; CLEAR GRAPH :two")
    return running_virtuoso


@pytest.fixture
def oxigraph(tmp_path):
    with stores.oxigraph(tmp_path) as server:
        yield server


@pytest.mark.parametrize("name", ["virtuoso", "oxigraph"])
def test_a_store_is_copied_and_followed(request, mirror, name):
    store = request.getfixturevalue(name)
    data = DATA + " :in :default :graph ." * (name == "oxigraph")
    store.load(data)
    mirror.follow(store.url)
    assert mirror.content == canonical(data)

    version = mirror.writer.version
    mirror.follow(store.url)
    assert mirror.writer.version == version

    store.update(f"{PROLOGUE} WITH :one DELETE {{ ?b :size 7 }} INSERT {{ ?b :size 70 }} WHERE {{ ?b :size 7 }}")
    store.update(f"{PROLOGUE} DELETE DATA {{ GRAPH :one {{ :e50 :next :e51 }} }}")
    assert mirror.follow(store.url) == 3
    assert mirror.content == canonical(data.replace(":size 7", ":size 70").replace(":e50 :next :e51 .", ""))

    store.update(f"{PROLOGUE} CLEAR GRAPH :one ; CLEAR GRAPH :two" if name == "virtuoso" else "CLEAR ALL")
    assert mirror.follow(store.url) == 0
    assert "suddenly empty" in mirror.problems[0]


def test_another_boxql_is_copied_with_its_literals_as_written(mirror, serve, tmp_path):
    data = f'{DATA} :a :b "07"^^xsd:int, 7 .'
    (tmp_path / "data.trig").write_text(data)
    source = serve(tmp_path / "source", tmp_path / "data.trig", "--writable", "--no-train", "--union-default-graph")
    mirror.follow(f"{source.url}/sparql")
    assert mirror.content == canonical(data)
    assert source.update("INSERT DATA { :a :b :c }").status == 204
    assert mirror.follow(f"{source.url}/sparql") == 1


def test_what_virtuoso_garbles_in_its_replies_comes_whole(virtuoso, mirror):
    values = '"51.50735094123457"^^xsd:double, "51.50735094123"^^xsd:double, "0.1"^^xsd:float, "P1Y2M"^^xsd:duration'
    data = f"{PROLOGUE} :one {{ [] :value {values} }}"
    virtuoso.load(data)
    mirror.follow(virtuoso.url)
    assert mirror.content == canonical(data)


def test_virtuoso_s_faulty_iris_need_lenient(virtuoso, mirror):
    virtuoso.load(f"{PROLOGUE} :one {{ :a :b <http://example.org/c d> }}")
    with pytest.raises(InvalidRdf):
        mirror.follow(virtuoso.url)
    mirror.follow(virtuoso.url, lenient=True)
    assert mirror.content == canonical(f"{PROLOGUE} :one {{ :a :b <http://example.org/c%20d> }}")


def test_a_part_of_virtuoso_is_chosen_by_query_or_by_graph(virtuoso, mirror):
    virtuoso.load(f'{DATA} :one {{ :e1 :part [ :size "51.50735094123457"^^xsd:double ; :unit [] ] }}')
    query = f"{PROLOGUE} CONSTRUCT {{ ?b :of ?e ; :size ?n }} FROM :one {{ ?e :part ?b . ?b ?any [] ; :size ?n }}"
    parts = "".join(f"[ :of :e{n} ; :size {n} ] ." for n in range(10))
    mirror.follow(virtuoso.url, construct=query)
    assert mirror.content == canonical(f'{PROLOGUE} {parts} [ :of :e1 ; :size "51.50735094123457"^^xsd:double ] .')
    mirror.follow(virtuoso.url, construct=f"{PROLOGUE} CONSTRUCT WHERE {{ ?a :next ?b }}")
    assert mirror.writer.triples == 120
    mirror.follow(f"{virtuoso.url}?default-graph-uri=http://example.org/two")
    assert mirror.writer.triples == 122


def test_virtuoso_is_copied_again_if_it_changes_between_pages(virtuoso, mirror, monkeypatch):
    virtuoso.load(DATA)
    construct, pages = copying.Virtuoso._construct, []

    def edited_meanwhile(*arguments):
        pages.append(construct(*arguments))
        if len(pages) == 8:
            (moved,) = re.findall(rb"<\S+>\s+<http://example.org/next>\s+<\S+>", b"".join(pages))[:1]
            subject = moved.split()[0].decode()
            virtuoso.update(f"{PROLOGUE} DELETE DATA {{ GRAPH :one {{ {moved.decode()} }} }}")
            virtuoso.update(f"{PROLOGUE} INSERT DATA {{ GRAPH :one {{ {subject} :next :elsewhere }} }}")
        return pages[-1]

    monkeypatch.setattr(copying.Virtuoso, "_construct", edited_meanwhile)
    mirror.follow(virtuoso.url)
    assert any("/elsewhere" in quad for quad in mirror.content)
    assert mirror.follow(virtuoso.url) == 0


@pytest.mark.parametrize("sort", [False, True])
def test_a_large_graph_of_virtuoso_is_split_by_predicate_and_subject(virtuoso, mirror, monkeypatch, sort):
    virtuoso.load(data := f'{DATA} :one {{ :e0 :size "0.123456789"^^xsd:double }}')
    monkeypatch.setattr(copying, "SPLIT_TRIPLES", 100)
    monkeypatch.setattr(copying.Virtuoso, "in_pages", lambda self, copy, checksum: copy(sort))
    mirror.follow(virtuoso.url)
    assert mirror.content == canonical(data)
    assert mirror.sources.union


def test_virtuoso_gets_predictions_by_service(virtuoso, trained_server):
    virtuoso.load(f'{PROLOGUE} :one {{ :film10 :status "draft" }}')
    (query,) = re.findall(r"```sparql\n(.*?)```", MANUAL, re.DOTALL)
    query = query.replace("http://127.0.0.1:7878", trained_server.url)
    reply = requests.get(virtuoso.url, {"query": query}, headers={"Accept": "application/sparql-results+json"})
    assert reply.ok, reply.text
    best = max(reply.json()["results"]["bindings"], key=lambda row: float(row["confidence"]["value"]))
    assert [best[name]["value"].rpartition("/")[2] for name in ("film", "genre")] == ["film10", "Comedy"]
    assert 0 < float(best["confidence"]["value"]) < 1


def test_virtuoso_accepts_a_patch_and_a_refresh_brings_it_back(virtuoso, mirror):
    virtuoso.load(DATA)
    mirror.follow(virtuoso.url)
    (blank,) = mirror.writer.snapshot.store.query(f"{PROLOGUE} SELECT ?b {{ GRAPH ?g {{ :e2 :part ?b }} }}")
    e, next_ = "<http://example.org/e{}>".format, "<http://example.org/next>"
    with mirror.writer.transaction() as transaction:
        judge(transaction, f"{e(5)} {next_} {e(9)} . \n {blank[0]} {next_} {e(9)} .".encode(), ACCEPTED)
        judge(transaction, f"{e(0)} {next_} {e(1)} .".encode(), REJECTED)
    virtuoso.update(patch(mirror.writer.folder, mirror.writer.snapshot).text)
    assert mirror.follow(virtuoso.url) == 4
    assert "Facts to delete: 0. Facts to insert: 0." in patch(mirror.writer.folder, mirror.writer.snapshot).text
