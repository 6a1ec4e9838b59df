"""The edges on which a column with many values is counted, and then counted again more finely.

A bin holds the values above one edge and up to the next, and is known by that upper edge. So each
edge is a threshold whose figures are exact.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, run_starts, where
from dtcore.database.engine import Engine
from dtcore.text import DAY
from dtcore.tree.sql import case, float_literal

BINS, FINE_BINS = 100, 80
"""At least so many, where the values allow it."""
LARGEST_SHARE = 0.04
"""Of a column's different values, in one bin."""
FINEST = 2.0**-48
"""A step is at least this share of the values, or whole multiples of it would not be exact."""
_SECOND = 1_000_000
# Whole multiples of these are exact, and then so is the bin ⌈x / step⌉.
_WHOLE = [float(first * 10**power) for power in range(15) for first in (1, 2, 5)]
_NUMBER_STEPS = np.array(
    [*np.ldexp(1.0, np.arange(-1000, 0)), *_WHOLE, *np.ldexp(1.0, np.arange(50, 1020))]
)
_CLOCK = [_SECOND * one for one in (1, 5, 15, 60, 300, 900, 3600, 10_800, 21_600)]
_DATE_STEPS = np.array([*_WHOLE[:18], *_CLOCK, *(DAY * days for days in _WHOLE[:15])])


class Window(NamedTuple):
    """The values above `low` and up to `high`, on the multiples of `step` / `scale`."""

    low: float
    high: float
    step: float
    scale: float


EVERY_VALUE = Window(0.0, 0.0, 0.0, 1.0)
"""Stands for counting each value by itself."""
IN_WINDOW = "(step = 0 OR (number > low AND number <= high))"
# A multiple of 0.001 is not exact. So the nearest edge is found, and the value compared with that.
_NEAREST = "FLOOR(number * scale / step + 5e-1)"
_FINE_EDGE = f"({_NEAREST} + CAST(number > {_NEAREST} * step / scale AS INTEGER)) * step / scale"
EDGE_IN_WINDOW = case([("step = 0", "number")], _FINE_EDGE)


@dataclass(frozen=True)
class Grid:
    """Round edges in even steps, which are smaller where the values lie close together."""

    tops: tuple[float, ...]
    """Where each step ends. The last is infinite."""
    steps: tuple[float, ...]
    is_date: bool

    @classmethod
    def of(cls, sample: Array, is_date: bool) -> "Grid":
        values = np.unique(sample[np.isfinite(sample)])
        ladder = _DATE_STEPS if is_date else _NUMBER_STEPS
        if len(values) < 2:
            return cls((math.inf,), (float(DAY) if is_date else 1.0,), is_date)
        pieces, waiting = [], [(values, math.inf, _step(ladder, values, 1))]
        while waiting:  # each has the values up to a top, and their step; the last comes first
            own, top, step = waiting.pop()
            edges = np.ceil(own / step) * step
            starts = run_starts(edges)
            sizes = np.diff(starts, append=len(own))
            crowded = (sizes > max(LARGEST_SHARE * len(values), 2)).repeat(sizes)
            if not crowded.any():
                pieces.append((top, step))
                continue
            first = int(crowded.argmax())
            is_apart = ~crowded[first:] | (np.diff(edges[first:], prepend=edges[first]) > step)
            stop = first + int(np.append(is_apart, True).argmax())
            run, divisors = own[first:stop], ladder[(ladder <= step) & (step % ladder == 0)]
            finer = _step(divisors, run, len(run) / len(values))
            pieces.append((edges[first] - step, step))
            if stop < len(own) or edges[stop - 1] < top:
                waiting.append((own[stop:], top, step))
            if finer < step:
                waiting.append((run, edges[stop - 1], finer))
            else:
                pieces.append((edges[stop - 1], step))
        tops, steps = np.array(pieces).T
        is_new = tops > np.maximum.accumulate(np.append(-np.inf, tops[:-1]))
        tops, steps = tops[is_new], steps[is_new]
        last = np.append(steps[1:] != steps[:-1], True)
        return cls(tuple(tops[last].tolist()), tuple(steps[last].tolist()), is_date)

    def edge(self, value: str, engine: Engine) -> str:
        """The SQL for a value's bin."""
        steps = map(float_literal, self.steps)
        *edges, last = (f"{engine.ceiling(f'{value} / {step}')} * {step}" for step in steps)
        tests = (f"{value} <= {float_literal(top)}" for top in self.tops[:-1])
        return case(zip(tests, edges, strict=True), last)

    def window(self, edges: Array, best: int) -> Window | None:
        """For a node that has these bins: those on either side of an edge or, of few, all."""
        steps = np.array(self.steps)[np.searchsorted(self.tops, edges)]
        is_exact = np.abs(edges) * FINEST <= steps
        own = where(is_exact & (np.abs(np.arange(len(edges)) - best - 0.5) < 1))
        if len(edges) <= BINS / 4 and is_exact.all() and (steps == steps[0]).all():
            own = np.arange(len(edges))
        if not len(own):
            return None
        low, high = float(edges[own[0]] - steps[own[0]]), float(edges[own[-1]])
        width = max(float(steps[own].sum()) / FINE_BINS, 100 * FINEST * max(-low, high))
        if self.is_date:
            return Window(low, high, float(_at_most(_DATE_STEPS, width)), 1.0)
        power = math.floor(math.log10(width))
        step, scale = (float(f"1e{max(one, 0)}") for one in (power, -power))
        return Window(low, high, step, scale) if abs(power) <= 22 else None


def _step(ladder: Array, values: Array, share: float) -> float:
    """For values in order that are to have a share of the bins."""
    width = (values[-1] / 2 - values[0] / 2) / max(BINS * share, 4) * 2
    return _at_most(ladder, max(width, 4 * FINEST * max(-values[0], values[-1])))


def _at_most(ladder: Array, width: float) -> float:
    return float(ladder[max(int(ladder.searchsorted(width, "right")) - 1, 0)])
