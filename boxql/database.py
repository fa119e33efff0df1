"""The Python API: a data folder to load, train and query. Graphs come in and results go out as rdflib's."""

import json
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import rdflib
from rdflib.query import Result

from boxql.answer.backup import backup
from boxql.answer.dataset import evaluation_errors
from boxql.answer.engine import Engine, EngineSettings
from boxql.answer.lists.listing import AUDIT, BOUNDS, FILTERS, SUGGEST, TOP, Listing
from boxql.answer.query import Query
from boxql.answer.status import folder_status
from boxql.answer.update import update
from boxql.embed.method import VARIANTS, Method
from boxql.errors import Notice
from boxql.model.launch import train_folder
from boxql.model.options import Progress, TrainingOptions
from boxql.rdflib_bridge import plain_text, to_result, to_source
from boxql.sources.address import locate
from boxql.sources.loading import check_construct, load_sources
from boxql.store.commit import LoadOptions
from boxql.store.export import export_file
from boxql.store.files import make_room
from boxql.store.loading import graph_name, load
from boxql.store.snapshot import Snapshot, newest
from boxql.store.writer import Writer
lazy from boxql.answer.lists.pages import Lists
lazy from boxql.model.evaluate import evaluate

File = str | os.PathLike[str]
Filter = str | Iterable[str] | None


class Database:
    """Reading works beside a server. The first write takes the folder, and holds it until `close`."""

    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        self.folder = folder.absolute()
        if not (folder / "store" / "current").exists():
            Writer(folder).close()
        self._engine = Engine(self.folder, settings)
        self._snapshot: Snapshot | None = newest(self.folder)
        self._writer: Writer | None = None
        self._lists: Lists | None = None
        self._turn = threading.RLock()

    def load(
        self,
        source: File | rdflib.Graph,
        *,
        graph: str | None = None,
        base: str | None = None,
        lenient: bool = False,
        syntax: str | None = None,
        construct: str | None = None,
        replace: bool = False,
    ) -> int:
        """Loads a file, a folder, an address, or an rdflib graph or dataset. Returns how many triples were new."""
        with self._turn:
            options = LoadOptions(graph, base, lenient, syntax, construct)
            if isinstance(source, rdflib.Graph):
                check_construct([], options)
                with self._writing().transaction() as transaction:
                    if replace:
                        make_room(transaction, graph)
                    loaded = [load(transaction, to_source(source, base), graph_name(graph), lenient=lenient)]
            else:
                loaded = list(load_sources(self._writing(), [locate(source)], options, replace=replace))
        _warn(notice for file in loaded for notice in file.notices)
        return sum(file.added for file in loaded)

    def train(
        self, *, progress: Callable[[Progress], None] = lambda _: None, reset_options: bool = False, **options: Any
    ) -> dict[str, Any]:
        """Trains a model, and returns its quality. Options are the fields of `TrainingOptions`, and are saved."""
        saved = TrainingOptions() if reset_options else TrainingOptions.read(self.folder)
        return train_folder(self.folder, saved.updated(**options), progress).quality

    def evaluate(
        self, *, model: str = "box", progress: Callable[[Progress], None] = lambda _: None, **options: Any
    ) -> dict[str, Any]:
        """What `boxql evaluate --json` prints. Options are as for `train`, but nothing is saved."""
        method = Method(model, **(variant := {name: options.pop(name) for name in VARIANTS if name in options}))
        method.heed(variant)
        report = evaluate(newest(self.folder), method, TrainingOptions.read(self.folder).updated(**options), progress)
        return dict(json.loads(json.dumps(report)))

    def query(
        self,
        text: str,
        *,
        default_graphs: Sequence[str] = (),
        named_graphs: Sequence[str] = (),
        base: str | None = None,
    ) -> Result:
        """Answers a SPARQL query, with or without APPROX."""
        with self._turn:
            answer = self._engine.query(self._newest(), Query(text, tuple(default_graphs), tuple(named_graphs), base))
            with evaluation_errors():
                result = to_result(answer.results)
        _warn(answer.notices)
        return result

    def suggest(
        self,
        *,
        top: int = TOP,
        offset: int = 0,
        min: float = BOUNDS[SUGGEST][1],
        progress: Callable[[Progress], None] = lambda _: None,
        **filters: Filter,
    ) -> Result:
        """Facts that are probably missing. The filters `predicate`, `class_`, `entity` and `group` take one or many."""
        return self._list(Listing(SUGGEST, min, top, offset, **_filters(**filters)), progress)

    def audit(
        self,
        *,
        top: int = TOP,
        offset: int = 0,
        max: float = BOUNDS[AUDIT][1],
        progress: Callable[[Progress], None] = lambda _: None,
        **filters: Filter,
    ) -> Result:
        """Stored facts that are probably wrong. The filters are those of `suggest`."""
        return self._list(Listing(AUDIT, max, top, offset, **_filters(**filters)), progress)

    def update(self, text: str, *, base: str | None = None) -> None:
        """Runs a SPARQL update, whole or not at all. It is on the disk when this returns."""
        with self._turn, self._writing().transaction() as transaction:
            notices = update(transaction, self._engine, Query(text, base=base))
        _warn(notices)

    def explain(self, text: str) -> dict[str, Any]:
        """How a query is answered, as at `/explain`."""
        with self._turn:
            return self._engine.explain(self._newest(), Query(text))

    def status(self) -> dict[str, Any]:
        return folder_status(self.folder)

    def export(self, file: File, *, format: str | None = None, graph: str | None = None) -> None:
        export_file(newest(self.folder), Path(file), format, graph)

    def backup(self, target: File) -> None:
        backup(self.folder, Path(target))

    def close(self) -> None:
        """Gives the folder free."""
        with self._turn:
            self._snapshot = self._lists = None
            if self._writer:
                self._writer.close()
                self._writer = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _list(self, listing: Listing, progress: Callable[[Progress], None]) -> Result:
        with self._turn:
            self._lists = self._lists or Lists()
            page = self._lists.page(self._engine.predictors, self._newest(), listing, progress)
        _warn(page.notices, depth=2)
        return to_result(page.solutions())

    def _newest(self) -> Snapshot:
        self._snapshot = newest(self.folder, self._snapshot)
        return self._snapshot

    def _writing(self) -> Writer:
        self._writer = self._writer or Writer(self.folder)
        return self._writer


def _filters(**given: Filter) -> dict[str, tuple[str, ...]]:
    """Python reserves `class`, so that may also be written `class_`."""
    fields = FILTERS | {"class_": FILTERS["class"]}
    if unknown := given.keys() - fields:
        raise TypeError(f"A list has no filter {min(unknown)!r}")
    return {
        fields[name]: tuple(map(plain_text, [value] if isinstance(value, str) else value))
        for name, value in given.items()
        if value is not None
    }


def _warn(notices: Iterable[str], depth: int = 1) -> None:
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=2 + depth)
