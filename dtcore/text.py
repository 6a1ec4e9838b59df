"""Formatting numbers, written arithmetic and the user's text for display."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

EPOCH = datetime(1970, 1, 1)
DAY = 86_400e6
"""A day in microseconds. Dates are held as microseconds since the `EPOCH`."""
CLOCK_DAY = "0001-01-02"
"""A time of day is held as a moment of this day, which no real date falls on."""
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-7, 1e12
"""A figure outside these bounds is written with an exponent."""
SURE_DIGITS = 13
"""A figure's digits beyond this many depend on the order of its arithmetic."""

_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def clipped(words: str, width: int) -> str:
    """The text with control characters spelled out, cut with a … to `width` terminal cells."""
    words = visible(words)
    if cell_len(words) <= width:
        return words
    if width <= 0:
        return ""
    return set_cell_size(words, width - 1).rstrip() + "…"


def clipped_in_middle(words: str, width: int, end_width: int) -> str:
    """Cut the middle out of text that is too long, keeping its last `end_width` cells: abc…yz."""
    backwards = visible(words)[::-1]
    end = clipped(backwards, end_width + 1).removesuffix("…")[::-1]
    return clipped(words, width - cell_len(end)) + end


def exact(value: float) -> str:
    """The shortest digits that read back as this very number."""
    return _with_short_exponent(repr(_unsigned_zero(value)).removesuffix(".0"))


def as_datetime(microseconds: float) -> datetime:
    return EPOCH + timedelta(microseconds=int(microseconds))


def moment(microseconds: float) -> str:
    """A date, with its time of day if it has one; or a time of day alone."""
    try:
        when = as_datetime(microseconds)
    except OverflowError:
        return "before the year 1" if microseconds < 0 else "after the year 9999"
    day, _, time = when.isoformat().partition("T")
    if day == CLOCK_DAY:
        return time.removesuffix(":00")
    return day if time == "00:00:00" else f"{day} {time}"


def figure(value: float, places: int = 3) -> str:
    """A figure rounded to `places` decimals, or to fewer from 10,000 up.

    A smaller figure keeps two digits, as in 0.00012. A very small or large one gets an exponent.
    """
    size = abs(value)
    if SMALLEST_PLAIN <= size < 10.0**-places:
        return f"{_without_noise(value):.{_decimals_for_two_digits(size)}f}"
    if value == 0 or 10.0**-places <= size < LARGEST_PLAIN:
        value = _without_noise(value)
        whole_digits = len(f"{abs(value):.0f}")
        decimals = max(places - max(whole_digits - 4, 0), 0)
        return _plain(value, whole_digits, decimals)
    return _scientific(value, digits=places)


def figures(values: Sequence[float], places: int = 3) -> list[str]:
    """A column of figures in one format, which shows at least two digits of the largest."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if largest and not SMALLEST_PLAIN <= largest < LARGEST_PLAIN:
        return [_scientific(value, digits=places) if value else "0" for value in values]
    whole_digits = len(f"{largest:.0f}")
    decimals = max(places - max(whole_digits - 2, 0), 0)
    if 0 < largest < 1:
        decimals = max(decimals, _decimals_for_two_digits(largest))
    return [_plain(_without_noise(value), whole_digits, decimals) for value in values]


def measure(value: float, spread: float = 0.0) -> str:
    """A value of the target, with enough digits to show differences of the size of `spread`."""
    size = abs(value)
    digits = 4
    if value and spread and math.isfinite(value / spread) and size > spread:
        digits = min(15, max(digits, int(math.log10(size / spread)) + 3))
    if 1 <= size < 1e15:  # every digit before the point is shown
        digits = max(digits, int(math.log10(size)) + 1)
    if digits < SURE_DIGITS:
        value = _without_noise(value)
    thousands = "," if size >= 10_000 else ""
    return _with_short_exponent(f"{_unsigned_zero(value):{thousands}.{digits}g}")


def count(value: float) -> str:
    """A number of rows, which is a fraction where rows are weighted or shared out."""
    if abs(value) >= 1000 or abs(value - round(value)) < 1e-9:
        return f"{value:,.0f}"
    value = _without_noise(value)
    if value < 0.001:
        return _scientific(value, digits=2)
    return f"{value:.3f}".rstrip("0").rstrip(".")


def fraction(part: float, whole: float) -> str:
    return f"{count(part)}/{count(whole)}"


def percent(share: float, places: int = 1) -> str:
    """A share as a percentage, which reads 0% or 100% only when it is exactly that."""
    step = 10.0 ** -(places + 2)
    if 1e-12 < share < step / 2:
        return f"<{step:.{places}%}"
    if 1 - step / 2 <= share < 1 - 1e-12:
        return f">{1 - step:.{places}%}"
    return f"{share:.{places}%}"


def exact_percent(share: float) -> str:
    """A share that someone chose, as a percentage with all of its digits."""
    return f"{exact(_without_noise(share * 100))}%"


def plural(number: float, one: str, many: str = "") -> str:
    """A count with its noun, such as `1 row` or `2.5 rows`. `many` is for irregular nouns."""
    if abs(number - 1) < 1e-9:
        return f"{count(number)} {one}"
    return f"{count(number)} {many or one + 's'}"


def leaves(number: int) -> str:
    return plural(number, "leaf", "leaves")


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Names joined by commas. After `most` names the rest are counted: `a, b and 3 more`."""
    if most is None or len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def _without_noise(value: float) -> float:
    """The value rounded to `SURE_DIGITS`, so that two ways to compute it are shown alike."""
    return float(f"{value:.{SURE_DIGITS}g}")


def _unsigned_zero(value: float) -> float:
    """The value, with −0.0 turned into 0.0."""
    return float(value) + 0.0


def _decimals_for_two_digits(size: float) -> int:
    return 1 - math.floor(math.log10(size))


def _plain(value: float, whole_digits: int, decimals: int) -> str:
    thousands = "," if whole_digits > 4 else ""
    return f"{_unsigned_zero(value):{thousands}.{decimals}f}"


def _scientific(value: float, digits: int) -> str:
    return _with_short_exponent(f"{value:.{digits - 1}e}")


def _with_short_exponent(number: str) -> str:
    """Turn 1e+06 into 1e6."""
    if "e" not in number:
        return number
    return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", number)


# Written arithmetic, in pieces that can be coloured and broken between lines.


PLUS, MINUS = "+", "−"


class Term(NamedTuple):
    """One term of a written sum, with its sign."""

    text: str
    sign: str = PLUS
    label: int | None = None
    """The class that it stands for, if any."""

    @property
    def leading(self) -> str:
        """The term as it is written at the start of a sum."""
        return self.text if self.sign == PLUS else self.sign + self.text


Sum = Sequence[Term]


def added(parts: Iterable[str]) -> Sum:
    """The sum of some written parts."""
    return [Term(part) for part in parts]


def difference(first: str, second: str) -> Sum:
    return [Term(first), Term(second, MINUS)]


def written(terms: Sum) -> str:
    """A sum on one line."""
    later = [f"{term.sign} {term.text}" for term in terms[1:]]
    return " ".join([terms[0].leading, *later])
