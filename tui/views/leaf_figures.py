"""The leaves' figures in words, each in one format and width whichever leaves are on show."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rich.text import Text

from dtcore import text
from dtcore.analysis import SegmentFigures, SegmentTable
from dtcore.arrays import Array
from dtcore.state import ModelState
from dtcore.tree import Regression
from tui.widgets.marks import rate_heading
from tui.widgets.tabular import counts, measures

Spell = Callable[[Sequence[float]], list[str]]


class Figure:
    """A number for each leaf, or the two ends of a range. What a leaf lacks is NaN."""

    def __init__(self, heading: str | Text, spell: Spell, *values: Array) -> None:
        self.heading, self._spell = heading, spell
        self._lacks: Array = ~np.asarray(np.isfinite(values).all(axis=0))
        self._values = own = np.where(self._lacks, 0, values)
        # The leaves that set the format: the highest, the lowest, and the least whole.
        self._widest = [*own.argmax(1), *own.argmin(1), *np.abs(own - own.round()).argmax(1)]

    @property
    def is_blank(self) -> bool:
        return bool(self._lacks.all())

    def cells(self, leaves: Sequence[int]) -> list[str]:
        at = [*leaves, *self._widest]
        words = self._spell(self._values[:, at].ravel().tolist())
        if len(self._values) == 2:
            lows, highs = words[: len(at)], words[len(at) :]
            room, between = max(map(len, highs)), "–" if highs[0].endswith("%") else " to "
            words = [
                f"{low.removesuffix('%')}{between}{high}" + " " * (room - len(high))
                for low, high in zip(lows, highs, strict=True)
            ]
        width = max(map(len, words))
        own = zip(words, self._lacks[leaves], strict=False)
        return [("–" if lacks else cell).rjust(width) for cell, lacks in own]


def figures_of(table: SegmentTable, part: SegmentFigures) -> dict[str, Figure]:
    """In the order in which they are shown."""
    target = table.schema.target
    figures = {
        "rows": Figure("rows", counts, part.rows),
        "share": Figure("share", _percents, part.share),
    }
    if isinstance(target, Regression):
        spell: Spell = partial(measures, spread=target.spread)
        figures["rate"] = Figure(table.schema.statistic, spell, part.rate)
    else:
        spell, heading = _percents, "rate" if table.label is None else rate_heading(table.label, 5)
        figures["events"] = Figure("events", counts, part.events)
        figures["rate"] = Figure(heading, spell, part.rate)
    if table.schema.statistic == "mean":
        figures["interval"] = Figure("95% interval", spell, *part.interval)
        if part.median is not None:
            figures["median"] = Figure("median", spell, part.median)
    figures["lift"] = Figure("lift", lambda lifts: [f"{one:z.2f}" for one in lifts], part.lift)
    figures["capture"] = Figure("capture", _percents, part.capture)
    return figures


def _percents(shares: Sequence[float]) -> list[str]:
    return [*map(text.percent, shares)]


class Listing:
    """A table of segments with its figures ready to be shown. It takes a while to make."""

    def __init__(self, model: ModelState, label: int | None) -> None:
        self.table = table = model.segment_table(label)
        self.scores = model.quick_scores() if len(model.classes or ()) == 2 else {}
        """Where there are two classes, and so a cut-off."""
        parts = {name: figures_of(table, part) for name, part in table.parts.items()}
        kept = [key for key, one in parts["training"].items() if key == "rate" or not one.is_blank]
        self.figures = {
            name: {key: own[key] for key in kept if key in own} for name, own in parts.items()
        }
        """For `training` and any `holdout`, those that some leaf has."""
        rows, backwards = table.training.rows, table.order[::-1]
        lowest = backwards[np.argsort(rows[backwards] == 0, kind="stable")]
        self.orders = table.order, lowest, np.argsort(-rows, kind="stable"), np.arange(len(rows))
        """The leaves by highest rate, by lowest rate, by rows, and as they are in the tree."""
