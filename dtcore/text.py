"""Formatting numbers, written arithmetic and the user's text for display."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

# Formatting numbers and the user's text for display.


EPOCH = datetime(1970, 1, 1)
DAY = 86_400e6
"""Dates are microseconds since the epoch."""
CLOCK_DAY = "0001-01-02"
"""A time of day is held as a moment of this day, which no real date is."""
_HIDDEN = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def clipped(words: str, width: int) -> str:
    """Text made visible, and cut to so many cells with a … if it is longer."""
    words = visible(words)
    if cell_len(words) <= width:
        return words
    return set_cell_size(words, width - 1).rstrip() + "…" if width > 0 else ""


def clipped_in_middle(words: str, width: int, end_width: int) -> str:
    """As `clipped`, for text that is too long, but with so many cells of its end after the …"""
    end = clipped(visible(words)[::-1], end_width + 1)[::-1].removeprefix("…")
    return clipped(words, width - cell_len(end)) + end


def exact(value: float) -> str:
    """The shortest digits that read back as this very number."""
    return _tidy(repr(float(value) + 0.0).removesuffix(".0"))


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
    """A figure rounded for display. One too small or large for that keeps its leading digits."""
    if 1e-7 <= abs(value) < 10.0**-places:
        return f"{_without_noise(value):.{1 - math.floor(math.log10(abs(value)))}f}"
    if value == 0 or 10.0**-places <= abs(value) < 1e12:
        value = _without_noise(value)
        whole = len(f"{abs(value):.0f}")
        thousands = "," if whole > 4 else ""
        decimals = max(places - max(whole - 4, 0), 0)
        return f"{value + 0.0:{thousands}.{decimals}f}"
    return _tidy(f"{value:.{places - 1}e}")


def figures(values: Sequence[float], places: int = 3) -> list[str]:
    """A column of figures in one format, in which the largest has two digits at least."""
    top = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if top and not 1e-7 <= top < 1e12:
        return [_tidy(f"{value:.{places - 1}e}") if value else "0" for value in values]
    whole = len(f"{top:.0f}")
    decimals = max(places - max(whole - 2, 0), 0)
    if 0 < top < 1:
        decimals = max(decimals, 1 - math.floor(math.log10(top)))
    thousands = "," if whole > 4 else ""
    return [f"{_without_noise(value) + 0.0:{thousands}.{decimals}f}" for value in values]


def measure(value: float, spread: float = 0.0) -> str:
    """A value of the target, with enough digits to tell apart values `spread` from each other."""
    digits = 4
    if value and spread and math.isfinite(value / spread) and abs(value) > spread:
        digits = min(15, max(digits, int(math.log10(abs(value) / spread)) + 3))
    if 1 <= abs(value) < 1e15:
        digits = max(digits, int(math.log10(abs(value))) + 1)
    thousands = "," if abs(value) >= 10_000 else ""
    return _tidy(f"{(_without_noise(value) if digits < 13 else value) + 0.0:{thousands}.{digits}g}")


def count(value: float) -> str:
    """A number of rows, which is a fraction where rows are weighted or shared out."""
    if abs(value) >= 1000 or abs(value - round(value)) < 1e-9:
        return f"{value:,.0f}"
    value = _without_noise(value)
    return f"{value:.3f}".rstrip("0").rstrip(".") if value >= 0.001 else _tidy(f"{value:.1e}")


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
    return f"{count(number)} {one if abs(number - 1) < 1e-9 else many or one + 's'}"


def leaves(number: int) -> str:
    return plural(number, "leaf", "leaves")


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Names between commas, the first `most` of them if there are more."""
    if most is None or len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def _without_noise(value: float) -> float:
    """Two ways to one figure differ in its last digits, and must not round apart."""
    return float(f"{value:.13g}")


def _tidy(number: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", number) if "e" in number else number


# Written arithmetic, in pieces that can be coloured and broken between lines.


PLUS, MINUS = "+", "−"


class Term(NamedTuple):
    """What a sum adds or takes away."""

    text: str
    sign: str = PLUS
    label: int | None = None
    """The class that it stands for, if any."""

    @property
    def leading(self) -> str:
        """As the first of a sum."""
        return self.text if self.sign == PLUS else self.sign + self.text


Sum = Sequence[Term]


def added(parts: Iterable[str]) -> Sum:
    return [Term(part) for part in parts]


def difference(first: str, second: str) -> Sum:
    return [Term(first), Term(second, MINUS)]


def written(terms: Sum) -> str:
    return " ".join([terms[0].leading, *(f"{term.sign} {term.text}" for term in terms[1:])])
