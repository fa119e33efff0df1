"""A copy of a data folder, made beside a running writer and trainer."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path

from boxql.errors import InvalidInput
from boxql.model.card import current_model
from boxql.model.options import TrainingOptions
from boxql.store.export import copy_durably, copy_snapshot
from boxql.store.folder import check, create, disk_errors, is_empty, sync
from boxql.store.snapshot import newest


def backup(folder: Path, target: Path) -> None:
    """Copies the store, the model and the training options. `target` is a data folder only once it is whole.

    The copy is made inside `target`, since a mounted folder cannot be replaced, and its parent may not be writable.
    """
    draft, is_new = target / f".backup-{secrets.token_hex(4)}", not target.exists()
    with disk_errors(target):
        check(folder)
        if not is_new and not (target.is_dir() and is_empty(target)):
            raise InvalidInput(f"{target} already exists. Name a new or empty folder for the backup.")
        target.mkdir(folder.stat().st_mode & 0o777 | 0o700, parents=True, exist_ok=True)
        try:
            create(draft)
            TrainingOptions.read(folder).save(draft)
            # The model goes first, so that it is never newer than the store. A lost one must not cost the RDF its copy.
            if (card := current_model(folder)) and card.path.is_dir():
                copy = replace(card, path=draft / card.path.relative_to(folder))
                copy_durably(card.path, copy.path)
                copy.save()
            copy_snapshot(newest(folder), draft)
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == "format"):
                entry.rename(target / entry.name)
                sync(target)
            if is_new:
                sync(target.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if is_new and is_empty(target):
                target.rmdir()
