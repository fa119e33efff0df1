"""Loading, writing and exporting, side by side with another checkout: `python -m benchmarks.writes PATH [FILE...]`.

The two take turns, and the best of the rounds counts. CPU time is given too, since it is steadier on a busy machine.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
TRIPLES = 200_000
XSD = "http://www.w3.org/2001/XMLSchema#"

# Runs in each checkout, so it uses only the documented Python interface.
TIMED = """
import json, sys, tempfile, time
import boxql

def timed(work):
    start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start[0], time.process_time() - start[1]

def each(update, count):
    return lambda: [db.update(update % {"n": n}) for n in range(count)]

times = {}
for name, file in json.loads(sys.argv[1]).items():
    with tempfile.TemporaryDirectory() as folder, boxql.open(folder) as db:
        db.update("")
        times[f"load {name}"] = timed(lambda: db.load(file))
        if name == "mixed":
            times["export mixed"] = timed(lambda: db.export(f"{folder}/out.nq"))
            times["50 inserts of a link"] = timed(each("INSERT DATA { <a:s> <a:p> <a:o%(n)d> }", 50))
            times["50 inserts of 1.50"] = timed(each("INSERT DATA { <a:s> <a:q> %(n)d.50 }", 50))
            times["50 deletes"] = timed(each("DELETE WHERE { <http://e/s%(n)d> ?p ?o }", 50))
            many = "".join(f"<a:s{n}> <a:r> <a:o{n}>, {n} . " for n in range(5000))
            times["one insert of 10,000"] = timed(lambda: db.update(f"INSERT DATA {{ {many} }}"))
            rename = "DELETE { ?s <a:r> ?o } INSERT { ?s <a:t> ?o } WHERE { ?s <a:r> ?o }"
            times["one rename of 10,000"] = timed(lambda: db.update(rename))
print(json.dumps(times))
"""


def generate(folder: Path) -> dict[str, str]:
    """In `mixed`, a fifth of the triples has a number that is not in canonical form, and a fifth a date."""
    links = [lambda n: f"<http://e/s{n * 7 % 9973}>", lambda n: f'"Name {n}"@en', lambda n: f"<http://e/c{n % 97}>"]
    typed = [lambda n: f'"{n}"^^<{XSD}int>', lambda n: f'"{1900 + n % 127}-01-{n % 28 + 1:02}"^^<{XSD}date>']
    files = {}
    for name, objects in {"links and labels": links, "mixed": links + typed}.items():
        kinds = len(objects)
        lines = (
            f"<http://e/s{n // kinds}> <http://e/p{n % kinds}> {objects[n % kinds](n)} .\n" for n in range(TRIPLES)
        )
        (file := folder / f"{name}.nt").write_text("".join(lines))
        files[name] = str(file)
    return files


def measure(checkout: Path, files: dict[str, str]) -> dict[str, list[float]]:
    command, environment = (
        [sys.executable, "-W", "ignore", "-c", TIMED, json.dumps(files)],
        {"PYTHONPATH": str(checkout)},
    )
    return json.loads(subprocess.check_output(command, cwd=checkout, env=os.environ | environment))


def main(other: str, *named: str) -> None:
    checkouts = [Path(__file__).parents[1], Path(other).resolve()]
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(name).name: os.path.abspath(name) for name in named} or generate(Path(folder))
        rounds = [[measure(checkout, files) for checkout in checkouts] for _ in range(ROUNDS)]
    print("| Work | Seconds | The other's | Ratio | Ratio of CPU time |\n|---|---|---|---|---|")
    for work in rounds[0][0]:
        wall, cpu = ([min(each[side][work][kind] for each in rounds) for side in (0, 1)] for kind in (0, 1))
        print(f"| {work} | {wall[0]:.2f} | {wall[1]:.2f} | {wall[0] / wall[1]:.2f} | {cpu[0] / cpu[1]:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
