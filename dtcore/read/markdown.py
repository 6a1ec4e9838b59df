"""Tables in Markdown, and the like of them that database shells print."""

import io
import re
from dataclasses import replace
from functools import cache
from typing import Any

from dtcore.options import Options
from dtcore.read.delimited import read_delimited
from dtcore.read.raw import Raw
from dtcore.read.records import csv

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
