"""Look-ups in a model: a node's rows and their cells, a node by name, a typed row's prediction.

The answers are ready to be shown, so that no screen reads the table's arrays.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtcore.arrays import Array, owners
from dtcore.errors import DtreeError
from dtcore.explain import Why
from dtcore.fit import MemoryDataset
from dtcore.read import ALWAYS_MISSING
from dtcore.state import ModelState
from dtcore.table import (
    NEARLY_ALL,
    NUMBERS_THE_ROWS,
    ROLES,
    fixed_sample,
    numbers_the_rows,
    parse_cell,
    why_identifier,
)
from dtcore.tree import Path, is_missing, predictions

_ROWS_COMPARED = 2000
"""The size of the sample that shows whether a column has a different value in each row."""
_PLAIN_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?")
_MOST_UNGROUPED_DIGITS = 4


@dataclass(frozen=True, eq=False)
class ListedRows:
    """The rows that reach a node, in the order in which they are listed."""

    rows: Array
    """Their positions in the table."""
    share: Array
    """How much of each row reaches the node. It is less than 1 for a row that is shared out."""
    in_holdout: Array
    """Whether each is in the holdout."""
    identifier: int | None
    """The column that names the rows, if the table has one."""


def rows_at(model: ModelState, path: Path, only_wrong: bool) -> ListedRows:
    """List a node's training and holdout rows, in the data's order.

    With `only_wrong`, those that are predicted rightly are left out, and a regression's worst
    errors come first.
    """
    dataset = model.data.local_rows
    route = model.root.route(path)
    training = dataset.entries(route)
    holdout = dataset.entries(route, holdout=True)
    rows = np.concatenate((training.rows, holdout.rows))
    shares = np.concatenate((training.shares, holdout.shares))

    order = np.argsort(rows, kind="stable")
    if only_wrong:
        actual, predicted = actual_and_predicted(model, rows[order])
        errors = np.abs(predicted / 2 - actual / 2)  # halved, so that they cannot overflow
        wrong = np.flatnonzero(errors)
        if dataset.regression:
            wrong = wrong[np.argsort(-errors[wrong], kind="stable")]
        order = order[wrong]
    return ListedRows(
        rows=rows[order],
        share=shares[order],
        in_holdout=order >= len(training.rows),
        identifier=identifier_column(dataset),
    )


def actual_and_predicted(model: ModelState, rows: Array) -> tuple[Array, Array]:
    """The target and the prediction of some rows: a class's index, or a number."""
    dataset = model.data.local_rows
    return dataset.y[rows], predictions(model.root, dataset.target, dataset.table.values, rows)


def identifier_column(dataset: MemoryDataset) -> int | None:
    """The left-out column that best names the rows, or None. Nearly all its values must differ.

    A code such as A-1043 is preferred to a row number, and a row number to text with spaces.
    """
    table = dataset.table
    distinct_rows = table.without_repeats(dataset.train)
    compared = fixed_sample(distinct_rows, _ROWS_COMPARED)

    def names_rows(column: int) -> bool:
        reason = dataset.left_out[column]
        if reason in ROLES:
            return False
        values = table.columns[column].values[compared]
        if len(np.unique(values[~is_missing(values)])) < NEARLY_ALL * len(compared):
            return False
        if reason == NUMBERS_THE_ROWS:
            return True
        return bool(why_identifier(table.columns[column], distinct_rows))

    def drawbacks(column: int) -> tuple[bool, bool]:
        has_spaces = any(" " in cell for cell in table.columns[column].samples())
        is_row_number = numbers_the_rows(table.whole.columns[column], slice(None))
        return has_spaces, is_row_number

    return min(filter(names_rows, sorted(dataset.left_out)), key=drawbacks, default=None)


def column_cells(model: ModelState, column: int, rows: Array | Sequence[int]) -> list[str]:
    """A column's values in some rows, as text. A missing value is blank."""
    dataset = model.data.local_rows
    return [dataset.fields[column].show(value) for value in dataset.table.values[column][rows]]


def aligned_cells(model: ModelState, column: int, rows: Array) -> list[str]:
    """As `column_cells`, but numbers have equally many decimals.

    A feature's long numbers also get separators of thousands. Other columns may hold codes.
    """
    dataset = model.data.local_rows
    cells = column_cells(model, column, rows)
    if dataset.fields[column].kind != "number":
        return cells
    parts = {}
    for cell in filter(None, cells):
        match = _PLAIN_NUMBER.fullmatch(cell)
        if match is None:  # it has an exponent, or is infinite
            return cells
        parts[cell] = match.groups(default="")

    digits = max((len(whole) for _, whole, _ in parts.values()), default=0)
    decimals = max((len(fraction) for _, _, fraction in parts.values()), default=0)
    separator = "," if column in dataset.features and digits > _MOST_UNGROUPED_DIGITS else ""

    def aligned(cell: str) -> str:
        sign, whole, fraction = parts[cell]
        number = sign + format(int(whole), separator)
        return f"{number}.{fraction.ljust(decimals, '0')}" if decimals else number

    return [aligned(cell) if cell else "" for cell in cells]


def find_node(model: ModelState, wanted: str, after: Path) -> tuple[Path, int, int]:
    """Find the next node whose condition names a column or a category, wrapping round at the end.

    Return its path, its place among all such nodes, counted from 1, and how many there are.
    """
    wanted = wanted.strip().casefold()
    tree = model.root.tree
    nodes = np.sort(tree.child[_branches_naming(model, wanted)])
    if not wanted or not len(nodes):
        raise DtreeError(f"No node's condition has a column or category like '{wanted}'.")
    place = int(nodes.searchsorted(tree.index(after), "right")) % len(nodes)
    return tree.path(nodes.item(place)), place + 1, len(nodes)


def _branches_naming(model: ModelState, wanted: str) -> Array:
    """For each of the tree's branches, whether its column or one of its categories is wanted."""
    fields, splits = model.schema.fields, model.root.tree.splits
    column_of_branch = splits.column[splits.node]
    branch_of_code = owners(splits.group_sizes)
    columns = [column for column in model.columns_used if wanted in fields[column].name.casefold()]
    matches = np.isin(column_of_branch, columns)
    for column, codes in _categories_like(model, wanted).items():
        branches = branch_of_code[np.isin(splits.codes, codes)]
        matches[branches[column_of_branch[branches] == column]] = True
    return matches


def _categories_like(model: ModelState, wanted: str) -> dict[int, list[int]]:
    """By column, the codes of the categories whose names contain the wanted text.

    If any name equals the text, only such names count, so that `male` does not find `female`.
    """
    equal: dict[int, list[int]] = {}
    containing: dict[int, list[int]] = {}
    for column in model.columns_used:
        for code, category in enumerate(model.schema.fields[column].categories):
            if wanted == category.casefold():
                equal.setdefault(column, []).append(code)
            elif wanted in category.casefold():
                containing.setdefault(column, []).append(code)
    return equal or containing


def explain_typed_row(model: ModelState, typed: Mapping[int, str]) -> Why:
    """The prediction for a row of typed cells, by column. A blank is a missing value."""
    row: dict[int, float] = {}
    written = {}  # unseen categories, and blanks that are read as a category
    for column in model.columns_used:
        field = model.schema.fields[column]
        cell = typed.get(column, "").strip()
        if field.kind != "category":
            row[column] = parse_cell(cell, field)
            continue
        row[column] = field.code_of(cell)
        is_unseen = row[column] < 0 and cell not in ALWAYS_MISSING
        is_blank_category = row[column] >= 0 and not cell
        if is_unseen or is_blank_category:
            written[column] = cell
    return Why(model.schema, model.root, row, written)
