"""The drawn tree: its figures, its keys, its preview and the mouse."""

import re
from pathlib import Path

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from sklearn.tree import DecisionTreeClassifier
from support import bundled, case, state

import dtcore
from dtcore.export.palette import CLASS_COLOURS


def selected(user):
    """The text inside the card that has the heavy border."""
    lines = user.lines("tree")[1:-1]
    inside = (re.search(r"[┏┃](.*?)[┓┃]", line) for line in lines)
    return " ".join(" ".join(re.sub("[━┷┻█▏▎▍▌▋▊▉]", " ", m[1]) for m in inside if m).split())


@pytest.mark.parametrize("size", [SMALL, (120, 30), (200, 50)])
@pytest.mark.parametrize("keys", ["g", "enter enter enter", "n n n"])
async def test_twelve_points_reads_as_plot_tree_does(keys, size):
    frame = bundled("twelve-points")
    peer = DecisionTreeClassifier(random_state=0).fit(frame[["x_0", "x_1"]], frame.y).tree_
    by_level = [0, 1, 4, 2, 3, 5, 6]
    async with explore("twelve-points", size) as user:
        assert all(hint in user["foot"] for hint in ("⏎ split", "n next", "g grow"))
        await user.press(keys)
        tree = user["tree"]
    assert [*map(int, re.findall(r"(\d+) rows?", tree))] == peer.n_node_samples[by_level].tolist()
    assert [*map(float, re.findall(r"gini ([\d.]+)", tree))] == [
        round(peer.impurity[node], 3) for node in by_level
    ]
    assert [[*map(int, pair)] for pair in re.findall(r"●(\d+) [█-▏]* ?▲(\d+)", tree)] == [
        (peer.value[node, 0] * peer.n_node_samples[node]).round().tolist() for node in by_level
    ]
    assert re.findall(r"≤ [\d.]+", tree) == [f"≤ {peer.threshold[n]:g}" for n in by_level[:3]]


async def test_the_arrows_walk_it_as_it_is_drawn():
    async with explore("twelve-points", SMALL) as user:
        await user.press("g 2")
        assert selected(user) == "x_0 12 rows gini 0.500 ●6 ▲6" and "↑↓ level" in user["foot"]
        for keys, card in (
            ("down", "x_1 6 rows gini 0.278 ●5 ▲1"),
            ("down right", "→ ▲ class 1 1 row gini 0 ●0 ▲1"),
            ("right", "→ ● class 0 1 row gini 0 ●1 ▲0"),
            ("up", "x_1 6 rows gini 0.278 ●1 ▲5"),
            ("up down down", "→ ● class 0 1 row gini 0 ●1 ▲0"),
            ("shift+left left", "→ ● class 0 5 rows gini 0 ●5 ▲0"),
            ("end", "→ ▲ class 1 5 rows gini 0 ●0 ▲5"),
            ("home right", "x_1 6 rows gini 0.278 ●1 ▲5"),
        ):
            await user.press(keys)
            assert selected(user) == card, keys
        assert re.search(r"╭─+ ≤ 5 ─+┺━+ > 5 ━+┓", user["tree"])


@pytest.mark.parametrize(
    ("table", "options"), [("iris", {}), ("credit", {"algorithm": "id3", "max_depth": 2})]
)
async def test_every_node_is_reached_by_the_arrows_alone(table, options):
    async with explore(table, (60, 16), **options) as user:
        await user.press("g 2")
        session, waiting = user.app.screen.session, [()]
        while waiting:
            path = waiting.pop()
            while session.path != path:
                depth = len(session.path)
                if session.path[:-1] != path[: max(depth - 1, 0)] or depth > len(path):
                    await user.press("up")
                elif session.path == path[:depth]:
                    await user.press("down")
                else:
                    await user.press("right" if session.path[-1] < path[depth - 1] else "left")
            assert selected(user)
            waiting += [(*path, branch) for branch in range(len(session.node.children))]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_preview_and_its_score_follow_the_cursor(size):
    async with explore("twelve-points", size) as user:
        assert selected(user).startswith("x_0? 12 rows") and "50.0% → 83.3%" in user["head"]
        assert re.findall(r"┆ ●(\d) .*?▲(\d) ┆", user["tree"]) == [("5", "1"), ("1", "5")]
        await user.press("down")
        assert selected(user).startswith("x_1?") and "50.0% → 75.0%" in user["head"]
        await user.press("up right")
        assert "≤ 6.5" in user["tree"] and "1 leaf" in user["head"]
        assert re.findall(r"┆ ●(\d) .*?▲(\d) ┆", user["tree"]) == [("5", "2"), ("1", "4")]
        await user.press("b g")
        assert "┆" not in user["tree"] and "→" not in user["head"]


async def test_the_previewed_score_is_the_one_that_enter_gives():
    for table, options in (("watermelon-missing", {"algorithm": "c45"}), ("auto-mpg", {})):
        async with explore(table, **options) as user:
            for _ in range(2):
                promised = user["head"].split("→ ")[1]
                await user.press("enter")
                assert re.search(rf"(accuracy|R²) {promised}", user["head"])


async def test_a_large_tree_shows_its_top_and_is_folded_around_the_cursor():
    async with explore("line", SMALL) as user:
        await user.press("g 2")
        assert sum(map(int, re.findall(r"▸ (\d+) leaves", user["tree"]))) == 1000
        assert "of 1,999 nodes" in user["tree"] and "all rows · 1,000 rows" in user["tree"]
        await user.press("end")
        assert "levels above" in user["tree"] and "1 row · mean" in user["tree"]
        assert selected(user) == f"→ {bundled('line').y.max():.4g} 1 row"
        await user.press("pageup pageup")
        assert "above" not in user["tree"]


async def test_a_node_that_was_folded_to_fit_opens_under_the_cursor():
    async with explore("titanic", SMALL) as user:
        await user.press("g 2")
        await user.click("tree", "leaves")
        assert "▸" not in selected(user)
        await user.press("home left left right")
        assert "▸" in selected(user)
        await user.press("space")
        assert "▸" not in selected(user)


async def test_cards_shrink_to_two_lines_and_then_to_one():
    async with explore("iris", (200, 50)) as user:
        await user.press("g 2")
        assert selected(user) == "petal_length 150 rows gini 0.667 ●50 ▲50 ■50"
        for size, card in (((150, 25), "petal_length ●50 ▲50 ■50"), ((150, 19), "petal_length")):
            await user.pilot.resize_terminal(*size)
            await user.settle()
            numbers = sorted(re.findall(r"#(\d) ", user["tree"]))
            assert selected(user) == card and numbers == [*"123456789"]
            assert "all rows · 150 rows · gini 0.667 · ●50 ▲50 ■50" in user["tree"]


async def test_folding():
    async with explore("twelve-points") as user:
        await user.press("g 2 down space")
        assert user["tree"].count("▸ 2 leaves") == 1 and "≤ 8" not in user["tree"]
        await user.press("space")
        assert "▸" not in user["tree"]
        await user.press("up minus")
        assert user["tree"].count("▸ 2 leaves") == 2 and "3 of 7 nodes" in user["tree"]
        await user.press("down down")
        assert user["tree"].count("▸ 2 leaves") == 1 and selected(user).startswith("→ ● class 0")
        await user.press("home plus")
        assert "▸" not in user["tree"]


async def test_the_mouse_selects_folds_and_pans():
    async with explore("titanic", SMALL) as user:
        await user.press("g 2")
        await user.click("tree", "●468")
        assert selected(user) == "Age ●468 ▲109"
        await user.click("tree", "●468")
        assert selected(user).startswith("▸") and "≤ 6.5" not in user["tree"]
        await user.press("home plus")
        before, panel = user.lines("tree"), user.widget("tree")
        await user.pilot.mouse_down(panel, (40, 10))
        await user.pilot.hover(panel, (47, 10))
        await user.pilot.mouse_up(panel, (47, 10))
        await user.settle()
        assert [line[8:-1] for line in user.lines("tree")[1:10]] == [
            line[1:-8] for line in before[1:10]
        ]
        assert selected(user).startswith("Sex")


async def test_the_selected_condition_is_readable_whole():
    names = [f"a rather long category {letter}" for letter in "abcdefgh"]
    frame = pd.DataFrame({"kind_of_the_thing": names * 3, "y": [*"ppppqqqq"] * 3})
    whole = f"kind_of_the_thing in {{{', '.join(names[:4])}}}"

    def text(name):
        return " ".join(" ".join(line[1:-1] for line in user.lines(name)).split())

    async with explore(frame, SMALL, target="y") as user:
        assert whole in text("splits") and "+3" in user["tree"]
        await user.press("enter 2 home down")
        assert whole in text("tree")
        await user.press("D")
        assert whole in text("tree")


async def test_the_outline_is_one_key_away_and_has_a_header():
    async with explore("iris", max_depth=2) as user:
        await user.press("g 2 D")
        assert user.lines("tree")[1].strip("│").split() == ["node", "rows", "predicts", "rate"]
        await user.press("end left left")
        assert "▸petal_length > 2.45 +2" in user.cursor("tree")
        await user.press("D")
        assert selected(user).startswith("petal_width 100 rows") and "▸ 2 leaves" in user["tree"]


async def test_cards_carry_a_classs_rate_and_the_holdouts():
    async with explore("titanic", features="Sex", holdout_where="Pclass = 3") as user:
        await user.press("g 2 c down")
        # In the first two classes 9 of 170 women died, and 177 of all 400. In the third, 72 of 144.
        assert selected(user).endswith("●9 ▲161 ● 5.3% ×0.1 holdout 50.0%!")


async def test_leaves_bear_their_numbers_and_names():
    name = "[b]Far to the right and high up"
    dtcore.grow("twelve-points").relabel({1: "Low", 4: name}).save("tree.json")
    async with explore("tree.json", SMALL) as user:
        await user.press("2 end")
        assert "#1 Low ─" in user["tree"] and "#2 ─" in user["tree"] and "#3 ─" in user["tree"]
        assert "#4 [b]Far to" in user["tree"] and f"#4 {name} · x_1 > 2.5" in user["tree"]
        await user.pilot.resize_terminal(200, 50)
        await user.settle()
        assert selected(user).startswith(f"→ ▲ class 1 {name} 5 rows") and "#4 ━" in user["tree"]


async def test_a_preview_has_no_numbers_and_moves_none():
    async with explore("twelve-points") as user:
        await user.press("enter")
        assert "┆" in user["tree"] and sorted(re.findall(r"#\d", user["tree"])) == ["#2"]
        await user.press("enter")
        assert sorted(re.findall(r"#\d", user["tree"])) == ["#1", "#2"]


async def test_regression_cards_have_the_mean_on_a_colour_scale():
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [100_000, 120_000, 300_000, 340_000]})
    async with explore(frame, target="y", task="regression", max_depth=1) as user:
        await user.press("g 2")
        assert "2 rows mean 110,000" in user["tree"] and "std dev 20,000" in user["tree"]
        y, line = next((y, s) for y, s in enumerate(user.screen.splitlines()) if "mean 110" in s)
        low, high = (
            user.app.screen.get_style_at(line.index(mean), y).bgcolor.triplet
            for mean in ("110,000", "320,000")
        )
        assert low.blue > low.red and high.red > high.blue and "low" in user["tree"]


async def test_a_deep_tree_and_a_wide_split_can_be_walked():
    async with explore(case("deep_chain"), SMALL, target="y") as user:
        await user.press("g 2 end up left")
        assert "levels above" in user["tree"] and selected(user)
    frame = pd.DataFrame({"kind": [f"k{n:03}" for n in range(300)] * 4, "y": [*"ab" * 600]})
    async with explore(frame, SMALL, target="y", algorithm="id3", features="kind") as user:
        await user.press("g 2 down" + " right" * 20)
        assert "kind = k020" in user["tree"] and user["tree"].count("more") == 2


async def test_the_cursor_leaves_no_gap_in_a_class_bar():
    async with explore("credit") as user:
        await user.press("2 D")
        y, line = next((y, s) for y, s in enumerate(user.screen.splitlines()) if "▶" in s)
        style = user.app.screen.get_style_at(re.search("[▉-▏]", line).start(), y)
        assert (style.color.triplet.hex, style.bgcolor.triplet.hex) == CLASS_COLOURS[:2]


async def test_a_node_folds_while_the_picture_is_built_around_a_node_below_it():
    async with explore("titanic", SMALL) as user:
        await user.press("g 2 end up up space")
        assert selected(user).startswith("▸")


async def test_the_top_of_a_large_tree_is_filled_level_by_level():
    async with explore("titanic", (120, 30)) as user:
        await user.press("g 2")
        # Women by class and men by age, and each of those four groups split again.
        for counts in ("●9 ▲161", "●72 ▲72", "●8 ▲16", "●460 ▲93", "●48 ▲69", "●383 ▲50"):
            assert counts in user["tree"]


@pytest.mark.parametrize(("size", "holdout"), [((20, 8), None), ((38, 14), 0.3)])
async def test_the_outline_survives_a_narrow_panel(size, holdout):
    async with explore("iris", size, holdout=holdout) as user:
        await user.press("D g end")
        assert not list(Path().rglob("errors.log"))


async def test_where_width_is_short_cards_are_tall_and_keep_names_rows_and_rates():
    frame = bundled("titanic")
    model = dtcore.grow("titanic", features="Sex,Pclass,Fare", max_depth=3, cost="1=2", holdout=0.2)
    model = model.relabel({number: f"Travellers of kind K{number}" for number in range(1, 9)})
    frame = frame.drop(state(model).data.holdout)
    leaves = frame.Survived.groupby(model.apply(frame))
    async with explore(model, (120, 36)) as user:
        await user.press("2 down down down")
        assert "nodes" not in user["tree"] and "Tree · gini by cost" in user["tree"]
        for number, own in leaves:
            figures = f"Travellers of kind K{number} {len(own)} rows ▲ {own.mean():.1%}"
            assert re.fullmatch(rf"#{number} [●▲][01]( !)? {figures}", selected(user))
            await user.press("right")


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
async def test_ten_leaves_of_prices_are_whole_with_their_numbers(algorithm):
    kinds = [f"district {letter} north" for letter in "abcdefghij"]
    frame = pd.DataFrame({"kind": kinds * 100, "y": [*range(110_000, 210_000, 10_000)] * 100})
    async with explore(
        frame, (120, 36), target="y", task="regression", algorithm=algorithm
    ) as user:
        await user.press("g 2")
        assert sorted(map(int, re.findall(r"#(\d+)", user["tree"]))) == [*range(1, 11)]
        assert user["tree"].count(" 100 rows") == 10
        assert all(f"{price:,}" in user["tree"] for price in frame.y[:10])


async def test_with_no_class_chosen_every_rate_is_the_positive_classs():
    async with explore("titanic", features="Sex", holdout_where="Pclass = 3") as user:
        await user.press("g 2 down")
        # In the first two classes 9 of 170 women died, and in the third 72 of 144.
        assert selected(user).endswith("● 5.3% holdout 50.0%!")
        await user.press("D")
        assert user.cursor("tree").endswith("170 5% 144 50%! ▲ 1")
        assert "rows ●rate holdout ●rate" in user["tree"]
        await user.press("c")
        assert "lift" in user["tree"]
        await user.press("c c")
        assert "Rates are those of 0, the positive class." in user["status"]
        assert user.cursor("tree").endswith("170 5% 144 50%! ▲ 1")


async def test_in_a_narrow_outline_the_figures_give_way_to_the_conditions():
    async with explore("titanic", SMALL, features="Sex,Fare", max_depth=3, holdout=0.3) as user:
        await user.press("g D tab down")
        assert "holdout" in user["tree"] and "←→ level Space fold" in user["foot"]
        await user.press("down down")
        await user.press("tab right")
        assert user.widget("tree").outer_size.width == 40 and "holdout" not in user["tree"]
        assert re.search(r"Fare ≤ [\d.]+ #1 .*\d%", user.cursor("tree"))


async def test_a_folded_tree_has_tall_cards_where_height_is_spare():
    frame = pd.DataFrame(
        {"kind": [f"k{n:02}" for n in range(40)] * 4, "y": [*range(1000, 1040)] * 4}
    )
    async with explore(
        frame, (120, 36), target="y", task="regression", algorithm="id3", features="kind"
    ) as user:
        await user.press("g 2 down")
        assert "of 41 nodes" in user["tree"] and selected(user) == "#1 4 rows 1000"
