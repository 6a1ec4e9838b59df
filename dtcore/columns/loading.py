"""Reading any source: a file as it is, or a table through its database."""

from dataclasses import replace

from dtcore.columns.kinds import typed_table
from dtcore.columns.queried import Connected, Trained, in_duckdb
from dtcore.columns.table import Table
from dtcore.errors import DtreeError, TooLarge
from dtcore.options import Options
from dtcore.read import database
from dtcore.read.naming import named
from dtcore.read.raw import Origin, Raw
from dtcore.read.source import Source, origin_of, read, reading


def load_table(source: Source, options: Options) -> Table:
    """Read a source into typed columns."""
    return typed_table(*read_any(source, options), options, {})


def needs_engine(source: Source, options: Options) -> bool:
    return bool(options.query or options.in_database) or database.is_database(source)


def read_any(
    source: Source,
    options: Options,
    needs_all_rows: bool = False,
    usual_encoding: str | None = None,
) -> tuple[Origin, Raw]:
    """As `read`. With `needs_all_rows`, none may stay in a database."""
    if not (options.table or needs_engine(source, options)):
        try:
            return read(source, options, needs_all_rows, usual_encoding)
        except TooLarge:
            if needs_all_rows or database.format_of(source) != "Parquet":
                raise
    return read_by_engine(source, options, not needs_all_rows)


def read_by_engine(
    source: Source, options: Options, may_stay: bool, trained: Trained | None = None
) -> tuple[Origin, Raw]:
    """Any other file than Parquet is read by us first, as a tree's data was if that is given."""
    if options.table and not database.has_tables(source):
        name = origin_of(source).name if isinstance(source, Source) else "This"
        raise DtreeError(f"{name} is no database, so it has no --table. A --query calls it data.")
    if database.is_database(source) or database.format_of(source) == "Parquet":
        rows, names = Connected(*database.connect(source)), options.names
    else:
        rows, names = in_duckdb(source, options, trained), ()
    with reading(rows.origin):
        origin, table = database.chosen_table(rows.origin, rows.engine, options)
    with reading(origin):
        raw = named(database.raw_of(origin, table, may_stay, options.in_database), names)
    notes = rows.notes
    if raw.survey and not options.in_database:
        notes += (
            f"The {table.size:,} rows are too many to fetch, so {table.engine.name} counts them.",
        )
    target = origin.target if origin.target in raw.names else None
    return replace(origin, layout=raw.layout, target=target), replace(
        raw, notes=notes, read_as=rows.fields
    )
