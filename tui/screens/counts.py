"""Class counts alone: balls are added and removed, and the impurities follow."""

from typing import ClassVar

import numpy as np
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import counts_impurities, counts_working, figure, impurity_curves
from dtcore.export import class_symbol
from tui.screens.first import HELP, FirstScreen
from tui.widgets.blocks import Page
from tui.widgets.chart_caption import Meaning, caption
from tui.widgets.inks import ink
from tui.widgets.lines import CursorList, Lines
from tui.widgets.marks import class_bar
from tui.widgets.panel import Panel
from tui.widgets.plot import SMALLEST, Axis, Chart
from tui.widgets.text import wrapped
from tui.widgets.theme import BOLD, DIM, foreground

MOST_CLASSES, MOST_BALLS = 6, 999_999
WIDE_FROM, WIDEST_WORKING = 110, 72
CURVES = {"entropy": ("E", 5), "gini": ("G", 7), "error": ("e", 9)}
"""Each one's mark, and the class whose colour it has. Those are not the balls' colours."""


class _Balls(CursorList):
    name = "Balls"
    first_line = 0

    def __init__(self) -> None:
        self.counts = np.array([8, 2] + [0] * (MOST_CLASSES - 2))

    @property
    def length(self) -> int:
        """The classes that have balls, and one more."""
        last = np.flatnonzero(self.counts).max(initial=0)
        return min(max(int(last) + 2, self.cursor + 1), MOST_CLASSES)

    def lines(self, width: int, height: int) -> list[Text]:
        digits, total = max(len(f"{self.counts.max():,}"), 2), int(self.counts.sum())
        room, lines = width - digits - 6, []
        gap = " " * (2 * int(self.counts.max()) <= room)
        for label in self.listed(self.length, height):
            count, mark = int(self.counts[label]), class_symbol(label)
            balls = (mark + gap) * count if count <= room else mark * (room - 1) + "…"
            line = Text.assemble((mark, foreground(label)), (f" {count:>{digits},}  ", BOLD))
            line.append(*(balls, foreground(label)) if count else ("→ adds one", DIM))
            lines.append(self.marked(line, width, label == self.cursor))
        self.key = Text(text.plural(total, "ball"))
        if total and height >= len(lines) + 2:
            lines += [Text(), Text(" ") + class_bar(self.counts / total, width - 2, self.theme)]
        return lines


class _OfBalls(Lines):
    def __init__(self, balls: _Balls) -> None:
        self.balls = balls

    def lines(self, width: int, height: int) -> list[Text]:
        if not self.balls.counts.any():
            self.key, self.position = Text(), ""
            return wrapped(" With no balls there is no impurity.", width)
        return self.of(self.balls.counts.astype(float), width, height)

    def of(self, counts: Array, width: int, height: int) -> list[Text]:
        raise NotImplementedError


class _Working(_OfBalls):
    name = "Working"

    def of(self, counts: Array, width: int, height: int) -> list[Text]:
        """The terms' values give way if the formulas would not fit with them."""
        for has_terms in (True, False):
            pages = [
                Page([one], width, height, self.theme) for one in counts_working(counts, has_terms)
            ]
            if (spare := height - sum(map(len, pages))) >= 0:
                break
        lines = [line for page in pages for line in (*page, *[Text()] * (spare >= 2))]
        results = (f"{name} {figure(value)}" for name, value in counts_impurities(counts).items())
        self.key = Text(" · ".join([*results, "PgUp PgDn"]) if spare < 0 else "")
        return [lines[at] for at in self.window(len(lines) - (spare >= 2), height)]


class _Curves(_OfBalls):
    @property
    def title(self) -> str:
        return f"Impurity by the share of {class_symbol(self.balls.cursor)}"

    def of(self, counts: Array, width: int, height: int) -> list[Text]:
        if width < SMALLEST[0] or height < SMALLEST[1]:
            return []
        label, now = self.balls.cursor, counts_impurities(counts)
        shares, curves = impurity_curves(counts, label)
        styles = {name: ink(self.theme, colour) for name, (_, colour) in CURVES.items()}
        legend = [
            Meaning(
                Text(mark, styles[name] + BOLD),
                f"{name} {figure(now[name])}" if width > 60 else name,
            )
            for name, (mark, _) in CURVES.items()
        ]
        words = caption(Text(), legend, [], width, height)
        top = max(float(curves["entropy"].max()), 1.0)
        chart = Chart(width, height - words.height, Axis(0, 1, "percent"), Axis(0, top))
        here = np.array([counts[label] / counts.sum()])
        chart.upright(here[0], DIM)
        for name in CURVES:
            chart.line(shares, curves[name], styles[name])
        for name in reversed(CURVES):
            chart.points(
                here, np.array([now[name]]), CURVES[name][0], styles[name] + self.theme.cursor(True)
            )
        return words.around(chart.lines())


class Counts(FirstScreen):
    """Gini, entropy and error of some balls, worked out and on their curves."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j,enter,tab,space,comma", "move(1)", priority=True),
        Binding("right,l,plus", "add(1)"),
        Binding("left,h,minus", "add(-1)"),
        Binding("shift+right,L", "add(10)"),
        Binding("shift+left,H", "add(-10)"),
        Binding("pagedown", "scroll(3)"),
        Binding("pageup", "scroll(-3)"),
        Binding("question_mark,f1", "help"),
        Binding("escape", "app.pop_screen"),
        Binding("q,ctrl+c", "app.quit"),
    ]
    KEYS: ClassVar = {
        "Counts alone": {
            "↑ ↓": "Another class. The last line starts a new one",
            "← →": "Remove or add a ball; with Shift, ten",
            "0–9": "Type the class's count",
            "PgUp PgDn": "Scroll the working",
            "Esc": "Back to the tables",
        },
        "The curves": {
            "E G e": "The entropy, the gini and the error. The other classes keep their proportions"
        },
    }

    def __init__(self) -> None:
        self.balls, self._is_typing = _Balls(), False
        super().__init__(self.balls, _Curves(self.balls))
        self.below = Panel(_Working(self.balls), "working")

    def compose(self) -> ComposeResult:
        panels = Widget(self.panel, self.beside, self.below, id="panels")
        yield from (self.head, panels, self.status, self.foot)

    def on_key(self, event: events.Key) -> None:
        """Digits in a row make one count."""
        count, digit = int(self.balls.counts[self.balls.cursor]), event.character or ""
        is_digit = digit.isascii() and digit.isdecimal()
        if is_digit:
            self._set(count * 10 * self._is_typing + int(digit))
        elif event.key == "backspace":
            self._set(count // 10)
        self._is_typing = is_digit or event.key == "backspace"

    def action_move(self, lines: int) -> None:
        self._is_typing = False
        super().action_move(lines)

    def action_scroll(self, lines: int) -> None:
        self.attempt(lambda: self.below.view.move(lines))

    def action_add(self, balls: int) -> None:
        self._set(int(self.balls.counts[self.balls.cursor]) + balls)

    def _set(self, count: int) -> None:
        self.balls.counts[self.balls.cursor] = min(max(count, 0), MOST_BALLS)
        self.update()

    def prepare(self) -> None:
        room = self.room()
        if room.width >= WIDE_FROM:
            left, curves = room.split_vertical(min(room.width // 2, WIDEST_WORKING))
            balls, working = left.split_horizontal(MOST_CLASSES + 4)
        else:
            top, working = room.split_horizontal(max(room.height - 8, room.height // 2))
            balls, curves = top.split_vertical(room.width * 2 // 5)
        self.place(balls, curves)
        self.below.place(self.below.view, working)

    def draw(self) -> None:
        self.head.show(
            [Text.assemble((" dtree-tui", BOLD), (" · the impurity of some counts", DIM))]
        )
        self.below.draw(focused=False)
        hints = [("↑↓", "class", ""), ("←→", "remove, add", ""), ("0–9", "type a count", "")]
        self.draw_panels(
            [*hints, ("Esc", "back", "app.pop_screen"), HELP, ("q", "quit", "app.quit")]
        )
