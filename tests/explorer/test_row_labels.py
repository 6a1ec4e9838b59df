"""A row is called what its source calls it: a DataFrame's by its index, a file's by its number."""

import pandas as pd
import pytest
from driver import explore
from sklearn.tree import DecisionTreeClassifier

import dtcore
from dtcore.errors import DtreeError

DAYS = pd.date_range("2024-02-27", periods=4)


def table(index=None):
    return pd.DataFrame({"x": [5.5, 1.5, 7.5, 2.5], "y": [*"baba"]}, index=index)


async def listed(user):
    """Each line of Rows up to its actual class."""
    await user.focus("rows")
    await user.press("backspace")  # Segments opens on a leaf
    heading, *lines = (line.strip("│▶ ") for line in user.lines("rows")[1:-1])
    labels = [line.replace("▲", "●").partition("●")[0].strip() for line in lines if line]
    return heading.split()[0], labels


@pytest.mark.parametrize(
    ("index", "labels"),
    [
        (None, ["0", "1", "2", "3"]),
        ([3630, 7, 7, -1], ["3630", "7", "7", "-1"]),
        (["Ruth", "McKay", "[b]", "是"], ["Ruth", "McKay", "[b]", "是"]),
        (DAYS, ["2024-02-27", "2024-02-28", "2024-02-29", "2024-03-01"]),
        (
            pd.MultiIndex.from_product([["n", "s"], [1, 2]]),
            ["(n, 1)", "(n, 2)", "(s, 1)", "(s, 2)"],
        ),
    ],
)
async def test_rows_and_the_tried_row_have_the_frames_index(index, labels):
    async with explore(table(index), target="y") as user:
        await user.press("g")
        assert await listed(user) == ("index", labels)
        await user.press("t pagedown")
        assert f"Row {labels[1]} " in user.screen and user.app.screen.fields.values == {"0": "1.5"}


async def test_labels_follow_a_filter_and_stand_apart_from_the_holdouts_mark():
    frame = table(["Ann", "Bo", "Cy", "Rut"]).assign(late=[0, 0, 0, 1])
    async with explore(frame, target="y", where="x < 7", holdout_where="late = 1") as user:
        assert await listed(user) == ("index", ["Ann", "Bo", "Rut h"])


async def test_a_model_of_x_and_y_keeps_the_index_and_so_does_an_import():
    frame = table([40, 30, 20, 10])
    X, y = frame[["x"]], frame["y"]
    fitted = DecisionTreeClassifier().fit(X[:2], y[:2])
    imported = dtcore.from_sklearn(fitted, X[:2], y[:2], holdout=(X[2:], y[2:]))
    for model, last in ((dtcore.grow(X, y), ["20", "10"]), (imported, ["20h", "10h"])):
        async with explore(model) as user:
            assert await listed(user) == ("index", ["40", "30", *last])


async def test_the_rows_of_a_query_are_numbered():
    query = "select * from data where x > 2 order by x"
    async with explore(table([40, 30, 20, 10]), target="y", query=query) as user:
        assert await listed(user) == ("row", ["1", "2", "3"])


def test_the_worked_solution_and_refusals_name_the_same_rows():
    frame = table([40, 30, 20, 10])
    solution = dtcore.grow(frame, "y").explain()
    assert "2 rows: 30, 10." in solution and "2 rows: 40, 20." in solution
    for role in ("weight", "frequency"):
        with pytest.raises(DtreeError, match="but row 20 has"):
            dtcore.grow(frame.assign(n=[1, 1, -1, 1]), "y", **{role: "n"})
