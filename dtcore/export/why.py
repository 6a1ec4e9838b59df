"""One row's explanation as `dtree why` and `Model.why` give it: as plain data, and as text."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import Counterfactual, Grid, PathStep, RowValues, Why
from dtcore.export.diagram import path_lines
from dtcore.read import Raw
from dtcore.state import ModelState
from dtcore.table import Column, NewRows, values_of_row
from dtcore.tree import Field

_USUAL_WIDTH = 100
_MOST_CLASSES = 3
_LONGEST_TEST = 36


class Explanation(dict[str, Any]):
    """Why a row gets its prediction, as `Model.why` gives it.

    It has the keys of `dtree why --json`, which are attributes too. Printed, it is the command's
    text.
    """

    def __init__(self, why: Why, training_columns: Sequence[Column], row_name: str) -> None:
        """A tree that was loaded without its data has no `training_columns`."""
        self._why = why
        self._training_columns = training_columns
        self._row_name = row_name
        super().__init__(
            _outcome(why),
            path=[self._step_record(step) for step in why.steps],
            changes=[self._change_record(change) for change in why.changes],
            notes=why.notes,
        )

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"An explanation has no '{name}'.")
        return self[name]

    def __repr__(self) -> str:
        return "\n".join(map(text.visible, self.lines()))

    def _repr_html_(self) -> str:
        return f'<pre style="line-height: 1.15">{escape(repr(self))}</pre>'

    def lines(self, width: int = _USUAL_WIDTH) -> list[str]:
        """The prediction, the path as a table and a diagram, and changes that would alter it."""
        why = self._why
        lines = [f"{self._row_name} is predicted {why.verdict}, in {why.place}.", *why.notes]
        if why.steps:
            lines += ["", *_table_of_steps(why).lines()]
            lines += ["", *path_lines(why.schema, why.root, why.path, width)]
        lines += ["", why.changes_title + (":" if why.changes else ".")]
        for change in why.changes:
            prediction = change.after.prediction
            lines.append(f"  {why.moves(change)} gives {prediction} ({why.outcome(change)})")
        return lines

    def _step_record(self, step: PathStep) -> dict[str, Any]:
        return {
            "column": step.field.source_name,
            "value": self._plain_value(self._why, step.split.column),
            "condition": step.split.condition(step.field, step.branch),
            "rows": int(step.rows) if step.rows.is_integer() else step.rows,
            "before": _plain_rates(self._why, step.before),
            "after": _plain_rates(self._why, step.after),
        }

    def _change_record(self, change: Counterfactual) -> dict[str, Any]:
        fields = self._why.schema.fields
        cells = {
            fields[column].source_name: self._plain_value(change.after, column)
            for column in change.columns
        }
        return {**_outcome(change.after), "set": cells}

    def _plain_value(self, why: Why, column: int) -> Any:
        if column in why.written:  # an unseen category, or a blank that is read as a category
            return why.written[column] or None
        training_column = self._training_columns[column] if self._training_columns else None
        return plain_value(why.schema.fields[column], why.row[column], training_column)


def explanation(
    model: ModelState,
    raw: Raw,
    rows: NewRows,
    row: int,
    name: str,
    derived: Callable[[RowValues], RowValues] | None = None,
) -> Explanation:
    """Explain the new row at the index `row`, which the text calls `name`.

    For a tree that was imported with a pipeline, `derived` runs changed values through its steps.
    """
    values, written = values_of_row(raw, model.schema, rows, model.columns_used, row)
    why = Why(model.schema, model.root, values, written=written, derived=derived)
    training_columns = model.dataset.table.columns if model.dataset else ()
    return Explanation(why, training_columns, name)


def plain_value(field: Field, value: float, training_column: Column | None) -> Any:
    """A column's encoded value as a plain number or text, or None if it is missing.

    Given the training column, a category has its original type, such as bool or int.
    """
    if field.kind == "number":
        if math.isnan(value):
            return None
        is_whole = float(value).is_integer() and abs(value) < 1e15
        return int(value) if is_whole else value
    labels = training_column.labels if training_column else None
    if field.kind == "category" and labels and 0 <= value < len(labels):
        return labels[int(value)]
    return field.show(value) or None


def _outcome(why: Why) -> dict[str, Any]:
    labels = why.schema.target.labels
    return {
        "prediction": labels[int(why.predicted)] if labels else why.predicted,
        "probabilities": _plain_rates(why, why.rates) if labels else None,
        "leaf": why.leaf,
    }


def _plain_rates(why: Why, rates: Array) -> dict[str, float] | float:
    """Each class's share by its name, or the mean."""
    names = why.schema.target.names
    return dict(zip(names, rates.tolist(), strict=True)) if names else float(rates[0])


def _table_of_steps(why: Why) -> Grid:
    rate_names = why.rate_names(_MOST_CLASSES)
    rows = []
    for step in why.steps:
        cells = [step.field.name, step.value, step.test(_LONGEST_TEST), text.count(step.rows)]
        shifts = [why.shift(step, index) for index in rate_names]
        rows.append(cells + shifts)
    return Grid(["column", "value", "branch", "rows", *rate_names.values()], rows, labels=3)
