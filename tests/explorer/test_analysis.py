"""Building by hand, checking and pruning."""

import re

import pytest
from driver import SMALL, explore
from sklearn.tree import DecisionTreeClassifier
from support import bundled, state, titles

import dtcore


def selected(user):
    return user.app.screen.session.node


async def go_to(user, column):
    await user.press("home")
    for _ in range(30):
        if not user.cursor("splits").startswith(column):
            await user.press("down")


async def test_the_price_of_a_round_threshold():
    async with explore("credit", SMALL) as user:
        await go_to(user, "duration")
        await user.press("e")
        await user.type("24")
        assert "gini gain 0.012298 · rows 770, 230" in user["result"]
        assert "duration ≤ 34.5: 0.013622 · rows 830, 170 you lose 0.00132" in user["result"]
        assert "60 rows moved" in user["result"]
        await user.type("long")
        await user.press("enter")
        assert "needs a number" in user["result"]
        await user.type("500")
        assert "duration runs from 4 to 72" in user["result"]
        await user.type("12, 24")
        await user.press("enter")
        assert state(user.app.model).root.split.cuts == (12, 24) and "✎" in user["tree"]


async def test_an_analysts_job():
    async with explore("credit") as user:
        start = user["tree"]
        await user.press("o")
        await user.fill(holdout="0.3")
        await user.press("enter")
        assert "700 rows" in user["tree"] and "▲ good" in user["tree"]
        assert user.cursor("splits").startswith("checking_status")
        await user.press("enter")
        await go_to(user, "duration")
        await user.press("e")
        await user.type("24")
        assert "holdout accuracy" in user["result"]
        await user.press("enter")
        await go_to(user, "purpose")
        await user.press("e")
        await user.press("right down right enter")
        await user.press("backspace backspace backspace g p enter")
        assert (
            "Pruning: cost-complexity" in user["steps"]
            and "cross-validation picks" in user["status"]
        )
        await user.press("end enter")
        kept = titles(user.app.model)
        assert [title.split()[0] for title in kept] == ["checking_status", "duration", "purpose"]
        assert kept[1] == "duration ≤ 24" and user["tree"].count("✎") >= 2
        await user.press("u u u u u u")
        assert user["tree"] == start


@pytest.mark.parametrize(("keys", "limit"), [("g", None), ("n n n", 4)])
async def test_a_late_holdout_is_never_one_that_the_tree_has_seen(keys, limit):
    async with explore("credit") as user:
        await user.press(f"{keys} o")
        await user.fill(holdout="0.3")
        await user.press("enter")
        assert "Now holdout 0.3" in user["status"] and "grown again" in user["status"]
        assert titles(user.app.model) == titles(
            dtcore.grow("credit", holdout=0.3, max_leaves=limit)
        )


async def test_rates_and_rules_get_the_full_width_of_a_small_screen():
    async with explore("credit", SMALL, holdout=0.3) as user:
        await user.press("enter c 4")
        assert "checking_status in {0<=X<200, <0}" in user["leaves"]
        frame, held = bundled("credit"), state(user.app.model).data.holdout
        safe = frame[frame.checking_status.isin([">=200", "no checking"])]
        parts = [safe["class"][safe.index.isin(held) == side] == "bad" for side in (False, True)]
        await user.press("end")
        for name, bad in zip(("training", "holdout"), parts, strict=True):
            assert re.search(rf"{name} {len(bad)} \S+ {bad.sum()} {bad.mean():.1%}", user["leaves"])
        await user.focus("curves")
        assert "AUC" in user["curves"] and "…" not in user["curves"]


async def test_editing_keeps_the_splits_below_and_recomputes():
    frame = bundled("titanic")
    async with explore("titanic", features="Age,Sex") as user:
        await user.press("down enter ] enter backspace backspace e")
        await user.type("18")
        await user.fill(missing="in a branch of their own")
        await user.press("enter")
        women = ((frame.Age > 18) & (frame.Sex == "female")).sum()
        assert "missing" in user["tree"] and "kept" in user["status"]
        assert state(user.app.model).root.at((1, 0)).rows == women


async def test_the_pruning_path_slides_and_can_be_left():
    async with explore("iris") as user:
        await user.press("p")
        assert "nothing to prune" in user["status"]
        await user.press("g p enter home")
        assert "9 leaves" in user["head"] and "cross-validated Brier score" in user["size"]
        await user.press("left")
        assert "7 leaves" in user["head"] and user.cursor("steps").startswith("2 0.006522 7")
        assert "/(3 − 1) = 0.006522" in user["working"]
        await user.press("g")
        assert "First keep this tree" in user["status"]
        await user.press("escape")
        assert "9 leaves" in user["head"]


@pytest.mark.parametrize(
    ("method", "words"),
    [("reduced-error", "as a subtree"), ("early-stop", "split once"), ("pessimistic", "errors")],
)
async def test_each_pruning_is_stepped_through_with_its_working(method, words):
    held = {
        "features": "脐部,色泽,根蒂,敲声,纹理,触感",
        "holdout_where": "编号 in 4,5,8,9,11,12,13",
    }
    async with explore("watermelon", algorithm="id3", **held) as user:
        await user.press("g")
        assert "holdout 42.9%" in user["head"]
        await user.press("p")
        await user.fill(method=method)
        await user.press("enter home")
        assert user.cursor("steps").startswith("1 ") and words in user["working"]
        await user.press("end enter")
        assert "holdout 71.4% (optimistic)" in user["head"] or method == "pessimistic"
        await user.press("u")
        assert user["head"].endswith("holdout 42.9%")


async def test_rows_wrong_rows_and_a_rows_path():
    async with explore("twelve-points", max_depth=1) as user:
        await user.press("g")
        await user.focus("rows")
        await user.press("backspace")
        assert "12 rows" in user["rows"] and user["rows"].count("✗") == 2
        await user.press("space")
        assert user.cursor("rows") == "1 ● 0 → ▲ 1 ✗ 7 1" and "2 rows" in user["rows"]
        await user.press("enter")
        assert "Predicts 1 ▲ 1: 83.3% ● 0: 16.7%" in user["result"]
        assert "x_0 7 > 5 6 50.0% → 83.3%" in user["result"]
        await user.press("enter")
        assert user.app.screen.session.path == (1,)


async def test_a_typed_row_with_a_gap():
    async with explore("tennis", algorithm="id3") as user:
        await user.press("g t")
        await user.type("sunny")
        assert "no: 60.0%" in user["result"] and "over 2 leaves" in user["result"]
        await user.press("down")
        await user.type("Normal")
        assert user["result"].startswith("Predicts yes ▲ yes: 100.0% leaf 5")


async def test_find():
    async with explore("titanic", max_depth=2) as user:
        await user.press("g tab slash")
        await user.type("male")
        await user.press("enter")
        assert selected(user).rows == 577
        await user.press("slash")
        await user.type("pcl")
        await user.press("enter slash enter")
        assert selected(user).rows == 144 and "Match 2 of 2" in user["status"]


async def test_the_scores_and_the_leaves_agree():
    async with explore("titanic", max_depth=1) as user:
        await user.press("g 5")
        for words in ("accuracy 78.7%", "▲ 1 109 233 74.2% 68.1%", "Sex 100.0%"):
            assert words in user["scores"]
        await user.focus("leaves")
        assert re.search(r"Sex = female 314 .* 74.2%", user.cursor("leaves"))
        await user.press("right")
        assert "Sex = male" in user.lines("leaves")[2] and "lowest rate" in user["leaves"]


async def test_a_rare_class_stays_visible_and_disagreement_is_marked():
    async with explore("credit", max_depth=1) as user:
        await user.press("g c ]")
        assert all(figure in user["tree"] for figure in ("543", "44.2%", "×1.5"))
    async with explore("titanic", features="Sex", holdout_where="Pclass = 3") as user:
        await user.press("g 4")
        assert f"{300 / 347:.1%}!" in user.cursor("leaves")  # of the men in third class, 300 died


async def test_firmness():
    async with explore("iris") as user:
        await user.command("Stability")
        assert "wins threshold 5–95%" in user["splits"]
        assert 40 <= int(user.cursor("splits").split("%")[0].split()[-1]) <= 60
        await user.command("Stability")
        assert "wins" not in user["splits"]


async def test_the_lookahead_split_solves_xor():
    async with explore("xor") as user:
        assert user.cursor("splits").startswith("noise")
        await user.command("Look two")
        assert "lookahead ▾" in user["splits"]
        assert re.fullmatch(r"a ≤ 0 .* 0\.5000.*", user.cursor("splits"))
        await user.press("enter backspace g")
        assert "4 leaves · training accuracy 100.0%" in user["head"]


async def test_a_fitted_tree_among_its_rivals():
    frame = bundled("iris")
    X = frame.drop(columns="species")
    model = dtcore.from_sklearn(
        DecisionTreeClassifier(random_state=0).fit(X, frame.species), X, frame.species
    )
    async with explore(model) as user:
        assert "✓" in user.cursor("splits") and "It ties with petal_" in user["working"]
        await user.press("] ]")
        assert "It leads petal_length ≤ 4.75 by 0.016" in user["working"]


async def test_a_holdout_that_came_after_hand_made_splits_says_so():
    async with explore("credit") as user:
        await user.press("down enter o")
        await user.fill(holdout="0.3")
        await user.press("enter g")
        assert "✎" in user["tree"] and user["head"].endswith("(optimistic)")


async def test_weighted_figures_say_so():
    async with explore("titanic", weight="Pclass", max_depth=1) as user:
        await user.press("g")
        assert "weighted accuracy" in user["head"] and "counts by weight" in user["tree"]
        await user.focus("scores")
        assert "Confusion, training, by weight" in user["scores"]


async def test_j48_shows_the_score_that_chose():
    async with explore("credit", SMALL, algorithm="j48") as user:
        await user.press("enter backspace")
        await user.focus("working")
        await user.press("z pagedown")
        assert "The split taken. It leads" in user["working"]
        await user.press("z")
        assert "charged" in user["splits"]


async def test_an_import_beside_other_rows():
    frame = bundled("iris")
    X, y = frame.drop(columns="species"), frame.species
    fitted = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[::2], y[::2])
    async with explore(dtcore.from_sklearn(fitted, X[1::3], y[1::3])) as user:
        assert f"given rows: accuracy {fitted.score(X[1::3], y[1::3]):.1%}" in user["head"]
        assert "50 rows" in user["tree"]
        # Of every third row from the second, 17 are in the first 50 and 16 in the next.
        assert (
            "the given rows" in user["splits"] and "Node ● 17 ▲ 16 ■ 17 50 rows" in user["working"]
        )
        await user.press("] ] g")
        assert "training accuracy" in user["head"]
        assert state(user.app.model).root.rows == 50 and "rows at hand" in user["status"]
