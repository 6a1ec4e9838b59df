"""The Predictions view shows what is in the data."""

import re

import numpy as np
import pandas as pd
import pytest
from driver import explore
from rich.cells import cell_len
from rich.color import Color
from rich.console import Console
from sklearn.tree import DecisionTreeRegressor
from support import ROOT, bundled, case, state

import dtcore
from dtcore.export.palette import CLASS_SYMBOLS
from dtcore.session import Exploration, grown_on_resample
from tui.runtime.jobs import Jobs
from tui.state.session import Session
from tui.views.predictions import PredictionsView
from tui.widgets.theme import Theme

ACCENT, ALARM = Color.parse("#a48fff"), Color.parse("#ff0000")
DARK = Theme("#121212", ACCENT, ALARM, colourful=True)
LIGHT = Theme("#ffffff", ACCENT, ALARM, colourful=True)
NO_COLOUR = Theme("#000000", ACCENT, ALARM, colourful=False)
BRAILLE = [chr(code) for code in range(0x2801, 0x2900)]
CONSOLE = Console()


def view_of(source, theme=DARK, **options):
    session = Session(
        Exploration(state(dtcore.grow(source, **options))), Jobs(lambda _: None, lambda: None)
    )
    session.jobs.patience = 60
    view = PredictionsView(session)
    view.theme = theme
    return view


def drawn(view, width, height):
    view.request(width, height)
    lines = view.lines(width, height)
    assert len(lines) <= height and max(line.cell_len for line in lines) <= width
    return lines


class Plot:
    """The plot as a reader sees it."""

    def __init__(self, view, width=82, height=34):
        self.styled = drawn(view, width, height)
        lines = [line.plain for line in self.styled]
        (bottom,) = (at for at, line in enumerate(lines) if "└" in line)
        self.left = lines[bottom].index("└") + 1
        self.cells = [line[self.left :] for line in lines[1:bottom]]
        self.titles = lines[0].split("  ")[0], lines[bottom + 2].strip()
        self.words = " ".join(" ".join([lines[0], *lines[bottom + 2 :]]).split())
        marks = [at for at, glyph in enumerate(lines[bottom][self.left :]) if glyph == "┬"]
        self.across = dict(zip(lines[bottom + 1].split(), marks, strict=True))
        self.up = {
            line.partition("┤")[0].strip(): row
            for row, line in enumerate(lines[1:bottom])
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

    def style(self, row, column):
        return self.styled[1 + row].get_style_at_offset(CONSOLE, self.left + column)

    def x(self, column):
        """The value in the middle of a column, by the first and last ticks."""
        (low, start), *_, (high, stop) = self.across.items()
        low, high = (float(label.replace(",", "")) for label in (low, high))
        return low + (column - start) / (stop - start) * (high - low)


def test_crowded_cells_show_the_classes_in_proportion():
    frame = bundled("titanic")
    men = frame[(frame.Sex == "male") & (frame.Pclass > 1)]
    assert (len(men), men.Survived.sum()) == (455, 64)
    plot = Plot(view_of("titanic", features="Pclass,Sex"))
    middle, first = sum(plot.up.values()) / 2, (plot.across["1"] + plot.across["2"]) / 2
    died, survived = (
        sum(row < middle and column > first for row, column in plot.where(glyph)) for glyph in "●▲"
    )
    assert survived / (died + survived) == pytest.approx(64 / 455, abs=0.03)


def test_a_minority_shows_on_axes_of_numbers():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((1500, 2)) ** 3, columns=["a", "b"])
    frame["y"] = np.where(np.arange(1500) % 5, "common", "rare")
    plot = Plot(view_of(frame, max_depth=0), 78, 18)
    common, rare = (len(plot.where(glyph)) for glyph in "●▲")
    assert rare / (common + rare) == pytest.approx(0.2, abs=0.04)


def test_the_notes_count_the_missing_rows_and_give_the_other_columns():
    frame = bundled("titanic")
    view = view_of("titanic", features="Age,Fare,Sex", max_depth=3)
    names = [field.name for field in view.session.model.schema.fields]
    view.chosen = names.index("Fare"), names.index("Age")
    plot = Plot(view)
    assert plot.titles == ("Age", "Fare")
    assert f"Not drawn: {frame.Age.isna().sum()} rows" in plot.words
    assert f"Predictions for Sex = {frame.Sex.mode()[0]}." in plot.words


@pytest.mark.parametrize("theme", [DARK, NO_COLOUR])
def test_the_line_leaves_every_row_in_sight(theme):
    before = Plot(view_of("sine", theme, holdout=0.3, max_depth=0)).where("•○◉")
    plot = Plot(view_of("sine", theme, holdout=0.3))
    assert len(plot.where("•○◉")) >= 0.95 * len(before) > 70 and len(plot.where(BRAILLE)) > 10
    assert 40 < len(plot.where("○◉")) <= 60
    assert "prediction • training ○ holdout ◉ both" in plot.words
    assert {plot.style(*cell).color for cell in plot.where("○")} == {theme.holdout.color}


def test_a_crowd_of_rows_leaves_the_line_in_sight():
    plot = Plot(view_of("line"))
    assert min(len(plot.where(BRAILLE)), len(plot.where("•"))) > len(plot.cells[0]) / 3


def test_a_higher_prediction_has_a_deeper_tint():
    a, b = np.divmod(np.arange(400.0), 20)
    frame = pd.DataFrame({"a": a, "b": b, "y": 10.5 + 20 * (a > 9) + 10 * (b > 9)})
    plot = Plot(view_of(frame, target="y"))
    corners = [plot.style(row, column) for column in (0, 70) for row in (len(plot.cells) - 1, 0)]
    greens = [style.bgcolor.get_truecolor().green for style in corners]
    assert greens == sorted(set(greens)) and "→ 10.5 40.5" in plot.words


def test_nineteen_classes_are_all_in_the_legend():
    labels = np.arange(380) % 19
    names = [f"leaf-spot-of-the-kind-{label:02}" for label in labels]
    frame = pd.DataFrame({"a": labels % 5 + np.arange(380) / 999, "b": labels // 5, "y": names})
    plot = Plot(view_of(frame), 78, 18)
    for label in range(19):
        assert re.search(rf"{CLASS_SYMBOLS[label]} lea\S*{label:02}", plot.words)


@pytest.mark.parametrize(("theme", "contrast"), [(DARK, 7), (LIGHT, 3)])
def test_marks_stand_out_on_the_regions(theme, contrast):
    def luminance(colour):
        parts = np.array(colour.get_truecolor()) / 255
        linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
        return linear @ [0.2126, 0.7152, 0.0722] + 0.05

    plot = Plot(view_of("titanic", theme, features="Pclass,Sex"))
    styles = {plot.style(*cell) for cell in plot.where("●▲")}
    assert len({style.bgcolor for style in styles}) == 2
    for style in styles:
        darker, lighter = sorted(map(luminance, (style.color, style.bgcolor)))
        assert lighter / darker >= contrast


def test_predicted_against_actual_marks_the_cells_that_both_parts_share():
    frame = bundled("sine")
    twice = pd.concat([frame.assign(part="first"), frame.assign(part="second")], ignore_index=True)
    view = view_of(twice, target="y", features=["x"], holdout_where="part = second", max_depth=1)
    assert view.can_switch
    view.switch()
    plot = Plot(view)
    assert plot.titles == ("predicted y", "actual y") and not plot.where("•○")
    assert len({row for row, _ in plot.where("◉")}) == 2  # a row for each leaf
    view.switch()
    assert Plot(view).titles == ("y", "x")


def test_classes_have_no_other_picture():
    view = view_of("iris")
    before = Plot(view).cells
    view.switch()
    assert not view.can_switch and Plot(view).cells == before


def test_the_earlier_column_goes_across_and_the_axes_keep_still():
    root, grown = view_of("twelve-points", max_depth=0), view_of("twelve-points")
    plots = [Plot(root, 78, 18), Plot(grown, 78, 18)]
    root.move(1)
    grown.session.select((0,))
    plots += [Plot(root, 78, 18), Plot(grown, 78, 18)]
    seen = [(plot.titles, plot.across, plot.up, plot.where("●"), plot.where("▲")) for plot in plots]
    assert plots[0].titles == ("x_1", "x_0") and all(one == seen[0] for one in seen)


@pytest.mark.parametrize(
    ("table", "options"), [("iris", {"max_depth": 0}), ("penguins", {}), ("sine", {})]
)
def test_the_axes_keep_still_from_one_sample_to_the_next(table, options):
    view = view_of(table, **options)
    session, plots = view.session, []
    before = Plot(view)
    for sample in range(1, 5):
        session.show_sample(grown_on_resample(session.exploration.model, sample), sample)
        plots.append(Plot(view))
    for plot in plots:
        assert (plot.titles, plot.across, plot.up) == (before.titles, before.across, plots[0].up)
    assert len({tuple(plot.cells) for plot in plots}) == 4


def test_the_zoom_widens_step_by_step():
    view = view_of("line")
    node, path = view.session.model.root, ()
    while node.split:
        branch = int(node.split.cuts[0] < 1)
        node, path = node.children[branch], (*path, branch)
    spans, zooms = [], []
    for depth in range(len(path), -1, -1):
        view.session.select(path[:depth])
        plot = Plot(view)
        spans.append(plot.x(len(plot.cells[0])) - plot.x(0))
        zooms += map(int, re.findall(r"Zoomed to (\d+) rows", plot.words))
    frame = bundled("line")
    fitted = DecisionTreeRegressor().fit(frame[["x"]].to_numpy(), frame.y)
    ancestors = fitted.tree_.n_node_samples[fitted.decision_path([[1]]).indices]
    assert [*dict.fromkeys(zooms)] == [rows for rows in ancestors[::-1] if 20 <= rows < 750]
    assert spans == sorted(spans) and spans[0] < np.ptp(frame.x) / 15 < spans[-1] / 15


def test_prices_have_separators():
    area = np.arange(500, 3500, 10)
    view = view_of(pd.DataFrame({"area": area, "price": area * 150}), features=["area"])
    assert "200,000" in Plot(view).up


def test_wide_characters_line_up():
    lines = [line.plain for line in drawn(view_of("watermelon", algorithm="id3"), 78, 18)]
    assert {cell_len(line) for line in lines if re.search("[│┤└]", line)} == {78}
    assert "是" in lines[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "cases").glob("*.csv")), ids=lambda path: path.stem
)
def test_awkward_tables_fit_every_size(path):
    view = view_of(case(path.stem), max_depth=3)
    for size in (20, 7), (38, 13), (198, 46):
        assert any("└" in line.plain for line in drawn(view, *size))
        view.switch()


async def test_space_shows_predicted_against_actual():
    async with explore("sine") as user:
        await user.press("g")
        await user.focus("predictions")
        await user.press("space")
        assert "predicted y" in user["predictions"] and "actual y" in user["predictions"]


async def test_the_regions_follow_a_pruning_on_axes_that_keep_still():
    def axes(user):
        lines = user.lines("predictions")
        return [line[:8] for line in lines if "┤" in line or "│" in line[1:8]], next(
            line for line in lines if "┬" in line
        )

    async with explore("titanic", max_depth=4) as user:
        await user.press("g p enter")
        await user.focus("predictions")
        seen = []
        for key in ("home", "left", "down", "end"):
            await user.press(key)
            seen.append((user.app.screen.session.model.leaves, axes(user)))
        assert len({leaves for leaves, _ in seen}) == 4
        assert all(shown == seen[0][1] for _, shown in seen)


async def test_the_axes_can_be_chosen():
    async with explore("iris") as user:
        await user.command("Choose the axes")
        await user.fill(x="sepal_length", y="sepal_width")
        await user.press("enter")
        assert (
            "sepal_width" in user.lines("predictions")[1] and "sepal_length" in user["predictions"]
        )
