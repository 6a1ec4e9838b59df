"""A tree as a Python module that needs nothing else."""

from typing import Any

from dtcore.criteria import TOLERANCE
from dtcore.table.column import Field
from dtcore.table.schema import Schema
from dtcore.target import Classes
from dtcore.tree import Node, Outline

# The nodes are data and one loop walks them, since nested `if`s stop compiling at about 100.
_MODULE = '''\
"""A decision tree. Call predict(row), where row is a dict and a gap is None or NaN."""

from bisect import bisect_left
from datetime import datetime, timedelta, timezone

# The classes, or None for a tree that predicts a number.
CLASSES = {classes}

# For a column of categories: whether case is ignored, and the category for each spelling.
COLUMNS = {{
{columns}}}

# For a column of numbers, those that mean a gap.
GAPS = {gaps}

# A leaf is its class shares, or its mean. A split is (column, test, children, shares of a gap).
# The test is thresholds, with a value equal to one going below it, or each category's branch.
# Dates are microseconds since 1970.
NODES = [
{nodes}]


def _read(row, column):
    """The row's value as the tree knows it, or None for a gap."""
    value, kind = row[column], COLUMNS[column]
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    spelled = str(value).strip()
    if isinstance(kind, tuple):
        ignore_case, categories = kind
        key = spelled.casefold() if ignore_case else spelled
        return categories.get(str(value), categories.get(key))
    if spelled.lower() in ("", "?", "na", "n/a", "nan", "null"):
        return None
    if kind == "number":
        return None if float(value) in GAPS.get(column, ()) else float(value)
    moment = datetime.fromisoformat(spelled)
    epoch = datetime(1970, 1, 1, tzinfo=timezone.utc if moment.tzinfo else None)
    return float((moment - epoch) // timedelta(microseconds=1))


def values(row):
    """The shares of CLASSES, or a list of the one number predicted."""
    total, waiting = [0.0] * len(CLASSES or [None]), [(0, 1.0)]
    while waiting:
        index, share = waiting.pop()
        if isinstance(NODES[index], list):
            total = [so_far + share * part for so_far, part in zip(total, NODES[index])]
            continue
        column, test, children, gap_shares = NODES[index]
        value = _read(row, column)
        if value is not None:
            value = test.get(value) if isinstance(test, dict) else bisect_left(test, value)
        if value is None:
            waiting += [(child, share * part) for child, part in zip(children, gap_shares) if part]
        else:
            waiting.append((children[value], share))
    return total


def predict(row):
    """The row's class, or its number. A tied vote goes to the first class."""
    total = values(row)
    if CLASSES is None:
        return total[0]
    return next(label for label, share in zip(CLASSES, total) if share >= max(total) - {tolerance})
'''


def python(schema: Schema, root: Node) -> str:
    target, outline = schema.target, Outline(root)
    nodes: list[Any] = target.value(outline.bases).tolist()
    columns, gaps = {}, {}
    for index, node in enumerate(outline.nodes):
        if split := node.split:
            field = schema.fields[split.column]
            if field.name not in columns:
                columns[field.name] = _reading(field) if split.groups else field.kind
                if field.kind == "number" and field.spelling.gap_numbers:
                    gaps[field.name] = field.spelling.gap_numbers
            branches = {
                field.categories[c]: b for b, group in enumerate(split.groups) for c in group
            }
            test = branches if split.groups else split.cuts
            nodes[index] = field.name, test, tuple(outline.children(index)), split.missing
    return _MODULE.format(
        classes=repr(list(target.labels) if isinstance(target, Classes) else None),
        columns="".join(f"    {name!r}: {reading!r},\n" for name, reading in columns.items()),
        nodes="".join(f"    {node!r},  # {index}\n" for index, node in enumerate(nodes)),
        gaps=repr(gaps),
        tolerance=TOLERANCE,
    )


def _reading(field: Field) -> tuple[bool, dict[str, str]]:
    return field.ignores_case, {word: field.categories[c] for word, c in field.spellings.items()}
