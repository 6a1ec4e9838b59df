"""One row's explanation as the command's JSON, and as text."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import Any

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain.blocks import Grid
from dtcore.explain.why import Row, Step, Why
from dtcore.export.diagram import path_lines
from dtcore.read.raw import Raw
from dtcore.state import ModelState
from dtcore.table.new_rows import NewRows, one_row
from dtcore.table.table import Column
from dtcore.tree.field import Field
from dtcore.tree.target import Classification

WIDTH, MOST_CLASSES, LONGEST_TEST = 100, 3, 36


def as_cell(field: Field, value: float, trained: Column | None) -> Any:
    """A value as a table holds it. With the column of training, a category has its own type."""
    if field.kind == "number":
        is_whole = float(value).is_integer() and abs(value) < 1e15
        return None if math.isnan(value) else int(value) if is_whole else value
    if field.kind == "category" and trained and 0 <= value < len(labels := trained.labels or ()):
        return labels[int(value)]
    return field.show(value) or None


class Explanation(dict[str, Any]):
    """Why a row gets its prediction, as `Model.why` gives it.

    It has the keys of `dtree why --json`, which are attributes too. Printed, it is the command's
    text.
    """

    def __init__(self, why: Why, columns: Sequence[Column] = (), name: str = "The row") -> None:
        """`columns` are those of training, if they are at hand."""
        self._why, self._columns, self._name = why, columns, name
        changes = [(change.values, why.after(change)) for change in why.changes]
        super().__init__(
            self._outcome(why),
            path=[*map(self._step, why.steps)],
            changes=[self._outcome(new) | {"set": self._cells(new, own)} for own, new in changes],
            notes=why.notes,
        )

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"An explanation has no '{name}'.")
        return self[name]

    def _outcome(self, why: Why) -> dict[str, Any]:
        if not isinstance(target := why.schema.target, Classification):
            return {"prediction": why.predicted, "probabilities": None, "leaf": why.leaf}
        label = target.labels[int(why.predicted)]
        return {"prediction": label, "probabilities": self._figures(why.rates), "leaf": why.leaf}

    def _figures(self, rates: Array) -> dict[str, float] | float:
        if not isinstance(target := self._why.schema.target, Classification):
            return float(rates[0])
        return dict(zip(target.names, rates.tolist(), strict=True))

    def _step(self, step: Step) -> dict[str, Any]:
        ((name, value),) = self._cells(self._why, [step.split.column]).items()
        return {
            "column": name,
            "value": value,
            "condition": step.split.condition(step.field, step.branch),
            "rows": int(step.rows) if step.rows.is_integer() else step.rows,
            "before": self._figures(step.before),
            "after": self._figures(step.after),
        }

    def _cells(self, why: Why, columns: Iterable[int]) -> dict[str, Any]:
        fields = why.schema.fields
        return {
            fields[at].source_name: (why.written[at] or None)
            if at in why.written
            else as_cell(fields[at], why.row[at], self._columns[at] if self._columns else None)
            for at in columns
        }

    def lines(self, width: int = WIDTH) -> Iterator[str]:
        why, target = self._why, self._why.schema.target
        is_class = isinstance(target, Classification)
        share = f" ({text.percent(why.rates[int(why.predicted)])})" if is_class else ""
        yield f"{self._name} is predicted {why.prediction}{share}, in {why.place}."
        yield from why.notes
        if why.steps:
            yield from ("", *self._steps().lines())
            yield from ("", *path_lines(why.schema, why.root, why.path, width))
        yield from ("", why.changes_title + (":" if why.changes else "."))
        for change in why.changes:
            said = why.after(change).prediction
            yield f"  {why.moves(change)} gives {said} ({why.outcome(change)})"

    def _steps(self) -> Grid:
        why, target = self._why, self._why.schema.target
        headings = {0: why.schema.statistic}
        if isinstance(target, Classification):
            headings = {label: target.names[label] for label in why.classes(MOST_CLASSES)}
        rows = [
            [
                *(step.field.name, step.value, step.test(LONGEST_TEST), text.count(step.rows)),
                *(why.shift(step, label) for label in headings),
            ]
            for step in why.steps
        ]
        return Grid(["column", "value", "branch", "rows", *headings.values()], rows, labels=3)

    def __repr__(self) -> str:
        return "\n".join(map(text.visible, self.lines()))

    def _repr_html_(self) -> str:
        return f'<pre style="line-height: 1.15">{escape(repr(self))}</pre>'


def explanation(
    model: ModelState,
    raw: Raw,
    rows: NewRows,
    row: int,
    name: str,
    derived: Callable[[Row], Row] | None = None,
) -> Explanation:
    """Of one of some new rows. `derived` sends changed values through an imported pipeline."""
    values, written = one_row(raw, model.schema, rows, model.columns_used, row)
    why = Why(model.schema, model.root, values, written, derived)
    return Explanation(why, model.dataset.table.columns if model.dataset else (), name)
