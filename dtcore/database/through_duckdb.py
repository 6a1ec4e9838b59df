"""A file or a DataFrame as a table in DuckDB, for `--query` or `--in-database`.

dtcore reads and types the source first, so a query sees even a cell like $1,200 as a number.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.database.duck import DuckDB
from dtcore.database.sources import read_from_engine
from dtcore.errors import TooLarge
from dtcore.options import Options
from dtcore.read import (
    EXACT_BELOW,
    Cells,
    DistinctCells,
    NameIndex,
    Origin,
    Raw,
    Source,
    origin_of,
    path_of,
    read_source,
)
from dtcore.table import Column, Table, typed_table
from dtcore.tree import CellFormat, Field

_STRING_LITERAL = re.compile(r"'((?:[^']|'')*)'")


class TrainedReading(NamedTuple):
    """How a tree's data was read, for reading a new file in the same way."""

    fields: Sequence[Field]
    layout: Mapping[str, str]
    read: Callable[[], tuple[Origin, Raw]]
    """Reads the new file in that layout."""


def read_through_duckdb(
    source: Source, options: Options, to_predict: bool, trained: TrainedReading | None
) -> tuple[Origin, Raw]:
    """Read a source that is no database, give it to DuckDB as the table `data`, and read that."""
    fields: dict[str, Field] = {}
    try:
        origin, raw = trained.read() if trained else read_source(source, options)
    except TooLarge:
        origin = origin_of(source)
        path = path_of(origin)
        if path is None or not path.is_file():
            raise
        engine = DuckDB.of_text(path)
        origin = replace(origin, layout={"format": "text"})
        notes = [f"{origin.name} is too large for our own reader, so DuckDB reads it."]
    else:
        table, frame = _typed_for_duckdb(origin, raw, options, trained)
        engine = DuckDB.of_frame(frame)
        fields = {column.name: column.field for column in table.columns if not column.problem}
        origin = replace(origin, layout=origin.layout | _conventions(list(fields.values())))
        notes = list(table.notes)

    options = replace(options, names=())  # our own reader has applied --names already
    origin, raw = read_from_engine(origin, engine, options, to_predict)
    return origin, replace(raw, notes=(*notes, *raw.notes), before_query=fields)


def _typed_for_duckdb(
    origin: Origin, raw: Raw, options: Options, trained: TrainedReading | None
) -> tuple[Table, pd.DataFrame]:
    """The source as a typed `Table`, and as a frame in the types that a query should see."""
    options = _options_for_input(options, raw)
    table = typed_table(origin, raw, options, {}).finished
    if trained:
        raw, trained_fields = _cells_and_fields_as_trained(table, raw, trained)
        table = typed_table(origin, raw, options, trained_fields).finished

    literals = [words.replace("''", "'") for words in _STRING_LITERAL.findall(options.query or "")]
    columns = {
        column.name: _for_duckdb(column, cells, literals)
        for column, cells in zip(table.columns, raw.columns, strict=True)
    }
    return table, pd.DataFrame(columns)


def _options_for_input(options: Options, raw: Raw) -> Options:
    """The options for typing the query's input: no orders, and no names that the input lacks."""
    in_file = NameIndex(raw.names)
    changes: dict[str, Any] = {"ordinal": ()}
    for option in ("categorical", "numeric", "dates"):
        names = getattr(options, option)
        changes[option] = tuple(name for name in names if in_file.look_up(name) is not None)
    return options.changed(changes)


def _conventions(fields: Sequence[Field]) -> dict[str, str]:
    """The decimal mark and the order of dates, for the layout, where the file's columns agree.

    The query's result may lack those columns, and then none of the tree's fields would record them.
    """
    seen = {
        "decimal": {field.cell_format.decimal for field in fields},
        "date order": {field.cell_format.date_order for field in fields},
    }
    conventions = {}
    for key, ways in seen.items():
        shown = [way for way in ways if way is not None]
        if len(shown) == 1:
            conventions[key] = shown[0]
    return conventions


def _cells_and_fields_as_trained(
    table: Table, raw: Raw, trained: TrainedReading
) -> tuple[Raw, dict[int, Field]]:
    """The cells of a new file, and by position the fields that read them as training's were.

    `table` is the same file, typed with no knowledge of training.
    """
    # Numbers and dates that are written as text follow the conventions of training's file.
    fields = {}
    for position, column in enumerate(table.columns):
        if not column.is_category and raw.columns[position].dtype.kind not in "iufmM":
            cell_format = CellFormat(
                decimal=trained.layout.get("decimal"),
                date_order=trained.layout.get("date order"),
                unit=column.field.cell_format.unit,
                clock=column.field.cell_format.clock,
            )
            fields[position] = Field(column.name, column.field.kind, cell_format=cell_format)

    namesakes = {}  # by position, the tree's field that has the column's name
    for trained_field in trained.fields:
        if (place := raw.position(trained_field.name, trained_field.source_name)) is not None:
            namesakes[place] = trained_field
    may_be_codes = [
        position
        for position, namesake in namesakes.items()
        if namesake.categories and not table.columns[position].is_category
    ]
    raw = raw.with_text(may_be_codes)  # 1.10 is not to become 1.1

    # The query may have reused a name for other values, so a namesake counts only if it fits.
    for position, namesake in namesakes.items():
        is_same_kind = namesake.kind == table.columns[position].field.kind
        if is_same_kind or (
            position in may_be_codes and _has_any_category(namesake, raw.columns[position])
        ):
            fields[position] = namesake
    return raw, fields


def _has_any_category(field: Field, cells: Cells) -> bool:
    """Whether any of the cells is one of the field's categories."""
    words = DistinctCells.of(cells).words[:-1]  # the last stands for a missing cell
    return any(field.code_of(word) >= 0 for word in words)


def _for_duckdb(column: Column, cells: Cells, literals: Sequence[str]) -> Any:
    """A column's values as an array of the type that a query should see."""
    field, values = column.field, column.values
    are_booleans = field.kind == "category" and cells.dtype.kind == "b"
    are_integers = field.kind == "number" and cells.dtype.kind in "iu"
    # Booleans and integers need no conversion, and a column that could not be typed gets none.
    if column.problem or are_booleans or (are_integers and not field.missing_sentinels):
        return cells.array
    if column.is_category:
        names = [*_categories_spelled_as(literals, field), None]  # a missing value's code is -1
        return pd.array(names, "str").take(values)
    if field.kind == "date":
        moments = pd.to_datetime(pd.array(values, "Int64"), unit="us")
        return moments.time if field.cell_format.clock else moments.array
    known = values[~np.isnan(values)]
    are_whole = (np.abs(known) < EXACT_BELOW).all() and not (known % 1).any()
    return pd.array(values, "Int64") if are_whole else values


def _categories_spelled_as(literals: Sequence[str], field: Field) -> list[str]:
    """The field's categories, respelled to match any of the query's string literals.

    So `city = 'Paris'` holds for the same cells whichever spelling a file happens to have most.
    """
    if not literals:
        return list(field.categories)
    by_key = {field.key(literal): literal for literal in literals}
    return [by_key.get(field.key(name), name) for name in field.categories]
