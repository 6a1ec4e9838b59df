"""The Segments workspace: the list, the cut-off's line, names, the profile and the rows."""

import re
from pathlib import Path

import pandas as pd
import pytest
from driver import SMALL, explore
from scipy.stats import binomtest, sem, t
from showing import drawn, session_of, under_cursor
from support import bundled, state

import dtcore
from tui.runtime.jobs import Pending
from tui.views.leaves import LeavesView
from tui.views.profile import ProfileView
from tui.views.rows import RowsView

CREDIT, TITANIC = bundled("credit"), bundled("titanic")
RPART = {"max_depth": 2, "min_samples_split": 20, "min_samples_leaf": 7, "cost": "bad=5"}


def leaves_of(model):
    view = LeavesView(session_of(model))
    view.follow()
    return view


def listed(lines):
    """The leaves' numbers from the top down, with | for the cut-off's line."""
    found = (re.match(r"[│▶▹ ]*(?:(\d+) |─ (?:Above|Below))", line) for line in lines)
    return [one[1] or "|" for one in found if one]


@pytest.mark.parametrize("width", [78, 118, 198])
def test_each_leaf_has_a_line_and_the_selected_one_its_rule_and_all_its_figures(width):
    model = dtcore.grow("credit", holdout=0.3, max_leaves=9, cost="bad=3")
    model = model.relabel({number: f"Borrowers of kind {number}" for number in range(1, 10)})
    frame = CREDIT.assign(leaf=model.apply(CREDIT), bad=CREDIT["class"] == "bad")
    held_out = state(model).data.holdout
    parts = {"training": frame.drop(held_out), "holdout": frame.loc[held_out]}
    rates = parts["training"].groupby("leaf").bad.mean().sort_values(ascending=False, kind="stable")
    view = leaves_of(model)
    for place, (number, rate) in enumerate(rates.items()):
        lines = drawn(view, width, 22)
        assert [one for one in listed(lines) if one != "|"] == [*map(str, rates.index)]
        predicted = "● bad" if 3 * rate > 1 - rate else "▲ good"
        holdout_rate = parts["holdout"].bad[parts["holdout"].leaf == number].mean()
        assert under_cursor(lines).startswith(f"{number} Borrowers of kind {number} ")
        figures = f" {rate:.1%} {holdout_rate:.1%} → {predicted}"
        assert figures in under_cursor(lines).replace("!", "")
        for name, part in parts.items():
            here = part.bad[part.leaf == number]
            so_far = part.bad[part.leaf.isin(rates.index[: place + 1])]
            low, high = binomtest(here.sum(), len(here)).proportion_ci(method="wilson")
            assert (
                f"{name} {len(here)} {len(here) / len(part):.1%} {here.sum()} {here.mean():.1%} "
                f"{low * 100:.1f}–{high:.1%} {here.mean() / part.bad.mean():.2f} "
                f"{so_far.sum() / part.bad.sum():.1%}"
            ) in " ".join(lines)
        conditions = model.segments().rule[place].split(" and ")
        assert all(condition in " ".join(lines) for condition in conditions)
        view.move(1)


def test_a_line_ends_with_the_condition_that_tells_a_leaf_from_its_sibling():
    frame = pd.DataFrame({"the_first_column": [0, 0, 0, 0, 0, 1, 1, 1], "y": [*"aaabbccc"]})
    frame["the_second_column"] = [0, 0, 0, 1, 1, 0, 1, 1]
    lines = drawn(leaves_of(dtcore.grow(frame, "y")), 78, 12)
    assert lines[1].startswith("▶ 1 … and the_second_column ≤ 0.5 3 ")
    assert lines[2].startswith("2 … and the_second_column > 0.5 2 ")
    assert lines[3].startswith("3 the_first_column > 0.5 3 ")
    assert "the_first_column ≤ 0.5 and the_second_column ≤ 0.5" in lines


def test_a_bar_is_as_long_as_its_rate():
    frame = pd.DataFrame({"x": [*"aaaabbbbcccc"], "y": [*"yyyyyynnnnnn"]})
    lines = drawn(leaves_of(dtcore.grow(frame, "y", positive="y")), 118, 12)
    full, half, empty = (line.count("━") for line in lines if "x = " in line and "→" in line)
    assert (half, empty) == (full // 2, 0)


def test_a_regression_has_mean_interval_and_median():
    frame = pd.DataFrame({"x": [*"aaaabbbb"], "y": [100.0, 200, 300, 1000, 10, 20, 30, 340]})
    low, high = t.interval(0.95, 3, 400, sem(frame.y[:4]))
    view = leaves_of(dtcore.grow(frame, "y"))
    lines = drawn(view, 78, 12)
    assert "→ 400" in under_cursor(lines) and "precision" not in " ".join(lines)
    assert lines[-1] == f"training 4 50.0% 400 {low:.0f} to {high:.0f} 250 1.60 80.0%"
    _, here, others, *_ = drawn(ProfileView(view.session), 58, 9)
    assert re.fullmatch("here 4 [ ▁-█]+ 250", here) and re.fullmatch("others 4 [ ▁-█]+ 25", others)
    negative = leaves_of(dtcore.grow(frame.assign(y=frame.y - 200), "y"))
    assert "capture" not in " ".join(drawn(negative, 118, 12))


def test_a_cut_off_that_is_out_of_sight_still_gives_its_figures():
    model = dtcore.grow("credit", max_leaves=30)
    view = leaves_of(model)
    view.move(30)
    bad = (model.segments().prediction == "bad").sum()
    assert drawn(view, 78, 18)[0].startswith(f"The first {bad} leaves → ● bad · precision")


def test_a_holdout_that_differs_is_marked():
    rows = [("a", "y", 0)] * 40 + [("b", "n", 0)] * 50 + [("a", "n", 1)] * 20 + [("b", "n", 1)] * 20
    frame = pd.DataFrame(rows, columns=["x", "y", "late"])
    view = leaves_of(dtcore.grow(frame, "y", holdout_where="late = 1", positive="y"))
    marked = [line for line in drawn(view, 78, 14) if "!" in line]
    assert len(marked) == 1 and "x = a" in marked[0] and "! holdout differs" in view.key.plain


def test_a_key_waits_for_the_listing(monkeypatch):
    view = LeavesView(session_of(dtcore.grow("titanic", max_depth=2)))
    with monkeypatch.context() as patch, pytest.raises(Pending):
        patch.setattr(view.session.jobs, "request", lambda task: None)
        patch.setattr(view.session.jobs, "is_pending", lambda task: True)
        view.move(1)
    view.move(1)
    assert view.cursor == 1 and view.session.path == view.path


def test_the_profile_is_of_any_node():
    session = session_of(dtcore.grow("titanic", features="Sex,Pclass", max_depth=2))
    view = ProfileView(session)
    assert "Every row is here" in " ".join(drawn(view, 98, 20))
    session.select((0,))
    profile = " ".join(drawn(view, 98, 20))
    assert view.title == "Profile of Sex = female"
    assert re.search(r"here 314 \S+ 25.8% 74.2% others 577 \S+ 81.1% 18.9%", profile)
    assert re.search(r"Sex\* 100% ━+ female 100% against 0%", profile)
    assert f"median 23 against {TITANIC.Fare[TITANIC.Sex == 'male'].median()}" in profile
    first = drawn(view, 58, 6)[4]
    view.move(1)
    assert first not in drawn(view, 58, 6) and view.position.startswith("2–3 of")


def test_rows_lead_with_the_identifier_and_keep_their_numbers_in_the_file():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "id": [*"pqrs"], "n": [1, 2, 1, 1], "y": [*"abab"]})
    frame.to_csv("t.csv", index=False)
    model = dtcore.grow("t.csv", target="y", where="x > 1", frequency="n", max_depth=0)
    lines = [line.lstrip("▶").split()[:2] for line in drawn(RowsView(session_of(model)), 78, 9)]
    assert lines == [["id", "row"], ["q", "2"], ["q", "2"], ["r", "3"], ["s", "4"]]


def test_rows_switch_to_the_wrong_ones_and_back():
    frame = pd.DataFrame({"x": [1, 1, 1, 1], "y": [*"aaba"]})
    view = RowsView(session_of(dtcore.grow(frame, "y", features="x")))
    view.switch()
    assert drawn(view, 58, 9)[1:] == ["▶ 2 ▲ b → ● a ✗ 1"]
    assert view.row == 2 and view.title == "Wrong rows"
    view.switch()
    assert len(drawn(view, 58, 9)) == 5


async def test_the_line_slides_and_the_cursor_stays():
    async with explore("credit", SMALL, **RPART) as user:

        def shown():
            return listed(user.lines("leaves"))

        await user.press("g 4 down")
        order, leaf = [one for one in shown() if one != "|"], user.cursor("leaves").split()[0]
        assert shown() == [*order[:3], "|", order[3]] and " 76 " in user.cursor("leaves")
        # rpart's tree calls 38 bad loans good, and 357 good ones bad.
        assert f"cost 547 · precision {262 / 619:.1%} · recall {262 / 300:.1%}" in user["leaves"]
        await user.press("> >")
        assert shown() == [order[0], "|", *order[1:]]
        assert "cut-off 40% · cost 631 · precision 48.4% · recall 73.7%" in user["leaves"]
        assert user.cursor("leaves").split()[0] == leaf
        await user.press(">")
        assert shown() == ["|", *order] and "precision – · recall 0.0%" in user["leaves"]
        await user.press("u right")
        assert shown() == [order[3], "|", order[2], order[1], order[0]]
        assert "Below → ● bad" in user["leaves"]
        await user.press("right")
        assert "|" not in shown() and "457" in user.cursor("leaves")


async def test_names_are_typed_one_after_another_and_undone():
    async with explore("titanic", SMALL, max_depth=1) as user:
        await user.press("g 4 enter")
        await user.type("x" * 81)
        await user.press("enter")
        assert "at most 80 characters" in user.screen
        await user.burst("ctrl+u [ b ] W enter enter M e n enter")
        assert user.app.model.segments().name.tolist() == ["[b]W", "Men"]
        assert "1 [b]W 314" in user["leaves"] and user.cursor("leaves").startswith("2 Men 577")
        await user.press("u")
        assert user.app.model.segments().name.tolist() == ["[b]W", ""]


async def test_without_its_data_a_tree_is_listed_and_named_and_that_is_unsaved_work():
    TITANIC.to_csv("data.csv", index=False)
    dtcore.grow("data.csv", target="Survived", max_depth=1).save("tree.json")
    Path("data.csv").unlink()
    async with explore("tree.json") as user:
        await user.press("4 enter W enter")
        assert "1 W 314" in user["leaves"] and "precision 74.2% · recall 68.1%" in user["leaves"]
        assert "81.1% 18.9%" in user["profile"] and "needs the tree's data" in user["profile"]
        assert user.app.screen.session.exploration.unsaved == [state(user.app.model)]


async def test_the_profile_and_the_rows_follow_the_list_and_an_inner_node_marks_its_leaves():
    async with explore("titanic", max_depth=2) as user:
        await user.press("g 4")
        assert "Profile of leaf 1" in user["profile"] and "Rows of leaf 1" in user["rows"]
        await user.press("backspace")
        assert "Profile of Sex = female" in user["profile"] and user["leaves"].count("▹") == 1
        await user.click("leaves", "Sex = male", last=True)
        assert "Sex = male" in user.cursor("leaves") and "▹" not in user["leaves"]
