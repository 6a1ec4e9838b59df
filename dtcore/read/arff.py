"""Weka's ARFF format: declarations of the columns, and after `@data` a row on each line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from dtcore.errors import DtreeError
from dtcore.read.raw import Cells, Raw, check_size

_START = re.compile(rb"(?:\s|%[^\r\n]*)*+@relation\s", re.IGNORECASE)
_TOKEN = re.compile(
    r"""
      %.*                   # a comment
    | '(?:[^'\\]|\\.)*'     # text in single quotes
    | "(?:[^"\\]|\\.)*"     # or in double ones
    | [{}]
    | [^\s,{}%]+            # a bare word
    | (?<=,)(?=\s*,)        # nothing, between two commas
    """,
    re.VERBOSE,
)
_MISSING = "?"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KINDS = {
    "numeric": "numeric",
    "integer": "numeric",
    "real": "numeric",
    "string": "string",
    "date": "date",
    "{": "nominal",
}
"""An attribute's kind, by the token that follows its name."""
_DATE_PARTS = {
    "yyyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a",
    "Z": "%z", "X": "%z", "z": "%Z",
}  # fmt: skip
"""Java's date patterns in strptime's terms. An unlisted run, such as dd, is looked up as d."""


class _ArffLine(NamedTuple):
    number: int
    tokens: list[str]
    """The line's words, braces and quoted texts, with the quotes still on."""


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]
    """A nominal attribute's categories, or a date's pattern."""

    @property
    def sparse_default(self) -> str:
        """The value of a cell that a sparse row leaves out: the first category, or 0."""
        return self.details[0] if self.kind == "nominal" and self.details else "0"


def is_arff(data: bytes) -> bool:
    return _START.match(data) is not None


def read_arff(content: str) -> Raw:
    lines = _lines(content)
    attributes = _take_header(lines)
    check_size(content.count("\n"), len(attributes))
    rows = {line.number: _cells_of_row(line, attributes) for line in lines}
    frame = pd.DataFrame(
        list(rows.values()), index=list(rows), columns=range(len(attributes)), dtype=object
    )
    return Raw(
        header=[attribute.name for attribute in attributes],
        columns=[
            _in_declared_type(frame[index], attribute) for index, attribute in enumerate(attributes)
        ],
        layout={"format": "ARFF"},
        place=lambda row: f"line {frame.index[row]:,}",
        text_columns=frozenset(
            index for index, attribute in enumerate(attributes) if attribute.kind == "string"
        ),
    )


def _lines(content: str) -> Iterator[_ArffLine]:
    """The lines that have more than a comment."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", content), 1):
        tokens = [token or _MISSING for token in _TOKEN.findall(line) if not token.startswith("%")]
        if tokens:
            yield _ArffLine(number, tokens)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _take_header(lines: Iterator[_ArffLine]) -> list[_Attribute]:
    """Consume the lines up to `@data`, and return the attributes that they declare.

    A declaration may span lines. It ends before the next line that begins with @.
    """
    declarations: list[_ArffLine] = []
    for line in lines:
        if line.tokens[0].lower() == "@data":
            return [_attribute(declaration) for declaration in declarations[1:]]  # after @relation
        if line.tokens[0].startswith("@"):
            declarations.append(line)
        else:
            declarations[-1].tokens.extend(line.tokens)
    raise DtreeError("It is ARFF with no @data line.")


def _attribute(declaration: _ArffLine) -> _Attribute:
    tokens = declaration.tokens
    if len(tokens) < 3 or tokens[0].lower() != "@attribute" or tokens[2].lower() not in _KINDS:
        raise DtreeError(
            f"Line {declaration.number:,} declares no numeric, nominal, string or date attribute."
        )
    _, name, kind, *rest = tokens
    details = dict.fromkeys(_unquoted(token) for token in rest if token != "}")
    return _Attribute(_unquoted(name), _KINDS[kind.lower()], list(details))


def _cells_of_row(line: _ArffLine, attributes: list[_Attribute]) -> list[str | None]:
    number, tokens = line
    if "{" in tokens[1:]:  # A weight follows the values, as in {2.5}.
        raise DtreeError(f"Line {number:,} has a weight. Make it an attribute, and give --weight.")
    cells = [None if token == _MISSING else _unquoted(token) for token in tokens]
    if tokens[0] == "{":  # A sparse row has pairs of an index and a value, as in {0 5, 3 yes}.
        indexes, values = tokens[1:-1:2], cells[2::2]
        given = dict(zip(indexes, values, strict=False))
        cells = [given.pop(str(i), column.sparse_default) for i, column in enumerate(attributes)]
        cells.extend(given.values())  # values at undeclared indexes make the row too long
    if len(cells) != len(attributes):
        raise DtreeError(
            f"Line {number:,} has {len(cells):,} values where {len(attributes):,} are declared."
        )
    return cells


def _in_declared_type(cells: Cells, attribute: _Attribute) -> Cells:
    """Convert a column's text to its declared type. The cells' index holds their line numbers."""
    if attribute.kind == "string":
        return cells
    typed: Cells
    if attribute.kind == "numeric":
        typed = cells.where(pd.to_numeric(cells, errors="coerce").notna()).astype(float)
    elif attribute.kind == "date":
        pattern = _for_strptime(" ".join(attribute.details)) or "ISO8601"
        typed = pd.to_datetime(cells, format=pattern, errors="coerce", utc=True)
    else:
        typed = cells.astype("category").cat.set_categories(attribute.details)
    unfit = cells[typed.isna() & cells.notna()]
    if len(unfit):
        raise DtreeError(
            f"Line {unfit.index[0]:,} has '{unfit.iloc[0]}', which does not fit the "
            f"declaration of {attribute.name}."
        )
    return typed


def _for_strptime(java_pattern: str) -> str:
    def translated(part: re.Match[str]) -> str:
        run, letter = part[0], part["letter"]
        if letter is None:
            return part["quoted"]
        if letter not in _DATE_PARTS:
            raise DtreeError(f"The date pattern {java_pattern} cannot be read. Use yyyy-MM-dd.")
        return _DATE_PARTS.get(run, _DATE_PARTS[letter])

    return re.sub(r"'(?P<quoted>[^']*)'|(?P<letter>[A-Za-z])(?P=letter)*", translated, java_pattern)
