"""The files of one model: safetensors for the arrays, N-Triples for the terms, and JSON that describes them.

Training writes each file as soon as it can, in the order of the functions here, and then has that memory free.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from boxql.embed import files
from boxql.embed.boxes.model import BoxModel
from boxql.embed.evidence.sources import available, feature_names
from boxql.embed.graph import Graph, Ids
from boxql.embed.learned import Learned
from boxql.embed.predict import blend
from boxql.embed.text import Text
from boxql.errors import NoModel
from boxql.model.card import FORMAT, OTHER_RELEASE
from boxql.model.contents import Contents
from boxql.model.methods import box_class
from boxql.model.vocabulary import Vocabulary
from boxql.store.checksums import of_file

MANIFEST, TERMS = "model.json", "terms.nt"
CONTENTS, SERVING, RESUMING = "contents.safetensors", "serving.safetensors", "resuming.safetensors"


@dataclass(frozen=True)
class Saved:
    """What predicting needs."""

    vocabulary: Vocabulary
    learned: Learned
    contents: Contents  # that it was trained on
    graph: Graph  # of those links
    text: Text | None  # of those tokens
    retracted: Ids  # [n, 3] facts that were deleted, but that the boxes may remember

    @classmethod
    def read(cls, path: Path) -> Self:
        manifest = _verified(path, TERMS, CONTENTS, SERVING)
        tensors = load_file(path / CONTENTS) | load_file(path / SERVING)
        return cls(
            Vocabulary.from_bytes((path / TERMS).read_bytes()),
            files.restore_learned(tensors, box_class(manifest["model"])),
            files.restore_arrays(Contents, tensors, "contents"),
            files.restore_arrays(Graph, tensors, "graph"),
            files.restore_arrays(Text, tensors, "text") if manifest["text"] else None,
            tensors["retracted"].numpy(),
        )


def write_contents(path: Path, vocabulary: Vocabulary, contents: Contents, retracted: Ids) -> None:
    (path / TERMS).write_bytes(vocabulary.to_bytes())
    _write(path / CONTENTS, contents=contents, retracted=retracted)


def write_probe(path: Path, held: Ids, probe: BoxModel) -> None:
    """What a later training goes on from: the held-out facts, and boxes that have not seen them."""
    _write(path / RESUMING, probe=probe, held=held)


def write_learned(path: Path, model: str, learned: Learned, graph: Graph, text: Text | None) -> None:
    _write(path / SERVING, **vars(learned), graph=graph, text=text)
    checksums = {name: of_file(path / name) for name in (TERMS, CONTENTS, SERVING, RESUMING)}
    manifest = {"model": model, **_reading(*available(text)), "checksums": checksums}
    (path / MANIFEST).write_text(json.dumps(manifest, indent=1))


def read_probe(path: Path) -> tuple[BoxModel, Ids]:
    manifest, tensors = _verified(path, RESUMING), load_file(path / RESUMING)
    return files.restore_boxes(box_class(manifest["model"]), tensors, "probe"), tensors["held"].numpy()


def _write(file: Path, **parts: Any) -> None:
    try:
        save_file(files.flatten(parts), file)
    except SafetensorError as error:
        raise OSError(str(error)) from error
    shutil.copymode(file.with_name(TERMS), file)  # safetensors lets only the owner read


def _reading(text: bool, meanings: bool) -> dict[str, Any]:
    """How this release reads a model. One whose features differ, even in their order, is not for it."""
    features = {"features": feature_names(text, meanings), "blend_features": [*blend.FEATURES]}
    return {"format": FORMAT, "text": text, "meanings": meanings, **features}


def _verified(path: Path, *names: str) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((path / MANIFEST).read_bytes()))
        expected = _reading(bool(manifest.get("text")), manifest.setdefault("meanings", False))
        if any(manifest.get(key) != value for key, value in expected.items()):
            raise NoModel(OTHER_RELEASE)
        for name in names:
            if of_file(path / name) != manifest["checksums"][name]:
                raise ValueError(f"{name} has changed since it was written")
        return manifest
    except PermissionError as error:
        raise NoModel(f"This user may not read the model: {error}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise NoModel(f"The model {path.name} is damaged ({cause}). The RDF is safe: run `boxql train`.") from error
