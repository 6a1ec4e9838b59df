"""From a source to a table in an engine, and from that table to raw columns.

`connect` gives the engine of a database or of Parquet files. Any other file gets one only when
there is a query to run on it: `in_duckdb` reads the file, and hands DuckDB the typed columns. Then
`chosen_table` finds the table or the query, and `raw_of` fetches its rows or summarises them.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore.database.duck import DuckDB, DuckRelation
from dtcore.database.engine import Engine
from dtcore.database.postgres import PostgreSQL
from dtcore.database.sample import summarised
from dtcore.database.spark import Spark
from dtcore.database.sqlite import SQLite
from dtcore.database.table import FETCHED_CELLS, DatabaseTable
from dtcore.errors import DtreeError, NoTableChosen, TooLarge, unknown
from dtcore.files import expanded
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read.bundled import BUNDLED
from dtcore.read.cells import DistinctCells
from dtcore.read.names import NameIndex
from dtcore.read.numbers import EXACT_BELOW
from dtcore.read.raw import Cells, Origin, Raw, check_size
from dtcore.read.source import ADDRESS, Source, is_address, origin_of, path_of, read
from dtcore.read.structured import starts_as_parquet
from dtcore.table.kinds import typed_table
from dtcore.table.table import Column, Table
from dtcore.tree.field import CellFormat, Field

_SERVERS: dict[str, Callable[[str], Engine]] = {
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "sc": Spark,
}
"""The engine for each scheme of an address."""
_PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_QUERY_START = re.compile(
    r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|from|values|table|pivot)\b"
)
_STRING_LITERAL = re.compile(r"'((?:[^']|'')*)'")


# Telling a database from a file


def is_database(source: object) -> bool:
    """Whether only an engine can read a source. A folder is taken for one of Parquet files."""
    if has_tables(source) or _is_spark_frame(source) or _is_duckdb_relation(source):
        return True
    is_bundled = isinstance(source, str) and source.lower() in BUNDLED
    return isinstance(source, (str, Path)) and not is_bundled and expanded(source).is_dir()


def has_tables(source: object) -> bool:
    """Whether it is a server or a database's file, where even reading a view may run anything."""
    return is_address(source) or format_of(source) in ("DuckDB", "SQLite")


def format_of(source: object) -> str | None:
    """DuckDB, SQLite or Parquet, if the source is a file that begins as those do."""
    if not isinstance(source, (str, Path)) or is_address(source) or not expanded(source).is_file():
        return None
    start = b""
    with suppress(OSError), expanded(source).open("rb") as file:  # its reader will say why not
        start = file.read(200)
    if start[8:12] == b"DUCK" and b"\0" in start:
        return "DuckDB"
    if start.startswith(b"SQLite format 3\0"):
        return "SQLite"
    return "Parquet" if starts_as_parquet(start) else None


def _is_spark_frame(source: object) -> bool:
    """This and the next test go by names, so that neither library need be imported."""
    return type(source).__module__.startswith("pyspark.sql") and hasattr(source, "toArrow")


def _is_duckdb_relation(source: object) -> bool:
    return type(source).__name__ == "DuckDBPyRelation"


# Connecting


def connect(source: Any) -> tuple[Origin, Engine]:
    """The engine for a source that `is_database`, or a Parquet file. Nothing is asked of it yet."""
    if _is_spark_frame(source):
        return Origin("the DataFrame", layout={"format": "DataFrame"}), Spark(source)
    if _is_duckdb_relation(source):
        return Origin("the relation", layout={"format": "DataFrame"}), DuckRelation(source)
    if is_address(source):
        return _connect_to_server(source)

    path = expanded(source).absolute()
    file_format = format_of(source) or "Parquet"
    origin = Origin(path.resolve().name, location=str(path), layout={"format": file_format})
    if file_format == "SQLite":
        return origin, SQLite(path)
    if file_format == "DuckDB":
        return origin, DuckDB.of_file(path)
    return origin, DuckDB.of_parquet(_parquet_files(path) if path.is_dir() else [path])


def _connect_to_server(typed: str) -> tuple[Origin, Engine]:
    start = ADDRESS.match(typed)
    assert start is not None
    scheme = start[1].lower().partition("+")[0]  # SQLAlchemy adds a driver: postgresql+psycopg
    if scheme not in _SERVERS:
        raise DtreeError(
            f"An address starts with postgresql:// or sc://, and not {scheme}://. "
            "Name a DuckDB or SQLite file by its path."
        )
    address = f"{scheme}://{typed[start.end() :].strip()}"
    engine = _SERVERS[scheme](address)
    shown = without_passwords(address)
    return Origin(shown, location=shown, layout={"format": engine.name}, connection=typed), engine


def _parquet_files(folder: Path) -> list[Path]:
    """The files in a folder and in its partitions, such as year=2024, as Spark would read them."""
    hidden = (".", "_")
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if "=" in name and not name.startswith(hidden)]
        for name in names:
            if name.endswith(_PARQUET_SUFFIXES) and not name.startswith(hidden):
                files.append(Path(parent, name))
    if not files:
        raise DtreeError(
            f"Cannot read {folder.name}. It is a folder with no Parquet files. Name a file in it."
        )
    return sorted(files)


# Choosing a table, and reading it


def chosen_table(origin: Origin, engine: Engine, options: Options) -> tuple[Origin, DatabaseTable]:
    """The table or the query that the options name, or else the only table.

    The origin of a database is named after it from now on. That of a file keeps the file's name.
    """
    if options.query:
        query = engine.without_final_semicolon(options.query)
        if not _QUERY_START.match(query):
            raise DtreeError("A query starts with SELECT or WITH, since the database is only read.")
        name = f"query of {engine.name if origin.connection else origin.name}"
    else:
        name, query = _find_table(origin, engine, options.table)
    if has_tables(origin.connection or origin.location):
        origin = replace(origin, name=name)

    columns = engine.described(query)
    check_size(0, len(columns))
    if not columns:
        raise DtreeError("It has no columns.")
    return origin, DatabaseTable(engine, query, columns).with_long_numbers_as_text()


def _find_table(origin: Origin, engine: Engine, typed: str | None) -> tuple[str, str]:
    """The name of the table that the user typed, or of the only one, and a query for its rows."""
    tables = engine.tables()
    names = list(tables)
    has_schema = typed is not None and "." in typed
    if not names and not has_schema:
        raise DtreeError("It has no tables, or none that this user may read.")
    if typed is None:
        if len(names) > 1:
            raise NoTableChosen(origin.name, names)
        return names[0], tables[names[0]]

    unquoted = typed.replace('"', "")
    for spelling in (typed, unquoted):
        index = NameIndex(names).look_up(spelling)
        if index is not None:
            return names[index], tables[names[index]]
    if not has_schema:
        raise unknown("readable table", typed, names)
    # A table that is listed by its bare name, or not at all, may be typed with its schema's.
    return typed, engine.select_all(unquoted.split("."))


def raw_of(origin: Origin, table: DatabaseTable, *, must_stay: bool, to_predict: bool) -> Raw:
    """All rows if they fit, or else a summary of them.

    Rows `to_predict` are always fetched. No tree is grown on them, so they are spared the scan that
    finds how their columns are stored.
    """
    if not to_predict and (must_stay or not table.fits):
        return summarised(origin, table)
    if not table.fits:
        raise DtreeError(
            f"Its {table.size:,} rows are too many to fetch; the limit is {FETCHED_CELLS:,} cells. "
            "Choose some with --query, or predict where they are, with dtree export --format sql."
        )
    columns = table.fetched()
    stored = () if to_predict else table.stored(has_missing=[cells.hasnans for cells in columns])
    table.engine.close()
    return Raw([column.name for column in table.columns], columns, origin.layout, stored=stored)


# A file as a table in DuckDB. We read it, so a query sees numbers however they were written.


class TrainedReading(NamedTuple):
    """How a tree's data was read, for reading a new file in the same way."""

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
    """How each of a file's columns was read, by its name."""


def in_duckdb(source: Source, options: Options, trained: TrainedReading | None) -> Connected:
    """Read a source that is no database, and give its columns to DuckDB as the table `data`."""
    try:
        origin, raw = trained.read() if trained else read(source, options)
    except TooLarge:
        origin = origin_of(source)
        path = path_of(origin)
        if path is None or not path.is_file():
            raise
        note = f"{origin.name} is too large for our own reader, so DuckDB reads it."
        return Connected(replace(origin, layout={"format": "text"}), DuckDB.of_text(path), (note,))

    options = _for_input_of_query(options, raw)
    table = typed_table(origin, raw, options, {}).finished
    if trained:
        raw, trained_fields = _as_trained(table, raw, trained)
        table = typed_table(origin, raw, options, trained_fields).finished

    literals = [words.replace("''", "'") for words in _STRING_LITERAL.findall(options.query or "")]
    columns = {
        column.name: _for_duckdb(column, cells, literals)
        for column, cells in zip(table.columns, raw.columns, strict=True)
    }
    fields = {column.name: column.field for column in table.columns if not column.problem}
    return Connected(
        origin=replace(origin, layout=origin.layout | _conventions(list(fields.values()))),
        engine=DuckDB.of_frame(pd.DataFrame(columns)),
        notes=table.notes,
        fields=fields,
    )


def _for_input_of_query(options: Options, raw: Raw) -> Options:
    """The options without what they say of columns that only the query's result has."""
    in_file = NameIndex(raw.names)
    changes: dict[str, Any] = {"ordinal": ()}
    for option in ("categorical", "numeric", "dates"):
        names = getattr(options, option)
        changes[option] = tuple(name for name in names if in_file.look_up(name) is not None)
    return options.changed(changes)


def _conventions(fields: Sequence[Field]) -> dict[str, str]:
    """For the layout, the decimal mark and the order of dates, where the file's columns agree.

    The query may use up those columns, and then none of the tree's fields would record them.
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


def _as_trained(table: Table, raw: Raw, trained: TrainedReading) -> tuple[Raw, dict[int, Field]]:
    """The cells, and by position the fields to read them by. `table` is the file read by itself."""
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

    namesakes = {}
    for trained_field in trained.fields:
        if (place := raw.position(trained_field.name, trained_field.source_name)) is not None:
            namesakes[place] = trained_field
    may_be_codes = [
        position
        for position, namesake in namesakes.items()
        if namesake.categories and not table.columns[position].is_category
    ]
    raw = raw.with_text(may_be_codes)  # 1.10 is not to become 1.1

    # A query may give a column's name to quite another, so the tree's field must fit the cells.
    for position, namesake in namesakes.items():
        is_same_kind = namesake.kind == table.columns[position].field.kind
        if is_same_kind or (
            position in may_be_codes and _knows_any(namesake, raw.columns[position])
        ):
            fields[position] = namesake
    return raw, fields


def _knows_any(field: Field, cells: Cells) -> bool:
    """Whether any of the cells is one of the field's categories."""
    words = DistinctCells.of(cells).words[:-1]  # the last stands for a missing cell
    return any(field.code_of(word) >= 0 for word in words)


def _for_duckdb(column: Column, cells: Cells, literals: Sequence[str]) -> Any:
    """A column's values as an array of the type that a query should see."""
    field, values = column.field, column.values
    are_booleans = field.kind == "category" and cells.dtype.kind == "b"
    are_integers = field.kind == "number" and cells.dtype.kind in "iu"
    # These have their type already, and a column that could not be typed stays as it was written.
    if column.problem or are_booleans or (are_integers and not field.missing_sentinels):
        return cells.array
    if column.is_category:
        names = [*_spelled_as(literals, field), None]  # a missing value's code is -1
        return pd.array(names, "str").take(values)
    if field.kind == "date":
        moments = pd.to_datetime(pd.array(values, "Int64"), unit="us")
        return moments.time if field.cell_format.clock else moments.array
    known = values[~np.isnan(values)]
    are_whole = (np.abs(known) < EXACT_BELOW).all() and not (known % 1).any()
    return pd.array(values, "Int64") if are_whole else values


def _spelled_as(literals: Sequence[str], field: Field) -> list[str]:
    """The field's categories, each as the query's literals spell it if they do.

    So `city = 'Paris'` holds for the same cells whichever spelling a file happens to have most.
    """
    if not literals:
        return list(field.categories)
    by_key = {field.key(literal): literal for literal in literals}
    return [by_key.get(field.key(name), name) for name in field.categories]
