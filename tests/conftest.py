import json
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest
from databases import Store

from dtcore import DataWarning
from dtcore.cli import main


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test reads or leaves anything outside its own folder."""
    monkeypatch.setattr(
        "tui.runtime.recovery.user_state_path", lambda name: tmp_path / "state" / name
    )
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("ignore", DataWarning)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        assert self.code != 0
        assert not self.out
        assert "Traceback" not in self.err
        return self.err.splitlines()[-1]


@pytest.fixture
def dtree(capsys):
    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def columns(dtree):
    def read(content, *options):
        Path("data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return dtree("columns", "data.csv", "--json", *options)

    return read


@pytest.fixture
def store(request):
    """A database of the kind that the test names, or else DuckDB's."""
    with Store(getattr(request, "param", "duckdb")) as made:
        yield made


@pytest.fixture
def small_sample(monkeypatch):
    """So that a small table is to its sample as a large one would be."""
    monkeypatch.setattr("dtcore.database.summary.SAMPLE_ROWS", 400)
