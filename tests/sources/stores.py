"""Real stores on loopback, for tests and benchmarks to copy from."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.needs import program
from tests.server import eventually, free_port, listens

SETTINGS = """
[Database]
DatabaseFile = data.db
TransactionFile = data.trx
ErrorLogFile = data.log
LockFile = data.lck
xa_persistent_file = data.pxa
[TempDatabase]
DatabaseFile = temp.db
TransactionFile = temp.trx
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
DirsAllowed = {folder}
NumberOfBuffers = {buffers}
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 4
[SPARQL]
ResultSetMaxRows = {rows}
"""


@contextmanager
def running(command, folder, *ports):
    with (folder / "output").open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        eventually(lambda: process.poll() is not None or all(map(listens, ports)))
        assert process.poll() is None, (folder / "output").read_text()
        yield process
    finally:
        process.kill()
        process.wait()


@dataclass
class Virtuoso:
    folder: Path
    sql_port: int
    url: str
    process: subprocess.Popen

    def sql(self, script):
        """As the administrator of a new database."""
        command = [program("isql-vt"), f"127.0.0.1:{self.sql_port}", "dba", "dba"]
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=True)
        assert "*** Error" not in done.stderr + done.stdout, done.stderr

    def load(self, trig):
        (self.folder / "input.trig").write_text(trig)
        # The flags ask for TriG, and let faulty IRIs in.
        self.sql(f"DB.DBA.TTLP(file_to_string_output('{self.folder}/input.trig'), '', 'urn:unnamed', 511);")

    def update(self, text):
        reply = requests.post(self.url, data={"update": text})
        assert reply.ok, reply.text


@contextmanager
def virtuoso(folder, rows, buffers=2000):
    """`rows` is its row limit. Its endpoint takes updates and SERVICE."""
    sql, http = free_port(), free_port()
    (folder / "virtuoso.ini").write_text(SETTINGS.format(**locals()))
    with running([program("virtuoso-t"), "+foreground"], folder, sql, http) as process:
        eventually(lambda: f"Server online at 127.0.0.1:{sql}" in (folder / "output").read_text())
        server = Virtuoso(folder, sql, f"http://127.0.0.1:{http}/sparql", process)
        server.sql(
            'GRANT SPARQL_UPDATE TO "SPARQL";\n'
            'GRANT SELECT ON DB.DBA.SPARQL_SINV_2 TO "SPARQL";\n'
            'GRANT EXECUTE ON DB.DBA.SPARQL_SINV_IMP TO "SPARQL";\n'
        )
        yield server


@dataclass
class Oxigraph:
    root: str
    process: subprocess.Popen

    @property
    def url(self):
        return f"{self.root}/query"

    def load(self, trig):
        requests.post(
            f"{self.root}/store", trig.encode(), headers={"Content-Type": "application/trig"}
        ).raise_for_status()

    def update(self, text):
        requests.post(f"{self.root}/update", data={"update": text}).raise_for_status()


@contextmanager
def oxigraph(folder, *options):
    port = free_port()
    with running([program("oxigraph"), "serve", "--bind", f"127.0.0.1:{port}", *options], folder, port) as process:
        yield Oxigraph(f"http://127.0.0.1:{port}", process)
