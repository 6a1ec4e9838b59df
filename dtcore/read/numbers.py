"""Numbers as people write them, and the words that they write for a missing value."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from dtcore.arrays import Array
from dtcore.lazy import lazy

# Cells grouped by how they are written, so that a pattern is matched once for each group.


_NOT_DIGITS = bytes(set(range(1, 256)).difference(b"0123456789"))


class Shapes:
    """A cell's shape has 1 for each digit but a leading 0: $2,040.05 has the shape $1,111.01.

    However many numbers or dates a column has, they have few shapes.
    """

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self._joined = "\0".join(["", *cells]).encode(errors="replace")
        if self._joined.count(0) > len(cells):  # a cell holds the character that parts them
            self._joined = Shapes([cell.replace("\0", "?") for cell in cells])._joined
        letters = np.frombuffer(self._joined, np.uint8).copy()
        is_digit = letters - np.uint8(ord("0")) < 10
        is_digit[1:] &= is_digit[:-1] | (letters[1:] != ord("0"))
        np.putmask(letters, is_digit, ord("1"))
        shapes = letters.tobytes().decode().split("\0")[1:]
        place = {shape: at for at, shape in enumerate(dict.fromkeys(shapes))}
        self.distinct = list(place)
        self.codes = np.fromiter(map(place.__getitem__, shapes), np.intp, len(shapes))

    def where(self, test: Callable[[str], object]) -> Array:
        """Which cells have a shape that passes a test."""
        return np.array([bool(test(shape)) for shape in self.distinct], bool).take(self.codes)

    @lazy
    def digits(self) -> Array:
        """Each cell's digits as one whole number, which is exact up to 15 of them."""
        spaced = self._joined.translate(None, _NOT_DIGITS).replace(b"\0", b" 0")
        return np.fromstring(spaced, np.int64, sep=" ")


ALWAYS_MISSING = frozenset({"", "?"})
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "nil", "\\n"}
    | {"-", "--", "---", "–", "—", ".", "..", "missing", "(blank)", "n/d", "k.a."}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!"}
)
"""Words, in lower case, that mean a missing value among numbers and may be categories in text."""

PANDAS_MISSING = frozenset(
    {"NA", "N/A", "n/a", "<NA>", "#NA", "#N/A"}
    | {"NaN", "nan", "-NaN", "-nan", "NULL", "null", "None"}
)
"""The words that `pandas.read_csv` turns into NaN by default."""
MISSING_IN_NEW_ROWS = ALWAYS_MISSING | MISSING_WORDS | {word.lower() for word in PANDAS_MISSING}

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
WITH_UNIT = re.compile(
    r"(?P<amount>[-+−<>]?[.,]?\d(?:[\d.,]*\d)?(?![A-Z]$)|(?i:null|nan|n/?a)(?= )) ?"
    r"(?P<unit>(?:[^\W\d_]|[°℃℉])[^\d\s]{0,9}[23]?(?: [^\d\s]{1,6})?)"
)
"""Such as 124 hp or 61m². One capital straight after the digits makes a code, as in 221B."""
_SCALED = re.compile(r"(.*[0-9])\s?([kKMB]|bn)")
_EXPONENT_OR_WIDE = re.compile(r"[eE][-+]?[0-9]|[！-～]")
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


def numbers(written: Shapes, decimal: str) -> Array:
    """`number` for many cells. Most are their digits over a power of ten that their shape tells."""
    divisor = np.array([_divisor(shape, decimal) for shape in written.distinct])
    divisor = divisor.take(written.codes)
    if np.isnan(divisor).all():
        return divisor
    irregular = np.flatnonzero(divisor == 0)
    divisor[irregular] = np.nan
    values: Array = written.digits / divisor
    other_mark = "." if decimal == "comma" else ","
    values[irregular] = [
        float(cell) if other_mark not in cell and PLAIN.fullmatch(cell) else number(cell, decimal)
        for cell in map(written.cells.__getitem__, irregular.tolist())
    ]
    return values


def _divisor(shape: str, decimal: str) -> float:
    """NaN if a cell of this shape is no number, and 0 if dividing would not give it exactly.

    The quotient of two whole numbers that 64 bits hold is rounded as the text would be.
    """
    if math.isnan(value := number(shape, decimal)):
        return value
    digits = re.sub(r"\D", "", shape)
    if not value or not 0 < len(digits) <= 15 or _EXPONENT_OR_WIDE.search(shape):
        return 0.0
    return math.copysign(10 ** round(math.log10(int(digits) / abs(value))), value)


def without_unit(cell: str, unit: str | None) -> str:
    """124 for `124 hp` or `124HP`, and 1 for `1 year` among years. Any other cell is unchanged."""
    match = WITH_UNIT.fullmatch(cell) if unit else None
    return match["amount"] if match and unit_key(match["unit"]) == unit_key(unit or "") else cell


@lru_cache
def unit_key(unit: str) -> str:
    """What the spellings of one unit have in common. Case counts in mW and MW, and s in ms."""
    return unit if re.fullmatch("[mM].{0,2}", unit) else re.sub(r"(?<=..)s$", "", unit.casefold())


def is_missing_word(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def means_missing(cell: str) -> bool:
    """Whether a cell of new rows is a missing value, in any column of numbers or dates."""
    return cell.lower() in MISSING_IN_NEW_ROWS


def only_missing_word(categories: Iterable[str]) -> str | None:
    """The category that pandas would read as NaN, if there is just one."""
    found = PANDAS_MISSING.intersection(categories)
    return min(found) if len(found) == 1 else None


def is_number(cell: str) -> bool:
    return any(not np.isnan(number(cell, decimal)) for decimal in DECIMALS)


def is_shorthand(cell: str) -> bool:
    return any(not np.isnan(shorthand(cell, decimal)) for decimal in DECIMALS)
