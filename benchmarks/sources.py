"""Copying and refreshing a real store, beside that store's own dump and `boxql load`.

python -m benchmarks.sources virtuoso ../shared/data/oewn/oewn.nt.gz
python -m benchmarks.sources oxigraph ../shared/data/oewn/oewn.nt.gz
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from boxql.store.changes import changes_between
from boxql.store.snapshot import newest
from tests.needs import program
from tests.sources import stores

GRAPH = "urn:benchmark"
# Debian's setting.
ROW_LIMIT = 10_000
# Virtuoso has no command for a dump. Its manual has users write a loop over the quads, as this is.
VIRTUOSO_DUMP = f"""
CREATE PROCEDURE dump_graph (IN name VARCHAR) {{
  DECLARE state, text ANY;
  state := vector(0, 0, 0);
  text := string_output();
  FOR (SPARQL DEFINE input:storage "" SELECT ?s ?p ?o {{ GRAPH <{GRAPH}> {{ ?s ?p ?o }} }}) DO {{
    http_nt_triple(state, "s", "p", "o", text);
    IF (length(text) > 4000000) {{ string_to_file(name, text, -1); text := string_output(); }}
  }}
  string_to_file(name, text, -1);
}};
"""
# What `boxql serve URL` does before it listens, and at each refresh.
REFRESH = """
import sys, pathlib
from boxql.sources.address import locate
from boxql.sources.refresh import Sources
from boxql.store.writer import Writer
with Writer(pathlib.Path(sys.argv[1])) as writer:
    list(Sources([locate(sys.argv[2])]).follow(writer))
"""


def run(*command):
    """Its processor seconds and its peak megabytes."""
    _, status, usage = os.wait4(subprocess.Popen(list(map(str, command))).pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def boxql(*arguments):
    return run(sys.executable, "-m", "boxql", *arguments)


@contextmanager
def virtuoso(folder, triples):
    with stores.virtuoso(folder, ROW_LIMIT, buffers=60_000) as server:
        server.sql(f"ld_add('{triples}', '{GRAPH}');\nrdf_loader_run();\ncheckpoint;\n{VIRTUOSO_DUMP}")
        yield server, lambda target: server.sql(f"dump_graph('{target}');") or (0, 0)


@contextmanager
def oxigraph(folder, triples):
    place = ["--location", folder / "oxigraph"]
    run(program("oxigraph"), "load", *place, "--file", triples, "--graph", GRAPH)
    with stores.oxigraph(folder, *place) as server:
        yield server, lambda target: run(program("oxigraph"), "dump", *place, "--file", target, "--graph", GRAPH)


def measure(name, server, step):
    def store_seconds():
        return sum(psutil.Process(server.process.pid).cpu_times()[:2])

    began, before = time.monotonic(), store_seconds()
    seconds, megabytes = step()
    wall, theirs = time.monotonic() - began, store_seconds() - before
    print(f"| {name} | {wall:.1f} | {seconds:.1f} | {theirs:.1f} | {megabytes:,.0f} |", flush=True)
    return wall, seconds + theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=["virtuoso", "oxigraph"])
    parser.add_argument("file", type=Path, help="N-Triples, compressed with gzip")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with gzip.open(arguments.file) as packed, (folder / "input.nt").open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        with globals()[arguments.store](folder, folder / "input.nt") as (server, dump):
            print("| Step | Seconds | Processor seconds | Those of the server | Peak MB |\n|---|---|---|---|---|")
            dumped = measure("The store's dump", server, lambda: dump(folder / "dump.nt"))
            place = ["--graph", GRAPH, "--data", folder / "loaded"]
            loaded = measure("Load", server, lambda: boxql("load", folder / "dump.nt", *place))
            copied = measure("Copy", server, lambda: boxql("load", server.url, "--data", folder / "copy"))
            before = newest(folder / "copy").commit
            assert before.triples == newest(folder / "loaded").triples
            added = " ".join(f"<urn:new:{n}> <urn:p> {n} ." for n in range(5))
            with (folder / "input.nt").open() as lines:
                removed = "".join(next(lines) for _ in range(5))
            server.update(f"INSERT DATA {{ GRAPH <{GRAPH}> {{ {added} }} }}")
            server.update(f"DELETE DATA {{ GRAPH <{GRAPH}> {{ {removed} }} }}")
            fresh = measure("Refresh", server, lambda: run(sys.executable, "-c", REFRESH, folder / "copy", server.url))
        changes = changes_between(before.version, newest(folder / "copy").version)
        print(f"\n{before.triples:,} triples. The refresh made {changes} changes, which a model would be behind.")
        for name, cost in (("Copy", copied), ("Refresh", fresh)):
            wall, processor = (cost[n] / (dumped[n] + loaded[n]) for n in range(2))
            print(f"{name}: {wall:.2f} times dump and load in seconds, and {processor:.2f} times in processor seconds.")


if __name__ == "__main__":
    main()
