"""Verdicts over HTTP: what --review lets in, and what a verdict outlasts."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import boxql
from boxql.answer.backup import backup
from boxql.endpoint.settings import Settings
from boxql.errors import InvalidInput
from tests.server import Server

ACCEPTED, REJECTED = "<urn:boxql:accepted>", "<urn:boxql:rejected>"
TURTLE, QUADS = {"Content-Type": "text/turtle"}, {"Content-Type": "application/n-quads"}
FACT = "<urn:a> <urn:b> <urn:c> ."
MANY = "".join(f"<urn:many> <urn:b> <urn:c{n}> .\n" for n in range(2500))
DATA = """@prefix : <http://example.org/> . :a :knows :b, [ :name "someone" ] . :other { :a :likes :c }"""


@pytest.fixture(scope="module")
def reviewing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviewing")
    (folder / "data.trig").write_text(DATA)
    with Server(folder / "data", folder / "data.trig", "--review", "--no-train", "--union-default-graph") as server:
        yield server


@pytest.fixture
def server(reviewing):
    assert reviewing.update(f"DROP SILENT GRAPH {ACCEPTED} ; DROP SILENT GRAPH {REJECTED}").status == 204
    return reviewing


def judge(server, verdict, facts):
    return server.request("POST", f"/verdicts/{verdict}", facts).status


def count(server, graph):
    return len(server.query(f"SELECT * {{ GRAPH {graph} {{ ?s ?p ?o }} }}").rows)


def test_no_form_of_write_changes_another_graph(server):
    assert judge(server, "accept", FACT) == 204
    before = server.status()["version"]
    updates = [
        "INSERT DATA { :a :b :c }",
        f"INSERT DATA {{ GRAPH {REJECTED} {{ :a :b :c }} GRAPH :other {{ :a :b :c }} }}",
        f"INSERT DATA {{ GRAPH {REJECTED} {{ :a :b :c }} }} ; DELETE DATA {{ :a :knows :b }}",
        "DELETE WHERE { GRAPH ?g { ?s ?p ?o } }",
        "INSERT { GRAPH ?g { :a :b :c } } WHERE { BIND(IRI('urn:boxql:predictions') AS ?g) }",
        f"WITH {ACCEPTED} INSERT {{ GRAPH :other {{ ?s ?p ?o }} }} WHERE {{ ?s ?p ?o }}",
        "CREATE SILENT GRAPH :new",
        *(
            f"{verb} {target}"
            for verb in ("CLEAR", "DROP SILENT")
            for target in ("ALL", "NAMED", "DEFAULT", "GRAPH :other")
        ),
        *(f"{verb} {ACCEPTED} TO {target}" for verb in ("ADD", "COPY", "MOVE") for target in ("DEFAULT", ":other")),
        f"MOVE :other TO {ACCEPTED}",
    ]
    assert [text for text in updates if server.update(text).status != 403] == []
    requests = [
        *(
            (method, path, body, TURTLE)
            for method in ("PUT", "POST")
            for body in (FACT, MANY)
            for path in ("/store?default", "/store/new")
        ),
        ("POST", "/store", FACT, TURTLE),
        ("POST", "/store", f"<urn:a> <urn:b> <urn:d> {ACCEPTED} .\n{FACT}", QUADS),
        ("POST", "/store", MANY.replace(" .", f" {ACCEPTED} .") + FACT, QUADS),
        ("DELETE", "/store?default"),
        ("DELETE", "/store?graph=http://example.org/other"),
    ]
    assert [request[:2] for request in requests if server.request(*request).status != 403] == []
    smuggled = MANY + "<urn:a> <urn:b> <urn:c> <urn:other> ."
    assert server.request("POST", "/store", smuggled, QUADS, graph=ACCEPTED[1:-1]).status in (400, 403)
    assert server.status()["version"] == before


def test_any_client_can_write_verdicts_and_they_are_not_in_the_union(server):
    assert server.request("PUT", "/store", MANY, TURTLE, graph=ACCEPTED[1:-1]).status == 201
    assert server.update(f"INSERT {{ GRAPH {REJECTED} {{ ?s :knows ?o }} }} WHERE {{ ?s :knows ?o }}").status == 204
    assert (count(server, ACCEPTED), count(server, REJECTED)) == (2500, 2)
    assert server.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").rows == [{"n": "4"}]
    assert server.request("GET", "/patch").text.startswith("# Facts to delete: 2. Facts to insert: 2,500.")


def test_a_verdict_replaces_the_one_before_and_can_name_a_blank_node(server):
    ((someone,),) = (row.values() for row in server.query("SELECT ?s { ?s :name 'someone' }").rows)
    fact = f"_:{someone} <urn:b> <urn:c> ."
    assert judge(server, "accept", fact) == judge(server, "reject", fact) == 204
    assert server.ask(f"?s :name 'someone' GRAPH {REJECTED} {{ ?s ?p ?o }}")
    assert count(server, ACCEPTED) == 0
    assert judge(server, "withdraw", fact) == 204
    assert count(server, REJECTED) == 0
    assert judge(server, "accept", "_:unknown <urn:b> <urn:c> .") == judge(server, "accept", "<urn:a> <urn:b>") == 400


def test_curators_at_once_lose_no_verdict_to_each_other_nor_to_a_kill_or_a_backup(serve, films_copy, tmp_path):
    server = serve(films_copy, "--review", "--no-train")

    def curate(verdict):
        return {judge(server, verdict, f"<urn:{verdict}> <urn:b> <urn:c{n}> .") for n in range(15)}

    with ThreadPoolExecutor() as curators:
        assert list(curators.map(curate, ["accept", "reject"])) == [{204}, {204}]
    for process in (*server.workers(), server.process):
        process.kill()
    server.process.wait()
    backup(films_copy, tmp_path / "copy")
    shutil.rmtree(films_copy)
    restored = serve(tmp_path / "copy", "--no-train")
    assert (count(restored, ACCEPTED), count(restored, REJECTED)) == (15, 15)
    assert judge(restored, "accept", FACT) == 403


def test_verdicts_outlast_a_rebuild_from_an_edited_file(tmp_path):
    (file := tmp_path / "data.nt").write_text(FACT)
    with boxql.open(tmp_path / "data") as db:
        db.load(file)
        db.update(f"INSERT DATA {{ GRAPH {REJECTED} {{ {FACT} }} }}")
    file.write_text("<urn:a> <urn:b> <urn:d> .")
    with Server(tmp_path / "data", file, "--no-train") as server:
        assert (count(server, REJECTED), server.ask(FACT), server.ask("?s ?p <urn:d>")) == (1, False, True)


def test_review_beyond_loopback_needs_a_token():
    with pytest.raises(InvalidInput, match=r"--review on .* BOXQL_TOKEN"):
        Settings(host="0.0.0.0", review=True)
