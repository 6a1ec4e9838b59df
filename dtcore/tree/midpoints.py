"""Thresholds between neighbouring values."""

import math
from decimal import Context, Decimal

import numpy as np

from dtcore.util.arrays import Array, where

_DECIMALS = Context(prec=40)
_POWERS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly
_DAY, _SECOND = 86_400_000_000, 1_000_000


def midpoints(below: Array, above: Array, date: Array | bool = False) -> Array:
    """Finite thresholds t with below ≤ t < above: halfway, as one would work it out on paper.

    It is NaN where `above` is. Most are found at once, by rounding away the error in the last
    place, where 15 digits of the larger neighbour can be scaled exactly to a whole number.
    """
    with np.errstate(all="ignore"):
        larger, middle = np.maximum(np.abs(below), np.abs(above)), below / 2 + above / 2
        places = 14 - np.floor(np.log10(larger))
        scale = _POWERS.take(places.astype(int), mode="clip")
        short = np.rint(middle * scale) / scale + 0.0
        middle = np.where(np.abs(short - middle) <= np.spacing(larger), short, middle)
    found = (places >= 0) & (places < len(_POWERS)) & (below <= middle) & (middle < above)
    for index in where((date | ~found) & ~np.isnan(above)).tolist():
        is_date = date if isinstance(date, bool) else date.item(index)
        middle[index] = _midpoint(below.item(index), above.item(index), is_date)
    return middle


def _midpoint(below: float, above: float, date: bool) -> float:
    if math.isinf(above):
        return below if math.isfinite(below) else 0.0
    if math.isinf(below):
        return max(above - max(1.0, abs(above)), math.nextafter(below, 0))
    if date:
        half = (int(below) + int(above)) // 2
        middle = float(next(t for u in (_DAY, _SECOND, 1000, 1) if (t := half - half % u) >= below))
    else:
        total = _DECIMALS.add(Decimal(repr(below)), Decimal(repr(above)))
        middle = float(_DECIMALS.divide(total, 2))
    return middle if middle < above else below
