"""The Python API. Options are the commands' flags, with underscores."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dtcore import criteria, store
from dtcore.arrays import Array
from dtcore.errors import DataWarning, DtreeError
from dtcore.model import Model, fit
from dtcore.options import Options
from dtcore.read.source import Source
from dtcore.report import Question, splits_report
from dtcore.table.kinds import load_sheet
from dtcore.table.table import Table, prepare


def gini(counts: ArrayLike) -> float:
    """The gini impurity of some class counts."""
    return float(criteria.gini(_counts(counts)))


def entropy(counts: ArrayLike) -> float:
    """The entropy of some class counts, in bits."""
    return float(criteria.entropy(_counts(counts)))


def grow(frame: Source, target: str | None = None, **options: Any) -> Model:
    """Grow a tree on a DataFrame, a file or a bundled table."""
    return fit(table_of(frame, target=target, **options))


def splits(
    frame: Source,
    target: str | None = None,
    *,
    where: str | Sequence[str] = (),
    column: str | None = None,
    stability: int | None = None,
    lookahead: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Each column's best split, or all of one `column`'s. The first is the one growing takes."""
    question = Question([where] if isinstance(where, str) else where, column, stability, lookahead)
    report = splits_report(table_of(frame, target=target, **options), question)
    result = pd.DataFrame(
        report.records, columns=None if report.records else ["column", "threshold"]
    )
    result.attrs.update(report.node)
    return result


def load(path: str | Path) -> Model:
    """Open a saved tree."""
    return Model(*store.read(path))


def table_of(frame: Source, **options: Any) -> Table:
    settings = Options().changed(options)
    table = prepare(load_sheet(frame, settings), settings)
    for note in table.sheet.notes + table.problems:
        warnings.warn(note, DataWarning, stacklevel=3)
    return table


def _counts(counts: ArrayLike) -> Array:
    values = np.array(list(counts.values()) if isinstance(counts, dict) else counts, float)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise DtreeError("Counts are a list of numbers, none of them negative.")
    return values
