"""The table of segments, as a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd

from dtcore.analysis.segment_table import Part, SegmentTable
from dtcore.explain.reasons import ROOT
from dtcore.tree.region import regions, rule
from dtcore.tree.target import Classification
from dtcore.util.arrays import Array


def segments_frame(table: SegmentTable) -> pd.DataFrame:
    """A row for each leaf, the highest rate first."""
    schema, target, numbers = table.schema, table.schema.target, range(1, len(table) + 1)
    columns: dict[str, Any] = {
        "leaf": numbers,
        "name": [table.names.get(number, "") for number in numbers],
        "rule": [rule(schema, region) or ROOT for _, _, region in regions(table.root)],
        "prediction": table.predicted,
    }
    if isinstance(target, Classification) and table.training.classes is not None:
        columns["prediction"] = target.as_labels(table.predicted)
        columns["class"] = target.as_labels(table.training.classes)
    columns |= _figures(table.training)
    if table.holdout:
        columns |= {f"holdout_{name}": own for name, own in _figures(table.holdout).items()}
        columns["holdout_differs"] = table.disagrees
    return pd.DataFrame(columns).take(table.order).reset_index(drop=True)


def _figures(part: Part) -> dict[str, Array]:
    low, high = part.interval
    if part.classes is None:
        median = np.full(len(low), np.nan) if part.median is None else part.median
        own = {"mean": part.rate, "mean_low": low, "mean_high": high, "median": median}
        if part.schema.statistic == "median":  # as an imported tree may hold
            own |= {"mean": np.full(len(low), np.nan), "median": part.rate}
    else:
        own = {
            "events": whole_counts(part.events),
            "rate": part.rate,
            "rate_low": low,
            "rate_high": high,
        }
    so_far = {"cumulative_share": part.cumulative_share, "cumulative_capture": part.capture}
    return {
        "rows": whole_counts(part.rows),
        "share": part.share,
        **own,
        "lift": part.lift,
        **so_far,
    }


def whole_counts(counts: Array) -> Array:
    """Whole numbers, unless rows are weighted or shared out."""
    whole = np.rint(counts)
    is_whole = np.allclose(counts, whole, 1e-12, 0) and whole.max() < 2**53
    return whole.astype(np.int64) if is_whole else counts
