"""Kills real boxql processes at random moments. Each round starts on what the last left, and checks what it leaves."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import count

from pyoxigraph import DefaultGraph, NamedNode, RdfFormat, parse

from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.query import Query
from boxql.model.card import current_model
from boxql.store.writer import Writer
from tests.graphs import PREFIXES, films
from tests.server import Server, eventually

CLIENTS, PARTS = 3, 4
FILE_TRIPLES = 3000
# Three operations, so that half of the request would show.
WRITE = """DELETE WHERE {{ GRAPH :writes {{ :client{client} :at ?n }} }} ;
    INSERT DATA {{ GRAPH :writes {{ :client{client} :at {n} }} }} ;
    INSERT DATA {{ GRAPH :writes {{ :client{client} :wrote {parts} }} }}"""


class Crashes:
    """`folder` holds the films. A round returns whether the kill came before the work was done."""

    def __init__(self, folder, seed):
        self.folder, self.rng = folder, random.Random(seed)
        self.films = set(parse(films(), RdfFormat.TURTLE))
        self.written = [0] * CLIENTS
        self.loads, self.held = count(), set()
        self.seconds = {"load": 0.1, "train": 5.0}

    def writing(self):
        with Server(self.folder, "--writable", "--no-train", "--readers", "1", start_new_session=True) as server:
            assert server.ask(":film1 :director ?someone")
            enough = sum(self.written) + self.rng.randint(1, 15)
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(self._write_until_refused, server, client) for client in range(CLIENTS)]
                eventually(lambda: sum(self.written) >= enough or any(client.done() for client in clients))
                time.sleep(self.rng.uniform(0, 0.1))
                self.rng.choice([os.kill, os.killpg, os.killpg])(server.process.pid, signal.SIGKILL)
            for client in clients:
                client.result()
        assert sum(self.written) >= enough, "the server stopped taking writes"
        quads = self._graph("writes")
        for client, acknowledged in enumerate(self.written):
            own = [
                (quad.predicate.value, int(quad.object.value))
                for quad in quads
                if quad.subject == _iri(f"client{client}")
            ]
            (at,) = [value for predicate, value in own if predicate.endswith("at")] or [0]
            assert at in (acknowledged, acknowledged + 1), "an acknowledged write was lost"
            assert sorted(value for predicate, value in own if predicate.endswith("wrote")) == list(range(at * PARTS))
            self.written[client] = at
        return True

    def loading(self):
        number, file = next(self.loads), self.folder.parent / "crash.nt"
        new = {f"urn:{number}:{n}" for n in range(self.rng.choice([FILE_TRIPLES, FILE_TRIPLES // 10]))}
        file.write_text("".join(f"<{subject}> <urn:p> <urn:o> .\n" for subject in new))
        replacing = self.rng.random() < 0.5
        options = ["--graph", _iri("loads").value, *["--replace"] * replacing]
        finished = self._run_and_kill("writer", "load", file, *options)
        whole, held = new if replacing else self.held | new, {quad.subject.value for quad in self._graph("loads")}
        assert held == whole or (held == self.held and not finished), "a file was loaded in part"
        self.held = held
        return not finished

    def training(self):
        before, models = current_model(self.folder), set(self.folder.glob("models/*"))
        # Saving takes milliseconds, so half of the kills are aimed at it.
        aim = self.rng.choice([None, lambda: set(self.folder.glob("models/*")) - models])
        excluded = [f"--exclude-graph={_iri(name).value}" for name in ("writes", "loads")]
        finished = self._run_and_kill("trainer", "train", "--budget", "1", *excluded, aim=aim)
        assert current_model(self.folder) or not (before or finished), "a model was lost"
        with Writer(self.folder) as writer:
            if current_model(self.folder):
                query = Query(PREFIXES + "SELECT * { APPROX TOP 2 MIN 0 { :film10 :genre ?genre } }")
                assert len(list(Engine(self.folder, EngineSettings()).query(writer.snapshot, query).results)) == 2
        assert {quad.subject.value for quad in self._graph("loads")} == self.held
        return not finished

    def _write_until_refused(self, server, client):
        with suppress(OSError, HTTPException):
            for n in count(self.written[client] + 1):
                parts = ", ".join(map(str, range((n - 1) * PARTS, n * PARTS)))
                response = server.update(WRITE.format(client=client, n=n, parts=parts))
                assert response.status == 204, response.text
                self.written[client] = n

    def _run_and_kill(self, role, command, *arguments, aim=None):
        """The time is counted from when the process takes its lock, and adapts so that most runs are cut short."""
        process = subprocess.Popen([sys.executable, "-m", "boxql", command, "--data", self.folder, *arguments])
        lock = self.folder / f"{role}.lock"
        while process.poll() is None and not (
            lock.exists() and str(process.pid) in lock.read_text() and (not aim or aim())
        ):
            time.sleep(0.002)
        with suppress(subprocess.TimeoutExpired):
            process.wait(self.rng.uniform(0, 0.01 if aim else self.seconds[command]))
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), f"boxql {command} did not start again unaided"
        self.seconds[command] *= 0.8 if process.returncode == 0 else 1.03
        return process.returncode == 0

    def _graph(self, name):
        """One graph's quads, after checking the rest. Taking the folder waits for a writer that outlived its server."""
        with Writer(self.folder) as writer:
            store = writer.snapshot.store
            assert len(store) == writer.triples
            assert set(store.quads_for_pattern(None, None, None, DefaultGraph())) == self.films
            return list(store.quads_for_pattern(None, None, None, _iri(name)))


def _iri(name):
    return NamedNode(f"http://example.org/{name}")
