"""A public graph as the judge splits it, loaded into a data folder and trained on with default settings."""

import argparse
import importlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from boxql.answer.predictor import Predictor, Predictors
from boxql.embed.graph import Graph, Ids
from boxql.embed.train.split import Holdout
from boxql.model.card import current_model
from boxql.store.snapshot import newest
from tests.server import Server

Fact = tuple[str, str, str]
RDF_FILES = {"aifb": "aifb_stripped.nt.gz", "mutag": "mutag_stripped.nt.gz", "oewn": "oewn.nt.gz"}


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and judge/")
    parser.add_argument("--work", type=Path, default=Path("build/judged"), help="what is found here is not redone")
    return parser


def run(*command: object) -> str:
    return subprocess.run([sys.executable, *map(str, command)], check=True, stdout=subprocess.PIPE, text=True).stdout


def timed_boxql(*command: object) -> float:
    began = time.perf_counter()
    run("-m", "boxql", *command)
    return time.perf_counter() - began


def predictor_of(folder: Path) -> Predictor:
    return Predictors(folder).at(newest(folder), None)


def numbered(facts: Iterable[Fact], predictor: Predictor) -> Ids:
    """The ids of those facts whose terms the model knows."""
    entity, predicate = (
        {str(term): number for term, number in numbering.ids.items()}
        for numbering in (predictor.vocabulary.entities, predictor.vocabulary.predicates)
    )
    rows = np.array([(entity.get(s, -1), predicate.get(p, -1), entity.get(o, -1)) for s, p, o in facts])
    return rows[rows.min(1) >= 0]


@dataclass
class Judged:
    shared: Path
    work: Path
    name: str

    @cached_property
    def tasks(self) -> Path:
        """The folder of train.nt and tasks.jsonl."""
        if not (self.work / self.name / "tasks.jsonl").exists():
            run(self.shared / "judge/prepare.py", self._source, "--out", self.work / self.name)
        return self.work / self.name

    @cached_property
    def folder(self) -> Path:
        """The data folder, with a model."""
        folder = self.tasks / "db"
        if not current_model(folder):
            timed_boxql("load", self.tasks / "train.nt", "--data", folder)
            (self.tasks / "seconds.json").write_text(json.dumps(timed_boxql("train", "--data", folder)))
        return folder

    @property
    def training_seconds(self) -> float:
        return float((self.folder.parent / "seconds.json").read_text())

    def score(self, server: Server, suite: str, *options: object) -> dict[str, Any]:
        url = f"{server.url}/sparql"
        return dict(json.loads(run(self.shared / "judge/score.py", self.tasks, url, "--suite", suite, *options)))

    def facts(self, part: str) -> list[Fact]:
        """Of one of the graph's TSV files."""
        return list(self._prepare.read_tsv(self._source / f"{part}.tsv.gz"))

    def exam(self, predictor: Predictor, also_true: Iterable[Fact] = ()) -> Holdout:
        """The test facts beside the stored ones, in the ids of a model."""
        if self._source.is_dir():
            valid, test = self.facts("valid"), self.facts("test")
        else:
            valid, (_, test) = (
                [],
                self._prepare.hide_links(self._prepare.read_rdf([self._source]), 0.1, random.Random(0)),
            )
        graph, hidden = predictor.search.links.graph, numbered(test, predictor)
        true = np.concatenate([graph.facts(), numbered([*valid, *test, *also_true], predictor)])
        full, held = (Graph.of(facts, graph.entities, graph.relations // 2) for facts in (true, hidden))
        return Holdout(full, graph, held, hidden, len(hidden) / len(true))

    @property
    def _source(self) -> Path:
        return self.shared / "data" / self.name / RDF_FILES.get(self.name, "")

    @cached_property
    def _prepare(self) -> ModuleType:
        sys.path.append(str(self.shared / "judge"))
        return importlib.import_module("prepare")
