"""`boxql query` beside a running server."""

import os
import shutil
import tempfile

import pytest
from click.testing import CliRunner

from boxql.answer.engine import Engine
from boxql.cli import query as command
from boxql.endpoint.relay import Relay, relay
from boxql.errors import InvalidInput
from tests.graphs import PREFIXES

GENRE = "{ APPROX TOP 2 MIN 0 { :film10 :genre ?genre } }"


def run(folder, text, *options):
    result = CliRunner().invoke(command.query, [PREFIXES + text, "--data", str(folder), *options])
    if result.exception:
        raise result.exception
    return result.output.splitlines()


@pytest.mark.parametrize(
    "arguments",
    [
        [f"SELECT ?genre {GENRE}"],
        [f"SELECT ?genre {GENRE}", "--format", "table"],
        [f"ASK {GENRE}"],
        [f"CONSTRUCT {{ <film> :genre ?genre }} {GENRE}", "--base", "http://example.org/"],
        ["SELECT ?genre { :film10 :genre ?genre } LIMIT 0", "--fallback"],
    ],
)
def test_the_server_predicts_what_the_command_would(trained_server, monkeypatch, arguments):
    with monkeypatch.context() as patch:
        patch.setattr(command, "_ask_server", lambda *_: None)
        alone = run(trained_server.folder, *arguments)
    monkeypatch.delattr(Engine, "query")
    assert run(trained_server.folder, *arguments) == alone


def test_the_server_explains_and_refuses_for_the_command(trained_server, monkeypatch):
    monkeypatch.delattr(Engine, "query")
    assert '      "predicted": 2,' in run(trained_server.folder, f"SELECT * {GENRE}", "--explain")
    with pytest.raises(InvalidInput, match="TOP needs"):
        run(trained_server.folder, "SELECT * { APPROX TOP -1 { ?s ?p ?o } }")


def test_only_the_same_user_on_the_same_folder_reaches_the_server(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        monkeypatch.setattr(tempfile, "tempdir", temporary)
        server = Relay(folder, str.upper)
        assert relay(folder, "job") == "JOB"
        assert relay(shutil.copytree(folder, tmp_path / "copy"), "job") is None
        os.chmod(f"{temporary}/boxql-{os.getuid()}", 0o777)
        assert relay(folder, "job") is None
        server.close()
