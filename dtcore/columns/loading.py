"""Reading any source: a file as it is, or a database's table. A query on a file runs in DuckDB."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dtcore.columns.column import Column, look_up
from dtcore.columns.kinds import typed_table
from dtcore.columns.table import Table
from dtcore.engines.duck import DuckDB
from dtcore.engines.engine import Engine
from dtcore.errors import DtreeError, Progress, TooLarge, silent, watching
from dtcore.options import Options
from dtcore.read import database
from dtcore.read.naming import named
from dtcore.read.numbers import EXACT_BELOW
from dtcore.read.raw import Cells, Origin, Raw
from dtcore.read.source import Source, origin_of, path_of, read, reading


def load_table(source: Source, options: Options, progress: Progress = silent) -> Table:
    """Read a source into typed columns."""
    return typed_table(*read_any(source, options, progress=progress), options, {}, progress)


def needs_engine(source: Source, options: Options) -> bool:
    return bool(options.query or options.in_database) or database.is_database(source)


def read_any(
    source: Source,
    options: Options,
    as_text: bool = False,
    progress: Progress = silent,
    usual_encoding: str | None = None,
) -> tuple[Origin, Raw]:
    """As `read`. With `as_text` every row is wanted, so none may stay in a database."""
    if options.table and not database.has_tables(source):
        raise DtreeError("--table is for a database. In --query, a file is called data.")
    if not needs_engine(source, options):
        try:
            return read(source, options, as_text, progress, usual_encoding)
        except TooLarge:
            if as_text or database.format_of(source) != "Parquet":
                raise
    with watching(progress):
        if database.is_database(source) or database.format_of(source) == "Parquet":
            (origin, engine), notes, names = database.connect(source), list[str](), options.names
        else:
            (origin, engine, notes), names = _in_duckdb(source, options, progress), ()
        with reading(origin):
            origin, table = database.chosen_table(origin, engine, options)
            raw = named(database.raw_of(origin, table, not as_text, options.in_database), names)
    if raw.survey and not options.in_database:
        notes.append(
            f"The {table.size:,} rows are too many to fetch, so {engine.name} counts them."
        )
    target = origin.target if origin.target in raw.names else None
    return replace(origin, layout=raw.layout, target=target), replace(raw, notes=tuple(notes))


def _in_duckdb(
    source: Source, options: Options, progress: Progress
) -> tuple[Origin, Engine, list[str]]:
    """A file as we read it, so that a query sees numbers and dates however they were written."""
    try:
        origin, raw = read(source, options, progress=progress)
    except TooLarge:
        if (path := path_of(origin := origin_of(source))) is None or not path.is_file():
            raise
        said = f"{origin.name} is too large for our own reader, so DuckDB reads it."
        return replace(origin, layout={"format": "text"}), DuckDB.of_text(path), [said]

    def own(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if look_up(name, raw.names) is not None)

    kinds = {name: own(getattr(options, name)) for name in ("categorical", "numeric", "dates")}
    table = typed_table(origin, raw, options.changed(kinds | {"ordinal": ()}), {}, progress)
    pairs = zip(table.columns, raw.columns, strict=True)
    frame = pd.DataFrame({column.name: _typed_cells(column, cells) for column, cells in pairs})
    return origin, DuckDB.of_frame(frame), [*table.notes]


def _typed_cells(column: Column, cells: Cells) -> Any:
    """A column that could not be typed stays as it was written."""
    values = column.values
    if column.problem or cells.dtype.kind in "iub":
        return cells.array
    if column.is_category:
        return pd.array([*column.field.categories, None], "str").take(values)
    known = values[~np.isnan(values)]
    if column.field.kind == "date":
        return pd.to_datetime(pd.array(values, "Int64"), unit="us").array
    is_whole = (np.abs(known) < EXACT_BELOW).all() and not (known % 1).any()
    return pd.array(values, "Int64") if is_whole else values
