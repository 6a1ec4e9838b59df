"""The table of segments as a DataFrame, and any DataFrame as CSV that is safe in a spreadsheet."""

import csv
import io
import re
from typing import Any, TextIO

import numpy as np
import pandas as pd

from dtcore.analysis import SegmentFigures, SegmentTable
from dtcore.arrays import Array
from dtcore.explain import ROOT_NAME
from dtcore.read import Cells, is_number
from dtcore.tree import Node, Schema, rule_in_words, rules_of_leaves

_FORMULA = re.compile(r"\s*(?:[=＝].|[-+@＋－＠].*\w)", re.DOTALL)
"""The start of a cell that a spreadsheet would run."""
_MAY_BE_FORMULA = re.compile(r"\0(?:[\s=＝@＋－＠]|[-+](?![0-9]+(?:\.[0-9]+)?\0))")
"""A looser test of a whole column at once, whose cells are joined by NUL characters.

It passes over signed numbers, which are therefore written 4 times as fast.
"""


def segments_frame(table: SegmentTable) -> pd.DataFrame:
    """A row for each leaf, the highest rate first."""
    target = table.schema.target
    numbers = range(1, len(table) + 1)
    columns: dict[str, Any] = {
        "leaf": numbers,
        "name": [table.names.get(number, "") for number in numbers],
        "rule": leaf_rules(table.schema, table.root),
        "prediction": target.as_labels(table.predicted),
    }
    if table.training.classes is not None:
        columns["class"] = target.as_labels(table.training.classes)
    columns |= _figure_columns(table.training)
    if table.holdout is not None:
        for name, figures in _figure_columns(table.holdout).items():
            columns[f"holdout_{name}"] = figures
        columns["holdout_differs"] = table.holdout_differs
    return pd.DataFrame(columns).take(table.order).reset_index(drop=True)


def _figure_columns(part: SegmentFigures) -> dict[str, Array]:
    columns = {"rows": whole_counts(part.rows), "share": part.share}
    low, high = part.interval
    if part.classes is not None:
        columns.update(
            events=whole_counts(part.events), rate=part.rate, rate_low=low, rate_high=high
        )
    else:
        unknown = np.full(len(part.rows), np.nan)
        median = unknown if part.median is None else part.median
        columns.update(mean=part.rate, mean_low=low, mean_high=high, median=median)
        if part.schema.statistic == "median":  # an imported tree may hold medians in place of means
            columns.update(mean=unknown, median=part.rate)
    columns.update(
        lift=part.lift, cumulative_share=part.cumulative_share, cumulative_capture=part.capture
    )
    return columns


def leaf_rules(schema: Schema, root: Node) -> list[str]:
    """Each leaf's rule, in the order of the leaves' numbers."""
    return [rule_in_words(schema, rule) or ROOT_NAME for _, _, rule in rules_of_leaves(root)]


def whole_counts(counts: Array) -> Array:
    """Counts as integers, unless rows are weighted or shared out so that some are fractions."""
    whole = np.rint(counts)
    are_whole = np.allclose(counts, whole, rtol=1e-12, atol=0) and whole.max() < 2**53
    return whole.astype(np.int64) if are_whole else counts


def csv_of(frame: pd.DataFrame) -> str:
    """The text that `write_csv` writes."""
    stream = io.StringIO(newline="")
    write_csv(frame, stream)
    return stream.getvalue()


def write_csv(frame: pd.DataFrame, stream: TextIO) -> None:
    """Write a table, with an apostrophe before any cell that a spreadsheet would run."""
    columns = []
    line_end = "\n"
    for _, cells in frame.items():
        texts, holds_return = _cell_texts(cells)
        columns.append(texts)
        if holds_return:  # the writer quotes a cell with \r only if \r is part of the line ending
            line_end = "\r\n"
    writer = csv.writer(stream, lineterminator=line_end)
    writer.writerow(map(_escaped_formula, frame.columns))
    writer.writerows(zip(*columns, strict=True))


def _cell_texts(cells: Cells) -> tuple[Array, bool]:
    """Each cell's text with formulas escaped, and whether any cell holds a carriage return."""
    if cells.dtype == object:  # or else 1, 1.0 and True would count as equal
        cells = cells.map(str, na_action="ignore")
    codes, distinct = pd.factorize(cells)
    texts = distinct.to_series().astype("str").to_numpy(object).tolist()

    joined = "\0".join(["", *texts, ""])
    some_cell_holds_nul = joined.count("\0") > len(texts) + 1
    if some_cell_holds_nul or _MAY_BE_FORMULA.search(joined):
        texts = [_escaped_formula(cell) for cell in texts]
    texts.append("")  # a missing cell's code is −1
    return np.array(texts, object).take(codes), "\r" in joined


def _escaped_formula(cell: object) -> object:
    """A cell with an apostrophe before a formula. Numbers and labels such as `-` need none."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if is_formula else cell
