"""Whether some groups of rows differ: Pearson's χ² for classes, and the one-way F for numbers.

A test's sample size is its number of rows. Row weights are rescaled to add up to that number, so
their unit changes nothing, and class weights do not enter at all. A p-value is kept as its
logarithm, since on a large table it is far below the smallest float.
"""

import math
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dtcore.arrays import Array, ratio, shares
from dtcore.tree.target import DEVIATION, MEAN, ROWS, Classification, Target

LEAST_LOG_P = -1e300
"""Stands for p = 0 wherever scores are subtracted."""

# Below this p the logarithm comes from a continued fraction, which needs few terms so far out.
_FAR_TAIL = 1e-250
_FRACTION_TERMS = 24
# A χ² per row, or a between-group share of the variance, below this is only rounding error.
_NOISE = 1e-24


class Tests(NamedTuple):
    """The results of some tests. A test with nothing to compare has p = 1."""

    statistic: Array
    df: Array
    df_within: Array | None
    """The second degrees of freedom, which only F has."""
    log_p: Array


def compare_groups(target: Target, groups: Array) -> Tests:
    """Test whether the groups differ. `groups` is (tests, groups, statistics).

    Empty groups and absent classes do not count.
    """
    if isinstance(target, Classification):
        return _chi2_tests(target, groups)
    return _f_tests(target, groups)


def _chi2_tests(target: Classification, groups: Array) -> Tests:
    observed, expected = contingency(target, groups)
    chi2 = ratio((observed - expected) ** 2, expected).sum(axis=(-2, -1))
    chi2 = np.where(chi2 > _NOISE * groups[..., ROWS].sum(axis=-1), chi2, 0)
    df = _degrees(groups[..., ROWS]) * _degrees(observed.sum(axis=-2))
    return Tests(statistic=chi2, df=df, df_within=None, log_p=chi2_log_p(chi2, df))


def contingency(target: Classification, groups: Array) -> tuple[Array, Array]:
    """The observed counts by group and class, and the counts expected if groups did not differ."""
    counts = target.counts(groups)
    rows = groups[..., ROWS].sum(axis=-1)[..., None, None]
    observed = counts * ratio(rows, counts.sum(axis=(-2, -1), keepdims=True))
    by_group = observed.sum(axis=-1, keepdims=True)
    by_class = observed.sum(axis=-2, keepdims=True)
    return observed, ratio(by_group, rows) * by_class


def _f_tests(target: Target, groups: Array) -> Tests:
    df_between = _degrees(groups[..., ROWS])
    df_within = np.maximum(groups[..., ROWS].sum(axis=-1) - df_between - 1, 0)
    between, within = _variance_shares(target, groups)
    is_tested = (between > _NOISE) & (df_between > 0) & (df_within > 1e-6)
    with np.errstate(all="ignore"):
        f = np.where(is_tested, (between / df_between) / (within / df_within), 0)
    log_p = f_log_p(f, df_between, df_within)
    return Tests(statistic=f, df=df_between, df_within=df_within, log_p=log_p)


def _variance_shares(target: Target, groups: Array) -> tuple[Array, Array]:
    """The shares of the variance that lie between the groups, and within them."""
    whole = target.merge(groups)[..., None, :]
    unit = target.unit(whole)
    share = shares(target.weight(groups))
    # The means are halved so that their difference cannot overflow.
    offset = np.where(share > 0, groups[..., MEAN] / 2 - whole[..., MEAN] / 2, 0) / unit * 2
    spread = groups[..., DEVIATION] / unit
    return (share * offset**2).sum(axis=-1), (share * spread**2).sum(axis=-1)


def _degrees(counts: Array) -> Array:
    """The degrees of freedom along the last axis: the number of non-zero counts, less one."""
    return np.asarray(np.maximum(np.count_nonzero(counts, axis=-1) - 1, 0))


# The tails of the distributions


def chi2_log_p(chi2: Array, df: Array) -> Array:
    """The logarithm of the chance of a χ² at least so large."""
    from scipy.special import chdtrc, erfc, gammaln

    # One degree of freedom is the commonest by far, and its own formula is many times quicker.
    p = np.where(df > 0, erfc(np.sqrt(chi2 / 2)), 1)
    p[df > 1] = chdtrc(df[df > 1], chi2[df > 1])
    log_p: Array = np.log(np.maximum(p, _FAR_TAIL))
    far = p < _FAR_TAIL
    if far.any():  # the upper incomplete gamma function Γ(a, x), by Legendre's fraction
        a, x = df[far] / 2, chi2[far] / 2
        fraction = _continued_fraction(lambda n: n * (a - n), lambda n: x + 2 * n + 1 - a)
        log_p[far] = a * np.log(x) - x - gammaln(a) - np.log(fraction)
    return log_p


def f_log_p(f: Array, df_between: Array, df_within: Array) -> Array:
    """The logarithm of the chance of an F at least so large.

    It is −∞ where F is infinite, as for groups that each have a single value.
    """
    from scipy.special import betaln, fdtrc

    p = np.where(f > 0, fdtrc(np.maximum(df_between, 1), np.maximum(df_within, 1e-6), f), 1)
    log_p: Array = np.log(np.maximum(p, _FAR_TAIL))
    far = p < _FAR_TAIL
    if far.any():  # the incomplete beta function Iₓ(a, b), by DLMF 8.17.22
        a, b = df_within[far] / 2, df_between[far] / 2
        x = a / (a + b * f[far])

        def numerator(n: int) -> Array:
            m = n // 2
            product = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
            return np.asarray(product * x / ((a + n - 1) * (a + n)))

        fraction = _continued_fraction(numerator, lambda _: np.ones_like(x))
        with np.errstate(divide="ignore"):
            log_p[far] = a * np.log(x) + b * np.log1p(-x) - betaln(a, b) - np.log(a * fraction)
    return log_p


def _continued_fraction(
    numerator: Callable[[int], Array], denominator: Callable[[int], Array]
) -> Array:
    """d₀ + n₁/(d₁ + n₂/(d₂ + …))."""
    value = denominator(_FRACTION_TERMS)
    for n in range(_FRACTION_TERMS, 0, -1):
        value = denominator(n - 1) + numerator(n) / value
    return value


# Adjusting p for the many ways in which CHAID might have merged a column's categories


class MergeOrder(IntEnum):
    """Which of a column's categories may merge."""

    FREE = 0
    """Any two."""
    NEIGHBOURS = 1
    """Only those that are next to each other."""
    FLOATING = 2
    """Only neighbours, except that the missing rows may join any group."""


@lru_cache(maxsize=4096)
def log_bonferroni(order: int, categories: int, groups: int) -> float:
    """The log of the Bonferroni multiplier: the number of ways to merge categories into groups."""
    if not 1 < groups < categories:
        return 0.0
    if order == MergeOrder.NEIGHBOURS:
        return math.log(math.comb(categories - 1, groups - 1))
    if order == MergeOrder.FLOATING:
        missing_alone = math.comb(categories - 2, groups - 2)
        missing_joined = groups * math.comb(categories - 2, groups - 1)
        return math.log(missing_alone + missing_joined)
    # The Stirling number of the second kind. With many categories only its first term counts.
    if categories > 40 * groups:
        return categories * math.log(groups) - math.lgamma(groups + 1)
    terms = ((-1) ** k * math.comb(groups, k) * (groups - k) ** categories for k in range(groups))
    return math.log(sum(terms) // math.factorial(groups))


# To and from logarithms


def log_alpha(alpha: float) -> float:
    """The logarithm of a level of significance, which may be 0."""
    return math.log(alpha) if alpha else -math.inf


def shown_from_log(log: float, digits: int = 5) -> str:
    """A p-value or a Bonferroni multiplier as text, from its logarithm, so it cannot overflow."""
    if log == -math.inf:
        return "0"
    exponent, rest = divmod(log / math.log(10), 1)
    # Rounding may carry the mantissa from 9.99… up to 10, and so raise the power by one.
    mantissa, _, carry = f"{10**rest:.{digits - 1}e}".partition("e")
    power = int(exponent) + int(carry)
    if -5 < power < 0:
        return f"{math.exp(log):.{digits - 1 - power}f}"
    if 0 <= power < 10:
        return f"{math.exp(log):,.0f}"
    return f"{mantissa}e{power}"
