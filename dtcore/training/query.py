"""What a tree's `--query` does to the columns that the tree needs."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from dtcore.columns.column import Field
from dtcore.engines.duck import DuckDB
from dtcore.engines.postgres import PostgreSQL
from dtcore.engines.spark import Spark
from dtcore.engines.sqlite import SQLite
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.training.schema import Schema
from dtcore.util import text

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
