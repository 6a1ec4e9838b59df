"""Tables that were laid out for the eye: in columns set apart by spaces, or in Markdown.

No single character parts their cells, so pandas cannot read them. They are cut into cells here, and
written again with tabs. Every row stays on its line, so that messages name the user's lines.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from dtcore.arrays import Array
from dtcore.read.header import SAMPLE_ROWS
from dtcore.read.records import Records, csv

_LINE_END = re.compile(r"\r\n|\r|\n")


# Columns that are set apart by spaces


_Cutter = Callable[[str], list[str]]
"""A way to cut a line into its cells."""


def spaced_records(content: str) -> Records:
    """The records of a table whose columns are set apart by spaces."""
    lines = _spaced_lines(content)
    cut = _best_cutter([line for line in lines if line.strip()])
    return Records.of_cells(map(cut, lines))


def spaced_agreement(content: str) -> float:
    """The share of the first lines that spaces cut into the same number of cells, more than one."""
    lines = [line for line in _spaced_lines(content)[:SAMPLE_ROWS] if line.strip()]
    return _agreement(_best_cutter(lines), lines)


def rows_of_usual_width(widths: Iterable[int]) -> int:
    """How many rows have the commonest number of cells. Rows of one cell do not count."""
    rows_by_width = Counter(width for width in widths if width > 1)
    return max(rows_by_width.values(), default=0)


def _spaced_lines(content: str) -> list[str]:
    return [line.expandtabs() for line in _LINE_END.split(content)]


def _agreement(cut: _Cutter, lines: Sequence[str]) -> float:
    widths = [len(cut(line)) for line in lines[:SAMPLE_ROWS]]
    return rows_of_usual_width(widths) / max(len(widths), 1)


def _best_cutter(lines: Sequence[str]) -> _Cutter:
    """The cutter that gives the most of these lines, none of them blank, the same number of cells.

    There are three, and the simplest wins a tie. They cut at every space; at runs of spaces, so
    that a cell may hold single spaces; and by position, so that a cell may also be blank.
    """
    best: _Cutter = _at_spaces
    agreement = _agreement(_at_spaces, lines)
    if (at_runs := _agreement(_at_runs_of_spaces, lines)) > agreement:
        best, agreement = _at_runs_of_spaces, at_runs
    is_padded = sum("  " in line for line in lines) > len(lines) / 2
    if agreement == 1 or not is_padded:
        return best

    by_position = _cutter_by_position(lines)
    # Columns that do not quite line up run together, and then all lines agree on too few cells.
    loses_columns = len(by_position(lines[-1])) < len(best(lines[-1]))
    if _agreement(by_position, lines) > agreement and not loses_columns:
        return by_position
    return best


def _at_spaces(line: str) -> list[str]:
    """Cut at every space that is outside quotes."""
    return list(next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True), []))


def _at_runs_of_spaces(line: str) -> list[str]:
    return re.split(r"  +", line.strip())


def _cutter_by_position(lines: Sequence[str]) -> _Cutter:
    """A cutter that cuts at the places where every line has a space.

    The header is the first line with two spaces in a row. Lines above it are titles, and stay
    whole.
    """
    header = next(index for index, line in enumerate(lines) if "  " in line)
    titles = set(lines[:header])
    width = max(len(_on_screen(line)) for line in lines) + 1
    spans = _column_spans(
        in_header=_inked([lines[header]], width), below=_inked(lines[header + 1 :], width)
    )

    def cut(line: str) -> list[str]:
        if line in titles:
            return [line]
        placed = _on_screen(line)
        return [placed[start:stop].replace("\0", "") for start, stop in spans]

    return cut


def _on_screen(line: str) -> str:
    """The line with a NUL after each wide character, so that an index is a place on the screen."""
    if line.isascii():
        return line
    return "".join(character.ljust(cell_len(character), "\0") for character in line)


def _inked(lines: Sequence[str], width: int) -> Array:
    """For each place on the screen, whether any of the lines has something but a space there."""
    is_inked = np.zeros(width, bool)
    for line in lines:
        for word in re.finditer(r"[^ ]+", _on_screen(line)):
            is_inked[word.start() : word.end()] = True
    return is_inked


def _column_spans(in_header: Array, below: Array) -> list[tuple[int, int]]:
    """Where each column starts and stops, given the places that are inked in the header and below.

    A word of the header with nothing below it belongs to a longer name, as in `unit price`.
    """
    in_column = in_header | below
    if not below.any():
        return _runs(in_column)
    for start, stop in _runs(in_column):
        if below[start:stop].any():
            continue
        for space in (stop, start - 1):  # join it to the next word, or else to the one before
            if 0 < space < len(in_column) - 1 and in_header[space - 1] and in_header[space + 1]:
                in_column[space] = True
                break
    return _runs(in_column)


def _runs(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of True, in a mask that ends with False."""
    changes = np.flatnonzero(np.diff(mask, prepend=False)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


# Markdown, and the similar tables that database shells print


_SEARCHED_BYTES = 1 << 16
"""A table must begin within this many bytes."""
_RULE = re.compile(r"(?=.*--|\s*\|)(?=.*-)(?=.*[|+])[-:|+= \t]+")
"""A line such as |---|:-:| or +----+----+."""
_BLOCK_QUOTE = re.compile(r"(?<![^\r\n])(?:> ?)+(?=[|\r\n])")
_BAR = re.compile(r"(?<!\\)\|")
_OUTER_BARS = re.compile(r"^\||(?<!\\)\|$")
_BREAK_TAG = re.compile(r"(?i) ?<br ?/?> ?")
_STYLE_TAG = re.compile(r"(?i)(?<!\\)</?(?:b|i|u|em|strong|code|sub|sup)>")
_MARKUP = re.compile(r"[*_`\[\\&]")


class MarkdownTable(NamedTuple):
    """A document's first table. Its rules, and the lines above it, are kept as empty records."""

    records: Records
    header_line: int
    """The header's line, as a value of `--header`. It is 0 if the names are all blank."""
    notes: tuple[str, ...]


def find_markdown_table(data: bytes) -> MarkdownTable | None:
    """The first table in Markdown, or None if the text has none."""
    header = _index_of_header(data[:_SEARCHED_BYTES])
    if header is None:
        return None
    lines = _markdown_lines(data.decode())
    end = header + 2
    while end < len(lines) and ("|" in lines[end] or _RULE.fullmatch(lines[end])):
        end += 1

    has_outer_bars = lines[header].lstrip().startswith("|")
    rows: list[list[str]] = [[] for _ in range(header)]
    for line in lines[header:end]:
        rows.append([] if _RULE.fullmatch(line) else _markdown_cells(line, has_outer_bars))
    header_line = header + 1 if any(rows[header]) else 0
    notes = []
    if any("|" in line for line in lines[end:]):
        notes.append(f"The table ends on line {end:,}, and what follows is skipped.")
    return MarkdownTable(Records.of_cells(rows), header_line, tuple(notes))


def _index_of_header(head: bytes) -> int | None:
    """The index of a table's header: the first in a run of lines with bars, if a rule follows."""
    if b"|" not in head:
        return None
    lines = _markdown_lines(head.decode(errors="replace"))
    for index, line in enumerate(lines[:-1]):
        before = lines[index - 1] if index else ""
        after = lines[index + 1]
        # A heading starts with #, and may have a bar without being a row.
        is_first_with_bars = "|" in line and ("|" not in before or before.startswith("#"))
        if not is_first_with_bars:
            continue
        if _RULE.fullmatch(after):
            return index
        if "|" in after and not line.startswith("#"):  # Bars are just this table's separator.
            return None
    return None


def _markdown_lines(content: str) -> list[str]:
    """The lines, without the > of a block quote around a table."""
    return _LINE_END.split(_BLOCK_QUOTE.sub("", content))


def _markdown_cells(line: str, has_outer_bars: bool) -> list[str]:
    line = line.strip()
    if has_outer_bars:
        line = _OUTER_BARS.sub("", line)
    if "<" in line:
        line = _STYLE_TAG.sub("", _BREAK_TAG.sub(" ", line))
    return [_as_shown(cell.strip().replace("\\|", "|")) for cell in _BAR.split(line)]


def _as_shown(cell: str) -> str:
    """A cell's text without emphasis, code marks, links and escapes."""
    if not _MARKUP.search(cell):
        return cell
    return "".join(token.content for token in _markdown_parser().parseInline(cell)[0].children)


@cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False})
