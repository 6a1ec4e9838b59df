"""What nodes, their predictions and their conditions are called, in full or to fit a width.

Every view of a tree takes these words from here, so that a node reads the same in all of them. A
*condition* is `age ≤ 30`, and its *test* is `≤ 30`. A `width` is a number of terminal cells, and
`most` is how many categories a condition may name.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.cells import cell_len

from dtcore import text
from dtcore.text import clipped, visible
from dtcore.tree import (
    CategoryList,
    Classification,
    Field,
    Node,
    Path,
    Regression,
    Route,
    Schema,
    Split,
    Target,
    range_test,
)

ROOT_NAME = "all rows"
NO_FIGURE = "–"
"""Stands in a table where there is no figure."""

# A column's name and a category's are never cut shorter than this.
SHORTEST_NAME = 8
_SHORTEST_CATEGORY = 6

_LONG_FRACTION = re.compile(r"(\.0*\d{4})\d{5,}\b")


# Nodes


def node_condition(schema: Schema, parent: Node, path: Path, most: int | None = None) -> str:
    """The condition on the branch from `parent` to the node at `path`, or the root's name."""
    if not path or parent.split is None:
        return ROOT_NAME
    return parent.split.condition(schema.fields[parent.split.column], path[-1], most)


def node_name(schema: Schema, root: Node, path: Path, most: int | None = 3) -> str:
    """The last condition on the way to a node."""
    return node_condition(schema, root.at(path[:-1]), path, most)


def path_name(schema: Schema, root: Node, path: Path, width: int) -> str:
    """The conditions that lead to a node: the last, and as many before it as fit."""
    omission = "… › "
    name = node_name(schema, root, path)
    lineage = root.lineage(path)
    for depth in reversed(range(1, len(path))):
        longer = f"{node_condition(schema, lineage[depth - 1], path[:depth], most=2)} › {name}"
        room = width - len(omission) if depth > 1 else width
        if cell_len(longer) > room:
            return omission + name
        name = longer
    return name


def route_name(schema: Schema, route: Route, most: int) -> str:
    """All of the conditions that lead to a node, joined by 'and'."""
    if not route:
        return ROOT_NAME
    names = [split.condition(schema.fields[split.column], branch, most) for split, branch in route]
    if len(names) > 1:
        names = [f"({name})" if " or " in name else name for name in names]
    return " and ".join(names)


def split_title(schema: Schema, split: Split, most: int | None = None) -> str:
    """A whole split in a few words, beginning with its column's name."""
    return split.title(schema.fields[split.column], most)


def tree_lines(schema: Schema, root: Node, max_depth: int | None = None) -> Iterator[str]:
    """The tree as an outline, with a line for each node."""
    guides: list[str] = []  # for each ancestor, a │ if it has siblings still to come, or blanks
    for path, node, parent in root.walk(max_depth):
        line = ""
        if path:
            is_last = path[-1] == len(parent.children) - 1
            del guides[len(path) - 1 :]
            line = "".join(guides) + ("└─ " if is_last else "├─ ")
            guides.append("   " if is_last else "│  ")
        line += f"{node_condition(schema, parent, path)}: {rows_label(schema, node.rows)}"
        if not node.children or len(path) == max_depth:
            line += f" → {prediction_label(schema, node)}"
        if node.stop:
            line += f"  [{node.stop.value}]"
        elif node.by_hand:
            line += "  [split by hand]"
        yield visible(line)


# What a node holds and predicts


def rows_label(schema: Schema, rows: float) -> str:
    """A node's number of rows, such as '14 rows'."""
    return text.plural(rows, "fitted row" if schema.counts_fitted_rows else "row")


def prediction_label(schema: Schema, node: Node) -> str:
    """What a node predicts: a class with its share of the rows, or a number."""
    target = schema.target
    prediction = target.describe(node.basis)
    if not isinstance(target, Classification):
        statistic = statistic_label(schema)
        return prediction if statistic == "mean" else f"{prediction} ({statistic})"
    if not node.rows:
        return prediction
    label = target.decide(target.value(node.basis))
    share = float(target.rates(node.stats)[label])
    return f"{prediction} ({rate_label(schema, share)})"


def rate_label(schema: Schema, share: float) -> str:
    """A share of rows as a percentage, with 'by weight' if the rows are weighted."""
    return f"{text.percent(share)} by weight" if schema.weighted else text.percent(share)


def statistic_label(schema: Schema) -> str:
    """What a regression tree's leaves predict, such as 'weighted mean'."""
    return f"weighted {schema.statistic}" if schema.weighted else schema.statistic


def share_or_mean(target: Target, value: float) -> str:
    """A rate as text: a class's share as a percentage, or a regression's mean as a number."""
    if not math.isfinite(value):
        return NO_FIGURE
    if isinstance(target, Regression):
        return text.measure(value, target.spread)
    return text.percent(value)


def as_class(name: str) -> str:
    """A class's name, with 'class' before a bare number, which would read as a count."""
    return f"class {name}" if re.fullmatch(r"-?[\d.]+", name) else name


# Conditions that must fit a width


def edge_test(
    split: Split, field: Field, branch: int, width: int | None = None, is_brief: bool = False
) -> str:
    """A branch's test as it is written on an edge: `≤ 2.5`, or the names of its categories.

    To fit a width, it names fewer categories and counts the others, and 'or missing' becomes 'or
    ?'. With `is_brief`, 'or ?' is used even if there is room. A threshold may lose its far
    decimals, but is never clipped.
    """
    if _only_tests_missing(split, branch):
        return split.test(field, branch).removeprefix("is ")
    if split.bounds(field, branch):
        test = visible(_test_of_known_values(split, field, branch))
    else:
        test = _category_names(split.listing(field, branch), field, most=width)

    takes_missing = _takes_missing(split, branch)
    whole = f"{test} or missing" if takes_missing else test
    if width is None:
        return whole
    if cell_len(whole) <= width and not (is_brief and takes_missing):
        return whole

    tail = " or ?" if takes_missing else ""
    room = width - len(tail)
    if not split.groups:
        return _short_thresholds(test, room) + tail
    if split.bounds(field, branch):
        return _short_range(split, field, branch, room) + tail
    listing = split.listing(field, branch)
    sign = _complement_sign(listing)
    return sign + _categories_that_fit(listing, field, room - len(sign)) + tail


class FittedCondition(NamedTuple):
    """A condition as it is shown, and whether nothing had to be left out of it."""

    words: str
    is_whole: bool


def fitted_condition(split: Split, field: Field, branch: int | None, width: int) -> FittedCondition:
    """A branch's condition shortened to a width or, if `branch` is None, the split's title.

    The list of categories is shortened first, and then the column's name. If the test still does
    not fit, the name stands alone.
    """
    if branch is None and split.branches == split.known_branches == 2:
        branch = 0  # a two-way split is known by its first branch's condition
    name = visible(field.name)
    most = max(width, 1)  # more categories than cells could never fit
    if branch is None:
        test = visible(split.summary(field, most))
    else:
        test = visible(split.test(field, branch, most))
    if cell_len(f"{name} {test}") <= width:
        return FittedCondition(f"{name} {test}", is_whole=True)

    if branch is not None and not _only_tests_missing(split, branch):
        test = _short_test(split, field, branch, width)
    room_for_name = max(width - 1 - cell_len(test), SHORTEST_NAME)
    words = f"{clipped(name, room_for_name)} {test}"
    if cell_len(words) > width:  # a part of a number would read as another number
        words = clipped(name, width)
    return FittedCondition(words, is_whole=False)


def short_fractions(words: str) -> str:
    """Shorten very long decimals, which imported thresholds have: 2.449999988 becomes 2.4499…."""
    return _LONG_FRACTION.sub(r"\1…", words)


def _short_test(split: Split, field: Field, branch: int, width: int) -> str:
    """A branch's test, shortened to stand after its column's name in a width."""
    tail = " or ?" if _takes_missing(split, branch) else ""
    beside_name = width - 1 - cell_len(visible(field.name))
    room = max(beside_name, min(width // 2, 16)) - len(tail)  # a long name gives up some room
    if not split.groups:
        return _short_thresholds(_test_of_known_values(split, field, branch), room) + tail
    if ordered_range := _short_range(split, field, branch, room):
        return ordered_range + tail
    listing = split.listing(field, branch)
    room_for_names = room - len(listing.around(""))
    test = listing.around(_categories_that_fit(listing, field, room_for_names))
    if len(listing.codes) > 1 and cell_len(test + tail) > beside_name:
        in_branch, in_split = len(split.groups[branch]), sum(map(len, split.groups))
        test = f"({in_branch:,} of {in_split:,})"
    return test + tail


def _short_thresholds(test: str, width: int) -> str:
    return short_fractions(test) if len(test) > width else test


def _short_range(split: Split, field: Field, branch: int, width: int) -> str:
    """The test for a range of ordered categories, with short names. It is blank for no range."""
    bounds = split.bounds(field, branch)
    if not bounds:
        return ""
    room = (width - len(">  and ≤ ")) // 2 if all(bounds) else width - len("≤ ")
    low, high = (clipped(bound, max(room, _SHORTEST_CATEGORY)) for bound in bounds)
    return range_test(low, high)


def _category_names(listing: CategoryList, field: Field, most: int | None) -> str:
    names = ", ".join(field.categories[code] for code in listing.codes[:most])
    return _complement_sign(listing) + visible(names)


def _categories_that_fit(listing: CategoryList, field: Field, width: int) -> str:
    """As many whole names as fit, and the number of the others, as in `car, tv +3`."""
    names: list[str] = []
    others = ""
    used = -len(", ")  # the first name has no comma before it
    for code in listing.codes:
        name = visible(field.categories[code])
        used += len(", ") + cell_len(name)
        left_out = len(listing.codes) - len(names) - 1
        others_if_last = f" +{left_out:,}" if left_out else ""
        if names and used + len(others_if_last) > width:
            break
        names.append(name)
        others = others_if_last
    return clipped(", ".join(names), max(width - len(others), _SHORTEST_CATEGORY)) + others


def _complement_sign(listing: CategoryList) -> str:
    return "≠ " if listing.is_complement else ""


def _test_of_known_values(split: Split, field: Field, branch: int) -> str:
    """A branch's test without its 'or missing'."""
    return split._replace(placed=False).test(field, branch)


def _only_tests_missing(split: Split, branch: int) -> bool:
    """Whether a branch's test is 'is missing' or 'is not missing'."""
    return branch >= split.known_branches or split.known_branches == 1


def _takes_missing(split: Split, branch: int) -> bool:
    """Whether a branch's test ends in 'or missing'."""
    return split.placed and bool(split.missing[branch])
