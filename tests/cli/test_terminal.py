"""What only a real process shows: imports, a terminal, signals and pipes."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from boxql.store.snapshot import newest
from tests.server import PATIENCE, eventually

BOXQL = [sys.executable, "-m", "boxql"]


@contextmanager
def on_terminal(*arguments):
    """Yields the process, and a function that reads its screen up to a text."""
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    # A suite that runs as a background job ignores Ctrl-C, and its children would too.
    options = {"env": environment, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([*BOXQL, *arguments], stdout=terminal, stderr=terminal, **options) as process:
        os.close(terminal)

        def read_until(text):
            shown = b""
            while text.encode() not in shown:
                shown += os.read(screen, 4096)
            return shown.decode(errors="replace")

        try:
            yield process, read_until
        finally:
            process.kill()
            os.close(screen)


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["--help"], set()),
        (["query", "SELECT * { ?s ?p ?o } LIMIT 1"], {"pyoxigraph"}),
        (["query", "ASK { <urn:a> <urn:p>* ?o }"], {"pyoxigraph", "lark"}),
        (["update", "INSERT DATA { <urn:a> <urn:p> 1 }"], {"pyoxigraph", "lark"}),
    ],
)
def test_help_and_exact_work_import_nothing_heavy_that_they_do_not_need(films_copy, arguments, needed):
    command, environment = [sys.executable, "-X", "importtime", *BOXQL[1:], *arguments], {"BOXQL_DATA": str(films_copy)}
    result = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert imported & {"torch", "numpy", "rdflib", "flask", "rich", "lark", "pyoxigraph"} == needed


def test_a_terminal_gets_a_table(films_folder):
    with on_terminal("query", "SELECT ?o { ?s a ?o } ORDER BY ?o LIMIT 2", "--data", films_folder) as (_, read_until):
        assert ":City" in read_until("2 rows")


def test_a_table_is_printed_in_a_locale_that_lacks_its_letters(films_folder):
    command = [*BOXQL, "query", 'SELECT ("é" AS ?x) {}', "--format", "table", "--data", films_folder]
    assert rb"\xe9" in subprocess.check_output(command, env={**os.environ, "PYTHONIOENCODING": "ascii"})


def test_ctrl_c_ends_a_load_with_progress_cleanly_and_keeps_none_of_it(tmp_path):
    file = tmp_path / "large.ttl"
    file.write_text("".join(f"<urn:s{n}> <urn:p> 1, 2, 3, 4, 5, 6, 7, 8, 9 .\n" for n in range(100_000)))
    with on_terminal("load", file, "--data", tmp_path / "data") as (process, read_until):
        assert "left" in read_until("Loading large.ttl")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in read_until("Interrupted.")
        assert process.wait() == 130
    assert len(newest(tmp_path / "data").store) == 0


def test_a_reader_that_leaves_early_is_no_error_message(films_folder):
    command = [*BOXQL, "query", "SELECT * { ?s ?p ?o . ?a ?b ?c }", "--data", films_folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_stops_a_query_that_oxigraph_is_busy_with(films_folder):
    text = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"
    with on_terminal("query", text, "--data", films_folder) as (process, _):
        eventually(lambda: any(file.path.endswith(".sst") for file in psutil.Process(process.pid).open_files()))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT


def test_torch_loads_with_threads_that_spin_only_briefly():
    environment = {name: value for name, value in os.environ.items() if name != "GOMP_SPINCOUNT"}
    command = [sys.executable, "-c", "import boxql.embed.boxes.geometry"]
    shown = subprocess.run(command, env=environment | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True, text=True)
    assert "GOMP_SPINCOUNT = '1000'" in shown.stderr
