"""Folders that earlier releases wrote open whole."""

import io
import tarfile

import pytest
from click.testing import CliRunner
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

import boxql
from boxql import limits
from boxql.answer.backup import backup
from boxql.cli.app import main
from boxql.cli.train import training_options
from boxql.errors import FolderError
from boxql.model.card import current_model
from boxql.model.options import TrainingOptions
from boxql.store.export import export
from boxql.store.folder import FORMAT, check
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.needs import shared
from tests.server import eventually
from tests.store.datasets import canonical
from tests.store.test_checksums import cut_short

STAGING = "http://example.org/staging"
HINTED = "SELECT * { APPROX TOP 3 MIN 0 { <http://example.org/film10> <http://example.org/actor> ?who } }"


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


@pytest.mark.parametrize("command", [["query", HINTED], ["query", "--explain", HINTED], ["suggest"], ["audit"]])
def test_a_model_of_an_earlier_release_is_not_called_damaged(folder, command):
    result = CliRunner().invoke(main, [*command, "--data", str(folder)])
    (line,) = result.output.splitlines()
    assert (result.exit_code, "another release of boxql. Run `boxql train`" in line) == (1, True)


def test_a_server_replaces_a_model_of_an_earlier_release_by_itself(folder, serve):
    server = serve(folder, "--budget", "1")
    eventually(lambda: server.status()["model"]["state"] == "ready")
    assert (current_model(folder).options.seed, "damaged" in server.log) == (3, False)


def test_terms_past_the_size_limit_stop_no_prediction_and_can_be_replaced(films_copy, films_file, monkeypatch):
    long = "x" * (17 << 20)
    film, label, name = (NamedNode(f"http://example.org/{name}") for name in ("film1", "label", long))
    with monkeypatch.context() as as_released, Writer(films_copy) as writer, writer.transaction() as transaction:
        as_released.setattr(limits, "TRIPLE_BYTES", 1 << 30)
        transaction.add([Quad(film, label, Literal(long)), Quad(film, label, name)])
    with boxql.open(films_copy) as db:
        db.train(budget=1)
        assert len(db.query(HINTED)) >= 3
        db.load(films_file, replace=True)
        assert not db.query(f"ASK {{ ?s {label} ?o }}").askAnswer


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
