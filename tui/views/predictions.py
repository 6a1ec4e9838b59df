"""What the tree predicts over two columns, or along one, with the rows on top."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from rich.text import Text
from textual.geometry import Size

from dtcore import text
from dtcore.fit import Ranking
from dtcore.session import MapPositions, MapRows, columns_worth_plotting, fit_points, ranking_at
from dtcore.state import ModelState
from dtcore.tree import Path, Split
from tui.runtime.jobs import Task
from tui.state.session import Session
from tui.views.prediction_pictures import (
    UPRIGHT,
    Axes,
    Picture,
    Plane,
    Points,
    picture_for,
    predicted_against_actual,
)
from tui.views.view import PlotView
from tui.widgets.canvas import Canvas
from tui.widgets.legend import Caption, chart_caption
from tui.widgets.tabular import flowed
from tui.widgets.text import plain
from tui.widgets.theme import DIM, Theme

CELLS_TO_A_NAME = 5
LINES_TO_A_NOTE = 7
"""A panel has a line of notes for so many lines of its height."""
LINES_AROUND = 5
"""About how many lines the axis, its titles and the notes take."""


class _Scene(NamedTuple):
    """All of a picture but the split under the cursor."""

    picture: Picture
    plane: Plane
    caption: Caption
    notes: list[Text]


class PredictionsView(PlotView):
    """The decision regions, or a regression's steps, or its predicted against actual values."""

    name = "Predictions"
    shows_rows = True
    chosen: Axes | None = None
    """The columns that the user has put on the axes."""
    wants_actual = False
    """Whether a regression is to be shown as predicted against actual."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._columns_worth_plotting = lru_cache(1)(columns_worth_plotting)

    @property
    def can_switch(self) -> bool:
        model = self.session.model
        return model.classes is None and model.dataset is not None

    def switch(self) -> None:
        if self.can_switch:
            self.wants_actual = not self.wants_actual

    def move(self, lines: int) -> None:
        if self.session.pruning:
            self.session.step_pruning(lines)
        else:
            super().move(lines)

    def axes(self) -> Axes:
        """The columns that matter most. Of two, the earlier in the table goes across.

        A regression is a line only while its splits are all on one column.
        """
        session, dataset = self.session, self.session.model.data
        if self.chosen and all(axis is None or axis in dataset.features for axis in self.chosen):
            return self.chosen
        split_on = self._columns_worth_plotting(self._whole)[:2]
        # A cut can only be drawn if its column is on an axis.
        is_exploring = session.cursor.column is not None or not session.node.children
        if (split := self._split) and is_exploring and split.column not in split_on:
            split_on = [*split_on[:1], split.column]
        ranking = session.jobs.result(self._ranking_task)
        ranked = [each.column for each in ranking.ranked] if ranking else []
        count = 1 if dataset.regression and len(split_on) < 2 else 2
        best = list(dict.fromkeys([*split_on, *ranked, *dataset.features]))[:count]
        return min(best), max(best) if len(best) > 1 else None

    def request(self, width: int, height: int) -> None:
        jobs = self.session.jobs
        if not self.fits(width, height):
            return
        if self._shows_actual:
            jobs.request(self._actual_task)
            return
        jobs.request(self._rows_task)
        if not self._is_previewing:
            self.session.request_candidates()
        jobs.request(self._ranking_task)
        jobs.request(self._scene_task(width, height))

    def lines(self, width: int, height: int) -> list[Text]:
        self.key = Text()
        return super().lines(width, height)

    def draw(self, width: int, height: int) -> list[Text]:
        if self._shows_actual:
            return self._draw_actual(width, height)
        task = self._scene_task(width, height)
        if (scene := self.session.jobs.result(task)) is None:
            return self.waiting(width, self._rows_task, task)
        split = self._split
        if split and split.column not in self.axes():
            split = None

        def drawn() -> list[Text]:
            frame = scene.plane.frame
            canvas = Canvas(frame.columns, frame.rows)
            scene.picture.draw(canvas, scene.plane, split)
            return scene.caption.around(canvas.in_frame(frame)) + scene.notes

        self.key = self._key(scene.picture, split, width)
        return self.remembered((scene.plane, split), drawn)

    def _key(self, picture: Picture, split: Split | None, width: int) -> Text:
        meanings = []
        if picture.has_regions:
            name = text.clipped(self.session.model.schema.target.name, width // 4)
            meanings.append(f"background: predicted {name}")
        if split:
            meanings.append(f"{UPRIGHT} this split")
        return plain(" · ".join(meanings))

    def _draw_actual(self, width: int, height: int) -> list[Text]:
        model, task = self.session.model, self._actual_task
        if (points := self.session.jobs.result(task)) is None:
            return self.waiting(width, task)
        draw = partial(predicted_against_actual, model, points, width, height, self.theme)
        return self.remembered((model, width, height), draw)

    @property
    def _shows_actual(self) -> bool:
        return self.wants_actual and self.can_switch

    @property
    def _is_previewing(self) -> bool:
        return self.session.pruning is not None or self.session.preview is not None

    @property
    def _whole(self) -> ModelState:
        """The tree that decides the axes, so that they keep still from one preview to the next."""
        depths = self.session.depths
        return depths.whole if depths else self.session.exploration.model

    @property
    def _path(self) -> Path:
        """A preview is shown whole, whichever of its nodes is selected."""
        return () if self._is_previewing else self.session.path

    @property
    def _split(self) -> Split | None:
        candidate = None if self._is_previewing else self.session.candidate
        return candidate.split if candidate else None

    @property
    def _ranking_task(self) -> Task[Ranking] | None:
        """What picks the axes that the tree's splits leave open. A sample's own would vary."""
        if self.session.sample and len(self._columns_worth_plotting(self._whole)) < 2:
            return Task("axes", self._whole, "Scoring", partial(ranking_at, self._whole, ()))
        return None if self._is_previewing else self.session.ranking_task

    @property
    def _actual_task(self) -> Task[Points]:
        model = self.session.model
        return Task("fit", model, "Plotting", partial(fit_points, model))

    @property
    def _rows_task(self) -> Task[MapRows] | None:
        model, path = self.session.model, self._path
        if model.dataset is None:
            return None
        return Task("scene", (model, path), "Plotting", partial(MapRows.of, model, path))

    def _scene_task(self, width: int, height: int) -> Task[_Scene] | None:
        if (around := self.session.jobs.result(self._rows_task)) is None:
            return None
        axes = self.axes()
        work = partial(
            _scene,
            self.session.model,
            self._path,
            whole=self._whole,
            around=around,
            axes=axes,
            size=(width, height),
            theme=self.theme,
        )
        return Task("plane", (around, axes, width, height, self.theme), "Plotting", work)


def _scene(
    model: ModelState,
    path: Path,
    *,
    whole: ModelState,
    around: MapRows,
    axes: Axes,
    size: tuple[int, int],
    theme: Theme,
) -> _Scene:
    x, y = axes
    width, height = size
    picture = picture_for(model, around, axes, theme)
    # The rows of another sample go on the axes of the table's own rows.
    table_rows = None if model.dataset is whole.dataset else MapRows.of(whole, ()).rows

    def positions(column: int | None, axis: int, most_levels: int) -> MapPositions:
        place = partial(MapPositions.of, axis=axis, most_levels=most_levels)
        like = None if table_rows is None else place(whole, column, table_rows)
        return place(model, column, around.rows, like=like)

    across = positions(x, axis=0, most_levels=width // CELLS_TO_A_NAME)
    up = positions(y, axis=1, most_levels=max(height - LINES_AROUND, 2))
    caption = chart_caption(
        up.field.name, across.field.name, picture.legend(), width=width, height=height
    )
    hidden = int((np.isnan(across.places) | np.isnan(up.places)).sum())
    notes, room = _rows_note(around, hidden, width), height // LINES_TO_A_NOTE
    fixed = _fixed_note(model, around, axes, Size(width, max(room - len(notes), 1)))
    if model is not whole and not fixed and any(each not in axes for each in model.data.features):
        fixed = [Text()]  # the next preview may need the line, and the plot must keep still
    notes = [*notes, *fixed][:room]
    plane = Plane.of(
        model,
        path,
        around=around,
        positions=(across, up),
        axes=axes,
        size=(width, height - caption.height - len(notes)),
    )
    return _Scene(picture=picture, plane=plane, caption=caption, notes=notes)


def _rows_note(around: MapRows, hidden: int, width: int) -> list[Text]:
    """A line on the rows that are not drawn, if there are any."""
    sentences = []
    if around.frame:
        sentences.append(f"Zoomed to {text.plural(around.total, 'row')}.")
    if len(around.rows) < around.total:
        sentences.append(f"A sample of {len(around.rows):,} rows.")
    if hidden:
        rows = text.plural(hidden, "row")
        sentences.append(f"Not drawn: {rows} with a missing value or a rare category.")
    return _note(" ".join(sentences).split(), Size(width, 1))


def _fixed_note(model: ModelState, around: MapRows, axes: Axes, size: Size) -> list[Text]:
    """A note on the tree's other columns, which the picture holds at their typical values."""
    fields = model.schema.fields
    values = [
        f"{fields[column].name} = {fields[column].show(around.held[column]) or 'missing'}"
        for column in model.columns_used
        if column not in axes
    ]
    if not values:
        return []
    *others, last = values
    return _note(["Predictions for", *(f"{value}," for value in others), f"{last}."], size)


def _note(pieces: list[str], size: Size) -> list[Text]:
    return flowed([plain(piece, DIM) for piece in pieces], size.width, Text(" "), size.height)
