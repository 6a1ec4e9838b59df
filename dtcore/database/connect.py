"""Telling a database from a file, and reading one of its tables."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dtcore.database.duck import DuckDB, DuckRelation
from dtcore.database.engine import Engine
from dtcore.database.postgres import PostgreSQL
from dtcore.database.sample import summarised
from dtcore.database.spark import Spark
from dtcore.database.sqlite import SQLite
from dtcore.database.table import (
    FETCHED_CELLS,
    DatabaseTable,
    with_long_numbers_as_text,
)
from dtcore.errors import DtreeError, NoTableChosen, unknown
from dtcore.files import expanded
from dtcore.options import Options
from dtcore.passwords import without_passwords
from dtcore.read.bundled import BUNDLED
from dtcore.read.names import NameIndex
from dtcore.read.raw import Origin, Raw, check_size
from dtcore.read.source import ADDRESS, is_address

_QUERY = re.compile(
    r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|from|values|table|pivot)\b"
)


def is_lazy_frame(source: object) -> bool:
    """Whether it is a DuckDB relation or a Spark DataFrame. Neither library is imported."""
    is_spark = type(source).__module__.startswith("pyspark.sql") and hasattr(source, "toArrow")
    return is_spark or type(source).__name__ == "DuckDBPyRelation"


def format_of(source: object) -> str | None:
    """DuckDB, SQLite or Parquet, if the source is a file that begins as those do."""
    if isinstance(source, (str, Path)) and not is_address(source) and expanded(source).is_file():
        with suppress(OSError), expanded(source).open("rb") as file:
            start = file.read(200)
            if b"\0" in start and start[8:12] == b"DUCK":
                return "DuckDB"
            if start.startswith(b"SQLite format 3\0"):
                return "SQLite"
            if b"\0" in start and start.startswith(b"PAR1"):
                return "Parquet"
    return None


def has_tables(source: object) -> bool:
    """Whether it is a server or a database's file, where even reading a view may run anything."""
    return is_address(source) or format_of(source) in ("DuckDB", "SQLite")


def is_database(source: object) -> bool:
    """Whether only an engine can read it."""
    if has_tables(source) or is_lazy_frame(source):
        return True
    is_bundled = isinstance(source, str) and source.lower() in BUNDLED
    return isinstance(source, (str, Path)) and not is_bundled and expanded(source).is_dir()


def parquet_files(folder: Path) -> list[Path]:
    """Those in the folder and in its partitions, such as year=2024, as Spark would read them."""
    found = []
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if "=" in name and name[0] not in "._"]
        own = (name for name in names if name.endswith((".parquet", ".parq", ".pq")))
        found += [Path(place, name) for name in own if name[0] not in "._"]
    return sorted(found)


def connect(source: Any) -> tuple[Origin, Engine]:
    """For a source that `is_database`, or a Parquet file. Nothing is asked of it yet."""
    if is_lazy_frame(source):
        is_spark = hasattr(source, "sparkSession")
        origin = Origin(
            "the DataFrame" if is_spark else "the relation", None, {"format": "DataFrame"}
        )
        return origin, Spark(source) if is_spark else DuckRelation(source)
    if match := isinstance(source, str) and ADDRESS.match(source):
        scheme, rest = match[1].lower().partition("+")[0], source[match.end() :].strip()
        if scheme not in ("postgresql", "postgres", "sc"):
            raise DtreeError(
                f"An address starts with postgresql:// or sc://, and not {scheme}://. "
                "Name a DuckDB or SQLite file by its path."
            )
        engine: Engine = (Spark if scheme == "sc" else PostgreSQL)(f"{scheme}://{rest}")
        address = without_passwords(f"{scheme}://{rest}")
        return Origin(address, address, {"format": engine.name}, connection=source), engine
    path, form = expanded(source).absolute(), format_of(source) or "Parquet"
    if form == "Parquet":
        if not (files := parquet_files(path) if path.is_dir() else [path]):
            raise DtreeError(
                f"Cannot read {path.name}. It is a folder with no Parquet files. Name a file in it."
            )
        engine = DuckDB.of_parquet(files)
    else:
        engine = SQLite(path) if form == "SQLite" else DuckDB.of_file(path)
    return Origin(path.resolve().name, str(path), {"format": form}), engine


def chosen_table(origin: Origin, engine: Engine, options: Options) -> tuple[Origin, DatabaseTable]:
    """The table that the options name, or the only one."""
    if options.query:
        query = engine.without_final_semicolon(options.query)
        if not _QUERY.match(query):
            raise DtreeError("A query starts with SELECT or WITH, since the database is only read.")
        name = "query"
    else:
        name, query = _named(origin, engine, options.table)
    if has_tables(origin.connection or origin.location):
        name = (
            f"query of {engine.name if origin.connection else origin.name}"
            if options.query
            else name
        )
        origin = replace(origin, name=name)
    columns = engine.described(query)
    check_size(0, len(columns))
    if not columns:
        raise DtreeError("It has no columns.")
    return origin, DatabaseTable(engine, query, with_long_numbers_as_text(engine, query, columns))


def _named(origin: Origin, engine: Engine, typed: str | None) -> tuple[str, str]:
    tables = engine.tables()
    names = [*tables]
    if not names and "." not in (typed or ""):
        raise DtreeError("It has no tables, or none that this user may read.")
    if typed is None:
        if len(names) > 1:
            raise NoTableChosen(origin.name, names)
        return names[0], tables[names[0]]
    # A table that is listed by its bare name may be typed with its schema's, or in quotes.
    for name in (typed, typed.replace('"', "")):
        if (at := NameIndex(names).look_up(name)) is not None:
            return names[at], tables[names[at]]
    if "." not in typed:
        raise unknown("readable table", typed, names)
    return typed, f"SELECT * FROM {engine.table_name(typed.replace(chr(34), '').split('.'))}"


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
    header, cells = [column.name for column in table.columns], table.fetched()
    stored = () if to_predict else table.stored(has_missing=[column.hasnans for column in cells])
    table.engine.close()
    return Raw(header, cells, origin.layout, stored=stored)
