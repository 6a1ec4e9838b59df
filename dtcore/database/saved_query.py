"""What a tree's `--query` does to the columns that the tree needs.

A saved query is never run unasked. So before a tree is used on other rows, or is exported, we must
know which columns the query *derives*, by computing or renaming them, and which it only hands on.
SQLGlot parses the query, and is imported only then. If it cannot, every column counts as derived.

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
"""SQLGlot's dialect for each `format` of an origin's layout. Other formats run in DuckDB."""
_OPTIONS_FOR_CELLS = "not_gaps", "case", "first_year", "categorical", "numeric", "dates"


def derived_fields(schema: Schema, fields: Sequence[Field]) -> list[Field]:
    """The fields that the query computes or renames, and does not just hand on."""
    if not schema.options.query:
        return []
    query = _query_of(schema)
    if query is None:
        return list(fields)
    aliases, read = _aliases(query), _names_read(query)

    def is_handed_on(name: str) -> bool:
        return name not in aliases and (query.is_star or name in read)

    return [field for field in fields if not is_handed_on(field.source_name.lower())]


# Using the tree on other rows


def with_training_options(schema: Schema, options: Options) -> Options:
    """If both training and the new rows have a query, add training's options for reading cells.

    The tree's fields describe only the query's result, so they cannot tell how to read its input.
    """
    if not (options.query and schema.options.query):
        return options
    trained = {
        name: value for name, value in schema.options.given().items() if name in _OPTIONS_FOR_CELLS
    }
    gaps = (*schema.options.gaps, *options.gaps)
    return options.changed(trained | options.given() | {"gaps": gaps})


def check_query_was_run(schema: Schema, fields: Sequence[Field], columns: Sequence[str]) -> None:
    """Refuse new rows, read with no query, that may be the input of the tree's query."""
    ambiguous = _ambiguous_fields(schema, fields, columns)
    if ambiguous:
        names = text.listed([field.name for field in ambiguous], 4)
        raise DtreeError(
            f"The tree's query works out {names}, so give it again with --query. If these rows "
            "are its result already, give --query 'SELECT * FROM data'. "
            f"The query is: {schema.options.query}"
        )


def _ambiguous_fields(
    schema: Schema, fields: Sequence[Field], columns: Sequence[str]
) -> list[Field]:
    """The derived fields that a table with these `columns` may hold in their underived form.

    With `price / 100 AS price`, a table has a `price` both before and after the query. With `cents
    / 100 AS price`, a table that has `cents` may have an unrelated `price` too, unless the query
    also selects *.
    """
    derived = derived_fields(schema, fields)
    if not derived:
        return []
    query = _query_of(schema)
    if query is None:
        return derived
    read = _names_read(query)
    inputs = read - _aliases(query) - {schema.target.name.lower()}
    has_all_inputs = inputs <= {name.lower() for name in columns}
    if has_all_inputs and not _keeps_every_column(query):
        return derived
    return [field for field in derived if field.source_name.lower() in read]


# Exporting the tree as SQL that starts with the query


def query_input_names(schema: Schema) -> list[str]:
    """The columns that the query uses in an expression or a clause, and does not merely select."""
    from sqlglot import exp

    query = _query_of(schema)
    if query is None:
        return []
    columns = query.find_all(exp.Column)
    names = {column.name for column in columns if not isinstance(column.parent, exp.Select)}
    return sorted(names - {"*"})


def query_names_its_columns(schema: Schema) -> bool:
    """Whether the query gives its columns the fields' names. A bare `age * 2` has no set name."""
    query = _query_of(schema)
    if query is None or query.is_star:
        return True
    selected = [name.lower() for name in query.named_selects]
    return selected == [field.source_name.lower() for field in schema.fields]


def as_subquery(query: str, read: str, write: str) -> str:
    """The query without comments, translated from the SQLGlot dialect `read` to `write`."""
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


def _aliases(query: Any) -> set[str]:
    """The names that AS introduces. `age AS age` introduces none."""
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
