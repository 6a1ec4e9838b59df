"""The plots and tables of the whole tree show what is in the data."""

import re

import numpy as np
import pandas as pd
import pytest
from driver import SMALL, explore
from rich.cells import cell_len
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import bundled

import dtcore
from dtcore.export.palette import CLASS_SYMBOLS
from tui.widgets.plot import Axis, Frame

BEADS = "⠛⠶⣤"


class Plot:
    """The plot in the side panel, as a reader sees it."""

    def __init__(self, user):
        self.user, self.lines = user, [line[1:-1] for line in user.lines("side")[1:-1]]
        (self.bottom,) = (at for at, line in enumerate(self.lines) if "└" in line)
        self.left = self.lines[self.bottom].index("└") + 1
        self.cells = [line[self.left :] for line in self.lines[1 : self.bottom]]
        self.words = " ".join(" ".join([self.lines[0], *self.lines[self.bottom + 2 :]]).split())
        marks = [
            at for at, glyph in enumerate(self.lines[self.bottom][self.left :]) if glyph == "┬"
        ]
        self.across = dict(zip(self.lines[self.bottom + 1].split(), marks, strict=True))
        self.up = {
            line.partition("┤")[0].strip(): row
            for row, line in enumerate(self.lines[1 : self.bottom])
            if "┤" in line
        }

    def where(self, glyphs):
        """Rows and columns."""
        return [
            (row, column)
            for row, line in enumerate(self.cells)
            for column, glyph in enumerate(line)
            if glyph in glyphs
        ]

    @property
    def dotted(self):
        return self.where([chr(code) for code in range(0x2801, 0x2900)])

    def style(self, row, column):
        area = self.user.widget("side").content_region
        return self.user.app.screen.get_style_at(area.x + self.left + column, area.y + 1 + row)

    def x(self, column):
        """The value in the middle of a column, by the first and last ticks."""
        (low, start), *_, (high, stop) = self.across.items()
        low, high = (float(label.replace(",", "")) for label in (low, high))
        return low + (column - start) / (stop - start) * (high - low)


async def grown(user, view):
    await user.press("g")
    await user.view(view)


async def focus(user):
    """Give the side panel's view the keys."""
    for _ in range(5):
        if not user.widget("side").has_class("focused"):
            await user.press("tab")


def saved(frame):
    frame.to_csv("table.csv", index=False)
    return dtcore.grow("table.csv", target=frame.columns[-1], max_depth=0)


def prices():
    area = np.arange(500, 3500, 10)
    return pd.DataFrame({"area": area, "lot": area * 7 % 20_000 / 4 + 9000, "price": area * 150})


async def test_crowded_cells_show_the_classes_in_proportion():
    frame = bundled("titanic")
    men = frame[(frame.Sex == "male") & (frame.Pclass > 1)]
    assert (len(men), men.Survived.sum()) == (455, 64)
    async with explore("titanic", features="Pclass,Sex") as user:
        await user.press("3")
        await grown(user, "Predictions")
        plot = Plot(user)
        middle, first = sum(plot.up.values()) / 2, (plot.across["1"] + plot.across["2"]) / 2
        died, survived = (
            sum(row < middle and column > first for row, column in plot.where(glyph))
            for glyph in "●▲"
        )
        assert survived / (died + survived) == pytest.approx(64 / 455, abs=0.03)


async def test_a_minority_shows_on_axes_of_numbers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((1500, 2)) ** 3, columns=["a", "b"])
    frame["y"] = np.where(np.arange(1500) % 5, "common", "rare")
    async with explore(saved(frame), SMALL) as user:
        await user.view("Predictions")
        common, rare = (len(Plot(user).where(glyph)) for glyph in "●▲")
        assert rare / (common + rare) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("colours", ["", "1"])
async def test_the_line_leaves_every_row_in_sight(monkeypatch, colours):
    if colours:
        monkeypatch.setenv("NO_COLOR", colours)
    async with explore("sine", holdout=0.3) as user:
        await user.press("3")
        await user.view("Predictions")
        before = Plot(user).where("•○◉")
        await grown(user, "Predictions")
        plot = Plot(user)
        assert len(plot.where("•○◉")) >= 0.95 * len(before) > 70 and len(plot.dotted) > 10
        assert 40 < len(plot.where("○◉")) <= 60
        assert "• training rows ○ holdout rows ◉ both ⠒⠒⠒ the tree" in plot.words


async def test_a_crowd_of_rows_leaves_the_line_in_sight():
    async with explore("line") as user:
        await grown(user, "Predictions")
        plot = Plot(user)
        assert min(len(plot.dotted), len(plot.where("•"))) > len(plot.cells[0]) / 3


async def test_nineteen_classes_are_all_in_the_legend():
    labels = np.arange(380) % 19
    names = [f"leaf-spot-of-the-kind-{label:02}" for label in labels]
    frame = pd.DataFrame({"a": labels % 5 + np.arange(380) / 999, "b": labels // 5, "y": names})
    async with explore(saved(frame), SMALL) as user:
        await grown(user, "Predictions")
        await focus(user)
        await user.press("z")
        for label in range(19):
            assert re.search(rf"{CLASS_SYMBOLS[label]} lea\S*{label:02}", Plot(user).words)


@pytest.mark.parametrize("theme", ["textual-dark", "textual-light"])
async def test_marks_stand_out_on_the_regions(theme):
    def luminance(colour):
        parts = np.array(colour.get_truecolor()) / 255
        linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    async with explore("titanic", features="Pclass,Sex") as user:
        user.app.theme = theme
        await grown(user, "Predictions")
        plot = Plot(user)
        styles = {plot.style(*cell) for cell in plot.where("●▲")}
        assert len({style.bgcolor for style in styles}) == 2
        for style in styles:
            darker, lighter = sorted(map(luminance, (style.color, style.bgcolor)))
            assert lighter / darker >= (7 if theme == "textual-dark" else 3)


def twice(frame):
    """A model whose holdout is a copy of its training rows."""
    both = pd.concat([frame.assign(part="first"), frame.assign(part="second")])
    both.to_csv("table.csv", index=False)
    options = {"features": list(frame.columns[:-1]), "holdout_where": "part = second"}
    return dtcore.grow("table.csv", target=frame.columns[-1], **options)


@pytest.mark.parametrize("view", ["Overfit", "Lift", "ROC"])
async def test_curves_that_coincide_both_show_in_the_same_cells(monkeypatch, view):
    frame = bundled("titanic")[["Pclass", "SibSp", "Sex", "Survived"]]

    async def drawn(model):
        async with explore(model) as user:
            await user.view(view)
            plot = Plot(user)
            curve = [cell for cell in plot.dotted if not plot.style(*cell).dim]
            several = [(r, c) for r, c in curve if (ord(plot.cells[r][c]) - 0x2800).bit_count() > 1]
            return plot, several, [plot.style(*cell).color for cell in several]

    plot, cells, colours = await drawn(twice(frame))
    shares = pd.Series(colours).value_counts(normalize=True)
    assert shares.iloc[0] < 0.65 and shares.iloc[1] > 0.35
    assert "training" in plot.words and "holdout" in plot.words
    monkeypatch.setenv("NO_COLOR", "1")
    plain, _, _ = await drawn(twice(frame))
    assert plain.dotted == plot.dotted
    kept = [plain.cells[r][c] == plot.cells[r][c] for r, c in cells]
    assert 0.3 < np.mean(kept) < 0.7 and plain.where(BEADS) and "⠶ ⠶ holdout" in plain.words


async def test_fit_marks_the_cells_that_both_parts_share():
    async with explore(twice(bundled("sine"))) as user:
        await user.view("Fit")
        plot = Plot(user)
        assert plot.where("◉") and not plot.where("•○") and "◉ both" in plot.words


async def test_the_roc_legend_has_the_area():
    frame = bundled("titanic")
    async with explore("titanic", SMALL, max_depth=1) as user:
        await grown(user, "ROC")
        area = roc_auc_score(frame.Survived, frame.Sex == "female")
        assert f"training AUC {area:.3f}" in Plot(user).words


async def test_leaves_grow_to_the_right_and_the_arrows_follow():
    async with explore("iris") as user:
        await grown(user, "Overfit")
        assert list(Plot(user).across) == ["1", "2", "5"]
        await user.press("p enter end")
        await user.view("Path")
        assert list(Plot(user).across) == ["1", "2", "5"]
        assert "1 leaf" in user["head"]
        for key, label in (("right", "2"), ("left", "1"), ("up", "2"), ("down", "1")):
            await user.press(key)
            plot = Plot(user)
            assert [column for _, column in plot.where("◆")] == [plot.across[label]]
        await user.press("home")
        assert "9 leaves" in user["head"] and "◆ this step ◇ its pick" in Plot(user).words


async def test_the_earlier_column_goes_across_and_the_axes_keep_still():
    async with explore("twelve-points", SMALL) as user:
        seen = []
        for key in ("b", "down", "up", "g", "down", "right_square_bracket", "down"):
            await user.press(key)
            await user.view("Predictions")
            plot = Plot(user)
            assert "↑ x_1 → x_0" in plot.words and min(len(plot.across), len(plot.up)) >= 2
            seen.append((plot.across, plot.up, plot.where("●"), plot.where("▲")))
        assert all(one == seen[0] for one in seen)


@pytest.mark.parametrize("kind", ["number", "date", "log", "percent"])
def test_no_axis_has_fewer_than_two_ticks(kind):
    random = np.random.default_rng(0)
    for _ in range(300):
        ends = random.random(2)
        axis = {
            "number": Axis.over((ends - random.random()) * 10.0 ** random.integers(-3, 7)),
            "date": Axis.over(1.6e15 + ends * 10.0 ** random.integers(9, 15), "date"),
            "log": Axis.of_counts(np.round(10 ** (3 * ends))),
            "percent": Axis.over(ends ** random.integers(0, 3), "percent"),
        }[kind]
        frame = Frame(int(random.integers(56, 200)), int(random.integers(6, 46)), axis, axis)
        assert frame.x_axis()[0].count("┬") >= 2, axis
        assert sum("┤" in frame.y_axis(row) for row in range(frame.rows)) >= 2, axis


async def test_the_zoom_widens_step_by_step():
    async with explore("line") as user:
        await user.press("g t")
        await user.type("1")
        await user.press("enter")
        await user.view("Predictions")
        spans, zooms = [], []
        for _ in range(14):
            plot = Plot(user)
            spans.append(plot.x(len(plot.cells[0])) - plot.x(0))
            zooms += map(int, re.findall(r"Zoomed to (\d+) rows", plot.words))
            await user.press("backspace")
    frame = bundled("line")
    fitted = DecisionTreeRegressor().fit(frame[["x"]].to_numpy(), frame.y)
    ancestors = fitted.tree_.n_node_samples[fitted.decision_path([[1]]).indices]
    assert [*dict.fromkeys(zooms)] == [rows for rows in ancestors[::-1] if 20 <= rows < 750]
    assert spans == sorted(spans) and spans[0] < np.ptp(frame.x) / 15 < spans[-1] / 15


async def test_prices_have_separators_and_columns_one_format():
    frame = prices()
    async with explore(saved(frame)) as user:
        await user.view("Predictions")
        assert "200,000" in Plot(user).up
        await user.view("Rows")
        heading, first, second = user.lines("side")[1:4]
        assert heading.split()[1:-1] == ["row", "actual", "predicted", "area", "lot"]
        mean = f"{frame.price.mean():,.0f}"
        assert first.split()[-5:-1] == ["75,000", mean, "500", "9,875.0"]
        assert heading.index("lot") + 3 == first.index("9,875.0") + 7 == second.index("9,892.5") + 7
        await user.view("Leaves")
        assert f" {mean} " in user.cursor("side")


async def test_rows_mark_the_holdout_and_keep_their_numbers_in_line():
    async with explore("twelve-points", holdout_where="x_0 = 7") as user:
        await user.view("Rows")
        first, second = user.lines("side")[2:4]
        assert first.index("1h") == second.index("2 ") and "h: holdout" in user["side"]


async def test_scores_have_bars_and_use_a_wide_panel():
    frame = bundled("titanic")
    X = frame[["Pclass", "Sex"]].assign(Sex=frame.Sex == "male")
    fitted = DecisionTreeClassifier(max_depth=2).fit(X, frame.Survived)
    async with explore("titanic", (200, 50), features="Pclass,Sex", max_depth=2) as user:
        await grown(user, "Scores")
        await focus(user)
        await user.press("z")
        assert re.search("Overall +Importance +Confusion", user.lines("side")[1])
        assert "share of the gain" in user["side"]
        bars = [
            len(re.search(f"{name} {share:.1%} (█+)", user["side"])[1])
            for name, share in zip(X, fitted.feature_importances_, strict=True)
        ]
        assert bars[0] == pytest.approx(bars[1] * np.divide(*fitted.feature_importances_), abs=1)
        (right, wrong), _ = confusion_matrix(frame.Survived, fitted.predict(X))
        assert f"● 0 {right} {wrong}" in user["side"]


def entries(user):
    """By their numbers, the leaves on show: whether each is selected, and its rule."""
    found, number = {}, None
    for line in user.lines("side")[2:-1]:
        line = line[1:-1]
        if start := re.match(r"(▶?) +(\d+) +\d+ .*% +[●▲] \w+ (.*)", line):
            found[number := int(start[2])] = [bool(start[1]), start[3]]
        elif start := re.match(r" ─ Leaf (\d+)", line):  # its details, which may have the rule
            found[number := -int(start[1])] = [True, ""]
        elif not re.search("precision|capture|^ training", line):
            found[number][1] += " " + line
    if number < 0 and (details := found.pop(number))[1].strip():
        found[-number] = details
    return {number: (own, " ".join(rule.split())) for number, (own, rule) in found.items()}


@pytest.mark.parametrize("size", [SMALL, (120, 30)])
async def test_no_two_rules_read_the_same_and_the_selected_one_is_whole(size):
    frame = bundled("credit")
    async with explore("credit", size, max_depth=6) as user:
        await grown(user, "Leaves")
        await focus(user)
        await user.press("z")
        model, short = user.app.model, {}
        leaf_of = pd.Series(model.apply(frame))
        for _ in range(model.leaves):
            for number, (selected, rule) in entries(user).items():
                if selected:
                    assert user.cursor("side").split()[1] == str((leaf_of == number).sum())
                    assert rows_of(frame, rule) == list(leaf_of.index[leaf_of == number])
                else:
                    short[number] = rule
            await user.press("down")
        assert len(set(short.values())) == len(short) >= model.leaves - 2


def rows_of(frame, rule):
    """The rows that a rule picks, by pandas."""
    for condition in rule.split(" and "):
        if found := re.fullmatch(r"(\w+) (?:in \{(.*)\}|= (.*))", condition):
            frame = frame[frame[found[1]].isin((found[2] or found[3]).split(", "))]
        elif found := re.fullmatch(r"(\w+) (?:not in \{(.*)\}|≠ (.*))", condition):
            frame = frame[~frame[found[1]].isin((found[2] or found[3]).split(", "))]
        else:
            frame = frame.query(condition.replace("≤", "<="))
    return list(frame.index)


async def test_leaves_have_their_figures_and_a_click_selects():
    frame = bundled("titanic")
    men = frame[frame.Sex == "male"]
    training, holdout = (men.Survived[(men.Pclass == 1) == side] == 1 for side in (False, True))
    async with explore("titanic", features="Sex", holdout_where="Pclass = 1") as user:
        await grown(user, "Leaves")
        assert "leaf rows share events classes ▲rate 95% interval lift capture" in user["side"]
        assert user.cursor("side").startswith("1 ")
        await user.click("side", "Sex = male")
        figures = f"{training.sum()} .* {training.mean():.1%} .* ● 0 {holdout.mean():.1%}!"
        assert re.match(rf"2 {len(training)} \S+ {figures} {len(holdout)}", user.cursor("side"))


@pytest.mark.parametrize("view", ["Predictions", "Scores", "Leaves", "Rows", "ROC"])
async def test_wide_characters_line_up(view):
    async with explore("watermelon", algorithm="id3") as user:
        await grown(user, view)
        assert len({cell_len(line) for line in user.lines("side")}) == 1 and "是" in user["side"]


@pytest.mark.parametrize(
    ("options", "measure"),
    [({}, "AUC"), ({"cost": "yes=20"}, "cost per row"), ({"min_samples_leaf": 1}, "accuracy")],
)
async def test_overfit_is_drawn_in_the_headers_measure(options, measure):
    x = np.arange(1000)
    frame = pd.DataFrame({"x": x, "y": np.where((x > 600) & (x % 10 == 0), "yes", "no")})
    settings = {"min_samples_leaf": 50, "holdout": 0.3} | options
    async with explore(frame, target="y", features="x", **settings) as user:
        await user.press("g 5")
        await user.view("Overfit")
        assert f"training {measure}" in user["head"] and f"↑ {measure} →" in user["side"]
