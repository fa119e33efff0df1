"""A real `boxql serve` for tests, and the servers that many of them share. pyproject.toml loads it as a plugin."""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.graphs import PREFIXES

PATIENCE = 180
NO_CACHE = {"Cache-Control": "no-cache"}


def eventually(condition):
    """The first true value of a function that is called again and again."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        assert self.status == 200, self.text
        return json.loads(self.body)

    @property
    def rows(self):
        """A dict of texts for each row. The test graph's namespace is written as a colon."""
        rows = self.json["results"]["bindings"]
        return [{name: term["value"].replace("http://example.org/", ":") for name, term in r.items()} for r in rows]

    @property
    def notices(self):
        return self.headers.get_all("BoxQL-Notice", [])


class Server:
    """`with Server(folder, "--writable") as server:` has `server.url`, without a final slash, and `server.port`."""

    def __init__(self, folder, *options, **popen):
        self.folder = folder
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [sys.executable, "-m", "boxql", "serve", "--data", folder, "--port", "0", *options]
        self.process = subprocess.Popen(list(map(str, command)), stdout=self._log, stderr=self._log, **popen)
        found = eventually(lambda: re.search(r"Serving http://\S+:(\d+)", self.log) or self.process.poll() is not None)
        assert found is not True, self.log
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE))

    def request(self, method, path, body=None, headers=None, **parameters):
        """An underscore in a parameter's name stands for a hyphen."""
        if parameters:
            path += "?" + urlencode({name.replace("_", "-"): value for name, value in parameters.items()}, doseq=True)
        with self.connect() as connection:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def query(self, text, headers=None, path="/sparql", **parameters):
        """The test graph's prefixes are put before the text."""
        headers = {"Content-Type": "application/sparql-query", **(headers or {})}
        return self.request("POST", path, PREFIXES + text, headers, **parameters)

    def update(self, text, headers=None, **parameters):
        return self.query(text, {"Content-Type": "application/sparql-update", **(headers or {})}, **parameters)

    def ask(self, pattern):
        return self.query(f"ASK {{ {pattern} }}").json["boolean"]

    def status(self):
        return self.request("GET", "/status").json

    def metrics(self):
        """Each value, by its name and the values of its labels."""
        families = text_string_to_metric_families(self.request("GET", "/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    def front(self):
        return psutil.Process(self.process.pid)

    def workers(self, role=""):
        """The live child processes: of the role reader, predictor, writer or trainer, or of all."""
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * (f"workers.{role}" in " ".join(child.cmdline()))
        return found

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        with self._log:
            assert "Traceback" not in self.log, self.log


@pytest.fixture
def serve():
    """Starts servers that are stopped when the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **popen: stack.enter_context(Server(*arguments, **popen))


@pytest.fixture(scope="session")
def films_server(tmp_path_factory, films_folder):
    """Read-only, on the films, with no model."""
    with Server(shutil.copytree(films_folder, tmp_path_factory.mktemp("served") / "data"), "--no-train") as server:
        yield server


@pytest.fixture(scope="session")
def trained_server(tmp_path_factory, trained_folder):
    """Writable, on the films and a model that never changes. Write only to graphs of your own, and drop them."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("served") / "data")
    with Server(folder, "--writable", "--no-train", "--readers", "1") as server:
        yield server
