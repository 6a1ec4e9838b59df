"""The cumulative gains charts, and the same in figures."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from dtcore.analysis.segment_table import Part, SegmentTable
from dtcore.analysis.segments import rarest
from dtcore.export.report.subject import Subject, share
from dtcore.tree.target import Classification
from dtcore.util import text

WIDTH, HEIGHT = 400, 280
"""Of the plot, without its axes."""
STEPS = (0.1, 0.2, 0.3, 0.5, 0.75)
"""The shares of the rows at which the curves are read off."""
MOST_CHARTS, MOST_POINTS, MOST_MARKS = 6, 400, 30
MARK_ROOM = 19
"""A segment's number is drawn only this far from the one before it."""


class Curve(NamedTuple):
    """The capture in training or in the holdout."""

    part: str
    points: str
    readings: list[str]
    """At each of `STEPS`."""


class Mark(NamedTuple):
    """Where a segment ends on the training curve."""

    number: int
    x: float
    y: float


class Chart(NamedTuple):
    """The gains of one class, or of a regression's total."""

    events: Markup
    curves: list[Curve]
    marks: list[Mark]
    alternative: str


class Gains(NamedTuple):
    """The charts, and why any are missing."""

    charts: list[Chart]
    note: str


def gains(subject: Subject) -> Gains:
    """With several classes and no positive one, each of the commonest has a chart."""
    schema, tables, note = subject.schema, [subject.table], ""
    if len(subject.table) == 1:
        return Gains([], "One segment ranks no row above another, so there is no chart.")
    if isinstance(schema.target, Classification) and not subject.is_ranked:
        present = rarest(schema.target, subject.root)
        labels = sorted(present[-MOST_CHARTS:])
        tables = [SegmentTable(schema, subject.root, label) for label in labels]
        if len(present) > len(labels):
            note = f"Only the {len(labels)} commonest of the {len(present):,} classes are charted."
    charts = [_chart(subject, table) for table in tables if subject.has_capture(table.training)]
    if not charts and subject.classes:
        note = "No training row has the positive class, so there is no chart."
    elif not charts:
        why = "means are negative, or all are 0" if subject.has_means else "figures are medians"
        note = f"There is no chart. A share of the total has no meaning where {why}."
    return Gains(charts, note)


def _chart(subject: Subject, table: SegmentTable) -> Chart:
    curves = [
        _curve(subject.part_name(name), part)
        for name, part in table.parts.items()
        if subject.has_capture(part)
    ]
    events = subject.events_name(table.label)
    readings = [f"{curve.readings[1]} in the {curve.part} rows" for curve in curves]
    alternative = (
        f"Cumulative gains. The top {text.exact_percent(STEPS[1])} of {subject.population} "
        f"capture, of {events.striptags()}, {' and '.join(readings)}."
    )
    return Chart(events, curves, _marks(table) if len(table) <= MOST_MARKS else [], alternative)


def _curve(name: str, part: Part) -> Curve:
    taken, captured = part.gains
    kept = np.arange(len(taken))
    if len(kept) > MOST_POINTS:  # evenly along the curve, with the point before each long step
        along = taken + captured
        at = along.searchsorted(np.linspace(0, along[-1], MOST_POINTS))
        kept = np.unique([at, np.maximum(at - 1, 0)])
    points = zip(taken[kept] * WIDTH, (1 - captured[kept]) * HEIGHT, strict=True)
    readings = [*map(share, np.interp(STEPS, taken, captured))]
    return Curve(name, " ".join(f"{x:.1f},{y:.1f}" for x, y in points), readings)


def _marks(table: SegmentTable) -> list[Mark]:
    part, marks = table.training, list[Mark]()
    for leaf in table.order[part.rows[table.order] > 0].tolist():
        x, y = part.cumulative_share[leaf] * WIDTH, (1 - part.capture[leaf]) * HEIGHT
        if not marks or np.hypot(x - marks[-1].x, y - marks[-1].y) >= MARK_ROOM:
            marks.append(Mark(leaf + 1, round(float(x), 1), round(float(y), 1)))
    return marks
