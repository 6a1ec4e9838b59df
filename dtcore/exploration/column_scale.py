"""Where a column's values stand along a row of cells, and which of them are too far to be there."""

from dataclasses import dataclass

import numpy as np

from dtcore.util.arrays import Array

FAR_CELLS = 4
"""At an end of the axis, for the one bar of the values beyond its range."""
TAIL = 0.02
MANY_ROWS = 200


def usual_range(lows: Array, highs: Array, rows: Array) -> tuple[float, float]:
    """The range without far outliers, of ascending runs of finite values with so many rows each.

    The core is all but 2% of the rows at each end. A tail is far if it is longer than the core,
    or, among few rows, than three times the core. Its part within half a core's length is kept.
    """
    total = float(rows.sum())
    tail = max(total * TAIL, 1)
    first = int(np.searchsorted(rows.cumsum(), tail, "right"))
    last = len(rows) - 1 - int(np.searchsorted(rows[::-1].cumsum(), tail, "right"))
    low, high = float(lows[0]), float(highs[-1])
    if first >= last:  # nearly all rows have one value, so the different values count instead
        is_even = bool((rows == 1).all())
        return (low, high) if is_even else usual_range(lows, highs, np.ones(len(rows)))
    start, stop = float(lows[first]), float(highs[last])
    core = stop - start
    far = core * (1 if total >= MANY_ROWS else 3)
    if core and start - low > far:
        low = float(lows[np.searchsorted(lows, start - core / 2)])
    if core and high - stop > far:
        high = float(highs[np.searchsorted(highs, stop + core / 2, "right") - 1])
    return low, high


def share_of_range(values: Array | float, low: float, high: float) -> Array:
    """0 at `low` and 1 at `high`. Halves are subtracted, since those cannot overflow."""
    with np.errstate(over="ignore"):
        return np.asarray((np.asarray(values) / 2 - low / 2) / (high / 2 - low / 2 or 1))


@dataclass(frozen=True)
class Scale:
    """A linear axis, on which `low` stands at `start` and `high` at `stop`, counted in cells."""

    low: float
    high: float
    start: float
    stop: float
    cells: int
    far_low: float | None = None
    """The least value, if some lie far below the range."""
    far_high: float | None = None

    @property
    def inner(self) -> range:
        """The cells that are not kept for far values."""
        before, after = (FAR_CELLS * (far is not None) for far in (self.far_low, self.far_high))
        return range(before, self.cells - after)

    def place(self, values: Array | float) -> Array:
        """Positions in cells. Values beyond the axis stand at its ends."""
        share = np.clip(share_of_range(values, self.low, self.high), -self.cells, self.cells)
        at, inner = self.start + share * (self.stop - self.start), self.inner
        return np.asarray(np.clip(at, inner.start + 0.01, inner.stop - 0.01))
