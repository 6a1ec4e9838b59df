"""The dialog in which a column's categories are put in order."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.table import Table, likely_order
from dtcore.tree import Field
from tui.dialogs.fields import Entry, Values
from tui.dialogs.form import Form
from tui.widgets.keys import Hint

MOST_LEVELS = 200
GiveOrder = Callable[[list[int], list[str] | None], None]
"""Gives some columns their levels, or takes their order away."""


def _check_can_be_ordered(field: Field) -> None:
    if field.kind != "category":
        raise DtreeError(
            f"{field.name} holds {field.kind}s, which are in order already. "
            "Press e to read them as categories."
        )
    if not 1 < len(field.categories) <= MOST_LEVELS:
        count = text.plural(len(field.categories), "category", "categories")
        raise DtreeError(
            f"{field.name} has {count}, and this list is for 2 to {MOST_LEVELS}. "
            "--ordinal takes any number."
        )


def _columns_like(column: int, fields: list[Field]) -> list[int]:
    """The other columns that the same order would fit."""
    names = set(fields[column].categories)
    return [
        other
        for other, field in enumerate(fields)
        if other != column and not field.ordered
        if len(field.categories) > 1 and names.issuperset(field.categories)
    ]


def _in_order(entry: Entry, levels: list[str]) -> Entry:
    choices = {level: level for level in levels}
    return replace(entry, choices=choices, notes={levels[0]: "lowest", levels[-1]: "highest"})


class OrderDialog(Form):
    """A list of a column's categories, lowest first, in which each can be moved."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "carry(-1)"),
        Binding("right", "carry(1)"),
        Binding("shift+left", f"carry(-{MOST_LEVELS})"),
        Binding("shift+right", f"carry({MOST_LEVELS})"),
        Binding("space", "reverse"),
    ]

    def __init__(self, table: Table, column: int, give: GiveOrder) -> None:
        fields = [each.field for each in table.columns]
        _check_can_be_ordered(fields[column])
        self.column, self.give = column, give
        self.alike = _columns_like(column, fields)
        moving = "Left moves a category up, and Right down. With Shift, it goes to the end."
        levels = Entry("level", "", hint=moving, is_list=True)
        entries = [_in_order(levels, likely_order(fields[column], fields))]
        scopes, notes = {"this": "this column"}, {"this": "Other columns stay as they are."}
        if self.alike:
            others = text.listed([fields[other].name for other in self.alike], 4)
            scopes["alike"] = "all that it fits"
            notes["this"] = notes["alike"] = f"This order also fits {others}."
        if fields[column].ordered:
            scopes["none"] = "none"
            notes["none"] = "The column's categories will have no order."
        if len(scopes) > 1:
            entries.append(Entry("scope", "Give the order to", choices=scopes, notes=notes))
        super().__init__(f"The order of {fields[column].name}", entries)

    @property
    def levels(self) -> list[str]:
        return list(self.fields.entries["level"].choices)

    def key_hints(self) -> list[Hint]:
        hints = super().key_hints()
        if self.fields.current.is_list:
            hints[1:1] = [("←→", "move", ""), ("Space", "reverse", "screen.reverse")]
        return hints

    def action_carry(self, steps: int) -> None:
        levels, carried = self.levels, self.fields.values["level"]
        place = max(levels.index(carried) + steps, 0)
        levels.remove(carried)
        levels.insert(place, carried)
        self._show_order(levels)

    def action_reverse(self) -> None:
        self._show_order(self.levels[::-1])

    def _show_order(self, levels: list[str]) -> None:
        self.fields.revise(_in_order(self.fields.entries["level"], levels))
        self.draw()

    def submit(self, values: Values) -> None:
        scope = values.get("scope")
        columns = [self.column, *self.alike] if scope == "alike" else [self.column]
        levels = None if scope == "none" else self.levels
        self.close(lambda: self.give(columns, levels))
