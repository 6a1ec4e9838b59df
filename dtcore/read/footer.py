"""Telling the rows of data from empty rows, repeated headers, totals and remarks."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read.header import Header, is_value, is_word
from dtcore.read.numbers import DECIMALS, Shapes, is_number, number, numbers
from dtcore.read.raw import Cells

TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?\b.*|(?:sum|summe|gesamt|合计|总计):?")
SUBTOTAL = re.compile(r"(?i)\b(?:sub-?)?totals?\b|summe\b|ergebnis\b|小计|合计|汇总")
"""It may stand anywhere in a label, as in North Total."""
_AVERAGE = re.compile(r"(?i)(?:average|avg|mean|mittelwert|平均值?)[.:]?")
_OTHER_SUMMARY = re.compile(
    r"(?i)(?:median|(?:min|max)(?:imum)?|count|st(?:d|\.)? ?dev|std|sd)[.:]?"
)
MOST_FOOTER_ROWS = 8


def is_blank(cells: Cells) -> Array:
    if cells.dtype.kind in "iufM":
        return cells.isna().to_numpy()
    return _is_word(cells, "")


def _is_word(cells: Cells, word: str) -> Array:
    """Which cells are this word, but for surrounding spaces. A missing cell is blank."""
    return (cells.astype("str").fillna("").str.strip() == word).to_numpy()


def trimmed(
    frame: pd.DataFrame,
    header: Header,
    records: Callable[[], Collection[int]] | None,
    counted: Collection[Any],
) -> tuple[list[str], pd.DataFrame, list[str]]:
    """The header, the data without empty rows and nameless empty columns, and notes on the rest.

    The frame's columns are numbered from 0, and its index is kept. `records` is for when no row may
    be lost: it gives the rows to keep even if they are empty. The `counted` columns are kept too,
    since names will be given by position.
    """
    names = header.row.cells if header.row else []
    name: dict[Any, str] = dict(enumerate(names))
    nameless = (index for index in frame.columns if not (name.get(index) or index in counted))
    if empty := [index for index in nameless if is_blank(frame[index]).all()]:
        frame = frame.drop(columns=empty)
    # Columns of numbers are the quickest to rule rows out, so they go first.
    kinds = {index: dtype.kind for index, dtype in frame.dtypes.items()}
    columns = sorted(frame.columns, key=lambda index: kinds[index] not in "iuf")

    def rows_where(words: Mapping[Any, str]) -> Array:
        rows = np.arange(len(frame))
        for index in columns:
            cells, word = frame[index].iloc[rows], words.get(index, "")
            if word and cells.dtype.kind in "iufM":
                return rows[:0]
            rows = rows[_is_word(cells, word) if word else is_blank(cells)]
            if not len(rows):
                break
        return rows

    notes, dropped = [*header.notes], rows_where({})
    if len(dropped) and records:
        dropped = np.setdiff1d(dropped, list(records())).astype(int)
    if names and len(repeats := rows_where(name)):
        notes.append(f"Skipped {text.plural(len(repeats), 'repeat')} of the header.")
        dropped = np.concatenate((dropped, repeats))
    if len(dropped):
        frame = frame.drop(index=frame.index[dropped])
    if subtotals := _subtotal_rows(frame):
        start = next(cell for cell in _texts(frame, subtotals[0]) if SUBTOTAL.search(cell))
        skipped = text.plural(len(subtotals), "subtotal")
        notes.append(f"Skipped {skipped} among the rows, from '{start[:40]}'.")
        frame = frame.drop(index=frame.index[subtotals])
    if footer := _footer_rows(frame, keep_rows=records is not None):
        start = next(cell for cell in _texts(frame, -footer) if cell)
        notes.append(f"Skipped {text.plural(footer, 'line')} below the table, from '{start[:40]}'.")
        frame = frame.iloc[:-footer]
    return [name.get(index, "") for index in frame.columns], frame, notes


def _texts(frame: pd.DataFrame, row: int) -> list[str]:
    cells = frame.iloc[row].tolist()
    return ["" if pd.isna(cell) else str(cell).strip().removesuffix(".0") for cell in cells]


def _subtotal_rows(frame: pd.DataFrame) -> list[int]:
    """The rows that each add up those since the last one like them.

    The last group has one too, so only a column with such a label near its end is searched.
    """
    labelled = {}
    for column, dtype in frame.dtypes.items():
        ends = frame[column].iloc[-MOST_FOOTER_ROWS:] if dtype.kind == "O" else ()
        if any(SUBTOTAL.search(str(cell)) for cell in ends):
            labels = frame[column].astype("str")
            labelled[column] = labels.str.contains(SUBTOTAL, na=False).to_numpy(bool)
    is_data, subtotals = ~np.logical_or.reduce([*labelled.values()]), list[int]()
    for is_labelled in labelled.values():
        fitting, start = [], 0
        for row in np.flatnonzero(is_labelled).tolist():
            group, cells = frame.iloc[start:row][is_data[start:row]], _texts(frame, row)
            figures = [(group.iloc[:, at], c) for at, c in enumerate(cells) if is_number(c)]
            if not (len(group) and figures and _is_summary("Total", figures, False)):
                break
            fitting.append(row)
            start = row + 1
        # One may fit by chance. Those that are left over can only be the totals at the foot.
        if len(fitting) > 1 and not is_labelled[start:-MOST_FOOTER_ROWS].any():
            subtotals += fitting
    return sorted(set(subtotals))


def _footer_rows(frame: pd.DataFrame, keep_rows: bool) -> int:
    """How many of the last rows summarise those above, or are remarks after an empty row."""
    footer, among_others, first = 0, False, _texts(frame, 0) if len(frame) else []
    for back in range(1, min(MOST_FOOTER_ROWS, len(frame) - 2) + 1):
        row, above = _texts(frame, -back), frame.iloc[:-back]
        filled = [index for index, cell in enumerate(row) if cell]
        if filled == [0] and row[0] == "```":  # it was copied from a block of Markdown
            footer = back
            continue
        if len(filled) == 1 < len(row) and is_word(row[filled[0]]):
            could_be_a_row = keep_rows and not is_value(first[filled[0]])
            if frame.index[-back] > frame.index[-back - 1] + 1 and not could_be_a_row:
                footer = back
            continue
        labels = [index for index in filled if is_word(row[index])]
        label = row[labels[0]] if labels else ""
        is_labelled = any(name.fullmatch(label) for name in (TOTAL, _AVERAGE, _OTHER_SUMMARY))
        most_words = 2 if is_labelled else 1
        if labels and (len(labels) > most_words or (above.iloc[:, labels[0]] == label).any()):
            break
        if is_labelled:  # Subtotals are no part of the total.
            above = above[~above.iloc[:, labels[0]].astype("str").str.contains("total", case=False)]
        with_numbers = [index for index in filled if is_number(row[index])]
        if not 0 < len(with_numbers) < len(row):
            break
        figures = ((above.iloc[:, index], row[index]) for index in with_numbers)
        if not is_labelled:
            adds_up = len(with_numbers) > 1 and len(above) > 3 and all(starmap(_adds_up, figures))
            return back if adds_up else footer
        # A row that does not fit may still belong to the summaries that begin above it.
        footer = back if _is_summary(label, [*figures], among_others) else footer
        if footer != back or _OTHER_SUMMARY.fullmatch(label):
            among_others = True
    return footer


def _is_summary(label: str, figures: list[tuple[Cells, str]], among_others: bool) -> bool:
    """Whether the figures are what the label says. Max alone is as likely to be somebody's name."""
    if TOTAL.fullmatch(label):
        return any(starmap(_adds_up, figures)) or all(_fits(*one, [np.sum]) for one in figures)
    if _AVERAGE.fullmatch(label):
        fitting = sum(
            len(cells) > 3 and _fits(cells, cell, [np.mean, _whole_mean]) for cells, cell in figures
        )
        return 2 * fitting > len(figures)
    return among_others and all(_fits(*one, [np.median, np.min, np.max, len]) for one in figures)


def _whole_mean(values: Array) -> float:
    return float(np.floor(values.mean() + 0.5))


def _adds_up(cells: Cells, figure: str) -> bool:
    """Whether a figure is the cells' sum, and not by chance: it exceeds each of several terms."""
    if all(
        not np.nanmax(_values(cells.iloc[:50], decimal), initial=0) < number(figure, decimal)
        for decimal in DECIMALS
    ):
        return False
    return _fits(cells, figure, [lambda values: values.sum() if len(values) > 2 else np.nan])


def _fits(cells: Cells, figure: str, statistics: Iterable[Callable[[Array], Any]]) -> bool:
    """Whether the figure is one of these statistics of the cells, as far as its digits go."""
    digits = re.search(r"[.,](\d+)\D*$", figure)
    percent_places = 2 if "%" in figure else 0
    rounding = 0.5001 / 10 ** (len(digits[1]) + percent_places) if digits else 0
    for decimal in DECIMALS:
        values = _values(cells, decimal)
        if len(values := values[np.isfinite(values)]):
            results = [statistic(values) for statistic in statistics]
            if np.isclose(results, number(figure, decimal), 1e-3, rounding).any():
                return True
    return False


def _values(cells: Cells, decimal: str) -> Array:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    return numbers(Shapes([str(cell).strip() for cell in cells.tolist()]), decimal)
