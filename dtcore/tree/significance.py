"""Whether some groups of rows differ: Pearson's χ² for classes, and the one-way F for numbers.

A test counts the rows that it is made on. Row weights only set their shares, so the weights' unit
changes nothing, and class weights do not enter at all. A p-value is kept as its logarithm, since
on a large table it is far below the smallest float.
"""

import math
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, ratio, shares
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target

# Below this p the logarithm comes from a continued fraction, which needs few terms so far out.
FAR_TAIL, TERMS = 1e-250, 24
NOISE = 1e-24
"""What rounding may leave of χ² per row, or of the variance's share between equal means."""


class Tests(NamedTuple):
    """The results of some tests. One with nothing to compare has p = 1."""

    statistic: Array
    df: Array
    df_within: Array | None
    """The second degrees of freedom, which only F has."""
    log_p: Array


def compare(target: Target, groups: Array) -> Tests:
    """`groups` is (tests, groups, statistics). Empty groups and absent classes do not count."""
    between = np.maximum(np.count_nonzero(groups[..., ROWS], axis=-1) - 1, 0)
    if isinstance(target, Classification):
        observed, expected = contingency(target, groups)
        chi2 = ratio((observed - expected) ** 2, expected).sum(axis=(-2, -1))
        chi2 *= chi2 > NOISE * groups[..., ROWS].sum(axis=-1)
        df = between * np.maximum(np.count_nonzero(observed.sum(axis=-2), axis=-1) - 1, 0)
        return Tests(chi2, df, None, chi2_log_p(chi2, df))
    within = np.maximum(groups[..., ROWS].sum(axis=-1) - between - 1, 0)
    explained, left = variance_shares(target, groups)
    is_tested = (explained > NOISE) & (between > 0) & (within > 1e-6)
    with np.errstate(all="ignore"):
        f = np.where(is_tested, (explained / between) / (left / within), 0)
    return Tests(f, between, within, f_log_p(f, between, within))


def contingency(target: Classification, groups: Array) -> tuple[Array, Array]:
    """The rows by group and class, and those expected if the groups did not differ."""
    counts, rows = target.counts(groups), groups[..., ROWS].sum(axis=-1)[..., None, None]
    observed = counts * ratio(rows, counts.sum(axis=(-2, -1), keepdims=True))
    by_group, by_class = (observed.sum(axis=axis, keepdims=True) for axis in (-1, -2))
    return observed, ratio(by_group, rows) * by_class


def variance_shares(target: Target, groups: Array) -> tuple[Array, Array]:
    """The shares of the variance that lie between the groups, and within them."""
    whole, share = target.merge(groups)[..., None, :], shares(target.weight(groups))
    unit = target.unit(whole)
    offset = np.where(share > 0, groups[..., MEAN] / 2 - whole[..., MEAN] / 2, 0) / unit * 2
    spread = groups[..., DEVIATION] / unit
    return (share * offset**2).sum(axis=-1), (share * spread**2).sum(axis=-1)


def chi2_log_p(chi2: Array, df: Array) -> Array:
    from scipy.special import chdtrc, erfc, gammaln

    # One degree of freedom is the commonest by far, and its own formula is many times quicker.
    p = np.where(df > 0, erfc(np.sqrt(chi2 / 2)), 1)
    p[df > 1] = chdtrc(df[df > 1], chi2[df > 1])
    log_p: Array = np.log(np.maximum(p, FAR_TAIL))
    if (far := p < FAR_TAIL).any():  # the upper incomplete gamma function, by Legendre's fraction
        a, x = df[far] / 2, chi2[far] / 2
        fraction = _continued(lambda n: n * (a - n), lambda n: x + 2 * n + 1 - a)
        log_p[far] = a * np.log(x) - x - gammaln(a) - np.log(fraction)
    return log_p


def f_log_p(f: Array, between: Array, within: Array) -> Array:
    """It is −∞ where F is infinite, as for groups that each have a single value."""
    from scipy.special import betaln, fdtrc

    p = np.where(f > 0, fdtrc(np.maximum(between, 1), np.maximum(within, 1e-6), f), 1)
    log_p: Array = np.log(np.maximum(p, FAR_TAIL))
    if (far := p < FAR_TAIL).any():  # the incomplete beta function (DLMF 8.17.22)
        a, b = within[far] / 2, between[far] / 2
        x = a / (a + b * f[far])

        def numerator(n: int) -> Array:
            m = n // 2
            product = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
            return np.asarray(product * x / ((a + n - 1) * (a + n)))

        fraction = _continued(numerator, lambda _: np.ones_like(x))
        with np.errstate(divide="ignore"):
            log_p[far] = a * np.log(x) + b * np.log1p(-x) - betaln(a, b) - np.log(a * fraction)
    return log_p


def _continued(numerator: Callable[[int], Array], denominator: Callable[[int], Array]) -> Array:
    """d₀ + n₁/(d₁ + n₂/(d₂ + …))."""
    value = denominator(TERMS)
    for n in range(TERMS, 0, -1):
        value = denominator(n - 1) + numerator(n) / value
    return value


def from_log(log: float, digits: int = 5) -> str:
    """A p-value or a multiplier, written from its logarithm so that any size will do."""
    if log == -math.inf:
        return "0"
    exponent, rest = divmod(log / math.log(10), 1)
    mantissa, _, carry = f"{10**rest:.{digits - 1}e}".partition("e")
    power = int(exponent) + int(carry)
    if -5 < power < 0:
        return f"{math.exp(log):.{digits - 1 - power}f}"
    if 0 <= power < 10:
        return f"{math.exp(log):,.0f}"
    return f"{mantissa}e{power}"


LEAST_LOG_P = -1e300
"""Stands for p = 0 wherever scores are subtracted."""


class Order(IntEnum):
    """Which of a column's categories may merge."""

    FREE = 0
    NEIGHBOURS = 1
    FLOATING = 2
    """Neighbours, and after those the missing rows with any group."""


@lru_cache(maxsize=4096)
def log_bonferroni(order: int, categories: int, groups: int) -> float:
    """The logarithm of the number of ways to merge so many categories into so many groups."""
    if not 1 < groups < categories:
        return 0.0
    if order == Order.NEIGHBOURS:
        return math.log(math.comb(categories - 1, groups - 1))
    if order == Order.FLOATING:
        alone, joined = (math.comb(categories - 2, groups - less) for less in (2, 1))
        return math.log(alone + groups * joined)
    # The Stirling number of the second kind. With many categories only its first term counts.
    if categories > 40 * groups:
        return categories * math.log(groups) - math.lgamma(groups + 1)
    terms = ((-1) ** k * math.comb(groups, k) * (groups - k) ** categories for k in range(groups))
    return math.log(sum(terms) // math.factorial(groups))


def log_alpha(alpha: float) -> float:
    return math.log(alpha) if alpha else -math.inf
