"""Text tables: cells between commas, semicolons, tabs, bars or spaces, and tables in Markdown."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtcore import progress, text
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.read.footer import is_blank, trimmed
from dtcore.read.header import SAMPLE_ROWS, Header, Row, find_header
from dtcore.read.numbers import EXACT_BELOW, is_missing_word
from dtcore.read.raw import MAX_COLUMNS, Cells, Parsed, Raw, check_size
from dtcore.read.records import (
    ParsePlan,
    Records,
    aligned_agreement,
    check_quotes,
    csv,
    find_parse_plan,
    with_tabs,
)

# Text tables: cells between commas, semicolons, tabs, bars or spaces.


# In order of preference: commas also turn up inside numbers.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
SAMPLE_BYTES = 1 << 20
_NUMBERS_APART = re.compile(r"\d\.? +[-\d.?]+  +[-\d?]")


class _ProgressBytes(io.BytesIO):
    """Bytes that report how far they have been read, which also lets the reading be cancelled."""

    def __init__(self, data: bytes, start: int) -> None:
        super().__init__(data)
        self.size = len(data)
        self.seek(start)

    def read1(self, size: int | None = -1, /) -> bytes:
        progress.report("Reading", self.tell() / self.size)
        return super().read1(size)


def read_delimited(data: bytes, path: Path | None, options: Options, needs_all_rows: bool) -> Raw:
    if (mark := _full_width_separator(data, options)) is not None:
        data, path, options = data.replace(mark, b"\t"), None, replace(options, separator="tab")
    name = _separator(data[:SAMPLE_BYTES], options)
    table = Records(data, SEPARATORS.get(name, name), path)
    if name == "spaces":
        table = Records(with_tabs(data.decode()).encode(), "\t")
    first_line = re.split(rb"[\r\n]", data[: 16 * SAMPLE_BYTES], maxsplit=1)[0]
    check_size(1, first_line.count(table.separator.encode()) + 1)
    sample = list(islice(table.rows(), SAMPLE_ROWS + (options.header or options.skip or 0)))
    width = max((len(row.cells) for row in sample), default=0)
    check_size(data.count(b"\n") if len(data) * width > 10**10 else 1, width)
    header = find_header(sample, options)
    body = sample[header.first_data :]
    header = _with_row_names(table, header, body)
    width = max(len(row.cells) for row in [*body, header.row or body[0]])

    rows = _Body(table, header, body[0].line, width)
    frame, form = rows.frame(find_parse_plan(table, body, width, options))
    notes = check_quotes(table, header.first_data + len(frame))
    notes += _check_widths(table, header, frame)
    records = partial(_records, table, header) if needs_all_rows else None
    counted = range(0 if header.row else len(options.names))
    names, frame, skipped = trimmed(frame, header, records, counted)
    written = table.as_written(header.row) if header.row and name != "spaces" else {}
    names = [written.get(one, one) for one in names]
    index, kept = frame.index, [*map(int, frame.columns)]

    def text_of(places: Collection[int]) -> dict[int, Cells]:
        cells = rows.parse(form.without([kept[at] for at in places]))
        return {at: cells[kept[at]].loc[index] for at in places}

    def place(row: int) -> str:
        record = next(islice(table.rows(), header.first_data + int(index[row]), None))
        return f"line {record.line:,}"

    layout = {"format": "text", "separator": name, **header.layout}
    missing_words = {
        at: frozenset(filter(is_missing_word, form.numbers[column]))
        for at, column in enumerate(kept)
        if column in form.numbers
    }
    columns, parsed = (
        [cells for _, cells in frame.items()],
        Parsed(form.decimal, missing_words, text_of),
    )
    notes += skipped
    return Raw(names, columns, layout, place, (*notes,), parsed=parsed, is_padded=table.is_padded)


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
        lined_up = aligned_agreement(sample)
        if lined_up > max(scores[best], 0.5) or (padded and only_in_numbers and lined_up > 0.5):
            return "spaces"
    # A tab among runs of spaces that part numbers is only more space.
    runs = sum(bool(_NUMBERS_APART.search(line)) for line in lines) > len(lines) / 2
    if best == "tab" and runs and aligned_agreement(sample) >= scores[best]:
        return "spaces"
    as_good = best != "tab" and scores["comma"] == scores[best]
    if as_good and in_words and sample.count(",") > sample.count(SEPARATORS[best]):
        return "comma"
    return best if scores[best] else "comma"


@dataclass
class _Body:
    """The rows below the header, for pandas to parse."""

    table: Records
    header: Header
    first_line: int
    width: int

    def frame(self, form: ParsePlan) -> tuple[pd.DataFrame, ParsePlan]:
        """The cells, and the form that holds for all of them."""
        frame = self.parse(form)
        columns = [cells for _, cells in frame.items()]
        unfit = [at for at in form.words if not isinstance(columns[at].dtype, pd.StringDtype)]
        unfit += [at for at in form.numbers if not _are_exact_numbers(columns[at])]
        if self._has_row_of_missing_words(frame, form):
            unfit += [at for at, words in form.numbers.items() if words]
        if unfit:
            frame = self.parse(form := form.without(unfit))
        return frame, form

    def _has_row_of_missing_words(self, frame: pd.DataFrame, form: ParsePlan) -> bool:
        """Whether a row such as NA,NA could be taken for an empty line."""
        words = frozenset[str]().union(*form.numbers.values())
        if not (words and frame.isna().all(axis=1).any()):
            return False
        word, blank = "|".join(map(re.escape, words)), f'[{re.escape(self.table.separator)}" ]'
        line = rf"[\r\n]{blank}*+(?:(?:{word}){blank}*+)+(?![^\r\n])"
        return bool(re.search(line.encode(), self.table.data))

    def parse(self, form: ParsePlan) -> pd.DataFrame:
        table, header = self.table, self.header
        breaks = re.finditer(rb"\r\n|\r|\n", table.data)
        start = next(islice(breaks, self.first_line - 2, None)).end() if self.first_line > 1 else 0
        # pandas reads a file in parallel, but only by its path, and skipping only plain lines.
        by_path = (
            table.path
            and self.first_line == header.first_data + 1
            and b"\r" not in table.data[:start].replace(b"\r\n", b"")
        )
        source = table.path if table.path and by_path else _ProgressBytes(table.data, start)
        columns = range(self.width)
        missing: dict[Any, list[str]] = {at: ["", *form.numbers.get(at, ())] for at in columns}
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                return pd.read_csv(
                    source,
                    skiprows=header.first_data if by_path else 0,
                    compression=None,
                    sep=table.separator,
                    decimal="," if form.decimal == "comma" else ".",
                    header=None,
                    names=list(columns),
                    dtype={
                        at: str for at in columns if not (at in form.numbers or at in form.words)
                    },
                    index_col=False,
                    skipinitialspace=b" " in table.data,  # it slows the parser by half
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=missing,
                    low_memory=bool(by_path),
                )
        except pd.errors.ParserError as error:
            if line := _unclosed_quote(table, header, self.width):
                raise DtreeError(f"A quote opened on line {line:,} is never closed.") from None
            widest = max(len(row.cells) for row in _rows_that_fit(table, header))
            if not self.width < widest <= MAX_COLUMNS:
                raise DtreeError(f"Its rows cannot be told apart ({str(error).strip()}).") from None
        self.width = widest  # the further cells are empty
        return self.parse(form)


def _are_exact_numbers(cells: Cells) -> bool:
    """Whether pandas found numbers, and none so large that two may have merged."""
    if cells.dtype.kind not in "iuf":
        return False
    values = cells.to_numpy(float)
    return not max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= EXACT_BELOW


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
    if not (too_many or (too_few and {*map(len, table.reader())} - {0, width})):
        return []
    rows = _rows_that_fit(table, header, stray)
    short = [row.line for row in rows if row.filled and len(row.cells) < used]
    if not short:
        return []
    return [
        f"{text.plural(len(short), 'row has', 'rows have')} too few cells, first on line "
        f"{short[0]:,}. The last columns count as missing there."
    ]


# Tables in Markdown, and the like of them that database shells print.


HEAD = 1 << 16
_LINES = re.compile(r"\r\n|\r|\n")
_RULE = re.compile(r"(?=.*--|\s*\|)(?=.*-)(?=.*[|+])[-:|+= \t]+")
_BAR, _MARKED = re.compile(r"(?<!\\)\|"), re.compile(r"[*_`\[\\&]")
_QUOTED = re.compile(r"(?<![^\r\n])(?:> ?)+(?=[|\r\n])")
_BREAK = re.compile(r"(?i) ?<br ?/?> ?")
_STYLE = re.compile(r"(?i)(?<!\\)</?(?:b|i|u|em|strong|code|sub|sup)>")


def header_line(data: bytes, options: Options) -> int | None:
    """The index of the line that heads a table: the first of some with bars, if a rule follows."""
    if b"|" not in data[:HEAD] or options.separator not in (None, "|", "bar"):
        return None
    lines = ["", *_lines(data[:HEAD].decode(errors="replace"))]
    for at, (before, line, after) in enumerate(zip(lines, lines[1:], lines[2:], strict=False)):
        if "|" in line and ("|" not in before or before.startswith("#")):
            if _RULE.fullmatch(after):
                return at
            if "|" in after and not line.startswith("#"):  # rows between bars, with no rule
                return None
    return None


def _lines(content: str) -> list[str]:
    """Without the marks of a block quote."""
    return _LINES.split(_QUOTED.sub("", content))


def read_markdown(data: bytes, header: int, options: Options, needs_all_rows: bool) -> Raw:
    """Its cells go to the reader of text, on the lines where they were. The rest is left blank."""
    lines = _lines(data.decode())
    after = range(header + 2, len(lines))
    end = next(
        (at for at in after if "|" not in lines[at] and not _RULE.fullmatch(lines[at])), None
    )
    has_borders = lines[header].lstrip().startswith("|")
    rows = [
        _cells(line, has_borders) if at >= header and not _RULE.fullmatch(line) else []
        for at, line in enumerate(lines[:end])
    ]
    tabbed = io.StringIO()
    csv.writer(tabbed, delimiter="\t", lineterminator="\n").writerows(rows)
    first = options.header if options.header is not None else (header + 1) * any(rows[header])
    options = replace(options, separator="tab", header=first)
    raw = read_delimited(tabbed.getvalue().encode(), None, options, needs_all_rows)
    more = end is not None and any("|" in line for line in lines[end:])
    notes = [f"The table ends on line {end:,}, and what follows is skipped."] if more else []
    return replace(raw, layout=raw.layout | {"separator": "bar"}, notes=(*raw.notes, *notes))


def _cells(line: str, has_borders: bool) -> list[str]:
    line = line.strip()
    if has_borders:
        line = re.sub(r"^\||(?<!\\)\|$", "", line)
    line = _STYLE.sub("", _BREAK.sub(" ", line)) if "<" in line else line
    cells = (cell.strip().replace("\\|", "|") for cell in _BAR.split(line))
    return [_plain(cell) if _MARKED.search(cell) else cell for cell in cells]


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})


def _plain(cell: str) -> str:
    """Its text as it is shown, without emphasis, code marks, links and escapes."""
    return "".join(token.content for token in _parser().parseInline(cell)[0].children)
