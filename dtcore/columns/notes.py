"""Notes for the user on why a column is read as text."""

import re
from collections.abc import Iterator

import numpy as np

from dtcore.columns.words import FEW_VALUES, DistinctCells
from dtcore.read.dates import is_date
from dtcore.read.footer import SUBTOTAL, TOTAL
from dtcore.read.raw import Raw
from dtcore.util import text

SEARCHED = 10_000
"""So many of the first and the last different words are searched for a total."""
_SERIAL = re.compile(r"1{5}(?:[.,]1+)?")
"""The shape of the days since 1900, from the year 1927 on."""


def about_serials(name: str, words: DistinctCells, raw: Raw) -> Iterator[str]:
    """A note on a column of dates in which a spreadsheet has left some as counts of days."""
    if not (words.numbers or words.dates):
        return
    serials = words.shapes.where(_SERIAL.fullmatch)
    if serials.any() and words.shapes.where(is_date).any():
        yield (
            f"{name} mixes dates with numbers such as {words.first(serials, raw)}, which may be "
            "Excel's serial numbers for dates. Format all of its cells as dates, and save it again."
        )


def about_text(name: str, words: DistinctCells, raw: Raw, missing: frozenset[str]) -> Iterator[str]:
    """Notes on why a column that resembles numbers is text, and on rows that may be totals."""
    many = len(words.words) > FEW_VALUES + 1
    if many and len(units := words.units or (words.currencies if words.numbers else [])) > 1:
        yield (
            f"{name} is read as text, since its numbers are in {text.listed(units, 3)}. "
            "Convert them to one unit to split it by threshold."
        )
    elif many and words.are_durations:
        yield (
            f"{name} holds durations, which are read as text. "
            "Write them as hours or seconds to split them by threshold."
        )
    elif serials := [*about_serials(name, words, raw)]:
        yield from serials
    elif words.numbers and words.padded.any():
        yield (
            f"{name} is read as text, since {words.first(words.padded, raw)} has a leading zero, "
            "as a code would; --numeric reads the column as numbers."
        )
    elif words.numbers:
        values = np.where(words.bounds, np.nan, words.numbers[words.likeliest(words.numbers)[0]])
        strays = words.strays(values, missing)
        many = bool(np.count_nonzero(~np.isnan(values)) > max(FEW_VALUES, 4 * strays.sum()))
        strays &= many or np.array([not any(map(str.isdigit, w)) for w in words.words])
        mostly = words.counts[~np.isnan(values)].sum() > 2 * words.counts[strays].sum()
        if (many or mostly) and strays.any():
            yield (
                f"{name} is read as text, since it has {words.first(strays, raw)}; "
                "--numeric reads such words as missing."
            )
    if "header" in raw.layout and name == raw.names[0]:
        ends = words.words[:SEARCHED] + words.words[-SEARCHED:]
        short = (word for word in ends if len(word) < 30)
        if totals := {word for word in short if TOTAL.fullmatch(word) or SUBTOTAL.search(word)}:
            yield (
                f"{name} has {words.first(words.among(totals), raw)}, which is read as data. "
                "If it is a total, remove it."
            )
