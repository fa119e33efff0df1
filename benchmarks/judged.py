"""A public graph as the judge splits it, loaded into a data folder and trained on with default settings."""

import argparse
import gzip
import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.splits import SPLITS, Split
from boxql.model.card import current_model
from tests.server import Server

Fact = tuple[str, str, str]
RDF_FILES = {
    "aifb": "aifb_stripped.nt.gz",
    "mutag": "mutag_stripped.nt.gz",
    "museum": "*.gz",
    "nomisma": "*.gz",
    "oewn": "*.gz",
    "unesco-thesaurus": "*.gz",
}
HPO_RELEASES = ("3.1.5", "4.0.0")
HAS_CLASS = "<http://example.org/class>"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and judge/")
    parser.add_argument("--work", type=Path, default=Path("build/judged"), help="what is found here is not redone")
    return parser


def run(*command: object) -> str:
    return subprocess.run([sys.executable, *map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout


def timed_boxql(*arguments: object) -> Cost:
    began, command = time.perf_counter(), [sys.executable, "-m", "boxql", *map(str, arguments)]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    figures = time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    return Cost(*(round(figure, 2) for figure in figures))


def n_triples(facts: Iterable[Fact]) -> str:
    return "".join(f"{s} {p} {o} .\n" for s, p, o in facts)


def tsv_facts(shared: Path, graph: str, part: str) -> list[Fact]:
    """With the IRIs that the judge gives them."""
    sys.path.append(str(shared / "judge"))
    return list(importlib.import_module("prepare").read_tsv(shared / "data" / graph / f"{part}.tsv.gz"))


@dataclass
class Judged:
    """Each step leaves a file when it has ended, and is not done again."""

    shared: Path
    work: Path
    name: str
    seed: int = 0  # of the split and of training

    @property
    def split(self) -> Split:
        return SPLITS[self.name]

    @cached_property
    def tasks(self) -> Path:
        """The folder of train.nt and tasks.jsonl."""
        tasks = self.work / (f"{self.name}-seed-{self.seed}" if self.seed else self.name)
        if not (tasks / "prepared").exists():
            tasks.mkdir(parents=True, exist_ok=True)
            if self.split.classes:
                with gzip.open(*self._sources(), "rt", encoding="utf-8") as graph:
                    (tasks / "train.nt").write_text(graph.read() + n_triples(self.classes("train")), "utf-8")
            else:
                options = [*self.split.options.split(), "--seed", self.seed, "--out", tasks]
                run(self.shared / "judge/prepare.py", *self._sources(), *options)
            (tasks / "prepared").touch()
        return tasks

    @cached_property
    def loaded(self) -> Path:
        """The data folder, with or without a model."""
        if not (self.tasks / "loaded").exists():
            timed_boxql("load", self.tasks / "train.nt", "--data", self.tasks / "db")
            (self.tasks / "loaded").touch()
        return self.tasks / "db"

    @property
    def folder(self) -> Path:
        """The data folder, with a model."""
        if not (current_model(self.loaded) and (self.tasks / "training.json").exists()):
            self.train()
        return self.loaded

    @property
    def training(self) -> Cost:
        return Cost(**json.loads((self.folder.parent / "training.json").read_text()))

    def train(self) -> None:
        cost = timed_boxql("train", "--data", self.loaded, "--reset-options", "--seed", self.seed)
        (self.tasks / "training.json").write_text(json.dumps(cost._asdict()))

    def serve(self) -> Server:
        """Its model is open, so that no latency includes that."""
        server = Server(self.folder, "--no-train")
        server.query("SELECT APPROX TOP 0 * { :any :thing ?x }")
        return server

    def score(self, server: Server, suite: str, *options: object) -> dict[str, Any]:
        url = f"{server.url}/sparql"
        return dict(json.loads(run(self.shared / "judge/score.py", self.tasks, url, "--suite", suite, *options)))

    def facts(self, part: str) -> list[Fact]:
        """Of one of the graph's TSV files."""
        return tsv_facts(self.shared, self.split.graph, part)

    def classes(self, part: str) -> list[Fact]:
        """A class is given as an IRI or as a number. As a literal, an IRI keeps its last part."""

        def term(given: str) -> str:
            if self.split.classes == "literals":
                return json.dumps(given.rpartition("/")[2])
            return f"<{given}>" if "://" in given else f"<http://example.org/class/{given}>"

        with gzip.open(self.shared / "data" / self.split.graph / f"classes_{part}.tsv.gz", "rt") as lines:
            return [(f"<{entity}>", HAS_CLASS, term(given)) for entity, given in map(str.split, lines)]

    def _sources(self) -> list[object]:
        """What prepare.py is to split."""
        graph, folder = self.split.graph, self.shared / "data" / self.split.graph
        if graph == "hpo":
            first, later = files = [self.work / f"hpo-{release}.nt" for release in HPO_RELEASES]
            for release, file in zip(HPO_RELEASES, files, strict=True):
                if not file.exists():
                    run(self.shared / "judge/hpo.py", release, file)
            return [first, "--later", later]
        return [*sorted(folder.glob(RDF_FILES[graph]))] if graph in RDF_FILES else [folder]
