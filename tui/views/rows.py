"""The rows at the selected node. Only those on show are ever formatted or predicted."""

from functools import partial

from rich.cells import cell_len
from rich.text import Text

from dtcore.exploration.rows import NodeRows, actual_and_predicted, cells, rows_at
from dtcore.tree.target import Classification, Regression
from dtcore.util import text
from dtcore.util.arrays import Array
from dtcore.util.text import clipped
from tui.runtime.jobs import Task
from tui.views.view import ListView
from tui.widgets.marks import class_name
from tui.widgets.text import padded, wrapped
from tui.widgets.theme import DIM

WIDEST_CELL = 24


class RowsView(ListView):
    """The table of the selected node's rows, with their predictions."""

    name = "Rows"
    arrows = "row", "columns"
    only_wrong = False
    _first_column = 0

    def sideways(self, steps: int, far: bool = False) -> None:
        last = len(self.session.model.schema.fields) - 2
        self._first_column = min(max(self._first_column + steps * (5 if far else 1), 0), last)

    @property
    def _task(self) -> Task[NodeRows]:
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
        if (at := self.session.jobs.result(self._task)) is None:
            return self.waiting(width, self._task)
        if not len(at.rows):
            self.position = ""
            return wrapped(
                "No row here is predicted wrongly. Press w for all rows."
                if self.only_wrong
                else "No rows.",
                width,
            )
        shown = self.listed(len(at.rows), height - 1)
        position = self.position or text.plural(len(at.rows), "row")
        self.position = f"wrong: {position}" if self.only_wrong else position
        key = at, shown, self.session.model, self._first_column, width
        header, *lines = self.remembered(key, lambda: self._table(at, shown, width))
        marked = [
            self.marked(line.copy(), width, place == self.cursor)
            for place, line in zip(shown, lines, strict=True)
        ]
        return [Text.assemble(" ", header, style=DIM), *marked]

    def _table(self, at: NodeRows, shown: range, width: int) -> list[Text]:
        model = self.session.model
        dataset, rows = model.data, at.rows[shown]
        columns = [
            [
                Text("row"),
                *(
                    Text(f"{row + 1}{'h' if in_holdout else ''}")
                    for row, in_holdout in zip(rows, at.in_holdout[shown], strict=True)
                ),
            ]
        ]
        columns += self._outcomes(rows)
        if (at.share[shown] < 1).any():
            columns.append([Text("share"), *(Text(text.count(share)) for share in at.share[shown])])
        target_column = dataset.schema.target_column
        others = [
            *dataset.features,
            *(c for c in dataset.left_out if c != target_column),
        ]
        for column in others[self._first_column :][: width // 3]:
            written = [dataset.fields[column].name, *cells(model, column, rows)]
            columns.append([Text(clipped(cell, WIDEST_CELL)) for cell in written])
        lines, used = [Text() for _ in columns[0]], 1
        for index, column_cells in enumerate(columns):
            widest = max(cell_len(cell.plain) for cell in column_cells)
            if used + widest > width and index > 3:  # no number is shown in part
                break
            used += widest + 1
            for line, cell in zip(lines, column_cells, strict=True):
                line.append_text(padded(cell, widest + 1))
        return lines

    def _outcomes(self, rows: Array) -> list[list[Text]]:
        model = self.session.model
        target = model.schema.target
        actual, said = actual_and_predicted(model, rows)

        def cell(value: float) -> Text:
            if isinstance(target, Classification):
                return class_name(int(value), clipped(target.names[int(value)], 10))
            assert isinstance(target, Regression)
            return Text(text.measure(value, target.spread))

        predicted = [cell(value) for value in said]
        for shown, wrong in zip(predicted, said != actual, strict=True):
            if wrong and isinstance(target, Classification):
                shown.append(" ✗", self.theme.warning)
        return [[Text("actual"), *map(cell, actual)], [Text("tree"), *predicted]]
