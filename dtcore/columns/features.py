"""Features and their target that are given apart, as `X` and `y` are in scikit-learn."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore.columns.loading import load_table
from dtcore.columns.table import Table
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.raw import Cells, check_size, unique_names
from dtcore.read.structured import as_frame


def features_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, (str, bytes, Path)):
        raise DtreeError("X is a DataFrame or an array. For a file, give its target by name.")
    if hasattr(X, "toarray"):
        check_size(*X.shape)
        X = X.toarray()
    return as_frame(X)


def target_cells(y: Any, features: pd.DataFrame) -> Cells:
    """The target, row by row in the features' order, and named if it had a name."""
    frame = y.to_frame() if hasattr(y, "to_frame") else pd.DataFrame(np.asarray(y, dtype=object))
    frame = as_frame(y if hasattr(y, "columns") else frame)
    if frame.shape != (len(features), 1):
        rows, columns = frame.shape
        raise DtreeError(
            f"y must have one value for each of the {len(features):,} rows of X, "
            f"and has {rows:,}{f' × {columns:,}' * (columns != 1)}."
        )
    name = frame.columns[0]
    cells: Cells = frame.iloc[:, 0].infer_objects().reset_index(drop=True)
    return cells.rename(name if isinstance(name, str) and name else "y")


def check_row_order(X: Any, y: Any) -> None:
    """Refuse rows that pair up in one way by their places, and in another by their labels."""
    one, other = (getattr(own, "index", None) for own in (X, y))
    if not (isinstance(one, pd.Index) and isinstance(other, pd.Index)) or one.equals(other):
        return
    if len(one) == len(other) and one.is_unique and one.isin(other).all():
        raise DtreeError(
            "X and y have the same row labels in different orders. "
            "Give y.loc[X.index] to pair them by label, or y.to_numpy() to pair them by place."
        )


def joined_table(features: pd.DataFrame, added: Sequence[Cells], options: Options) -> Table:
    """The features, and then the added columns, which give way if their names are taken.

    An array's columns are called x0, x1 and so on. Other arrays still find them by their numbers.
    """
    width = features.shape[1]
    is_numbered = features.columns.equals(pd.RangeIndex(width)) and not options.names
    header = [f"x{name}" if is_numbered else str(name) for name in features.columns]
    more = unique_names([*header, *(str(cells.name) for cells in added)])[width:]
    frame = pd.concat([features.reset_index(drop=True), *added], axis=1).set_axis(features.index)
    if len(options.names) == width:
        options = replace(options, names=(*options.names, *more))
    table = load_table(frame.set_axis([*header, *more], axis=1), options).finished
    if not is_numbered:
        return table
    numbered = (
        replace(column, field=replace(column.field, source=str(at)))
        for at, column in enumerate(table.columns[:width])
    )
    return replace(table, columns=(*numbered, *table.columns[width:]))
