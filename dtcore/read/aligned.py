"""Tables whose columns are set apart by spaces."""

import io
import re
from collections import Counter
from collections.abc import Callable

import numpy as np
from rich.cells import cell_len

from dtcore.read.header import SAMPLE_ROWS
from dtcore.read.records import csv
from dtcore.util.arrays import Array

Splitter = Callable[[str], list[str]]


def agreement(sample: str) -> float:
    """The share of the lines that spaces cut into the same number of cells, more than one."""
    return _best(_lines(sample)[:SAMPLE_ROWS])[0]


def with_tabs(table: str) -> str:
    """The same lines with tabs between the cells."""
    lines = _lines(table)
    _, split = _best(lines)
    result = io.StringIO()
    csv.writer(result, delimiter="\t", lineterminator="\n").writerows(map(split, lines))
    return result.getvalue()


def _lines(table: str) -> list[str]:
    return [line.expandtabs() for line in re.split(r"\r\n|\r|\n", table)]


def _best(lines: list[str]) -> tuple[float, Splitter]:
    """The splitter that gives the most lines one width, after their share of the lines.

    Cells may hold single spaces, or be blank, if the columns line up.
    """
    filled = [line for line in lines if line.strip()]

    def score(split: Splitter) -> tuple[float, Splitter]:
        widths = Counter(len(split(line)) for line in filled[:SAMPLE_ROWS])
        common = max((count for width, count in widths.items() if width > 1), default=0)
        return common / max(widths.total(), 1), split

    best = max(score(_at_spaces), score(_at_wide_spaces), key=lambda scored: scored[0])
    if best[0] < 1 and sum("  " in line for line in filled) > len(filled) / 2:
        in_place = score(_by_position(filled))
        width = len(best[1](filled[-1]))
        if in_place[0] > best[0] and len(in_place[1](filled[-1])) >= width:
            return in_place
    return best


def _at_spaces(line: str) -> list[str]:
    return list(next(csv.reader([line.strip()], delimiter=" ", skipinitialspace=True), []))


def _at_wide_spaces(line: str) -> list[str]:
    return re.split(r"  +", line.strip())


def _by_position(lines: list[str]) -> Splitter:
    """A splitter that cuts where every line below the titles has a space."""

    def on_screen(line: str) -> str:  # a wide character takes two places
        return line if line.isascii() else "".join(c.ljust(cell_len(c), "\0") for c in line)

    start = next(index for index, line in enumerate(lines) if "  " in line)
    used = np.zeros((2, max(len(on_screen(line)) for line in lines) + 1), bool)
    for at, line in enumerate(lines[start:]):
        for word in re.finditer(r"[^ ]+", on_screen(line)):
            used[min(at, 1), slice(*word.span())] = True
    spans = _spans(*used)
    titles = set(lines[:start])

    def split(line: str) -> list[str]:
        placed = on_screen(line)
        return [line] if line in titles else [placed[a:b].replace("\0", "") for a, b in spans]

    return split


def _spans(header: Array, below: Array) -> list[list[int]]:
    """Where the columns are. A word with nothing below it is part of a name one space away."""
    used = header | below
    for start, stop in _runs(used) if below.any() else ():
        if not below[start:stop].any():
            beside = (at for at in (stop, start - 1) if 0 < at < len(used) - 1)
            used[[at for at in beside if header[at - 1] and header[at + 1]][:1]] = True
    return _runs(used)


def _runs(used: Array) -> list[list[int]]:
    return [*np.flatnonzero(np.diff(used, prepend=False)).reshape(-1, 2).tolist()]
