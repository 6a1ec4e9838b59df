"""What `Model.evaluate` returns: a comparison as the command's JSON, as DataFrames and as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.analysis import (
    COST_PER_ROW,
    MEASURES,
    NOW,
    Comparison,
    Period,
    Score,
    comparable_figures,
)
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import EvaluationText, node_condition
from dtcore.export.frames import leaf_rules, whole_counts
from dtcore.lazy import lazy
from dtcore.table import ColumnChange

_TABLES = ("leaves", "nodes", "columns")


class Evaluation(Mapping[str, Any]):
    """How a tree does on new rows, as `Model.evaluate` gives it.

    It has the keys of `dtree evaluate --json`, which are attributes too. As attributes, `leaves`,
    `nodes` and `columns` are DataFrames. Printed, it is the command's text.
    """

    def __init__(self, comparison: Comparison) -> None:
        labels = comparison.new_data.labels
        if labels and labels.spoil_the_scores:
            raise DtreeError(f"{labels.mismatch} {labels.way_out}")
        self._comparison = comparison
        self._summary = _summary(comparison)

    @lazy
    def nodes(self) -> pd.DataFrame:
        """A row for each node, in reading order."""
        schema, root = self._comparison.schema, self._comparison.root
        conditions = [node_condition(schema, parent, path) for path, _, parent in root.walk()]
        places = {"depth": root.tree.depth, "condition": conditions}
        return pd.DataFrame(places | _node_columns(self._comparison))

    @lazy
    def leaves(self) -> pd.DataFrame:
        """A row for each leaf, in the order of their numbers."""
        comparison = self._comparison
        frame = pd.DataFrame(_node_columns(comparison))[comparison.leaf > 0]
        frame.insert(2, "rule", leaf_rules(comparison.schema, comparison.root))
        return frame.astype({"leaf": int}).reset_index(drop=True)

    @lazy
    def columns(self) -> pd.DataFrame:
        """A row for each of the tree's features."""
        records = [_column_record(column) for column in self._comparison.new_data.columns]
        return pd.DataFrame(records).convert_dtypes()

    def __getitem__(self, key: str) -> Any:
        if key not in _TABLES:
            return self._summary[key]
        frame: pd.DataFrame = getattr(self, key)
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    def __iter__(self) -> Iterator[str]:
        return iter([*self._summary, *_TABLES])

    def __len__(self) -> int:
        return len(self._summary) + len(_TABLES)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._summary:
            raise AttributeError(f"An evaluation has no '{name}'.")
        return self._summary[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._summary]

    def __str__(self) -> str:
        return "\n".join(map(text.visible, EvaluationText(self._comparison).lines()))

    def __repr__(self) -> str:
        return "\n".join(map(text.visible, EvaluationText(self._comparison).summary_lines()))


def _summary(comparison: Comparison) -> dict[str, Any]:
    """All of the JSON but its tables."""
    target = comparison.schema.target
    labels = comparison.new_data.labels
    return {
        "rows": _count(round(comparison.now.rows.item(0), 6)),
        "scored_rows": _count(round(comparison.scored_rows.item(0), 6)),
        "outside_rows": comparison.new_data.outside,
        "target": target.name,
        "positive": None if target.positive is None else target.labels[target.positive],
        **_score_record(comparison.scores.get(NOW)),
        "psi": comparison.psi,
        "psi_reading": comparison.psi_reading,
        "psi_by_chance": comparison.psi_by_chance,
        "train": _earlier_record(comparison.scores.get("training")),
        "holdout": _earlier_record(comparison.scores.get("holdout")),
        "unknown_labels": _counts(labels.unknown) if labels else {},
        "notes": list(EvaluationText(comparison).remarks(labels.way_out if labels else "")),
    }


def _score_record(score: Score | None) -> dict[str, Any]:
    """A score's figures by their keys. A measure that does not apply is None."""
    record = dict.fromkeys([*MEASURES, COST_PER_ROW, "weighted"])
    if score is not None:
        record.update(comparable_figures(score), weighted=score.weighted)
    return record


def _earlier_record(score: Score | None) -> dict[str, Any] | None:
    """The size and the figures of the training or holdout score, if there is one."""
    return None if score is None else {"rows": score.rows, **_score_record(score)}


def _node_columns(comparison: Comparison) -> dict[str, Any]:
    """The columns that the tables of nodes and of leaves share, with an element for each node."""
    target = comparison.schema.target
    leaf = comparison.leaf

    def columns_of(period: Period | None, prefix: str) -> dict[str, Array]:
        if period is None:
            return {}
        return {
            f"{prefix}rows": whole_counts(period.rows),
            f"{prefix}share": period.share,
            f"{prefix}{target.estimate_name}": period.rate,
        }

    is_compared = (comparison.scored_rows > 0) & (comparison.then.rows > 0)
    return {
        "leaf": pd.arrays.IntegerArray(leaf, mask=leaf == 0),
        "name": [comparison.names.get(number) for number in leaf.tolist()],
        "prediction": target.as_labels(comparison.predicted),
        **columns_of(comparison.now, prefix=""),
        "scored_rows": whole_counts(comparison.scored_rows),
        **columns_of(comparison.then, prefix="train_"),
        **columns_of(comparison.holdout, prefix="holdout_"),
        "differs": pd.arrays.BooleanArray(comparison.differs, mask=~is_compared),
        "psi": np.where(leaf > 0, comparison.psi_parts, np.nan),
    }


def _column_record(column: ColumnChange) -> dict[str, Any]:
    new_rows = sum(column.new_categories.values())
    return {
        "column": column.name,
        "used": column.is_used,
        "present": column.missing is not None,
        "missing": None if column.missing is None else _count(column.missing),
        "train_had_missing": column.had_missing,
        "new_category_rows": _count(new_rows) if column.is_used else None,
        "new_categories": _counts(column.new_categories) if column.is_used else None,
    }


def _count(rows: float) -> float:
    """A whole number of rows as an integer, so that JSON writes no decimal point."""
    return int(rows) if rows == int(rows) else rows


def _counts(rows_by_name: Mapping[str, float]) -> dict[str, float]:
    return {name: _count(rows) for name, rows in rows_by_name.items()}
