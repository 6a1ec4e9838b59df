"""The export dialog: a list of formats, over the fields that the chosen one uses."""

from pathlib import Path

from driver import SMALL, explore
from engines import on_sqlite
from support import bundled

import dtcore

LABELS = "File", "Max depth", "From the table", "Add the leaf", "Add the rates"


def shown(user):
    return [label for label in LABELS if f" {label}  " in user.screen]


def top(user):
    return next(y for y, line in enumerate(user.screen.splitlines()) if "─ Export" in line)


async def test_enter_alone_writes_the_report_that_the_form_names():
    async with explore("titanic", SMALL, max_depth=2) as user:
        await user.press("g ctrl+e")
        assert "▶ Report" in user.screen and "titanic_tree.html" in user.screen
        assert "Exercise sheet, in Markdown" in user.screen
        await user.press("enter")
        assert "titanic_tree.html" in user["status"]
        await user.press("ctrl+e")
        await user.fill(path="short.html", depth="1")
        await user.press("enter")
    model = dtcore.grow("titanic", max_depth=2)
    assert Path("titanic_tree.html").read_bytes() == model.export("html").encode()
    assert Path("short.html").read_bytes() == model.export("html", max_depth=1).encode()


async def test_sql_comes_with_the_leaf_and_the_rates():
    async with explore("iris", max_depth=2) as user:
        await user.press("g ctrl+e")
        before = top(user)
        assert shown(user) == ["File", "Max depth"]
        await user.fill(depth="1", format="sql")
        assert shown(user) == ["File", *LABELS[2:]] and top(user) == before
        await user.press("enter")
    result = dict(on_sqlite(Path("iris_tree.sql").read_text(), bundled("iris")))
    assert [*result][5:] == ["leaf", "prediction", "p_setosa", "p_versicolor", "p_virginica"]
    assert [result["leaf"].count(leaf) for leaf in (1, 2, 3)] == [50, 54, 46]


async def test_the_format_follows_the_files_ending_until_one_is_chosen():
    async with explore("sine", SMALL, max_depth=1) as user:
        await user.burst("g ctrl+e tab a . s q l")
        assert "✓ SQL" in user.screen and shown(user) == ["File", "From the table", "Add the leaf"]
        await user.burst("enter")
        assert "AS leaf" in Path("a.sql").read_text().replace('"', "")
        await user.press("ctrl+e")
        await user.fill(format="segments", path="b.sql")
        await user.press("enter")
        assert "not a .sql file" in user["result"]
        await user.fill(to="the clipboard")
        assert shown(user) == []
        await user.press("enter")
        assert user.app.clipboard.startswith("leaf,name,rule,")
