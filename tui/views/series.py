"""The training rows and the holdout in one chart, so that neither hides the other."""

from collections.abc import Iterable, Mapping

from rich.style import Style
from rich.text import Text

from dtcore.arrays import Array
from dtcore.export import GREY_LABEL
from dtcore.state import ModelState
from dtcore.tree import Schema
from tui.widgets import braille
from tui.widgets.chart_caption import Meaning
from tui.widgets.inks import ink
from tui.widgets.plot import Chart
from tui.widgets.theme import DIM, Theme

Series = Mapping[str, tuple[Array, Array]]
"""The points of the `training` rows and, if there is one, of the `holdout`."""

# Each one's mark, and the class whose colour it has.
POINTS = {"training": ("•", 0), "holdout": ("○", 1), "both": ("◉", GREY_LABEL)}


def _point(name: str, theme: Theme | None) -> tuple[str, Style]:
    glyph, label = POINTS[name]
    return glyph, ink(theme, label) if theme else Style.null()


def draw_points(chart: Chart, series: Series, theme: Theme | None) -> None:
    """With no theme the marks have no colour."""
    cells = {name: chart.counts(*points) > 0 for name, points in series.items()}
    if len(cells) == 2:
        cells["both"] = cells["training"] & cells["holdout"]
    for name, own in cells.items():
        chart.fill(own, *_point(name, theme))


def points_legend(model: ModelState, theme: Theme | None) -> list[Meaning]:
    words = {"training": "training rows", "holdout": "holdout rows", "both": "both"}
    if model.root.holdout_stats is None:
        words = {"training": "given rows" if model.schema.other_rows else "training rows"}
    return [Meaning(Text(*_point(name, theme)), said) for name, said in words.items()]


def draw_curves(chart: Chart, series: Series, theme: Theme) -> None:
    """Without colour the holdout is a string of beads, between which the training shows."""
    if "training" in series:
        chart.line(*series["training"], ink(theme, 0))
    if "holdout" in series:
        dots = chart.trace(*series["holdout"])
        chart.dots(dots if theme.colourful else braille.beads(dots), ink(theme, 1))


def curves_legend(schema: Schema, names: Iterable[str], theme: Theme) -> list[Meaning]:
    marks = {"training": "⠒⠒⠒", "holdout": "⠒⠒⠒" if theme.colourful else "⠶ ⠶"}
    return [
        Meaning(Text(marks[name], ink(theme, POINTS[name][1])), schema.part_name(name))
        for name in names
    ]


def guide_meaning(words: str) -> Meaning:
    return Meaning(Text("⠂ ⠂", DIM), words)
