"""The set-up view's panels: the list of columns, and a picture of the selected one."""

from collections.abc import Iterator
from functools import partial

from rich.cells import cell_len
from rich.text import Text

from dtcore import text
from dtcore.session import Distribution, NumberSpread, column_distribution
from dtcore.table import Column, Table
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.runtime.jobs import Task
from tui.screens.distributions import picture, sparkline, summary
from tui.state.loading import Setting
from tui.views.column_pictures.stacks import class_entry
from tui.widgets.lines import CursorList, Lines
from tui.widgets.text import padded, plain, wrapped
from tui.widgets.theme import BOLD, DIM

Key = tuple[Column, object]
"""A column, and the target that its distribution depends on, if any."""
TALLEST, FIXED_ROOM, SHORT_REASON = 22, 21, 24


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
        return bool(self.setting.dataset and column.name == self.setting.dataset.target.name)

    def key_of(self, column: Column, by_class: bool) -> Key:
        dataset = self.setting.dataset
        if dataset and not dataset.regression and (by_class or self.is_target(column)):
            return column, dataset.target.name
        return column, None

    def task(self, height: int, with_picture: bool) -> Task[None] | None:
        """Working out the distributions that are in sight, if some are not known yet."""
        columns, known = self.table.columns, self.known
        dataset = self.setting.dataset.local_rows if self.setting.dataset else None
        keys = [self.key_of(columns[at], False) for at in self.listed(self.length, height - 1)]
        keys += [self.key_of(self.selected, True)] if with_picture else []

        def work() -> None:
            for column, target in keys:
                if (column, target) not in known:
                    known[column, target] = column_distribution(column, dataset, bool(target))

        return None if known.keys() >= {*keys} else Task("columns", keys, "Counting", work)

    def lines(self, width: int, height: int) -> list[Text]:
        table, shown = self.table, self.listed(self.length, height - 1)
        name_room = min(max([6, *(cell_len(table.names[at]) for at in shown)]), width // 4)
        kind_room = max(len(_kind(table.columns[at])) for at in shown)
        room = width - name_room - kind_room - FIXED_ROOM
        spark_room = min(max(room // 3, 12), 32) if room >= 31 else 8

        def row(use: Text, name: Text, kind: str, missing: Text, values: Text) -> Text:
            missing.pad_left(7 - missing.cell_len)
            left = Text.assemble(" ", padded(use, 7), padded(name, name_room))
            return Text.assemble(left, f"  {kind:<{kind_room}} ", missing, "  ", values)

        last = Text("distribution".ljust(spark_room) + ("  values" if spark_room > 8 else ""))
        heading = row(Text("use"), Text("column"), "kind", Text("missing"), last)
        lines = [Text.assemble(" ", heading, style=DIM)]
        for index in shown:
            column, (use, reason) = table.columns[index], self._use(index)
            style = DIM if reason else BOLD if self.is_target(column) else ""
            name = Text(clipped(column.name, name_room), style)
            missing = Text(f"{table.missing(index):,}", "" if table.missing(index) else DIM)
            values = self._values(column, reason, room, spark_room)
            line = row(use, name, _kind(column), missing, values)
            lines.append(self.marked(line, width, index == self.cursor))
        reason = self._use(self.cursor)[1]
        self.key = plain(reason if cell_len(reason) > room else "")
        return lines

    def _values(self, column: Column, reason: str, room: int, spark_room: int) -> Text:
        """The sparkline and the range. Why a column is left out matters more than either."""
        key, words_room = self.key_of(column, False), room - spark_room - 2
        if cell_len(reason) > min(words_room, SHORT_REASON) or key not in self.known:
            return plain(reason, DIM)
        spark = sparkline(self.known[key], spark_room, self.theme, not reason)
        return Text.assemble(
            spark, "  ", plain(reason, DIM) or summary(self.known[key], words_room)
        )

    def _use(self, index: int) -> tuple[Text, str]:
        """A column's mark, and why it is left out if it is."""
        dataset = self.setting.dataset
        if dataset is None:
            return Text("?", DIM), ""
        if self.is_target(self.table.columns[index]):
            return Text("target", self.theme.key), ""
        reason = dataset.left_out.get(index, "")
        return Text("–", DIM) if reason else Text("✓"), reason


def _kind(column: Column) -> str:
    field = column.field
    kind = "ordered" if field.ordered else field.kind
    return f"{kind} {len(field.categories):,}" if column.is_category else kind


class Picture(Lines):
    """The selected column's distribution, divided by class."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns

    @property
    def title(self) -> str:
        return self.columns.selected.name

    def lines(self, width: int, height: int) -> list[Text]:
        columns = self.columns
        key = columns.key_of(columns.selected, True)
        if key not in columns.known:
            self.key, self._made = Text(), None
            return []
        make = partial(self._lines, columns.known[key], width - 2, height)
        return self.remembered((key, columns.setting, width, height), make)

    def _lines(self, values: Distribution, width: int, height: int) -> list[Text]:
        self.key = self._legend() if values and values.classes else Text()
        lines = wrapped(plain(" · ".join(self._facts(values, width))), width)[:3]
        lines += [Text()] if height > 10 else []
        lines += picture(values, width, min(height - len(lines), TALLEST), self.theme)
        return [Text.assemble(" ", line) for line in lines]

    def _facts(self, values: Distribution, width: int) -> Iterator[str]:
        if isinstance(values, NumberSpread):
            yield from (summary(values, width).plain, f"mean {values.show(values.mean)}")
        elif values:
            names = ("class", "classes") if values.are_classes else ("category", "categories")
            yield text.plural(values.categories, *names) + ", lowest first" * values.are_ordered
        missing = self.columns.table.missing(self.columns.cursor)
        yield f"{missing:,} missing" if missing else "none missing"
        if (table := self.columns.table).is_sample:
            yield f"drawn from a sample of {table.rows:,}"

    def _legend(self) -> Text:
        dataset = self.columns.setting.dataset
        assert dataset and isinstance(dataset.target, Classification)
        names, labels = dataset.target.names, range(len(dataset.target.names))
        entries = (class_entry(label, names[label], labels, self.theme) for label in labels)
        return Text("  ").join([plain(dataset.target.name), *entries])
