"""What a tree's `--query` does to the columns that the tree needs.

A saved query is never run unasked. So before a tree is used on other rows, or is exported, we must
know which of its columns the query works out and which it only hands on. SQLGlot parses the query
for that, and is imported only then. Of a query that it cannot parse, the worst is assumed.

SQL's names are compared in lower case.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from dtcore import text
from dtcore.database.duck import DuckDB
from dtcore.database.postgres import PostgreSQL
from dtcore.database.spark import Spark
from dtcore.database.sqlite import SQLite
from dtcore.errors import DtreeError
from dtcore.options import Options
from dtcore.tree import Field, Schema

_DIALECTS = {engine.name: engine.dialect for engine in (SQLite, PostgreSQL, Spark)}
"""By the format in a layout. A query on any other source ran in DuckDB."""
_OPTIONS_FOR_CELLS = "not_gaps", "case", "first_year", "categorical", "numeric", "dates"


def derived_fields(schema: Schema, fields: Sequence[Field]) -> list[Field]:
    """Those of the fields that the query works out or renames, and does not just hand on."""
    if not schema.options.query:
        return []
    query = _query_of(schema)
    if query is None:
        return list(fields)
    given, read = _names_given(query), _names_read(query)

    def is_handed_on(name: str) -> bool:
        return name not in given and (query.is_star or name in read)

    return [field for field in fields if not is_handed_on(field.source_name.lower())]


# Using the tree on other rows


def with_training_options(schema: Schema, options: Options) -> Options:
    """Add training's options for reading cells, since the query's input is not in the tree."""
    if not (options.query and schema.options.query):
        return options
    trained = {
        name: value for name, value in schema.options.given().items() if name in _OPTIONS_FOR_CELLS
    }
    gaps = (*schema.options.gaps, *options.gaps)
    return options.changed(trained | options.given() | {"gaps": gaps})


def check_query_was_run(schema: Schema, fields: Sequence[Field], columns: Sequence[str]) -> None:
    """Refuse rows that came through no query, if their columns could be its input."""
    doubtful = _doubtful_fields(schema, fields, columns)
    if doubtful:
        names = text.listed([field.name for field in doubtful], 4)
        raise DtreeError(
            f"The tree's query works out {names}, so give it again with --query. If these rows "
            "are its result already, give --query 'SELECT * FROM data'. "
            f"The query is: {schema.options.query}"
        )


def _doubtful_fields(
    schema: Schema, fields: Sequence[Field], columns: Sequence[str]
) -> list[Field]:
    """The derived fields whose names, in a table with these columns, may mean something else.

    With `price / 100 AS price`, a table has a `price` either way. With `cents / 100 AS price`, one
    that has `cents` may have a `price` of its own too, unless the query also selects *.
    """
    derived = derived_fields(schema, fields)
    if not derived:
        return []
    query = _query_of(schema)
    if query is None:
        return derived
    read = _names_read(query)
    inputs = read - _names_given(query) - {schema.target.name.lower()}
    has_all_inputs = inputs <= {name.lower() for name in columns}
    if has_all_inputs and not _keeps_every_column(query):
        return derived
    return [field for field in derived if field.source_name.lower() in read]


# Exporting the tree as SQL that starts with the query


def query_input_names(schema: Schema) -> list[str]:
    """The names of the columns that the query works with, besides those that it hands on."""
    from sqlglot import exp

    query = _query_of(schema)
    if query is None:
        return []
    columns = query.find_all(exp.Column)
    names = {column.name for column in columns if not isinstance(column.parent, exp.Select)}
    return sorted(names - {"*"})


def query_names_its_columns(schema: Schema) -> bool:
    """Whether the query's result has our names. One such as `age * 2` is the database's choice."""
    query = _query_of(schema)
    if query is None or query.is_star:
        return True
    selected = [name.lower() for name in query.named_selects]
    return selected == [field.source_name.lower() for field in schema.fields]


def as_subquery(query: str, read: str, write: str) -> str:
    """The query, translated from one of SQLGlot's dialects to another, to stand in brackets."""
    import sqlglot

    parsed = _parsed(query, read)
    if parsed is not None:
        with suppress(sqlglot.errors.SqlglotError):
            strict = sqlglot.ErrorLevel.RAISE
            return str(parsed.sql(write, unsupported_level=strict, comments=False))
    raise DtreeError(
        "The tree's query cannot be made a part of this SQL. Make a view of it, and name that "
        "with --table."
    )


# The query's syntax tree


def _query_of(schema: Schema) -> Any:
    dialect = _DIALECTS.get(schema.origin.layout.get("format", ""), DuckDB.dialect)
    return _parsed(schema.options.query or "", dialect)


@lru_cache(maxsize=16)
def _parsed(query: str, dialect: str) -> Any:
    """The syntax tree, or None unless the text is one query that SQLGlot can read."""
    import sqlglot
    from sqlglot import exp

    try:
        parts = sqlglot.parse(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    statements = [part for part in parts if part and not isinstance(part, exp.Semicolon)]
    if len(statements) == 1 and isinstance(statements[0], exp.Query):
        return statements[0]
    return None


def _names_read(query: Any) -> set[str]:
    from sqlglot import exp

    return {column.name.lower() for column in query.find_all(exp.Column)}


def _names_given(query: Any) -> set[str]:
    """The names that AS gives to anything but the column of that very name."""
    from sqlglot import exp

    names = [column.name for table in query.find_all(exp.TableAlias) for column in table.columns]
    for alias in query.find_all(exp.Alias):
        if not (isinstance(alias.this, exp.Column) and alias.this.name == alias.alias):
            names.append(alias.alias)
    return {name.lower() for name in names}


def _keeps_every_column(query: Any) -> bool:
    """Whether the query selects *, with no EXCLUDE, REPLACE or RENAME."""
    from sqlglot import exp

    has_exceptions = any(any(star.args.values()) for star in query.find_all(exp.Star))
    return bool(query.is_star) and not has_exceptions
