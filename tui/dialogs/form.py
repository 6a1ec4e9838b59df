"""A dialog of typed and chosen values, and one that asks a question."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar

from rich.cells import cell_len
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Label, Static

from dtcore.errors import DtreeError
from dtcore.options import OPTIONS, flag
from dtcore.util.text import clipped, visible
from tui.runtime.failures import describe
from tui.runtime.jobs import Job, Jobs, Task, Work
from tui.widgets.panel import Hint, key_hints
from tui.widgets.text import plain
from tui.widgets.theme import DIM, theme_of

_FLAG = re.compile(rf"(?:{'|'.join(map(flag, OPTIONS))})(?![\w-])")
LONGEST_LABEL, LINE_BREAK = 28, "↵"
T = TypeVar("T")
Values = dict[str, str]
Take = Callable[[Values], Callable[[], object]]
"""Checks the values, raising to keep the form open, and gives what to do once it has closed."""


@dataclass(frozen=True)
class Entry:
    """The description of one field of a form."""

    name: str
    label: str
    value: str = ""
    hint: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The values to choose from, each with its label. Without any, the value is typed."""
    suggester: Suggester | None = None
    applies: Callable[[Values], bool] | None = None
    """Given the form's values, whether the field is shown. By default it always is."""
    is_secret: bool = False
    has_lines: bool = False
    """Whether its text may have line breaks, as a pasted query does."""


class _Lines(Input):
    """Shows several lines as one. Another input would keep only the first of a paste."""

    def _on_paste(self, event: events.Paste) -> None:
        event.text = re.sub(r"\r\n?|\n", LINE_BREAK, event.text.strip()).replace("\t", " ")


class Choice(Static, can_focus=True):
    """A field whose value is chosen with ← and →."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "turn(-1)"),
        Binding("right,l,space", "turn(1)"),
    ]

    class Changed(Message):
        pass

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.choices, self.hint = entry.choices, entry.hint
        self.value = entry.value if entry.value in entry.choices else next(iter(entry.choices))

    @property
    def label(self) -> str:
        return self.choices[self.value]

    def render(self) -> Text:
        return Text.assemble(
            ("‹ ", DIM),
            plain(self.label),
            (" ›  ", DIM),
            plain(self.hint, DIM),
            no_wrap=True,
            overflow="ellipsis",
        )

    def offer(self, choices: Mapping[str, str]) -> None:
        """Change the choices, and keep the value if it is still one of them."""
        self.choices = choices
        if self.value not in choices:
            self.value = next(iter(choices))
        self.refresh()

    def action_turn(self, steps: int) -> None:
        values = list(self.choices)
        self.value = values[(values.index(self.value) + steps) % len(values)]
        self.refresh()
        self.post_message(self.Changed())

    def on_click(self, event: events.Click) -> None:
        self.action_turn(-1 if event.x < 2 else 1)


class Form(ModalScreen[None]):
    """A dialog of labelled fields. Enter takes their values, and Escape leaves them."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("enter", "take", priority=True),
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
    ]

    def __init__(
        self, title: str, entries: Sequence[Entry], take: Take, verb: str = "apply"
    ) -> None:
        super().__init__()
        self.heading, self.entries, self.take, self.verb = title, entries, take, verb
        self.fields: dict[str, Input | Choice] = {}
        self._rows: dict[str, Horizontal] = {}
        self.result = Static(id="result")
        self.result.display = False

    def compose(self) -> ComposeResult:
        room = min(max((cell_len(entry.label) for entry in self.entries), default=0), LONGEST_LABEL)
        for entry in self.entries:
            label = Label(Text(clipped(entry.label, room)))
            label.styles.width = room + 2
            self.fields[entry.name] = (
                Choice(entry)
                if entry.choices
                else (_Lines if entry.has_lines else Input)(
                    visible(
                        re.sub(r"\r?\n", LINE_BREAK, entry.value).expandtabs(1)
                        if entry.has_lines
                        else entry.value
                    ),
                    visible(entry.hint),
                    password=entry.is_secret,
                    suggester=entry.suggester,
                    compact=True,
                )
            )
            self._rows[entry.name] = Horizontal(label, self.fields[entry.name])
        with Vertical(classes="dialog") as box:
            box.border_title = plain(self.heading)
            yield self.around(VerticalScroll(*self._rows.values(), id="entries", can_focus=False))
            yield self.result
            hints = [("↑↓", "field", "")] if len(self.entries) > 1 else []
            if any(entry.choices for entry in self.entries):
                hints.append(("←→", "choose", ""))
            hints += [
                *self.hints(),
                ("⏎", self.verb, "screen.take"),
                ("Esc", "cancel", "screen.dismiss"),
            ]
            yield Static(key_hints(hints, 70, theme_of(self.app)), classes="keys")
        self._box = box
        self._show_what_applies()

    def around(self, entries: Widget) -> Widget:
        """The fields, with anything that stands beside them."""
        return entries

    def hints(self) -> Iterable[Hint]:
        """Any keys of its own."""
        return ()

    def _show_what_applies(self) -> None:
        values = self.values
        for entry in self.entries:
            if entry.applies:
                self._rows[entry.name].display = entry.applies(values)
        # The hidden fields' room is kept below the dialog, so that its top stays where it is.
        self._box.styles.margin = (0, 0, sum(not row.display for row in self._rows.values()), 0)

    @property
    def values(self) -> Values:
        return {
            name: own.value.replace(LINE_BREAK, "\n") if isinstance(own, _Lines) else own.value
            for name, own in self.fields.items()
        }

    @on(Input.Changed)
    @on(Choice.Changed)
    def _on_edit(self) -> None:
        self._show_what_applies()
        self.values_changed()

    def values_changed(self) -> None:
        """Take away the error, which was about the earlier values."""
        self.show([])

    def show(self, lines: Sequence[Text]) -> None:
        self.result.display = bool(lines)
        self.result.update(Text("\n").join(lines))

    def fail(self, error: Exception) -> None:
        # Here an option is a field, not a flag.
        said = _FLAG.sub(lambda match: match[0][2:].replace("-", " "), describe(error))
        self.show([plain(said, theme_of(self.app).warning)])

    def action_take(self) -> None:
        try:
            then = self.take(self.values)
        except Exception as error:
            self.fail(error)
        else:
            self.dismiss()
            then()


class WorkingForm(Form):
    """A form that stays open while its work runs, so that a failure loses nothing."""

    def __init__(
        self,
        title: str,
        entries: Sequence[Entry],
        work: Callable[[Values], Work[T]],
        then: Callable[[T], object],
        verb: str,
    ) -> None:
        """`work` checks the values, raising as a `Take` does."""
        super().__init__(title, entries, lambda _: self.dismiss, verb)
        self.jobs = Jobs(self.call_later, lambda: None)

        def finished(job: Job[T]) -> None:
            if job.value is None:
                self.fail(DtreeError(job.error or ""))
            else:
                self.dismiss()
                then(job.value)

        self._reading, self._finished = work, finished

    def action_take(self) -> None:
        self.show([Text("Reading… Esc cancels.", DIM)])
        try:
            self.jobs.start("work", "", self._reading(self.values), self._finished)
        except Exception as error:
            self.fail(error)

    def on_unmount(self) -> None:
        self.jobs.cancel()


class PreviewForm(Form):
    """A form that shows what its values would give, worked out in the background."""

    DEFAULT_CLASSES = "previewing"

    def __init__(
        self, title: str, entries: Sequence[Entry], take: Take, verb: str, patience: float
    ) -> None:
        super().__init__(title, entries, take, verb)
        self.jobs = Jobs(self.call_later, self.update_preview)
        self.jobs.patience = patience

    def on_mount(self) -> None:
        self.update_preview()

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def values_changed(self) -> None:
        self.update_preview()

    def update_preview(self) -> None:
        try:
            self.show(self.preview())
        except Exception as error:
            self.fail(error)

    def preview(self) -> list[Text]:
        raise NotImplementedError

    def request(self, task: Task[T]) -> T | None:
        """Start the task, and give its result if that is there. Its failure is raised."""
        self.jobs.request(task)
        if error := self.jobs.error(task):
            raise DtreeError(error)
        return self.jobs.result(task)


class Question(ModalScreen[None]):
    """A dialog of one question. Each answer is a key, its words, and what it does."""

    def __init__(
        self, title: str, question: str, answers: Sequence[tuple[str, str, Callable[[], object]]]
    ) -> None:
        super().__init__()
        self.heading, self.question, self.answers = title, question, answers

    def compose(self) -> ComposeResult:
        hints = [(key, words, f"screen.answer('{key}')") for key, words, _ in self.answers]
        with Vertical(classes="dialog") as box:
            box.border_title = plain(self.heading)
            with VerticalScroll(id="entries"):
                yield from (Static(plain(line or " ")) for line in self.question.split("\n"))
            yield Static(
                key_hints([*hints, ("Esc", "go back", "screen.dismiss")], 70, theme_of(self.app)),
                classes="keys",
            )

    def on_key(self, event: events.Key) -> None:
        if event.key in ("escape", "n", *(key for key, _, _ in self.answers)):
            event.stop()
            self.action_answer(event.key)

    def action_answer(self, key: str) -> None:
        self.dismiss()
        for own, _, act in self.answers:
            if own == key:
                act()
