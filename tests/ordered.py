"""Data sets with ordered categories."""

from dataclasses import replace

import numpy as np

from dtcore.fit import prepare_in_memory
from dtcore.loading import load_table
from dtcore.options import Options

SAVINGS = "no known savings", "<100", "100<=X<500", "500<=X<1000", ">=1000"


def in_order(column, levels):
    codes = np.array([*map(levels.index, column.field.categories), -1], column.values.dtype)
    field = replace(column.field, categories=tuple(levels), ordered=True)
    return replace(column, field=field, values=codes[column.values])


def ordered_dataset(source, orders, **options):
    """`orders` has the levels of some columns, by name."""
    settings = Options().changed(options)
    table = load_table(source, settings)
    columns = (in_order(c, orders[c.name]) if c.name in orders else c for c in table.columns)
    return prepare_in_memory(replace(table, columns=tuple(columns)), settings)
