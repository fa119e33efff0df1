"""What is known about one state of the store, beside its triples."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from boxql.store.folder import sync

RECORD = "commit.json"


@dataclass(frozen=True)
class LoadOptions:
    """`graph` takes the triples that name no graph. `syntax` is an extension or a media type."""

    graph: str | None = None
    base: str | None = None
    lenient: bool = False
    syntax: str | None = None
    construct: str | None = None  # A query that chooses what is copied from an endpoint.


@dataclass(frozen=True)
class LoadedFile:
    """One that holds `only_verdicts` is no part of the data, and so never stands in the way of a rebuild."""

    sha256: str
    options: LoadOptions
    only_verdicts: bool = False


@dataclass(frozen=True)
class Commit:
    """`edited` says that the store is no longer just its `files`, so it cannot be rebuilt from them.

    `reduced` says that it may lack some of their triples. `wide` has the predicates, in N-Triples, that have had a
    number which Oxigraph cannot hold. The format `boxql 1` has neither of those, nor `checksums`.
    """

    version: str
    triples: int = 0
    log_size: int = 0
    prefixes: dict[str, str] = field(default_factory=dict)
    files: dict[str, LoadedFile] = field(default_factory=dict)
    edited: bool = False
    reduced: bool = False
    wide: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, snapshot: Path) -> Self:
        fields = json.loads((snapshot / RECORD).read_bytes())
        fields.setdefault("reduced", fields["edited"])
        files = {key: file | {"options": LoadOptions(**file["options"])} for key, file in fields.pop("files").items()}
        return cls(**fields, files={key: LoadedFile(**file) for key, file in files.items()})

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    def write(self, snapshot: Path) -> None:
        (snapshot / RECORD).write_text(self.to_json())
        sync(snapshot / RECORD)
