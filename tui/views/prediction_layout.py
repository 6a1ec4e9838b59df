"""The axes, notes and predictions of a plot over one or two columns."""

from dataclasses import dataclass

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.arrays import Array
from dtcore.session import MapPlane, MapPositions, MapRows
from dtcore.state import ModelState
from dtcore.tree import Path
from tui.widgets.braille import DOTS_ACROSS
from tui.widgets.plot import AXIS_LINES, Axis, Frame
from tui.widgets.text import wrapped

Axes = tuple[int, int | None]
"""The columns across and upwards. `None` is the target."""

CELLS_TO_A_NAME = 5


@dataclass(frozen=True, eq=False)
class Scale:
    """A column on an axis. Categories stand side by side, with their rows spread out in each."""

    axis: Axis
    places: Array
    levels: Array | None = None

    @classmethod
    def of(cls, rows: MapPositions) -> "Scale":
        if rows.levels is None:
            return cls(Axis.over(rows.places, rows.field.kind), rows.places)
        return cls(Axis.of_names(rows.names), rows.places, rows.levels)

    def values(self, cells: int) -> Array:
        centres = self.axis.centres(cells)
        return centres if self.levels is None else self.levels[np.floor(centres + 0.5).astype(int)]


@dataclass(frozen=True, eq=False)
class Layout:
    """The axes and predictions of a plot of some size, which are worked out in the background."""

    across: Scale
    up: Scale
    frame: Frame
    grid: MapPlane
    notes: list[Text]


def is_line(model: ModelState, axes: Axes) -> bool:
    """Whether the predictions are a regression's line, with two points to a cell, or regions."""
    return model.classes is None and axes[1] is None


def lay_out(
    model: ModelState, path: Path, around: MapRows, axes: Axes, width: int, height: int
) -> Layout:
    (x, y), most_notes = axes, 2 if height > 14 else int(height > 5)
    across = Scale.of(MapPositions.of(model, x, around.rows, 0, width // CELLS_TO_A_NAME))
    up = Scale.of(MapPositions.of(model, y, around.rows, 1, height - AXIS_LINES - most_notes))
    hidden = int((np.isnan(across.places) | np.isnan(up.places)).sum())
    notes = _notes(model, around, axes, hidden, width, most_notes)
    frame = Frame(width, height - len(notes), across.axis, up.axis)
    if is_line(model, axes):
        points = {x: across.values(frame.columns * DOTS_ACROSS)}
    elif y is None:
        points = {x: across.values(frame.columns)}
    else:
        points = {
            x: np.tile(across.values(frame.columns), frame.rows),
            y: np.repeat(up.values(frame.rows), frame.columns),
        }
    return Layout(across, up, frame, MapPlane.of(model, path, around.held, points), notes)


def _notes(
    model: ModelState, around: MapRows, axes: Axes, hidden: int, width: int, room: int
) -> list[Text]:
    """What the picture leaves out, in so many lines. The list of columns gives way first."""
    fields, others = model.schema.fields, [c for c in model.columns_used if c not in axes]
    held = [f"{fields[c].name} {fields[c].show(around.held[c]) or 'missing'}" for c in others]
    said = []
    if around.frame:
        said.append(f"Zoomed to {text.plural(around.total, 'row')}.")
    if len(around.rows) < around.total:
        said.append(f"{len(around.rows):,} rows drawn.")
    if hidden:
        said.append(f"{hidden:,} not drawn: a missing value or a rare category.")
    lists = [
        f"Held as typical here: {text.listed(held, most)}."
        for most in range(min(len(held), room * width // 8), 0, -1)
    ]
    count = text.plural(len(held), "column")
    lists += [f"{count} held as typical.", f"{count} held."] if held else [""]
    for words in (" ".join(filter(None, [*said, one])) for one in lists):
        if len(words) <= room * width and len(wrapped(words, width)) <= room:
            break
    return wrapped(words, width)[:room] if words else []
