"""The Segments workspace: the list, the cut-off's line, names, gains and the profile."""

import re
from pathlib import Path

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from scipy.stats import binomtest, sem, t
from support import bundled, state

import dtcore

HUGE = 200, 50
CREDIT, TITANIC = bundled("credit"), bundled("titanic")
RPART = {"max_depth": 2, "min_samples_split": 20, "min_samples_leaf": 7, "cost": "bad=5"}


def listed(user):
    """The leaves' numbers from the top down, with | for the cut-off's line."""
    lines = [line[2:] for line in user.lines("leaves")[2:-1]]
    found = (re.match(r" {1,3}(\d+) |─ [↑↓]", line) for line in lines)
    return " ".join(one[1] or "|" for one in found if one)


def without_data(model):
    Path("data.csv").unlink()
    model.save("tree.json")
    return "tree.json"


async def test_nine_named_segments_and_a_holdout_fit_a_small_screen():
    model = dtcore.grow("credit", holdout=0.3, max_leaves=9, cost="bad=3")
    model = model.relabel({number: f"Borrowers of kind {number}" for number in range(1, 10)})
    frame = CREDIT.assign(leaf=model.apply(CREDIT), bad=CREDIT["class"] == "bad")
    parts = {
        "training": frame.drop(state(model).data.holdout),
        "holdout": frame.loc[state(model).data.holdout],
    }
    order = parts["training"].groupby("leaf").bad.mean().sort_values(ascending=False, kind="stable")
    async with explore(model, SMALL) as user:
        await user.press("4")
        for place, number in enumerate(order.index):
            assert listed(user).replace("| ", "").split() == [*map(str, order.index)]
            assert user.cursor("leaves").startswith(f"{number} Borrowers of kind {number} ")
            for name, part in parts.items():
                own, so_far = (
                    part.bad[part.leaf.isin(some)] for some in ([number], order.index[: place + 1])
                )
                low, high = binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
                assert (
                    f"{name} {len(own)} {len(own) / len(part):.1%} {own.sum()} {own.mean():.1%} "
                    f"{low * 100:.1f}–{high:.1%} {own.mean() / part.bad.mean():.2f} "
                    f"{so_far.sum() / part.bad.sum():.1%}"
                ) in user["leaves"]
            assert model.segments().rule[place] in user["leaves"].replace("│ ", "")
            await user.press("down")


async def test_regression_has_mean_interval_and_median():
    frame = pd.DataFrame({"x": [*"aaaabbbb"], "y": [100.0, 200, 300, 1000, 10, 20, 30, 340]})
    low, high = t.interval(0.95, 3, 400, sem(frame.y[:4]))
    async with explore(frame, target="y") as user:
        await user.press("g 4")
        figures = f"400 {low:.0f} to {high:.0f} 250 1.60 80.0% x = a"
        assert user.cursor("leaves").endswith(figures) and "precision" not in user["leaves"]
        assert "share of total y" in user["gains"] and "top 50.0% hold 80.0%" in user["gains"]
        assert re.search(
            r"here 4 [ ▁-█]+ 250 others 4 [ ▁-█]+ 25 ", user["profile"].replace("│ ", "")
        )
        assert "cut-off" not in user["foot"] and "costs" not in user["foot"]
    async with explore(frame.assign(y=frame.y - 200), target="y") as user:
        await user.press("g 4")
        assert "no leaf with a mean" in user["gains"] and "capture" not in user["leaves"]


async def test_the_line_slides_and_the_cursor_stays():
    async with explore("credit", SMALL, **RPART) as user:
        await user.press("g 4 down")
        assert "N name < > cut-off C costs" in user["foot"]
        order, cursor = listed(user).replace("| ", "").split(), user.cursor("leaves").split()[:2]
        assert listed(user).split() == [*order[:3], "|", order[3]] and cursor[1] == "76"
        # rpart's tree calls 38 bad loans good, and 357 good ones bad.
        assert (
            f"bad · cost 547 · precision {262 / 619:.1%} · recall {262 / 300:.1%}" in user["leaves"]
        )
        await user.press("> >")
        assert listed(user).split() == [order[0], "|", *order[1:]]
        assert "cut-off 40% · cost 631 · precision 48.4% · recall 73.7%" in user["leaves"]
        assert user.cursor("leaves").split()[:2] == cursor
        await user.press(">")
        assert (
            listed(user).split() == ["|", *order] and "precision – · recall 0.0%" in user["leaves"]
        )
        await user.press("u right")
        assert listed(user).split() == [order[3], "|", *order[2::-1]] and "↓" in user["leaves"]
        await user.press("right")
        assert "|" not in listed(user) and "457" in user.cursor("leaves")


async def test_a_line_that_is_out_of_sight_still_gives_its_figures():
    async with explore("credit", SMALL, max_leaves=30) as user:
        await user.press("g 4 end")
        bad = (user.app.model.segments().prediction == "bad").sum()
        assert f"┄ first {bad} predict ● bad · precision" in user["leaves"]


async def test_names_are_typed_one_after_another_and_undone():
    async with explore("titanic", SMALL, max_depth=1) as user:
        await user.press("g N")
        assert "Only a leaf has a name" in user["status"]
        await user.press("4 N")
        assert (
            user["result"]
            == f"Sex = female 314 rows · ▲ 1 74.2% · lift {233 / 314 / (342 / 891):.2f}"
        )
        await user.type("x" * 81)
        await user.press("enter")
        assert "at most 80 characters" in user["result"]
        await user.burst("ctrl+u [ b ] W enter N M e n enter")
        assert user.app.model.segments().name.tolist() == ["[b]W", "Men"]
        assert "1 [b]W 314" in user["leaves"] and user.cursor("leaves").startswith("2 Men 577")
        await user.press("2 D")
        assert "Sex = female #1 [b]W" in user["tree"] and "Sex = male #2 Men" in user.cursor("tree")
        await user.press("up N")
        await user.type("")
        await user.press("enter")
        assert "Sex = female #1" in user.cursor("tree") and "[b]W" not in user["tree"]
        await user.press("u u")
        assert user.app.model.segments().name.tolist() == ["[b]W", ""]


async def test_without_its_data_a_tree_is_listed_and_named_and_that_is_unsaved_work():
    TITANIC.to_csv("data.csv", index=False)
    model = dtcore.grow("data.csv", target="Survived", max_depth=1)
    async with explore(without_data(model)) as user:
        await user.press("4 N W enter")
        assert "1 W 314" in user["leaves"] and "precision 74.2% · recall 68.1%" in user["leaves"]
        assert "top 100.0% hold 100.0%" in user["gains"]
        assert "81.1% 18.9%" in user["profile"] and "needs the tree's data" in user["profile"]
        assert user.app.screen.session.exploration.unsaved == [state(user.app.model)]


async def test_gains_and_profile_follow_any_node():
    women = TITANIC.Sex == "female"
    async with explore("titanic", HUGE, features="Sex,Pclass", max_depth=2) as user:
        await user.press("g 4")
        best = TITANIC[women & (TITANIC.Pclass < 3)]
        assert f"top {len(best) / 891:.1%} hold {best.Survived.sum() / 342:.1%}" in user["gains"]
        assert "Profile of leaf 1" in user["profile"] and user["gains"].count("◆") == 3
        assert user.lines("rows")[1].split()[1:3] == ["PassengerId", "row"]
        await user.press("backspace")
        assert "Profile of Sex = female" in user["profile"] and user["leaves"].count("▹") == 1
        assert re.search(
            r"here 314 \S+ 25.8% 74.2% │ │ others 577 \S+ 81.1% 18.9%", user["profile"]
        )
        assert re.search(r"Sex\* 100% █+ female 100% against 0%", user["profile"])
        assert f"median 23 against {TITANIC.Fare[~women].median()}" in user["profile"]
        await user.press("backspace")
        assert "Every row is here" in user["profile"]


async def test_on_a_small_screen_the_arrows_choose_the_leaf_in_every_tab():
    async with explore("iris", SMALL, max_depth=2) as user:
        await user.press("g 4")
        assert "by class and highest rate" in user["leaves"] and "capture" not in user["leaves"]
        await user.press("4")
        assert "share of all setosa" in user["gains"] and "top 33.3% hold 100.0%" in user["gains"]
        await user.press("down 4 down")
        assert "Profile of leaf 3" in user["profile"] and "here 46" in user["profile"]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_passing_through_leaves_the_selection_alone(size):
    async with explore("titanic", size, max_depth=2) as user:
        await user.press("g")
        await user.view("Leaves")
        assert user.app.screen.session.path == (0, 0)
        await user.view("Scores")
        assert user.app.screen.session.path == ()


async def test_rows_lead_with_the_identifier_and_keep_their_numbers_in_the_file():
    frame = pd.DataFrame(
        {"x": [1, 2, 3, 4], "id": [*"pqrs"], "n": [1, 2, 1, 1], "y": [*"abab"]},
    )
    frame.to_csv("t.csv", index=False)
    async with explore("t.csv", SMALL, target="y", where="x > 1", frequency="n") as user:
        await user.view("Rows")
        lines = [line[2:].split()[:2] for line in user.lines("rows")[1:6]]
        assert lines == [["id", "row"], ["q", "2"], ["q", "2"], ["r", "3"], ["s", "4"]]


def long_named(**options):
    frame = TITANIC[["Sex", "Pclass", "Fare", "Survived"]].add_prefix("the_passengers_")
    return dtcore.grow(frame, target="the_passengers_Survived", holdout=0.3, **options)


@pytest.mark.parametrize("size", [(120, 36), LARGE, HUGE])
async def test_a_short_list_has_whole_rules_and_intervals_and_no_blank_line(size):
    model = long_named(max_leaves=6)
    async with explore(model, size) as user:
        await user.press("4")
        lines = [line[1:-1] for line in user.lines("leaves")[1:-1]]
        assert all(line.strip() for line in lines) and "…" not in user["leaves"]
        assert "share" in lines[0] and "95% interval" in lines[0] and "its " not in lines[0]
        assert all(rule in user["leaves"].replace("│ ", "") for rule in model.segments().rule)


async def test_in_a_long_list_rules_get_two_lines_and_a_name_moves_no_leaf_out_of_sight():
    model = long_named(max_leaves=16)
    async with explore(model, (120, 36)) as user:
        await user.press("4")
        before = listed(user)
        short = [rule for rule in model.segments().rule[:5] if 70 < len(rule) < 100]
        assert short and all(rule in user["leaves"].replace("│ ", "") for rule in short)
        await user.press("N")
        await user.type("Investors")
        await user.press("enter home")
        assert "Investors" in user.cursor("leaves") and listed(user) == before
