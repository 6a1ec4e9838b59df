"""The set-up view: how a file was read, and what each column is for."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from dtcore.columns.column import look_up
from dtcore.columns.kinds import load_table
from dtcore.errors import DtreeError, Progress
from dtcore.exploration.opening import reads_alike, toggled
from dtcore.exploration.rows import target_name
from dtcore.memory.dataset import MemoryDataset
from dtcore.options import OPTIONS, READING, Options
from dtcore.read.dates import is_date
from dtcore.read.source import Source
from dtcore.util import text
from dtcore.util.text import clipped
from tui.dialogs.form import Form, Question
from tui.dialogs.settings import option_entry, option_values
from tui.runtime.jobs import Job
from tui.screens.base import BaseScreen
from tui.state.loading import Setting
from tui.widgets.lines import CursorList
from tui.widgets.panel import Panel, Strips, key_hints
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM, theme_of

KIND_OPTIONS = {"category": "categorical", "number": "numeric", "date": "dates"}


class _Columns(CursorList):
    name = "Columns"
    setting: Setting

    @property
    def length(self) -> int:
        return len(self.setting.table.columns)

    def lines(self, width: int, height: int) -> list[Text]:
        table, dataset = self.setting.table, self.setting.dataset
        shown = self.listed(len(table.columns), height - 1)
        room = min(max([6, *(cell_len(table.names[index]) for index in shown)]), width // 4)

        def row(use: Text, name: str, kind: str, missing: str, more: Text) -> Text:
            return Text.assemble(
                " ",
                padded(use, 7),
                padded(Text(clipped(name, room)), room),
                f"  {kind:<14}{missing:>7}  ",
                more,
            )

        lines = [
            Text.assemble(
                " ", row(Text("use"), "column", "kind", "missing", Text("values")), style=DIM
            )
        ]
        for index in shown:
            column, reason = table.columns[index], dataset.left_out.get(index) if dataset else None
            use, more = Text("✓"), plain(", ".join(column.samples(8)), DIM)
            if dataset and column.name == dataset.target.name:
                use = Text("target", self.theme.key)
            elif reason:
                use, more = Text("–", DIM), plain(f"{reason} · ") + more
            elif dataset is None:
                use = Text("?", DIM)
            kind = column.field.kind + (
                f" {len(column.field.categories):,}" if column.is_category else ""
            )
            line = row(use, column.name, kind, f"{column.missing:,}", more)
            lines.append(self.marked(line, width, index == self.cursor))
        return lines


class SetUp(BaseScreen):
    """The list of a table's columns, where the target, the features and their kinds are chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", "move(-100000)"),
        Binding("end", "move(100000)"),
        Binding("space", "change('use')"),
        Binding("t", "change('target')"),
        Binding("c", "change('kind')"),
        Binding("r", "change('task')"),
        Binding("o", "reading"),
        Binding("R", "recover"),
        Binding("enter", "start"),
        Binding("escape", "back"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def __init__(
        self,
        source: Source | None,
        setting: Setting,
        start: Callable[[MemoryDataset], None],
        offer_recovery: Callable[[], None],
    ) -> None:
        super().__init__()
        self.source, self.start, self.offer_recovery = source, start, offer_recovery
        self.columns, self.notes = _Columns(), Strips(id="notes")
        self.columns.setting = self._first = setting
        self.was_named = False
        """Whether the data came from the command line, so that there is no way back to it."""
        self.panel = Panel(self.columns, "list")
        self.jobs.patience = 0.25 if setting.table.rows < 20_000 else 0
        self.say(setting.problem, is_error=True)

    def compose(self) -> ComposeResult:
        yield from (self.head, self.notes, self.panel, self.status, self.foot)

    def action_recover(self) -> None:
        self.attempt(self.offer_recovery)

    def draw(self) -> None:
        setting, width = self.columns.setting, self.size.width
        table, dataset = setting.table, setting.dataset
        aim = (
            f" · {'regression' if dataset.regression else 'classification'}"
            f" of {dataset.target.name}"
            if dataset
            else ""
        )
        self.head.show(
            [
                Text.assemble(
                    " ",
                    plain(table.origin.name, BOLD),
                    plain(f" · {text.plural(table.rows, 'row')}{aim}"),
                )
            ]
        )
        self.panel.draw(focused=True)
        layout = table.origin.described
        own = table.columns[self.columns.cursor].notes
        notes = dict.fromkeys([layout, *own, *(dataset.problems if dataset else ()), *table.notes])
        lines = [line for note in notes for line in wrapped(note, width - 2)]
        most = max(self.size.height // 4, 2)
        lines = (
            lines
            if len(lines) <= most
            else [
                *lines[: most - 1],
                Text("… a column's notes come first when it is selected", DIM),
            ]
        )
        self.notes.styles.height = len(lines)
        self.notes.show(lines)
        hints = [("⏎", "start", "screen.start"), ("t", "target", "screen.change('target')")]
        hints += [("Space", "use", "screen.change('use')"), ("c", "kind", "screen.change('kind')")]
        hints += [("r", "task", "screen.change('task')"), ("o", "reading", "screen.reading")]
        self.foot.show(
            [
                key_hints(
                    [("↑↓", "column", ""), *hints, ("Esc", "back", "screen.back")],
                    width,
                    theme_of(self.app),
                )
            ]
        )

    def on_panel_touched(self, touched: Panel.Touched) -> None:
        self.attempt(touched.act)

    def action_move(self, lines: int) -> None:
        self.attempt(lambda: self.columns.move(lines))

    def action_change(self, what: str) -> None:
        self.attempt(lambda: self._try(self._changed(what)))

    def _changed(self, what: str) -> Options:
        setting, index = self.columns.setting, self.columns.cursor
        options, dataset, column = setting.options, setting.dataset, setting.table.columns[index]

        def without(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if look_up(name, setting.table.names) != index)

        if what == "target":
            features = without(options.features)
            if features:  # the old target becomes a feature again
                features += (target_name(setting.table, options),)
            return replace(
                options, target=column.name, task=None, criterion=None, features=without(features)
            )
        if what == "kind":
            asked = {name: without(getattr(options, name)) for name in KIND_OPTIONS.values()}
            if all(asked[name] == getattr(options, name) for name in asked):
                dated = column.is_category and any(map(is_date, column.samples(20)))
                kind = "category" if not column.is_category else "date" if dated else "number"
                asked[KIND_OPTIONS[kind]] += (column.name,)
            return options.changed(asked)
        if what == "task":
            regression = dataset.regression if dataset else options.task == "regression"
            return replace(
                options, task="classification" if regression else "regression", criterion=None
            )
        if dataset is None:
            if column.name == target_name(setting.table, options):
                raise DtreeError(
                    f"{column.name} is the target. Press t on another column to change it."
                )
            return replace(options, features=(*without(options.features), column.name))
        return toggled(dataset, index)

    def _try(self, options: Options) -> None:
        before, source = self.columns.setting, self.source

        def work(progress: Progress) -> Setting:
            if reads_alike(options, before.options):
                return Setting.of(before.table, options)
            if source is None:
                raise DtreeError("This model's data cannot be read again.")
            return Setting.of(load_table(source, options, progress), options)

        def then(job: Job[Setting]) -> None:
            self.columns.setting = job.value or before
            self.columns.move(0)
            self.say(job.error or self.columns.setting.problem, is_error=True)

        self.jobs.start("read", "Reading", work, then)

    def action_reading(self) -> None:
        options = self.columns.setting.options
        names = [name for name, option in OPTIONS.items() if option.metadata["group"] == READING]

        def take(values: dict[str, str]) -> Callable[[], None]:
            changed = options.changed(option_values(values))
            if (changed.header, changed.skip, changed.separator, changed.sheet) != (
                options.header,
                options.skip,
                options.separator,
                options.sheet,
            ):
                # The columns may be others now.
                changed = changed.changed(
                    dict.fromkeys(("target", "features", "ignore", *KIND_OPTIONS.values()))
                )
            return lambda: self.attempt(lambda: self._try(changed))

        self.app.push_screen(
            Form("How the file is read", [option_entry(options, name) for name in names], take)
        )

    def action_start(self) -> None:
        if (dataset := self.columns.setting.dataset) and not self.jobs.running:
            self.attempt(lambda: self.start(dataset))

    def action_back(self) -> None:
        if self.jobs.cancel():
            self.update()
        elif self.has_changes or self.was_named:
            self.ask_before("leave", self.app.pop_screen)
        else:
            self.app.pop_screen()

    @property
    def has_changes(self) -> bool:
        return self.columns.setting.options != self._first.options

    def ask_before(self, verb: str, go: Callable[[], object]) -> None:
        name = self.columns.setting.table.origin.name
        lost = "Your changes here are not applied" if self.has_changes else f"This closes {name}"
        question = f"{lost}. To start with it instead, go back and press Enter."
        self.app.push_screen(Question("Leave the set-up?", question, [("y", verb, go)]))
