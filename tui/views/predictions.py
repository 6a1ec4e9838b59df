"""What the tree predicts over two columns, or along one, with the rows on top."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from rich.style import Style
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.plane import Plane, Scene, plane, scene, useful_columns
from dtcore.table.table import Table
from dtcore.target import Classes
from tui.look import BOLD, DIM, clipped, ink, symbol
from tui.plot import Axis, Chart
from tui.views.view import PlotView, legend, wrapped

MOST_CATEGORIES = 12


@dataclass(frozen=True, eq=False)
class _Scale:
    """A column on an axis. Categories stand side by side, with their rows spread out in each."""

    axis: Axis
    places: Array
    codes: Array | None = None

    @classmethod
    def of(cls, table: Table, column: int | None, rows: Array, salt: int) -> "_Scale":
        values = table.y[rows] if column is None else table.sheet.values[column][rows]
        if values.dtype.kind == "f":
            return cls(
                Axis.over(values, "number" if column is None else table.fields[column].kind), values
            )
        names = (
            table.target.names
            if column is None and isinstance(table.target, Classes)
            else table.fields[column or 0].categories
        )
        counts = np.bincount(values[values >= 0], minlength=1)
        codes = np.sort(
            np.argsort(-counts, kind="stable")[
                : min(np.count_nonzero(counts), MOST_CATEGORIES) or 1
            ]
        )
        spread = (np.arange(len(rows)) * (0.7548777, 0.5698403)[salt] % 1 - 0.5) * 0.7
        places = np.where(np.isin(values, codes), np.searchsorted(codes, values) + spread, np.nan)
        return cls(Axis.of_names([names[code] if names else "" for code in codes]), places, codes)

    def values(self, cells: int) -> Array:
        centres = self.axis.centres(cells)
        return centres if self.codes is None else self.codes[np.floor(centres + 0.5).astype(int)]


class PredictionsView(PlotView):
    name = "Predictions"
    chosen: tuple[int, int | None] | None = None
    """The columns that the user has put on the axes. `None` upwards is the target."""

    def axes(self) -> tuple[int, int | None]:
        session, table = self.session, self.session.model.data.table
        if self.chosen and all(c is None or c in table.features for c in self.chosen):
            return self.chosen
        candidate = None if session.pruning else session.candidate
        ranked = (
            [r.column for r in found.ranked]
            if not session.pruning and (found := session.survey)
            else []
        )
        best = list(dict.fromkeys([*useful_columns(session.model), *ranked, *table.features]))
        best = best[: 1 if table.regression else 2]
        # A cut can only be drawn if its column is on an axis.
        exploring = session.cursor.column is not None or not session.node.children
        if candidate and exploring and candidate.split.column not in best:
            best[-1] = candidate.split.column
        return best[0], best[1] if len(best) > 1 else None

    def draw(self, width: int, height: int) -> list[Text]:
        session, model, path = self.session, self.session.model, self.session.path
        if model.study is None:
            return self.waiting(width)
        around = session.jobs.need("scene", (model, path), "Plotting", lambda _: scene(model, path))
        if around is None:
            return self.waiting(width, "scene")
        table, (x, y) = model.data.table, self.axes()
        across, up = _Scale.of(table, x, around.rows, 0), _Scale.of(table, y, around.rows, 1)
        notes = self._notes(
            around, (x, y), np.isnan(across.places) | np.isnan(up.places), width, height
        )
        chart = Chart(width, height - 1 - len(notes), across.axis, up.axis)
        steps = table.regression and y is None
        xs = across.values(chart.columns * (2 if steps else 1))
        points = (
            {x: xs}
            if y is None
            else {x: np.tile(xs, chart.rows), y: np.repeat(up.values(chart.rows), len(xs))}
        )
        grid = session.jobs.need(
            "plane",
            (around, x, y, chart.columns, chart.rows),
            "Plotting",
            lambda _: plane(model, path, around.held, points),
        )
        if grid is None:
            return self.waiting(width, "plane")
        if not steps:
            self._regions(chart, grid, table)
        self._cut(chart, grid, len(xs), (x, y))
        layers = [partial(self._rows, chart, table, around, across.places, up.places)]
        if steps:  # over the rows where they are many, and under them where they are few
            line = partial(chart.line, across.axis.centres(len(xs)), grid.predicted, ink(1) + BOLD)
            layers.insert(len(around.rows) > chart.columns, line)
        for layer in layers:
            layer()
        names = table.target.name if y is None else table.fields[y].name, table.fields[x].name
        up_name, across_name = (clipped(name, (width - 6) // 2) for name in names)
        caption = Text.assemble(("↑ ", DIM), up_name, ("  → ", DIM), across_name)
        key = legend(table.target, model.root, width - caption.cell_len - 3)
        if (
            not table.regression
            and len(table.target.value(model.root.tally))
            and not key.plain.endswith("…")
        ):
            caption += Text("   ") + key
        return [caption, *chart.lines(), *notes]

    def _notes(
        self, around: Scene, axes: tuple[int, int | None], hidden: Array, width: int, height: int
    ) -> list[Text]:
        model, said = self.session.model, []
        fields, total = model.schema.fields, model.root.at(around.frame).rows
        others = [column for column in around.used if column not in axes]
        if held := [
            f"{fields[c].name} {fields[c].show(around.held[c]) or 'missing'}" for c in others
        ]:
            said.append(f"Held as typical here: {text.listed(held, max(width // 22, 2))}.")
        if around.frame:
            said.append(f"Zoomed to {text.plural(round(total), 'row')}.")
        if len(around.rows) < total - 0.5:
            said.append(f"{len(around.rows):,} rows drawn.")
        if hidden.any():
            said.append(f"{hidden.sum():,} off the axes.")
        return wrapped(" ".join(said), width)[: 2 if height > 8 else height // 6] if said else []

    def _regions(self, chart: Chart, grid: Plane, table: Table) -> None:
        shape = chart.rows, chart.columns
        predicted, inside = (
            np.broadcast_to(a.reshape(-1, shape[1]), shape) for a in (grid.predicted, grid.inside)
        )
        labels, strength = predicted, np.where(inside, 0.3, 0.12)
        if table.regression:  # from blue for low to orange for high
            level = Axis.over(grid.predicted).place(predicted, 9).astype(int) - 4
            labels, strength = (level > 0).astype(int), strength * np.abs(level) / 2
        if not self.look.colourful:
            for label in np.unique(labels).tolist():
                rows, columns = np.nonzero(labels == label)
                chart.marks(columns, rows, " ·:/\\=~'"[label % 8], DIM)
            return
        for row, (own, strengths) in enumerate(
            zip(labels.tolist(), strength.tolist(), strict=True)
        ):
            washes = map(self.look.wash, own, strengths)
            chart.paper.update({(column, row): wash for column, wash in enumerate(washes)})

    def _cut(self, chart: Chart, grid: Plane, across: int, axes: tuple[int, int | None]) -> None:
        """The candidate's borders, inside the selected node."""
        candidate = None if self.session.pruning else self.session.candidate
        if candidate is None or candidate.split.column not in axes:
            return
        branch = grid.branches(candidate.split).reshape(-1, across)[:, :: across // chart.columns]
        branch = np.broadcast_to(branch, (chart.rows, chart.columns))
        for glyph, one, other in (
            ("│", branch[:, :-1], branch[:, 1:]),
            ("─", branch[:-1], branch[1:]),
        ):
            rows, columns = np.nonzero((one != other) & (one >= 0) & (other >= 0))
            chart.marks(columns, rows, glyph, BOLD)

    def _rows(self, chart: Chart, table: Table, around: Scene, xs: Array, ys: Array) -> None:
        if table.regression:
            chart.points(xs[~around.inside], ys[~around.inside], "·", DIM)
            chart.points(
                xs[around.inside], ys[around.inside], "•", Style.null() if chart.paper else ink(0)
            )
            return
        drawn = ~(np.isnan(xs) | np.isnan(ys))
        columns, rows = chart.cells(xs[drawn], ys[drawn])
        inside, labels = around.inside[drawn], table.y[around.rows[drawn]]
        # A cell shows its commonest class, and the node's own rows cover the others.
        kinds, counts = np.unique(
            np.column_stack((columns, rows, inside, labels)), axis=0, return_counts=True
        )
        last = {
            (c, r): (own, label)
            for c, r, own, label in kinds[np.lexsort((counts, kinds[:, 2]))].tolist()
        }
        for own, label in set(last.values()):
            cells = np.array([cell for cell, kind in last.items() if kind == (own, label)])
            chart.marks(
                cells[:, 0], cells[:, 1], symbol(label), ink(label) + (BOLD if own else DIM)
            )
