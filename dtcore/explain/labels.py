"""Conditions, shortened to fit a number of cells."""

import re
from typing import NamedTuple

from rich.cells import cell_len

from dtcore.text import clipped, visible
from dtcore.tree.field import Field
from dtcore.tree.split import Listing, Split, between

SHORTEST_NAME, SHORTEST_CATEGORY = 8, 6
_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}\b")


def short_fractions(words: str) -> str:
    """With … for the far digits of thresholds such as those of an imported tree."""
    return _LONG_FRACTION.sub(r"\1…", words)


def edge_test(
    split: Split, field: Field, branch: int, width: int | None = None, is_brief: bool = False
) -> str:
    """A branch's test as an edge bears it: `≤ 2.5`, or the names of its categories.

    To fit a width it names fewer categories and counts the others. A threshold is never cut off.
    """
    if branch >= split.known_branches or split.known_branches == 1:
        return split.test(field, branch).removeprefix("is ")
    with_missing = split.placed and bool(split.missing[branch])
    listing, sign = Listing(()), ""
    if split.bounds(field, branch):
        test = visible(split._replace(placed=False).test(field, branch))
    else:
        listing = split.listing(field, branch)
        sign = "≠ " if listing.is_complement else ""
        test = sign + visible(", ".join(field.categories[code] for code in listing.codes[:width]))
    whole = f"{test} or missing" if with_missing else test
    if width is None or (cell_len(whole) <= width and not (is_brief and with_missing)):
        return whole
    tail = " or ?" if with_missing else ""
    if split.groups:
        room = width - len(tail)
        run = _short_run(split, field, branch, room)
        return (run or sign + _some_categories(listing, field, room - len(sign))) + tail
    return (short_fractions(test) if len(test + tail) > width else test) + tail


class Condition(NamedTuple):
    """A condition as it is shown, and whether that is all of it."""

    words: str
    is_whole: bool


def fitted_condition(split: Split, field: Field, branch: int | None, width: int) -> Condition:
    """A branch's condition or, for no branch, the whole split's.

    Categories give way before the column's name does, and the name before a threshold.
    """
    if branch is None and split.branches == split.known_branches == 2:
        branch = 0
    name, most = visible(field.name), max(width, 1)
    test = visible(
        split.summary(field, most) if branch is None else split.test(field, branch, most)
    )
    if cell_len(whole := f"{name} {test}") <= width:
        return Condition(whole, True)
    if branch is not None and branch < split.known_branches > 1:
        tail = " or ?" * (split.placed and bool(split.missing[branch]))
        room = max(width - 1 - cell_len(name), min(width // 2, 16)) - len(tail)
        if run := split.groups and _short_run(split, field, branch, room):
            test = run
        elif not split.groups:
            test = split._replace(placed=False).test(field, branch)
            test = short_fractions(test) if len(test) > room else test
        else:
            listing = split.listing(field, branch)
            test = listing.around(_some_categories(listing, field, room - len(listing.around(""))))
            if len(listing.codes) > 1 and cell_len(f"{name} {test}{tail}") > width:
                test = f"({len(split.groups[branch]):,} of {sum(map(len, split.groups)):,})"
        test += tail
    words = f"{clipped(name, max(width - 1 - cell_len(test), SHORTEST_NAME))} {test}"
    # A part of a number would read as another number, so the name then stands alone.
    return Condition(words if cell_len(words) <= width else clipped(name, width), False)


def _short_run(split: Split, field: Field, branch: int, width: int) -> str:
    """The test for a run of ordered categories, with their names cut short. Blank for no run."""
    if not (bounds := split.bounds(field, branch)):
        return ""
    room = max((width - 9) // 2 if all(bounds) else width - 2, SHORTEST_CATEGORY)
    return between(*(clipped(level, room) for level in bounds))


def _some_categories(listing: Listing, field: Field, width: int) -> str:
    """As many whole names as fit, and the number of the others."""
    codes, names, more = listing.codes, list[str](), ""
    used = -2
    for shown, code in enumerate(codes, 1):
        name, rest = visible(field.categories[code]), len(codes) - shown
        used, others = used + 2 + cell_len(name), f" +{rest:,}" if rest else ""
        if names and used + len(others) > width:
            break
        names, more = [*names, name], others
    return clipped(", ".join(names), max(width - len(more), SHORTEST_CATEGORY)) + more
