"""A tree as a Python module that needs nothing else."""

from typing import Any

from dtcore import text
from dtcore.arrays import TOLERANCE
from dtcore.database import derived_fields
from dtcore.export.sql_columns import needed_type
from dtcore.read import MISSING_IN_NEW_ROWS
from dtcore.tree import Field, Node, Schema, Split, Tree, names_by_leaf

# The nodes are data and one loop walks them, since nested `if`s stop compiling at about 100.
_MODULE = '''\
"""A decision tree. Call predict(row), where row is a dict and a missing value is None or NaN.

values(row) gives the classes' probabilities, leaf(row) the leaf's number and segment(row) its name.
"""

from array import array
from bisect import bisect_left
from datetime import datetime, timedelta, timezone

{query}# The classes, or None for a tree that predicts a number.
CLASSES = {classes}

# The name of each named leaf, by the leaf's number.
NAMES = {{{names}}}

# How each column's cells are read. A category is trimmed, may lose its case and its trailing zeros,
# and is then looked up in "categories". A number or a date counts as missing if it is listed in
# its column's "missing" or in MISSING_WORDS.
COLUMNS = {{
{columns}}}
MISSING_WORDS = {missing_words}

# A leaf is a dict. Its "values" are the classes' probabilities, or the predicted number. If class
# weights, costs or a cut-off decide the class, it also has "votes", and the largest vote wins.
# A split is (column, test, children's indices, each child's share of a row that lacks the value).
# The test is a dict from category to branch, or a tuple of thresholds. A value that equals a
# threshold takes the lower branch. Dates are microseconds since 1970.
NODES = [
{nodes}]


def _cell(row, column):
    """The row's value in a column, or None if missing. Names may differ in case and spaces."""
    names = [column] if column in row else [n for n in row.keys() if _folded(n) == _folded(column)]
    if len(names) != 1:
        raise KeyError(column)
    value = row[names[0]]
    return None if type(value).__name__ == "NAType" or value != value else value


def _folded(name):
    return " ".join(str(name).split()).casefold()


def _branch(row, column, test):
    """The branch that the row takes, or None if its value counts as missing."""
    value, reading = _cell(row, column), COLUMNS[column]
    spelled = "" if value is None else str(value)
    if reading["kind"] == "category":
        key = spelled.strip(reading["trims"])
        if reading["ignores_trailing_zeros"] and "." in key:
            key = key.rstrip("0").rstrip(".")
        category = reading["categories"].get(key.casefold() if reading["ignores_case"] else key)
        if category is None and reading["needs_text"] and not isinstance(value, (str, type(None))):
            raise ValueError(f"{{column}} is {{value!r}}, and must be cast to text by the database")
        return test.get(category)
    spelled = spelled.strip()
    if spelled.lower() in MISSING_WORDS or spelled in reading["missing"]:
        return None
    if isinstance(value, str) and reading["decimal"] == "comma" and "." in value:
        raise ValueError(f"{{column}} had decimal commas, so {{value!r}} must be given as a number")
    try:
        if reading["kind"] == "date":
            number = _microseconds(spelled, reading["day_prefix"])
        else:
            number = _number(value, reading)
    except ValueError:
        raise ValueError(f"{{column}} is {{value!r}}, and must be a {{reading['type']}}") from None
    return None if number in reading["missing"] else bisect_left(test, number)


def _microseconds(spelled, day_prefix):
    """An ISO date as microseconds since 1970. The prefix puts a time of day on one fixed day."""
    moment = datetime.fromisoformat(day_prefix + spelled)
    epoch = datetime(1970, 1, 1, tzinfo=timezone.utc if moment.tzinfo else None)
    return float((moment - epoch) // timedelta(microseconds=1))


def _number(value, reading):
    """A value as a float. A duration is in seconds, and a 32-bit 1.70000005 counts as 1.7."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    number = float(value)
    written = float(f"{{number:.7g}}")
    is_32_bit = type(value).__name__ == "float32" or reading["is_32_bit"]
    if is_32_bit and abs(number) < 1e7 and array("f", [written])[0] == number:
        # A tree that was grown on unrounded values may have a threshold at either number. The
        # smaller one takes the lower branch in both cases.
        return min(written, number) if reading["grown_unrounded"] else written
    return number


def _leaves(row):
    """The leaves that the row reaches, with its share in each. Missing values may divide it."""
    waiting = [(0, 1.0)]
    while waiting:
        index, share = waiting.pop()
        if isinstance(NODES[index], dict):
            yield NODES[index], share
            continue
        column, test, children, shares = NODES[index]
        branch = _branch(row, column, test)
        if branch is None:
            waiting += [(child, share * part) for child, part in zip(children, shares) if part]
        else:
            waiting.append((children[branch], share))


def _average(row, figures_of):
    """The figures of the row's leaves, averaged by the row's share in each."""
    total = [0.0] * (len(CLASSES) if CLASSES else 1)
    for node, share in _leaves(row):
        total = [so_far + share * part for so_far, part in zip(total, figures_of(node))]
    return total


def leaf(row):
    """The number of the leaf with the largest share of the row. A tie goes to the lower number."""
    return min((-round(share * 1e9), node["leaf"]) for node, share in _leaves(row))[1]


def segment(row):
    """The name of the row's leaf, or None."""
    return NAMES.get(leaf(row))


def values(row):
    """The probabilities of CLASSES, or a list of the one number predicted."""
    return _average(row, lambda node: node["values"])


def predict(row):
    """The row's class, or its number. A tied vote goes to the first class."""
    total = _average(row, lambda node: node.get("votes", node["values"]))
    if CLASSES is None:
        return total[0]
    return next(label for label, share in zip(CLASSES, total) if share >= max(total) - {tolerance})
'''


def python(schema: Schema, root: Node) -> str:
    """The module's source."""
    nodes = _nodes(schema, root.tree)
    names = names_by_leaf(schema, root)
    listed_names = "".join(f"\n    {number}: {name!r}," for number, name in names.items())
    if names:
        listed_names += "\n"
    columns = dict.fromkeys(split.column for split in root.tree.splits.present())
    fields = [schema.fields[column] for column in columns]
    readings = {field.source_name: _reading(field) for field in fields}
    return _MODULE.format(
        classes=repr(list(schema.target.labels) or None),
        names=listed_names,
        columns="".join(f"    {name!r}: {reading!r},\n" for name, reading in readings.items()),
        missing_words=repr(sorted(MISSING_IN_NEW_ROWS)),
        query=_about_query(schema, root),
        nodes="".join(f"    {node!r},  # {index}\n" for index, node in enumerate(nodes)),
        tolerance=TOLERANCE,
    )


def _nodes(schema: Schema, tree: Tree) -> list[object]:
    """The module's NODES: a tuple for each split, and a dict for each leaf."""
    target = schema.target
    leaf_numbers = tree.is_leaf.cumsum().tolist()
    values = schema.probabilities(tree.bases).tolist()
    votes = None
    if target.class_weights or target.worth is not None:
        votes = target.value(tree.bases).tolist()

    nodes: list[object] = []
    for index in range(len(tree)):
        if split := tree.splits[index]:
            field = schema.fields[split.column]
            children = tuple(tree.children(index))
            nodes.append((field.source_name, _test(split, field), children, split.missing))
        else:
            leaf = {"leaf": leaf_numbers[index], "values": values[index]}
            if votes:
                leaf["votes"] = votes[index]
            nodes.append(leaf)
    return nodes


def _test(split: Split, field: Field) -> object:
    """A split's thresholds, or the branch of each of its categories."""
    if not split.groups:
        return split.cuts
    return {
        field.categories[code]: branch
        for branch, group in enumerate(split.groups)
        for code in group
    }


def _about_query(schema: Schema, root: Node) -> str:
    """The module's QUERY, or nothing if the tree splits on no column that a query works out."""
    if not derived_fields(schema, [schema.fields[column] for column in root.tree.columns_used]):
        return ""
    return (
        "# The tree was grown on this query. A row must hold the values that the query works out.\n"
        f"QUERY = {schema.options.query!r}\n\n"
    )


def _reading(field: Field) -> dict[str, Any]:
    """A column's entry in the module's COLUMNS."""
    if field.kind == "category":
        return {
            "kind": field.kind,
            "trims": field.blanks,
            "ignores_trailing_zeros": field.ignores_zeros,
            "ignores_case": field.ignores_case,
            # The database cast these types to text, which Python's str() may not reproduce.
            "needs_text": field.stored.type in ("other", "bytes"),
            "categories": {key: field.categories[code] for key, code in field.code_by_key.items()},
        }
    cell_format = field.cell_format
    missing = [*map(str.strip, cell_format.missing_words), *field.missing_sentinels]
    reading = {"kind": field.kind, "type": needed_type(field), "missing": missing}
    if field.kind == "date":
        day = f"{text.CLOCK_DAY} " if cell_format.clock else ""
        return reading | {"decimal": None, "day_prefix": day}
    return reading | {
        "decimal": cell_format.decimal,
        "is_32_bit": field.stored.type == "float32",
        "grown_unrounded": cell_format.as_held,
    }
