"""The state of a data folder, read without opening its store or its model."""

from pathlib import Path
from typing import Any

from boxql.model.card import current_model
from boxql.store.changes import changes_between
from boxql.store.folder import is_training
from boxql.store.snapshot import newest


def folder_status(folder: Path) -> dict[str, Any]:
    snapshot, card = newest(folder), current_model(folder)
    model = {
        "state": "ready" if card else "training" if is_training(folder) else "none",
        "version": card and card.version,
        "changes_behind": changes_between(card.store_version, snapshot.version) if card else snapshot.triples,
        "quality": card.quality if card else {},
    }
    return {"triples": snapshot.triples, "version": snapshot.version, "model": model}
