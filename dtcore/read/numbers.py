"""Numbers as people write them, and the words that they write for a missing value.

`parse_number` reads one cell, such as $1,200.50, (45) or 5%, under a decimal mark, and
`parse_shorthand` reads 125K or <5. `parse_numbers` reads a whole column, at the cost of one match
for each of the column's few `Shapes`.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np

from dtcore.arrays import Array
from dtcore.lazy import lazy

ALWAYS_MISSING = frozenset({"", "?"})
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "null", "(null)", "nil", "\\n"}
    | {"-", "--", "---", "–", "—", ".", "..", "missing", "(blank)", "n/d", "k.a."}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!"}
)
"""Words, in lower case, that mean a missing value among numbers and may be categories in text.

The word with a backslash is how MySQL writes NULL, and is not a line end.
"""
PANDAS_MISSING = frozenset(
    {"NA", "N/A", "n/a", "<NA>", "#NA", "#N/A"}
    | {"NaN", "nan", "-NaN", "-nan", "NULL", "null", "None"}
)
"""The words that `pandas.read_csv` turns into NaN by default."""
MISSING_IN_NEW_ROWS = ALWAYS_MISSING | MISSING_WORDS | {word.lower() for word in PANDAS_MISSING}
"""The words, in lower case, that are missing values among the numbers or dates of new rows."""

DECIMAL_MARKS = ("point", "comma")
"""The names of the decimal marks."""
EXACT_BELOW = 2**53
"""From here on, 64-bit floats skip whole numbers."""
FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
"""A table for `str.translate` from the full-width characters of East Asian keyboards to ASCII."""

PLAIN_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
"""A number as a program writes it, with no leading zero."""
LEADING_ZERO = re.compile(r"0[0-9]+")
CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥￥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|RMB|元|kr\.?|zł")
HINT_OF_VALUE = re.compile(rf"\d|(?i:inf)|∞|{CURRENCY.pattern}")
"""A pattern that every number, shorthand and date contains. Text without it needs no parsing."""
WRITTEN_BOUND = re.compile(
    r"(?P<relation>[<>＜＞]=?|[≤≥])\s*(?P<limit>.+)|(?P<least>.*[0-9KkM])\s?\+"
)
"""Such as <5, ≥ 10 or 65+."""
WITH_UNIT = re.compile(
    r"(?P<amount>[-+−<>]?[.,]?\d(?:[\d.,]*\d)?(?![A-Z]$)|(?i:null|nan|n/?a)(?= )) ?"
    r"(?P<unit>(?:[^\W\d_]|[°℃℉])[^\d\s]{0,9}[23]?(?: [^\d\s]{1,6})?)"
)
"""Such as 124 hp or 61m². One capital straight after the digits makes a code, as in 221B."""

_ACCOUNTANTS_ZERO = re.compile(rf"(?:{CURRENCY.pattern})\s*-|-\s+(?:{CURRENCY.pattern})")
"""A currency with a dash for its amount, as in `$ -`."""
_INFINITY = re.compile(r"(?P<sign>[-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
_SCALED = re.compile(r"(?P<amount>.*[0-9])\s?(?P<scale>[kKMB]|bn)")
_POWER_OF_SCALE = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9}
_STRICT_SIDE = {"<": -1, "＜": -1, ">": 1, "＞": 1}
"""The side of its limit on which a strict bound's value lies."""
_EXPONENT_OR_WIDE = re.compile(r"[eE][-+]?[0-9]|[！-～]")
_NOT_DIGITS = bytes(set(range(1, 256)).difference(b"0123456789"))


# One cell.


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    money = rf"(?:(?:{CURRENCY.pattern})\s*)?"
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""  # India's 12,34,567
    grouped = rf"[1-9][0-9]{{0,2}}{lakhs}(?:[{thousands}'’\s][0-9]{{3}})+"
    return re.compile(
        rf"(?:{money}(?P<open>\())?"  # an accountant's (45) is negative
        rf"(?P<sign>[-+−–]?){money}(?P<inner>[-−]?)"  # -$5 or $-5
        rf"(?=[{decimal}]?[0-9])"  # there is a digit
        rf"(?P<whole>{grouped}|[0-9]*)"
        rf"(?:[{decimal}](?P<fraction>[0-9]*))?"
        rf"(?:[eE](?P<power>[-+]?[0-9]{{1,4}}))?"
        rf"\s?(?P<percent>%)?{money}"
        rf"(?(open)\)|(?P<trailing>-?))"  # the closing bracket, or the minus of 45-
    )


_NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}


def parse_number(cell: str, decimal: str, power: int = 0) -> float:
    """The value of a cell under a decimal mark, or NaN if it is not a number. 5% is 0.05.

    The value is multiplied by 10 ** `power` while it is still text, so that it is rounded only
    once.
    """
    match = _NUMBER[decimal].fullmatch(cell if cell.isascii() else cell.translate(FROM_FULL_WIDTH))
    if match is None:
        if _ACCOUNTANTS_ZERO.fullmatch(cell):
            return 0.0
        infinity = _INFINITY.fullmatch(cell)
        return float(infinity["sign"] + "inf") if infinity else np.nan
    is_negative = match["open"] or match["inner"] or match["trailing"] or match["sign"].strip("+")
    whole = re.sub(r"\D", "", match["whole"])
    power += int(match["power"] or 0)
    if match["percent"]:
        power -= 2
    value = float(f"{whole}.{match['fraction'] or 0}e{power}")
    return -value if is_negative else value


def parse_shorthand(cell: str, decimal: str) -> float:
    """The value of a scaled amount such as 125K, or of a bound. Any other cell gives NaN.

    A strict bound moves by half a unit of its last decimal place: <5 is 4.5, and >0.2 is 0.25.
    """
    amount = cell
    if bound := WRITTEN_BOUND.fullmatch(cell):
        amount = bound["limit"] or bound["least"]
    power = 0
    if scaled := _SCALED.fullmatch(amount):
        amount = scaled["amount"]
        power = _POWER_OF_SCALE[scaled["scale"]]
    if not (bound or scaled):
        return np.nan
    value = parse_number(amount, decimal, power)
    if bound is None or bound["relation"] not in _STRICT_SIDE:
        return value
    half_unit = 10.0 ** (power - _decimal_places(amount, decimal)) / 2
    moved = value + _STRICT_SIDE[bound["relation"]] * half_unit
    return float(f"{moved:.15g}")  # without the rounding error of the sum


def _decimal_places(cell: str, decimal: str) -> int:
    """The decimal places of a number's value as written: 2 for 1,000.25, for 5% and for 1e-2."""
    match = _NUMBER[decimal].fullmatch(cell.translate(FROM_FULL_WIDTH))
    if match is None:
        return 0
    places = len(match["fraction"] or "") - int(match["power"] or 0)
    if match["percent"]:
        places += 2
    return max(places, 0)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return any(not np.isnan(parse_number(cell, decimal)) for decimal in DECIMAL_MARKS)


def is_shorthand(cell: str) -> bool:
    """Whether a cell is shorthand, such as 125K or <5, under either decimal mark."""
    return any(not np.isnan(parse_shorthand(cell, decimal)) for decimal in DECIMAL_MARKS)


def without_unit(cell: str, unit: str | None) -> str:
    """124 for `124 hp` or `124HP`, and 1 for `1 year` among years. Any other cell is unchanged."""
    if not unit:
        return cell
    match = WITH_UNIT.fullmatch(cell)
    return match["amount"] if match and unit_key(match["unit"]) == unit_key(unit) else cell


@lru_cache
def unit_key(unit: str) -> str:
    """What the spellings of one unit have in common: the unit in lower case, and in the singular.

    A short unit that starts with m is left alone: mW is not MW, and ms is not the plural of m.
    """
    if re.fullmatch("[mM].{0,2}", unit):
        return unit
    return re.sub(r"(?<=..)s$", "", unit.casefold())


def is_missing_word(cell: str) -> bool:
    """Whether a cell is a word such as NA, which means a missing value among numbers."""
    return cell.lower() in MISSING_WORDS


def means_missing(cell: str) -> bool:
    """Whether a cell of new rows is a missing value, in any column of numbers or dates."""
    return cell.lower() in MISSING_IN_NEW_ROWS


def only_missing_word(categories: Iterable[str]) -> str | None:
    """The category, such as NA, that pandas would read as NaN, or None unless there is just one."""
    words = PANDAS_MISSING.intersection(categories)
    return min(words) if len(words) == 1 else None


# Many cells.


class Shapes:
    """Cells grouped by how they are written, so that a pattern is matched once for each group.

    In a cell's shape every digit becomes 1, except a 0 that starts a run of digits: $2,040.05 has
    the shape $1,011.01. However many numbers or dates a column has, they have few shapes. The
    shapes are made for all cells at once, on the bytes of the cells with a NUL before each.
    """

    def __init__(self, cells: Sequence[str]) -> None:
        self.cells = cells
        self._joined = _joined(cells)
        if self._joined.count(0) > len(cells):  # a cell holds a NUL itself
            self._joined = _joined([cell.replace("\0", "?") for cell in cells])

        characters = np.frombuffer(self._joined, np.uint8).copy()
        is_digit = characters - np.uint8(ord("0")) < 10  # bytes below '0' wrap round
        is_leading_zero = characters == ord("0")
        is_leading_zero[1:] &= ~is_digit[:-1]
        np.putmask(characters, is_digit & ~is_leading_zero, ord("1"))
        shapes = characters.tobytes().decode().split("\0")[1:]

        self.distinct = list(dict.fromkeys(shapes))
        """The shapes, each once."""
        code_of = {shape: code for code, shape in enumerate(self.distinct)}
        self.codes = np.fromiter(map(code_of.__getitem__, shapes), np.intp, len(shapes))
        """For each cell, the index of its shape."""

    def where(self, test: Callable[[str], object]) -> Array:
        """Which cells have a shape that passes a test."""
        return np.array([bool(test(shape)) for shape in self.distinct], bool).take(self.codes)

    @lazy
    def digits(self) -> Array:
        """Each cell's digits as one whole number: 204005 for $2,040.05. Up to 15 are exact."""
        # Each NUL becomes a space and a 0, so that a cell with no digits gets a number too.
        spaced = self._joined.translate(None, _NOT_DIGITS).replace(b"\0", b" 0")
        return np.fromstring(spaced, np.int64, sep=" ")


def _joined(cells: Sequence[str]) -> bytes:
    return "\0".join(["", *cells]).encode(errors="replace")


def parse_numbers(shapes: Shapes, decimal: str) -> Array:
    """`parse_number` for many cells, mostly by dividing their digits by a power of ten.

    $2,040.05 is 204005 / 100. A float holds both whole numbers exactly, so their quotient is the
    same float as parsing the text gives. Cells that this does not suit are read one by one.
    """
    divisors = np.array([_divisor(shape, decimal) for shape in shapes.distinct]).take(shapes.codes)
    if np.isnan(divisors).all():
        return divisors
    irregular = np.flatnonzero(divisors == 0)
    divisors[irregular] = np.nan
    values: Array = shapes.digits / divisors
    cells = [shapes.cells[index] for index in irregular.tolist()]
    other_mark = "." if decimal == "comma" else ","
    values[irregular] = [  # `float` is faster, where it gives the same value
        float(cell)
        if other_mark not in cell and PLAIN_NUMBER.fullmatch(cell)
        else parse_number(cell, decimal)
        for cell in cells
    ]
    return values


def _divisor(shape: str, decimal: str) -> float:
    """The signed power of ten by which to divide the digits of a cell of this shape.

    It is NaN if such a cell is not a number, and 0 if dividing would not give its exact value.
    """
    value = parse_number(shape, decimal)
    if math.isnan(value):
        return value
    digits = re.sub(r"\D", "", shape)
    if not value or not 0 < len(digits) <= 15 or _EXPONENT_OR_WIDE.search(shape):
        return 0.0
    decimals = round(math.log10(int(digits) / abs(value)))
    return math.copysign(10**decimals, value)
