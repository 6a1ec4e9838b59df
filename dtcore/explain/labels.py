"""Conditions, shortened to fit a number of cells."""

import re
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.columns.column import Field
from dtcore.tree.split import Split
from dtcore.util.text import clipped, listed, visible

MOST_CATEGORIES = 8
_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}\b")
_CUT_NUMBER = re.compile(r"[-\d.e:]+…$")


def short_fractions(words: str) -> str:
    """With … for the far digits of thresholds such as those of an imported tree."""
    return _LONG_FRACTION.sub(r"\1…", words)


class Wording(NamedTuple):
    """What a condition asks of its column, such as `≤ 2.5`."""

    full: str
    short: str
    is_threshold: bool = False
    is_partial: bool = False
    """Whether even the full wording only counts some categories."""

    def is_whole(self, name: str, shown: str) -> bool:
        """Whether some text that `name_and_test` gave says all of the condition."""
        forms = [visible(f"{name} {test}") for test in (self.full, self.short)]
        return shown in forms and not self.is_partial


def branch_test(split: Split, field: Field, branch: int) -> Wording:
    full = split.test(field, branch, MOST_CATEGORIES)
    if branch >= split.known_branches or split.known_branches == 1:
        return Wording(full, full)
    if split.groups and len(split.groups[branch]) > 1:
        names = [field.categories[code] for code in split.groups[branch]]
        short = f"∈ {listed(names, MOST_CATEGORIES)}"
    else:
        short = split._replace(placed=False).test(field, branch)
    if split.placed and split.missing[branch]:
        short += " or ?"
    is_partial = bool(split.groups) and len(split.groups[branch]) > MOST_CATEGORIES
    return Wording(full, short, not split.groups, is_partial)


def split_test(split: Split, field: Field) -> Wording:
    """A whole split. One with two branches goes by the test of its first."""
    if split.branches == split.known_branches == 2:
        return branch_test(split, field, 0)
    summary = split.summary(field, MOST_CATEGORIES)
    return Wording(summary, summary)


def edge_test(
    split: Split, field: Field, branch: int, width: int | None = None, is_brief: bool = False
) -> str:
    """A branch's test as an edge bears it: `≤ 2.5`, or the names of its categories.

    To fit a width it names fewer categories and counts the others. A threshold is never cut off.
    """
    if branch >= split.known_branches or split.known_branches == 1:
        return split.test(field, branch).removeprefix("is ")
    with_missing = split.placed and bool(split.missing[branch])
    if split.groups:
        names = [field.categories[code] for code in split.groups[branch][:width]]
        test = visible(", ".join(names))
    else:
        test = split._replace(placed=False).test(field, branch)
    whole = f"{test} or missing" if with_missing else test
    if width is None or (cell_len(whole) <= width and not (is_brief and with_missing)):
        return whole
    tail = " or ?" if with_missing else ""
    if not split.groups:
        return (short_fractions(test) if len(test + tail) > width else test) + tail
    count, room = len(split.groups[branch]), width - len(tail)
    for shown in range(min(count, width), 0, -1):
        more = f" +{count - shown:,}" if shown < count else ""
        test = visible(", ".join(names[:shown]))
        if cell_len(test + more) <= room:
            break
    return clipped(test, max(room - len(more), 6)) + more + tail


def name_and_test(name: str, test: Wording, width: int) -> str:
    """A condition in so many cells. The column's name gives way before a threshold does."""
    name, words = visible(name), visible(test.full)
    room = width - 1 - cell_len(name)
    if cell_len(words) > room:
        words = visible(test.short)
    if test.is_threshold and cell_len(words) > room:
        words = short_fractions(words)
    least = min(cell_len(name), 3 if test.is_threshold else max(width // 2 - 1, 4))
    name = clipped(name, max(width - 1 - cell_len(words), least))
    whole = f"{name} {words}"
    if test.is_threshold and cell_len(whole) > width:
        # A part of a number would read as another number.
        return clipped(_CUT_NUMBER.sub("…", clipped(whole, width)), width)
    return clipped(whole, width)
