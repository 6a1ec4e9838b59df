"""The rows at the selected node. Only those on show are ever formatted or predicted."""

from functools import partial

from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.explain import path_name
from dtcore.session import ListedRows, actual_and_predicted, aligned_cells, rows_at
from dtcore.text import clipped
from dtcore.tree import Classification, Regression, leaf_number
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.view import ListView
from tui.widgets.marks import class_name
from tui.widgets.tabular import Column, Stretch, fitted_table, measures, with_cursor, words_column
from tui.widgets.text import plain, wrapped
from tui.widgets.theme import DIM

WIDEST_CELL, WIDEST_CLASS = 24, 12


def titled(subject: str, session: Session, width: int) -> str:
    """A panel's title that names the selected node, as in "Rows of leaf 3"."""
    model, path = session.model, session.path
    if not path:
        return subject
    if session.node.children:
        return f"{subject} of {path_name(model.schema, model.root, path, width // 3)}"
    title = f"{subject} of leaf {leaf_number(model.root, path):,}"
    if name := model.schema.segment_names.get(path):
        title += f" · {clipped(name, width // 3)}"
    return title


class RowsView(ListView):
    """The table of the selected node's rows, with their predictions."""

    name = "Rows"
    shows_rows = True
    only_wrong = False
    _first_column = 0

    @property
    def title(self) -> str:
        return titled("Wrong rows" if self.only_wrong else self.name, self.session, self.width)

    def switch(self) -> None:
        """Show only the rows that are predicted wrongly, or all rows again."""
        self.only_wrong = not self.only_wrong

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
        if (listed := self.session.jobs.result(self._task)) is None:
            return self.waiting(width, self._task)
        if not len(listed.rows):
            self.position = ""
            which = " of the sample" if self.caveat else ""
            if self.only_wrong:
                return wrapped(f"No row{which} here is predicted wrongly. Space shows all.", width)
            return wrapped(f"No rows{which}.", width)
        shown = self.listed(len(listed.rows), height - 1)
        self.position = self.position or text.plural(len(listed.rows), "row")
        if listed.in_holdout[shown].any():
            self.key = Text("h: holdout")
        key = listed, shown, self.session.model, self._first_column, width
        table = self.remembered(key, lambda: self._table(listed, shown, width - 2))
        return with_cursor(self, table, width, self.cursor - shown.start)

    def _table(self, listed: ListedRows, shown: range, width: int) -> list[Text]:
        """What names a row and its outcome keep their place, and the other columns scroll."""
        dataset, rows = self.session.model.data.local_rows, listed.rows[shown]
        columns: list[Column | Stretch] = []
        if listed.identifier is not None:
            columns.append(self._column(listed.identifier, rows, priority=0))
        columns += [self._row_labels(listed, shown), *self._outcomes(rows)]
        if (listed.share[shown] < 1).any():
            columns.append(Column("share", text.figures(listed.share[shown].tolist())))

        placed = dataset.schema.target_column, listed.identifier
        others = [*dataset.features, *(c for c in dataset.left_out if c not in placed)]
        self._first_column = min(self._first_column, len(others) - 1)
        could_fit = others[self._first_column :][: max(width // 4, 1)]
        for place, column in enumerate(could_fit):
            columns.append(self._column(column, rows, priority=place))
        return fitted_table(columns, width)

    def _row_labels(self, listed: ListedRows, shown: range) -> Column:
        """The rows' numbers, or their labels in a DataFrame's index, with h for the holdout."""
        dataset = self.session.model.data.local_rows
        heading = "in sample" if dataset.table.is_remote else "row"
        if dataset.table.index is not None:
            heading = "index"
        labels = [clipped(label, WIDEST_CELL) for label in dataset.row_labels(listed.rows[shown])]
        if listed.in_holdout.any():
            are_numbers = all(label.replace(",", "").isdigit() for label in labels)
            mark = "h" if are_numbers else " h"  # Ruth is not Rut in the holdout
            blank = " " * len(mark)
            heading += blank
            labels = [
                label + (mark if is_held_out else blank)
                for label, is_held_out in zip(labels, listed.in_holdout[shown], strict=True)
            ]
        return Column(heading, [plain(label, DIM) for label in labels])

    def _column(self, column: int, rows: Array, priority: int) -> Column | Stretch:
        model = self.session.model
        field, cells = model.schema.fields[column], aligned_cells(model, column, rows)
        heading = clipped(field.name, WIDEST_CELL)
        if field.kind == "category":
            words = [clipped(cell, WIDEST_CELL * 2) for cell in cells]
            return words_column(heading, words, least=WIDEST_CELL, priority=priority)
        return Column(heading, cells, right=field.kind == "number", priority=priority)

    def _outcomes(self, rows: Array) -> list[Column]:
        target = self.session.model.schema.target
        actual, predicted = actual_and_predicted(self.session.model, rows)
        arrow = ("→ ", DIM)
        if isinstance(target, Regression):
            both = measures([*actual, *predicted], target.spread)
            width = max(map(len, both))
            said = [Text.assemble(arrow, cell.rjust(width)) for cell in both[len(rows) :]]
            return [Column("actual", both[: len(rows)]), Column("predicted", said)]
        assert isinstance(target, Classification)
        names = {
            label: class_name(label, clipped(target.names[label], WIDEST_CLASS))
            for label in {*actual.tolist(), *predicted.tolist()}
        }
        said = [Text.assemble(arrow, names[label]) for label in predicted.tolist()]
        for index in (predicted != actual).nonzero()[0]:
            said[index].append(" ✗", self.theme.warning)
        return [
            Column("actual", [names[label] for label in actual.tolist()], right=False),
            Column("predicted", said, right=False),
        ]
