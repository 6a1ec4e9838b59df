"""Finding the titles and the header in the first rows of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, starmap

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.lazy import lazy
from dtcore.options import Options
from dtcore.read.dates import is_date
from dtcore.read.names import loose
from dtcore.read.numbers import ALWAYS_MISSING, PLAIN, is_missing_word, is_number, is_shorthand

SAMPLE_ROWS = 300
"""The first rows, which tell a table's layout and form."""
MOST_TITLE_ROWS, MOST_ROWS_APART = 40, 8
_ANSWERS = {"yes", "no", "true", "false"}
_ORANGE_TYPES = {"", "c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"", "c", "class", "m", "meta", "i", "ignore", "w", "weight"}
_LETTER = re.compile("[A-Za-z]")
_YEAR = re.compile(r"19\d\d|20\d\d")


@dataclass(frozen=True)
class Row:
    """One row of a file as text, with the number of the line on which it starts."""

    line: int
    cells: list[str]
    """The cells without surrounding spaces."""

    @lazy
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return len(self.cells) - self.cells.count("")

    @property
    def is_rule(self) -> bool:
        """Whether the row is a line of dashes under a header."""
        is_drawn = not "".join(self.cells).strip("-=+:")
        return is_drawn and any("---" in cell or "===" in cell for cell in self.cells)


@dataclass(frozen=True)
class Header:
    """A table's row of column names, if it has one, and where its data begins."""

    row: Row | None
    first_data: int
    """The index of the first row of data."""
    skipped: int
    """The number of lines above the table."""
    notes: tuple[str, ...] = ()

    @property
    def layout(self) -> dict[str, str]:
        header = f"line {self.row.line}" if self.row else "none"
        return {"header": header, "skipped": text.plural(self.skipped, "line")}


def find_header(rows: Sequence[Row], options: Options) -> Header:
    """Find the header among a table's first rows, unless the options say where it is."""
    first_line = options.header or (options.skip or 0) + 1
    used = [i for i, row in enumerate(rows) if row.line >= first_line and row.filled]
    used = [index for index in used if not rows[index].is_rule]
    if not used:
        raise DtreeError(
            "It is empty." if first_line == 1 else f"It ends before line {first_line}."
        )
    notes, topmost = [], rows[used[0]]
    if not options.header and options.skip is None:
        used = used[_rows_set_apart([rows[index] for index in used]) :]
        used = used[_title_rows([rows[index] for index in used]) :]
    first, body = rows[used[0]], [rows[index] for index in used[1:]]
    line, title = first.line, next(filter(None, topmost.cells))[:40]
    if first is not topmost:
        notes.append(f"Skipped {text.plural(line - 1, 'line')} above the table, from '{title}'.")
    if options.header is not None:
        is_header, is_sure = bool(options.header), True
    elif options.names:
        is_header, is_sure = _is_header_to_replace(first, body, options.names)
    else:
        is_header = _is_header(first, body, options)
        is_sure = is_header and _is_plain_header(first, body)
    if not is_header:
        if not is_sure:
            notes.append(f"Line {line} is read as data. If it holds names, give --header {line}.")
        return Header(None, used[0], line - 1, (*notes,))
    if not body:
        raise DtreeError("It has a header but no rows. If that line is data, give --header 0.")
    if not is_sure:
        notes.append(f"Line {line} is read as the columns' names. If it is data, give --header 0.")
    if more := _more_header_rows(body):
        lines, start = text.plural(more, "line"), next(filter(None, body[0].cells))[:40]
        notes.append(f"Skipped {lines} of types or units below the names, from '{start}'.")
    rules = [index for index in range(used[more], used[more + 1]) if rows[index].is_rule]
    return Header(first, max(rules, default=used[more]) + 1, line - 1, (*notes,))


@lru_cache(maxsize=8192)
def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def is_word(cell: str) -> bool:
    is_missing = cell in ALWAYS_MISSING or is_missing_word(cell)
    return not (is_missing or is_value(cell) or is_shorthand(cell))


def _column(rows: Sequence[Row], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells) and row.cells[index]]


def _over_values(row: Row, body: Sequence[Row]) -> list[str]:
    """The row's cells that stand above columns of numbers or dates."""
    over = []
    for index, cell in enumerate(row.cells[:200]):
        below = _column(body[:30], index)
        values = sum(map(is_value, below))
        if values > 2 * sum(map(is_word, below)):
            over.append(cell)
    return over


def _recurring(row: Row, body: Sequence[Row]) -> list[str]:
    """The row's words that come again in their own columns, other than in copies of the row."""
    others = [one for one in body if one.cells != row.cells]
    cells = enumerate(row.cells[:200])
    return [cell for index, cell in cells if is_word(cell) and cell in _column(others, index)]


def _names_plainly(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has words over columns of values or, with none, only words that never recur."""
    if over := _over_values(row, body):
        return any(is_word(cell) and cell.lower() != "none" for cell in over)
    return not _recurring(row, body)


def _is_plain_header(row: Row, body: Sequence[Row]) -> bool:
    return _names_plainly(row, body) and not any(map(is_value, _over_values(row, body)))


def _is_surely_header(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row is so clearly the header that the rows above it must be titles."""
    if not _names_plainly(row, body) or any(map(is_value, row.cells)):
        return False
    columns = [_column(body, index) for index, cell in enumerate(row.cells[:200]) if cell]
    repeating = sum(len(set(cells)) < len(cells) for cells in columns)
    return bool(_over_values(row, body)) or repeating > max(len(columns) / 2, 1)


def _rows_set_apart(rows: Sequence[Row]) -> int:
    """How many rows above a header are # comments, or end at an empty line, however wide."""
    for index, row in enumerate(rows[1 : min(MOST_TITLE_ROWS, len(rows) - 2)], 1):
        above, after = rows[:index], rows[index + 1]
        comments = all(one.cells[0].startswith("#") and one.cells[0] != "#" for one in above)
        apart = row.line > above[-1].line + 1 and (after.line == row.line + 1 or index > 1)
        whole = row.filled >= max(after.filled - 1, 2)
        # A header may come again after an empty line, where files have been joined.
        fresh = all(row.cells != one.cells for one in above)
        # Among text alone, rows as wide as this one are the table's own.
        alike = index > 1 and all(one.filled == row.filled for one in above)
        apart = apart and not (alike and not _over_values(row, rows[index + 1 :]))
        if (comments or apart) and whole and fresh and _is_surely_header(row, rows[index + 1 :]):
            return index if comments or index <= MOST_ROWS_APART else 0
    return 0


def _title_rows(rows: Sequence[Row]) -> int:
    """How many rows come before the one that is as wide as the table."""
    widths = Counter(row.filled for row in rows)
    width = max(widths, key=lambda filled: (widths[filled], filled))  # a tie goes to the wider
    narrowest = width - 1 if width > 3 else max(width, 2)  # a header may lack one name
    for index, row in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
        above = rows[:index]
        if row.filled < narrowest or any(r.filled >= row.filled for r in above):
            continue
        if not above:
            if row.filled >= width:
                return 0
            continue
        # A header with an empty name is narrow too. It is a title only if what follows is a header,
        # or if it is very narrow or set apart.
        named = _is_surely_header(row, rows[index + 1 :])
        data = any(map(is_value, row.cells)) and not _counts_up(row, rows[index + 1 :])
        narrow = all(r.filled == 1 and (len(r.cells) < width or not data) for r in above)
        narrow = narrow and (width > 2 or all(r.cells[0] for r in above))
        apart = row.line > above[-1].line + 1 and above[-1].filled <= width / 2
        if named or ((narrow or apart) and not any(is_value(c) for r in above for c in r.cells)):
            return index
        if row.filled >= width:
            break
    return 0


def _more_header_rows(body: Sequence[Row]) -> int:
    """How many rows below the names hold Orange's types and roles, or the numbers' units."""
    first, *rest = body
    if len(rest) < 2 or _recurring(first, rest):
        return 0
    # Orange may list a column's categories in place of its type, and have no row of roles.
    types = {cell for cell in first.cells if " " not in cell}
    if any(types) and types <= _ORANGE_TYPES and len(rest) > 3:
        return 2 if set(rest[0].cells) <= _ORANGE_ROLES else 1
    units = sum(map(is_word, _over_values(first, rest)))
    return 1 if units == first.filled and len(first.cells) > 1 else 0


def _is_header(first: Row, body: Sequence[Row], options: Options) -> bool:
    over, recurring = _over_values(first, body), _recurring(first, body)
    if not body or (over and _names_plainly(first, body)) or _counts_up(first, body):
        return True
    asked = options.target in first.cells and options.target not in recurring
    if any(map(is_value, over)):
        return not recurring and asked and is_word(options.target or "")
    words = sum(map(is_word, first.cells[:200]))
    return asked or (len(recurring) <= words / 2 and not _ANSWERS & {*map(str.lower, recurring)})


def _is_header_to_replace(
    first: Row, body: Sequence[Row], names: Sequence[str]
) -> tuple[bool, bool]:
    """Whether the first row is a header, and whether that is beyond doubt.

    Once the given names stand in its place a wrong guess cannot be seen, so each column has a vote,
    and a close result is refused.
    """
    known, recurring = set(map(loose, names)), _recurring(first, body)
    cells = [cell for cell in first.cells[:200] if cell]
    if 2 * sum(loose(cell) in known and cell not in recurring for cell in cells) > len(cells):
        return True, True
    if not body:
        return False, any(map(is_value, cells))
    if _counts_up(first, body):
        return True, False
    over = _over_values(first, body)
    as_names = sum(map(is_word, over))
    as_data, plainly = len(over) - as_names + len(recurring), as_names > 1
    for index, cell in enumerate(first.cells[:200]):
        below = _column(body, index)
        if is_word(cell) and cell not in over + recurring and len(set(below)) <= len(below) / 2:
            as_names += 1  # a word that is none of its column's few categories
    if as_data > as_names:
        return False, bool(recurring) and not as_names
    if as_names > 2 * as_data:
        return True, plainly and not as_data
    raise DtreeError(
        f"Line {first.line} may be a header or a row. Give --header {first.line} if --names "
        "replaces it, or --header 0 if it is data."
    )


def _counts_up(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row names columns by a rising series: 0, 1, 2; years; wavelengths; A, B, C."""
    cells = [(cell, _column(body, index)) for index, cell in enumerate(row.cells[:200]) if cell]
    form = PLAIN if any(PLAIN.fullmatch(cell) for cell, _ in cells) else _LETTER
    series = [(cell, below) for cell, below in cells if form.fullmatch(cell)]
    words = [(cell, below) for cell, below in cells if is_word(cell) and not form.fullmatch(cell)]
    if not series or any(cell in below for cell, below in words):
        return False
    places = [ord(cell) if cell.isalpha() else float(cell) for cell, _ in series]
    steps = {round(b - a, 9) for a, b in pairwise(places)}
    if min(steps, default=1) <= 0:
        return False
    if all(_YEAR.fullmatch(cell) for cell, _ in series):
        return not any(_YEAR.fullmatch(cell) for _, below in series for cell in below[:30])
    # In a column with few categories, a word that never comes again is a name.
    named = any(len(set(below)) <= len(below) / 4 for _, below in words)
    from_zero = places[0] == 0 and steps == {1}
    if len(series) < 3:
        return named and from_zero
    return from_zero or (named and len(steps) == 1) or all(starmap(_is_far_from, series))


def _is_far_from(cell: str, below: Sequence[str]) -> bool:
    """Whether a number lies several times the range of those below it away from them."""
    values = [float(other) for other in below if PLAIN.fullmatch(other)]
    if cell.isalpha() or len(values) < 5:
        return False
    low, high = min(values), max(values)
    return max(low - float(cell), float(cell) - high) > 3 * (high - low) > 0
