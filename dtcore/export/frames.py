"""Segments and evaluations as DataFrames and JSON, and CSV that is safe in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.analysis.evaluation import NOW, Comparison, Period, figures_of
from dtcore.analysis.scores import MEASURES, Score
from dtcore.analysis.segments import SegmentFigures, SegmentTable
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import evaluation
from dtcore.explain.blocks import Grid
from dtcore.explain.labels import ROOT, condition
from dtcore.lazy import lazy
from dtcore.read.numbers import is_number
from dtcore.read.raw import Cells
from dtcore.tree.region import regions, rule
from dtcore.tree.target import Classification

# CSV that a spreadsheet opens without running any of it.


_FORMULA = re.compile(r"\s*(?:[=＝].|[-+@＋－＠].*\w)", re.DOTALL)
_MAY_BE_FORMULA = re.compile(r"\0(?:[\s=＝@＋－＠]|[-+](?![0-9]+(?:\.[0-9]+)?\0))")
"""For cells that are joined by NUL. It rules most columns out in one pass."""


def _escaped(cell: object) -> object:
    """A cell with an apostrophe before a formula. Numbers and labels such as `-` need none."""
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if runs else cell


def _written(cells: Cells) -> tuple[Array, bool]:
    """Each cell's text, and whether one holds a carriage return. Equal cells are done once."""
    codes, different = pd.factorize(
        cells.map(str, na_action="ignore") if cells.dtype == object else cells
    )
    words = different.to_series().astype("str").to_numpy(object).tolist()
    joined = "\0".join(["", *words, ""])
    some_cell_holds_nul = joined.count("\0") > len(words) + 1
    if some_cell_holds_nul or _MAY_BE_FORMULA.search(joined):
        words = [*map(_escaped, words)]
    return np.array([*words, ""], object).take(codes), "\r" in joined


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    columns, breaks = zip(*(_written(cells) for _, cells in frame.items()), strict=True)
    # With both characters as the line's end, a cell that holds either is put in quotes.
    writer = csv.writer(stream, lineterminator="\r\n" if any(breaks) else "\n")
    writer.writerow(map(_escaped, frame.columns))
    writer.writerows(zip(*columns, strict=True))


def csv_of(frame: pd.DataFrame) -> str:
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    return stream.getvalue()


# The table of segments, as a DataFrame.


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


def _figures(part: SegmentFigures) -> dict[str, Array]:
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


# A comparison as the command's JSON, as DataFrames and as text.


TABLES = ("leaves", "nodes", "columns")
LABEL_WIDTH, MOST_CATEGORIES = 56, 5


class Evaluation(Mapping[str, Any]):
    """A frozen tree on new rows, as `Model.evaluate` gives it.

    It has the keys of `dtree evaluate --json`, which are attributes too. As attributes, `leaves`,
    `nodes` and `columns` are DataFrames. Printed, it is the command's text.
    """

    def __init__(self, comparison: Comparison) -> None:
        labels = comparison.sample.labels
        if labels and labels.spoil_the_scores:
            raise DtreeError(f"{labels.mismatch} {labels.way_out}")
        self._comparison = comparison
        self._summary = _summary(comparison)

    def __getitem__(self, key: str) -> Any:
        if key not in TABLES:
            return self._summary[key]
        frame: pd.DataFrame = getattr(self, key)
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    def __iter__(self) -> Iterator[str]:
        return iter([*self._summary, *TABLES])

    def __len__(self) -> int:
        return len(self._summary) + len(TABLES)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._summary:
            raise AttributeError(f"An evaluation has no '{name}'.")
        return self._summary[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._summary]

    @lazy
    def nodes(self) -> pd.DataFrame:
        """A row for each node, in reading order."""
        comparison = self._comparison
        schema, tree = comparison.schema, comparison.root.tree
        conditions = [condition(schema, parent, path) for path, _, parent in comparison.root.walk()]
        first = {"depth": tree.depth, "condition": conditions}
        return pd.DataFrame(first | _node_figures(comparison))

    @lazy
    def leaves(self) -> pd.DataFrame:
        """A row for each leaf, in the order of their numbers."""
        comparison = self._comparison
        frame = pd.DataFrame(_node_figures(comparison))[comparison.leaf > 0]
        rules = [rule(comparison.schema, own) or ROOT for _, _, own in regions(comparison.root)]
        frame.insert(2, "rule", rules)
        return frame.astype({"leaf": int}).reset_index(drop=True)

    @lazy
    def columns(self) -> pd.DataFrame:
        """A row for each of the tree's features."""
        records = [
            {
                "column": one.name,
                "used": one.is_used,
                "present": one.missing is not None,
                "missing": one.missing and _count(one.missing),
                "train_had_missing": one.had_missing,
                "new_category_rows": _count(sum(one.new_categories.values()))
                if one.is_used
                else None,
                "new_categories": _counts(one.new_categories) if one.is_used else None,
            }
            for one in self._comparison.sample.columns
        ]
        return pd.DataFrame(records).convert_dtypes()

    def __str__(self) -> str:
        return "\n".join(map(text.visible, _lines(self._comparison)))

    def __repr__(self) -> str:
        return "\n".join(map(text.visible, _head_lines(self._comparison)))


def _count(rows: float) -> float:
    return int(rows) if rows == int(rows) else rows


def _counts(rows: Mapping[str, float]) -> dict[str, float]:
    return {name: _count(own) for name, own in rows.items()}


def _score_record(score: Score | None) -> dict[str, Any]:
    figures = dict.fromkeys([*MEASURES, "cost_per_row"]) | (figures_of(score) if score else {})
    return figures | {"weighted": score and score.weighted}


def _summary(comparison: Comparison) -> dict[str, Any]:
    schema, scores, labels = comparison.schema, comparison.scores, comparison.sample.labels
    target, positive = schema.target, None
    if isinstance(target, Classification) and schema.positive is not None:
        positive = target.labels[schema.positive]
    earlier = {
        key: (score := scores.get(part)) and {"rows": score.rows, **_score_record(score)}
        for key, part in (("train", "training"), ("holdout", "holdout"))
    }
    return {
        "rows": _count(round(comparison.now.rows.item(0), 6)),
        "scored_rows": _count(round(comparison.scored_rows.item(0), 6)),
        "outside_rows": comparison.sample.outside,
        "target": target.name,
        "positive": positive,
        **_score_record(scores.get(NOW)),
        "psi": comparison.psi,
        "psi_reading": comparison.psi_reading,
        "psi_by_chance": comparison.psi_by_chance,
        **earlier,
        "unknown_labels": _counts(labels.unknown if labels else {}),
        "notes": [*evaluation.remarks(comparison, labels.way_out if labels else "")],
    }


def _node_figures(comparison: Comparison) -> dict[str, Any]:
    target, leaf, predicted = comparison.schema.target, comparison.leaf, comparison.predicted
    rate = target.estimate_name

    def figures(prefix: str, period: Period | None) -> dict[str, Array]:
        if period is None:
            return {}
        own = {"rows": whole_counts(period.rows), "share": period.share, rate: period.rate}
        return {prefix + name: values for name, values in own.items()}

    is_compared = (comparison.scored_rows > 0) & (comparison.then.rows > 0)
    return {
        "leaf": pd.arrays.IntegerArray(leaf, leaf == 0),
        "name": [comparison.names.get(number) for number in leaf.tolist()],
        "prediction": (target.as_labels(predicted)),
        **figures("", comparison.now),
        "scored_rows": whole_counts(comparison.scored_rows),
        **figures("train_", comparison.then),
        **figures("holdout_", comparison.holdout),
        "differs": pd.arrays.BooleanArray(comparison.differs, ~is_compared),
        "psi": np.where(leaf > 0, comparison.psi_parts, np.nan),
    }


def _head_lines(comparison: Comparison) -> Iterator[str]:
    rows, leaves = text.plural(comparison.now.rows[0], "row"), text.leaves(comparison.root.leaves)
    yield f"{comparison.source}: {rows}, sent down the unchanged tree of {leaves}"
    yield ""
    yield from evaluation.scores_grid(comparison).lines()
    yield ""
    yield f"{evaluation.psi_headline(comparison)} ({evaluation.PSI_SCALE})."
    if ((comparison.then.rows == 0) != (comparison.now.rows == 0)).any():
        yield evaluation.EMPTY_LEAF
    yield from filter(None, [evaluation.leaves_verdict(comparison)])
    yield evaluation.columns_verdict(comparison)


def _lines(comparison: Comparison) -> Iterator[str]:
    yield from _head_lines(comparison)
    yield ""
    yield from _node_lines(comparison)
    columns = [
        one for one in evaluation.ranked_columns(comparison) if one.has_changed or one.missing
    ]
    if columns:
        yield ""
        header = ["column", "missing then", "missing now", "new categories (rows)"]
        rows = [
            [
                one.name,
                "some" if one.had_missing else "none",
                evaluation.missing_now(comparison, one),
                evaluation.new_categories(one, MOST_CATEGORIES),
            ]
            for one in columns
        ]
        yield from Grid(header, rows, labels=len(header)).lines()
    if any(one.new_categories for one in columns):
        yield "At a split, a new category goes where a missing value does."


def _node_lines(comparison: Comparison) -> list[str]:
    nodes, names = range(comparison.root.size), comparison.names
    columns = evaluation.node_cells(comparison, nodes)
    labels = ["".join(evaluation.node_label(comparison, node, LABEL_WIDTH)) for node in nodes]
    leaves = [f"{n} {names.get(n, '')}".strip() if n else "" for n in comparison.leaf.tolist()]
    rows = zip(labels, leaves, *(column.cells for column in columns), strict=True)
    periods = ["node", "leaf", *(column.period for column in columns)]
    return Grid(["", "", *(column.figure for column in columns)], [periods, *rows], 2).lines()
