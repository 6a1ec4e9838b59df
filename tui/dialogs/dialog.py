"""What the dialogs share, and the simplest of them: a question."""

from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from tui.dialogs.host import Asker
from tui.widgets.keys import Hint, key_hints
from tui.widgets.panel import Strips
from tui.widgets.text import plain
from tui.widgets.theme import theme_of

Act = Callable[[], object]
Answer = tuple[str, str, Act]
"""A key, its words, and what it does."""
WIDTH = 76
"""Inside the border and the padding."""


class Dialog(ModalScreen[None]):
    """A titled box on an opaque screen. Dimming the screen below would repaint all of it."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background;
        overflow: hidden;

        .dialog {
            width: 80;
            max-width: 100%;
            height: auto;
            max-height: 100%;
            padding: 0 1;
            border: round $accent;
            border-title-style: bold;
            background: $background;
        }
        .keys { height: 1; margin-top: 1; }
    }
    """

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading
        self._is_new = True
        self.box = Vertical(classes="dialog")
        self.box.border_title = plain(heading)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        """Textual would work out every style a second time, which is a fifth of the opening."""
        if self._is_new:
            event.refresh_styles = self._is_new = False

    def key_line(self, hints: Sequence[Hint]) -> Widget:
        line = Strips(classes="keys")  # a Static would give the keys the colour of links
        line.show([key_hints(hints, WIDTH, theme_of(self.app))])
        return line

    def close(self, then: Act | None = None) -> None:
        """What follows is done on the screen below, which shows its outcome."""
        self.dismiss()
        if then:
            screens = reversed(self.app.screen_stack)
            next(screen for screen in screens if isinstance(screen, Asker)).attempt(then)


class Question(Dialog):
    """A dialog of one question, with a key for each answer."""

    DEFAULT_CSS = """
    Question #question {
        height: auto;
        max-height: 75vh;
        padding: 1 1 0 1;
        scrollbar-size-vertical: 1;
    }
    """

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
        acts = {answer_key: act for answer_key, _, act in self.answers}
        self.close(acts.get(key))
