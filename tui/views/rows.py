"""The rows at the selected node. Only those on show are ever formatted or predicted."""

from functools import partial

from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import path_name
from dtcore.session import ListedRows, actual_and_predicted, aligned_cells, rows_at
from dtcore.text import clipped
from dtcore.tree import Classification, Regression
from tui.runtime.jobs import Task
from tui.views.view import ListView
from tui.widgets.marks import class_name
from tui.widgets.tabular import Column, measures, table_lines, table_width
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM

WIDEST_CELL, WIDEST_CLASS = 24, 12
ROOMY = 56
"""The width from which two spaces part the columns."""


class RowsView(ListView):
    """The table of the selected node's rows, with their predictions."""

    name = "Rows"
    shows_rows = True
    arrows = "row", "columns"
    only_wrong = False
    _first_column = 0

    @property
    def title(self) -> str:
        model, path = self.session.model, self.session.path
        name = path_name(model.schema, model.root, path, self.width // 3)
        return f"Rows of {clipped(name, self.width // 2)}" if path else self.name

    def sideways(self, steps: int, far: bool = False) -> None:
        last = len(self.session.model.schema.fields) - 2
        self._first_column = min(max(self._first_column + steps * (5 if far else 1), 0), last)

    @property
    def _task(self) -> Task[ListedRows]:
        model, path, only_wrong = self.session.model, self.session.path, self.only_wrong
        key = self.session.place, model.root if only_wrong else None
        return Task("rows", key, "Finding rows", partial(rows_at, model, path, only_wrong))

    def request(self, width: int = 0, height: int = 0) -> None:
        self.about(self._task.key)
        self.session.jobs.request(self._task)

    @property
    def row(self) -> int | None:
        """The table's row under the cursor."""
        at = self.session.jobs.result(self._task)
        return int(at.rows[min(self.cursor, len(at.rows) - 1)]) if at and len(at.rows) else None

    def lines(self, width: int, height: int) -> list[Text]:
        self.key = Text()
        if (at := self.session.jobs.result(self._task)) is None:
            return self.waiting(width, self._task)
        if not len(at.rows):
            self.position = ""
            which = " of the sample" if self.caveat else ""
            wrong = f"No row{which} here is predicted wrongly. Press w for all rows."
            return wrapped(wrong if self.only_wrong else f"No rows{which}.", width)
        shown = self.listed(len(at.rows), height - 1)
        position = self.position or text.plural(len(at.rows), "row")
        self.position = f"wrong: {position}" if self.only_wrong else position
        key = at, shown, self.session.model, self._first_column, width
        header, *lines = self.remembered(key, lambda: self._table(at, shown, width))
        marked = [
            self.marked(line.copy(), width, place == self.cursor)
            for place, line in zip(shown, lines, strict=True)
        ]
        self.key = Text("h: holdout") if at.in_holdout[shown].any() else Text()
        return [Text(" ") + header, *marked]

    def _table(self, at: ListedRows, shown: range, width: int) -> list[Text]:
        model, gap = self.session.model, 2 if width >= ROOMY else 1
        dataset, rows = model.data.local_rows, at.rows[shown]
        marks = [("h" if own else " ") * bool(at.in_holdout.any()) for own in at.in_holdout[shown]]
        widest_label = min(max(width // 3, WIDEST_CLASS), WIDEST_CELL)
        labels = [clipped(label, widest_label) for label in dataset.row_labels(rows)]
        if not all(label.replace(",", "").isdigit() for label in labels):
            marks = [mark and f" {mark}" for mark in marks]  # Ruth is not Rut in the holdout
        numbers = [plain(label + mark, DIM) for label, mark in zip(labels, marks, strict=True)]
        place = "in sample" if dataset.table.is_remote else "row"
        if dataset.table.index is not None:
            place = "index"
        columns = [Column(place + " " * len(marks[0]), numbers), *self._outcomes(rows)]
        if at.identifier is not None:
            columns.insert(0, self._column(at.identifier, rows, max(width // 2, WIDEST_CELL)))
        if (at.share[shown] < 1).any():
            columns.append(Column("share", text.figures(at.share[shown].tolist())))
        shown_already = dataset.schema.target_column, at.identifier
        others = [*dataset.features, *(c for c in dataset.left_out if c not in shown_already)]
        self._first_column = min(self._first_column, len(others) - 1)
        for index, column in enumerate(others[self._first_column :]):
            own = self._column(column, rows, WIDEST_CELL)
            if index and table_width([*columns, own], gap) >= width:  # no number is shown in part
                break
            columns.append(own)
        return table_lines(columns, gap)

    def _column(self, column: int, rows: Array, most: int) -> Column:
        model = self.session.model
        field, written = model.schema.fields[column], aligned_cells(model, column, rows)
        heading, *cells = (clipped(cell, most) for cell in (field.name, *written))
        return Column(heading, cells, right=field.kind == "number")

    def _outcomes(self, rows: Array) -> list[Column]:
        target = self.session.model.schema.target
        actual, said = actual_and_predicted(self.session.model, rows)
        if isinstance(target, Regression):
            both = measures([*actual, *said], target.spread)
            return [Column("actual", both[: len(rows)]), Column("predicted", both[len(rows) :])]
        assert isinstance(target, Classification)
        truths, predictions = (
            [class_name(label, clipped(target.names[label], WIDEST_CLASS)) for label in labels]
            for labels in (actual.tolist(), said.tolist())
        )
        for index in (said != actual).nonzero()[0]:
            predictions[index].append(" ✗", self.theme.warning)
        return [
            Column("actual", truths, right=False),
            Column("predicted", predictions, right=False),
        ]
