"""Telling a table's data from the rows and columns that only look like it.

People add totals and remarks to a sheet, and programs add empty rows and repeat the header.
Dropping a real row is worse than keeping a false one, so a label such as Total is never enough:
the row's figures must also be what the label says of the rows above.

The frames here hold the rows below the header. Rows and columns keep their numbers in the index
when others are dropped, so a gap there shows where an empty row was. "Word" and "value" have the
senses of `header.py`: a value is a number or a date, and a word is any other text.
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

    If the rows are `to_predict`, each needs a prediction, so whatever could be a row is kept. That
    includes the blank rows that the file spells out, such as `,,`, which `written_rows` lists.
    """
    notes = []

    empty = _rows_equal_to({}, frame)  # with no words given, every cell must be blank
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
            [cell for cell in _row_as_text(frame, subtotals[0]) if SUBTOTAL_WORD.search(cell)]
        )
        skipped = text.plural(len(subtotals), "subtotal")
        notes.append(f"Skipped {skipped} among the rows, from '{label}'.")
        frame = frame.drop(index=frame.index[subtotals])

    footer_rows = _count_footer(frame, to_predict)
    if footer_rows:
        start = excerpt(_row_as_text(frame, -footer_rows))
        notes.append(f"Skipped {text.plural(footer_rows, 'line')} below the table, from '{start}'.")
        frame = frame.iloc[:-footer_rows]
    return frame, notes


def is_blank(cells: Cells) -> Array:
    """Which cells are missing, or hold nothing but spaces."""
    return _cells_equal_to(cells, "")


def _cells_equal_to(cells: Cells, word: str) -> Array:
    """Which cells equal a word, ignoring surrounding spaces. A missing cell equals a blank."""
    if cells.dtype.kind not in "iufM":
        return (cells.astype("str").fillna("").str.strip() == word).to_numpy()
    return np.zeros(len(cells), bool) if word else cells.isna().to_numpy()


def _rows_equal_to(words: Mapping[Any, str], frame: pd.DataFrame) -> "pd.Index[Any]":
    """The index of the rows that have `words[column]` in those columns, and are otherwise blank."""
    # Columns of numbers are the quickest to rule rows out, so they go first.
    is_text = {column: dtype.kind not in "iuf" for column, dtype in frame.dtypes.items()}
    rows = np.arange(len(frame))
    for column in sorted(frame.columns, key=lambda column: is_text[column]):
        rows = rows[_cells_equal_to(frame[column].iloc[rows], words.get(column, ""))]
        if not len(rows):
            break
    return frame.index[rows]


def _row_as_text(frame: pd.DataFrame, position: int) -> list[str]:
    """One row's cells as text."""
    cells = frame.iloc[position].tolist()
    return ["" if pd.isna(cell) else str(cell).strip().removesuffix(".0") for cell in cells]


# Subtotals


def _find_subtotals(frame: pd.DataFrame) -> list[int]:
    """The positions of the subtotals: labelled rows that add up the rows since the previous one.

    Subtotals at several levels, such as town and region, have their labels in different columns.
    """
    levels = [
        frame[column].astype("str").str.contains(SUBTOTAL_WORD, na=False).to_numpy(bool)
        for column, dtype in frame.dtypes.items()
        if dtype.kind == "O" and _has_subtotal_near_end(frame[column])
    ]
    if not levels:
        return []
    is_data = ~np.logical_or.reduce(levels)
    subtotals: set[int] = set()
    for is_labelled in levels:
        subtotals.update(_subtotals_of_level(frame, is_labelled, is_data))
    return sorted(subtotals)


def _has_subtotal_near_end(cells: Cells) -> bool:
    """A quick test for a column that labels subtotals, since the last group must have one too."""
    return any(SUBTOTAL_WORD.search(str(cell)) for cell in cells.iloc[-_MOST_FOOTER_ROWS:])


def _subtotals_of_level(frame: pd.DataFrame, is_labelled: Array, is_data: Array) -> list[int]:
    """The positions of the subtotals that one column labels. Both masks cover all rows."""
    subtotals = []
    group_start = 0
    for position in np.flatnonzero(is_labelled).tolist():
        group = frame.iloc[group_start:position][is_data[group_start:position]]
        figures = _stated_figures(_row_as_text(frame, position), group)
        if not (len(group) and figures and _are_totals(figures)):
            break
        subtotals.append(position)
        group_start = position + 1
    # A single subtotal may fit by chance. Labelled rows that did not fit must be in the footer.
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
        row, above = _row_as_text(frame, -from_end), frame.iloc[:-from_end]
        if _is_code_fence(row):
            footer_rows = from_end
        elif _is_lone_word(row):
            if _is_remark(frame, -from_end, to_predict):
                footer_rows = from_end
        elif not _could_be_summary(row, above):
            break
        elif label := _summary_label(row):
            is_proved = _fits_its_label(row, label, above, is_among_summaries)
            if is_proved:
                footer_rows = from_end
            # A label such as Max counts only if another labelled row lies below it.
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
    """Whether the lone word in a row is a remark, which it is if it follows an empty row.

    In rows `to_predict` it must also be in a column of values, where no real row would have a word.
    """
    follows_empty_row = frame.index[position] > frame.index[position - 1] + 1
    if not follows_empty_row:
        return False
    if not to_predict:
        return True
    column = next(column for column, cell in enumerate(_row_as_text(frame, position)) if cell)
    return is_value(_row_as_text(frame, 0)[column])


def _could_be_summary(row: list[str], above: pd.DataFrame) -> bool:
    """Whether a row has numbers and little else, and its label, if any, is new in its column."""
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


def _fits_its_label(
    row: list[str], label: str, above: pd.DataFrame, is_among_summaries: bool
) -> bool:
    """Whether a row's figures are the total, mean or the like of the data above, as labelled."""
    is_total = above.iloc[:, row.index(label)].astype("str").str.contains("total", case=False)
    figures = _stated_figures(row, above[~is_total])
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
    figures = _stated_figures(row, above)
    return len(figures) > 1 and len(above) > 3 and all(figure.is_sure_sum() for figure in figures)


# Checking a row's figures against the rows above


class _StatedFigure(NamedTuple):
    """A number in a row that may be a summary, and the cells that it would summarise."""

    cell: str
    above: Cells

    def is_sure_sum(self) -> bool:
        """Whether the figure is the sum of three or more cells, and larger than the first ones."""
        first_terms = self.above.iloc[:50]  # a quick test, which rules out most rows
        exceeds_terms = any(
            parse_number(self.cell, decimal)
            > np.nanmax(_as_numbers(first_terms, decimal), initial=0)
            for decimal in DECIMAL_MARKS
        )
        return exceeds_terms and self.is_any_of(_sum_of_several)

    def is_mean(self) -> bool:
        return len(self.above) > 3 and self.is_any_of(np.mean, _rounded_mean)

    def is_any_of(self, *statistics: Callable[[Array], Any]) -> bool:
        """Whether the figure equals any of these statistics of the cells, under either mark."""
        for decimal in DECIMAL_MARKS:
            values = _as_numbers(self.above, decimal)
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
        """Half a unit of the figure's last decimal place, or 0 for a whole number."""
        fraction = re.search(r"[.,](\d+)\D*$", self.cell)
        if not fraction:
            return 0
        places = len(fraction[1]) + (2 if "%" in self.cell else 0)
        return float(0.5001 / 10**places)  # a little more, to allow for floats


def _stated_figures(row: list[str], above: pd.DataFrame) -> list[_StatedFigure]:
    return [
        _StatedFigure(cell, above.iloc[:, column])
        for column, cell in enumerate(row)
        if is_number(cell)
    ]


def _are_totals(figures: list[_StatedFigure]) -> bool:
    """Whether a row's figures are totals. One sure sum will do, since the others may be rates."""
    if any(figure.is_sure_sum() for figure in figures):
        return True
    return all(figure.is_any_of(np.sum) for figure in figures)


def _sum_of_several(values: Array) -> float:
    return float(values.sum()) if len(values) > 2 else np.nan


def _rounded_mean(values: Array) -> float:
    return float(np.floor(values.mean() + 0.5))


def _as_numbers(cells: Cells, decimal: str) -> Array:
    """The cells as numbers, with NaN for a cell that is not a number."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    return parse_numbers(Shapes([str(cell).strip() for cell in cells.tolist()]), decimal)
