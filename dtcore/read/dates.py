"""Dates and times of day in their usual spellings.

Each cell is matched against our own patterns and rewritten in ISO 8601, which pandas then parses.
pandas is never left to guess, so a cell is read the same way whatever its neighbours are. A value
is a float of microseconds since 1970 in UTC, and NaN for a cell that is no date.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.read.numbers import Shapes
from dtcore.read.raw import Cells
from dtcore.text import CLOCK_DAY

USUAL_FIRST_YEAR = 1969
"""Two-digit years fall in the hundred years from this one, if nothing says otherwise."""

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name[:3], name[:4], name)
}

_CLOCK = r"(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?)"
_ZONE = r"(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?P<name>[a-z]{3,9})\.?"

TIME_OF_DAY = re.compile(rf"{_CLOCK} ?(?P<half>[ap]m)?", re.IGNORECASE | re.ASCII)
"""A time of day alone. Its `rest` is the minutes, with any seconds."""


def _with_any_time(date: str) -> re.Pattern[str]:
    time = rf"(?:T|,?\s+){_CLOCK}\s?(?P<half>[ap]m)?\s?{_ZONE}?"
    return re.compile(rf"{date}(?:{time})?", re.IGNORECASE | re.ASCII)


_ANY_ORDER = _with_any_time(
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<third>\d{4}|\d\d)"
)
"""Such as 01/02/2024 or 01-02-03: the one spelling whose meaning depends on the date order."""
_SPELLINGS = (
    # 2024-01-31
    _with_any_time(r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)"),
    _ANY_ORDER,
    # Wed 31 Jan 2024
    _with_any_time(rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH_NAME},?[-/ ]?(?P<y>\d{{4}}|\d\d)"),
    # January 31st, 2024
    _with_any_time(rf"{_WEEKDAY}{_MONTH_NAME}[-/ ]{_DAY},?[-/ ](?P<y>\d{{4}}|\d\d)"),
    # 2024年1月31日
    _with_any_time(r"(?P<y>\d{4})年(?P<m>\d\d?)月(?:(?P<d>\d\d?)日)?"),
    # 2024-01
    _with_any_time(r"(?P<y>(?:19|20)\d\d)[-/](?P<m>0[1-9]|1[0-2])"),
    # Jan 2024
    _with_any_time(rf"{_MONTH_NAME}[- ](?P<y>\d{{4}})"),
    # 20240131T1430
    re.compile(
        r"(?P<y>[12]\d{3})(?P<m>[01]\d)(?P<d>[0-3]\d)"
        r"(?:T(?P<hour>\d\d)(?P<minutes>\d\d)(?P<seconds>\d\d)?(?P<zone>Z|[-+]\d{4})?)?",
        re.ASCII,
    ),
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?", re.ASCII)
"""The cells that need no rewriting."""
_NO_SUCH_HOUR = 99
"""An hour that pandas refuses, so that its cell becomes NaN."""


# Reading.


def parse_dates(shapes: Shapes, order: str, first_year: int | None = None) -> Array:
    """The cells as dates. A two-digit year falls in the hundred years from `first_year`."""
    first_year = first_year or USUAL_FIRST_YEAR
    cells = np.array(shapes.cells, object)
    is_not_iso = ~shapes.where(_ISO.fullmatch)
    cells[is_not_iso] = [_as_iso(cell, order, first_year) for cell in cells[is_not_iso]]
    return _parsed(cells)


def parse_times(shapes: Shapes) -> Array:
    """The cells as times of day, such as 14:08 or 2:08 PM, which are moments of `CLOCK_DAY`."""
    moments = []
    for cell in shapes.cells:
        match = TIME_OF_DAY.fullmatch(cell)
        moments.append(f"{CLOCK_DAY}T{_hour(match):02}:{match['rest']}" if match else "")
    return _parsed(moments)


def microseconds(moments: Cells) -> Array:
    """The values of a column of pandas' timestamps."""
    in_utc = moments.dt.tz_convert(None) if moments.dt.tz else moments
    stamps = in_utc.dt.as_unit("us").to_numpy()
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))


def is_date(cell: str) -> bool:
    """Whether a cell is spelled as a date, even if there is no such day."""
    return _match(cell) is not None


def _match(cell: str) -> re.Match[str] | None:
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(cell):
            if "name" in spelling.groupindex and match["name"].lower() not in _MONTHS:
                return None
            return match
    return None


def _as_iso(cell: str, order: str, first_year: int) -> str:
    """A date in ISO 8601, or a blank if the cell is none. A month alone means its first day."""
    match = _match(cell)
    if match is None:
        return ""
    parts = match.groupdict()
    if match.re is _ANY_ORDER:
        if order == "ymd" and len(parts["third"]) == 4:  # the year is plainly last
            order = "dmy"
        # The letters of an order are the names that the other spellings give to their parts.
        parts.update(zip(order, match.group("first", "second", "third"), strict=True))

    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year = first_year + (year - first_year) % 100
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["m"])
    day = int(parts.get("d") or 1)
    date = f"{year:04}-{month:02}-{day:02}"
    if parts["hour"] is None:
        return date

    rest = parts["rest"] if "rest" in parts else f"{parts['minutes']}:{parts['seconds'] or '00'}"
    zone = parts["zone"] or ""
    offset = zone if zone.startswith(("+", "-")) else ""  # the named zones are all UTC
    return f"{date}T{_hour(match):02}:{rest}{offset}"


def _hour(match: re.Match[str]) -> int:
    """A time's hour on the 24-hour clock. 13:00 PM is accepted, but 13:00 AM is no time."""
    hour = int(match["hour"])
    half = match["half"] if "half" in match.re.groupindex else None
    if half is None:
        return hour
    is_pm = half.lower() == "pm"
    if hour > 12:
        return hour if is_pm else _NO_SUCH_HOUR
    return hour % 12 + 12 if is_pm else hour % 12


def _parsed(iso_cells: Sequence[str] | Array) -> Array:
    cells = pd.Series(iso_cells, dtype=object)
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    return microseconds(moments)


# Clues to the order of day and month.


def possible_orders(shapes: Shapes) -> tuple[str, ...]:
    """The orders worth trying for dates like 01/02/2024, or none if no cell is like that."""
    by_shape = _in_any_order(shapes.distinct)
    if not by_shape:
        return ()
    if any(len(match["third"]) == 4 for match in by_shape):
        return ("dmy", "mdy")
    if any(match["mark"] == "-" for match in by_shape):
        return ("dmy", "mdy", "ymd")
    # With slashes or dots, the year comes first only where that end changes least.
    by_cell = _in_any_order(shapes.cells)
    firsts = {match["first"] for match in by_cell}
    thirds = {match["third"] for match in by_cell}
    return ("dmy", "mdy", "ymd") if 3 * len(firsts) <= len(thirds) else ("dmy", "mdy")


def is_dotted(shapes: Shapes) -> bool:
    """Whether dates are written as 01.02.2024, in which the day comes first."""
    return any(match["mark"] == "." for match in _in_any_order(shapes.distinct))


def _in_any_order(cells: Sequence[str]) -> list[re.Match[str]]:
    return [match for match in map(_ANY_ORDER.fullmatch, cells) if match]


# Clues to the century of two-digit years.


def has_short_year(cell: str) -> bool:
    """Whether a cell is spelled as a date with a year of two digits."""
    match = _match(cell)
    if match is None:
        return False
    year = match["third"] if match.re is _ANY_ORDER else match["y"]
    return len(year) == 2


def years_of(values: Array) -> Array:
    """The year of each date that is not missing."""
    moments = values[~np.isnan(values)].astype("M8[us]")
    return np.asarray(moments.astype("M8[Y]").astype(int) + 1970)


def century_around(values: Array) -> int | None:
    """The first of the hundred years around the median of some dates, or None if there are none.

    The years 1 and 9999 do not count, since tables use them to mean "always" and "never".
    """
    stride = len(values) // 10_000 + 1  # a sample will do
    sampled_years = years_of(values[::stride])
    sampled_years = sampled_years[(sampled_years > 1) & (sampled_years < 9999)]
    if not len(sampled_years):
        return None
    return int(np.clip(int(np.median(sampled_years)) - 50, 1, 9900))


def tightest_century(values: Array) -> int:
    """The first of the hundred years in which dates with two-digit years span the least.

    The years 00 to 99 lie on a circle, and the dates are taken to run from the end of its widest
    empty stretch round to the start. The middle of that run is put between 1940 and 2039.
    """
    short_years = np.unique(years_of(values) % 100)
    gap_before = np.diff(short_years, prepend=short_years[-1] - 100)
    earliest = int(short_years[gap_before.argmax()])
    span = 100 - int(gap_before.max())
    middle = 1940 + (earliest + span // 2 - 40) % 100
    return middle - 49
