"""Round numbers for thresholds and cut-offs."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal

import numpy as np

from dtcore.errors import DtreeError
from dtcore.exploration.by_hand import made_split
from dtcore.induction.ranking import Ranking
from dtcore.tree.split import Split
from dtcore.tree.target import ROWS
from dtcore.util.text import DAY

# A round number is near if it moves no row, or keeps within all of these.
MOST_OF_NODE, MOST_OF_BRANCH, MOST_OF_VALUE = 0.05, 0.25, 0.1

Neighbours = tuple[float, float]


def multiples_around(value: float, largest: float) -> Iterator[Neighbours]:
    """The multiples of … 50, 10, 5, 1, 0.5 … on each side of a value, until it is one itself."""
    exact, power = Decimal(repr(value)), Decimal(largest).adjusted() + 1
    while True:
        for step in (Decimal(10) ** power, Decimal(10) ** power / 2):
            low, high = (float(way(exact / step) * step) + 0.0 for way in (math.floor, math.ceil))
            yield low, high
            if low == high:
                return
        power -= 1


def _period_ends_around(moment: float, whole_days: bool) -> Iterator[Neighbours]:
    """The ends of the years, quarters, months and days on each side of a moment."""
    last_day = DAY * whole_days  # ≤ must take in a period's last day, and not the next one's first
    for unit in ("Y", "3M", "M", "D"):
        period = np.datetime64(int(moment + last_day), "us").astype(f"M8[{unit}]")
        ends = period + np.array([0, 1], f"m8[{unit}]")
        low, high = (ends.astype("M8[us]").astype(float) - last_day).tolist()
        yield low, (low if low == moment else high)


def _times_around(moment: float) -> Iterator[Neighbours]:
    """The hours, half hours, quarters, five minutes and minutes on each side of a time of day."""
    for minutes in (60, 30, 15, 5, 1):
        step = minutes * 60e6
        low = moment - moment % step
        yield low, (low if low == moment else low + step)


def rounded_split(ranking: Ranking, split: Split) -> Split:
    """The split with each threshold at the nearest round number, or else at a rounder one."""
    field = ranking.dataset.fields[split.column]
    if not split.cuts:
        raise DtreeError(f"This split of {field.name} has no threshold to round.")
    histogram = ranking.batch.histogram(split.column)
    values = histogram.values[~np.isnan(histogram.values)]
    finite = values[np.isfinite(values)]

    def rows_up_to(cut: float) -> float:
        edges = np.array([0, values.searchsorted(cut, "right")])
        return float(histogram.stats_between(edges)[0, ROWS])

    def around(cut: float) -> Iterator[Neighbours]:
        if field.cell_format.clock:
            return _times_around(cut)
        if field.kind == "date":
            return _period_ends_around(cut, not (finite % DAY).any())
        return multiples_around(cut, max(abs(cut), float(np.abs(finite).max(initial=0))))

    for insist in (False, True):
        cuts = [*split.cuts]
        for at, cut in enumerate(cuts):
            ends = (-math.inf, *cuts, math.inf)[at : at + 3 : 2]
            cuts[at] = _rounded(cut, [*around(cut)], ends, rows_up_to, field.kind, insist)
        if tuple(cuts) != split.cuts:
            missing = split.missing_branch if split.placed else None
            return made_split(ranking, split.column, cuts, missing_branch=missing)
    raise DtreeError("No rounder threshold would leave rows on each side. Press e to type one.")


def _rounded(
    cut: float,
    ladder: list[Neighbours],
    ends: tuple[float, ...],
    rows_up_to: Callable[[float], float],
    kind: str,
    insist: bool,
) -> float:
    """The roundest number that is near or, to `insist`, the least round that is rounder at all.

    `ends` are the thresholds beside this one. Both branches keep some rows.
    """
    first, now, last = map(rows_up_to, (ends[0], cut, ends[1]))
    first = first if math.isfinite(ends[0]) else 0
    most = min(MOST_OF_NODE * (last - first), MOST_OF_BRANCH * min(now - first, last - now))
    for rung, pair in enumerate(ladder[::-1] if insist else ladder):
        tried = sorted((abs(x - cut), abs((rows := rows_up_to(x)) - now), rows, x) for x in pair)
        for distance, moved, rows, value in tried:
            is_close = kind == "date" or distance <= MOST_OF_VALUE * abs(cut)
            is_near = not moved or (moved <= most and is_close)
            if first < rows < last and (distance > 0 if insist else is_near):
                # Every other rung is a half. Among fractions, 1.5 is no rounder than 1.4, which is
                # on the next rung, and comes first if it moves no row.
                is_half = rung % 2 and value % 1 and not insist
                as_short = ladder[rung + 1 : rung + 2] if moved and is_half else []
                return next((x for own in as_short for x in own if rows_up_to(x) == now), value)
    return cut
