"""Times each feature over HTTP, from the command line and from Python, beside Oxigraph's own programs.

python -m benchmarks.speed TRAINED_FOLDER GRAPH.nt [--seconds 2]

The folder is copied first, and stays as it is. The Redis row needs redis-server on the PATH.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pyoxigraph

import boxql
from benchmarks import traffic
from boxql.store.snapshot import newest
from tests.server import Server, eventually, free_port, listens

BIN = Path(sys.executable).parent
NO_CACHE = "Cache-Control: no-cache"
SAMPLES, ROWS, ANCHORS = 200, 100_000, 1000


class Row(NamedTuple):
    """Seconds, or with `is_rate` requests a second."""

    what: str
    ours: float
    theirs: float | None = None
    beside: str = "oxigraph serve"
    is_rate: bool = False

    def __str__(self) -> str:
        if self.theirs is None:
            return f"| {self.what} | {self._show(self.ours)} | | | |"
        speed = self.ours / self.theirs if self.is_rate else self.theirs / self.ours
        return f"| {self.what} | {self._show(self.ours)} | {self.beside} | {self._show(self.theirs)} | {speed:.2f}x |"

    def _show(self, value: float) -> str:
        return f"{value:,.0f}/s" if self.is_rate else f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


@dataclass(frozen=True)
class Workload:
    """Queries about the graph's own links."""

    one_hop: list[str]
    two_hops: list[str]
    large: str
    anchors: list[str]
    predicate: str

    @property
    def small(self) -> list[str]:
        pairs = zip(self.one_hop, self.two_hops, strict=True)
        return [f"SELECT ?x {{ {pattern} }} LIMIT 10" for pair in pairs for pattern in pair]


def workload(folder: Path) -> Workload:
    snapshot, rng = newest(folder), random.Random(0)
    store = snapshot.store
    paths: Any = store.query(
        "SELECT DISTINCT ?s ?p ?q { { SELECT * { ?s ?p ?o FILTER(isIRI(?s) && isIRI(?o)) } LIMIT 50000 }"
        " LATERAL { SELECT ?o ?q { ?o ?q ?x FILTER isIRI(?x) } LIMIT 1 } }"
    )
    chosen = rng.choices(sorted(tuple(map(str, path)) for path in paths), k=SAMPLES)
    predicates: Any = store.query(
        "SELECT ?p { ?s ?p ?o FILTER(isIRI(?s) && isIRI(?o)) } GROUP BY ?p ORDER BY DESC(COUNT(DISTINCT ?s)) ?p LIMIT 1"
    )
    predicate = str(next(predicates)["p"])
    subjects: Any = store.query(f"SELECT DISTINCT ?s {{ ?s {predicate} ?o FILTER isIRI(?s) }} LIMIT {ANCHORS}")
    copies = " ".join(map(str, range(-(-ROWS // snapshot.triples))))
    return Workload(
        [f"{s} {p} ?x" for s, p, _ in chosen],
        [f"{s} {p} ?y . ?y {q} ?x" for s, p, q in chosen],
        f"SELECT ?s ?p ?o {{ VALUES ?copy {{ {copies} }} ?s ?p ?o }} LIMIT {ROWS}",
        [str(row["s"]) for row in subjects],
        predicate,
    )


def hinted(patterns: Iterable[str], options: str = "TOP 10") -> list[str]:
    return [f"SELECT ?x ?confidence ?why {{ APPROX {options} {{ {pattern} }} }}" for pattern in patterns]


def timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def typical(action: Callable[[str], object], texts: Sequence[str], seconds: float) -> float:
    """The median time over as many of the texts as fit, and at least three."""
    times: list[float] = []
    for text in texts:
        if len(times) < 3 or sum(times) < seconds:
            times.append(timed(action, text))
    return median(times)


def run(program: str, *arguments: object) -> None:
    subprocess.run([BIN / program, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def daemon(port: int, *command: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: listens(port))
            yield
        finally:
            process.terminate()


def post(connection: HTTPConnection, path: str, text: str, kind: str = "query", cache: str = "no-cache") -> None:
    headers = {"Content-Type": f"application/sparql-{kind}", "Cache-Control": cache}
    connection.request("POST", path, text.encode(), headers)
    response = connection.getresponse()
    body = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{response.status} for {text}: {body.decode()}")


def loading(file: Path, scratch: Path) -> Iterator[Row]:
    theirs = timed(run, "oxigraph", "load", "--location", scratch / "oxigraph", "--file", file)
    yield Row(
        "Command line: load", timed(run, "boxql", "load", file, "--data", scratch / "cli"), theirs, "oxigraph load"
    )
    with boxql.open(scratch / "python") as database:
        yield Row("Python: load", timed(database.load, file), theirs, "oxigraph load")
    run("oxigraph", "optimize", "--location", scratch / "oxigraph")


def starting(folder: Path, work: Workload, stack: ExitStack, options: list[str]) -> tuple[Server, list[Row]]:
    began = time.perf_counter()
    server = stack.enter_context(Server(folder, *options))
    rows = []
    for what, text in (("exact answer", work.small[0]), ("prediction", hinted(work.one_hop)[0])):
        assert server.query(text).status == 200
        rows.append(Row(f"HTTP: from start to the first {what}", time.perf_counter() - began))
    return server, rows


def exact(port: int, peer: int, work: Workload, seconds: float) -> Iterator[Row]:
    def rate(port: int, path: str, connections: int, *headers: str) -> float:
        requests = [traffic.request(port, path, text, *headers) for text in work.small]
        traffic.rate(port, requests, connections, seconds / 2)
        return traffic.rate(port, requests, connections, seconds)

    for connections, clients in ((1, "1 client"), (8, "8 clients")):
        theirs = rate(peer, "/query", connections)
        for what, headers in (("uncached", [NO_CACHE]), ("cached", [])):
            ours = rate(port, "/sparql", connections, *headers)
            yield Row(f"HTTP: small exact queries, {what}, {clients}", ours, theirs, is_rate=True)
    with closing(HTTPConnection("127.0.0.1", port)) as us, closing(HTTPConnection("127.0.0.1", peer)) as them:
        texts = [work.large] * 5
        theirs = typical(partial(post, them, "/query"), texts, seconds)
        for what, cache in (("uncached", "no-cache"), ("cached", "")):
            ours = typical(partial(post, us, "/sparql", cache=cache), texts, seconds)
            yield Row(f"HTTP: {ROWS:,} rows of JSON, {what}", ours, theirs)


def predicted(port: int, work: Workload, seconds: float) -> Iterator[Row]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        ask = partial(post, connection, "/sparql")
        features = {
            "one hop": (ask, hinted(work.one_hop)),
            "two hops": (ask, hinted(work.two_hops)),
            "one hop with EVIDENCE": (ask, hinted(work.one_hop, "TOP 10 EVIDENCE ?why")),
            "one hop at /approx/sparql": (partial(post, connection, "/approx/sparql"), work.small[::2]),
            "one hop at /explain": (partial(post, connection, "/explain"), hinted(work.one_hop)),
            "one hop, cached": (partial(ask, cache=""), hinted(work.one_hop[:1]) * SAMPLES),
        }
        for what, (action, texts) in features.items():
            yield Row(f"HTTP: prediction, {what}", typical(action, texts, seconds))
        singles = hinted(f"{anchor} {work.predicate} ?x" for anchor in work.anchors)
        block = f"VALUES ?s {{ {' '.join(work.anchors)} }} APPROX TOP 10 PER ?s {{ ?s {work.predicate} ?x }}"
        together = typical(ask, [f"SELECT * {{ {block} }}"] * 3, seconds)
        one_by_one = sum(timed(ask, text) for text in singles)
        yield Row(f"HTTP: {len(singles):,} anchors with PER", together, one_by_one, "one query each")


def updates(port: int, peer: int, seconds: float) -> Row:
    texts = [f"INSERT DATA {{ <urn:benchmark:{n}> <urn:benchmark:number> {n} }}" for n in range(SAMPLES)]
    with closing(HTTPConnection("127.0.0.1", port)) as us, closing(HTTPConnection("127.0.0.1", peer)) as them:
        ours = typical(partial(post, us, "/sparql", kind="update"), texts, seconds)
        theirs = typical(partial(post, them, "/update", kind="update"), texts, seconds)
    return Row("HTTP: insert one triple, synced to disk", ours, theirs, "oxigraph serve, not synced")


def from_redis(folder: Path, work: Workload, seconds: float) -> Row:
    """One server fills Redis, and the next finds each answer there."""
    port, texts = free_port(), list(dict.fromkeys(work.small))
    with daemon(port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""):
        for _ in range(2):
            options = ["--no-train", "--redis", f"redis://127.0.0.1:{port}"]
            with Server(folder, *options) as server, server.connect() as connection:
                eventually(lambda server=server: server.status()["workers"]["predictor"]["ready"])  # type: ignore[misc]
                latency = typical(partial(post, connection, "/sparql", cache=""), texts, seconds)
    return Row("HTTP: small exact query, from Redis after a restart", latency)


def over_http(folder: Path, peer_folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    peer = free_port()
    with ExitStack() as stack:
        server, rows = starting(folder, work, stack, ["--no-train", "--writable", "--timeout", "600"])
        yield from rows
        stack.enter_context(daemon(peer, BIN / "oxigraph", "serve", "-l", peer_folder, "-b", f"127.0.0.1:{peer}"))
        yield from exact(server.port, peer, work, seconds)
        yield from predicted(server.port, work, seconds)
        yield updates(server.port, peer, seconds)
    if shutil.which("redis-server"):
        yield from_redis(folder, work, seconds)


def from_the_command_line(folder: Path, peer_folder: Path, work: Workload) -> Iterator[Row]:
    ours = partial(run, "boxql", "query", "--data", folder, "--format", "json")
    theirs = partial(run, "oxigraph", "query", "--location", peer_folder, "--results-format", "json", "--query")
    for what, texts in (("small exact query", work.small), (f"{ROWS:,} rows of JSON", [work.large] * 3)):
        yield Row(f"Command line: {what}", typical(ours, texts, 0), typical(theirs, texts, 0), "oxigraph query")
    yield Row("Command line: prediction, one hop", timed(ours, hinted(work.one_hop)[0]))


def from_python(folder: Path, peer_folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    store: Any = pyoxigraph.Store.read_only(str(peer_folder))
    with boxql.open(folder) as database, warnings.catch_warnings(action="ignore"):

        def ours(text: str) -> object:
            return list(database.query(text))

        for what, texts in (("small exact query", work.small), (f"{ROWS:,} rows", [work.large] * 3)):
            theirs = typical(lambda text: [tuple(row) for row in store.query(text)], texts, seconds)
            yield Row(f"Python: {what}, as rdflib terms", typical(ours, texts, seconds), theirs, "pyoxigraph")
        yield Row("Python: prediction, one hop", typical(ours, hinted(work.one_hop), 10 + seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a data folder with a model")
    parser.add_argument("file", type=Path, help="the N-Triples file that was loaded into it")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long each row is measured")
    options = parser.parse_args()
    work, seconds = workload(options.folder), options.seconds
    print(f"{newest(options.folder).triples:,} triples. Times are medians. Above 1x, boxql is the faster.\n")
    print("| What | boxql | Beside | Theirs | Speed |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        folder, peer_folder = shutil.copytree(options.folder, scratch / "data"), scratch / "oxigraph"
        for rows in (
            loading(options.file, scratch),
            over_http(folder, peer_folder, work, seconds),
            from_the_command_line(folder, peer_folder, work),
            from_python(folder, peer_folder, work, seconds),
        ):
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    main()
