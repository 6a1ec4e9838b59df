"""The column under the cursor: the node's rows along it, and how the candidate divides them."""

from dataclasses import replace
from functools import partial

from rich.text import Text

from dtcore.session import MOST_SCATTER_POINTS, ColumnPlot, rated_class
from dtcore.text import clipped
from dtcore.tree import Classification
from tui.runtime.jobs import Task
from tui.views.column_pictures.captions import class_key, flowed
from tui.views.column_pictures.categories import CategoryPicture
from tui.views.column_pictures.numbers import margin_for, number_lines
from tui.views.view import PlotView
from tui.widgets.text import plain, wrapped

LONGEST_TITLE = 16
SMALLEST = 20, 6
LEGEND_FROM = 15


class ColumnView(PlotView):
    """The rows under the moving threshold, or the target in each category."""

    name = "Column"
    _size: tuple[int, int] | None = None
    """Of the picture that is on show, for clicks."""

    @property
    def title(self) -> str:
        if (column := self.session.column) is None:
            return self.name
        return f"{clipped(self.session.model.schema.fields[column].name, LONGEST_TITLE)} plot"

    @property
    def tab(self) -> str:
        return self.title

    @staticmethod
    def fits(width: int, height: int) -> bool:
        return width >= SMALLEST[0] and height >= SMALLEST[1]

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
        task, (key, legend) = self._plot_task(width), self._legend(width, height)
        height -= len(legend)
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

    def _legend(self, width: int, height: int) -> tuple[Text, list[Text]]:
        """For the border or, if it is too long for that and the panel is tall, for its foot."""
        target = self.session.model.schema.target
        if not (entries := class_key(target, self.session.node, self.theme)):
            return Text(), []
        named = Text("  ").join([plain(target.name), *entries])
        if named.cell_len <= width // 2:
            return named, []
        if height >= LEGEND_FROM and len(lines := flowed(entries, width - 4, height // 5)) > 1:
            return Text(), lines
        return flowed(entries, width - 4, 1)[0], []

    def click(self, line: int, column: int) -> None:
        """Move the threshold there, or send that category to the other branch."""
        if self._size is None:
            return
        session, (width, height), index = self.session, self._size, None
        if picture := self._categories(width, height):
            bar = picture.bar_on(line)
            if bar and len(bar.codes) == 1 and (code := bar.codes[0]) is not None:
                index = picture.candidates.with_category_moved(picture.candidate.split, code)
        elif (plot := session.jobs.result(self._plot_task(width))) and plot.nearest:
            cells = len(plot.nearest)
            index = plot.nearest[min(max(column - (width - cells), 0), cells - 1)]
        if index is not None:
            session.cursor = replace(session.cursor, column=session.column, index=index)

    def _plot_task(self, width: int) -> Task[ColumnPlot] | None:
        model, ranking, choices = self.session.model, self.session.ranking, self.session.choices
        if ranking is None or choices is None or choices.field.kind == "category":
            return None
        cells = width - margin_for(model.schema, ranking.stats, width)
        work = partial(ColumnPlot.of, model, ranking.batch, choices, cells)
        return Task("column", (choices, cells), "Drawing", work)

    def _categories(self, width: int, height: int) -> CategoryPicture | None:
        session, schema = self.session, self.session.model.schema
        ranking, choices = session.ranking, session.choices
        if not (ranking and choices and choices.field.kind == "category"):
            return None
        if (candidate := session.candidate) is None:
            return None
        label = None
        if isinstance(schema.target, Classification):
            label = rated_class(schema.target, ranking.stats, session.label)
        return CategoryPicture(schema, choices, candidate, label, width, height, self.theme)
