"""The set-up view: how a table was read, and what each column is for."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.suggester import SuggestFromList

from dtcore import text
from dtcore.database import is_database, is_server_or_database_file
from dtcore.errors import DtreeError
from dtcore.fit import TableDataset
from dtcore.loading import load_table
from dtcore.options import OF_READING, Options
from dtcore.read import Source
from dtcore.session import Distribution, NumberSpread, column_distribution
from dtcore.table import (
    Column,
    Condition,
    Table,
    keeping_target,
    selection_notes,
    target_name,
    with_order,
    with_renamed_columns,
    without_columns,
)
from dtcore.tree import Classification
from tui.dialogs.dialog import Act, Question
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.dialogs.order import OrderDialog
from tui.dialogs.settings import option_entry, option_values
from tui.runtime.jobs import Jobs, Pending, Task
from tui.screens.base import BaseScreen
from tui.screens.distributions import picture, sparkline, summary
from tui.screens.picker import in_footer_order, narrowed
from tui.state.setting import FEATURE, FREQUENCIES, LEFT_OUT, TARGET, Setting
from tui.widgets.lines import FAR, CursorList, Lines
from tui.widgets.marks import class_meanings
from tui.widgets.panel import Panel, Strips
from tui.widgets.tabular import Column as Cells
from tui.widgets.tabular import Stretch, fitted_table, indented, words_column
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import BOLD, DIM

CHANGE_THE_COLUMNS = "header", "skip", "separator", "sheet", "table"
"""The options after whose change the table may have other columns."""
OF_FILES = "encoding", "separator", "header", "skip", "sheet"
OF_CELLS = "decimal", "date_order", "first_year", "gaps", "not_gaps", "case"
FEWEST_CONDITIONS = 3
CONDITION_HINT = "Such as: age >= 18 · city in Oslo,Rome · age is not missing"
SMALLEST_PICTURE, TALLEST_PICTURE = 8, 22
TALL_SCREEN = 30
"""From this height on, a long list of columns leaves room for the picture."""
USES = {
    FEATURE: "the tree may split on it",
    TARGET: "the tree predicts it",
    LEFT_OUT: "the tree does not see it",
    FREQUENCIES: "how many rows each row stands for",
}
TASKS = {"": "automatic", "classification": "classification", "regression": "regression"}
KINDS = {"": "automatic", "number": "numbers", "category": "categories", "date": "dates"}

Key = tuple[Column, str | None]
"""A column, and the name of the target that its distribution depends on, if any."""


class Columns(CursorList):
    """A line for each column. A distribution is worked out when it first comes into sight."""

    name = "Columns"

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.known: dict[Key, Distribution] = {}

    @property
    def table(self) -> Table:
        """With the rows that the setting selects, if it is sound."""
        return self.setting.dataset.table if self.setting.dataset else self.setting.table

    @property
    def length(self) -> int:
        return len(self.table.columns)

    @property
    def selected(self) -> Column:
        return self.table.columns[self.cursor]

    def change(self, setting: Setting) -> None:
        before, self.setting = self.table, setting
        if self.table is not before:
            self.known = {}
        self.move(0)

    def is_target(self, column: Column) -> bool:
        dataset = self.setting.dataset
        return dataset is not None and column.name == dataset.target.name

    def key_of(self, column: Column, by_class: bool) -> Key:
        dataset = self.setting.dataset
        if dataset and not dataset.regression and (by_class or self.is_target(column)):
            return column, dataset.target.name
        return column, None

    def counting(self, height: int, with_picture: bool) -> Task[None] | None:
        """Working out the distributions that are in sight, if some are not known yet."""
        known = self.known
        dataset = self.setting.dataset.local_rows if self.setting.dataset else None
        in_sight = [self.table.columns[index] for index in self.listed(self.length, height - 1)]
        keys = [self.key_of(column, by_class=False) for column in in_sight]
        if with_picture:
            keys.append(self.key_of(self.selected, by_class=True))
        if all(key in known for key in keys):
            return None

        def work() -> None:
            for column, target in keys:
                if (column, target) not in known:
                    by_class = target is not None
                    known[column, target] = column_distribution(column, dataset, by_class)

        return Task(lane="columns", key=keys, doing="Counting", work=work)

    def lines(self, width: int, height: int) -> list[Text]:
        shown = self.listed(self.length, height - 1)
        key = self.setting, shown, width, len(self.known)
        heading, *rows = self.remembered(key, lambda: self._table(shown, width - 3))
        reason = self._why_left_out(self.cursor)
        is_whole = reason in rows[self.cursor - shown.start].plain
        self.key = Text() if is_whole else plain(reason)
        lines = [Text.assemble("  ", heading)]
        for index, row in zip(shown, rows, strict=True):
            lines.append(self.marked(Text.assemble(" ", row), width, index == self.cursor))
        return lines

    def _table(self, shown: range, width: int) -> list[Text]:
        missing = [self.table.missing(index) for index in shown]
        columns: list[Cells | Stretch] = [
            Cells("use", [self._mark(index) for index in shown], right=False),
            words_column("column", [self._name(index) for index in shown], least=width // 4),
            Cells("kind", [_kind(self.table.columns[index]) for index in shown], right=False),
            Cells("missing", [Text(f"{rows:,}", "" if rows else DIM) for rows in missing]),
            Stretch(
                heading="values",
                draw=lambda room: [self._values(index, room) for index in shown],
                least=12,
                most=width,
                priority=1,
            ),
        ]
        return fitted_table(columns, width)

    def _why_left_out(self, index: int) -> str:
        dataset = self.setting.dataset
        if dataset is None or self.is_target(self.table.columns[index]):
            return ""
        return dataset.left_out.get(index, "")

    def _mark(self, index: int) -> Text:
        if self.setting.dataset is None:
            return Text("?", DIM)
        if self.is_target(self.table.columns[index]):
            return Text("target", self.theme.key)
        return Text("–", DIM) if self._why_left_out(index) else Text("✓")

    def _name(self, index: int) -> Text:
        column = self.table.columns[index]
        if self.is_target(column):
            return plain(column.name, self.theme.key)
        return plain(column.name, DIM if self._why_left_out(index) else "")

    def _values(self, index: int, room: int) -> Text:
        """The sparkline and the range, or why the column is left out."""
        column, reason = self.table.columns[index], self._why_left_out(index)
        key = self.key_of(column, by_class=False)
        spark_room = min(max(room // 3, 10), 32, room)
        words_room = room - spark_room - 2
        if reason or key not in self.known:
            return plain(reason, DIM)
        values, is_target = self.known[key], self.is_target(column)
        spark = sparkline(values, spark_room, self.theme, is_target=is_target)
        words = summary(values, words_room)
        return Text.assemble(spark, "  ", words) if words.cell_len <= words_room else spark


def _kind(column: Column) -> str:
    field = column.field
    kind = "ordered" if field.ordered else field.kind
    return f"{kind} {len(field.categories):,}" if column.is_category else kind


class ColumnPicture(Lines):
    """The selected column's distribution, divided by class."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns

    @property
    def title(self) -> str:
        return self.columns.selected.name

    def lines(self, width: int, height: int) -> list[Text]:
        columns = self.columns
        key = columns.key_of(columns.selected, by_class=True)
        if key not in columns.known:
            self.key = Text()
            return []
        values = columns.known[key]
        self.key = self._legend() if values and values.classes else Text()
        make = partial(self._lines, values, width - 2, height)
        return self.remembered((key, columns.setting, width, height), make)

    def _lines(self, values: Distribution, width: int, height: int) -> list[Text]:
        lines = wrapped(plain(" · ".join(self._facts(values, width))), width)[:3]
        if height > 10:
            lines.append(Text())
        height = min(height - len(lines), TALLEST_PICTURE)
        is_target = self.columns.is_target(self.columns.selected)
        lines += picture(values, width, height, self.theme, is_target=is_target)
        return indented(lines)

    def _facts(self, values: Distribution, width: int) -> Iterable[str]:
        if isinstance(values, NumberSpread):
            yield summary(values, width).plain
            yield f"mean {values.show(values.mean)}"
        elif values:
            names = ("class", "classes") if values.are_classes else ("category", "categories")
            counted = text.plural(values.categories, *names)
            yield f"{counted}, lowest first" if values.are_ordered else counted
        table = self.columns.table
        missing = table.missing(self.columns.cursor)
        yield f"{missing:,} missing" if missing else "none missing"
        if table.is_sample:
            yield f"drawn from a sample of {table.rows:,}"

    def _legend(self) -> Text:
        dataset = self.columns.setting.dataset
        assert dataset and isinstance(dataset.target, Classification)
        labels, is_shaded = range(len(dataset.target.names)), not self.theme.colourful
        entries = (one.shown() for one in class_meanings(dataset.target, labels, is_shaded))
        return Text("  ").join([plain(dataset.target.name), *entries])


class SetUp(BaseScreen):
    """The list of a table's columns, where the target, the features and their kinds are chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", f"move({-FAR})", show=False),
        Binding("end", f"move({FAR})", show=False),
        Binding("enter", "start", "start"),
        Binding("right", "target", "target"),
        Binding("space", "use", "use"),
        Binding("e", "edit", "edit"),
        Binding("o", "reading", "options"),
        Binding("slash", "find", show=False),
        Binding("escape", "back", "back"),
        Binding("ctrl+p", "palette", "more"),
        Binding("question_mark", "help", "help"),
        Binding("q,ctrl+c", "app.quit", show=False),
    ]
    KEYS: ClassVar = {
        "Setting up a table": {
            "↑ ↓": "Select another column",
            "/": "Find a column by its name",
            "→": "Make it the target: the column to predict",
            "Space": "Use it, or leave it out",
            "e": "Edit it: its use, the task, its kind, the order of its categories, its name",
            "o": "Change how the table is read, or derive more columns with a query",
            "Ctrl+P": "Keep only some rows",
            "Enter": "Start exploring",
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
        super().__init__()
        self.source = source
        self.start = start
        self.offer_recovery = offer_recovery
        self.was_named = False
        """Whether the data came from the command line, so that there is no way back to it."""
        self._first_options = setting.options
        self.columns = Columns(setting)
        self.notes = Strips(id="notes")
        self.list_panel = Panel(self.columns, id="list")
        self.picture_panel = Panel(ColumnPicture(self.columns), id="preview")
        self.pictures = Jobs(self.call_later, self._update_soon)
        """Work that only fills in the distributions. It holds up no key."""
        is_small = setting.table.rows < 20_000 and not setting.table.is_remote
        self.jobs.patience = self.pictures.patience = 0.25 if is_small else 0
        if setting.dataset:
            target = setting.dataset.target.name
            self.say(f"The tree will predict {target}. Press → on another column to change it.")
        else:
            self.say(setting.problem, is_error=True)

    @property
    def setting(self) -> Setting:
        return self.columns.setting

    # Drawing

    def compose(self) -> ComposeResult:
        yield self.head
        yield self.notes
        yield self.list_panel
        yield self.picture_panel
        yield self.status
        yield self.foot

    def on_unmount(self) -> None:
        self.pictures.cancel()

    @property
    def settled(self) -> bool:
        return super().settled and not self.pictures.running

    def arrange_panels(self) -> None:
        """The list takes the lines that it needs. The picture has the rest, if that is enough."""
        self.notes.styles.height = notes = len(self._notes())
        room = self.size.height - notes - 3  # the header, the status and the footer
        height = self.columns.length + 3  # the headings and the border
        if self.size.height >= TALL_SCREEN:
            height = min(height, room * 2 // 3)
        has_picture = room - height >= SMALLEST_PICTURE
        self.picture_panel.display = has_picture
        self.list_panel.styles.height = height if has_picture else "1fr"

    def prepare(self) -> None:
        height = self.list_panel.room.height
        self.pictures.request(self.columns.counting(height, self.picture_panel.display))
        self.pictures.cancel_unrequested()

    def _notes(self) -> list[Text]:
        """How the table was read and what was left out, in a quarter of the screen at most."""
        table, dataset = self.columns.table, self.setting.dataset
        notes = [table.origin.described]
        if dataset:
            notes += selection_notes(table, dataset.options)
            notes += dataset.schema.unused.notes(dataset.target.name)
        notes += self.columns.selected.notes
        if dataset:
            notes += dataset.problems
        notes += table.notes
        width = self.size.width - 2
        most = max(self.size.height // 4, 2)
        all_lines = (line for note in dict.fromkeys(notes) for line in wrapped(note, width))
        lines = list(islice(all_lines, most + 1))
        if len(lines) <= most:
            return lines
        return [*lines[: most - 1], Text("… a column's notes come first when it is selected", DIM)]

    def draw(self) -> None:
        table, dataset = self.columns.table, self.setting.dataset
        about = f" · {text.plural(table.size, 'row')}"
        if dataset:
            task = "regression" if dataset.regression else "classification"
            rows = dataset.schema.unused.beside(dataset.used_rows)
            about = f" · {rows} · {task} of {dataset.target.name}"
        self.head.show([Text.assemble(" ", plain(table.origin.name, BOLD), plain(about))])
        self.notes.show(self._notes())
        self.list_panel.draw(focused=True)
        self.picture_panel.draw(focused=False)

    def footer_keys(self) -> list[ActiveBinding]:
        return in_footer_order(super().footer_keys())

    # Keys

    def commands(self) -> Iterable[SystemCommand]:
        yield SystemCommand("Make the column the target", "→", self.action_target)
        yield SystemCommand("Use or leave out the column", "Space", self.action_use)
        yield SystemCommand("Edit the column: use, task, kind, name", "e", self.action_edit)
        yield SystemCommand("Put the categories in order", "", self.action_order)
        yield SystemCommand("Find a column", "/", self.action_find)
        yield SystemCommand("Keep only some rows", "", partial(self._in_turn, self._ask_rows))
        yield SystemCommand("How the table is read", "o", self.action_reading)
        yield SystemCommand("Restore unsaved work", "", partial(self.attempt, self.offer_recovery))

    def on_paste(self, event: events.Paste) -> None:
        self.hint_at_pasting(event.text, "Esc")

    def _in_turn(self, act: Act) -> None:
        """Each key starts from the outcome of the change before it."""

        def when_read() -> None:
            if self.jobs.busy("read"):
                raise Pending
            act()

        self.attempt(when_read)

    def action_move(self, lines: int) -> None:
        self._in_turn(lambda: self.columns.move(lines))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.columns.height)

    def action_target(self) -> None:
        self._in_turn(lambda: self._try(self.setting.with_target(self.columns.cursor)))

    def action_use(self) -> None:
        self._in_turn(lambda: self._try(self.setting.with_use_switched(self.columns.cursor)))

    def action_edit(self) -> None:
        self._in_turn(self._ask_about_column)

    def action_order(self) -> None:
        self._in_turn(self._ask_order)

    def action_find(self) -> None:
        self._in_turn(self._ask_name)

    def action_reading(self) -> None:
        self._in_turn(self._ask_reading)

    def action_start(self) -> None:
        def start() -> None:
            if self.setting.dataset is None:
                raise DtreeError(self.setting.problem)
            self.start(self.setting.dataset)

        self._in_turn(start)

    # Changing the setting

    def read_again(self) -> None:
        self._in_turn(lambda: self._try(self.setting.options, anew=True))

    def _try(self, options: Options, anew: bool = False) -> None:
        """Show the table under other options. It is read again if they need that, or if `anew`."""
        before, table, source = self.setting, self.columns.table, self.source
        old_target = before.dataset.target.name if before.dataset else None

        def work() -> Setting:
            if options.reads_like(before.options) and not anew:
                return Setting.of(table, options)
            if source is None:
                raise DtreeError("This model's data cannot be read again.")
            read = load_table(source, options).finished
            if old_target is None:
                return Setting.of(read, options)
            return Setting.of(read, keeping_target(options, old_target, read))

        def show(setting: Setting) -> None:
            self.columns.change(setting)
            self.say(setting.problem, is_error=True)
            if old_target and setting.dataset and setting.dataset.target.name != old_target:
                self.say(f"The target is now {setting.dataset.target.name}, and was {old_target}.")

        self.jobs.start("read", "Reading", work, show)

    # Forms

    def _column_entries(self) -> list[Entry]:
        setting, index = self.setting, self.columns.cursor
        column, use = self.columns.selected, setting.use_of(index)
        task = setting.options.task if use == TARGET else None
        orders = {"": "none", "ask": "put in order…"}
        if column.field.ordered:
            orders = {"": "as it is", "ask": "change…"}
        return [
            Entry("use", "", use, choices={name: name for name in USES}, notes=USES, is_list=True),
            Entry(
                name="task",
                label="Task",
                value=task or "",
                hint="Classification predicts a class, and regression a number.",
                choices=TASKS,
                applies=lambda values: values["use"] == TARGET,
            ),
            Entry(
                name="kind",
                label="Read as",
                value=setting.asked_kind(index),
                hint=f"It is now read as {KINDS[column.field.kind]}.",
                choices=KINDS,
            ),
            Entry(
                name="order",
                label="Order",
                hint="Of categories in order, such as S, M and L, only neighbours are grouped.",
                choices=orders,
                applies=lambda values: (values["kind"] or column.field.kind) == "category",
            ),
            Entry("name", "Name", column.name, hint="The file itself is not changed."),
        ]

    def _ask_about_column(self) -> None:
        setting, index = self.setting, self.columns.cursor
        column = self.columns.selected

        def take(values: Values) -> Act:
            is_renamed = values["name"] != text.visible(column.name)
            options = setting.with_column(
                index,
                use=values["use"],
                task=values["task"] or None,
                kind=values["kind"],
                name=values["name"] if is_renamed else column.name,
            )

            def apply() -> None:
                if options != setting.options:
                    self._try(options)
                if values["order"]:
                    self.action_order()

            return apply

        self.open_dialog(Form(f"The column {column.name}", self._column_entries(), take))

    def _ask_order(self) -> None:
        options, table = self.setting.options, self.columns.table.whole

        def take(columns: list[int], levels: list[str] | None) -> None:
            changed = with_order(options, table.names, columns, levels)
            if levels is None and changed == options:  # the order came with the data
                names = (table.names[index] for index in columns)
                changed = replace(options, categorical=(*options.categorical, *names))
            self._try(changed)

        self.open_dialog(OrderDialog(table, self.columns.cursor, take))

    def _ask_name(self) -> None:
        names = [text.visible(name) for name in self.columns.table.names]

        def take(values: Values) -> Act:
            typed = values["name"].strip()
            if not (found := narrowed(names, typed, str)):
                raise DtreeError(f"No column's name has '{typed}' in it.")
            return lambda: self.columns.move(names.index(found[0]) - self.columns.cursor)

        suggester = SuggestFromList(names, case_sensitive=False)
        entry = Entry("name", "Name", hint="A part of the name will do.", suggester=suggester)
        self.open_dialog(Form("Find a column", [entry], take, verb="find"))

    def _ask_rows(self) -> None:
        options, table = self.setting.options, self.columns.table.whole
        blanks = max(FEWEST_CONDITIONS - len(options.where), 1)
        first, *others = [*options.where, *[""] * blanks]
        entries = [Entry("0", "Where", first, CONDITION_HINT)]
        entries += [
            Entry(str(place), "and", typed, CONDITION_HINT) for place, typed in enumerate(others, 1)
        ]

        def take(values: Values) -> Act:
            where = tuple(typed.strip() for typed in values.values() if typed.strip())
            for typed in where:
                Condition.parse(typed, [column.field for column in table.columns])
            return lambda: self._try(replace(options, where=where))

        self.open_dialog(Form("Keep only these rows", entries, take))

    def _ask_reading(self) -> None:
        options, table = self.setting.options, self.columns.table
        unused = set(OF_FILES) if is_database(self.source) else set()
        if not is_server_or_database_file(self.source):
            unused.add("table")
        names = [name for name in OF_READING if name not in unused]
        entries = [
            replace(option_entry(options, name), group="Cells" if name in OF_CELLS else "Table")
            for name in sorted(names, key=lambda name: name in OF_CELLS)
        ]
        first_values = {entry.name: entry.value for entry in entries}

        def take(values: Values) -> Act:
            # Text that was not touched is not parsed again, since a name may hold a comma.
            edited = {name: typed for name, typed in values.items() if typed != first_values[name]}
            replaced: dict[str, None] = {}
            if edited.get("table", "").strip():
                replaced["query"] = None
            if edited.get("query", "").strip():
                replaced["table"] = None
            changed = options.changed(replaced | option_values(edited))
            if any(name in edited for name in CHANGE_THE_COLUMNS):
                changed = without_columns(changed)
            elif changed.names != options.names:
                changed = replace(changed, target=target_name(table, options))
                changed = with_renamed_columns(changed, table.names)
            return lambda: self._try(changed, anew=is_database(self.source))

        self.open_dialog(Form("How the table is read", entries, take))

    # Leaving

    @property
    def has_changes(self) -> bool:
        return self.setting.options != self._first_options

    def leave(self) -> None:
        if self.has_changes or self.was_named:
            self.ask_before("leave", self.app.pop_screen)
        else:
            self.app.pop_screen()

    def ask_before(self, verb: str, go: Callable[[], object]) -> None:
        name = self.setting.table.origin.name
        lost = "Your changes here are not applied" if self.has_changes else f"This closes {name}"
        question = f"{lost}. To start with it instead, go back and press Enter."
        self.open_dialog(Question("Leave the set-up?", question, [("y", verb, go)]))
