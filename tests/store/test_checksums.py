import io
import os
import shutil

import pytest
from pyoxigraph import RdfFormat

from boxql.answer.backup import backup
from boxql.errors import FolderError
from boxql.store.export import export
from boxql.store.loading import load
from boxql.store.snapshot import newest
from boxql.store.source import Source
from boxql.store.writer import Writer


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


def cut_short(path):
    os.truncate(path, path.stat().st_size - 20)


def add(writer, turtle):
    with writer.transaction() as transaction:
        load(transaction, Source.from_bytes(turtle, RdfFormat.TURTLE))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Writer(tmp_path_factory.mktemp("original")) as writer:
        add(writer, b"<urn:s> <urn:p> 01, 2 .")
    return writer.folder


@pytest.mark.parametrize("pattern", ["*.sst", "MANIFEST*", "*.table"])
@pytest.mark.parametrize("damage", [flip_a_byte, cut_short, os.unlink])
def test_a_damaged_file_is_named_and_neither_read_nor_copied(original, tmp_path, pattern, damage):
    folder = shutil.copytree(original, tmp_path / "data")
    damage(file := next(newest(folder).path.glob(pattern)))
    for use in (
        lambda: newest(folder).store,
        lambda: export(newest(folder), io.BytesIO(), RdfFormat.N_QUADS),
        lambda: backup(folder, tmp_path / "copy"),
    ):
        with pytest.raises(FolderError, match=rf"is damaged \({file.name} "):
            use()
    assert list(tmp_path.iterdir()) == [folder]


def test_a_later_commit_does_not_take_damage_for_content(original, tmp_path):
    with Writer(shutil.copytree(original, tmp_path / "data")) as writer:
        add(writer, b"<urn:s> <urn:p> 3 .")
        flip_a_byte(next(writer.snapshot.path.glob("*.table")))
        add(writer, b"<urn:s> <urn:p> <urn:o> .")
    with pytest.raises(FolderError, match="is damaged"):
        newest(writer.folder).verify()
