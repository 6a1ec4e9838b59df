"""Row numbers as categories, which is how the textbooks show the flaw in information gain."""

from dataclasses import replace

import numpy as np

from dtcore.fit import TableDataset
from dtcore.options import Options
from dtcore.read import find_names
from dtcore.table import Column, Table, numbers_the_rows, why_identifier

_MOST_ROWS = 1000
"""In a longer table a row number stays a number, since a branch for each row would be slow."""


def becomes_category(dataset: TableDataset, index: int) -> bool:
    """Whether a column that is brought into use is a row number, to be given a branch per row."""
    algorithm, table = dataset.algorithm, dataset.table.whole
    if not algorithm.multiway or algorithm.significance:
        return False
    if table.is_remote or table.rows > _MOST_ROWS:
        return False
    column = table.columns[index]
    if column.field.kind != "number" or column.problem or column.missing:
        return False
    if index in find_names(dataset.options.numeric, table.names):  # the user asked for a number
        return False
    # `left_out` does not say this once the features are listed by name, so it is judged again.
    rows = np.arange(table.rows)
    return bool(why_identifier(column, rows)) or (index == 0 and numbers_the_rows(column, rows))


def with_row_numbers_as_asked(dataset: TableDataset, options: Options) -> Table:
    """The table to go with the options of `options_toggling`. The source is not read again."""
    asked = [name for name in options.categorical if name not in dataset.options.categorical]
    if not asked:
        return dataset.table
    table = dataset.table.whole
    columns = list(table.columns)
    for index in find_names(asked, table.names):
        columns[index] = _as_category(columns[index])
    return replace(table, columns=tuple(columns))


def _as_category(column: Column) -> Column:
    """A column of whole numbers, none of them missing, with a category for each number."""
    numbers, codes = np.unique(column.values, return_inverse=True)
    names = tuple(f"{number:.0f}" for number in numbers.tolist())
    field = replace(column.field, kind="category", categories=names)
    return replace(column, field=field, values=codes.astype(np.int32))
