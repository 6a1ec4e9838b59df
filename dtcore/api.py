"""The Python API. Options are the commands' flags, with underscores."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dtcore.arrays import Array
from dtcore.errors import DtreeError, warn
from dtcore.fit import TableDataset
from dtcore.loading import (
    check_row_order,
    features_frame,
    joined_table,
    load_table,
    prepare,
    target_cells,
)
from dtcore.model import Model
from dtcore.options import Options, checked_number
from dtcore.read import Cells, Source
from dtcore.session import splits_report
from dtcore.state import ModelState, fit
from dtcore.table import Table
from dtcore.tree import ENTROPY, GINI


def gini(counts: ArrayLike) -> float:
    """The gini impurity of some class counts."""
    return float(GINI.of_counts(_counts(counts)))


def entropy(counts: ArrayLike) -> float:
    """The entropy of some class counts, in bits."""
    return float(ENTROPY.of_counts(_counts(counts)))


def grow(frame: Source, target: Any = None, **options: Any) -> Model:
    """Grow a tree on a DataFrame, a file or a bundled table.

    `target` is the name of a column, or an array with a value for each row.
    """
    return Model(fit(dataset_of(frame, target, **options)))


def splits(
    frame: Source,
    target: Any = None,
    *,
    where: str | Sequence[str] = (),
    column: str | None = None,
    stability: int | None = None,
    lookahead: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Each column's best split, or every split of one `column`, with the best in the first row.

    `where` gives the conditions that lead to a node. `stability` is a number of resamples in which
    to repeat the search, and `lookahead` adds the gain two splits deep. The result's `attrs`
    describe the node.
    """
    conditions = where if isinstance(where, (list, tuple)) else [where]
    if column is not None:
        column = str(column)  # a DataFrame's column may be named by a number
    if stability is not None:
        stability = checked_number("--stability", stability, int, least=1)
    report = splits_report(
        dataset_of(frame, target, **options),
        [str(condition) for condition in conditions],
        column=column,
        resamples=stability,
        looks_ahead=lookahead,
    )
    records = report.records()
    result = pd.DataFrame(records, columns=None if records else ["column", "threshold"])
    result.attrs.update(report.node())
    return result


def load(path: str | Path) -> Model:
    """Open a saved tree."""
    return Model(ModelState.opened(path))


def dataset_of(frame: Source, target: Any = None, **options: Any) -> TableDataset:
    """The data set for the arguments of `grow`."""
    settings = Options().changed(options)
    if not pd.api.types.is_list_like(target):
        settings = settings.changed({"target": target})
        return prepare_and_warn(load_table(frame, settings), settings)
    if settings.query or settings.in_database:
        raise DtreeError("With query or in_database, the target is a column. Give its name.")
    check_row_order(frame, target)
    features = features_frame(frame)
    y = target_cells(target, features)
    table = joined_table(_without_target(features, target, y), [y], settings)
    return prepare_and_warn(table, replace(settings, target=table.names[-1]))


def _without_target(features: pd.DataFrame, target: Any, y: Cells) -> pd.DataFrame:
    """The features less any with the target's label and values, as in `grow(frame, frame.y)`.

    Otherwise the target would predict itself. The two may differ in type, as True and 1 do.
    """
    label = target.columns[0] if hasattr(target, "columns") else getattr(target, "name", None)

    def values_of(cells: Cells) -> list[Any]:
        return cells.astype(object).where(cells.notna(), None).tolist()

    is_target = [
        name == label and values_of(cells) == values_of(y) for name, cells in features.items()
    ]
    return features.loc[:, ~np.array(is_target)] if any(is_target) else features


def prepare_and_warn(table: Table, options: Options) -> TableDataset:
    """Prepare the table's data set. Each note becomes a warning at the line that called the API."""
    dataset = prepare(table, options)
    warn([*table.notes, *dataset.problems, *dataset.notes, *dataset.unused_notes], stacklevel=4)
    return dataset


def _counts(counts: ArrayLike) -> Array:
    problem = DtreeError("Counts are a list of numbers, none of them negative.")
    try:
        values = np.array(list(counts.values()) if isinstance(counts, dict) else counts, float)
    except (TypeError, ValueError):
        raise problem from None
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise problem
    return values
