"""A file as a table in DuckDB. We read it, so a query sees numbers however they were written."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.columns.column import CellFormat, Column, Field, look_up
from dtcore.columns.kinds import typed_table
from dtcore.columns.table import Table
from dtcore.columns.words import DistinctCells
from dtcore.engines.duck import DuckDB
from dtcore.engines.engine import Engine
from dtcore.errors import TooLarge
from dtcore.options import Options
from dtcore.read.numbers import EXACT_BELOW
from dtcore.read.raw import Cells, Origin, Raw
from dtcore.read.source import Source, origin_of, path_of, read

_STRING = re.compile(r"'((?:[^']|'')*)'")
SPELLED = {"decimal": "decimal", "date order": "date_order"}
"""A layout's keys for how the file's numbers and dates are written, which a query may use up."""


class Trained(NamedTuple):
    """How a tree's data was read."""

    fields: Sequence[Field]
    layout: Mapping[str, str]
    read: Callable[[], tuple[Origin, Raw]]
    """Reads the new file in that layout."""


@dataclass(frozen=True)
class Connected:
    """An engine that has a source's rows, and what was decided in reading them for it."""

    origin: Origin
    engine: Engine
    notes: tuple[str, ...] = ()
    fields: Mapping[str, Field] = field(default_factory=dict)


def in_duckdb(source: Source, options: Options, trained: Trained | None) -> Connected:
    try:
        origin, raw = trained.read() if trained else read(source, options)
    except TooLarge:
        if (path := path_of(origin := origin_of(source))) is None or not path.is_file():
            raise
        said = f"{origin.name} is too large for our own reader, so DuckDB reads it."
        return Connected(replace(origin, layout={"format": "text"}), DuckDB.of_text(path), (said,))

    def own(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if look_up(name, raw.names) is not None)

    kinds = {name: own(getattr(options, name)) for name in ("categorical", "numeric", "dates")}
    options = options.changed(kinds | {"ordinal": ()})
    table = typed_table(origin, raw, options, {}).finished
    if trained:
        raw, known = _as_trained(table, raw, trained)
        table = typed_table(origin, raw, options, known).finished
    pairs = zip(table.columns, raw.columns, strict=True)
    quoted = [words.replace("''", "'") for words in _STRING.findall(options.query or "")]
    frame = pd.DataFrame(
        {column.name: _typed_cells(column, cells, quoted) for column, cells in pairs}
    )
    fields = {column.name: column.field for column in table.columns if not column.problem}
    layout = dict(origin.layout)
    for key, name in SPELLED.items():
        if len(ways := {getattr(own.cell_format, name) for own in fields.values()} - {None}) == 1:
            layout[key] = ways.pop()
    return Connected(replace(origin, layout=layout), DuckDB.of_frame(frame), table.notes, fields)


def _as_trained(table: Table, raw: Raw, trained: Trained) -> tuple[Raw, dict[int, Field]]:
    """The fields to read the columns by. A query may give one of them to quite another column."""
    spelled: dict[str, Any] = {name: trained.layout.get(key) for key, name in SPELLED.items()}
    known = {
        at: Field(column.name, column.field.kind, cell_format=_spelling(column, spelled))
        for at, column in enumerate(table.columns)
        if not column.is_category and raw.columns[at].dtype.kind not in "iufmM"
    }
    places = ((raw.position(own.name, own.source_name), own) for own in trained.fields)
    found = {at: own for at, own in places if at is not None}
    is_coded = [
        at for at, own in found.items() if own.categories and not table.columns[at].is_category
    ]
    raw = raw.with_text(is_coded)  # 1.10 is not to become 1.1
    for at, own in found.items():
        words = DistinctCells.of(raw.columns[at]).words[:-1] if at in is_coded else ()
        if own.kind == table.columns[at].field.kind or any(own.code_of(w) >= 0 for w in words):
            known[at] = own
    return raw, known


def _spelling(column: Column, spelled: Mapping[str, Any]) -> CellFormat:
    return CellFormat(
        unit=column.field.cell_format.unit, clock=column.field.cell_format.clock, **spelled
    )


def _spelled_as(quoted: Sequence[str], field: Field) -> list[str]:
    """The categories, each as the query spells it if it does.

    So `city = 'Paris'` holds for the same cells whichever spelling a file happens to have most.
    """
    if not quoted:
        return [*field.categories]
    by_key = {field.key(words): words for words in quoted}
    return [by_key.get(field.key(name), name) for name in field.categories]


def _typed_cells(column: Column, cells: Cells, quoted: Sequence[str]) -> Any:
    """A column that could not be typed stays as it was written."""
    values = column.values
    as_they_are = {"category": "b", "number": "" if column.field.missing_sentinels else "iu"}
    if column.problem or cells.dtype.kind in as_they_are.get(column.field.kind, ""):
        return cells.array
    if column.is_category:
        return pd.array([*_spelled_as(quoted, column.field), None], "str").take(values)
    if column.field.kind == "date":
        moments = pd.to_datetime(pd.array(values, "Int64"), unit="us")
        return moments.time if column.field.cell_format.clock else moments.array
    known = values[~np.isnan(values)]
    is_whole = (np.abs(known) < EXACT_BELOW).all() and not (known % 1).any()
    return pd.array(values, "Int64") if is_whole else values
