"""The set-up view: how a file was read, and what each column is for."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region

from dtcore import text
from dtcore.database import is_database, is_server_or_database_file
from dtcore.errors import DtreeError
from dtcore.fit import TableDataset
from dtcore.loading import load_table
from dtcore.options import OF_CLASSES, OPTIONS, READING, Options
from dtcore.read import Source, find_name, is_date, look_up_name
from dtcore.session import options_toggling
from dtcore.table import (
    Condition,
    keeping_target,
    selection_notes,
    target_name,
    with_order,
    with_renamed_columns,
    without_columns,
)
from tui.dialogs.dialog import Question
from tui.dialogs.fields import Entry
from tui.dialogs.form import Form
from tui.dialogs.order import OrderDialog
from tui.dialogs.settings import option_entry, option_values
from tui.screens.columns import Columns, Picture
from tui.screens.first import HELP, LIST_KEYS, FirstScreen
from tui.state.loading import Setting
from tui.widgets.panel import Strips, are_crowded
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM

KIND_OPTIONS = {"category": "categorical", "number": "numeric", "date": "dates"}
CHANGES = {"t": "target", "Space": "use", "c": "kind", "r": "task"}
OF_COLUMNS = "header", "skip", "separator", "sheet", "table"
OF_FILES = "encoding", "separator", "header", "skip", "sheet"
NEVER_WAIT = "escape", "ctrl+c", "q", "question_mark", "f1"
SPARE_HINTS = "f", "w", "Esc"
"""The keys that a narrow footer leaves to the help, in turn."""
FEWEST_CONDITIONS, CONDITION_HINT = 3, "age >= 18 · city in Oslo,Rome · age is not missing"
SMALLEST_PICTURE, BESIDE_FROM, BELOW_FROM = 9, 150, 24


class SetUp(FirstScreen):
    """The list of a table's columns, where the target, the features and their kinds are chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("space", "change('use')"),
        Binding("t", "change('target')"),
        Binding("c", "change('kind')"),
        Binding("r", "change('task')"),
        Binding("f", "change('frequency')"),
        Binding("O", "order"),
        Binding("w", "where"),
        Binding("o", "reading"),
        Binding("R", "recover"),
        Binding("enter", "start"),
    ]
    KEYS: ClassVar = {
        "Setting up a table": {
            "↑ ↓": "Select another column",
            "t": "Make it the target: the column to predict",
            "Space": "Use it as a feature, or leave it out",
            "c": "Read it as another kind: numbers, dates or categories",
            "r": "Switch between classification and regression",
            "O": "Put its categories in order, so that only neighbours are grouped",
            "w": "Keep only the rows that meet some conditions",
            "f": "Make it the frequencies: each row stands for that many rows",
            "o": "Change how it is read, name its columns, or derive more with a query",
            "Enter": "Start exploring",
            "R": "Restore unsaved work",
            "Esc": "Cancel the reading, or go back",
            "q": "Quit",
        },
        "In the list": {
            "✓ –": "In use; left out, with the reason",
            "category 3": "A column of three categories",
            "ordered 3": "Three categories that have an order",
            "▂▅▇▃▁": "A histogram, from the lowest value to the highest",
            "▅▅▅▅▁": "The categories' shares, commonest or lowest first; rare ones are thin",
        },
    }

    def __init__(
        self,
        source: Source | None,
        setting: Setting,
        start: Callable[[TableDataset], None],
        offer_recovery: Callable[[], None],
    ) -> None:
        self.columns, self.notes = Columns(setting), Strips(id="notes")
        super().__init__(self.columns, Picture(self.columns))
        self.source, self.start, self.offer_recovery = source, start, offer_recovery
        self._first = setting
        self.was_named = False
        """Whether the data came from the command line, so that there is no way back to it."""
        is_small = setting.table.rows < 20_000 and not setting.table.is_remote
        self.jobs.patience = self.pictures.patience = 0.25 if is_small else 0
        self.say(setting.problem, is_error=True)

    def compose(self) -> ComposeResult:
        yield from (self.head, self.notes, self.pair, self.status, self.foot)

    def action_recover(self) -> None:
        self.attempt(self.offer_recovery)

    def prepare_for(self, key: str) -> bool:
        """Each change starts from the outcome of the one before it."""
        return self.jobs.busy("read") and key not in NEVER_WAIT

    def prepare(self) -> None:
        self.notes.styles.height = notes = len(self._notes())
        self.place(*self._divided(self.room(notes)))
        if self.panel.is_on_show:
            self.pictures.request(self.columns.task(self.panel.room.height, self.beside.display))
        self.pictures.cancel_unrequested()

    def _divided(self, room: Region) -> tuple[Region, Region]:
        """The picture goes under a short list. A long one has it beside or under it, if at all."""
        if room.height - (needed := self.columns.length + 3) >= SMALLEST_PICTURE:
            return room.split_horizontal(needed)
        if room.width >= BESIDE_FROM:
            return room.split_vertical(room.width * 65 // 100)
        if room.height >= BELOW_FROM:
            return room.split_horizontal(room.height * 3 // 5)
        return room, Region()

    def _notes(self) -> list[Text]:
        table, dataset = self.columns.table, self.columns.setting.dataset
        own, problems = self.columns.selected.notes, dataset.problems if dataset else ()
        rows = []
        if dataset:
            rows += selection_notes(table, dataset.options)
            rows += dataset.schema.unused.notes(dataset.target.name)
        notes = dict.fromkeys([table.origin.described, *rows, *own, *problems, *table.notes])
        most = max(self.size.height // 4, 2)
        wraps = (line for note in notes for line in wrapped(note, self.size.width - 2))
        if len(lines := list(islice(wraps, most + 1))) <= most:
            return lines
        return [*lines[: most - 1], Text("… a column's notes come first when it is selected", DIM)]

    def on_paste(self, event: events.Paste) -> None:
        self.hint_at_pasting(event.text, "Esc")

    def draw(self) -> None:
        table, dataset = self.columns.table, self.columns.setting.dataset
        about = f" · {text.plural(table.size, 'row')}"
        if dataset:
            task = "regression" if dataset.regression else "classification"
            rows = dataset.schema.unused.beside(dataset.used_rows)
            about = f" · {rows} · {task} of {dataset.target.name}"
        self.head.show([Text.assemble(" ", plain(table.origin.name, BOLD), plain(about))])
        self.notes.show(self._notes())
        hints = [("↑↓", "column", ""), ("⏎", "start", "screen.start")]
        hints += [(key, what, f"screen.change('{what}')") for key, what in CHANGES.items()]
        hints += [("O", "order", "screen.order"), ("w", "rows", "screen.where")]
        hints += [("f", "frequency", "screen.change('frequency')")]
        hints += [("o", "reading", "screen.reading"), ("Esc", "back", "screen.back"), HELP]
        for spare in SPARE_HINTS:
            if are_crowded(hints[1:], self.size.width):
                hints = [hint for hint in hints if hint[0] != spare]
        self.draw_panels(hints)

    def action_change(self, what: str) -> None:
        self.attempt(lambda: self._try(self._changed(what)))

    def _changed(self, what: str) -> Options:
        setting, index = self.columns.setting, self.columns.cursor
        options, dataset, column = setting.options, setting.dataset, setting.table.columns[index]

        def without(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if look_up_name(name, setting.table.names) != index)

        is_other = what == "task" or column.name != target_name(setting.table, options)
        if dataset and what in ("target", "task") and is_other:  # they name the old classes
            options = options.changed(dict.fromkeys(OF_CLASSES))
        if what == "target":
            features = without(options.features)
            if features:  # the old target becomes a feature again
                features += (target_name(setting.table, options),)
            return replace(
                options, target=column.name, task=None, criterion=None, features=without(features)
            )
        if what == "frequency":
            if options.frequency and find_name(options.frequency, setting.table.names) == index:
                return replace(options, frequency=None)
            return replace(options, frequency=column.name, features=without(options.features))
        if what == "kind":
            options = with_order(options, setting.table.names, [index], None)
            asked = {name: without(getattr(options, name)) for name in KIND_OPTIONS.values()}
            if options.changed(asked) == setting.options:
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
        return options_toggling(dataset, index)

    def read_again(self) -> None:
        self.attempt(lambda: self._try(self.columns.setting.options, anew=True))

    def _try(self, options: Options, anew: bool = False) -> None:
        if self.jobs.busy("read"):  # a click does not wait as a key does
            raise DtreeError("Wait for the work in progress, or press Esc to cancel it.")
        before, table, source = self.columns.setting, self.columns.table, self.source
        target = before.dataset.target.name if before.dataset else None

        def work() -> Setting:
            if options.reads_like(before.options) and not anew:
                return Setting.of(table, options)
            if source is None:
                raise DtreeError("This model's data cannot be read again.")
            read = load_table(source, options).finished
            return Setting.of(read, keeping_target(options, target, read) if target else options)

        def then(setting: Setting) -> None:
            self.columns.change(setting)
            self.say(setting.problem, is_error=True)
            if target and setting.dataset and setting.dataset.target.name != target:
                self.say(f"The target is now {setting.dataset.target.name}, and was {target}.")

        self.jobs.start("read", "Reading", work, then)

    def action_order(self) -> None:
        self.attempt(self._ask_order)

    def _ask_order(self) -> None:
        options, table = self.columns.setting.options, self.columns.table.whole

        def take(columns: list[int], levels: list[str] | None) -> None:
            changed = with_order(options, table.names, columns, levels)
            if levels is None and changed == options:  # the order came with the data
                names = (table.names[at] for at in columns)
                changed = replace(options, categorical=(*options.categorical, *names))
            self._try(changed)

        self.app.push_screen(OrderDialog(table, self.columns.cursor, take))

    def action_where(self) -> None:
        options, table = self.columns.setting.options, self.columns.table.whole
        conditions = [*options.where, *[""] * max(FEWEST_CONDITIONS - len(options.where), 1)]
        entries = [
            Entry(str(at), "and" if at else "where", typed, "" if at else CONDITION_HINT)
            for at, typed in enumerate(conditions)
        ]

        def take(values: dict[str, str]) -> Callable[[], None]:
            where = tuple(filter(None, map(str.strip, values.values())))
            for typed in where:
                Condition.parse(typed, [column.field for column in table.columns])
            return lambda: self._try(replace(options, where=where))

        self.app.push_screen(Form("Keep only these rows", entries, take))

    def action_reading(self) -> None:
        options, table = self.columns.setting.options, self.columns.table
        names = [name for name, option in OPTIONS.items() if option.metadata["group"] == READING]
        unused: tuple[str, ...] = OF_FILES if is_database(self.source) else ()
        unused += () if is_server_or_database_file(self.source) else ("table",)
        names = [name for name in names if name not in unused]

        def take(values: dict[str, str]) -> Callable[[], None]:
            # Text that was not touched is not read again, since a name may hold a comma.
            edited = {n: own for n, own in values.items() if own != option_entry(options, n).value}
            other = {"table": "query", "query": "table"}
            replaced = {other[name]: None for name in other if edited.get(name, "").strip()}
            changed = options.changed(replaced | option_values(edited))
            if any(name in edited for name in OF_COLUMNS):
                # The columns may be others now.
                changed = without_columns(changed)
            elif changed.names != options.names:
                target = target_name(table, options)
                changed = with_renamed_columns(replace(changed, target=target), table.names)
            return lambda: self._try(changed, anew=is_database(self.source))

        self.app.push_screen(
            Form("How the table is read", [option_entry(options, name) for name in names], take)
        )

    def action_start(self) -> None:
        if (dataset := self.columns.setting.dataset) and not self.jobs.running:
            self.attempt(lambda: self.start(dataset))

    def leave(self) -> None:
        if self.has_changes or self.was_named:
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
