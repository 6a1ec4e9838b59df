"""The drawn tree: its figures, its keys, its preview and the mouse."""

import re

import pandas as pd
import pytest
from driver import LARGE, SMALL, explore
from sklearn.tree import DecisionTreeClassifier
from support import bundled, case, state

import dtcore


def selected(user):
    """The text inside the card that has the heavy border."""
    lines = user.lines("tree")[1:-1]
    inside = (re.search(r"[┏┃┗](.*?)[┓┃┛]", line) for line in lines)
    return " ".join(" ".join(re.sub("[━┷┻█▏▎▍▌▋▊▉]", " ", m[1]) for m in inside if m).split())


@pytest.mark.parametrize("size", [SMALL, (120, 30), (200, 50)])
@pytest.mark.parametrize("keys", ["g", "enter enter enter", "n n n"])
async def test_twelve_points_reads_as_plot_tree_does(keys, size):
    frame = bundled("twelve-points")
    peer = DecisionTreeClassifier(random_state=0).fit(frame[["x_0", "x_1"]], frame.y).tree_
    by_level = [0, 1, 4, 2, 3, 5, 6]
    async with explore("twelve-points", size) as user:
        assert all(hint in user["foot"] for hint in ("⏎ split", "w working", "g grow"))
        await user.press(f"{keys} 2")
        tree = " ".join(user.lines("tree")[:-2])  # without the caption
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
        assert selected(user) == "all rows ●6 ▲6 gini 0.500 12 rows" and "↑↓←→ node" in user["foot"]
        for keys, card in (
            ("down", "x_0 ≤ 5 ●5 ▲1 gini 0.278 6 rows"),
            ("down right", "x_1 > 8 ●0 ▲1 gini 0 #2 → class 1 1 row"),
            ("right", "x_1 ≤ 2.5 ●1 ▲0 gini 0 #3 → class 0 1 row"),
            ("up", "x_0 > 5 ●1 ▲5 gini 0.278 6 rows"),
            ("up down down", "x_1 ≤ 2.5 ●1 ▲0 gini 0 #3 → class 0 1 row"),
            ("shift+left left", "x_1 ≤ 8 ●5 ▲0 gini 0 #1 → class 0 5 rows"),
            ("end", "x_1 > 2.5 ●0 ▲5 gini 0 #4 → class 1 5 rows"),
            ("home right", "x_0 > 5 ●1 ▲5 gini 0.278 6 rows"),
        ):
            await user.press(keys)
            assert selected(user) == card, keys
        assert re.search(r"╭─+┺━+┓", user["tree"])


@pytest.mark.parametrize(
    ("table", "options"), [("iris", {}), ("credit", {"algorithm": "id3", "max_depth": 2})]
)
async def test_every_node_is_reached_by_the_arrows_alone(table, options):
    async with explore(table, (60, 16), **options) as user:
        await user.press("g 2")
        session, waiting = user.app.screen.session, [()]
        while waiting:
            path = waiting.pop()
            for _ in range(40):
                depth = len(session.path)
                if session.path == path:
                    break
                if session.path[:-1] != path[: max(depth - 1, 0)] or depth > len(path):
                    await user.press("up")
                elif session.path == path[:depth]:
                    await user.press("down")
                else:
                    await user.press("right" if session.path[-1] < path[depth - 1] else "left")
            assert session.path == path and selected(user)
            waiting += [(*path, branch) for branch in range(len(session.node.children))]


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_the_preview_and_its_score_follow_the_cursor(size):
    async with explore("twelve-points", size) as user:
        assert selected(user).startswith("all rows") and "50.0% → 83.3%" in user["head"]
        assert re.findall(r"┆ ●(\d) .*?▲(\d) ┆", user["tree"]) == [("5", "1"), ("1", "5")]
        await user.press("down")
        assert "x_1 ≤ 3.5" in user["tree"] and "50.0% → 75.0%" in user["head"]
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
        assert "of 1,999 nodes" in user["tree"] and "1,000 rows →" in user["tree"]
        await user.press("end")
        assert "levels above" in user["tree"]
        assert selected(user).endswith(f"1 row #1000 → {bundled('line').y.max():.4g}")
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


async def test_a_card_has_three_sizes_and_each_has_its_condition_bar_and_rows():
    cards = {
        24: "x_0 ≤ 5 ●5 ▲1 gini 0.278 6 rows",
        20: "x_0 ≤ 5 ●5 ▲1 6 rows",
        16: "x_0 ≤ 5 6 rows",
    }
    async with explore("twelve-points", SMALL) as user:
        await user.press("g 2 down")
        for height, card in cards.items():
            await user.resize((80, height))
            assert selected(user) == card and re.search("┃[^┃]*█[^┃]*┃", user["tree"])
            assert re.findall(r"#(\d) →", user["tree"]) == [*"1234"]
            assert "x_0 ≤ 5 · ●5 ▲1 · gini 0.278" in user["tree"]


async def test_long_names_are_wrapped_before_a_node_is_folded():
    async with explore("credit", (120, 30), holdout=0.3, max_depth=3) as user:
        await user.press("g 2 down down down")
        assert "▸" not in user["tree"] and selected(user).startswith("property_ magnitude in {")


async def test_folding():
    async with explore("twelve-points") as user:
        await user.press("g 2 down space")
        assert user["tree"].count("▸ 2 leaves") == 1 and "≤ 8" not in user["tree"]
        await user.press("space")
        assert "▸" not in user["tree"]
        await user.press("space right space left")
        assert user["tree"].count("▸ 2 leaves") == 2 and "3 of 7 nodes" in user["tree"]
        await user.press("down")
        assert user["tree"].count("▸ 2 leaves") == 1 and "#1 → class 0" in selected(user)
        await user.press("home :Unfold")
        assert "▸" not in user["tree"]


async def test_the_mouse_selects_and_folds():
    async with explore("titanic", SMALL) as user:
        await user.press("g 2")
        await user.click("tree", "577 rows")
        assert selected(user) == "Sex = male 577 rows"
        await user.click("tree", "577 rows")
        assert "▸" in selected(user) and "≤ 6.5" not in user["tree"]


async def test_the_selected_condition_is_readable_whole():
    names = [f"a rather long category {letter}" for letter in "abcdefgh"]
    frame = pd.DataFrame({"kind_of_the_thing": names * 3, "y": [*"ppppqqqq"] * 3})
    whole = f"kind_of_the_thing in {{{', '.join(names[:4])}}}"

    def text(name):
        return " ".join(" ".join(line[1:-1] for line in user.lines(name)).split())

    async with explore(frame, SMALL, target="y") as user:
        assert whole in text("splits") and "…}" in user["tree"]
        await user.press("enter 2 home down")
        assert whole in text("tree")


async def test_cards_carry_a_classs_rate_and_the_holdouts():
    async with explore("titanic", features="Sex", holdout_where="Pclass = 3") as user:
        await user.press("g 2 c down")
        # In the first two classes 9 of 170 women died, and 177 of all 400. In the third, 72 of 144.
        assert selected(user).startswith(
            "Sex = female ●9 ▲161 gini 0.100 ● 5.3% ×0.1 holdout 50.0%!"
        )


async def test_leaves_bear_their_numbers_and_names():
    name = "[b]Far to the right and high up"
    dtcore.grow("twelve-points").relabel({1: "Low", 4: name}).save("tree.json")
    async with explore("tree.json", SMALL) as user:
        await user.press("2 end")
        assert "#1 Low" in user["tree"] and "#2 →" in user["tree"] and "#3 →" in user["tree"]
        assert "#4 [b]Far to" in user["tree"] and f"#4 {name} · x_1 > 2.5" in user["tree"]
        await user.pilot.resize_terminal(200, 50)
        await user.settle()
        assert selected(user).endswith(f"#4 {name} → class 1 5 rows")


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
        assert "#1 → 110,000" in user["tree"] and "std dev 20,000" in user["tree"]
        y, line = next((y, s) for y, s in enumerate(user.screen.splitlines()) if "→ 110" in s)
        low, high = (
            user.app.screen.get_style_at(line.index(mean), y).bgcolor.triplet
            for mean in ("110,000", "320,000")
        )
        assert low.green < high.green and "low" in user["tree"]


async def test_a_deep_tree_and_a_wide_split_can_be_walked():
    async with explore(case("deep_chain"), SMALL, target="y") as user:
        await user.press("g 2 end up left")
        assert "levels above" in user["tree"] and selected(user)
    frame = pd.DataFrame({"kind": [f"k{n:03}" for n in range(300)] * 4, "y": [*"ab" * 600]})
    async with explore(frame, SMALL, target="y", algorithm="id3", features="kind") as user:
        await user.press("g 2 down" + " right" * 20)
        assert "kind = k020" in user["tree"] and user["tree"].count("more") == 2


async def test_a_node_folds_while_the_picture_is_built_around_a_node_below_it():
    async with explore("titanic", SMALL) as user:
        await user.press("g 2 end up up space")
        assert re.search(r"▸ \d+ leaves$", selected(user))


async def test_the_top_of_a_large_tree_is_filled_level_by_level():
    async with explore("titanic", (120, 30)) as user:
        await user.press("g 2")
        # Women by class and men by age, and each of those four groups split again.
        for rows in (170, 144, 24, 553, 117, 433):
            assert f" {rows} rows" in user["tree"]


async def test_where_width_is_short_cards_are_tall_and_keep_names_and_rows():
    frame = bundled("titanic")
    model = dtcore.grow("titanic", features="Sex,Pclass,Fare", max_depth=3, cost="1=2", holdout=0.2)
    model = model.relabel({number: f"Travellers of kind K{number}" for number in range(1, 9)})
    frame = frame.drop(state(model).data.holdout)
    leaves = frame.Survived.groupby(model.apply(frame))
    async with explore(model, (120, 36)) as user:
        await user.press("2 down down down")
        assert "nodes" not in user["tree"] and "Tree · gini by cost" in user["tree"]
        for number, own in leaves:
            assert f"#{number} Travellers of kind K{number} →" in selected(user)
            assert f"{len(own)} rows" in selected(user)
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
        assert user["tree"].count("100 rows") == 10
        assert all(f"{price:,}" in user["tree"] for price in frame.y[:10])


async def test_with_no_class_chosen_every_rate_is_the_positive_classs():
    async with explore("titanic", features="Sex", holdout_where="Pclass = 3") as user:
        await user.press("g 2 down")
        # In the first two classes 9 of 170 women died, and in the third 72 of 144.
        assert "● 5.3% holdout 50.0%!" in selected(user)
        await user.press("c")
        assert "● 5.3% ×0.1" in selected(user)
        await user.press("c c")
        assert "Rates are those of 0, the positive class." in user["status"]
        assert "● 5.3% holdout 50.0%!" in selected(user)


async def test_a_folded_tree_has_boxes_where_height_is_spare():
    frame = pd.DataFrame(
        {"kind": [f"k{n:02}" for n in range(40)] * 4, "y": [*range(1000, 1040)] * 4}
    )
    async with explore(
        frame, (120, 40), target="y", task="regression", algorithm="id3", features="kind"
    ) as user:
        await user.press("g 2 down")
        assert "of 41 nodes" in user["tree"] and selected(user) == "kind = k00 #1 → 1000 4 rows"
