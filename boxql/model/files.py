"""The files of one model: safetensors for the arrays, N-Triples for the terms, and JSON that describes them."""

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

MANIFEST, TERMS, SERVING, RESUMING = "model.json", "terms.nt", "serving.safetensors", "resuming.safetensors"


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
        manifest, tensors = _verified(path, TERMS, SERVING), load_file(path / SERVING)
        return cls(
            Vocabulary.from_bytes((path / TERMS).read_bytes()),
            files.restore_learned(tensors, box_class(manifest["model"])),
            files.restore_arrays(Contents, tensors, "contents"),
            files.restore_arrays(Graph, tensors, "graph"),
            files.restore_arrays(Text, tensors, "text") if manifest["text"] else None,
            tensors["retracted"].numpy(),
        )

    def write(self, path: Path, model: str, probe: BoxModel, held: Ids) -> None:
        """Also writes what a later training goes on from: the held-out facts, and boxes that have not seen them."""
        serving = {"contents": self.contents, "graph": self.graph, "text": self.text, "retracted": self.retracted}
        (path / TERMS).write_bytes(self.vocabulary.to_bytes())
        for name, parts in {SERVING: vars(self.learned) | serving, RESUMING: {"probe": probe, "held": held}}.items():
            try:
                save_file(files.flatten(parts), path / name)
            except SafetensorError as error:
                raise OSError(str(error)) from error
            shutil.copymode(path / TERMS, path / name)  # safetensors lets only the owner read
        checksums = {name: of_file(path / name) for name in (TERMS, SERVING, RESUMING)}
        manifest = {"model": model, **_reading(*available(self.text)), "checksums": checksums}
        (path / MANIFEST).write_text(json.dumps(manifest, indent=1))


def read_probe(path: Path) -> tuple[BoxModel, Ids]:
    manifest, tensors = _verified(path, RESUMING), load_file(path / RESUMING)
    return files.restore_boxes(box_class(manifest["model"]), tensors, "probe"), tensors["held"].numpy()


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
