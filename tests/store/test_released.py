"""Folders that earlier releases wrote open whole."""

import io
import tarfile

import pytest
from click.testing import CliRunner
from pyoxigraph import RdfFormat, parse

from boxql.answer.backup import backup
from boxql.cli.app import main
from boxql.cli.train import training_options
from boxql.errors import FolderError
from boxql.model.options import TrainingOptions
from boxql.store.export import export
from boxql.store.folder import FORMAT, check
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.needs import shared
from tests.store.datasets import canonical
from tests.store.test_checksums import cut_short

STAGING = "http://example.org/staging"


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(shared("released/format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "boxql-data"


def exported(folder):
    export(newest(folder), output := io.BytesIO(), RdfFormat.N_QUADS)
    return list(parse(output.getvalue(), RdfFormat.N_QUADS))


def test_format_1_opens_whole_and_stays_so_through_a_backup_and_a_write(folder):
    expected = list(parse(path=folder.with_name("expected.nq")))
    assert (canonical(exported(folder)), check(folder)) == (canonical(expected), "boxql 1")
    backup(folder, copy := folder.with_name("copy"))
    assert CliRunner().invoke(main, ["update", "--data", str(folder), "INSERT DATA { <a:s> <a:p> 01 }"]).exit_code == 0
    added = list(parse("<a:s> <a:p> 01 .", RdfFormat.TURTLE))
    assert (canonical(exported(folder)), check(folder)) == (canonical(expected + added), FORMAT)
    assert canonical(exported(copy)) == canonical(expected)
    for each in (folder, copy):
        options, commit = TrainingOptions.read(each), newest(each).commit
        assert (options.seed, options.exclude_graphs, options.model) == (3, (STAGING,), "box")
        assert (commit.prefixes[""], list(commit.files)) == ("http://example.org/", ["/films/company.ttl"])


def test_a_damaged_folder_of_format_1_gets_no_checksums(folder):
    (manifest,) = folder.glob("store/*/MANIFEST*")
    for _ in range(40):
        cut_short(manifest)
    for use in (Writer, exported, lambda folder: backup(folder, folder.with_name("copy"))):
        with pytest.raises(FolderError, match="is damaged"):
            use(folder)


def test_a_graph_stays_excluded_until_the_options_are_reset(folder):
    for reset, excluded in ((False, (STAGING, "urn:b")), (True, ("urn:b",))):
        assert (
            training_options(folder, {"exclude_graphs": ("urn:b",), "reset_options": reset}).exclude_graphs == excluded
        )
