"""A model's rows and columns as ready data, so that no screen reads the raw arrays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtcore.columns.column import is_missing
from dtcore.columns.identifiers import NEARLY_ALL, NUMBERS_THE_ROWS, counts_rows, identifier
from dtcore.columns.sampling import sample
from dtcore.columns.table import Table
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.prepare import target_index
from dtcore.model import Model
from dtcore.options import Options
from dtcore.training.dataset import ROLES, Dataset
from dtcore.tree.predict import predictions
from dtcore.tree.tree import Path
from dtcore.util.arrays import Array

ROWS_COMPARED = 2000
_PLAIN_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?")


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The rows that reach a node."""

    rows: Array
    """Their positions in the table."""
    share: Array
    """How much of each arrives, which is less than 1 where missing values share a row out."""
    in_holdout: Array
    """Whether each is in the holdout."""
    identifier: int | None
    """The column that names the rows, if the table has one."""


def rows_at(model: Model, path: Path, only_wrong: bool) -> NodeRows:
    """Training and holdout rows in the data's order, or a regression's worst errors first."""
    dataset = model.data.local_rows
    both = [dataset.entries(model.root.route(path), holdout) for holdout in (False, True)]
    rows = np.concatenate([entries.rows for entries in both])
    share = np.concatenate([entries.shares for entries in both])
    order = np.argsort(rows, kind="stable")
    if only_wrong:
        said = predictions(model.root, dataset.target, dataset.table.values, rows[order])
        error = np.abs(said / 2 - dataset.y[rows[order]] / 2)
        wrong = np.flatnonzero(error)
        order = order[
            wrong[np.argsort(-error[wrong], kind="stable")] if dataset.regression else wrong
        ]
    in_holdout = order >= len(both[0].rows)
    return NodeRows(rows[order], share[order], in_holdout, identifier_column(dataset))


def identifier_column(dataset: MemoryDataset) -> int | None:
    """The first identifier that nearly every row has a value of its own in.

    A code is better than a count of the rows, and that is better than words.
    """
    table, once = dataset.table, dataset.table.without_repeats(dataset.train)
    columns, some = table.columns, sample(once, ROWS_COMPARED)

    def names_rows(at: int) -> bool:
        why, values = dataset.left_out.get(at), columns[at].values[some]
        if why in ROLES:
            return False
        is_own = len(np.unique(values[~is_missing(values)])) >= NEARLY_ALL * len(some)
        return is_own and bool(why == NUMBERS_THE_ROWS or identifier(columns[at], once))

    def drawbacks(at: int) -> tuple[bool, bool]:
        return " " in "".join(columns[at].samples()), counts_rows(
            table.whole.columns[at], slice(None)
        )

    return min(filter(names_rows, sorted(dataset.left_out)), key=drawbacks, default=None)


def actual_and_predicted(model: Model, rows: Array) -> tuple[Array, Array]:
    """The target and the prediction of some rows: a class's index, or a number."""
    dataset = model.data.local_rows
    return dataset.y[rows], predictions(model.root, dataset.target, dataset.table.values, rows)


def cells(model: Model, column: int, rows: Array | Sequence[int]) -> list[str]:
    """A column's values in some rows, as text. A missing value is blank."""
    dataset = model.data.local_rows
    return [dataset.fields[column].show(value) for value in dataset.table.values[column][rows]]


def aligned_cells(model: Model, column: int, rows: Array) -> list[str]:
    """As `cells`, but numbers have equally many decimals, and a feature's have separators."""
    dataset, written = model.data.local_rows, cells(model, column, rows)
    parts = [_PLAIN_NUMBER.fullmatch(cell) for cell in written if cell]
    numbers = [part.groups("") for part in parts if part]
    if dataset.fields[column].kind != "number" or not numbers or len(numbers) < len(parts):
        return written
    decimals = max(len(fraction) for _, _, fraction in numbers)
    is_long = column in dataset.features and any(len(whole) > 4 for _, whole, _ in numbers)
    aligned = (
        f"{sign}{int(whole):{',' if is_long else ''}}.{fraction:0<{decimals}}".removesuffix(".")
        for sign, whole, fraction in numbers
    )
    return [cell and next(aligned) for cell in written]


def unused_columns(dataset: Dataset) -> list[int]:
    """The columns that are left out and could be brought in: those with no other role."""
    return sorted(c for c, why in dataset.left_out.items() if why not in ROLES)


def target_name(table: Table, options: Options) -> str:
    """The column that these options would predict, even if nothing can be grown with them."""
    return table.names[target_index(table, options)]
