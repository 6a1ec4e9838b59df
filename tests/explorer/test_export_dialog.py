"""The export dialog shows the fields that its format uses."""

from pathlib import Path

from driver import SMALL, explore
from engines import on_sqlite
from support import bundled

LABELS = "File", "Max depth", "Table", "Its columns", "Add leaf", "Add rates"


def shown(user):
    lines = [line.strip("│ ") for line in user.screen.splitlines()]
    return [label for label in LABELS if any(line.startswith(f"{label}  ") for line in lines)]


def top(user):
    return next(y for y, line in enumerate(user.screen.splitlines()) if "─ Export" in line)


async def test_sql_with_the_leaf_and_the_rates():
    async with explore("iris", SMALL, max_depth=2) as user:
        await user.press("g E")
        before = top(user)
        assert shown(user) == ["File", "Max depth"]
        await user.fill(depth="1", format="sql", leaf="yes", proba="yes")
        assert shown(user) == ["File", *LABELS[2:]] and top(user) == before
        await user.press("enter")
    result = dict(on_sqlite(Path("iris_tree.sql").read_text(), bundled("iris")))
    assert [*result][5:] == ["leaf", "prediction", "p_setosa", "p_versicolor", "p_virginica"]
    assert [result["leaf"].count(leaf) for leaf in (1, 2, 3)] == [50, 54, 46]


async def test_the_fields_follow_the_files_ending_and_hidden_ones_do_not_count():
    async with explore("sine", SMALL, max_depth=1) as user:
        await user.press("g E")
        await user.fill(path="a.sql", leaf="yes")
        assert shown(user) == ["File", "Table", "Its columns", "Add leaf"]
        await user.fill(format="segments", path="", to="the clipboard")
        assert shown(user) == []
        await user.fill(to="a file")
        await user.press("enter")
    assert Path("sine_tree.csv").read_text().startswith("leaf,name,rule,")
