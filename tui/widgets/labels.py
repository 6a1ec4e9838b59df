"""Conditions, shortened to fit a number of cells."""

import re

from rich.cells import cell_len

from dtcore.util.text import visible
from tui.widgets.text import clipped

_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}\b")
_CUT_NUMBER = re.compile(r"[-\d.e:]+…$")


def short_fractions(words: str) -> str:
    """With … for the far digits of thresholds such as those of an imported tree."""
    return _LONG_FRACTION.sub(r"\1…", words)


def name_and_test(name: str, test: str, width: int) -> str:
    """A condition in so many cells. The column's name gives way before a threshold does."""
    name, test = visible(name), visible(test)
    if cell_len(name) + 1 + cell_len(test) > width:
        test = test.replace(" or missing", " or ?")
        test = "∈ " + test[4:].replace("}", "", 1) if test.startswith("in {") else test
    numeric = test[0] in "≤>"
    if numeric and cell_len(name) + 1 + cell_len(test) > width:
        test = short_fractions(test)
    least = min(cell_len(name), 3 if numeric else max(width // 2 - 1, 4))
    name = clipped(name, max(width - 1 - cell_len(test), least))
    whole = f"{name} {test}"
    if numeric and cell_len(whole) > width:  # a part of a number would read as another number
        return clipped(_CUT_NUMBER.sub("…", clipped(whole, width)), width)
    return clipped(whole, width)
