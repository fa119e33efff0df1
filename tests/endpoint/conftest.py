import pytest

from tests.server import Server


@pytest.fixture(scope="session")
def scratch_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("scratch"), "--writable", "--no-train") as server:
        yield server


@pytest.fixture
def empty_server(scratch_server):
    """Writable, with nothing in it and no model."""
    assert scratch_server.update("DROP ALL").status == 204
    return scratch_server
