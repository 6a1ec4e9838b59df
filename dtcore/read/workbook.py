"""Workbooks of Excel and its like, which calamine opens.

A sheet is a grid of typed cells. Its header and footer are found as a text table's are. What is
particular to sheets is choosing one, cells that are merged, and stray cells outside the table.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from dtcore import text
from dtcore.arrays import Array
from dtcore.errors import DtreeError, unknown
from dtcore.options import Options
from dtcore.read.footer import is_blank, rows_of_data, without_empty_columns
from dtcore.read.header import SAMPLE_ROWS, Header, Row, find_header, rows_needed
from dtcore.read.raw import Cells, Raw, check_size

ZIP_START = b"PK\x03\x04"
_XLS_START = b"\xd0\xcf\x11\xe0"
_MOST_STRAYS = 10
_WIDE_GAP = 50
"""A few cells are strays if they lie more than this many rows or columns beyond the others."""

_SheetCells = list[list[Any]]
"""A sheet's rows from the first, all of one length. An empty cell is the empty string."""


def is_workbook(data: bytes) -> bool:
    """Whether the data begins as a workbook does. So does any zip."""
    return data.startswith((ZIP_START, _XLS_START))


def read_workbook(data: bytes, options: Options, to_predict: bool) -> Raw:
    try:
        data, far_strays = _without_far_cells(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, grid = _chosen_sheet(book, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise DtreeError(
            f"It cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    grid, near_strays = _without_strays(grid)

    first_rows = [
        Row(line, [_as_text(cell).strip() for cell in cells])
        for line, cells in enumerate(grid[: rows_needed(options)], 1)
    ]
    header = find_header(first_rows, options)
    _fill_merged_cells(grid, sheet, header)
    columns = zip(*grid[header.first_data :], strict=True)
    frame = pd.DataFrame({index: _typed_column(cells) for index, cells in enumerate(columns)})
    frame = without_empty_columns(frame, header, _columns_for_names(frame, header, options.names))
    frame, skipped_notes = rows_of_data(frame, header, to_predict)

    notes = [*header.notes, *skipped_notes]
    if strays := far_strays + near_strays:
        notes.append(f"Skipped {text.plural(strays, 'stray cell')} outside the table.")
    if len(book.sheet_names) > 1 and not options.sheet:
        others = text.listed([name for name in book.sheet_names if name != sheet.name], 5)
        notes.append(f"Read the sheet {sheet.name}; --sheet chooses one of {others}.")

    if header.row:  # Its cells were trimmed, so the names are taken from the grid.
        names = [_as_text(grid[header.row.line - 1][int(column)]) for column in frame.columns]
    else:
        names = [""] * len(frame.columns)
    kept_rows = frame.index
    return Raw(
        header=names,
        columns=[cells for _, cells in frame.items()],
        layout={"format": "workbook", "sheet": sheet.name, **header.layout},
        place=lambda row: f"line {header.first_data + int(kept_rows[row]) + 1:,}",
        notes=tuple(notes),
    )


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return text.exact(cell) if isinstance(cell, float) else str(cell)


def _typed_column(cells: Sequence[Any]) -> Cells:
    """A column of floats if all cells are numbers, or else of numbers and text. TRUE is text."""
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pd.Series([None if cell == "" else cell for cell in cells], dtype=float)
    mixed = [cell if type(cell) in (int, float) else _as_text(cell) for cell in cells]
    return pd.Series(mixed, dtype=object)


def _fill_merged_cells(grid: _SheetCells, sheet: CalamineSheet, header: Header) -> None:
    """Copy the value of a cell that is merged over several rows of data into each of them."""
    try:
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    for (top, left), (bottom, _) in merged:
        if top >= header.first_data:
            for row in grid[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = grid[top][left]


def _columns_for_names(frame: pd.DataFrame, header: Header, names: Sequence[str]) -> range:
    """The columns that `--names` names if there is no header, from the first filled column."""
    if header.row or not names:
        return range(0)
    filled = (column for column in range(frame.shape[1]) if not is_blank(frame[column]).all())
    first = next(filled, 0)
    return range(first, first + len(names))


# Choosing a sheet


def _chosen_sheet(book: CalamineWorkbook, asked: str | None) -> tuple[CalamineSheet, _SheetCells]:
    """The sheet that was asked for, or else the first visible sheet with a table, and its cells.

    A sheet that seems only to describe the data gives way to a later sheet that is larger.
    """
    if asked:
        names = [_find_sheet_name(asked, book.sheet_names)]
    else:
        visible = SheetVisibleEnum.Visible
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    best = None
    grid: _SheetCells = []
    for name in names or book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        if best is None or _table_size(sheet) > _table_size(best):
            best = sheet
            grid = sheet.to_python(skip_empty_area=False)
            if _table_size(sheet) and not _is_description(grid):
                break
    if best is None:
        raise DtreeError("It has no sheet.")
    return best, grid


def _find_sheet_name(asked: str, names: list[str]) -> str:
    """Match a name exactly, or else loosely, or else take it for a sheet's number."""
    if asked in names:
        return asked
    for name in names:
        if name.strip().casefold() == asked.strip().casefold():
            return name
    if asked.isdecimal() and 0 < int(asked) <= len(names):
        return names[int(asked) - 1]
    raise unknown("sheet", asked, names)


def _table_size(sheet: CalamineSheet) -> int:
    """The number of a sheet's cells. A single row or column is no table, and counts as 0."""
    return sheet.height * sheet.width if min(sheet.height, sheet.width) > 1 else 0


def _is_description(grid: _SheetCells) -> bool:
    """Whether a sheet looks like a list of variables: text, with no repeats in half the columns."""
    columns = []
    for cells in zip(*grid[:SAMPLE_ROWS], strict=True):
        if filled := [cell for cell in cells if cell != ""]:
            columns.append(filled)
    # The first column is not tested, since it may number the variables.
    is_text = all(isinstance(cell, str) for cells in columns[1:] for cell in cells)
    never_repeating = sum(len(set(cells)) == len(cells) for cells in columns)
    return is_text and never_repeating >= len(columns) / 2


# Stray cells: a few that lie far below the table, or beside it


def _without_strays(grid: _SheetCells) -> tuple[_SheetCells, int]:
    """The grid cut down to its table, and the number of stray cells that were cut off."""
    filled_rows = [index for index, row in enumerate(grid) if row.count("") < len(row)]
    if not filled_rows:
        return grid, 0
    is_filled = np.array([grid[index] for index in filled_rows], object) != ""
    index_in_filled_rows, columns = np.nonzero(is_filled)
    rows = np.array(filled_rows)[index_in_filled_rows]
    is_stray = _are_strays(rows, columns)
    height = rows[~is_stray].max() + 1
    width = columns[~is_stray].max() + 1
    return [row[:width] for row in grid[:height]], int(is_stray.sum())


def _are_strays(rows: Array, columns: Array) -> Array:
    """Which of the filled cells are strays. The arrays give each such cell's row and column."""
    last_row = _end_of_table(rows, drops_lone_cells=False)
    last_column = _end_of_table(columns, drops_lone_cells=True)
    is_stray: Array = (rows > last_row) | (columns > last_column)
    return is_stray


def _end_of_table(places: Array, drops_lone_cells: bool) -> int:
    """The table's last row or column, where `places` has the row or column of each filled cell.

    The table ends at the first wide gap with only a few cells beyond it. With `drops_lone_cells`, a
    narrow gap will do when each place beyond has just one cell, as with remarks in the margin.
    """
    used, cells = np.unique(places, return_counts=True)
    # These have an element for each step from one used place to the next.
    steps = np.diff(used)
    cells_beyond = len(places) - np.cumsum(cells)[:-1]
    places_beyond = np.arange(len(steps), 0, -1)

    is_gap = steps > _WIDE_GAP
    if drops_lone_cells:
        is_gap |= (steps > 1) & (cells_beyond == places_beyond)
    are_few = cells_beyond <= min(_MOST_STRAYS, len(places) // 4)
    ends = used[:-1][is_gap & are_few]
    return int(ends[0] if len(ends) else places.max(initial=0))


_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")
_LAST_CELL = re.compile(rb'dimension ref="\w+:(?P<column>[A-Z]+)(?P<row>\d+)"')
_FILLED_CELL = re.compile(
    rb'<((?:\w+:)?c) [^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*(?<!/)>(?!</).*?</\1>', re.S
)


def _without_far_cells(data: bytes) -> tuple[bytes, int]:
    """An xlsx file without the stray cells of its sparse sheets, and the number of those cells.

    They are cut out of the XML before it is opened, since a grid takes memory for every cell up to
    the furthest.
    """
    if not data.startswith(ZIP_START):
        return data, 0
    rewritten = {}
    total = 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            if _SHEET_FILE.fullmatch(member.filename) and _may_be_sparse(archive, member):
                xml, strays = _xml_without_strays(archive.read(member))
                if strays:
                    rewritten[member] = xml
                    total += strays
        if not rewritten:
            return data, 0
        result = io.BytesIO()
        with zipfile.ZipFile(result, "w") as copy:
            for member in archive.infolist():
                copy.writestr(member.filename, rewritten.get(member) or archive.read(member))
    return result.getvalue(), total


def _may_be_sparse(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo) -> bool:
    """Whether a sheet's stated range has at least a cell for each byte of its XML, or is absent."""
    with archive.open(sheet) as stream:
        last = _LAST_CELL.search(stream.read(4096))
    return last is None or int(last["row"]) * _column_number(last["column"]) >= sheet.file_size


def _xml_without_strays(xml: bytes) -> tuple[bytes, int]:
    """A sheet's XML without its stray cells, and their number. A vast sheet is refused."""
    cells = [
        (int(cell["row"]), _column_number(cell["column"]), cell.start(), cell.end())
        for cell in _FILLED_CELL.finditer(xml)
    ]
    rows, columns, starts, ends = np.array(cells, int).reshape(-1, 4).T
    is_stray = _are_strays(rows, columns)
    check_size(rows[~is_stray].max(initial=0), columns[~is_stray].max(initial=0))
    between_strays = zip([0, *ends[is_stray]], [*starts[is_stray], len(xml)], strict=True)
    return b"".join(xml[start:end] for start, end in between_strays), int(is_stray.sum())


@cache
def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
