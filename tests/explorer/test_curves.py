"""The curve charts and the scores show what is in the data."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import plotext
import pytest
from driver import SMALL, explore
from rich.cells import cell_len
from rich.color import Color
from rich.style import Style
from rich.text import Text
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from support import bundled, state, titles

import dtcore
from dtcore.session import Depths, Exploration
from tui.runtime.jobs import Jobs
from tui.state.session import Session
from tui.views.charts import CurvesView, SizeView
from tui.views.pruning import StepsView
from tui.views.scores import ScoresView
from tui.widgets.curves import Guide, Line, Marks, Upright, curve_chart
from tui.widgets.legend import Meaning, chart_caption, legend_lines
from tui.widgets.theme import PLAIN, Theme
from tui.widgets.ticks import SHARES, Axis, Frame

DARK = Theme("#121212", Color.parse("#a48fff"), Color.parse("red"), colourful=True)
RED = Style(color="red")
ENDS = np.array([0.0, 1.0])


class Chart:
    """A chart as a reader sees it."""

    def __init__(self, lines):
        self.lines = lines
        plain = [line.plain for line in lines]
        (bottom,) = (at for at, line in enumerate(plain) if "└" in line)
        ticks = [at for at, glyph in enumerate(plain[bottom]) if glyph == "┬"]
        self.across = dict(zip(plain[bottom + 1].split(), ticks, strict=True))
        self.up = {line.split("┤")[0].strip(): at for at, line in enumerate(plain) if "┤" in line}
        self.cells = {
            (row, column): glyph
            for row, line in enumerate(plain[:bottom])
            if line[plain[bottom].index("└") :].startswith(("│", "┤"))
            for column, glyph in enumerate(line)
            if column > plain[bottom].index("└")
        }
        self.words = words(lines)

    def where(self, glyph):
        return [cell for cell, shown in self.cells.items() if shown == glyph]

    def style(self, row, column):
        spans = [span.style for span in self.lines[row].spans if span.start <= column < span.end]
        return sum(spans, Style())

    @property
    def curve(self):
        """The cells of the lines, without those of the guides."""
        dotted = [cell for cell, glyph in self.cells.items() if "\u2800" < glyph <= "\u28ff"]
        return [cell for cell in dotted if not self.style(*cell).dim]

    def is_at(self, cell, x, y):
        """Whether a cell is within one of the point, by the first and last ticks of each axis."""
        wanted = _cell_of(y, self.up), _cell_of(x, self.across)
        return cell == pytest.approx(wanted, abs=1)


def _cell_of(value, ticks):
    numbers = [float(label.rstrip("%")) / (100 if "%" in label else 1) for label in ticks]
    cells = list(ticks.values())
    return cells[0] + (value - numbers[0]) / (numbers[-1] - numbers[0]) * (cells[-1] - cells[0])


def words(lines):
    return " ".join(" ".join(line.plain for line in lines).split())


def opened(model):
    session = Session(Exploration(state(model)), Jobs(lambda _: None, lambda: None))
    session.jobs.patience = 60
    return session


def drawn(view, width=78, height=20, theme=DARK):
    view.theme = theme
    view.request(width, height)
    lines = view.lines(width, height)
    assert len(lines) <= height
    return lines


# The chart


def test_a_mark_stands_at_its_ticks():
    marks = Marks(np.array([40.0]), np.array([2.0]), "◆", RED)
    chart = Chart(curve_chart([marks], Frame(Axis(0, 100), Axis(-2, 8), 60, 13)))
    assert chart.where("◆") == [(chart.up["2"], chart.across["40"])]
    assert chart.style(*chart.where("◆")[0]) == RED


@pytest.mark.parametrize("size", [(38, 7), (53, 10), (58, 13), (78, 16), (98, 34), (199, 45)])
def test_the_ticks_of_shares_are_evenly_spaced_and_a_line_ends_on_them(size):
    width, height = size
    lines = curve_chart([Line(ENDS, ENDS, RED)], Frame(SHARES, SHARES, width, height))
    chart = Chart(lines)
    assert len(lines) == height and max(line.cell_len for line in lines) <= width
    assert len({after - before for before, after in pairwise(chart.up.values())}) == 1
    assert max(chart.curve, key=lambda cell: cell[1]) == (chart.up["100%"], chart.across["100%"])
    assert min(chart.curve, key=lambda cell: cell[1]) == (chart.up["0%"], chart.across["0%"])


def test_upright_ticks_are_evenly_spaced_unless_that_would_squeeze_the_data():
    random, are_even = np.random.default_rng(0), []
    for _ in range(500):
        ends = (random.random(2) - random.random()) * 10.0 ** random.integers(-3, 7)
        frame = Frame(SHARES, Axis.over(ends), 80, int(random.integers(12, 48)))
        are_even.append(len(set(np.diff(list(frame.y_labels)))) == 1)
        assert frame.y.low <= ends.min() and ends.max() <= frame.y.high
        assert np.ptp(ends) > 0.6 * (frame.y.high - frame.y.low)
    assert np.mean(are_even) > 0.98


@pytest.mark.parametrize(
    "values",
    [[], [np.nan], [0.5], [0, np.nan, 1], [-np.inf, np.inf], [-1.7e308, 1.7e308], [1e-320, 2e-320]],
)
@pytest.mark.parametrize("size", [(1, 3), (6, 4), (50, 12)])
def test_awkward_values_are_drawn_in_silence(values, size, capfd):
    values, (width, height) = np.array(values, float), size
    shapes = [Line(values, values, RED), Line(values, values, RED, "○"), Guide(values, values)]
    shapes += [Marks(values, values, "◆", RED), *map(Upright, values)]
    for axis in SHARES, Axis.over(values), Axis(1, 1):
        lines = curve_chart(shapes, Frame(axis, axis, width, height))
        assert len(lines) <= height
    assert capfd.readouterr() == ("", "")


def test_a_spike_among_many_points_is_kept():
    xs, ys = np.linspace(0, 1, 200_001), np.zeros(200_001)
    ys[123_457] = 1
    chart = Chart(curve_chart([Line(xs, ys, RED)], Frame(SHARES, SHARES, 60, 13)))
    assert chart.is_at(min(chart.curve), 0.617, 1)


def test_a_figure_that_a_program_left_in_plotext_does_not_show():
    def chart():
        return curve_chart([Line(ENDS, ENDS, RED)], Frame(SHARES, SHARES, 300, 90))

    before, figure = chart(), plotext.figure
    figure.clear().plot_size(40, 10).title("mine").draw(figure.signal([1, 3, 2]))
    assert chart() == before and len(before) == 90


@pytest.mark.parametrize("kind", ["number", "whole", "date", "log", "percent"])
def test_no_axis_has_fewer_than_two_ticks(kind):
    random = np.random.default_rng(0)
    for _ in range(300):
        ends = random.random(2)
        axis = {
            "number": Axis.over((ends - random.random()) * 10.0 ** random.integers(-3, 7)),
            "whole": Axis.over(np.round(10 ** (2 * ends)).cumsum(), "whole"),
            "date": Axis.over(1.6e15 + ends * 10.0 ** random.integers(9, 15), "date"),
            "log": Axis.of_counts(np.round(10 ** (3 * ends))),
            "percent": Axis.over(ends ** random.integers(0, 3), "percent"),
        }[kind]
        assert len(axis.labels_across(int(random.integers(50, 200)))) >= 2, axis
        assert len(axis.labels_up(int(random.integers(4, 44)), 20)) >= 2, axis


def test_a_legend_shortens_names_but_never_figures():
    legend = [Meaning(Text("●"), f"leaf-spot-of-the-kind-{n:02}", "12.345") for n in range(6)]
    lines = legend_lines(legend, 60, most_lines=2)
    assert len(lines) == 2 and max(line.cell_len for line in lines) <= 60
    assert re.findall(r"● lea\S*(\d\d) 12\.345", words(lines)) == [f"{n:02}" for n in range(6)]
    assert words(legend_lines(legend, 34)).endswith("12.345 …")


@pytest.mark.parametrize("height", [7, 20])
def test_the_titles_of_the_axes_fit_and_stay_text(height):
    caption = chart_caption("[b]含糖率" * 9, "len [cm]", [], width=30, height=height)
    lines = caption.around([])
    assert max(cell_len(line.plain) for line in lines) <= 30
    assert re.fullmatch(r"\[b]含糖率.*… (by )?len \[cm]", words(lines))


# ROC, gains and lift. Of titanic's 891 rows 342 survived, and of its 314 women 233 did.


def by_sex():
    return opened(dtcore.grow("titanic", max_depth=1))


@pytest.mark.parametrize(
    ("switches", "title", "point"),
    [
        (0, "ROC", (81 / 549, 233 / 342)),
        (1, "gains", (314 / 891, 233 / 342)),
        (2, "lift", (314 / 891, 233 / 314 / (342 / 891))),
        (3, "ROC", (81 / 549, 233 / 342)),
    ],
)
def test_each_curve_marks_the_selected_leaf(switches, title, point):
    view = CurvesView(by_sex())
    for _ in range(switches):
        view.switch()
    assert view.title == f"Curves: {title} for ▲ class 1" and not Chart(drawn(view)).where("◆")
    view.move(1)
    chart = Chart(drawn(view))
    (mark,) = chart.where("◆")
    assert chart.is_at(mark, *point)
    if title != "ROC":
        assert view.key.plain == f"◆ leaf 1: the top {314 / 891:.1%} hold {233 / 342:.1%}"


def test_the_roc_has_its_area():
    frame, view = bundled("titanic"), CurvesView(by_sex())
    drawn(view)
    area = roc_auc_score(frame.Survived, frame.Sex == "female")
    assert view.key.plain == f"AUC training {area:.3f}"


def test_the_arrows_go_through_the_leaves_by_rate():
    frame = bundled("titanic")
    session = opened(dtcore.grow("titanic", features="Pclass,Sex"))
    view, rows = CurvesView(session), []
    for _ in range(7):
        view.move(1)
        rows.append(session.node.rows)
    groups = frame.groupby(["Pclass", "Sex"]).Survived.agg(["mean", "size"])
    sizes = list(groups.sort_values("mean", ascending=False)["size"])
    assert rows == [*sizes, sizes[-1]]


def test_a_regression_and_a_tree_without_data_have_only_gains():
    pd.DataFrame({"x": [1, 2, 3, 4], "y": [1.5, 1.5, 8.5, 8.5]}).to_csv("four.csv", index=False)
    dtcore.grow("titanic", max_depth=1).save("tree.json")
    regression = dtcore.grow("four.csv", target="y", task="regression")
    for model, figures in (regression, "50.0% hold 85.0%"), (dtcore.load("tree.json"), "68.1%"):
        view = CurvesView(opened(model))
        view.move(1)
        assert Chart(drawn(view)).where("◆") and view.key.plain.endswith(figures)
        assert view.title.startswith("Curves: gains") and not view.can_switch


def test_negative_means_have_no_gains():
    assert "no leaf with a mean below 0" in words(drawn(CurvesView(opened(dtcore.grow("sine")))))


@pytest.mark.parametrize("kind", [CurvesView, SizeView])
def test_training_and_holdout_both_show_where_they_coincide(kind):
    frame = bundled("titanic")[["Pclass", "SibSp", "Sex", "Survived"]]
    pd.concat([frame.assign(part="a"), frame.assign(part="b")]).to_csv("twice.csv", index=False)
    options = {"target": "Survived", "features": "Pclass,SibSp,Sex", "holdout_where": "part = b"}
    view = kind(opened(dtcore.grow("twice.csv", **options)))
    chart = Chart(drawn(view))
    is_holdout = [chart.style(*cell).color == DARK.holdout.color for cell in chart.curve]
    assert 0.35 < np.mean(is_holdout) < 0.65

    plain = Chart(drawn(view, theme=PLAIN))
    assert "⠒⠒ training ○ holdout" in plain.words
    assert 0.35 < len(plain.where("○")) / len(chart.curve) < 0.65
    assert 0.35 < len(plain.curve) / len(chart.curve) < 0.65


# The size


@pytest.mark.parametrize(
    ("options", "measure"),
    [({}, "AUC"), ({"cost": "yes=20"}, "cost per row"), ({"min_samples_leaf": 1}, "accuracy")],
)
def test_the_size_is_drawn_in_the_headers_measure(options, measure):
    x = np.arange(1000)
    frame = pd.DataFrame({"x": x, "y": np.where((x > 600) & (x % 10 == 0), "yes", "no")})
    frame.to_csv("rare.csv", index=False)
    settings = {"min_samples_leaf": 50, "holdout": 0.3} | options
    view = SizeView(opened(dtcore.grow("rare.csv", target="y", features="x", **settings)))
    assert words(drawn(view)).startswith(f"{measure} ⠒⠒ training ⠒⠒ holdout")


def test_the_size_curve_runs_from_the_majority_to_the_whole_tree():
    chart = Chart(drawn(SizeView(by_sex())))
    first, *_, last = sorted(chart.curve, key=lambda cell: cell[1])
    assert chart.is_at(first, 1, 549 / 891) and chart.is_at(last, 2, (468 + 233) / 891)


@pytest.mark.parametrize("size", [(78, 6), (38, 12)])
def test_each_depth_has_its_scores_and_a_click_goes_to_it(size):
    frame = bundled("titanic").assign(Sex=lambda frame: frame.Sex == "male")
    frame["part"] = np.where(frame.index % 3, "learn", "check")
    frame.to_csv("parts.csv", index=False)
    options = {"target": "Survived", "features": "Pclass,Sex", "holdout_where": "part = check"}
    session = opened(dtcore.grow("parts.csv", max_depth=0, **options))
    session.show_pruning(Depths(session.model), 1)
    view = SizeView(session)
    learn, check = (
        (rows[["Pclass", "Sex"]], rows.Survived)
        for rows in (frame[frame.part == "learn"], frame[frame.part == "check"])
    )
    for depth in 2, 1:
        view.click(3, Chart(drawn(view, *size)).across[str(depth)])
        peer = DecisionTreeClassifier(max_depth=depth).fit(*learn)
        training, holdout = f"{peer.score(*learn):.1%}", f"{peer.score(*check):.1%}"
        chart = Chart(drawn(view, *size))
        assert f"training {training} ⠒⠒ holdout {holdout}" in chart.words
        assert {column for _, column in chart.where("◆")} == {chart.across[str(depth)]}
        assert view.title == f"Size: depth {depth}, {peer.get_n_leaves()} leaves"
        assert f"▶ {depth} {2**depth} {training} {holdout}" in words(drawn(StepsView(session)))


def test_a_depths_cost_is_per_row():
    session = opened(dtcore.grow("credit", cost="bad=5", max_depth=0, holdout=0.3))
    session.show_pruning(Depths(session.model), 1)
    # The root calls every row bad, and each of the 70% that are good costs 1.
    assert "training 0.700 ⠒⠒ holdout 0.700" in words(drawn(SizeView(session)))


def _shown(user, name):
    return Chart([Text(line[1:-1]) for line in user.lines(name)[1:-1]])


async def test_leaves_grow_to_the_right_and_the_arrows_follow():
    async with explore("iris") as user:
        await user.press("g p enter end")
        assert "1 leaf" in user["head"] and "cross-validated Brier score" in user["size"]
        for key, leaves in (("right", "2"), ("left", "1"), ("up", "2"), ("down", "1")):
            await user.press(key)
            chart = _shown(user, "size")
            assert [column for _, column in chart.where("◆")] == [chart.across[leaves]]
        await user.press("home")
        assert "Size: 9 leaves" in user["size"] and "◇ its pick ◆ now" in user["size"]


async def test_a_step_by_step_pruning_has_its_smallest_tree_at_the_left():
    async with explore("credit", SMALL, holdout=0.3, max_depth=4) as user:
        await user.press("g p")
        await user.fill(method="reduced-error")
        await user.press("enter end")
        chart = _shown(user, "size")
        ((row, column),) = chart.where("◆")
        assert "leaves by steps to go" in chart.words and column == chart.across["0"]
        await user.press("right right right right right right")
        ((higher, further),) = _shown(user, "size").where("◆")
        assert further > column and higher <= row


async def test_space_goes_through_the_curves():
    async with explore("titanic", SMALL, max_depth=1) as user:
        await user.press("g")
        await user.focus("curves")
        assert "true positive rate" in user["curves"] and "AUC training" in user["curves"]
        await user.press("space down down")
        assert "Curves: gains" in user["curves"] and "leaf 2: the top 100" in user["curves"]
        await user.press("space c c")
        assert "Curves: lift for" in user["curves"]


# The scores


@pytest.mark.parametrize("width", [60, 78, 118, 198])
def test_the_scores_are_scikit_learns(width):
    frame = bundled("titanic")
    X, y = frame[["Pclass", "Sex"]].assign(Sex=frame.Sex == "male"), frame.Survived
    peer = DecisionTreeClassifier(max_depth=2).fit(X, y)
    view = ScoresView(opened(dtcore.grow("titanic", features="Pclass,Sex", max_depth=2)))
    lines = drawn(view, width, view.wanted_height if width > 100 else 18)
    shown, predicted = words(lines), peer.predict(X)
    assert not view.position and max(line.cell_len for line in lines) <= width
    assert f"accuracy {peer.score(X, y):.1%}" in shown and f"majority {549 / 891:.1%}" in shown
    for label, (as_0, as_1) in enumerate(confusion_matrix(y, predicted)):
        precision = precision_score(y, predicted, pos_label=label)
        recall = recall_score(y, predicted, pos_label=label)
        assert f"{label} {as_0} {as_1} {precision:.1%} {recall:.1%}" in shown
    bars = [
        len(re.search(f"{name} {share:.1%} (━+)", shown)[1])
        for name, share in zip(X, peer.feature_importances_, strict=True)
    ]
    assert bars[0] == pytest.approx(bars[1] * np.divide(*peer.feature_importances_), abs=1)


def test_each_part_has_its_confusion():
    model = dtcore.grow("titanic", features="Sex", holdout_where="Pclass = 3")
    frame, shown = bundled("titanic"), words(drawn(ScoresView(opened(model)), 118, 7))
    for part, rows in ("holdout", frame[frame.Pclass == 3]), ("training", frame[frame.Pclass < 3]):
        (right, wrong), _ = confusion_matrix(rows.Survived, rows.Sex == "female")
        assert f"{part} ● 0 {right} {wrong} " in shown


def test_scrolling_reaches_every_importance_and_every_class():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((400, 30)), columns=[f"v{n:02}" for n in range(30)])
    frame.assign(y=[f"kind{n % 19:02}" for n in range(400)]).to_csv("many.csv", index=False)
    model = dtcore.grow("many.csv", target="y")
    view, seen = ScoresView(opened(model)), ""
    for _ in range(40):
        seen += words(drawn(view, 118, view.wanted_height))
        view.move(1)
    used = {title.split()[0] for title in titles(model)}
    assert set(re.findall(r"(v\d\d) \d+\.\d%", seen)) == used
    assert len(set(re.findall(r"(kind\d\d) 100.0% 100.0%", seen))) == 19


def test_wide_characters_line_up():
    lines = drawn(ScoresView(opened(dtcore.grow("watermelon", algorithm="id3"))), 118, 7)
    recalls = [
        line.plain.rpartition("100.0%")[0] for line in lines if re.search("[是否]", line.plain)
    ]
    assert len(recalls) == 2 and len(set(map(cell_len, recalls))) == 1
