"""The report's table of segments."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from dtcore.analysis.segment_table import Part
from dtcore.diagram.cards import amount
from dtcore.export.report.markup import said
from dtcore.export.report.subject import Subject, share, times
from dtcore.util import text
from dtcore.util.arrays import Array

MOST_SEGMENTS, FEWEST_SEGMENTS, MOST_CATEGORIES = 100, 10, 1_000_000
"""A rule takes time for each category of its columns, so with very many, fewer are listed."""
HEADING = 20
"""The character cells of a class's name at the head of a column."""


class Bar(NamedTuple):
    """A rate, its interval and the overall rate, as percentages of the bar's room."""

    zero: float
    rate: float
    low: float
    high: float
    overall: float


class Cell(NamedTuple):
    """A figure, with a lesser one below it."""

    figure: str
    below: str = ""
    bar: Bar | None = None
    differs: bool = False


class Column(NamedTuple):
    """One figure of each listed segment."""

    title: str
    below: str
    cells: list[Cell]
    total: Cell = Cell("")


class Segment(NamedTuple):
    """What stands at the start of a segment's line."""

    number: int
    name: str
    rule: Markup
    prediction: Markup | None


class Listing(NamedTuple):
    """The segments that are listed, and their columns in training and in any holdout."""

    segments: list[Segment]
    parts: dict[str, list[Column]]
    notes: list[str]


def listing(subject: Subject) -> Listing:
    table, leaves = subject.table, _listed(subject)
    segments = [
        Segment(
            leaf + 1,
            table.names.get(leaf + 1, ""),
            subject.rule(table.path(leaf)),
            subject.class_name(table.predicted[leaf]) if subject.classes else None,
        )
        for leaf in leaves.tolist()
    ]
    parts = {
        subject.part_name(name): [*_columns(subject, part, leaves)]
        for name, part in table.parts.items()
    }
    return Listing(segments, parts, [*_notes(subject, leaves)])


def _listed(subject: Subject) -> Array:
    """Of too many segments, the named ones and then the largest. They keep the table's order."""
    table = subject.table
    is_named = np.isin(np.arange(len(table)) + 1, [*table.names])
    fields, used = subject.schema.fields, subject.root.tree.columns_used
    affordable = MOST_CATEGORIES // max(sum(len(fields[at].categories) for at in used), 1)
    most = min(max(affordable, FEWEST_SEGMENTS), MOST_SEGMENTS)
    places = np.lexsort((-table.training.rows[table.order], ~is_named[table.order]))[:most]
    return np.asarray(table.order[np.sort(places)])


def _columns(subject: Subject, part: Part, leaves: Array) -> Iterator[Column]:
    is_training, rate = part is subject.table.training, subject.rate
    unit = "weight" if subject.schema.weighted else "rows"
    sizes = [Cell(amount(part.rows[at]), share(part.share[at])) for at in leaves]
    yield Column(
        "Rows",
        "of weight" if subject.schema.weighted else "of all",
        sizes,
        Cell(amount(part.rows.sum())),
    )
    if is_training and (label := subject.table.label) is not None:
        events = [Cell(amount(part.events[at])) for at in leaves]
        yield Column(
            subject.class_name(label, HEADING), unit, events, Cell(amount(part.events.sum()))
        )
    yield _rates(subject, part, leaves)
    if is_training and part.median is not None and subject.has_means:
        yield Column("Median", "", [Cell(rate(part.median[at])) for at in leaves])
    if subject.has_lift(part):
        yield Column("Lift", "", [Cell(times(part.lift[at])) for at in leaves])
    if is_training and subject.is_ranked and subject.has_capture(part):
        so_far = [Cell(share(part.capture[at]), share(part.cumulative_share[at])) for at in leaves]
        yield Column("Capture", f"{unit} so far", so_far)


def _rates(subject: Subject, part: Part, leaves: Array) -> Column:
    table, rate = subject.table, subject.rate
    low, high = part.interval
    figures = np.column_stack((part.rate, low, high, part.overall))[leaves]
    is_training = part is table.training
    bars = _bars(figures, bool(subject.classes)) if is_training else [None] * len(leaves)
    cells = [
        Cell(
            rate(part.rate[at]),
            f"{rate(low[at])} to {rate(high[at])}"
            if np.isfinite([low[at], high[at]]).all()
            else "",
            bar,
            not is_training and table.disagrees is not None and bool(table.disagrees[at]),
        )
        for at, bar in zip(leaves, bars, strict=True)
    ]
    title = "Rate" if subject.classes else subject.schema.statistic.capitalize()
    total = Cell(rate(part.overall[0]) if subject.is_ranked else "")
    return Column(title, "95% interval" * subject.has_spread, cells, total)


def _bars(figures: Array, are_shares: bool) -> list[Bar | None]:
    """`figures` has each segment's rate, its two bounds and the overall rate.

    The scale takes in 0 and every interval, unless one reaches far beyond all of the rates.
    """
    scaled = figures / (np.nanmax(np.abs(figures[:, [0, 3]])) or 1)
    scaled = np.column_stack((np.zeros(len(scaled)), scaled if are_shares else scaled.clip(-2, 2)))
    scaled = np.where(np.isnan(scaled), scaled[:, [1]], scaled)
    least, most = np.nanmin(scaled), np.nanmax(scaled)
    placed = (100 * (scaled - least) / (most - least or 1)).round(1)
    return [None if np.isnan(row[1]) else Bar(*row) for row in placed.tolist()]


def _notes(subject: Subject, leaves: Array) -> Iterator[str]:
    table = subject.table
    if rest := len(table) - len(leaves):
        which = "the named ones and the largest" if table.names else "the largest"
        yield said(
            "The table lists {} of the {} segments: {}. It leaves out {} with {} of {}, which "
            "still count in the totals and in capture. The segments’ CSV export lists them all.",
            *(len(leaves), f"{len(table):,}", which, text.plural(rest, "segment")),
            *(share(np.delete(table.training.share, leaves).sum()), subject.population),
        )
    if subject.shares_rows:
        yield "A row with a missing value is shared out between segments, so counts have fractions."
    if subject.schema.weighted:
        yield "Rows are counted plainly, and all else by weight." + (
            " An interval takes the rows as equal, so it is too narrow where weights differ much."
            * subject.has_spread
        )
