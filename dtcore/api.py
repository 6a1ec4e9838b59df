"""The Python API. Options are the commands' flags, with underscores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dtcore.algorithm.criteria import ENTROPY, GINI
from dtcore.columns.kinds import load_table
from dtcore.errors import DtreeError, warn
from dtcore.exploration.report import Question, splits_report
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.prepare import prepare
from dtcore.model import Model, fit
from dtcore.options import Options, checked_number
from dtcore.read.source import Source
from dtcore.util.arrays import Array


def gini(counts: ArrayLike) -> float:
    """The gini impurity of some class counts."""
    return float(GINI.of_counts(_counts(counts)))


def entropy(counts: ArrayLike) -> float:
    """The entropy of some class counts, in bits."""
    return float(ENTROPY.of_counts(_counts(counts)))


def grow(frame: Source, target: str | None = None, **options: Any) -> Model:
    """Grow a tree on a DataFrame, a file or a bundled table."""
    return fit(dataset_of(frame, target=target, **options))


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
    conditions = map(str, where if isinstance(where, (list, tuple)) else [where])
    resamples = None if stability is None else checked_number("--stability", stability, int, 1)
    question = Question(
        [*conditions], None if column is None else str(column), resamples, lookahead
    )
    report = splits_report(dataset_of(frame, target=target, **options), question)
    result = pd.DataFrame(
        report.records, columns=None if report.records else ["column", "threshold"]
    )
    result.attrs.update(report.node)
    return result


def load(path: str | Path) -> Model:
    """Open a saved tree."""
    return Model.opened(path)


def dataset_of(frame: Source, **options: Any) -> MemoryDataset:
    settings = Options().changed(options)
    dataset = prepare(load_table(frame, settings), settings)
    warn(
        [*dataset.table.notes, *dataset.problems, *dataset.notes, *dataset.unused_notes],
        stacklevel=3,
    )
    return dataset


def _counts(counts: ArrayLike) -> Array:
    try:
        values = np.array(list(counts.values()) if isinstance(counts, dict) else counts, float)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise DtreeError("Counts are a list of numbers, none of them negative.")
    return values
