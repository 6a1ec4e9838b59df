"""Names and conditions, broken into lines of character cells."""

import re
import textwrap

from rich.cells import cell_len, chop_cells

from dtcore.util.text import clipped, visible

NAME_LINES, LONGEST_WORD = 4, 20


def name_lines(name: str, width: int) -> list[str]:
    """Broken between words. A long word widens the card, and only a very long one is broken."""
    longest = max(width, LONGEST_WORD)
    wrapped = textwrap.wrap(visible(name), width, break_long_words=False)
    lines = [part for line in wrapped for part in chop_cells(line, longest)]
    if len(lines) > NAME_LINES:
        lines[NAME_LINES - 1 :] = [clipped(f"{lines[NAME_LINES - 1]}…", longest)]
    return lines


def condition_lines(condition: str, width: int) -> list[str]:
    """Broken between words, but not after a sign or before a count such as `+3`."""
    lines: list[str] = []
    for word in re.split(r"(?<![≤>=]) (?![+?=])", condition):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
