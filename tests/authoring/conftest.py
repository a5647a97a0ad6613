import pytest
from click.testing import CliRunner

from loadstone.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), prog_name="loadstone", catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.stdout or result.stderr

    return run
