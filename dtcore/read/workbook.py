"""Excel workbooks."""

import io
import re
import zipfile
from contextlib import suppress
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from dtcore import text
from dtcore.errors import DtreeError, unknown
from dtcore.options import Options
from dtcore.read.body import trimmed
from dtcore.read.raw import Cells, Raw, check_bytes, check_size
from dtcore.read.top import Row, find_top

SAMPLE_ROWS = 300
_EXTENT = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')


def read_workbook(data: bytes, options: Options, every_row: bool) -> Raw:
    try:
        if data.startswith(b"PK"):
            _check_unpacked_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _sheet_name(book, options.sheet)
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        grid = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DtreeError(
            f"It cannot be opened as a workbook ({error}). Save it again as xlsx or CSV."
        ) from None
    head = grid[: SAMPLE_ROWS + (options.header or options.skip or 0)]
    top = find_top(
        [Row(n, [_text(c).strip() for c in row]) for n, row in enumerate(head, 1)], options
    )
    with suppress(MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            # A cell that is merged down the rows holds its value for all of them.
            for row in grid[first + 1 : last + 1] if first >= top.first_data else ():
                row[column : column + 1] = grid[first][column : column + 1]
    body = grid[top.first_data :]
    frame = pd.DataFrame({i: _column(cells) for i, cells in enumerate(zip(*body, strict=True))})
    names, frame, notes = trimmed(frame, top, set if every_row else None)
    if len(book.sheet_names) > 1 and not options.sheet:
        others = text.listed([other for other in book.sheet_names if other != name], 5)
        notes.append(f"Read the sheet {name}; --sheet chooses one of {others}.")
    index = frame.index
    return Raw(
        names,
        [cells for _, cells in frame.items()],
        {"format": "workbook", "sheet": name, **top.layout},
        lambda row: f"line {top.first_data + int(index[row]) + 1:,}",
        tuple(notes),
    )


def _check_unpacked_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    extent = _EXTENT.search(sheet.read(4096))
                if extent:  # every cell up to the furthest takes memory, used or not
                    letters = enumerate(reversed(extent[1]))
                    check_size(int(extent[2]), sum((c - 64) * 26**place for place, c in letters))


def _sheet_name(book: CalamineWorkbook, asked: str | None) -> str:
    names = book.sheet_names
    if asked is None:
        shown = (
            one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible
        )
        tables = (name for name in shown if min(_shape(book, name)) > 1)
        return next(tables, names[0])
    for name in sorted(names, key=lambda name: name != asked):
        if name.strip().casefold() == asked.strip().casefold():
            return name
    if asked.isdecimal() and 0 < int(asked) <= len(names):
        return names[int(asked) - 1]
    raise unknown("sheet", asked, names)


def _shape(book: CalamineWorkbook, name: str) -> tuple[int, int]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.height, sheet.width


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
