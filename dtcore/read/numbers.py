"""Numbers as people write them, and the words that they write for a missing value."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from dtcore.util.arrays import Array

ALWAYS_MISSING = frozenset({"", "?"})
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "nil", "\\n"}
    | {"-", "--", "---", "–", "—", ".", "..", "missing", "(blank)", "n/d", "k.a."}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!"}
)
"""Words, in lower case, that mean a missing value among numbers and may be categories in text."""

PANDAS_MISSING = frozenset(
    {
        "NA",
        "N/A",
        "n/a",
        "<NA>",
        "#NA",
        "#N/A",
        "NaN",
        "nan",
        "-NaN",
        "-nan",
        "NULL",
        "null",
        "None",
    }
)
"""The words that `pandas.read_csv` turns into NaN by default."""

DECIMALS = ("point", "comma")
EXACT_BELOW = 2**53
"""From here on, 64-bit floats skip whole numbers."""

PLAIN = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
LEADING_ZERO = re.compile(r"0[0-9]+")
CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥￥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|RMB|元|kr\.?|zł")
NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""For `str.translate`: from the full-width letters and digits of East Asian keyboards."""
_NO_MONEY = re.compile(rf"(?:{CURRENCY.pattern})\s*-|-\s+(?:{CURRENCY.pattern})")
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
SIGN_OF_VALUE = re.compile(rf"\d|(?i:inf)|∞|{CURRENCY.pattern}")
"""A pattern that every number, shorthand and date contains. Text without it needs no parsing."""
BOUND = re.compile(r"(?P<relation>[<>＜＞]=?|[≤≥])\s*(?P<limit>.+)|(?P<least>.*[0-9KkM])\s?\+")
_SCALED = re.compile(r"(.*[0-9])\s?([kKMB]|bn)")
_POWERS = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    money = rf"(?:(?:{CURRENCY.pattern})\s*)?"
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    grouped = rf"[1-9][0-9]{{0,2}}{lakhs}(?:[{thousands}'’\s][0-9]{{3}})+"
    return re.compile(
        rf"(?:{money}(?P<open>\())?(?P<sign>[-+−–]?){money}(?P<inner>[-−]?)(?=[{decimal}]?[0-9])"
        rf"(?P<whole>{grouped}|[0-9]*)(?:[{decimal}](?P<fraction>[0-9]*))?"
        rf"(?:[eE](?P<power>[-+]?[0-9]{{1,4}}))?\s?(?P<percent>%)?{money}"
        rf"(?(open)\)|(?P<trailing>-?))"
    )


_PATTERNS = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}


def number(cell: str, decimal: str, power: int = 0) -> float:
    """The value of a cell under a decimal mark, or NaN if it is no number. 5% is 0.05."""
    match = _PATTERNS[decimal].fullmatch(cell if cell.isascii() else cell.translate(NARROW))
    if match is None:
        if _NO_MONEY.fullmatch(cell):
            return 0.0
        infinite = _INFINITY.fullmatch(cell)
        return float(infinite[1] + "inf") if infinite else np.nan
    negative = match["open"] or match["inner"] or match["trailing"] or match["sign"].strip("+")
    whole = re.sub(r"\D", "", match["whole"])
    power += int(match["power"] or 0) - (2 if match["percent"] else 0)
    return float(f"{'-' if negative else ''}{whole}.{match['fraction'] or 0}e{power}")


def shorthand(cell: str, decimal: str) -> float:
    """The value of 125K or of a bound, or NaN. <5 is 4.5: half of its last digit beyond 5."""
    bound = BOUND.fullmatch(cell)
    cell = bound["limit"] or bound["least"] if bound else cell
    scaled = _SCALED.fullmatch(cell)
    cell, power = (scaled[1], _POWERS[scaled[2]]) if scaled else (cell, 0)
    if not (bound or scaled):
        return np.nan
    value = number(cell, decimal, power)
    if bound and (sign := {"<": -1, "＜": -1, ">": 1, "＞": 1}.get(bound["relation"])):
        last_digit = re.sub(r"[0-9](?=\D*$)", "1", re.sub(r"[0-9]", "0", cell), count=1)
        unit = np.fmin(abs(number(last_digit, decimal, power)), 10.0**power)
        return float(f"{value + sign * min(unit, abs(value) or unit) / 2:.15g}")
    return value


def numbers(cells: Sequence[str], decimal: str) -> Array:
    plain = PLAIN.fullmatch
    other_mark = "." if decimal == "comma" else ","
    values = [
        float(cell) if other_mark not in cell and plain(cell) else number(cell, decimal)
        for cell in cells
    ]
    return np.array(values, float)


def only_missing_word(categories: Iterable[str]) -> str | None:
    """The category that pandas would read as NaN, if there is just one."""
    found = PANDAS_MISSING.intersection(categories)
    return min(found) if len(found) == 1 else None


def is_number(cell: str) -> bool:
    return any(not np.isnan(number(cell, decimal)) for decimal in DECIMALS)


def is_shorthand(cell: str) -> bool:
    return any(not np.isnan(shorthand(cell, decimal)) for decimal in DECIMALS)
