"""The files of one model: safetensors for the arrays, N-Triples for the terms, and JSON with their checksums."""

import json
import mmap
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from boxql.embed import files
from boxql.embed.boxes.model import BoxModel, Factors
from boxql.embed.graph import Graph, Ids
from boxql.embed.train.pipeline import Learned
from boxql.errors import NoModel
from boxql.model.vocabulary import Vocabulary

FORMAT = 1
MANIFEST, TERMS, SERVING, RESUMING = "model.json", "terms.nt", "serving.safetensors", "resuming.safetensors"


@dataclass(frozen=True)
class Saved:
    """What predicting needs."""

    vocabulary: Vocabulary
    learned: Learned
    factors: Factors
    links: Ids  # [n, 4] that it was trained on
    graph: Graph  # of those links
    retracted: Ids  # [n, 3] facts that were deleted, but that the boxes may remember

    @classmethod
    def read(cls, path: Path) -> Self:
        _verify(path, TERMS, SERVING)
        tensors = load_file(path / SERVING)
        return cls(
            Vocabulary.from_bytes((path / TERMS).read_bytes()),
            files.restore_learned(tensors),
            (tensors["factors.0"], tensors["factors.1"]),
            tensors["links"].numpy(),
            files.restore_arrays(Graph, tensors, "graph"),
            tensors["retracted"].numpy(),
        )

    def write(self, path: Path, probe: BoxModel, held: Ids) -> None:
        """Also writes what a later training goes on from: the held-out facts, and boxes that have not seen them."""
        arrays = {f"factors.{number}": part for number, part in enumerate(self.factors)}
        arrays |= {"links": torch.tensor(self.links), "retracted": torch.tensor(self.retracted)}
        (path / TERMS).write_bytes(self.vocabulary.to_bytes())
        try:
            save_file(files.flatten_learned(self.learned) | files.flatten(graph=self.graph) | arrays, path / SERVING)
            save_file(files.flatten(probe=probe) | {"held": torch.tensor(held)}, path / RESUMING)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        manifest = {
            "format": FORMAT,
            "crc32": {name: _checksum(path / name) for name in (TERMS, SERVING, RESUMING)},
        }
        (path / MANIFEST).write_text(json.dumps(manifest))


def read_probe(path: Path) -> tuple[BoxModel, Ids]:
    _verify(path, RESUMING)
    tensors = load_file(path / RESUMING)
    return files.restore_boxes(tensors, "probe"), tensors["held"].numpy()


def _verify(path: Path, *names: str) -> None:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise ValueError(f"it has format {manifest['format']}, and this release reads format {FORMAT}")
        for name in names:
            if _checksum(path / name) != manifest["crc32"][name]:
                raise ValueError(f"{name} has changed since it was written")
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise NoModel(f"The model {path.name} is damaged ({cause}). The RDF is safe: run `boxql train`.") from error


def _checksum(path: Path) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return zlib.crc32(content)
