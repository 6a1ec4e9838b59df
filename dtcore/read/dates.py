"""Dates in their usual spellings."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.read.numbers import Shapes
from dtcore.read.raw import Cells
from dtcore.text import CLOCK_DAY

ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    name[:length]: number
    for number, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for length in (3, 4, 9)
}
_TIME = (
    r"(?:(?:T|,?\s+)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?)\s?(?P<half>[ap]m)?"
    r"\s?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s)?"
_DAY, _NAME = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<name>[a-z]{3,9})\.?"
_SPELLINGS = [
    re.compile(spelling + _TIME, re.IGNORECASE | re.ASCII)
    for spelling in (
        r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
        r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<c>\d{4}|\d\d)",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME},?[-/ ]?(?P<y>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY},?[-/ ](?P<y>\d{{4}}|\d\d)",
        r"(?P<y>\d{4})年(?P<m>\d\d?)月(?:(?P<d>\d\d?)日)?",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>0[1-9]|1[0-2])",
        rf"{_NAME}[- ](?P<y>\d{{4}})",
    )
]
_SPELLINGS.append(
    re.compile(
        r"(?P<y>[12]\d{3})(?P<m>[01]\d)(?P<d>[0-3]\d)"
        r"(?:T(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?P<zone>Z|[-+]\d{4})?)?",
        re.ASCII,
    )
)
CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?",
    re.IGNORECASE | re.ASCII,
)
USUAL_FIRST_YEAR = 1969
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?", re.ASCII)


def _match(cell: str) -> re.Match[str] | None:
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(cell):
            name = match.groupdict().get("name")
            return match if name is None or name.lower() in _MONTHS else None
    return None


def is_date(cell: str) -> bool:
    return _match(cell) is not None


def possible_orders(written: Shapes) -> tuple[str, ...]:
    """The orders worth trying for dates like 01/02/2024; none if no cell is like that."""
    if not (shapes := [*filter(None, map(_SPELLINGS[1].fullmatch, written.distinct))]):
        return ()
    if any(len(shape["c"]) == 4 for shape in shapes):
        return ORDERS[:2]
    # With slashes, the year comes first only where that end changes least.
    matches = [*filter(None, map(_SPELLINGS[1].fullmatch, written.cells))]
    first, last = (len({match[part] for match in matches}) for part in "ac")
    may_lead = any(shape["mark"] == "-" for shape in shapes) or 3 * first <= last
    return ORDERS if may_lead else ORDERS[:2]


def is_dotted(written: Shapes) -> bool:
    """Whether dates are written as 01.02.2024, in which the day comes first."""
    shapes = filter(None, map(_SPELLINGS[1].fullmatch, written.distinct))
    return any(shape["mark"] == "." for shape in shapes)


def _iso(cell: str, order: str, first_year: int) -> str:
    if (match := _match(cell)) is None:
        return ""
    part = match.groupdict()
    if "a" in part:
        order = "dmy" if order == "ymd" and len(part["c"]) == 4 else order
        part.update(zip(order, (part["a"], part["b"], part["c"]), strict=True))
    year = int(part["y"])
    if len(part["y"]) <= 2:
        year = first_year + (year - first_year) % 100
    month = _MONTHS[part["name"].lower()] if "name" in part else int(part["m"])
    day = f"{year:04}-{month:02}-{int(part.get('d') or 1):02}"
    if part["hour"] is None:
        return day
    hour = _hour(match)
    zone = part["zone"] if part["zone"] and part["zone"][0] in "+-" else ""
    rest = part.get("rest") or f"{part['minute']}:{part['second'] or '00'}"
    return f"{day}T{hour:02}:{rest}{zone}"


def _hour(match: re.Match[str]) -> int:
    hour, half = int(match["hour"]), match.groupdict().get("half")
    return hour % 12 + 12 * (half.lower() == "pm") if half else hour


def times(written: Shapes) -> Array:
    """Times of day such as 14:08 or 2:08 PM, as moments of `CLOCK_DAY`. Other cells are NaN."""
    matches = map(CLOCK.fullmatch, written.cells)
    return _from_iso([f"{CLOCK_DAY}T{_hour(m):02}:{m['rest']}" if m else "" for m in matches])


def dates(written: Shapes, order: str, first_year: int | None = None) -> Array:
    """Microseconds since 1970 in UTC, or NaN for a cell that is no date.

    A two-digit year falls in the hundred years from `first_year`.
    """
    first_year = first_year or USUAL_FIRST_YEAR
    spelled, other = np.array(written.cells, object), ~written.where(_ISO.fullmatch)
    spelled[other] = [_iso(cell, order, first_year) for cell in spelled[other]]
    return _from_iso(spelled)


def _from_iso(spelled: Sequence[str] | Array) -> Array:
    cells = pd.Series(spelled, dtype=object)
    return microseconds(
        pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True, cache=False)
    )


def years(values: Array) -> Array:
    moments = values[~np.isnan(values)].astype("M8[us]")
    return np.asarray(moments.astype("M8[Y]").astype(int) + 1970)


def century_around(values: Array) -> int | None:
    """The first of the hundred years around some dates."""
    own = years(values[:: len(values) // 10_000 + 1])
    return max(int(np.median(own)) - 50, 1) if len(own) else None


def tightest_century(values: Array) -> int:
    """The first of the hundred years in which dates with two-digit years span the least."""
    short = np.unique(years(values) % 100)
    steps = np.diff(short, prepend=short[-1] - 100)
    middle = int(short[steps.argmax()] + (100 - steps.max()) // 2)
    return 1940 + (middle - 40) % 100 - 49


def microseconds(moments: Cells) -> Array:
    in_utc = moments.dt.tz_convert(None) if moments.dt.tz else moments
    stamps = in_utc.dt.as_unit("us").to_numpy()
    return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64))
