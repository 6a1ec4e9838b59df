"""Telling a table's data from the rows and columns that only look like it.

People add totals and remarks to a sheet, and programs add empty rows and repeat the header.
Dropping a real row is worse than keeping a false one, so a label such as Total is never enough:
the row's figures must also be what the label says of the rows above.

The frames here hold the rows below the header. Rows and columns keep their numbers as labels when
others are dropped, so a gap in the index shows where an empty row was.
"""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.arrays import Array
from dtcore.read.header import Header, excerpt, is_value, is_word
from dtcore.read.numbers import DECIMAL_MARKS, Shapes, is_number, parse_number, parse_numbers
from dtcore.read.raw import Cells

TOTAL_LABEL = re.compile(r"(?i)(?:grand |sub-?)?totals?\b.*|(?:sum|summe|gesamt|合计|总计):?")
"""The whole label of a total."""
SUBTOTAL_WORD = re.compile(r"(?i)\b(?:sub-?)?totals?\b|summe\b|ergebnis\b|小计|合计|汇总")
"""A word that may stand anywhere in the label of a subtotal, as in North Total."""
_AVERAGE = re.compile(r"(?i)(?:average|avg|mean|mittelwert|平均值?)[.:]?")
_OTHER_SUMMARY = re.compile(
    r"(?i)(?:median|(?:min|max)(?:imum)?|count|st(?:d|\.)? ?dev|std|sd)[.:]?"
)
_MOST_FOOTER_ROWS = 8


def without_empty_columns(
    frame: pd.DataFrame, header: Header, to_be_named: Collection[int]
) -> pd.DataFrame:
    """Drop the empty columns that have no name, unless they are `to_be_named` by `--names`."""
    named: set[Any] = {*header.names, *to_be_named}
    empty = [
        column for column in frame.columns if column not in named and is_blank(frame[column]).all()
    ]
    return frame.drop(columns=empty) if empty else frame


def rows_of_data(
    frame: pd.DataFrame,
    header: Header,
    to_predict: bool,
    written_rows: Callable[[], list[int]] | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """Drop empty rows, repeats of the header, subtotals and the footer. Return notes on them too.

    Each row that is `to_predict` needs its answer, so whatever could be a row is then kept. That
    includes the `written_rows`, which the file has as rows even if all of their cells are blank.
    """
    notes = []

    empty = _rows_equal_to({}, frame)
    if len(empty) and to_predict and written_rows:
        empty = empty.difference(written_rows())
    if len(empty):
        frame = frame.drop(index=empty)

    if header.row:
        repeats = _rows_equal_to(header.names, frame)
        if len(repeats):
            notes.append(f"Skipped {text.plural(len(repeats), 'repeat')} of the header.")
            frame = frame.drop(index=repeats)

    subtotals = _find_subtotals(frame)
    if subtotals:
        label = excerpt(
            [cell for cell in _texts(frame, subtotals[0]) if SUBTOTAL_WORD.search(cell)]
        )
        skipped = text.plural(len(subtotals), "subtotal")
        notes.append(f"Skipped {skipped} among the rows, from '{label}'.")
        frame = frame.drop(index=frame.index[subtotals])

    footer_rows = _count_footer(frame, to_predict)
    if footer_rows:
        start = excerpt(_texts(frame, -footer_rows))
        notes.append(f"Skipped {text.plural(footer_rows, 'line')} below the table, from '{start}'.")
        frame = frame.iloc[:-footer_rows]
    return frame, notes


def is_blank(cells: Cells) -> Array:
    """Which cells are missing, or hold nothing but spaces."""
    return _are_equal(cells, "")


def _are_equal(cells: Cells, word: str) -> Array:
    """Which cells are this word, but for surrounding spaces. A missing cell is the empty word."""
    if cells.dtype.kind not in "iufM":
        return (cells.astype("str").fillna("").str.strip() == word).to_numpy()
    return np.zeros(len(cells), bool) if word else cells.isna().to_numpy()


def _rows_equal_to(words: Mapping[Any, str], frame: pd.DataFrame) -> "pd.Index[Any]":
    """The labels of the rows that have these words, by column, and are otherwise blank."""
    # Columns of numbers are the quickest to rule rows out, so they go first.
    is_text = {column: dtype.kind not in "iuf" for column, dtype in frame.dtypes.items()}
    rows = np.arange(len(frame))
    for column in sorted(frame.columns, key=lambda column: is_text[column]):
        rows = rows[_are_equal(frame[column].iloc[rows], words.get(column, ""))]
        if not len(rows):
            break
    return frame.index[rows]


def _texts(frame: pd.DataFrame, position: int) -> list[str]:
    """One row's cells as text."""
    cells = frame.iloc[position].tolist()
    return ["" if pd.isna(cell) else str(cell).strip().removesuffix(".0") for cell in cells]


# Subtotals


def _find_subtotals(frame: pd.DataFrame) -> list[int]:
    """The positions of the labelled rows that each add up the rows since the last one like them.

    Subtotals at several levels, such as town and region, have their labels in different columns.
    """
    levels = [
        frame[column].astype("str").str.contains(SUBTOTAL_WORD, na=False).to_numpy(bool)
        for column, dtype in frame.dtypes.items()
        if dtype.kind == "O" and _ends_with_subtotal(frame[column])
    ]
    if not levels:
        return []
    is_data = ~np.logical_or.reduce(levels)
    subtotals: set[int] = set()
    for is_labelled in levels:
        subtotals.update(_subtotals_of_level(frame, is_labelled, is_data))
    return sorted(subtotals)


def _ends_with_subtotal(cells: Cells) -> bool:
    """The last group has a subtotal too, which spares searching the whole of other columns."""
    return any(SUBTOTAL_WORD.search(str(cell)) for cell in cells.iloc[-_MOST_FOOTER_ROWS:])


def _subtotals_of_level(frame: pd.DataFrame, is_labelled: Array, is_data: Array) -> list[int]:
    """The subtotals among the rows that one column labels so. Both masks are of all rows."""
    subtotals = []
    group_start = 0
    for position in np.flatnonzero(is_labelled).tolist():
        group = frame.iloc[group_start:position][is_data[group_start:position]]
        figures = _figures(_texts(frame, position), group)
        if not (len(group) and figures and _are_totals(figures)):
            break
        subtotals.append(position)
        group_start = position + 1
    # One may fit by chance. Labelled rows that are left over can only be the totals at the foot.
    if len(subtotals) < 2 or is_labelled[group_start:-_MOST_FOOTER_ROWS].any():
        return []
    return subtotals


# The footer


def _count_footer(frame: pd.DataFrame, to_predict: bool) -> int:
    """How many of the last rows summarise those above, or are remarks.

    Rows are examined from the bottom up, until one is plainly data. The footer begins at the
    highest row that is proved to belong to it, and so takes in the doubtful rows below that.
    """
    footer_rows = 0
    is_among_summaries = False
    for from_end in range(1, min(_MOST_FOOTER_ROWS, len(frame) - 2) + 1):
        row, above = _texts(frame, -from_end), frame.iloc[:-from_end]
        if _is_code_fence(row):
            footer_rows = from_end
        elif _is_lone_word(row):
            if _is_remark(frame, -from_end, to_predict):
                footer_rows = from_end
        elif not _could_be_summary(row, above):
            break
        elif label := _summary_label(row):
            is_proved = _is_as_labelled(row, label, above, is_among_summaries)
            if is_proved:
                footer_rows = from_end
            # A row that does not fit may still belong to the summaries that begin above it.
            if not is_proved or _OTHER_SUMMARY.fullmatch(label):
                is_among_summaries = True
        else:
            if _is_unlabelled_total(row, above):
                footer_rows = from_end
            break
    return footer_rows


def _is_code_fence(row: list[str]) -> bool:
    """Whether the row closes the block of Markdown that the table was copied from."""
    return row[:1] == ["```"] and not any(row[1:])


def _is_lone_word(row: list[str]) -> bool:
    """Whether a row of several cells has text in one, and nothing in the others."""
    filled = [cell for cell in row if cell]
    return len(row) > 1 and len(filled) == 1 and is_word(filled[0])


def _is_remark(frame: pd.DataFrame, position: int, to_predict: bool) -> bool:
    """Whether a lone word is a remark, as it is after an empty row.

    Among rows `to_predict` it must also stand in a column of values, where no row could have it.
    """
    follows_empty_row = frame.index[position] > frame.index[position - 1] + 1
    if not (follows_empty_row and to_predict):
        return bool(follows_empty_row)
    column = next(column for column, cell in enumerate(_texts(frame, position)) if cell)
    return is_value(_texts(frame, 0)[column])


def _could_be_summary(row: list[str], above: pd.DataFrame) -> bool:
    """Whether a row has numbers and little else, under a label that no row above has."""
    words = [cell for cell in row if is_word(cell)]
    most_words = 2 if _summary_label(row) else 1
    if len(words) > most_words:
        return False
    if words and (above.iloc[:, row.index(words[0])] == words[0]).any():
        return False
    return 0 < sum(map(is_number, row)) < len(row)


def _summary_label(row: list[str]) -> str | None:
    """The row's first word, if that is a label such as Total or Mean."""
    first_word = next((cell for cell in row if is_word(cell)), "")
    is_label = any(label.fullmatch(first_word) for label in (TOTAL_LABEL, _AVERAGE, _OTHER_SUMMARY))
    return first_word if is_label else None


def _is_as_labelled(
    row: list[str], label: str, above: pd.DataFrame, is_among_summaries: bool
) -> bool:
    """Whether a row's figures are what its label says of the rows above, without their totals."""
    is_total = above.iloc[:, row.index(label)].astype("str").str.contains("total", case=False)
    figures = _figures(row, above[~is_total])
    if TOTAL_LABEL.fullmatch(label):
        return _are_totals(figures)
    if _AVERAGE.fullmatch(label):
        return sum(figure.is_mean() for figure in figures) > len(figures) / 2
    # By itself, Max is as likely to be somebody's name.
    return is_among_summaries and all(
        figure.is_any_of(np.median, np.min, np.max, len) for figure in figures
    )


def _is_unlabelled_total(row: list[str], above: pd.DataFrame) -> bool:
    """With no label to go by, there must be several figures, and each must surely be a sum."""
    figures = _figures(row, above)
    return len(figures) > 1 and len(above) > 3 and all(figure.is_sure_sum() for figure in figures)


# Checking a row's figures against the rows above


class _StatedFigure(NamedTuple):
    """A number in a row that may be a summary, and the cells that it would summarise."""

    cell: str
    above: Cells

    def is_sure_sum(self) -> bool:
        """Whether it is the cells' sum, and not by chance: it exceeds each of several terms."""
        first_terms = self.above.iloc[:50]  # which spare reading a long column for most rows
        exceeds_terms = any(
            parse_number(self.cell, decimal) > np.nanmax(_values(first_terms, decimal), initial=0)
            for decimal in DECIMAL_MARKS
        )
        return exceeds_terms and self.is_any_of(_sum_of_several)

    def is_mean(self) -> bool:
        return len(self.above) > 3 and self.is_any_of(np.mean, _rounded_mean)

    def is_any_of(self, *statistics: Callable[[Array], Any]) -> bool:
        """Whether it is one of these statistics of the cells, under either decimal mark."""
        for decimal in DECIMAL_MARKS:
            values = _values(self.above, decimal)
            values = values[np.isfinite(values)]
            if not len(values):
                continue
            results = [statistic(values) for statistic in statistics]
            stated = parse_number(self.cell, decimal)
            if np.isclose(results, stated, rtol=1e-3, atol=self._rounding).any():
                return True
        return False

    @property
    def _rounding(self) -> float:
        """Half of its last decimal place, or 0 for a whole number."""
        fraction = re.search(r"[.,](\d+)\D*$", self.cell)
        if not fraction:
            return 0
        places = len(fraction[1]) + (2 if "%" in self.cell else 0)
        return float(0.5001 / 10**places)


def _figures(row: list[str], above: pd.DataFrame) -> list[_StatedFigure]:
    return [
        _StatedFigure(cell, above.iloc[:, column])
        for column, cell in enumerate(row)
        if is_number(cell)
    ]


def _are_totals(figures: list[_StatedFigure]) -> bool:
    """One sure sum will do, since a row of totals may also hold rates or averages."""
    if any(figure.is_sure_sum() for figure in figures):
        return True
    return all(figure.is_any_of(np.sum) for figure in figures)


def _sum_of_several(values: Array) -> float:
    return float(values.sum()) if len(values) > 2 else np.nan


def _rounded_mean(values: Array) -> float:
    return float(np.floor(values.mean() + 0.5))


def _values(cells: Cells, decimal: str) -> Array:
    """The cells as numbers, with NaN for any that is none."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    return parse_numbers(Shapes([str(cell).strip() for cell in cells.tolist()]), decimal)
