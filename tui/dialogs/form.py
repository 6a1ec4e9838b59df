"""Dialogs of typed and chosen values."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widget import Widget

from dtcore.errors import DtreeError
from dtcore.options import OPTIONS, flag
from tui.dialogs.dialog import WIDTH, Act, Dialog
from tui.dialogs.fields import Entry, Field, Fields, Menu, Values
from tui.runtime.failures import describe
from tui.runtime.jobs import Jobs, T, Task, Work
from tui.widgets.keys import Hint, clickable, key_hints
from tui.widgets.panel import Strips
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM, theme_of

MOST_FIELDS = 12
"""On one page. More would be slow to mount."""
_FLAG = re.compile(rf"(?:{'|'.join(map(flag, OPTIONS))})(?![\w-])")
Take = Callable[[Values], Act | None]
"""Checks the values, raising to keep the form open, and gives what to do once it has closed."""


class Form(Dialog):
    """A dialog of labelled fields. Enter submits their values from any field, and Escape leaves.

    From the top it has the groups' names, the list of its main question, a page of fields, the
    hint, the result or an error, and the keys. It leaves out those that it has no use for.
    """

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Form {
        align: center top;

        #groups { height: 1; margin-bottom: 1; }
        #asked { height: 1; padding-left: 2; }
        #hint { height: 1; margin-top: 1; padding-left: 2; }
        #result { margin-top: 1; padding-left: 2; }
        .keys { padding-left: 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "submit", priority=True),
        Binding("up,shift+tab", "move(-1)"),
        Binding("down,tab", "move(1)"),
        Binding("pageup", "turn(-1)"),
        Binding("pagedown", "turn(1)"),
    ]
    RESULT_LINES = 0
    """The lines that are kept free for a result that changes."""

    def __init__(
        self,
        heading: str,
        entries: Sequence[Entry],
        take: Take = lambda _: None,
        verb: str = "apply",
        about: Sequence[Text] = (),
    ) -> None:
        """`about` stands under the fields while there is no error.

        A subclass may override `submit` in place of giving `take`.
        """
        super().__init__(heading)
        if len(entries) == 1 and entries[0].choices:
            entries = [replace(entries[0], is_list=True)]
        self.fields = Fields(entries, self.values_changed)
        self.take, self.verb, self.about = take, verb, about
        self.jobs = Jobs(self.call_later, self.update)
        self._groups = list(dict.fromkeys(entry.group for entry in entries if entry.group))
        self._has_hints = any(
            entry.hint or (entry.notes and not entry.is_list) for entry in entries
        )
        self._said = about
        self._tabs, self._hint = Strips(id="groups"), Strips(id="hint")
        self.result, self._keys = Strips(id="result"), Strips(classes="keys")

    def compose(self) -> ComposeResult:
        self.fields.page_size = self.page_size
        with self.box:
            if self._groups:
                yield self._tabs
            if choices := self.fields.list:
                if choices.entry.label:
                    asked = Strips(id="asked")
                    asked.show([plain(choices.entry.label, DIM)])
                    yield asked
                yield choices
            yield self.top()
            if self._has_hints:
                yield self._hint
            yield self.result
            yield self._keys

    def top(self) -> Widget:
        """The fields, with anything that stands beside them."""
        return self.fields

    def on_mount(self) -> None:
        self.values_changed()

    def on_unmount(self) -> None:
        self.jobs.cancel()

    # Keys and the mouse

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While a menu is open, Enter is its key."""
        return not (action == "submit" and isinstance(self.focused, Menu))

    def action_move(self, steps: int) -> None:
        self.fields.move(steps)
        self.draw()

    def action_turn(self, steps: int) -> None:
        self.fields.turn_page(steps)
        self.draw()

    def action_open_group(self, index: int) -> None:
        members = [entry for entry in self.fields.shown if entry.group == self._groups[index]]
        if members:
            self.fields.go_to(members[0].name)
            self.draw()

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, Field):
            self.fields.go_to(self.focused.entry.name)
            self.draw()

    def on_mouse_scroll_down(self) -> None:
        if not self.fields.list and self.fields.current is not self.fields.shown[-1]:
            self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        if not self.fields.list and self.fields.current is not self.fields.shown[0]:
            self.action_move(-1)

    def action_submit(self) -> None:
        try:
            self.submit(self.fields.values)
        except Exception as error:
            self.fail(describe(error))

    def submit(self, values: Values) -> None:
        """It raises if the values will not do, and the form then stays open."""
        self.close(self.take(values))

    # What it says

    def values_changed(self) -> None:
        """Take away any error, which was about the earlier values."""
        self.show(self.about)

    def update(self) -> None:
        """Some background work has ended."""

    def show(self, lines: Sequence[Text]) -> None:
        self._said = lines
        self.draw()

    def fail(self, error: str) -> None:
        # Here an option is a field, not a flag.
        said = _FLAG.sub(lambda match: match[0][2:].replace("-", " "), error)
        self.show([plain(said, theme_of(self.app).warning)])

    def key_hints(self) -> list[Hint]:
        """The keys of the field that has the focus."""
        if isinstance(self.focused, Menu):
            return [("↑↓", "choose", ""), ("⏎", "pick", ""), ("Esc", "close the list", "")]
        current, hints = self.fields.current, []
        has_others = len(self.fields.shown) > 1
        if current.is_list:
            hints.append(("↑↓", "choose", ""))
        if has_others:
            hints.append(("Tab" if self.fields.list else "↑↓", "field", "screen.move(1)"))
        if current.choices and not current.is_list:
            hints += [("←→", "choose", ""), ("Space", "list", "")]
        return [
            *hints,
            *self.paging_hints(),
            ("⏎", self.verb, "screen.submit"),
            ("Esc", "cancel", "screen.dismiss"),
        ]

    def paging_hints(self) -> list[Hint]:
        return [("PgDn", "more", "screen.turn(1)")] if len(self.fields.pages) > 1 else []

    # Drawing

    @property
    def text_width(self) -> int:
        """Of the hint and the result."""
        return min(self.app.size.width - 4, WIDTH) - 2

    def _wrapped(self, lines: Sequence[Text]) -> list[Text]:
        width, parts = self.text_width, []
        for line in lines:
            parts += wrapped(line, width) if line.cell_len > width else [line]
        return parts

    @property
    def _frame_lines(self) -> int:
        """All but the list, the fields and the result."""
        lines = 4  # the border, and the keys under a blank line
        if self._groups:
            lines += 2
        if self._has_hints:
            lines += 2
        if self.fields.list and self.fields.list.entry.label:
            lines += 1
        return lines

    @property
    def _kept_for_result(self) -> int:
        lines = self.RESULT_LINES or len(self._wrapped(self.about))
        return lines + 1 if lines else 0

    @property
    def page_size(self) -> int:
        room = self.app.size.height - self._frame_lines - max(self._kept_for_result, 2)
        if self.fields.list:
            room -= 4  # its fewest lines, and a blank one
        return max(min(room, MOST_FIELDS), 1)

    def on_resize(self) -> None:
        self.draw()

    def draw(self) -> None:
        if not self.fields.is_attached:
            return
        fields, theme = self.fields, theme_of(self.app)
        fields.page_size = self.page_size
        fields.draw()
        said = self._wrapped(self._said)
        self.lay_out(len(said))
        self.result.show(said)
        if self._groups:
            self._tabs.show([self._group_names()])
        if self._has_hints:
            note = fields.current.notes.get(fields.values[fields.current.name])
            hint = note if note and not fields.current.is_list else fields.current.hint
            self._hint.show([plain(hint, DIM)])
        self._keys.show([key_hints(self.key_hints(), self.text_width + 1, theme)])
        if (self.box.border_subtitle or "") != fields.position:  # setting it repaints the box
            self.box.border_subtitle = fields.position

    def lay_out(self, result_lines: int) -> None:
        """Centre the box as it is at its tallest, so that its top stays put when fields change."""
        fields, screen_height = self.fields, self.app.size.height
        rows = max(map(len, fields.pages))
        groups = Counter(entry.group for entry in fields.entries.values() if not entry.is_list)
        most_rows = min(max(groups.values(), default=0), fields.page_size)
        result_lines = min(result_lines, max(screen_height - self._frame_lines - rows - 1, 1))
        height = self._frame_lines + rows + (result_lines + 1 if result_lines else 0)
        tallest = self._frame_lines + most_rows + self._kept_for_result
        if fields.list:
            gap = 1 if rows else 0
            listed = max(min(fields.list.option_count, screen_height - height - gap), 1)
            fields.list.styles.height = listed
            fields.list.styles.margin = (0, 0, gap, 0)
            height += listed + gap
            tallest += fields.list.option_count + gap
        fields.styles.height = rows
        self.result.styles.height = result_lines
        self.result.display = result_lines > 0
        above = max(min((screen_height - tallest) // 2, screen_height - height), 0)
        if above != self.box.styles.margin.top:
            self.box.styles.margin = (above, 0, 0, 0)

    def _group_names(self) -> Text:
        theme, names = theme_of(self.app), Text(" ")
        for index, group in enumerate(self._groups):
            is_open = group == self.fields.current.group
            style = theme.open_tab + theme.cursor(True) if is_open else DIM
            names.append(f" {group} ", style + clickable(f"screen.open_group({index})"))
            names.append(" ")
        return names


class WorkingForm(Form):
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
        super().__init__(heading, entries, verb=verb)
        self._work, self._then = work, then

    def submit(self, values: Values) -> None:
        self.show([Text("Reading… Esc cancels.", DIM)])
        self.jobs.start("work", "", self._work(values), self._finish, self.fail)

    def _finish(self, result: Any) -> None:
        self.close(lambda: self._then(result))


class PreviewForm(Form):
    """A form that shows what its values would give, worked out in the background."""

    def values_changed(self) -> None:
        self.update()

    def update(self) -> None:
        try:
            lines = self.preview()
        except Exception as error:
            self.fail(describe(error))
        else:
            self.show(lines)

    def preview(self) -> list[Text]:
        raise NotImplementedError

    def request(self, task: Task[T]) -> T | None:
        """Start the task, and give its result if that is there. Its failure is raised."""
        self.jobs.request(task)
        if error := self.jobs.error(task):
            raise DtreeError(error)
        return self.jobs.result(task)
