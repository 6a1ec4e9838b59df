"""Dialogs of typed and chosen values."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import Input, Static

from dtcore.errors import DtreeError
from dtcore.options import OPTIONS, flag
from dtcore.text import clipped
from tui.dialogs.dialog import WIDTH, Act, Dialog
from tui.dialogs.fields import Entry, FieldInput, Fields, Values
from tui.runtime.failures import describe
from tui.runtime.jobs import Jobs, T, Task, Work
from tui.widgets.panel import Hint, Strips
from tui.widgets.text import plain
from tui.widgets.theme import DIM, theme_of

_FLAG = re.compile(rf"(?:{'|'.join(map(flag, OPTIONS))})(?![\w-])")
Take = Callable[[Values], Act | None]
"""Checks the values, raising to keep the form open, and gives what to do once it has closed."""


class BaseForm(Dialog):
    """A dialog of labelled fields. Enter submits their values, and Escape leaves them."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "submit", priority=True),
        Binding("up,shift+tab", "move(-1)", priority=True),
        Binding("down,tab", "move(1)", priority=True),
        Binding("left", "choose(-1)"),
        Binding("right,space", "choose(1)"),
    ]
    TALLEST = 0.75
    """The share of the screen's height that the fields may take."""

    about: Sequence[Text] = ()
    """What stands under the fields while there is no error."""

    def __init__(self, heading: str, entries: Sequence[Entry], verb: str) -> None:
        super().__init__(heading)
        self.fields, self.verb = Fields(entries), verb
        self.rows, self.result = Strips(id="entries"), Static(id="result")
        self.input = FieldInput(compact=True, select_on_focus=False)
        self.jobs = Jobs(self.call_later, self.update)
        self._said: Sequence[Text] = ()

    def compose(self) -> ComposeResult:
        entries = self.fields.entries.values()
        hints = [("↑↓", "field", "")] * (len(entries) > 1)
        hints += [("←→", "choose", "")] * any(entry.choices for entry in entries)
        hints += [*self.hints(), ("⏎", self.verb, "screen.submit")]
        with self.box:
            yield from (self.top(), self.result)
            yield self.key_line([*hints, ("Esc", "cancel", "screen.dismiss")])
            yield self.input

    def top(self) -> Widget:
        """The fields, with anything that stands beside them."""
        return self.rows

    def hints(self) -> Iterable[Hint]:
        """Any keys of its own."""
        return ()

    def on_mount(self) -> None:
        self.enter_field()
        self.values_changed()

    def on_unmount(self) -> None:
        self.jobs.cancel()

    # Keys and the mouse

    def enter_field(self) -> None:
        entry = self.fields.current
        if not entry.choices:
            self.input.edit(entry, self.fields.held[entry.name])
        self.input.display = not entry.choices
        self.set_focus(None if entry.choices else self.input, scroll_visible=False)

    def _keep_typed(self) -> None:
        """The next key may come before the input's message about the last."""
        if not self.fields.current.choices:
            self.fields.put(self.fields.current.name, self.input.value)

    def action_move(self, steps: int) -> None:
        self._keep_typed()
        self.fields.cursor = (self.fields.cursor + steps) % self.fields.length
        self.enter_field()
        self.draw_fields()

    def action_choose(self, steps: int) -> None:
        if self.fields.current.choices:
            self.fields.turn(steps)
            self.values_changed()

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.key != "space" and self.fields.current.choices:
            self.fields.turn_to(event.character or "")
            self.values_changed()

    def on_input_changed(self, _: Input.Changed) -> None:
        self._keep_typed()
        self.values_changed()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self.rows:
            at = event.screen_offset - self.rows.region.offset
            self.action_move(self.fields.top + at.y - self.fields.cursor)
            if at.x >= self.fields.margin:
                self.action_choose(-1 if at.x < self.fields.margin + 2 else 1)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(self.fields.cursor < self.fields.length - 1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-bool(self.fields.cursor))

    def action_submit(self) -> None:
        self._keep_typed()
        try:
            self.submit(self.fields.values)
        except Exception as error:
            self.fail(describe(error))

    def submit(self, values: Values) -> None:
        """It raises if the values will not do, and the form then stays open."""
        raise NotImplementedError

    # Drawing

    @property
    def room(self) -> Size:
        """For the fields."""
        width, height = self.app.size
        return Size(min(width - 4, WIDTH), min(int(height * self.TALLEST), self.fields.length))

    def on_resize(self) -> None:
        self.draw_fields()

    def draw_fields(self) -> None:
        fields, (width, height) = self.fields, (max(side, 1) for side in self.room)
        fields.theme = theme_of(self.app)
        self.rows.show(fields.lines(width, height))
        self.rows.styles.width, self.rows.styles.height = width, height
        self.input.styles.offset = fields.margin, fields.cursor - fields.top
        self.input.styles.width = max(width - fields.margin, 1)
        self.input.placeholder = clipped(fields.current.hint, width - fields.margin)
        if (self.box.border_subtitle or "") != fields.position:  # setting it repaints the box
            self.box.border_subtitle = fields.position
        # The hidden fields' room is kept below the dialog, so that its top stays where it is.
        hidden = 0 if fields.position else len(fields.entries) - fields.length
        self.box.styles.margin = (0, 0, hidden, 0)

    def values_changed(self) -> None:
        """Take away any error, which was about the earlier values."""
        self.show(self.about)
        self.update()

    def update(self) -> None:
        self.draw_fields()

    def show(self, lines: Sequence[Text]) -> None:
        if lines and lines is not self._said:
            self.result.update(Text("\n").join(lines))
        self.result.display, self._said = bool(lines), lines

    def fail(self, error: str) -> None:
        # Here an option is a field, not a flag.
        said = _FLAG.sub(lambda match: match[0][2:].replace("-", " "), error)
        self.show([plain(said, theme_of(self.app).warning)])


class Form(BaseForm):
    """A form that closes as soon as its values are taken."""

    def __init__(
        self,
        heading: str,
        entries: Sequence[Entry],
        take: Take,
        verb: str = "apply",
        about: Sequence[Text] = (),
    ) -> None:
        super().__init__(heading, entries, verb)
        self.take, self.about = take, about

    def submit(self, values: Values) -> None:
        self.close(self.take(values))


class WorkingForm(BaseForm):
    """A form that stays open while its work runs, so that a failure loses nothing."""

    def __init__(
        self,
        heading: str,
        entries: Sequence[Entry],
        work: Callable[[Values], Work[T]],
        then: Callable[[T], object],
        verb: str,
    ) -> None:
        """`work` checks the values, raising as a `Take` does."""
        super().__init__(heading, entries, verb)
        self._work, self._then = work, then

    def submit(self, values: Values) -> None:
        self.show([Text("Reading… Esc cancels.", DIM)])
        work = self._work(values)
        self.jobs.start(
            "work", "", work, lambda own: self.close(lambda: self._then(own)), self.fail
        )


class PreviewForm(BaseForm):
    """A form that shows what its values would give, worked out in the background."""

    TALLEST = 0.55

    def values_changed(self) -> None:
        self.update()

    def update(self) -> None:
        try:
            self.show(self.preview())
        except Exception as error:
            self.fail(describe(error))
        self.draw_fields()

    def preview(self) -> list[Text]:
        raise NotImplementedError

    def request(self, task: Task[T]) -> T | None:
        """Start the task, and give its result if that is there. Its failure is raised."""
        self.jobs.request(task)
        if error := self.jobs.error(task):
            raise DtreeError(error)
        return self.jobs.result(task)
