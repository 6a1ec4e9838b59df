"""Text tables: cells between commas, semicolons, tabs, bars or spaces, and tables in Markdown.

Reading one has two halves. First the separator is found, which turns the text into `Records`;
a table in Markdown or in spaced columns is first rewritten with tabs, by `printed.py`. Then
`_records_to_raw` takes every table through the same steps: find the header, parse the rows, check
that they are well formed, and drop the rows that are not data.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.footer import rows_of_data, without_empty_columns
from dtcore.read.header import SAMPLE_ROWS, Header, Row, find_header, rows_needed
from dtcore.read.numbers import is_missing_word
from dtcore.read.parsing import ParsePlan, TextBody, find_parse_plan
from dtcore.read.printed import (
    find_markdown_table,
    rows_of_usual_width,
    spaced_agreement,
    spaced_records,
)
from dtcore.read.raw import Cells, Parsed, Raw, check_size
from dtcore.read.records import Records, check_quotes, check_widths

_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
"""By name, in order of preference. The comma is last, since it also turns up inside numbers."""
_SPELLINGS = {mark: name for name, mark in _SEPARATORS.items()} | {
    "\\t": "tab",
    " ": "spaces",
    "space": "spaces",
}
"""Other ways to write a separator's name in `--separator`."""
_FULL_WIDTH_SEPARATORS = "，；\u3000"
_SAMPLE_BYTES = 1 << 20
"""The separator is guessed from this many of a file's first bytes."""
_COMMA_OUTSIDE_NUMBER = re.compile(r"(?<!\d),|,(?!\d)")
_SPACED_NUMBERS = re.compile(r"\d\.? +[-\d.?]+  +[-\d?]")


def read_delimited(data: bytes, path: Path | None, options: Options, to_predict: bool) -> Raw:
    """Read a table from text in UTF-8. `path`, if given, is a file that holds exactly `data`."""
    markdown = find_markdown_table(data) if options.separator in (None, "|", "bar") else None
    if markdown is None:
        records, separator = _as_records(data, path, options.separator)
        return _records_to_raw(records, separator, options, to_predict)
    if options.header is None:
        options = replace(options, header=markdown.header_line)
    raw = _records_to_raw(markdown.records, "bar", options, to_predict)
    return replace(raw, notes=raw.notes + markdown.notes)


# Finding the separator


def _as_records(data: bytes, path: Path | None, asked: str | None) -> tuple[Records, str]:
    """The text as records, and the name of its separator."""
    if asked:
        name = _checked_separator(asked)
    elif mark := _full_width_separator(data):
        return Records(data.replace(mark, b"\t"), "\t"), "tab"
    else:
        name = _guessed_separator(data[:_SAMPLE_BYTES])
    if name == "spaces":
        return spaced_records(data.decode()), name
    return Records(data, _SEPARATORS.get(name, name), path), name


def _checked_separator(asked: str) -> str:
    """The name of the separator that `--separator` gave, or its character if it has no name."""
    name = _SPELLINGS.get(asked, asked)
    is_usable_character = len(name.encode()) == 1 and name not in '"\r\n'
    if not (name in _SEPARATORS or name == "spaces" or is_usable_character):
        raise DtreeError(f"--separator is one character, tab or spaces, not '{asked}'.")
    return name


def _full_width_separator(data: bytes) -> bytes | None:
    """The full-width comma, semicolon or space of Chinese text that all the first lines have.

    The result is None if there is no such mark, or if the first line has an ordinary separator.
    """
    lines = [line for line in data[: 1 << 16].splitlines()[:SAMPLE_ROWS] if line.strip()]
    if not lines or re.search(rb"[\t,;|]", lines[0]):
        return None
    if len(lines) > 1:
        lines.pop()  # it may have been cut short
    for character in _FULL_WIDTH_SEPARATORS:
        mark = character.encode()
        if all(mark in line for line in lines):
            return mark
    return None


def _guessed_separator(head: bytes) -> str:
    """The name of the separator with the best `_agreement`, but for the three exceptions below."""
    scores = {name: _agreement(Records(head, mark)) for name, mark in _SEPARATORS.items()}
    best = max(scores, key=lambda name: scores[name])
    sample = head.decode(errors="replace")
    if _spaces_do_better(sample, best, scores[best]):
        return "spaces"
    if scores[best] == 0:  # The table has one column.
        return "comma"
    if scores["comma"] == scores[best] and _commas_win_tie(sample, best):
        return "comma"
    return best


def _agreement(records: Records) -> float:
    """The share of the first rows that the separator cuts into the same number of cells.

    Rows that it cuts into another number count for half: a table may be ragged, or have a title.
    """
    widths = [len(row.cells) for row in records.rows(stop=SAMPLE_ROWS) if row.filled_cells]
    rows_cut = sum(width > 1 for width in widths)
    return (rows_of_usual_width(widths) + rows_cut) / 2 / max(len(widths), 1)


def _spaces_do_better(sample: str, rival: str, rival_score: float) -> bool:
    """Whether spaces part the cells better than `rival`, the best of the other separators.

    Any text has spaces, so they are considered only where there is a reason to doubt the rival.
    """
    lines = sample.strip().splitlines()[:SAMPLE_ROWS]
    is_padded = sum("  " in line.strip() for line in lines) > len(lines) / 2
    has_spaces = is_padded or any(" " in line.strip() for line in lines[:1])

    # Commas that stand only between digits may be decimal marks.
    if rival == "comma" and has_spaces and not _COMMA_OUTSIDE_NUMBER.search(sample):
        to_beat = 0.5 if is_padded else max(rival_score, 0.5)
        return spaced_agreement(sample) > to_beat
    # The rival fails on most rows.
    if rival_score < 0.5 and has_spaces and spaced_agreement(sample) > 0.5:
        return True
    # Where runs of spaces part the numbers of most lines, a tab is only more space.
    spaced_lines = sum(bool(_SPACED_NUMBERS.search(line)) for line in lines)
    if rival == "tab" and spaced_lines > len(lines) / 2:
        return spaced_agreement(sample) >= rival_score
    return False


def _commas_win_tie(sample: str, rival: str) -> bool:
    """Whether commas are the separator, and the rival only parts a list in a cell, as in a;b."""
    if rival == "tab" or not _COMMA_OUTSIDE_NUMBER.search(sample):
        return False
    return sample.count(",") > sample.count(_SEPARATORS[rival])


# From records to columns


def _records_to_raw(records: Records, separator: str, options: Options, to_predict: bool) -> Raw:
    """Find the header, parse and check the rows, and drop the rows that are not data.

    `separator` names the separator of the user's file, even if `records` were rewritten with tabs.
    """
    sample = _first_rows(records, rows_needed(options))
    header = find_header(sample, options)
    first_rows = sample[header.first_data :]
    header = _with_row_names(header, first_rows, records)

    width = max(len(row.cells) for row in first_rows)
    if header.row:
        width = max(width, len(header.row.cells))
    body = TextBody(records, header, first_line=first_rows[0].line, width=width)
    frame, plan = body.parse_checked(find_parse_plan(records, first_rows, width, options))
    quote_notes = check_quotes(records, header.first_data + len(frame))
    width_notes = check_widths(records, header, frame)

    # With no header, keep the empty columns that --names names.
    to_be_named = range(0 if header.row else len(options.names))
    frame = without_empty_columns(frame, header, to_be_named)
    frame, skipped_notes = rows_of_data(
        frame, header, to_predict, written_rows=lambda: _written_rows(records, header)
    )

    name_of = header.names
    names = [name_of.get(int(column), "") for column in frame.columns]
    if header.row and separator != "spaces":
        names_with_padding = records.cells_with_padding(header.row)
        names = [names_with_padding.get(name, name) for name in names]
    kept_rows = frame.index

    def place(row: int) -> str:
        record = next(records.rows(header.first_data + int(kept_rows[row])))
        return f"line {record.line:,}"

    return Raw(
        header=names,
        columns=[cells for _, cells in frame.items()],
        layout={"format": "text", "separator": separator, **header.layout},
        place=place,
        notes=(*quote_notes, *width_notes, *header.notes, *skipped_notes),
        parsed=_parsed_numbers(body, plan, frame),
        # Padding matters only to the SQL of a tree that is grown on these rows.
        is_padded=not to_predict and records.is_padded(),
    )


def _first_rows(records: Records, count: int) -> list[Row]:
    """The first `count` rows. A table that is too large is refused before it takes much memory."""
    data = records.data
    line_end = re.compile(rb"[\r\n]").search(data, 0, 16 * _SAMPLE_BYTES)
    first_line = data[: line_end.start() if line_end else 16 * _SAMPLE_BYTES]
    check_size(1, first_line.count(records.separator.encode()) + 1)
    rows = list(records.rows(stop=count))
    width = max((len(row.cells) for row in rows), default=0)
    # Counting lines takes time, so it is done only where the table could be far too large.
    lines = data.count(b"\n") if len(data) * width > 10**10 else 1
    check_size(lines, width)
    return rows


def _with_row_names(header: Header, first_rows: Sequence[Row], records: Records) -> Header:
    """The header with a blank first name added, if the rows have names as in R's write.table."""
    if header.row is None:
        return header
    rows = [row.cells for row in first_rows if row.filled_cells]
    is_one_name_short = {len(cells) for cells in rows} == {len(header.row.cells) + 1}
    if not is_one_name_short:
        return header
    if len({cells[0] for cells in rows}) < len(rows):  # Row names would all differ.
        return header
    if not any(cells[-1] for cells in rows):  # Each row only ends with a separator.
        return header
    # The extra cell may come from a decimal comma that lacks its quotes, as in 1,5.
    if records.separator == "," and re.search(rb"\n\d", records.data[:_SAMPLE_BYTES]):
        return header
    note = "The header is one name short, so the first column is read as the rows' names."
    row = Row(header.row.line, ["", *header.row.cells])
    return replace(header, row=row, notes=(*header.notes, note))


def _written_rows(records: Records, header: Header) -> list[int]:
    """The indexes of the records that were written as rows, even if all their cells are blank."""
    widths = [len(row.cells) for row in records.rows(header.first_data)]
    with_separators = [index for index, width in enumerate(widths) if width > 1]
    if with_separators:
        return with_separators
    # In a table of one column, an empty line is a row with a blank cell, unless it is at the end.
    while widths and widths[-1] == 0:
        widths.pop()
    return list(range(len(widths)))


def _parsed_numbers(body: TextBody, plan: ParsePlan, frame: pd.DataFrame) -> Parsed:
    """The `Parsed` that tells a `Raw` which columns pandas made numbers of, and how.

    `Parsed` knows a column by its position in the frame, but `plan` by its index in the file. The
    two differ once empty columns have been dropped.
    """
    kept_rows = frame.index
    in_file = [int(column) for column in frame.columns]

    def as_text(positions: Collection[int]) -> dict[int, Cells]:
        cells = body.parse(plan.with_text([in_file[position] for position in positions]))
        return {position: cells[in_file[position]].loc[kept_rows] for position in positions}

    missing_words = {
        position: frozenset(filter(is_missing_word, plan.numbers[column]))
        for position, column in enumerate(in_file)
        if column in plan.numbers
    }
    return Parsed(plan.decimal, missing_words, as_text)
