import pytest

from boxql.store.writer import Writer
from tests.sources.mirror import Mirror
from tests.sources.stand_in import StandIn


@pytest.fixture
def mirror(tmp_path):
    with Writer(tmp_path / "mirror") as writer:
        yield Mirror(writer)


@pytest.fixture
def stand_in():
    with StandIn() as server:
        yield server


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch, tmp_path):
    monkeypatch.delenv("BOXQL_SOURCE_TOKEN", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
