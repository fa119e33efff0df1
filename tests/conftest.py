import shutil

import pytest

import boxql
from boxql.store.files import load_files
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.graphs import PREFIXES, films


@pytest.fixture(scope="session")
def films_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("files") / "films.ttl"
    file.write_text(films())
    return file


@pytest.fixture(scope="session")
def films_folder(tmp_path_factory, films_file):
    """A data folder with the films and no model. It is shared: do not write to it."""
    folder = tmp_path_factory.mktemp("films")
    with Writer(folder) as writer:
        list(load_files(writer, [films_file]))
    return folder


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory, films_folder):
    """A data folder with the films and a model. It is shared: do not write to it."""
    from boxql.model.options import TrainingOptions
    from boxql.model.train import train

    folder = shutil.copytree(films_folder, tmp_path_factory.mktemp("trained") / "data")
    train(folder, newest(folder), TrainingOptions.read(folder))
    return folder


@pytest.fixture
def films_copy(tmp_path, films_folder):
    return shutil.copytree(films_folder, tmp_path / "films-data")


@pytest.fixture
def trained_copy(tmp_path, trained_folder):
    return shutil.copytree(trained_folder, tmp_path / "trained-data")


@pytest.fixture(scope="session")
def flawed_folder(tmp_path_factory, trained_folder):
    """As `trained_folder`, with one wrong fact, and a model that is told how much is missing. It is shared too."""
    from boxql.model.options import TrainingOptions
    from boxql.model.train import train

    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("flawed") / "data")
    with boxql.open(folder) as db:
        db.update(f"{PREFIXES} INSERT DATA {{ :person9 :citizenOf :Italy }}")
    (options := TrainingOptions(missing_rate=0.3)).save(folder)
    train(folder, newest(folder), options, resume=True)
    return folder


@pytest.fixture
def flawed_copy(tmp_path, flawed_folder):
    return shutil.copytree(flawed_folder, tmp_path / "flawed-data")
