"""Text tables: cells between commas, semicolons, tabs, bars or spaces."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore.errors import DtreeError, Progress
from dtcore.options import Options
from dtcore.read import aligned
from dtcore.read.footer import is_blank, trimmed
from dtcore.read.header import Header, Row, find_header
from dtcore.read.numbers import EXACT_BELOW, PLAIN
from dtcore.read.raw import MAX_COLUMNS, Cells, Raw, check_size
from dtcore.read.records import Records, check_quotes
from dtcore.util import text

# In order of preference: commas also turn up inside numbers.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
SAMPLE_ROWS, SAMPLE_BYTES = 300, 1 << 20
_GROUPED = re.compile(r"-?(?:\d{1,3}|[1-9]\d{0,2}\.\d{3})")
_FRACTION = re.compile(r"\d\.\d")
_NOT_A_WORD = re.compile(r"[-+.\de]*|true|false", re.IGNORECASE)
_NUMBERS_APART = re.compile(r"\d\.? +[-\d.?]+  +[-\d?]")
WORDS = "words"
"""The type of a column that pandas is left to find is text: three times as fast as telling it."""


class _ProgressBytes(io.BytesIO):
    """Bytes that report how far they have been read, which also lets the reading be cancelled."""

    def __init__(self, data: bytes, start: int, progress: Progress) -> None:
        super().__init__(data)
        self.size, self.progress = len(data), progress
        self.seek(start)

    def read1(self, size: int | None = -1, /) -> bytes:
        self.progress("Reading", self.tell() / self.size)
        return super().read1(size)


def read_delimited(
    data: bytes, path: Path | None, options: Options, as_text: bool, progress: Progress
) -> Raw:
    if (mark := _full_width_separator(data, options)) is not None:
        data, path, options = data.replace(mark, b"\t"), None, replace(options, separator="tab")
    name = _separator(data[:SAMPLE_BYTES], options)
    table = Records(data, SEPARATORS.get(name, name), path)
    if name == "spaces":
        table = Records(aligned.with_tabs(data.decode()).encode(), "\t")
    first_line = re.split(rb"[\r\n]", data[: 16 * SAMPLE_BYTES], maxsplit=1)[0]
    check_size(1, first_line.count(table.separator.encode()) + 1)
    sample = list(islice(table.rows(), SAMPLE_ROWS + (options.header or options.skip or 0)))
    width = max((len(row.cells) for row in sample), default=0)
    check_size(data.count(b"\n") if len(data) * width > 10**10 else 1, width)
    header = find_header(sample, options)
    body = sample[header.first_data :]
    header = _with_row_names(table, header, body)
    width = max(len(row.cells) for row in [*body, header.row or body[0]])

    levels = any(map(_FRACTION.search, options.ordinal))  # 1.1 and 1.10 may be two of them
    forced = as_text or options.decimal == "comma" or options.categorical or options.gaps or levels
    types = _column_types(table, body, width, forced=bool(forced))
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = _parse(table, header, body[0].line, types, progress)
    if again := _need_their_text(frame, types):
        frame = _parse(table, header, body[0].line, types | dict.fromkeys(again, str), progress)
    notes = check_quotes(table, header.first_data + len(frame))
    notes += _check_widths(table, header, frame)
    records = partial(_records, table, header) if as_text else None
    counted = range(0 if header.row else len(options.names))
    names, frame, skipped = trimmed(frame, header, records, counted)
    written = table.as_written(header.row) if header.row and name != "spaces" else {}
    names = [written.get(one, one) for one in names]
    index = frame.index

    def place(row: int) -> str:
        record = next(islice(table.rows(), header.first_data + int(index[row]), None))
        return f"line {record.line:,}"

    layout = {"format": "text", "separator": name, **header.layout}
    return Raw(names, [cells for _, cells in frame.items()], layout, place, (*notes, *skipped))


def _with_row_names(table: Records, header: Header, body: list[Row]) -> Header:
    """The header, with a blank name added for the row names of R's write.table, if it has them."""
    rows = [row.cells for row in body if row.filled]
    if header.row is None or {len(cells) for cells in rows} != {len(header.row.cells) + 1}:
        return header
    names = [cells[0] for cells in rows]
    # Between commas, 1,5 and 2,5 may be numbers that lack their quotes.
    numbered = table.separator == "," and re.search(rb"\n\d", table.data[:SAMPLE_BYTES])
    if len(set(names)) < len(names) or not any(cells[-1] for cells in rows) or numbered:
        return header
    note = "The header is one name short, so the first column is read as the rows' names."
    row = Row(header.row.line, ["", *header.row.cells])
    return replace(header, row=row, notes=(*header.notes, note))


def _records(table: Records, header: Header) -> list[int]:
    """The indexes of the lines that were written as rows, even if all their cells are missing."""
    rows = list(islice(table.rows(), header.first_data, None))
    if any(len(row.cells) > 1 for row in rows):
        return [index for index, row in enumerate(rows) if len(row.cells) > 1]
    return list(range(max((index + 1 for index, row in enumerate(rows) if row.cells), default=0)))


def _full_width_separator(data: bytes, options: Options) -> bytes | None:
    """A comma, semicolon or space of Chinese text, if nothing else parts every line's cells."""
    lines = [line for line in data[: SAMPLE_BYTES >> 4].splitlines()[:SAMPLE_ROWS] if line.strip()]
    if options.separator or not lines or re.search(rb"[\t,;|]", lines[0]):
        return None
    marks = (mark.encode() for mark in "，；\u3000")
    return next((mark for mark in marks if all(mark in line for line in lines[:-1] or lines)), None)


def _separator(head: bytes, options: Options) -> str:
    """The name of the separator that gives the most rows one width."""
    if asked := options.separator:
        asked = {"\\t": "\t", " ": "spaces", "space": "spaces"}.get(asked, asked)
        asked = {mark: name for name, mark in SEPARATORS.items()}.get(asked, asked)
        if asked not in (*SEPARATORS, "spaces") and (len(asked.encode()) > 1 or asked in '"\r\n'):
            raise DtreeError(f"--separator is one character, tab or spaces, not '{asked}'.")
        return asked

    def agreement(separator: str) -> float:
        rows = [row for row in islice(Records(head, separator).rows(), SAMPLE_ROWS) if row.filled]
        widths = Counter(len(row.cells) for row in rows)
        common = max((count for width, count in widths.items() if width > 1), default=0)
        # Rows of another width count for half: a table may be ragged, or have a title.
        return (common + len(rows) - widths[1]) / 2 / max(len(rows), 1)

    scores = {name: agreement(mark) for name, mark in SEPARATORS.items()}
    best = max(scores, key=lambda name: scores[name])
    sample = head.decode(errors="replace")
    in_words = re.search(r"(?<!\d),|,(?!\d)", sample)
    only_in_numbers = best == "comma" and not in_words
    lines = sample.strip().splitlines()[:SAMPLE_ROWS]
    padded = sum("  " in line.strip() for line in lines) > len(lines) / 2
    spaced = padded or any(" " in line.strip() for line in lines[:1])
    if spaced and (scores[best] < 0.5 or only_in_numbers):
        lined_up = aligned.agreement(sample)
        if lined_up > max(scores[best], 0.5) or (padded and only_in_numbers and lined_up > 0.5):
            return "spaces"
    # A tab among runs of spaces that part numbers is only more space.
    runs = sum(bool(_NUMBERS_APART.search(line)) for line in lines) > len(lines) / 2
    if best == "tab" and runs and aligned.agreement(sample) >= scores[best]:
        return "spaces"
    as_good = best != "tab" and scores["comma"] == scores[best]
    if as_good and in_words and sample.count(",") > sample.count(SEPARATORS[best]):
        return "comma"
    return best if scores[best] else "comma"


def _column_types(table: Records, body: list[Row], width: int, forced: bool) -> dict[int, Any]:
    """The type for pandas to read each column as. It parses only plain numbers, its fast case."""
    columns = [
        [row.cells[i] for row in body if i < len(row.cells) and row.cells[i]] for i in range(width)
    ]
    plain = {i for i, cells in enumerate(columns) if cells and all(map(PLAIN.fullmatch, cells))}
    whole = {index for index in plain if all(map(str.isdecimal, columns[index]))}
    if whole and _has_leading_zeros(table):
        plain -= whole
    # Beside decimal commas, 1.250 may be a thousand and more.
    plain -= {i for i in plain - whole if all(map(_GROUPED.fullmatch, columns[i]))}
    wordy = (i for i, cells in enumerate(columns) if not all(map(_NOT_A_WORD.fullmatch, cells)))
    types: dict[int, Any] = dict.fromkeys(range(width), str)
    return types | dict.fromkeys(wordy, WORDS) | dict.fromkeys(() if forced else plain, float)


def _has_leading_zeros(table: Records) -> bool:
    """Whether some cell is digits only and starts with 0, wherever in the file it is."""
    edge, digit = np.zeros(256, bool), np.zeros(256, bool)
    edge[list(f'{table.separator}\r\n" '.encode())] = digit[list(b"0123456789")] = True
    data, step = np.frombuffer(table.data, np.uint8), 1 << 18
    if re.match(rb"0\d", table.data):
        return True
    for start in range(0, len(data), step):
        piece = data[start : start + step + 2]
        after_edge = (piece[:-2] <= ord('"')) | (piece[:-2] == ord(table.separator))
        zero_first = after_edge & (piece[1:-1] == ord("0")) & (piece[2:] - np.uint8(ord("0")) < 10)
        at = start + 3 + np.flatnonzero(zero_first)
        while len(at):
            if at[-1] == len(data) or edge[data[at]].any():
                return True
            at = at[digit[data[at]]] + 1
    return False


def _parse(
    table: Records, header: Header, first_line: int, types: dict[int, Any], progress: Progress
) -> pd.DataFrame:
    breaks = re.finditer(rb"\r\n|\r|\n", table.data)
    start = next(islice(breaks, first_line - 2, None)).end() if first_line > 1 else 0
    # pandas reads a file in parallel, but only by its path, and skipping only plain lines.
    by_path = (
        table.path
        and first_line == header.first_data + 1
        and b"\r" not in table.data[:start].replace(b"\r\n", b"")
    )
    by_path = by_path and None not in types.values()
    try:
        return pd.read_csv(
            table.path if table.path and by_path else _ProgressBytes(table.data, start, progress),
            skiprows=header.first_data if by_path else 0,
            compression=None,
            sep=table.separator,
            header=None,
            names=list(types),
            dtype={index: kind for index, kind in types.items() if kind in (float, str)},
            index_col=False,
            skipinitialspace=b" " in table.data,  # it slows the parser by half
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=[""],
            low_memory=bool(by_path),
        )
    except pd.errors.ParserError as error:
        if line := _unclosed_quote(table, header, len(types)):
            raise DtreeError(f"A quote opened on line {line:,} is never closed.") from None
        widest = max(len(row.cells) for row in _rows_that_fit(table, header))
        if not len(types) < widest <= MAX_COLUMNS:
            raise DtreeError(f"Its rows cannot be told apart ({str(error).strip()}).") from None
        types = types | dict.fromkeys(range(len(types), widest), str)  # only more separators
    except ValueError:
        if float not in types.values():
            raise
        # A word further down. Leave it to pandas to find the columns that have one.
        types = {index: None if kind is float else kind for index, kind in types.items()}
    return _parse(table, header, first_line, types, progress)


def _unclosed_quote(table: Records, header: Header, width: int) -> int | None:
    """The line of a row whose quote never closes, unless a row wider than `width` comes first."""
    # Line ends after the data make an empty row, unless an open quote takes them in.
    padded = Records(table.data + b"\n\n", table.separator)
    line, too_wide = None, False
    for row in islice(padded.rows(), header.first_data, None):
        if too_wide:
            return None
        line, too_wide = row.line if row.cells else None, len(row.cells) > width
    return line


def _need_their_text(frame: pd.DataFrame, types: dict[int, Any]) -> list[int]:
    """Columns of words in which pandas read some as numbers, and numbers that may have merged."""

    def changed(index: int, cells: Cells) -> bool:
        if types.get(index) == WORDS:
            return not isinstance(cells.dtype, pd.StringDtype)
        if cells.dtype.kind != "f":
            return False
        values = cells.to_numpy()
        return bool(max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= EXACT_BELOW)

    return [index for index in range(frame.shape[1]) if changed(index, frame[index])]


def _named_width(header: Header) -> int:
    cells = header.row.cells if header.row else []
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def _usual_width(table: Records, header: Header) -> tuple[int, int]:
    """The number of cells that a row may have, and how many of those it is expected to use."""
    if header.row:
        return len(header.row.cells), _named_width(header)
    rows = islice(table.rows(), header.first_data, header.first_data + SAMPLE_ROWS)
    width = Counter(len(row.cells) for row in rows if row.filled).most_common(1)[0][0]
    return width, width


def _rows_that_fit(table: Records, header: Header, strict: bool = False) -> Iterator[Row]:
    """The rows of data, refusing one with too many cells.

    With `strict`, the cells below the nameless end of the header must be empty too.
    """
    width, used = _usual_width(table, header)
    for row in islice(table.rows(), header.first_data, None):
        if (len(row.cells) > width or strict) and any(row.cells[used:]):
            width = used if strict else width
            raise DtreeError(
                f"Line {row.line:,} has {len(row.cells):,} cells where {width:,} are expected. "
                "Quote a cell that holds the separator, give the header a name for every column, "
                "or give --separator or --header."
            )
        yield row


def _check_widths(table: Records, header: Header, frame: pd.DataFrame) -> list[str]:
    """Refuse a row with too many cells, and tell of rows with too few."""
    width, used = _usual_width(table, header)
    beyond = max((np.count_nonzero(~is_blank(frame[i])) for i in frame.columns[used:]), default=0)
    too_many, stray = beyond > 0, bool(0 < beyond < len(frame) / 2)
    lines = len(frame) + 1 if header.row else len(frame)
    too_few = frame[used - 1].isna().any() and (
        table.data.count(table.separator.encode()) != lines * (width - 1) or b'"' in table.data
    )
    if not (too_many or too_few):
        return []
    rows = _rows_that_fit(table, header, stray)
    short = [row.line for row in rows if row.filled and len(row.cells) < used]
    if not short:
        return []
    return [
        f"{text.plural(len(short), 'row has', 'rows have')} too few cells, first on line "
        f"{short[0]:,}. The last columns count as missing there."
    ]
