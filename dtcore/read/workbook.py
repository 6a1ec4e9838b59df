"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from contextlib import suppress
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
from dtcore.read.footer import is_blank, trimmed
from dtcore.read.header import SAMPLE_ROWS, Row, find_header
from dtcore.read.raw import Cells, Raw, check_size

MOST_STRAYS, FAR = 10, 50
_EXTENT = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(
    rb'<((?:\w+:)?c) [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</).*?</\1>', re.S
)
Grid = list[list[Any]]


def read_workbook(data: bytes, options: Options, needs_all_rows: bool) -> Raw:
    try:
        data, far = _without_far_cells(data) if data.startswith(b"PK") else (data, 0)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, sheet, grid = _sheet(book, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise DtreeError(
            f"It cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    grid, strays = _without_strays(grid)
    head = grid[: SAMPLE_ROWS + (options.header or options.skip or 0)]
    header = find_header(
        [Row(n, [_text(c).strip() for c in row]) for n, row in enumerate(head, 1)], options
    )
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            # A cell that is merged down the rows holds its value for all of them.
            for row in grid[first + 1 : last + 1] if first >= header.first_data else ():
                row[column : column + 1] = grid[first][column : column + 1]
    body = grid[header.first_data :]
    frame = pd.DataFrame({i: _column(cells) for i, cells in enumerate(zip(*body, strict=True))})
    counted = range(0)
    if options.names and not header.row:
        left = next((i for i in range(frame.shape[1]) if not is_blank(frame[i]).all()), 0)
        counted = range(left, left + len(options.names))
    names, frame, notes = trimmed(frame, header, (lambda: ()) if needs_all_rows else None, counted)
    if header.row:
        names = [_text(grid[header.row.line - 1][column]) for column in map(int, frame.columns)]
    if far + strays:
        notes.append(f"Skipped {text.plural(far + strays, 'stray cell')} outside the table.")
    if len(book.sheet_names) > 1 and not options.sheet:
        others = text.listed([other for other in book.sheet_names if other != name], 5)
        notes.append(f"Read the sheet {name}; --sheet chooses one of {others}.")
    index = frame.index
    return Raw(
        names,
        [cells for _, cells in frame.items()],
        {"format": "workbook", "sheet": name, **header.layout},
        lambda row: f"line {header.first_data + int(index[row]) + 1:,}",
        tuple(notes),
    )


def _strays(rows: Array, columns: Array) -> Array:
    """Which filled cells are among a few far from the others, or alone beyond an empty column."""
    stray = np.zeros(len(rows), bool)
    for places, are_columns in ((rows, False), (columns, True)):
        used, counts = np.unique(places, return_counts=True)
        steps, beyond = np.diff(used), len(places) - np.cumsum(counts)[:-1]
        alone = are_columns & (steps > 1) & (beyond == np.arange(len(steps), 0, -1))
        few = beyond <= min(MOST_STRAYS, len(places) // 4)
        stray |= places > used[:-1][few & (alone | (steps > FAR))].min(
            initial=places.max(initial=0)
        )
    return stray


def _without_strays(grid: Grid) -> tuple[Grid, int]:
    used = [index for index, row in enumerate(grid) if row.count("") < len(row)]
    if not used:
        return grid, 0
    rows, columns = np.nonzero(np.array([grid[index] for index in used], object) != "")
    rows = np.array(used)[rows]
    kept = ~_strays(rows, columns)
    height, width = rows[kept].max() + 1, columns[kept].max() + 1
    return [row[:width] for row in grid[:height]], int(np.count_nonzero(~kept))


def _without_far_cells(data: bytes) -> tuple[bytes, int]:
    """The workbook without stray cells far from its tables, and their number.

    They are removed before reading, since every cell up to the furthest takes memory, used or not.
    """
    changed, count = {}, 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                continue
            with archive.open(member) as stream:
                extent = _EXTENT.search(stream.read(4096))
            if extent and int(extent[2]) * _column_number(extent[1]) < member.file_size:
                continue
            xml = archive.read(member)
            cells = [
                (int(c[3]), _column_number(c[2]), *c.span()) for c in _FILLED_CELL.finditer(xml)
            ]
            rows, columns, starts, ends = np.array(cells, int).reshape(-1, 4).T
            stray = _strays(rows, columns)
            check_size(rows[~stray].max(initial=0), columns[~stray].max(initial=0))
            if stray.any():
                pieces = zip([0, *ends[stray]], [*starts[stray], None], strict=True)
                changed[member] = b"".join(xml[start:end] for start, end in pieces)
                count += int(stray.sum())
        if not changed:
            return data, 0
        with zipfile.ZipFile(result := io.BytesIO(), "w") as copy:
            for member in archive.infolist():
                copy.writestr(member.filename, changed.get(member) or archive.read(member))
    return result.getvalue(), count


@cache
def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheet(book: CalamineWorkbook, asked: str | None) -> tuple[str, CalamineSheet, Grid]:
    """The sheet asked for, or the first visible one with a table that is no mere description."""
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    best: tuple[str, CalamineSheet, Grid] | None = None
    for name in [_named(book, asked)] if asked else visible or book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        if best is None or _cells(sheet) > _cells(best[1]):
            best = name, sheet, sheet.to_python(skip_empty_area=False)
            if _cells(sheet) and not _is_description(best[2]):
                break
    if best is None:
        raise DtreeError("It has no sheet.")
    return best


def _cells(sheet: CalamineSheet) -> int:
    return sheet.height * sheet.width if min(sheet.height, sheet.width) > 1 else 0


def _is_description(grid: Grid) -> bool:
    """Whether a sheet is text, half of whose columns never repeat, as a list of variables is."""
    filled = (
        [cell for cell in cells if cell != ""] for cells in zip(*grid[:SAMPLE_ROWS], strict=True)
    )
    columns = [cells for cells in filled if cells]
    is_text = all(isinstance(cell, str) for cells in columns[1:] for cell in cells)
    return is_text and 2 * sum(len(set(cells)) == len(cells) for cells in columns) >= len(columns)


def _named(book: CalamineWorkbook, asked: str) -> str:
    names = book.sheet_names
    for name in sorted(names, key=lambda name: name != asked):
        if name.strip().casefold() == asked.strip().casefold():
            return name
    if asked.isdecimal() and 0 < int(asked) <= len(names):
        return names[int(asked) - 1]
    raise unknown("sheet", asked, names)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return text.exact(cell) if isinstance(cell, float) else str(cell)


def _column(cells: tuple[Any, ...]) -> Cells:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return pd.Series([None if cell == "" else cell for cell in cells], dtype=float)
    return pd.Series(
        [cell if type(cell) in (int, float) else _text(cell) for cell in cells], dtype=object
    )
