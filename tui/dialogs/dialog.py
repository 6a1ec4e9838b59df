"""What the dialogs share, and the simplest of them: a question."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Self

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.color import Color
from textual.containers import Vertical, VerticalScroll
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from tui.dialogs.host import Asker
from tui.widgets.panel import Hint, key_hints
from tui.widgets.text import plain
from tui.widgets.theme import theme_of

Act = Callable[[], object]
Answer = tuple[str, str, Act]
"""A key, its words, and what it does."""
WIDTH = 76
"""Inside the border and the padding."""


class Backdrop(ModalScreen[None]):
    """Dims the screen below. Textual would blend every segment anew, thrice as a dialog opens."""

    _below: list[Strip] | None = None

    def refresh(self, *regions: Region, **options: bool) -> Self:
        """Textual calls this when the screen below has changed."""
        self._below = None
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        stack, tint = self.app.screen_stack, self.styles.background
        if tint.a == 1 or self not in stack:
            return super().render_lines(crop)
        if self._below is None or not self.is_active:
            below = stack[stack.index(self) - 1]._compositor.render_strips()
            self._below = [_dimmed_line(tuple(line), tint) for line in below]
        lines = self._below[crop.y : crop.bottom]
        lines += [Strip([])] * (crop.height - len(lines))
        for own in self.get_line_filters():
            lines = [line.apply_filter(own, tint) for line in lines]
        return [line.crop_extend(crop.x, crop.right, self.rich_style) for line in lines]


@lru_cache(256)
def _dimmed_line(segments: tuple[Segment, ...], tint: Color) -> Strip:
    return Strip([Segment(words, _dimmed(style, tint)) for words, style, _ in segments])


@lru_cache(1024)
def _dimmed(style: Style | None, tint: Color) -> Style | None:
    (segment,) = BackgroundScreen.process_segments([Segment("", style)], tint)
    return segment.style


class Dialog(Backdrop):
    """A titled box over the screen that opened it."""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading, self.box = heading, Vertical(classes="dialog")
        self.box.border_title = plain(heading)

    def key_line(self, hints: Sequence[Hint]) -> Widget:
        return Static(key_hints(hints, WIDTH - 6, theme_of(self.app)), classes="keys")

    def close(self, then: Act | None = None) -> None:
        """What follows is done on the screen below, which shows its outcome."""
        self.dismiss()
        if then:
            next(one for one in self.app.screen_stack[::-1] if isinstance(one, Asker)).attempt(then)


class Question(Dialog):
    """A dialog of one question, with a key for each answer."""

    def __init__(self, heading: str, question: str, answers: Sequence[Answer]) -> None:
        super().__init__(heading)
        self.question, self.answers = question, answers

    def compose(self) -> ComposeResult:
        hints = [(key, words, f"screen.answer('{key}')") for key, words, _ in self.answers]
        with self.box:
            with VerticalScroll(id="question"):
                yield from (Static(plain(line or " ")) for line in self.question.split("\n"))
            yield self.key_line([*hints, ("Esc", "go back", "screen.dismiss")])

    def on_key(self, event: events.Key) -> None:
        if event.key in ("escape", "n", *(key for key, _, _ in self.answers)):
            event.stop()
            self.action_answer(event.key)

    def action_answer(self, key: str) -> None:
        self.close(next((act for own, _, act in self.answers if own == key), None))
