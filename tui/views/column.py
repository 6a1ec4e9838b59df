"""The column under the cursor: the node's rows along it, and how the candidate divides them."""

from dataclasses import replace
from functools import partial

from rich.text import Text

from dtcore.export import CLASS_SHADES
from dtcore.session import MOST_SCATTER_POINTS, ColumnPlot, rated_class
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.runtime.jobs import Task
from tui.views.column_pictures.categories import CategoryPicture
from tui.views.column_pictures.numbers import margin_for, number_lines
from tui.views.view import PlotView
from tui.widgets.legend import legend_lines
from tui.widgets.marks import class_meanings, largest_classes
from tui.widgets.text import plain, wrapped

LONGEST_TITLE = 20
LEGEND_LINES_FROM = 15
"""The height from which a legend that is too long for the border gets lines of its own."""


class ColumnView(PlotView):
    """The rows under the moving threshold, or the target in each category."""

    name = "Column"
    _size: tuple[int, int] | None = None
    """The size of the picture that is on show, for clicks."""

    @property
    def title(self) -> str:
        if (column := self.session.column) is None:
            return self.name
        field = self.session.model.schema.fields[column]
        return f"{self.name} · {clipped(field.name, LONGEST_TITLE)}"

    def request(self, width: int, height: int) -> None:
        self.session.request_candidates()
        if self.fits(width, height):
            self.session.jobs.request(self._plot_task(width))

    def lines(self, width: int, height: int) -> list[Text]:
        self.key, self._size = Text(), None
        return super().lines(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        session = self.session
        ranking, column, candidate = session.ranking, session.column, session.candidate
        if session.model.dataset and not session.has_candidates:
            return wrapped("There is nothing to split here.", width)
        if ranking and (column is None or not ranking.for_column(column)):
            return wrapped("This column has no split here.", width)

        key, legend = self._legend(width, height)
        height -= len(legend)
        task = self._plot_task(width)
        if picture := self._categories(width, height):
            about = picture.candidates, picture.candidate.split, picture.label, width, height
            lines = self.remembered(about, picture.lines)
        elif candidate and (plot := session.jobs.result(task)):
            draw = partial(number_lines, plot, candidate, width, height, self.theme)
            lines = self.remembered((plot, candidate.split, width, height), draw)
            if plot.points and plot.points.sampled:
                self.position = f"a sample of {MOST_SCATTER_POINTS:,} rows"
        else:
            return self.waiting(width, session.ranking_task, session.choices_task, task)
        self.key, self._size = key, (width, height)
        return [*lines, *legend]

    def click(self, line: int, column: int) -> None:
        """Move the threshold there, or send that category to the other branch."""
        if self._size is None:
            return
        session, index = self.session, None
        width, height = self._size
        if picture := self._categories(width, height):
            bar = picture.bar_on(line)
            if bar and len(bar.codes) == 1 and (code := bar.codes[0]) is not None:
                index = picture.candidates.with_category_moved(picture.candidate.split, code)
        elif (plot := session.jobs.result(self._plot_task(width))) and plot.nearest:
            margin = width - len(plot.nearest)
            index = plot.nearest[min(max(column, margin), width - 1) - margin]
        if index is not None:
            session.cursor = replace(session.cursor, column=session.column, index=index)

    def _legend(self, width: int, height: int) -> tuple[Text, list[Text]]:
        """The node's classes: the legend for the border, or else the one for under the picture."""
        target = self.session.model.schema.target
        if not isinstance(target, Classification):
            return Text(), []
        present = largest_classes(self.session.node)
        if len(present) <= len(CLASS_SHADES):  # so few are never left out
            present.sort()
        meanings = class_meanings(target, present, shaded=not self.theme.colourful)
        most_lines = height // 5 if height >= LEGEND_LINES_FROM else 1
        lines = legend_lines(meanings, width - 4, most_lines)
        if len(lines) != 1:
            return Text(), lines
        named = Text.assemble(plain(f"{target.name}: "), lines[0])
        return named if named.cell_len <= width - 4 else lines[0], []

    def _plot_task(self, width: int) -> Task[ColumnPlot] | None:
        model, ranking, choices = self.session.model, self.session.ranking, self.session.choices
        if ranking is None or choices is None or choices.field.kind == "category":
            return None
        cells = width - margin_for(model.schema, ranking.stats, width)
        work = partial(ColumnPlot.of, model, ranking.batch, choices, cells)
        return Task("column", (choices, cells), "Drawing", work)

    def _categories(self, width: int, height: int) -> CategoryPicture | None:
        session, target = self.session, self.session.model.schema.target
        ranking, choices, candidate = session.ranking, session.choices, session.candidate
        if not (ranking and choices and candidate and choices.field.kind == "category"):
            return None
        label = None
        if isinstance(target, Classification):
            label = rated_class(target, ranking.stats, session.label)
        return CategoryPicture(
            choices, candidate, label=label, width=width, height=height, theme=self.theme
        )
