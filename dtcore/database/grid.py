"""The edges on which a column with many values is counted, and then counted again more finely.

A bin holds the values above one edge and up to the next, and is known by that upper edge. So each
edge is a threshold whose figures are exact. The first count is on the column's `BinGrid`. The
second is in a `Window` around a node's best edge.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, run_starts
from dtcore.database.engine import Engine
from dtcore.text import DAY
from dtcore.tree import ALWAYS, case, float_literal

_BINS = 100
"""A grid has at least this many bins, where the values allow it."""
_WINDOW_BINS = 80
"""A window has at least this many bins, where the values allow it."""
_CROWDED_SHARE = 0.04
"""A bin with more than this share of a column's different values is divided."""
_FINEST = 2.0**-48
"""The least step, as a share of the values' size. A finer step's multiples would not be exact."""

# The steps to choose from, in order. Their whole multiples are exact, and so is a bin ⌈x / step⌉.
_ROUND_NUMBERS = [float(first * 10**power) for power in range(15) for first in (1, 2, 5)]
_NUMBER_STEPS = np.array(
    [*np.ldexp(1.0, np.arange(-1000, 0)), *_ROUND_NUMBERS, *np.ldexp(1.0, np.arange(50, 1020))]
)
_SECOND = 1_000_000
_DATE_STEPS = np.array(
    [
        *(microseconds for microseconds in _ROUND_NUMBERS if microseconds < _SECOND),
        *(_SECOND * seconds for seconds in (1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600)),
        *(DAY * days for days in _ROUND_NUMBERS if days < 100_000),
    ]
)


class Window(NamedTuple):
    """A range that is counted in finer bins: the values above `low` and up to `high`.

    The edges are the multiples of `step` / `scale`. A width of 0.001 is given as 1 / 1000, since
    0.001 is not exact as a double.
    """

    low: float
    high: float
    step: float
    scale: float

    @property
    def last_edge(self) -> float:
        """Where the last bin ends, which need not be at a multiple of the step."""
        return self.high if self.step else math.inf

    def may_hold(self, value: str) -> str:
        """A quick condition in SQL, which every value in the window meets."""
        if not self.step:
            return ALWAYS
        return f"{value} BETWEEN {float_literal(self.low)} AND {float_literal(self.high)}"


EVERY_VALUE = Window(low=0.0, high=0.0, step=0.0, scale=1.0)
"""A special window, marked by a step of 0, in which each value is counted by itself."""

# This SQL reads a row's value from the column `number`, and a `Window`'s fields from columns too.
IN_WINDOW = "(step = 0 OR (number > low AND number <= high))"
# A multiple of 0.001 is not exact. So the nearest edge is found, and the value compared with that.
_NEAREST = "FLOOR(number * scale / step + 5e-1)"
_FINE_EDGE = f"({_NEAREST} + CAST(number > {_NEAREST} * step / scale AS INTEGER)) * step / scale"
EDGE_IN_WINDOW = case([("step = 0", "number")], _FINE_EDGE)


@dataclass(frozen=True)
class BinGrid:
    """A column's bins, as stretches of equal steps. Steps are smaller where values are dense."""

    tops: tuple[float, ...]
    """Where each stretch ends. The last is infinite."""
    steps: tuple[float, ...]
    """The step within each stretch."""
    is_date: bool

    @classmethod
    def of(cls, sample: Array, is_date: bool) -> "BinGrid":
        """Lay out the grid for a sample of a column's values."""
        values = np.unique(sample[np.isfinite(sample)])
        if len(values) < 2:
            return cls((math.inf,), (float(DAY) if is_date else 1.0,), is_date)
        tops, steps = np.array(_stretches(values, _DATE_STEPS if is_date else _NUMBER_STEPS)).T
        # Drop the empty stretches, and then join neighbours that have the same step.
        has_width = tops > np.maximum.accumulate(np.append(-np.inf, tops[:-1]))
        tops, steps = tops[has_width], steps[has_width]
        is_last_of_step = np.append(steps[1:] != steps[:-1], True)
        return cls(
            tuple(tops[is_last_of_step].tolist()), tuple(steps[is_last_of_step].tolist()), is_date
        )

    def edge(self, value: str, engine: Engine) -> str:
        """The SQL for the upper edge of a value's bin."""
        steps = map(float_literal, self.steps)
        edges = [f"{engine.ceiling(f'{value} / {step}')} * {step}" for step in steps]
        tests = [f"{value} <= {float_literal(top)}" for top in self.tops[:-1]]
        return case(zip(tests, edges[:-1], strict=True), otherwise=edges[-1])

    def window(self, edges: Array, best: int) -> Window | None:
        """Choose where to count again, at a node whose bins have these upper edges.

        The window covers the two bins beside the edge with the index `best`, or all the bins if
        there are few. It is None where finer edges would not be exact.
        """
        steps = np.array(self.steps)[np.searchsorted(self.tops, edges)]
        is_exact = np.abs(edges) * _FINEST <= steps
        bins = np.arange(len(edges))
        takes_all = len(edges) <= _BINS / 4 and is_exact.all() and (steps == steps[0]).all()
        if not takes_all:
            bins = np.flatnonzero(is_exact & ((bins == best) | (bins == best + 1)))
        if not len(bins):
            return None

        low = float(edges[bins[0]] - steps[bins[0]])
        high = float(edges[bins[-1]])
        width = max(float(steps[bins].sum()) / _WINDOW_BINS, 100 * _FINEST * max(-low, high))
        if self.is_date:
            return Window(low, high, step=_step_up_to(width, _DATE_STEPS), scale=1.0)
        power = math.floor(math.log10(width))
        if abs(power) > 22:  # larger powers of ten are not exact as doubles
            return None
        if power < 0:
            return Window(low, high, step=1.0, scale=float(f"1e{-power}"))
        return Window(low, high, step=float(f"1e{power}"), scale=1.0)


def _stretches(values: Array, choices: Array) -> list[tuple[float, float]]:
    """Cover sorted, distinct values with stretches, each given as (top, step).

    At first all values have one step. A run of crowded bins becomes a stretch with a finer step
    from among the `choices`, and is then examined in the same way. The stretches come in order, and
    some may be empty.
    """
    most_in_bin = max(_CROWDED_SHARE * len(values), 2)
    stretches = []
    waiting = [(values, math.inf, _step_for(values, 1, choices))]  # a stack, lowest values first
    while waiting:
        inside, top, step = waiting.pop()
        edges = np.ceil(inside / step) * step
        run = _first_crowded_run(edges, step, most_in_bin)
        if run is None:
            stretches.append((top, step))
            continue
        stretches.append((edges[run.start] - step, step))
        run_top = edges[run.stop - 1]
        if run.stop < len(inside) or run_top < top:
            waiting.append((inside[run.stop :], top, step))
        crowded = inside[run]
        divisors = choices[(choices <= step) & (step % choices == 0)]
        finer = _step_for(crowded, len(crowded) / len(values), divisors)
        if finer < step:
            waiting.append((crowded, run_top, finer))
        else:
            stretches.append((run_top, step))
    return stretches


def _first_crowded_run(edges: Array, step: float, most_in_bin: float) -> slice | None:
    """Find the values in the first run of adjacent crowded bins, given each value's edge."""
    sizes = np.diff(run_starts(edges), append=len(edges))
    is_crowded = (sizes > most_in_bin).repeat(sizes)
    if not is_crowded.any():
        return None
    start = int(is_crowded.argmax())
    follows_gap = np.diff(edges[start:], prepend=edges[start]) > step
    ends_run = np.append(~is_crowded[start:] | follows_gap, True)
    return slice(start, start + int(ends_run.argmax()))


def _step_for(values: Array, share: float, choices: Array) -> float:
    """The step that gives some sorted values about `share` of the grid's bins, and at least 4."""
    half_range = values[-1] / 2 - values[0] / 2  # the whole range may overflow
    width = half_range / max(_BINS * share, 4) * 2
    return _step_up_to(max(width, 4 * _FINEST * max(-values[0], values[-1])), choices)


def _step_up_to(width: float, choices: Array) -> float:
    """The largest step that is no more than a width, or else the smallest there is."""
    return float(choices[max(int(choices.searchsorted(width, "right")) - 1, 0)])
