"""`boxql serve --refresh`."""

import json

import pytest
from click.testing import CliRunner

from boxql.cli import main
from tests.server import eventually
from tests.sources.mirror import PROLOGUE, sample
from tests.sources.stand_in import Reply

TOKEN, KEY = "t0ken-of-the-source", "key-in-the-address"
COUNT = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"


def test_a_running_server_follows_its_sources_and_tells_no_secret(stand_in, serve, tmp_path, monkeypatch):
    monkeypatch.setenv("BOXQL_SOURCE_TOKEN", TOKEN)
    stand_in.load(sample(links=5))
    stand_in.union = True
    (file := tmp_path / "a.ttl").write_text(f"{PROLOGUE} :a :part [ :size 1 ] .")
    folder = tmp_path / "data"
    server = serve(folder, f"{stand_in.url}?key={KEY}", file, "--refresh", "0.05s", "--review", "--no-train")

    def changes():
        return int(server.status()["version"].partition("-")[0])

    def edit(text):
        (tmp_path / "draft").write_text(PROLOGUE + text)
        (tmp_path / "draft").replace(file)

    assert server.ask(":e1 :next :e2")

    # Neither new labels nor a new comment is a change.
    before, _ = server.status(), server.query(COUNT)
    edit("# A comment\n :a :part _:b . _:b :size 1 .")
    eventually(lambda: server.status()["sources"] != before["sources"])
    seen = server.status()["sources"]
    eventually(lambda: server.status()["sources"] != seen)
    assert server.status()["version"] == before["version"]
    assert server.status()["cache"]["bytes"]

    assert server.update("INSERT DATA { GRAPH <urn:boxql:accepted> { :a :b :c } }").status == 204
    start = changes()
    stand_in.update(f"{PROLOGUE} INSERT DATA {{ :from :the :endpoint }}")
    edit(":a :part [ :size 1 ; :unit :metre ] .")
    eventually(lambda: server.ask(":from :the :endpoint . :a :part [ :unit :metre ]"))
    assert changes() == start + 2
    assert server.ask("GRAPH <urn:boxql:accepted> { :a :b :c }")
    assert server.update("INSERT DATA { :a :b :c }").status == 403

    stand_in.fault = lambda request, reply: Reply(f"Bad {request.headers} for ?key={KEY}".encode()[-190:], 500)
    edit("Not Turtle")
    eventually(lambda: all(source["problem"] for source in server.status()["sources"]))
    endpoint, broken = (source["problem"] for source in server.status()["sources"])
    assert "status 500" in endpoint
    assert "Bearer ..." in endpoint
    assert "line 2" in broken
    assert changes() == start + 2

    told = json.dumps(server.status()).encode() + server.log.encode()
    server.stop()
    told += b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert {request.headers["Authorization"] for request in stand_in.requests} == {f"Bearer {TOKEN}"}
    assert TOKEN.encode() not in told
    assert KEY.encode() not in told


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["serve", "--refresh", "15"], "such as 30s"),
        (["serve", "--refresh", "0m"], "such as 30s"),
        (["serve", "--refresh", "15m"], "Name them"),
        (["serve", "--construct", "CONSTRUCT WHERE {}"], "needs the address"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, arguments, message):
    result = CliRunner().invoke(main, [*arguments, "--data", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code
    assert message in result.output


def test_the_command_takes_a_query_from_a_file(stand_in, tmp_path):
    stand_in.load(sample(links=5))
    (tmp_path / "part.rq").write_text(f"{PROLOGUE} CONSTRUCT FROM :one WHERE {{ ?a :next ?b }}", "utf-8-sig")
    data = ["--data", str(tmp_path / "data")]
    assert not CliRunner().invoke(main, ["load", stand_in.url, "--construct", f"@{tmp_path}/part.rq", *data]).exit_code
    assert json.loads(CliRunner().invoke(main, ["status", "--json", *data]).stdout)["triples"] == 5
