"""The lesson on balls: they are added and removed, and their impurities follow."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import (
    Formula,
    Prose,
    class_information,
    counts_impurities,
    counts_working,
    figure,
    impurity_curves,
)
from dtcore.export import class_symbol
from tui.screens.base import BaseScreen
from tui.state.open_tree import Message
from tui.widgets.blocks import Page
from tui.widgets.curves import Line, Marks, Shape, Upright, curve_chart
from tui.widgets.legend import Meaning, legend_lines
from tui.widgets.lines import CursorList, Lines
from tui.widgets.marks import class_bar, class_name
from tui.widgets.panel import FocusablePanel, Panel, arrows
from tui.widgets.tabular import Column, Stretch, fitted_table, indented, with_cursor
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM, foreground
from tui.widgets.ticks import SHARES, Axis, Frame

MOST_CLASSES, MOST_BALLS = 6, 999_999
SMALLEST_CHART = 16, 5
NEXT_COUNT_KEYS = "space", "comma", "enter"
"""What may be typed between two counts, as in `9 5`."""
QUESTIONS = {
    "gini": "Draw a ball, put it back, and draw again. How often do they differ?",
    "entropy": "What is the mean information of a ball, in bits?",
    "error": "How often is a guess of the largest class wrong?",
}
"""The question that each impurity answers."""


class BallsView(CursorList):
    """A line for each class, with its count, its share and its information."""

    name = "Balls"

    def __init__(self) -> None:
        self.counts = np.zeros(MOST_CLASSES, int)
        self.counts[:2] = 8, 2
        self._is_typing = False
        """Whether the next digit continues the count, and does not replace it."""

    @property
    def length(self) -> int:
        """The classes that have balls, and one more."""
        last = int(np.flatnonzero(self.counts).max(initial=0))
        return min(max(last + 2, self.cursor + 1), MOST_CLASSES)

    def move(self, lines: int) -> None:
        self._is_typing = False
        super().move(lines)

    def sideways(self, steps: int, far: bool = False) -> None:
        self._is_typing = False
        self._set_count(self._count + (10 * steps if far else steps))

    def type_digit(self, digit: int) -> None:
        self._set_count(10 * self._count + digit if self._is_typing else digit)
        self._is_typing = True

    def end_count(self) -> None:
        """Go on to the next class if a count was being typed, so that `9, 5` is two counts."""
        if self._is_typing:
            self.move(1)

    def erase_digit(self) -> None:
        self._set_count(self._count // 10)
        self._is_typing = True

    @property
    def _count(self) -> int:
        return int(self.counts[self.cursor])

    def _set_count(self, count: int) -> None:
        self.counts[self.cursor] = min(max(count, 0), MOST_BALLS)

    def lines(self, width: int, height: int) -> list[Text]:
        total = int(self.counts.sum())
        self.key = Text(text.plural(total, "ball"))
        headings, *rows = fitted_table(self._columns(), width - 2)
        shown = self.listed(self.length, height - 1)
        table = [headings, *(rows[label] for label in shown)]
        lines = with_cursor(self, table, width, self.cursor - shown.start)
        if total:
            bar = class_bar(self.counts / total, width - 2, self.theme)
            below = [bar, *wrapped("Information, or surprise, is −log₂ p bits.", width - 2)]
            if len(lines) + len(below) < height:
                lines.append(Text())
            lines += indented(below)
        return lines[:height]

    def _columns(self) -> list[Column | Stretch]:
        counts, total = self.counts[: self.length].tolist(), int(self.counts.sum())
        digits = len(f"{max(counts):,}")
        numbers = [
            class_name(label, f"{count:>{digits},}", BOLD) for label, count in enumerate(counts)
        ]
        shares = [text.percent(count / total) if count else "" for count in counts]
        bits = [figure(class_information(count, total)) if count else "" for count in counts]
        return [
            Column("", numbers),
            Stretch("", self._rows_of_balls, least=4, most=1000, priority=1),
            Column("share p", shares),
            Column("information", bits),
        ]

    def _rows_of_balls(self, width: int) -> list[Text]:
        """The balls stand apart if there is room. The table ends a row that is too long with …"""
        gap = " " if 2 * self.counts.max() - 1 <= width else ""
        rows = []
        for label, count in enumerate(self.counts[: self.length].tolist()):
            balls = gap.join(class_symbol(label) * min(count, width + 1))
            rows.append(Text.assemble((balls, foreground(label)) if count else ("none", DIM)))
        return rows


class FormulasView(Lines):
    """The three impurities of the balls, worked out."""

    name = "Working"

    def __init__(self, balls: BallsView) -> None:
        self._balls = balls

    def lines(self, width: int, height: int) -> list[Text]:
        counts = self._balls.counts.astype(float)
        self.key, self.position = Text(), ""
        if not counts.any():
            return wrapped(" With no balls there is no impurity.", width)
        formulas = counts_working(counts, by_information=True)
        parts = [self._explained(formula, width) for formula in formulas]
        has_room = sum(len(part) + 1 for part in parts) - 1 <= height
        lines: list[Text] = []
        for part in parts:
            if lines and has_room:
                lines.append(Text())
            lines += part
        if len(lines) > height:
            self.key = Text(" · ".join(f"{formula.name} {formula.result}" for formula in formulas))
        return self.in_sight(lines, height)

    def _explained(self, formula: Formula, width: int) -> list[Text]:
        """The question that an impurity answers, and under that its formula."""
        blocks = Prose(QUESTIONS[formula.name]), replace(formula, is_key=True)
        return list(Page(blocks, width, 0, self.theme))


class ImpurityCurvesView(Lines):
    """Each impurity as the share of the class under the cursor goes from none to all."""

    def __init__(self, balls: BallsView) -> None:
        self._balls = balls

    @property
    def title(self) -> str:
        return f"Impurity by share of {class_symbol(self._balls.cursor)}"

    def lines(self, width: int, height: int) -> list[Text]:
        counts, label = self._balls.counts.astype(float), self._balls.cursor
        if not counts.any() or width < SMALLEST_CHART[0] or height < SMALLEST_CHART[1]:
            return []
        key = counts.tolist(), label, width, height
        return self.remembered(key, lambda: self._chart(counts, label, width, height))

    def _chart(self, counts: Array, label: int, width: int, height: int) -> list[Text]:
        marks = {"error": ("E", DIM), "entropy": ("H", Style()), "gini": ("G", self.theme.key)}
        shares, curves = impurity_curves(counts, label)
        share, impurities = counts[label] / counts.sum(), counts_impurities(counts)
        shapes: list[Shape] = [Upright(share)]
        legend: list[Meaning] = []
        for name, (letter, style) in marks.items():
            mark_style = Style(color=style.color, bold=True, reverse=True)
            shapes.append(Line(shares, curves[name], style))
            shapes.append(
                Marks(np.array([share]), np.array([impurities[name]]), letter, mark_style)
            )
            legend.insert(0, Meaning(Text.assemble((letter, mark_style)), name))
        top = max(float(curves["entropy"].max()), 1.0)
        chart = curve_chart(shapes, Frame(SHARES, Axis(0, top), width, height - 1))
        return [*chart, *indented(legend_lines(legend, width - 1))]


class BallsPanel(FocusablePanel):
    BINDINGS: ClassVar = [*arrows("class", "fewer or more")]


class FormulasPanel(FocusablePanel):
    BINDINGS: ClassVar = [Binding("up", "screen.move(-1)", "scroll", key_display="↑↓")]


class Counts(BaseScreen):
    """Gini, entropy and error of some balls, worked out and on their curves."""

    DEFAULT_CSS = """
    Counts #lesson { layout: grid; grid-size: 2; grid-columns: 5fr 3fr; grid-rows: 2fr 3fr; }
    Counts #curves { row-span: 2; }
    """
    AUTO_FOCUS = "BallsPanel"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(digit), f"digit({digit})", show=False) for digit in range(1, 10)),
        Binding("0", "digit(0)", "type a count", key_display="0–9"),
        Binding("backspace", "erase", show=False),
        Binding(",".join(NEXT_COUNT_KEYS), "end_count", show=False),
        Binding("escape", "back", "back"),
        Binding("question_mark", "help", "help"),
        Binding("q", "app.quit", "quit"),
        Binding("ctrl+c", "app.quit", show=False),
    ]
    KEYS: ClassVar = {
        "The lesson on balls": {
            "0–9": "Type the class's count. Space, a comma or Enter goes on to the next class",
            "↑ ↓": "Another class. The last line starts a new one",
            "← →": "Remove or add a ball; with Shift, ten",
            "Tab": "Go to the working, to scroll it",
            "Esc": "Back to the tables",
        },
        "The curves": {
            "G H E": "The gini, the entropy and the error of these balls. Along the curves, the "
            "other classes keep their proportions"
        },
    }

    def __init__(self) -> None:
        super().__init__()
        self.balls = BallsView()
        self._panels = [
            BallsPanel(self.balls, id="balls"),
            Panel(ImpurityCurvesView(self.balls), id="curves"),
            FormulasPanel(FormulasView(self.balls), id="working"),
        ]

    @property
    def message(self) -> Message:
        """With nothing else to say, how a count is typed."""
        if self._message.words:
            return self._message
        symbol = class_symbol(self.balls.cursor)
        return Message(f"Type how many {symbol} there are, and press Enter for the next class.")

    def compose(self) -> ComposeResult:
        yield from (self.head, Container(*self._panels, id="lesson"), self.status, self.foot)

    def on_descendant_focus(self) -> None:
        self.update()

    def action_digit(self, digit: int) -> None:
        self.perform(lambda: self.balls.type_digit(digit))

    def action_erase(self) -> None:
        self.perform(self.balls.erase_digit)

    def action_end_count(self) -> None:
        self.perform(self.balls.end_count)

    def draw(self) -> None:
        about = " · How mixed are these balls?"
        self.head.show([Text.assemble((" Gini and entropy", BOLD), (about, DIM))])
        for panel in self._panels:
            panel.draw(focused=panel is self.focused)
