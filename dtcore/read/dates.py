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

_CLOCK = r"(?P<hour>\d\d?):(?P<minutes_seconds>\d\d(?::\d\d(?:\.\d+)?)?)"
_ZONE = r"(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?P<name>[a-z]{3,9})\.?"

TIME_OF_DAY = re.compile(rf"{_CLOCK} ?(?P<am_pm>[ap]m)?", re.IGNORECASE | re.ASCII)
"""A time of day with no date, such as 14:08 or 2:08:30 PM."""


def _with_optional_time(date: str) -> re.Pattern[str]:
    time = rf"(?:T|,?\s+){_CLOCK}\s?(?P<am_pm>[ap]m)?\s?{_ZONE}?"
    return re.compile(rf"{date}(?:{time})?", re.IGNORECASE | re.ASCII)


_AMBIGUOUS = _with_optional_time(
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<third>\d{4}|\d\d)"
)
"""Such as 01/02/2024 or 01-02-03: the one spelling whose meaning depends on the date order."""
_SPELLINGS = (
    # 2024-01-31
    _with_optional_time(r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)"),
    _AMBIGUOUS,
    # Wed 31 Jan 2024
    _with_optional_time(rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH_NAME},?[-/ ]?(?P<y>\d{{4}}|\d\d)"),
    # January 31st, 2024
    _with_optional_time(rf"{_WEEKDAY}{_MONTH_NAME}[-/ ]{_DAY},?[-/ ](?P<y>\d{{4}}|\d\d)"),
    # 2024年1月31日
    _with_optional_time(r"(?P<y>\d{4})年(?P<m>\d\d?)月(?:(?P<d>\d\d?)日)?"),
    # 2024-01
    _with_optional_time(r"(?P<y>(?:19|20)\d\d)[-/](?P<m>0[1-9]|1[0-2])"),
    # Jan 2024
    _with_optional_time(rf"{_MONTH_NAME}[- ](?P<y>\d{{4}})"),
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
    return _parse_iso(cells)


def parse_times(shapes: Shapes) -> Array:
    """The cells as times of day, such as 14:08 or 2:08 PM, all put on the date `CLOCK_DAY`."""
    moments = []
    for cell in shapes.cells:
        match = TIME_OF_DAY.fullmatch(cell)
        moments.append(f"{CLOCK_DAY}T{_iso_time(match)}" if match else "")
    return _parse_iso(moments)


def microseconds(moments: Cells) -> Array:
    """A column of pandas' timestamps as microseconds since 1970 in UTC."""
    in_utc = moments.dt.tz_convert(None) if moments.dt.tz else moments
    stamps = in_utc.dt.as_unit("us").to_numpy()
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))


def is_date(cell: str) -> bool:
    """Whether a cell is spelled as a date, even if there is no such day."""
    return _match_date(cell) is not None


def _match_date(cell: str) -> re.Match[str] | None:
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(cell):
            if "name" in spelling.groupindex and match["name"].lower() not in _MONTHS:
                return None
            return match
    return None


def _as_iso(cell: str, order: str, first_year: int) -> str:
    """A cell in ISO 8601, or a blank if it is no date. A month alone means its first day."""
    match = _match_date(cell)
    if match is None:
        return ""
    parts = match.groupdict()
    if match.re is _AMBIGUOUS:
        if order == "ymd" and len(parts["third"]) == 4:  # the year is plainly last
            order = "dmy"
        # Name the three parts d, m and y, as the other spellings do, by the letters of the order.
        parts.update(zip(order, match.group("first", "second", "third"), strict=True))

    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year = first_year + (year - first_year) % 100
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["m"])
    day = int(parts.get("d") or 1)
    date = f"{year:04}-{month:02}-{day:02}"
    if parts["hour"] is None:
        return date

    zone = parts["zone"] or ""
    offset = zone if zone.startswith(("+", "-")) else ""  # the named zones are all UTC
    return f"{date}T{_iso_time(match)}{offset}"


def _iso_time(match: re.Match[str]) -> str:
    if "minutes_seconds" in match.re.groupindex:
        return f"{_hour(match):02}:{match['minutes_seconds']}"
    return f"{_hour(match):02}:{match['minutes']}:{match['seconds'] or '00'}"


def _hour(match: re.Match[str]) -> int:
    """A time's hour on the 24-hour clock. 13:00 PM is accepted, but 13:00 AM is no time."""
    hour = int(match["hour"])
    am_pm = match["am_pm"] if "am_pm" in match.re.groupindex else None
    if am_pm is None:
        return hour
    is_pm = am_pm.lower() == "pm"
    if hour > 12:
        return hour if is_pm else _NO_SUCH_HOUR
    return hour % 12 + 12 if is_pm else hour % 12


def _parse_iso(iso_cells: Sequence[str] | Array) -> Array:
    cells = pd.Series(iso_cells, dtype=object)
    moments = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    return microseconds(moments)


# Clues to the order of day and month.


def possible_orders(shapes: Shapes) -> tuple[str, ...]:
    """The orders worth trying for dates like 01/02/2024. It is empty if there are no such dates."""
    by_shape = _ambiguous_dates(shapes.distinct)
    if not by_shape:
        return ()
    if any(len(match["third"]) == 4 for match in by_shape):
        return ("dmy", "mdy")
    if any(match["mark"] == "-" for match in by_shape):
        return ("dmy", "mdy", "ymd")
    # With slashes or dots the year seldom comes first. Years vary less than days, so that order is
    # tried only if the last part has at least three times as many distinct values as the first.
    by_cell = _ambiguous_dates(shapes.cells)
    firsts = {match["first"] for match in by_cell}
    thirds = {match["third"] for match in by_cell}
    return ("dmy", "mdy", "ymd") if 3 * len(firsts) <= len(thirds) else ("dmy", "mdy")


def is_dotted(shapes: Shapes) -> bool:
    """Whether dates are written as 01.02.2024, in which the day comes first."""
    return any(match["mark"] == "." for match in _ambiguous_dates(shapes.distinct))


def _ambiguous_dates(cells: Sequence[str]) -> list[re.Match[str]]:
    return [match for match in map(_AMBIGUOUS.fullmatch, cells) if match]


# Clues to the century of two-digit years.


def has_short_year(cell: str) -> bool:
    """Whether a cell is spelled as a date with a year of two digits."""
    match = _match_date(cell)
    if match is None:
        return False
    year = match["third"] if match.re is _AMBIGUOUS else match["y"]
    return len(year) == 2


def years_of(values: Array) -> Array:
    """The year of each date that is not missing."""
    moments = values[~np.isnan(values)].astype("M8[us]")
    return np.asarray(moments.astype("M8[Y]").astype(int) + 1970)


def first_year_around(values: Array) -> int | None:
    """The first of the hundred years centred on the dates' median, or None if there is no date.

    The years 1 and 9999 do not count, since tables use them to mean "always" and "never".
    """
    stride = len(values) // 10_000 + 1  # a sample will do
    sampled_years = years_of(values[::stride])
    sampled_years = sampled_years[(sampled_years > 1) & (sampled_years < 9999)]
    if not len(sampled_years):
        return None
    return int(np.clip(int(np.median(sampled_years)) - 50, 1, 9900))


def tightest_first_year(values: Array) -> int:
    """The first year that puts dates with two-digit years closest together.

    The years 00 to 99 lie on a circle, which is cut at the widest gap between the dates: 98, 99 and
    01 are 1998 to 2001. The middle of that span is put between 1940 and 2039, and the hundred years
    are centred on it.
    """
    short_years = np.unique(years_of(values) % 100)
    gap_before = np.diff(short_years, prepend=short_years[-1] - 100)
    earliest = int(short_years[gap_before.argmax()])
    span = 100 - int(gap_before.max())
    middle = 1940 + (earliest + span // 2 - 1940) % 100
    return middle - 49
