"""A user's `--query`: running it on a file, and what it does to the columns that a tree needs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtcore import text
from dtcore.database.duck import DuckDB
from dtcore.database.engine import Engine
from dtcore.database.postgres import PostgreSQL
from dtcore.database.spark import Spark
from dtcore.database.sqlite import SQLite
from dtcore.errors import DtreeError, TooLarge
from dtcore.options import Options
from dtcore.read.cells import DistinctCells
from dtcore.read.names import look_up
from dtcore.read.numbers import EXACT_BELOW
from dtcore.read.raw import Cells, Origin, Raw
from dtcore.read.source import Source, origin_of, path_of, read
from dtcore.table.kinds import typed_table
from dtcore.table.table import Column, Table
from dtcore.tree.field import CellFormat, Field
from dtcore.tree.schema import Schema

# A file as a table in DuckDB. We read it, so a query sees numbers however they were written.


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


# What a tree's `--query` does to the columns that the tree needs.


_SQLGLOT_NAMES = {engine.name: engine.dialect for engine in (SQLite, PostgreSQL, Spark)}
_OF_CELLS = "not_gaps", "case", "first_year", "categorical", "numeric", "dates"


@lru_cache(maxsize=16)
def _parsed(query: str, dialect: str) -> Any:
    """Its syntax tree, or None unless it is one query that SQLGlot can read."""
    import sqlglot

    try:
        statements = sqlglot.parse(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    found = [one for one in statements if one and not isinstance(one, sqlglot.exp.Semicolon)]
    return found[0] if len(found) == 1 and isinstance(found[0], sqlglot.exp.Query) else None


def _parsed_query(schema: Schema) -> Any:
    dialect = _SQLGLOT_NAMES.get(schema.origin.layout.get("format", ""), DuckDB.dialect)
    return _parsed(schema.options.query or "", dialect)


def derived_fields(schema: Schema, fields: Sequence[Field]) -> list[Field]:
    """Those that the query works out or renames, and does not just hand on."""
    if not schema.options.query:
        return []
    query = _parsed_query(schema)
    if query is None:
        return [*fields]
    given, read = _names_given(query), _names_read(query)

    def is_handed_on(name: str) -> bool:
        return name not in given and (query.is_star or name in read)

    return [field for field in fields if not is_handed_on(field.source_name.lower())]


def check_query_was_run(schema: Schema, fields: Sequence[Field], columns: Sequence[str]) -> None:
    """Refuse rows that came through no query, if their columns could be its input.

    With `price / 100 AS price`, a table has a `price` either way. With `cents / 100 AS price`, one
    that has `cents` may have a `price` of its own too, unless the query also selects *.
    """
    derived = derived_fields(schema, fields)
    query = _parsed_query(schema) if derived else None
    if query is not None:
        read = _names_read(query)
        inputs = read - _names_given(query) - {schema.target.name.lower()}
        if _keeps_every_column(query) or not inputs <= {name.lower() for name in columns}:
            derived = [field for field in derived if field.source_name.lower() in read]
    if derived:
        names = text.listed([field.name for field in derived], 4)
        raise DtreeError(
            f"The tree's query works out {names}, so give it again with --query. If these rows "
            "are its result already, give --query 'SELECT * FROM data'. "
            f"The query is: {schema.options.query}"
        )


def columns_read(schema: Schema) -> list[str]:
    """The names of the columns that the query works with, besides those that it hands on."""
    from sqlglot import exp

    query = _parsed_query(schema)
    columns = query.find_all(exp.Column) if query else ()
    used = (column.name for column in columns if not isinstance(column.parent, exp.Select))
    return sorted({*used} - {"*"})


def names_its_columns(schema: Schema) -> bool:
    """Whether the query's result has our names. One such as `age * 2` is the database's choice."""
    query = _parsed_query(schema)
    if query is None or query.is_star:
        return True
    own = [field.source_name.lower() for field in schema.fields]
    return [name.lower() for name in query.named_selects] == own


def as_in_training(schema: Schema, options: Options) -> Options:
    """With training's options for reading cells, since the query's input is not in the tree."""
    if not (options.query and schema.options.query):
        return options
    trained = {name: value for name, value in schema.options.given().items() if name in _OF_CELLS}
    gaps = (*schema.options.gaps, *options.gaps)
    return options.changed(trained | options.given() | {"gaps": gaps})


def _names_read(query: Any) -> set[str]:
    from sqlglot import exp

    return {column.name.lower() for column in query.find_all(exp.Column)}


def _names_given(query: Any) -> set[str]:
    """By AS, to anything but the column of that very name."""
    from sqlglot import exp

    names = [column.name for table in query.find_all(exp.TableAlias) for column in table.columns]
    for alias in query.find_all(exp.Alias):
        if not (isinstance(alias.this, exp.Column) and alias.this.name == alias.alias):
            names.append(alias.alias)
    return {name.lower() for name in names}


def _keeps_every_column(query: Any) -> bool:
    """Whether it selects *, with no EXCLUDE, REPLACE or RENAME."""
    from sqlglot import exp

    stars = query.find_all(exp.Star)
    return bool(query.is_star) and not any(any(star.args.values()) for star in stars)


def as_subquery(query: str, read: str, write: str) -> str:
    """The query, to stand in brackets in one dialect or another."""
    import sqlglot

    parsed = _parsed(query, read)
    try:
        if parsed is not None:
            strict = sqlglot.ErrorLevel.RAISE
            return str(parsed.sql(write, unsupported_level=strict, comments=False))
    except sqlglot.errors.SqlglotError:
        pass
    raise DtreeError(
        "The tree's query cannot be made a part of this SQL. Make a view of it, and name that "
        "with --table."
    )
