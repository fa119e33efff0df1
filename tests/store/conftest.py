import pytest

from boxql.store.writer import Writer


@pytest.fixture
def writer(tmp_path):
    with Writer(tmp_path / "data") as writer:
        yield writer
