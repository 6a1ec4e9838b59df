"""Weka's ARFF format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from dtcore.errors import DtreeError
from dtcore.read.raw import Cells, Raw, check_size

_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|[^\s,{}%]+|(?<=,)(?=\s*,)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# The letters of Java's date patterns, in strptime's terms.
_DATE_PARTS = {
    "yyyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a",
    "Z": "%z", "X": "%z", "z": "%Z",
}  # fmt: skip


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]
    """A nominal attribute's categories, or a date's pattern."""


def read_arff(content: str) -> Raw:
    lines = _tokens(content)
    attributes = _header(lines)
    check_size(content.count("\n"), len(attributes))
    rows = {line: _row(line, tokens, attributes) for line, tokens in lines}
    cells = pd.DataFrame([*rows.values()], [*rows], range(len(attributes)), object)
    columns = [_column(cells[index], one) for index, one in enumerate(attributes)]
    return Raw(
        [one.name for one in attributes],
        columns,
        {"format": "ARFF"},
        lambda row: f"line {cells.index[row]:,}",
        text_columns=frozenset(i for i, one in enumerate(attributes) if one.kind == "string"),
    )


def _tokens(content: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and its tokens, still in their quotes."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", content), 1):
        if tokens := [token or "?" for token in _TOKEN.findall(line) if token[:1] != "%"]:
            yield number, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _header(lines: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    """A declaration runs on to the next line that begins with @."""
    declarations: list[tuple[int, list[str]]] = []
    for line, tokens in lines:
        if tokens[0].lower() == "@data":
            return [_attribute(*declaration) for declaration in declarations[1:]]
        if tokens[0][0] == "@":
            declarations.append((line, tokens))
        else:
            declarations[-1][1].extend(tokens)
    raise DtreeError("It is ARFF with no @data line.")


def _attribute(line: int, tokens: list[str]) -> _Attribute:
    kind = tokens[2].lower() if len(tokens) > 2 and tokens[0].lower() == "@attribute" else ""
    kind = "numeric" if kind in ("integer", "real") else kind
    if kind not in ("numeric", "string", "date", "{"):
        raise DtreeError(f"Line {line:,} declares no numeric, nominal, string or date attribute.")
    details = [_unquoted(token) for token in tokens[3:] if token != "}"]
    return _Attribute(_unquoted(tokens[1]), kind, list(dict.fromkeys(details)))


def _row(line: int, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    if "{" in tokens[1:]:
        raise DtreeError(f"Line {line:,} has a weight. Make it an attribute, and give --weight.")
    cells = [None if token == "?" else _unquoted(token) for token in tokens]
    if tokens[0] == "{":  # sparse: pairs of an index and a value, and the rest is 0
        given = dict(zip(tokens[1:-1:2], cells[2::2], strict=False))
        zeros = (one.details[0] if one.kind == "{" and one.details else "0" for one in attributes)
        cells = [given.pop(str(index), zero) for index, zero in enumerate(zeros)]
        cells += given
    if len(cells) != len(attributes):
        raise DtreeError(
            f"Line {line:,} has {len(cells):,} values where {len(attributes):,} are declared."
        )
    return cells


def _column(cells: Cells, attribute: _Attribute) -> Cells:
    typed = cells
    if attribute.kind == "numeric":
        typed = cells.where(pd.to_numeric(cells, errors="coerce").notna()).astype(float)
    elif attribute.kind == "date":
        pattern = _strptime(" ".join(attribute.details)) or "ISO8601"
        typed = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    elif attribute.kind == "{":
        typed = cells.astype("category").cat.set_categories(attribute.details)
    if len(unread := cells[typed.isna() & cells.notna()]):
        raise DtreeError(
            f"Line {unread.index[0]:,} has '{unread.iloc[0]}', which does not fit the "
            f"declaration of {attribute.name}."
        )
    return typed


def _strptime(pattern: str) -> str:
    def part(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1]
        if match[2] not in _DATE_PARTS:
            raise DtreeError(f"The date pattern {pattern} cannot be read. Use yyyy-MM-dd.")
        return _DATE_PARTS.get(match[0], _DATE_PARTS[match[2]])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", part, pattern)
