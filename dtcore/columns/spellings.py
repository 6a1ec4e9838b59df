"""The ways in which files, DataFrames and databases may write one category.

The model, the SQL and the Python export all look a cell up among these, so that they agree.
"""

import re
import unicodedata
from collections.abc import Sequence

from dtcore.util import text

BLANKS = " \t\u00a0\u2009\u202f\u3000\u200b\ufeff\r\n"
"""The characters that may surround a category."""
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TRUTHS = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"))


def without_trailing_zeros(word: str) -> str:
    return word.rstrip("0").rstrip(".") if "." in word else word


def are_decimals(categories: Sequence[str]) -> bool:
    """Whether all categories are numbers that stay different without their trailing zeros."""
    numbers = all(map(_DECIMAL.fullmatch, categories))
    return numbers and len({*map(without_trailing_zeros, categories)}) == len(categories)


def truths_of(categories: Sequence[str]) -> tuple[str, ...]:
    """The words for true and false, such as yes and no, if the categories are those."""
    folded = {category.casefold() for category in categories}
    return next((pair for pair in _TRUTHS if folded <= set(pair)), ())


def other_spellings(categories: Sequence[str]) -> list[list[str]]:
    """The ways in which other programs write each category's accents, number, date or boolean."""
    truths = truths_of(categories)
    digits = max((len(category) for category in categories if category.isdecimal()), default=0)

    def others(category: str) -> list[str]:
        words = [] if category.isascii() else [unicodedata.normalize("NFC", category)]
        words += [unicodedata.normalize("NFD", word) for word in words]
        if _NUMBER.fullmatch(category) and len(re.sub(r"\D", "", category).strip("0")) <= 15:
            value = float(category)
            shortest = text.exact(value)
            words += [shortest, repr(value), f"{value:.15g}"]
            if shortest.isdecimal():
                words.append(shortest.zfill(digits))
        if _DAY.fullmatch(category):
            words.append(f"{category} 00:00:00")
        if truths:
            truth = category.casefold() == truths[0]
            words += [str(truth), str(truth).lower(), str(truth).upper()]
            words += [str(int(truth)), str(float(truth))]
            if truths == ("true", "false"):
                words.append("t" if truth else "f")
        return words

    return [others(category) for category in categories]
