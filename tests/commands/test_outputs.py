"""Writing to a device, and cells that a spreadsheet would run."""

import os
import stat
from pathlib import Path, PureWindowsPath

import pandas as pd
import pytest

from dtcore.cli import main
from dtcore.export import csv_of


@pytest.fixture
def windows_nul(monkeypatch):
    """NUL as Windows has it: it resolves to a path with no name, and no device has an identity."""
    Path("NUL").symlink_to(os.devnull)
    resolve, real_stat = Path.resolve, os.stat
    device = os.stat_result((stat.S_IFCHR | 0o666, *[0] * 9))

    def resolved(path, strict=False):
        return PureWindowsPath("//./NUL/") if path.name == "NUL" else resolve(path, strict)

    def stat_of(path, **more):
        return device if str(path) in ("NUL", "1", "2") else real_stat(path, **more)

    monkeypatch.setattr(Path, "resolve", resolved)
    monkeypatch.setattr(os, "stat", stat_of)


@pytest.mark.parametrize(
    "arguments",
    [("grow", "tennis"), ("export", "t.json", "--format", "sql"), ("predict", "t.json", "tennis")],
)
def test_nul_takes_an_output_and_shows_none_of_it(capfd, windows_nul, arguments):
    main(["grow", "tennis", "-o", "t.json"])
    assert main([*arguments, "-o", "NUL"]) == 0
    shown = "".join(capfd.readouterr())
    assert not any(word in shown for word in ('"format"', "SELECT", "prediction"))
    assert sorted(path.name for path in Path().iterdir()) == ["NUL", "t.json"]


@pytest.mark.parametrize(
    ("cell", "written"),
    [("-1\0cmd", "'-1\0cmd"), ("+1.5\0" + "2", "'+1.5\0" + "2"), ("a\0=b", "a\0=b"), ("-1", "-1")],
)
def test_a_nul_in_a_cell_hides_no_formula(cell, written):
    assert csv_of(pd.DataFrame({"a": ["-2", cell]})) == f"a\n-2\n{written}\n"
