"""The lists and the evidence over HTTP, and from the command line."""

import csv
import io
import re
import shutil

import pytest
from click.testing import CliRunner
from rdflib.query import Result

from boxql.cli import main
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from tests.server import Server, eventually

FORMATS = {
    "json": "application/sparql-results+json",
    "xml": "application/sparql-results+xml",
    "tsv": "text/tab-separated-values",
}
WRONG = {"subject": "person9", "predicate": "citizenOf", "object": "Italy"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, flawed_folder):
    folder = shutil.copytree(flawed_folder, tmp_path_factory.mktemp("listing") / "data")
    with Server(folder, "--writable", "--no-train", "--readers", "1") as server:
        yield server


def listed(server, name, headers=None, **parameters):
    def ready():
        response = server.request("GET", f"/{name}", headers=headers, **parameters)
        if response.status != 503:
            return response
        assert response.headers["Retry-After"]
        assert re.search(r"\d+%", response.text)
        return None

    return eventually(ready)


def test_every_format_has_the_same_rows_and_text_stays_text(server):
    label = 'a \\"b\\" \\\\, <c>'
    renaming = f'DELETE DATA {{ :UK rdfs:label "UK" }} ; INSERT DATA {{ :UK rdfs:label "{label}" }}'
    assert server.update(renaming).status == 204
    rows = listed(server, "audit", entity=":person9").rows
    assert (rows[0]["object"], rows[0]["instead"]) == (":Italy", ":France")
    tables = [
        list(Result.parse(io.BytesIO(listed(server, "suggest", {"Accept": type_}).body), format=name))
        for name, type_ in FORMATS.items()
    ]
    assert tables[0] == tables[1] == tables[2]
    assert any('a "b" \\, <c>' in row.evidence for row in tables[0])
    lines = csv.DictReader(io.StringIO(listed(server, "suggest", {"Accept": "text/csv"}).text, newline=""))
    assert [line["evidence"] for line in lines] == [str(row.evidence) for row in tables[0]]


def test_a_wrong_request_is_told_what_is_wrong(server, films_server):
    for parameters in ({"top": "many"}, {"top": "1.5"}, {"offset": -1}, {"min": 2}, {"min": "nan"}, {"class": "a b"}):
        response = listed(server, "suggest", **parameters)
        assert response.status == 400
        assert re.match(f"{min(parameters)} must be|a b is neither", response.text)
    assert listed(server, "suggest", {"Accept": "text/turtle"}).status == 406
    assert "'predicat' was ignored" in listed(server, "audit", predicat=":genre").notices[0]
    assert server.request("GET", "/evidence", subject="<urn:a>", predicate="b").status == 400
    refused = films_server.request("GET", "/suggest")
    assert (refused.status, "model" in refused.text, films_server.workers("lister")) == (503, True, [])


def test_the_evidence_of_a_fact_is_that_of_its_row(server):
    def evidence(row):
        return server.request(
            "GET", "/evidence", **{name: f"<http://example.org/{row[name].strip(':')}>" for name in WRONG}
        ).json

    for name in ("suggest", "audit"):
        (row,) = listed(server, name, top=1, predicate=":citizenOf").rows
        found = evidence(row)
        assert (found["confidence"], found["stored"]) == (
            pytest.approx(float(row["confidence"]), 1e-4),
            name == "audit",
        )
        assert all(reason["text"] in row["evidence"] for reason in found["reasons"])
    cited = [fact for reason in evidence(WRONG | {"object": "France"})["reasons"] for fact in reason["facts"]]
    assert cited
    assert all(server.ask(" ".join(f"<{term['value']}>" for term in fact)) for fact in cited)
    assert evidence(WRONG | {"object": "Atlantis"}) == {"confidence": None, "stored": False, "reasons": []}


def test_the_command_gives_the_same_with_and_without_a_server(server, flawed_folder):
    def run(folder):
        arguments = ["suggest", "--data", str(folder), "--predicate", ":genre", "--top", "5", "--format", "csv"]
        return [line.split(",")[:3] for line in CliRunner().invoke(main, arguments).stdout.splitlines()]

    rows = listed(server, "suggest", predicate=":genre", top=5).rows
    beside = run(server.folder)
    assert [line[0] for line in beside[1:]] == [row["subject"].replace(":", "http://example.org/") for row in rows]
    assert len(run(flawed_folder)) == len(beside) == 6


def test_a_list_never_waits_again_after_a_write_a_verdict_or_a_new_model(server):
    def genres(subject):
        response = server.request("GET", "/suggest", predicate=":genre", min=0, top=1000)
        return [row["object"] for row in response.rows if row["subject"] == subject], response.headers["BoxQL-Model"]

    listed(server, "suggest")
    server.update("INSERT DATA { :new a :Film ; :director :person2 ; :actor :person26, :person27 }")
    (best, *_), _ = genres(":new")
    assert best == ":Drama"
    server.update("INSERT DATA { GRAPH <urn:boxql:rejected> { :new :genre :Drama } }")
    assert best not in genres(":new")[0]
    card = train(server.folder, newest(server.folder), TrainingOptions.read(server.folder), resume=True)
    found, serving = genres(":film10")
    assert (found[0], serving) == (":Comedy", card.version)
