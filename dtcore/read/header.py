"""Finding the header among the first rows of a text file or a worksheet.

Nothing in such a file marks its header, so `find_header` guesses, in three steps:

1. It skips what stands above the table: first a preamble of comments or of rows that an empty line
   sets apart, and then titles, which are rows with few cells.
2. It judges whether the first row that is left holds names or data.
3. It skips any rows of types or units below the names, and a rule of dashes.

Each step compares a row with the columns below it, which `_PossibleHeader` does. A cell is a
*value* if it is a number or a date, and a *word* if it is any other text that is not missing.
Names tend to be words that stand over values, and that do not come again in their own columns.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read.dates import is_date
from dtcore.read.names import loose_name
from dtcore.read.numbers import (
    ALWAYS_MISSING,
    PLAIN_NUMBER,
    is_missing_word,
    is_number,
    is_shorthand,
)

SAMPLE_ROWS = 300
"""A table's layout, and how its cells are written, are judged from this many first rows."""
_JUDGED_COLUMNS = 200
"""A wide row is judged by this many of its first cells."""
_JUDGED_ROWS = 30
"""Whether a column holds values is judged from this many rows."""
_MOST_ROWS_ABOVE = 40
"""The header is looked for only among this many first rows."""
_MOST_ROWS_SET_APART = 8
"""With more rows than this above an empty line, they are a table and not a preamble."""

_YES_OR_NO = {"yes", "no", "true", "false"}
_ORANGE_TYPES = {"", "c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "c", "class", "m", "meta", "i", "ignore", "w", "weight"}
"""Files of the program Orange have a row of types below the names, and perhaps one of roles."""
_LETTER = re.compile("[A-Za-z]")
_YEAR = re.compile(r"19\d\d|20\d\d")


@dataclass(frozen=True)
class Row:
    """One row of a file as text, with the number of the line on which it starts."""

    line: int
    cells: list[str]
    """The cells without surrounding spaces."""
    line_count: int = 1
    """How many lines it takes. A quoted cell may hold line breaks."""

    @lazy
    def filled_cells(self) -> int:
        """The number of cells that are not blank."""
        return len(self.cells) - self.cells.count("")

    @property
    def is_rule(self) -> bool:
        """Whether the row is a line of dashes, as under a header."""
        is_drawn = not "".join(self.cells).strip("-=+:")
        return is_drawn and any("---" in cell or "===" in cell for cell in self.cells)


@dataclass(frozen=True)
class Header:
    """A table's row of column names, if it has one, and where its data begins."""

    row: Row | None
    first_data: int
    """The index of the first row of data among all of the file's rows, including empty ones."""
    lines_above: int
    """The number of lines above the table."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> dict[int, str]:
        """The names that are not blank, by the index of their column."""
        cells = self.row.cells if self.row else []
        return {column: name for column, name in enumerate(cells) if name}

    @property
    def layout(self) -> dict[str, str]:
        header = f"line {self.row.line}" if self.row else "none"
        return {"header": header, "skipped": text.plural(self.lines_above, "line")}


def rows_needed(options: Options) -> int:
    """How many of a table's first rows to give to `find_header`."""
    return SAMPLE_ROWS + (options.header or options.skip or 0)


def find_header(rows: Sequence[Row], options: Options) -> Header:
    """Find the header among a table's first rows, unless the options say where it is."""
    table, notes = _rows_of_table(rows, options)
    first, *body = table
    line = first.line

    verdict = _judge_first_row(_PossibleHeader(first, body), options)
    if not verdict.is_header:
        if not verdict.is_sure:
            notes.append(f"Line {line} is read as data. If it holds names, give --header {line}.")
        return Header(None, rows.index(first), lines_above=line - 1, notes=tuple(notes))
    if not body:
        raise DtreeError("It has a header but no rows. If that line is data, give --header 0.")
    if not verdict.is_sure:
        notes.append(f"Line {line} is read as the columns' names. If it is data, give --header 0.")

    subheaders = _count_subheaders(body)
    if subheaders:
        lines, start = text.plural(subheaders, "line"), excerpt(body[0].cells)
        notes.append(f"Skipped {lines} of types or units below the names, from '{start}'.")
    # The data begins after the last row of names or units, and after any rule below that.
    first_data = rows.index(table[subheaders]) + 1
    for index in range(first_data, rows.index(body[subheaders])):
        if rows[index].is_rule:
            first_data = index + 1
    return Header(first, first_data, lines_above=line - 1, notes=tuple(notes))


def excerpt(cells: Sequence[str]) -> str:
    """The start of the first cell that is not blank, by which a note points to a row."""
    return next(cell for cell in cells if cell)[:40]


# How a row compares with the columns below it


@lru_cache(maxsize=8192)
def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return is_number(cell) or is_date(cell)


def is_word(cell: str) -> bool:
    """Whether a cell is text that is neither missing, nor a value, nor shorthand such as 5K."""
    is_missing = cell in ALWAYS_MISSING or is_missing_word(cell)
    return not (is_missing or is_value(cell) or is_shorthand(cell))


class _HeadedColumn(NamedTuple):
    """One cell of a possible header, and the cells below it that are not blank."""

    top: str
    below: list[str]

    @property
    def distinct(self) -> int:
        """The number of different cells below."""
        return len(set(self.below))


@dataclass(frozen=True)
class _PossibleHeader:
    """A row that may be the header, with the evidence that the rows below it give."""

    row: Row
    body: Sequence[Row]

    @property
    def cells(self) -> list[str]:
        """The cells that the row is judged by."""
        return self.row.cells[:_JUDGED_COLUMNS]

    @lazy
    def columns(self) -> list[_HeadedColumn]:
        """Each of the row's cells that is not blank, with its column."""
        return [
            _HeadedColumn(cell, _column(self.body, index))
            for index, cell in enumerate(self.cells)
            if cell
        ]

    @lazy
    def cells_over_values(self) -> list[str]:
        """The row's cells that stand above columns of numbers or dates."""
        over_values = []
        for index, cell in enumerate(self.cells):
            below = _column(self.body[:_JUDGED_ROWS], index)
            if sum(map(is_value, below)) > 2 * sum(map(is_word, below)):
                over_values.append(cell)
        return over_values

    @lazy
    def recurring_words(self) -> list[str]:
        """The row's words that come again in their own columns, other than in copies of the row."""
        others = [row for row in self.body if row.cells != self.row.cells]
        return [
            cell
            for index, cell in enumerate(self.cells)
            if is_word(cell) and cell in _column(others, index)
        ]

    @property
    def has_value_over_values(self) -> bool:
        return any(map(is_value, self.cells_over_values))

    @property
    def reads_as_names(self) -> bool:
        """Whether a word stands over values or, if no column has values, no word recurs."""
        if self.cells_over_values:
            # In a column of numbers, None is how Python writes a missing one.
            return any(is_word(cell) and cell.lower() != "none" for cell in self.cells_over_values)
        return not self.recurring_words

    @property
    def is_unmistakable(self) -> bool:
        """Whether the row is so clearly the header that any rows above it must be titles."""
        if not self.reads_as_names or any(map(is_value, self.row.cells)):
            return False
        if self.cells_over_values:
            return True
        # A word that never recurs is evidence only if other words in its column do recur.
        repeating = sum(column.distinct < len(column.below) for column in self.columns)
        return repeating > max(len(self.columns) / 2, 1)


def _column(rows: Sequence[Row], index: int) -> list[str]:
    """The cells of a column that are not blank."""
    return [row.cells[index] for row in rows if index < len(row.cells) and row.cells[index]]


def _is_series(header: _PossibleHeader) -> bool:
    """Whether a row names its columns by a rising series: 0, 1, 2; years; wavelengths; A, B, C."""
    has_numbers = any(PLAIN_NUMBER.fullmatch(column.top) for column in header.columns)
    term = PLAIN_NUMBER if has_numbers else _LETTER
    series = [column for column in header.columns if term.fullmatch(column.top)]
    under_words = [
        column
        for column in header.columns
        if is_word(column.top) and not term.fullmatch(column.top)
    ]
    if not series or any(column.top in column.below for column in under_words):
        return False
    terms = [float(column.top) if has_numbers else ord(column.top) for column in series]
    steps = {round(later - earlier, 9) for earlier, later in pairwise(terms)}
    if any(step <= 0 for step in steps):
        return False

    # Years are names unless the columns hold years too.
    if all(_YEAR.fullmatch(column.top) for column in series):
        below = (cell for column in series for cell in column.below[:_JUDGED_ROWS])
        return not any(map(_YEAR.fullmatch, below))

    # A row of data may rise by chance, so one more clue is needed, or two for a short series.
    counts_from_zero = terms[0] == 0 and steps == {1}
    # In a column with few categories, a word that never comes again is a name.
    has_a_name = any(column.distinct <= len(column.below) / 4 for column in under_words)
    if len(series) < 3:
        return counts_from_zero and has_a_name
    if counts_from_zero or (has_a_name and len(steps) == 1):
        return True
    return has_numbers and all(map(_is_far_from_its_column, series))


def _is_far_from_its_column(column: _HeadedColumn) -> bool:
    """Whether the top number lies further from the numbers below than three times their range."""
    values = [float(cell) for cell in column.below if PLAIN_NUMBER.fullmatch(cell)]
    if len(values) < 5:
        return False
    low, high, top = min(values), max(values), float(column.top)
    return low < high and max(low - top, top - high) > 3 * (high - low)


# Step 1: what stands above the table


def _rows_of_table(rows: Sequence[Row], options: Options) -> tuple[list[Row], list[str]]:
    """The rows from the table's top, less empty rows and rules, and a note on any skipped above."""
    first_line = options.header or (options.skip or 0) + 1
    table = [row for row in rows if row.line >= first_line and row.filled_cells and not row.is_rule]
    if not table:
        raise DtreeError(
            "It is empty." if first_line == 1 else f"It ends before line {first_line}."
        )
    if options.header or options.skip is not None:
        return table, []

    topmost = table[0]
    table = table[_count_preamble(table) :]
    table = table[_count_titles(table) :]
    if table[0] is topmost:
        return table, []
    lines = text.plural(table[0].line - 1, "line")
    return table, [f"Skipped {lines} above the table, from '{excerpt(topmost.cells)}'."]


def _count_preamble(rows: Sequence[Row]) -> int:
    """How many first rows, however wide, are comments or are set apart by an empty line.

    They count only if an unmistakable header follows them.
    """
    for index in range(1, min(_MOST_ROWS_ABOVE, len(rows) - 2)):
        above, row, below = rows[:index], rows[index], rows[index + 1 :]
        narrowest_header = max(below[0].filled_cells - 1, 2)  # it may lack one name
        if row.filled_cells < narrowest_header:
            continue
        # A header may come again after an empty line, where files have been joined.
        if any(row.cells == earlier.cells for earlier in above):
            continue
        header = _PossibleHeader(row, below)
        if all(map(_is_comment, above)) and header.is_unmistakable:
            return index
        if _are_set_apart(above, header) and header.is_unmistakable:
            return index if index <= _MOST_ROWS_SET_APART else 0
    return 0


def _is_comment(row: Row) -> bool:
    """Whether a row starts with #. By itself, # is the name of a column of row numbers."""
    return row.cells[0].startswith("#") and row.cells[0] != "#"


def _are_set_apart(above: Sequence[Row], header: _PossibleHeader) -> bool:
    """Whether an empty line parts the rows `above` from the header, and is not a gap in a table."""
    if not _have_empty_line_between(above[-1], header.row):
        return False
    if len(above) == 1:  # The file may have an empty line after every row.
        return not _have_empty_line_between(header.row, header.body[0])
    # In a table of text alone, rows that are as wide as the header belong to the table.
    are_as_wide = all(row.filled_cells == header.row.filled_cells for row in above)
    return not are_as_wide or bool(header.cells_over_values)


def _have_empty_line_between(upper: Row, lower: Row) -> bool:
    """Whether any line lies between two rows. A rule of dashes counts as an empty line."""
    return lower.line > upper.line + upper.line_count


def _count_titles(rows: Sequence[Row]) -> int:
    """How many narrow rows are titles above the first row that is about as wide as the table."""
    rows_by_width = Counter(row.filled_cells for row in rows)
    # The table's width is the commonest one, and a tie goes to the wider.
    width = max(rows_by_width, key=lambda filled: (rows_by_width[filled], filled))
    narrowest_header = width - 1 if width > 3 else max(width, 2)  # it may lack one name
    for index in range(min(_MOST_ROWS_ABOVE, len(rows) - 1)):
        above, row, below = rows[:index], rows[index], rows[index + 1 :]
        is_widest_so_far = all(title.filled_cells < row.filled_cells for title in above)
        if row.filled_cells < narrowest_header or not is_widest_so_far:
            continue
        if above and _are_titles(above, _PossibleHeader(row, below), width):
            return index
        if row.filled_cells >= width:
            break
    return 0


def _are_titles(above: Sequence[Row], header: _PossibleHeader, width: int) -> bool:
    """Whether the narrow rows `above` are titles, and not data or a header that lacks names."""
    if header.is_unmistakable:
        return True
    if any(is_value(cell) for row in above for cell in row.cells):  # They may be data with gaps.
        return False
    if _have_empty_line_between(above[-1], header.row) and above[-1].filled_cells <= width / 2:
        return True

    # In the remaining cases, a title must be a row of one cell.
    if any(row.filled_cells > 1 for row in above):
        return False
    if width <= 2 and not all(row.cells[0] for row in above):  # pandas heads a Series with ",name"
        return False
    # A row such as `name,,` with data below it is no title, but a header that names one column.
    is_data_below = any(map(is_value, header.row.cells)) and not _is_series(header)
    has_separators = any(len(row.cells) >= width for row in above)
    return not (is_data_below and has_separators)


# Step 2: whether the first row holds names or data


class _HeaderVerdict(NamedTuple):
    is_header: bool
    is_sure: bool
    """If this is false, a note tells the user how to overrule the verdict."""


def _judge_first_row(first: _PossibleHeader, options: Options) -> _HeaderVerdict:
    if options.header is not None:
        return _HeaderVerdict(is_header=options.header != 0, is_sure=True)
    if options.names:
        return _judge_by_vote(first, options.names)
    if not _is_header(first, options.target):
        return _HeaderVerdict(is_header=False, is_sure=False)
    is_plain = first.reads_as_names and not first.has_value_over_values
    return _HeaderVerdict(is_header=True, is_sure=is_plain)


def _is_header(first: _PossibleHeader, target: str | None) -> bool:
    """Whether the first row is a header. The first rule that applies decides.

    Most tables have a header, so a doubtful row is taken for one.
    """
    if not first.body:
        return True
    if first.cells_over_values and first.reads_as_names:
        return True
    if _is_series(first):
        return True

    # A value over values is data, unless the user has named the target by a word of this row.
    has_target = target in first.row.cells and target not in first.recurring_words
    if first.has_value_over_values:
        return has_target and is_word(target or "") and not first.recurring_words
    if has_target:
        return True

    # A name may also be one of its column's categories, but seldom is, and never yes or no.
    if any(word.lower() in _YES_OR_NO for word in first.recurring_words):
        return False
    return len(first.recurring_words) <= sum(map(is_word, first.cells)) / 2


def _judge_by_vote(first: _PossibleHeader, given_names: Sequence[str]) -> _HeaderVerdict:
    """Judge the first row when `--names` is given, and so will replace it if it is a header.

    A wrong guess could not be seen under the given names. So each column votes for header or data.
    Data wins by a simple majority, and a header by more than two to one. The rest is refused.
    """
    cells = [cell for cell in first.cells if cell]
    names = {loose_name(name) for name in given_names}
    among_names = sum(
        loose_name(cell) in names and cell not in first.recurring_words for cell in cells
    )
    if among_names > len(cells) / 2:
        return _HeaderVerdict(is_header=True, is_sure=True)
    if not first.body:
        return _HeaderVerdict(is_header=False, is_sure=any(map(is_value, cells)))
    if _is_series(first):
        return _HeaderVerdict(is_header=True, is_sure=False)

    words_over_values = sum(map(is_word, first.cells_over_values))
    # A word over a column with few categories, and not among them, is likely to be a name.
    words_over_categories = sum(
        is_word(column.top) and column.distinct <= len(column.below) / 2
        for column in first.columns
        if column.top not in first.cells_over_values and column.top not in first.recurring_words
    )
    for_header = words_over_values + words_over_categories
    for_data = len(first.cells_over_values) - words_over_values + len(first.recurring_words)
    if for_data > for_header:
        is_sure = bool(first.recurring_words) and for_header == 0
        return _HeaderVerdict(is_header=False, is_sure=is_sure)
    if for_header > 2 * for_data:
        return _HeaderVerdict(is_header=True, is_sure=words_over_values > 1 and for_data == 0)
    line = first.row.line
    raise DtreeError(
        f"Line {line} may be a header or a row. Give --header {line} if --names "
        "replaces it, or --header 0 if it is data."
    )


# Step 3: what stands between the names and the data


def _count_subheaders(body: Sequence[Row]) -> int:
    """How many rows below the names hold the numbers' units, or the types and roles of Orange."""
    first, *rest = body
    subheader = _PossibleHeader(first, rest)
    if len(rest) < 2 or subheader.recurring_words:
        return 0

    # Orange may list a column's categories, with spaces, in place of its type.
    types = {cell for cell in first.cells if " " not in cell}
    if any(types) and types <= _ORANGE_TYPES and len(rest) > 3:
        has_roles = set(rest[0].cells) <= _ORANGE_ROLES
        return 2 if has_roles else 1

    # A row of units has nothing but words over values.
    units = sum(map(is_word, subheader.cells_over_values))
    return 1 if units == len(subheader.columns) and len(first.cells) > 1 else 0
