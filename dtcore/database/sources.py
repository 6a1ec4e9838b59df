"""From a source to its engine, and from a table in that engine to raw columns.

A source here is a database, Parquet files, or a frame of Spark's or DuckDB's. Any other file gets
an engine only under `--query` or `--in-database`, in `through_duckdb.py`.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dtcore.database.duck import DuckDB, DuckRelation
from dtcore.database.engine import Engine
from dtcore.database.postgres import PostgreSQL
from dtcore.database.remote import RemoteRaw, summarised
from dtcore.database.spark import Spark
from dtcore.database.sqlite import SQLite
from dtcore.database.table import FETCHED_CELLS, DatabaseTable
from dtcore.errors import DtreeError, NoTableChosen, unknown
from dtcore.files import expanded
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read import (
    BUNDLED,
    SERVER_ADDRESS,
    NameIndex,
    Origin,
    Raw,
    check_size,
    is_address,
    starts_as_parquet,
    while_reading,
    with_names,
)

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


# Telling a database from a file


def is_database(source: object) -> bool:
    """Whether only an engine can read a source. A folder is taken for one of Parquet files."""
    if is_server_or_database_file(source) or _is_spark_frame(source) or _is_duckdb_relation(source):
        return True
    is_bundled = isinstance(source, str) and source.lower() in BUNDLED
    return isinstance(source, (str, Path)) and not is_bundled and expanded(source).is_dir()


def is_server_or_database_file(source: object) -> bool:
    """Whether a source is a server or a database file. Reading a view there may run any code."""
    return is_address(source) or _format_of(source) in ("DuckDB", "SQLite")


def is_parquet(source: object) -> bool:
    return _format_of(source) == "Parquet"


def _format_of(source: object) -> str | None:
    """The name DuckDB, SQLite or Parquet, by a file's first bytes, or None for any other source."""
    if not isinstance(source, (str, Path)) or is_address(source) or not expanded(source).is_file():
        return None
    start = b""
    with suppress(OSError), expanded(source).open("rb") as file:  # the reader reports the error
        start = file.read(200)
    if start[8:12] == b"DUCK" and b"\0" in start:
        return "DuckDB"
    if start.startswith(b"SQLite format 3\0"):
        return "SQLite"
    return "Parquet" if starts_as_parquet(start) else None


def _is_spark_frame(source: object) -> bool:
    """This test and the next go by the type's name, so that neither library need be imported."""
    return type(source).__module__.startswith("pyspark.sql") and hasattr(source, "toArrow")


def _is_duckdb_relation(source: object) -> bool:
    return type(source).__name__ == "DuckDBPyRelation"


# Connecting


def connect(source: Any) -> tuple[Origin, Engine]:
    """The origin and the engine for a database or a Parquet file. No query is run yet."""
    if _is_spark_frame(source):
        return Origin("the DataFrame", layout={"format": "DataFrame"}), Spark(source)
    if _is_duckdb_relation(source):
        return Origin("the relation", layout={"format": "DataFrame"}), DuckRelation(source)
    if is_address(source):
        return _connect_to_server(source)

    path = expanded(source).absolute()
    file_format = _format_of(source) or "Parquet"
    origin = Origin(path.resolve().name, location=str(path), layout={"format": file_format})
    if file_format == "SQLite":
        return origin, SQLite(path)
    if file_format == "DuckDB":
        return origin, DuckDB.of_file(path)
    return origin, DuckDB.of_parquet(_parquet_files(path) if path.is_dir() else [path])


def _connect_to_server(typed: str) -> tuple[Origin, Engine]:
    start = SERVER_ADDRESS.match(typed)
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


def read_from_engine(
    origin: Origin, engine: Engine, options: Options, to_predict: bool
) -> tuple[Origin, Raw]:
    """Read a table or a query: fetch its rows, or else summarise them and leave them there.

    They stay if they are too many or `--in-database` is given, but never if they are `to_predict`.
    """
    with while_reading(origin):
        origin, table = _chosen_table(origin, engine, options)
    with while_reading(origin):
        if not to_predict and (options.in_database or not table.fits):
            raw: Raw = summarised(origin, table)
        else:
            raw = _fetched(origin, table, to_predict)
        raw = with_names(raw, options.names)

    if isinstance(raw, RemoteRaw) and not options.in_database:
        note = f"The {table.size:,} rows are too many to fetch, so {engine.name} counts them."
        raw = replace(raw, notes=(*raw.notes, note))
    target = origin.target if origin.target in raw.names else None
    return replace(origin, layout=raw.layout, target=target), raw


def _chosen_table(origin: Origin, engine: Engine, options: Options) -> tuple[Origin, DatabaseTable]:
    """The table or the query that the options name, or else the only table.

    A database's origin is renamed after that table or query. A file's keeps the file's name.
    """
    if options.query:
        query = engine.without_final_semicolon(options.query)
        if not _QUERY_START.match(query):
            raise DtreeError("A query starts with SELECT or WITH, since the database is only read.")
        name = f"query of {engine.name if origin.connection else origin.name}"
    else:
        name, query = _find_table(origin, engine, options.table)
    if is_server_or_database_file(origin.connection or origin.location):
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


def _fetched(origin: Origin, table: DatabaseTable, to_predict: bool) -> Raw:
    """Fetch all the rows. Only growing needs `stored`, so rows `to_predict` are spared its scan."""
    if not table.fits:
        raise DtreeError(
            f"Its {table.size:,} rows are too many to fetch; the limit is {FETCHED_CELLS:,} cells. "
            "Choose some with --query, or predict where they are, with dtree export --format sql."
        )
    columns = table.fetched()
    stored = () if to_predict else table.stored(has_missing=[cells.hasnans for cells in columns])
    table.engine.close()
    return Raw([column.name for column in table.columns], columns, origin.layout, stored=stored)
