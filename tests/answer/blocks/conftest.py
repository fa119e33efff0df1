import pytest

from tests.answer.blocks.asking import Asker


@pytest.fixture(scope="session")
def films(trained_folder):
    return Asker(trained_folder)


@pytest.fixture
def writable(trained_copy):
    return Asker(trained_copy)
