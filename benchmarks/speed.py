"""Times each feature over HTTP, from the command line and from Python, beside Oxigraph's own programs.

python -m benchmarks.speed TRAINED_FOLDER... [--seconds 1]

It prints one Markdown table for each folder, about its default graph. A folder is copied first, and stays as it is.
redis-server must be on the PATH.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import pyoxigraph

import boxql
from benchmarks import traffic
from boxql.store.export import export_file
from boxql.store.snapshot import newest
from boxql.store.verdicts import REJECTED
from tests.server import Server, eventually, free_port, listens

BIN = Path(sys.executable).parent
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"
NO_CACHE = "Cache-Control: no-cache"
N_TRIPLES = "application/n-triples"
SAMPLES, ROWS, ANCHORS = 200, 100_000, 1000
HEADING = "| What | boxql | Beside | Theirs | Speed |\n|---|--:|---|--:|--:|"
LARGE = f"{ROWS:,} rows of JSON"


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
        ratio = f"{speed:.2g}x" if speed < 10 else f"{speed:,.0f}x"
        return f"| {self.what} | {self._show(self.ours)} | {self.beside} | {self._show(self.theirs)} | {ratio} |"

    def _show(self, value: float) -> str:
        if self.is_rate:
            return f"{value:,.0f}/s"
        return f"{value:.3g} s" if round(value, 3) >= 1 else f"{1000 * value:.3g} ms"


@dataclass(frozen=True)
class Workload:
    """Queries about the graph's own links."""

    one_hop: list[str]
    two_hops: list[str]
    unanswered: list[str]
    large: str
    anchors: list[str]
    predicate: str

    @property
    def small(self) -> list[str]:
        pairs = zip(self.one_hop, self.two_hops, strict=True)
        return [f"SELECT ?x {{ {pattern} }} LIMIT 10" for pair in pairs for pattern in pair]

    @property
    def per_anchor(self) -> str:
        anchors = " ".join(self.anchors)
        return f"SELECT * {{ VALUES ?s {{ {anchors} }} APPROX TOP 10 PER ?s {{ ?s {self.predicate} ?x }} }}"

    @property
    def negations(self) -> list[str]:
        return hinted(
            f"{kept} FILTER NOT EXISTS {{ APPROX {{ {denied} }} }}" for kept, denied in pairwise(self.one_hop)
        )

    @property
    def made_up_facts(self) -> list[str]:
        return [f"{subject} {self.predicate} {other} ." for subject, other in pairwise(self.anchors[:SAMPLES])]

    @property
    def rejections(self) -> list[str]:
        return [f"INSERT DATA {{ GRAPH {REJECTED} {{ {fact} }} }}" for fact in self.made_up_facts]


class Door(NamedTuple):
    """One way to use boxql. `listing` takes `suggest` or `audit`."""

    name: str
    query: Callable[[str], object]
    listing: Callable[[str], object]
    update: Callable[[str], object]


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
    crossed = (f"{{ {s} {p} ?x }}" for (s, _, _), (_, p, _) in pairwise(chosen))
    return Workload(
        [f"{s} {p} ?x" for s, p, _ in chosen],
        [f"{s} {p} ?y . ?y {q} ?x" for s, p, q in chosen],
        [f"SELECT ?x {pattern} LIMIT 10" for pattern in crossed if not store.query(f"ASK {pattern}")],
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


def times(action: Callable[[str], object], texts: Sequence[str], seconds: float) -> list[float]:
    """For as many of the texts as fit. To make it three, it takes up to five times as long."""
    taken: list[float] = []
    for text in texts:
        if sum(taken) < seconds * (5 if len(taken) < 3 else 1):
            taken.append(timed(action, text))
    return taken


def typical(action: Callable[[str], object], texts: Sequence[str], seconds: float) -> float:
    return median(times(action, texts, seconds))


def inserts(name: str) -> list[str]:
    return [f"INSERT DATA {{ <urn:benchmark:{name}:{n}> <urn:benchmark:number> {n} }}" for n in range(SAMPLES)]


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


@contextmanager
def oxigraph_server(folder: Path) -> Iterator[int]:
    """Gives its port."""
    with daemon(port := free_port(), BIN / "oxigraph", "serve", "-l", folder, "-b", f"127.0.0.1:{port}"):
        yield port


def send(connection: HTTPConnection, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> str | None:
    """Reads the whole reply, and returns its BoxQL-Cache."""
    connection.request(method, path, body, headers)
    response = connection.getresponse()
    reply = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{response.status} for {method} {path}: {reply.decode()}")
    return response.headers["BoxQL-Cache"]


def post(connection: HTTPConnection, path: str, text: str, kind: str = "query", cache: str = "no-cache") -> str | None:
    headers = {"Content-Type": f"application/sparql-{kind}", "Cache-Control": cache}
    return send(connection, "POST", path, text.encode(), headers)


def get(connection: HTTPConnection, path: str) -> None:
    """Asks again for as long as a list is being made."""
    while True:
        connection.request("GET", path)
        response = connection.getresponse()
        reply = response.read()
        if response.status == 200:
            return
        if "Retry-After" not in response.headers:
            raise RuntimeError(f"{response.status} for {path}: {reply.decode()}")
        time.sleep(0.05)


def from_cache(connection: HTTPConnection, text: str) -> None:
    if post(connection, "/sparql", text, cache="") != "hit":
        raise RuntimeError(f"Not in the cache: {text}")


def loading(file: Path, scratch: Path) -> Iterator[Row]:
    theirs = timed(run, "oxigraph", "load", "--location", scratch / "oxigraph", "--file", file)
    ours = timed(run, "boxql", "load", file, "--data", scratch / "cli")
    yield Row("Command line: load", ours, theirs, "oxigraph load")
    with boxql.open(scratch / "python") as database:
        yield Row("Python: load", timed(database.load, file), theirs, "oxigraph load")
    run("oxigraph", "optimize", "--location", scratch / "oxigraph")


def rates(port: int, peer: int, name: str, texts: Sequence[str], seconds: float) -> Iterator[Row]:
    def rate(port: int, path: str, connections: int, *headers: str) -> float:
        requests = [traffic.request(port, path, text, *headers) for text in texts]
        traffic.rate(port, requests, connections, seconds / 2)
        return traffic.rate(port, requests, connections, seconds)

    for connections, clients in ((1, "1 client"), (8, "8 clients")):
        theirs = rate(peer, "/query", connections)
        for what, headers in (("uncached", [NO_CACHE]), ("cached", [])):
            ours = rate(port, "/sparql", connections, *headers)
            yield Row(f"HTTP: {name}, {what}, {clients}", ours, theirs, is_rate=True)


def exact(us: HTTPConnection, them: HTTPConnection, work: Workload, seconds: float) -> Iterator[Row]:
    for what, texts in (("small exact query from http.client", work.small), (LARGE, [work.large] * 5)):
        theirs = typical(partial(post, them, "/query"), texts, seconds)
        yield Row(f"HTTP: {what}, uncached", typical(partial(post, us, "/sparql"), texts, seconds), theirs)
        for text in set(texts):
            post(us, "/sparql", text, cache="")
        yield Row(f"HTTP: {what}, cached", typical(partial(from_cache, us), texts, seconds), theirs)
    yield Row("HTTP: /status", typical(partial(get, us), ["/status"] * SAMPLES, seconds))


def predicted(us: HTTPConnection, work: Workload, seconds: float) -> Iterator[Row]:
    ask, repeated = partial(post, us, "/sparql"), hinted(work.one_hop)[0]
    ask(repeated, cache="")
    features = {
        "one hop": (ask, hinted(work.one_hop)),
        "two hops": (ask, hinted(work.two_hops)),
        "one hop with EVIDENCE": (ask, hinted(work.one_hop, "TOP 10 EVIDENCE ?why")),
        "one hop at /approx/sparql": (partial(post, us, "/approx/sparql"), work.small[::2]),
        "one hop at /explain": (partial(post, us, "/explain"), hinted(work.one_hop)),
        "one hop, cached": (partial(from_cache, us), [repeated] * SAMPLES),
    }
    for what, (action, texts) in features.items():
        yield Row(f"HTTP: prediction, {what}", typical(action, texts, seconds))
    singles = times(ask, hinted(f"{anchor} {work.predicate} ?x" for anchor in work.anchors), 3 * seconds)
    beside = "one query each" + (f", scaled up from {len(singles):,}" if len(singles) < len(work.anchors) else "")
    together = typical(ask, [work.per_anchor] * 3, seconds)
    yield Row(f"HTTP: {len(work.anchors):,} anchors with PER", together, mean(singles) * len(work.anchors), beside)


def features(door: Door, work: Workload, seconds: float, *, surveys: bool = True) -> Iterator[Row]:
    """With `surveys`, the lists are yet to be made. Writes are not counted in the answers that follow them."""
    yield Row(f"{door.name}: prediction with a predicted negation", typical(door.query, work.negations, seconds))
    for name in ("suggest", "audit"):
        if surveys:
            yield Row(f"{door.name}: {name}, the first time", timed(door.listing, name))
        yield Row(f"{door.name}: {name}, again", typical(door.listing, [name] * 5, seconds))
    pages, placements = [], []
    for number in random.Random(door.name).sample(range(len(work.rejections)), 3):
        anchor, new = work.anchors[number], f"<urn:uuid:{uuid.uuid4()}>"
        door.update(work.rejections[number])
        pages.append(timed(door.listing, "suggest"))
        literals = f'{{ {anchor} ?p ?o FILTER isLiteral(?o) }} UNION {{ VALUES (?p ?o) {{ ({LABEL} "new") }} }}'
        door.update(f"INSERT {{ {new} ?p ?o }} WHERE {{ {literals} }}")
        placements.append(timed(door.query, *hinted([f"{new} {work.predicate} ?x"])))
    yield Row(f"{door.name}: suggest after a verdict", median(pages))
    yield Row(f"{door.name}: prediction for a new entity with only literals", median(placements))


def review(us: HTTPConnection, folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    """Beside a server, a command reads through it, and only the server may write."""

    def command(*arguments: str) -> None:
        run("boxql", *arguments, "--data", folder)

    def accept(fact: str) -> None:
        send(us, "POST", "/verdicts/accept", fact.encode(), {"Content-Type": N_TRIPLES})

    def update(text: str) -> None:
        us.close()  # It may have idled while commands ran.
        post(us, "/sparql", text, kind="update")

    yield from features(
        Door("HTTP", partial(post, us, "/sparql"), lambda name: get(us, f"/{name}"), update), work, seconds
    )
    door = Door("Command line beside the server", partial(command, "query"), command, update)
    yield from features(door, work, seconds, surveys=False)
    yield Row(f"{door.name}: {len(work.anchors):,} anchors with PER", timed(door.query, work.per_anchor))
    us.close()
    yield Row("HTTP: record a verdict", typical(accept, work.made_up_facts, seconds))
    yield Row("HTTP: /patch", typical(partial(get, us), ["/patch"] * 5, seconds))
    yield Row(f"{door.name}: patch", timed(command, "patch"))


def writes(us: HTTPConnection, them: HTTPConnection, file: Path, seconds: float) -> Iterator[Row]:
    ours = typical(partial(post, us, "/sparql", kind="update"), inserts("http"), seconds)
    theirs = typical(partial(post, them, "/update", kind="update"), inserts("http"), seconds)
    yield Row("HTTP: insert one triple, synced to disk", ours, theirs, "oxigraph serve, not synced")
    for what, request in {
        "download the graph": ("GET", "/store?default", None, {"Accept": N_TRIPLES}),
        "upload the graph": ("POST", "/store?graph=urn:benchmark", file.read_bytes(), {"Content-Type": N_TRIPLES}),
    }.items():
        yield Row(f"HTTP: {what}", timed(send, us, *request), timed(send, them, *request))


def over_http(folder: Path, peer_folder: Path, file: Path, work: Workload, seconds: float) -> Iterator[Row]:
    began = time.perf_counter()
    with Server(folder, "--no-train", "--writable", "--timeout", "600") as server, server.connect() as us:
        for what, text in (("exact answer", work.small[0]), ("prediction", hinted(work.one_hop)[0])):
            post(us, "/sparql", text)
            yield Row(f"HTTP: from start to the first {what}", time.perf_counter() - began)
        with oxigraph_server(peer_folder) as peer:
            us.close()  # Each part connects anew, since servers drop a connection that idles.
            yield from rates(server.port, peer, "small exact queries", work.small, seconds)
            with closing(HTTPConnection("127.0.0.1", peer)) as them:
                yield from exact(us, them, work, seconds)
                them.close()
                yield from predicted(us, work, seconds)
                yield from review(us, folder, work, seconds)
                yield from writes(us, them, file, seconds)


def fallback_and_redis(folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    """One server fills Redis, and the next finds each answer there."""
    port, texts = free_port(), list(dict.fromkeys(work.small))
    options = ["--no-train", "--fallback", "--redis", f"redis://127.0.0.1:{port}"]
    with daemon(port, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""):
        with Server(folder, *options) as server, server.connect() as us:
            ask = partial(post, us, "/sparql")
            ask(hinted(work.one_hop)[0])
            yield Row("HTTP: prediction, one hop by --fallback", typical(ask, work.unanswered, seconds))
            for text in texts:
                ask(text, cache="")
        with Server(folder, *options) as server, server.connect() as us:
            post(us, "/sparql", hinted(work.one_hop)[0])
            latency = typical(partial(from_cache, us), texts, seconds)
    yield Row("HTTP: small exact query, from Redis after a restart", latency)


def from_the_command_line(folder: Path, peer_folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    ours = partial(run, "boxql", "query", "--data", folder, "--format", "json")
    theirs = partial(run, "oxigraph", "query", "--location", peer_folder, "--results-format", "json", "--query")
    for what, texts in (("small exact query", work.small[:5]), (LARGE, [work.large])):
        both = typical(ours, texts, seconds), typical(theirs, texts, seconds)
        yield Row(f"Command line: {what}", *both, "oxigraph query")
    yield Row("Command line: prediction, one hop", timed(ours, hinted(work.one_hop)[0]))
    ours = partial(run, "boxql", "update", "--data", folder)
    theirs = partial(run, "oxigraph", "update", "--location", peer_folder, "--update")
    texts = inserts("command")[:5]
    both = typical(ours, texts, seconds), typical(theirs, texts, seconds)
    yield Row("Command line: insert one triple", *both, "oxigraph update")
    yield Row("Command line: record a verdict", timed(ours, work.rejections[0]))
    both = (
        timed(run, "boxql", "export", "--data", folder, folder.parent / "ours.nq"),
        timed(run, "oxigraph", "dump", "--location", peer_folder, "--file", folder.parent / "theirs.nq"),
    )
    yield Row("Command line: export", *both, "oxigraph dump")
    yield Row("Command line: status", timed(run, "boxql", "status", "--data", folder))
    yield Row("Command line: backup", timed(run, "boxql", "backup", "--data", folder, folder.parent / "backup"))


def from_python(folder: Path, peer_folder: Path, work: Workload, seconds: float) -> Iterator[Row]:
    store: Any = pyoxigraph.Store(peer_folder)
    with boxql.open(folder) as database, warnings.catch_warnings(action="ignore"):

        def ours(text: str) -> object:
            return list(database.query(text))

        for what, texts in (("small exact query", work.small), (f"{ROWS:,} rows", [work.large])):
            theirs = typical(lambda text: [tuple(row) for row in store.query(text)], texts, seconds)
            yield Row(f"Python: {what}, as rdflib terms", typical(ours, texts, seconds), theirs, "pyoxigraph")
        ours(hinted(work.two_hops)[0])
        yield Row("Python: prediction, one hop", typical(ours, hinted(work.one_hop), seconds))
        yield Row(f"Python: {len(work.anchors):,} anchors with PER", timed(ours, work.per_anchor))
        yield from features(
            Door("Python", ours, lambda name: getattr(database, name)(), database.update), work, seconds
        )
        yield Row("Python: record a verdict", typical(database.update, work.rejections, seconds))
        both = (typical(update, inserts("python"), seconds) for update in (database.update, store.update))
        yield Row("Python: insert one triple, synced to disk", next(both), next(both), "pyoxigraph, not synced")


def measure(original: Path, scratch: Path, seconds: float) -> Iterator[Row]:
    """Each part writes, so each has its own copy of both stores."""
    work, file = workload(original), scratch / "graph.nt"
    export_file(newest(original), file, graph="default")
    yield from loading(file, scratch)

    def copies(name: str) -> tuple[Path, Path]:
        return shutil.copytree(original, scratch / name / "data"), shutil.copytree(peer, scratch / name / "peer")

    peer = scratch / "oxigraph"
    yield from over_http(*copies("http"), file, work, seconds)
    yield from fallback_and_redis(copies("redis")[0], work, seconds)
    yield from from_the_command_line(*copies("command"), work, seconds)
    yield from from_python(*copies("library"), work, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+", help="data folders with a model")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long each row is measured")
    options = parser.parse_args()
    for folder in options.folders:
        print(f"\n{newest(folder).triples:,} triples. Repeated times are medians. Above 1x, boxql is the faster.\n")
        print(HEADING)
        with tempfile.TemporaryDirectory() as scratch:
            for row in measure(folder, Path(scratch), options.seconds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
