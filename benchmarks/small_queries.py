"""Small exact queries, uncached, from 8 clients, beside `oxigraph serve`.

python -m benchmarks.small_queries FILE [--seconds 2] [--rounds 3]

The two servers take turns, and the first round only starts the readers. Processor time for each request is printed too,
since a busy machine changes it less.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from benchmarks import traffic
from benchmarks.speed import NO_CACHE, oxigraph_server, run, workload
from boxql.endpoint.backend import INDEXED_AHEAD
from tests.server import Server, eventually

CLIENTS = 8


def measure(port: int, path: str, texts: list[str], process: psutil.Process, seconds: float) -> tuple[float, float]:
    """Requests a second, and microseconds of processor time for each in a process and its children."""

    def spent() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True)))

    requests = [traffic.request(port, path, text, NO_CACHE) for text in texts]
    before, began = spent(), time.perf_counter()
    rate = traffic.rate(port, requests, CLIENTS, seconds)
    answered = rate * (time.perf_counter() - began)
    return rate, 1e6 * (spent() - before) / answered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "boxql"), Path(scratch, "oxigraph")
        run("boxql", "load", given.file, "--data", ours)
        run("oxigraph", "load", "--location", theirs, "--file", given.file)
        run("oxigraph", "optimize", "--location", theirs)
        texts = workload(ours).small
        with oxigraph_server(theirs) as peer, Server(ours, "--no-train") as server:
            if server.status()["triples"] >= INDEXED_AHEAD:  # Making the index of names would take a core.
                eventually(lambda: server.status()["workers"]["indexer"]["ready"])
            (oxigraph,) = (child for child in psutil.Process().children() if child.name() == "oxigraph")
            servers = {
                "boxql": (server.port, "/sparql", texts, psutil.Process(server.process.pid)),
                "oxigraph serve": (peer, "/query", texts, oxigraph),
            }
            rounds = [[measure(*each, given.seconds) for each in servers.values()] for _ in range(given.rounds + 1)]
    medians = [[*map(median, zip(*results, strict=True))] for results in zip(*rounds[1:], strict=True)]
    for name, (rate, cost) in zip(servers, medians, strict=True):
        print(f"{name}: {rate:,.0f} requests a second, {cost:.0f} µs of processor time each")
    (our_rate, our_cost), (their_rate, their_cost) = medians
    print(f"{our_rate / their_rate:.2f}x by the clock, {their_cost / our_cost:.2f}x by processor time")


if __name__ == "__main__":
    main()
