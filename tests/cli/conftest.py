import pytest
from click.testing import CliRunner

from boxql.cli import main


@pytest.fixture
def boxql(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty directory, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, **options):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result

    return run
