import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from pyoxigraph import RdfFormat, parse

from boxql.model.card import current_model
from boxql.model.options import TrainingOptions
from boxql.store.folder import training_lock
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES

DIRECTOR = PREFIXES + "SELECT ?who { :film1 :director ?who }"
GRAPH = PREFIXES + "CONSTRUCT WHERE { :film1 :director ?who }"
GENRE = PREFIXES + "SELECT * { APPROX TOP 1 MIN 0 { :film10 :genre ?genre } }"


@pytest.fixture
def query(boxql, films_folder):
    return lambda *arguments, **options: boxql("query", "--data", films_folder, *arguments, **options)


def test_loading_is_quiet_when_piped(boxql, films_file):
    assert boxql("load", films_file).output == ""
    status = json.loads(boxql("status", "--json").stdout)
    assert (status["triples"], status["model"]["state"]) == (1500, "none")


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        (DIRECTOR, None, "?who\n<http://example.org/person0>\n"),
        (DIRECTOR, "csv", "who\nhttp://example.org/person0\n"),
        (DIRECTOR, "json", '{"who":{"type":"uri","value":"http://example.org/person0"}}'),
        (DIRECTOR, "xml", "<uri>http://example.org/person0</uri>"),
        (DIRECTOR, "table", " :person0"),
        ("ASK {}", None, "true\n"),
        ("ASK { FILTER(false) }", "table", "false\n"),
        (GRAPH, None, ":film1 :director :person0 ."),
        (GRAPH, "xml", "<rdf:RDF"),
    ],
)
def test_a_query_prints_each_format(query, text, format, expected):
    assert expected in query(text, *(["--format", format] if format else [])).stdout


def test_a_query_comes_from_a_file_or_standard_input(query):
    content = DIRECTOR.replace("\n", "\r\n").encode("utf-8-sig")
    Path("my query é.rq").write_bytes(content)
    assert query("@my query é.rq").stdout == query(input=content).stdout == query(DIRECTOR).stdout


def test_a_table_shows_data_as_text_and_says_when_it_is_cut(query, monkeypatch):
    monkeypatch.setattr("boxql.cli.results.TABLE_ROWS", 1)
    table = query(r'SELECT ?x { VALUES ?x { "[bold]\u001B[2J" "second" } }', "--format", "table").stdout
    assert r"[bold]\x1b[2J" in table
    assert "second" not in table
    assert "The first 1 rows" in table


def test_options_come_from_the_environment(boxql, films_folder):
    environment = {"BOXQL_DATA": str(films_folder), "BOXQL_FORMAT": "csv"}
    assert boxql("query", DIRECTOR, env=environment).stdout.startswith("who")
    assert boxql("query", DIRECTOR, "--format", "tsv", env=environment).stdout.startswith("?who")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["SELECT * { ?s ?p }"], 1, "Error at line 1, column 18"),
        (["@none.rq"], 1, "none.rq: No such file"),
        (["saved.rq"], 2, "@saved.rq"),
        ([DIRECTOR, "--format", "turtle"], 1, "CONSTRUCT"),
        ([GRAPH, "--format", "csv"], 1, "--format turtle"),
        ([DIRECTOR, "--format", "pdf"], 2, "pdf"),
        ([GENRE], 1, "model"),
        ([DIRECTOR, "--data", "nowhere"], 1, "no boxql data in nowhere"),
        (["ASK { SERVICE <http://127.0.0.1:1/> {} }"], 1, "--allow-service"),
        (["SELECT * { SERVICE <http://127.0.0.1:1/> {} }", "--allow-service", "http://127.0.0.1:1/"], 1, "Error"),
    ],
)
def test_a_mistake_gets_a_message_and_an_exit_code(query, arguments, code, message):
    assert message in query(*arguments, code=code).stderr


def test_a_faulty_file_says_what_was_kept_and_names_lenient(boxql, films_file):
    Path("bad.nt").write_text('<urn:a b> <urn:p> "x" .')
    error = boxql("load", films_file, "bad.nt", code=1).stderr
    assert all(part in error for part in ("bad.nt, line 1", "1 file", "--lenient"))
    assert "Notice: bad.nt: let through" in boxql("load", "bad.nt", "--lenient").stderr


def test_predictions_go_to_standard_output_and_notices_to_standard_error(boxql, trained_folder):
    assert "<http://example.org/Comedy>" in boxql("query", GENRE, "--data", trained_folder).stdout
    result = boxql("query", GENRE.replace("film10", "nobody"), "--data", trained_folder)
    assert (len(result.stdout.splitlines()), "nobody" in result.stderr) == (1, True)


def test_a_table_rounds_confidences_and_no_other_number(boxql, trained_folder):
    text = GENRE.replace("} }", "} BIND(0.123456e0 AS ?own) }")
    table = boxql("query", text, "--format", "table", "--data", trained_folder).stdout
    assert re.findall(r"0\.0*[1-9]\d{3,}", table) == ["0.123456"]
    assert ":Comedy" in table


def test_training_options_are_saved_once_they_have_worked(boxql, films_copy):
    assert "--budget" in boxql("train", "--data", films_copy, "--budget", "-1", code=1).stderr
    boxql("train", "--data", films_copy, "--budget", "0.5", "--exclude-graph", "urn:g")
    assert TrainingOptions.read(films_copy) == TrainingOptions(budget=0.5, exclude_graphs=("urn:g",))
    assert f"{current_model(films_copy).version}, 0 changes behind" in boxql("status", "--data", films_copy).stdout


def test_training_on_three_triples_is_refused_in_plain_words(boxql):
    boxql("update", "INSERT DATA { <urn:a> <urn:p> <urn:b>, <urn:c>, <urn:d> }")
    assert "learn" in boxql("train", "--seed", "5", code=1).stderr
    assert TrainingOptions.read(Path("boxql-data")).seed == 0


def test_there_is_one_trainer_at_a_time(boxql, films_copy, monkeypatch):
    monkeypatch.setattr("boxql.store.folder.LOCK_SECONDS", 0)
    with training_lock(films_copy):
        assert "another trainer" in boxql("train", "--data", films_copy, code=1).stderr
        assert "Model    training" in boxql("status", "--data", films_copy).stdout


def test_an_export_holds_everything_or_says_what_it_would_lose(boxql, films_copy):
    data = ["--data", films_copy]
    boxql("update", "INSERT DATA { GRAPH <urn:g> { <urn:a> <urn:p> 1 } }", *data)
    boxql("export", "all.trig.gz", *data)
    everything = set(newest(films_copy).store)
    assert set(parse(gzip.decompress(Path("all.trig.gz").read_bytes()), RdfFormat.TRIG)) == everything
    assert set(parse(boxql("export", *data).stdout, RdfFormat.N_QUADS)) == everything
    assert boxql("export", "--graph", "urn:g", "--format", "nt", *data).stdout.count("\n") == 1
    assert "named graphs" in boxql("export", "some.ttl", *data, code=1).stderr
    assert "no graph" in boxql("export", "--graph", "urn:none", *data, code=1).stderr
    assert not list(Path().glob("*some*"))


def test_a_backup_answers_as_the_original_did(boxql, trained_copy):
    expected = boxql("query", GENRE, "--data", trained_copy).stdout
    boxql("backup", "backups/monday", "--data", trained_copy)
    assert "already exists" in boxql("backup", "backups/monday", "--data", trained_copy, code=1).stderr
    shutil.rmtree(trained_copy)
    assert boxql("query", GENRE, "--data", "backups/monday").stdout == expected
    boxql("update", "CLEAR DEFAULT", "--data", "backups/monday")


def test_commands_beside_a_server_work_or_say_what_to_do(boxql, serve, films_file, monkeypatch):
    monkeypatch.setattr("boxql.store.folder.LOCK_SECONDS", 0)
    server = serve("boxql-data", films_file, "--writable", "--no-train", "--readers", "1", "--seed", "7")
    assert TrainingOptions.read(Path("boxql-data")).seed == 7
    server.update("INSERT DATA { :a :b :c }")
    assert boxql("query", PREFIXES + "ASK { :a :b :c }").stdout == "true\n"
    (line,) = boxql("load", films_file, code=1).stderr.splitlines()
    assert "Stop it first" in line
    boxql("backup", "copy")
    assert serve("copy", "--no-train", "--readers", "1").ask(":a :b :c")


def test_the_demo_finds_hidden_facts_and_a_wrong_one_and_keeps_out_of_other_data(boxql, films_copy):
    output = boxql("demo", "--no-serve", env={"COLUMNS": "150"}).stdout
    found = output.count("found, guess")
    assert found >= 8
    assert output.count("missed") == 20 - found
    assert f"Found {found} of 20" in output
    assert "The fact that was planted is number" in output
    assert "other data" in boxql("demo", "--data", films_copy, code=1).stderr
