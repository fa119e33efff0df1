"""A copy of a data folder, made beside a running writer and trainer."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path

from boxql.errors import InvalidInput
from boxql.model.card import current_model
from boxql.model.options import TrainingOptions
from boxql.store.export import copy_durably, copy_snapshot
from boxql.store.folder import check, create, disk_errors, sync
from boxql.store.snapshot import newest


def backup(folder: Path, target: Path) -> None:
    """Copies the store, the model and the training options. `target` appears only once it is whole."""
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    with disk_errors(target):
        check(folder)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InvalidInput(f"{target} already exists. Name a new folder for the backup.")
        try:
            create(draft)
            TrainingOptions.read(folder).save(draft)
            # The model goes first, so that it is never newer than the store. A lost one must not cost the RDF its copy.
            if (card := current_model(folder)) and card.path.is_dir():
                copy = replace(card, path=draft / card.path.relative_to(folder))
                copy_durably(card.path, copy.path)
                copy.save()
            copy_snapshot(newest(folder), draft)
            draft.replace(target)
            sync(target.parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
