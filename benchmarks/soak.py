"""Keeps a server under mixed load, and shows whether its memory, disk and open files stay flat.

python -m benchmarks.soak [--minutes 10]

Clients ask exact, large and predicted queries, write in bursts that start re-embedding, and now and then run away.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

import psutil

from tests.graphs import FILMS, PEOPLE, films
from tests.server import Response, Server, eventually

SAMPLES = 20
# The median of the last third may be this much above the highest figure of the middle third.
GROWTH = 1.15
# The trainer is left out: it is a new process for each run.
ROLES = ("reader", "predictor", "writer")
# What else each may grow by. The change log reaches 16 MB before it starts again.
SLACK = {f"{role} MB": 10 for role in ("front", *ROLES)} | {"disk MB": 16, "open files": 20}


def exact(server: Server, rng: random.Random) -> Iterator[Response]:
    yield server.query(f"SELECT * {{ :film{rng.randrange(FILMS)} ?p ?o }} LIMIT {rng.randrange(99)}")


def large(server: Server, rng: random.Random) -> Iterator[Response]:
    yield server.query(f"SELECT * {{ ?a :year ?b . ?c :age ?d }} OFFSET {rng.randrange(99)}")


def predicted(server: Server, rng: random.Random) -> Iterator[Response]:
    pattern = f":film{rng.randrange(FILMS)} :director/:knows ?x"
    yield server.query(f"SELECT * {{ APPROX TOP 5 EVIDENCE ?why {{ {pattern} }} }}")


def writes(server: Server, rng: random.Random) -> Iterator[Response]:
    """A burst that leaves the graph about as large as it was."""
    update = "DELETE WHERE {{ :person{0} :knows ?o }} ; INSERT DATA {{ :person{0} :knows :person{1} }}"
    for _ in range(100):
        yield server.update(update.format(*rng.sample(range(PEOPLE), 2)))


def runaway(server: Server, rng: random.Random) -> Iterator[Response]:
    yield server.query("SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }")


# Each kind of client, and the seconds that it rests between requests. All together take under half a core.
CLIENTS = [(exact, 0.03), (exact, 0.05), (large, 2.0), (predicted, 0.2), (writes, 45.0), (runaway, 40.0)]


def keep_sending(
    server: Server, send: Callable[[Server, random.Random], Iterator[Response]], rest: float, end: Event
) -> Counter[str]:
    rng, outcomes = random.Random(rest), Counter[str]()
    while not end.wait(rest):
        for response in send(server, rng):
            right = "--timeout" in response.text if send is runaway else response.status < 300
            outcomes[send.__name__ if right else f"FAILED {send.__name__}: {response.text[:200].strip()}"] += 1
    return outcomes


def usage(server: Server) -> dict[str, float]:
    """Memory is that of a role's largest process, without the pages that it shares."""
    figures = dict.fromkeys(SLACK, 0.0)
    roles = {"front": [server.front()]} | {role: server.workers(role) for role in ROLES}
    for role, processes in roles.items():
        for process in processes:
            with suppress(psutil.Error):
                figures[f"{role} MB"] = max(figures[f"{role} MB"], process.memory_full_info().uss / 2**20)
                figures["open files"] += process.num_fds()
    sizes = {}
    with suppress(FileNotFoundError):
        for path in server.folder.rglob("*"):
            with suppress(FileNotFoundError):
                sizes[path.stat().st_ino] = path.stat().st_size
    return figures | {"disk MB": sum(sizes.values()) / 2**20}


def soak(server: Server, seconds: float) -> tuple[list[dict[str, float]], Counter[str]]:
    eventually(lambda: server.status()["model"]["state"] == "ready")
    list(predicted(server, random.Random(0)))  # A predictor that is still starting would seem to grow.
    print("| Seconds |", " | ".join(SLACK), "| Model |\n" + "|---" * (len(SLACK) + 2) + "|")
    samples, end = [], Event()
    with ThreadPoolExecutor(len(CLIENTS)) as pool:
        clients = [pool.submit(keep_sending, server, send, rest, end) for send, rest in CLIENTS]
        try:
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                samples.append(usage(server))
                figures = " | ".join(f"{value:.1f}" for value in samples[-1].values())
                model = server.status()["model"]["version"]
                print(f"| {sample * seconds / SAMPLES:.0f} | {figures} | {model} |", flush=True)
        finally:
            end.set()
    return samples, sum((client.result() for client in clients), Counter())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as directory:
        (file := Path(directory, "films.ttl")).write_text(films())
        with Server(Path(directory, "data"), file, "--writable", "--timeout", "5", "--budget", "3") as server:
            samples, outcomes = soak(server, seconds)
    third = SAMPLES // 3
    faults = [name for name in outcomes if name.startswith("FAILED")]
    for name, slack in SLACK.items():
        figures = [sample[name] for sample in samples]
        if sorted(figures[-third:])[third // 2] > GROWTH * max(figures[third:-third]) + slack:
            faults.append(f"{name} grew")
    print(f"\n{dict(outcomes)}\n{', '.join(faults) or 'No request failed, and nothing grew.'}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
