"""How each database writes the few things that an exported query is made of."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any

from dtcore.errors import DtreeError, unknown
from dtcore.lazy import lazy
from dtcore.options import DIALECTS
from dtcore.tree import quoted_name, string_literal

_RESERVED = frozenset(
    """
    add all alter analyse analyze and anti any array as asc asof asymmetric at authorization
    autoincrement between binary both by case cast check collate collation column columns commit
    concurrently constraint create cross current_catalog current_date current_role current_schema
    current_time current_timestamp current_user default deferrable delete desc describe distinct do
    drop else end escape except exists false fetch for foreign freeze from full generated glob grant
    group having ilike in index initially inner insert intersect into is isnull join lambda lateral
    leading left like limit localtime localtimestamp map natural not nothing notnull null offset on
    only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify
    raise references returning right select semi session_user set show similar some struct summarize
    symmetric system_user table tablesample then to trailing transaction true try_cast union unique
    unpack unpivot update user using values variadic verbose when where window with
    """.split()  # noqa: SIM905
)
"""The words that cannot be a column's name, without quotes, in SQLite, DuckDB or PostgreSQL."""
_MOST_ARGUMENTS = 100
"""Every database's GREATEST accepts at least this many arguments."""
_NEXT_LINE = "\n      "


@dataclass(frozen=True)
class Dialect:
    """One database's way of writing SQL.

    Most fields are templates for `str.format`. Unless the dialect `is_standard`, SQLGlot quotes
    the names and the text.
    """

    title: str
    sqlglot_name: str
    is_standard: bool = False
    """Whether it is SQLite, DuckDB or PostgreSQL. Those quote alike, and nest any subquery."""
    qualifies_quoted_names: bool = False
    """Whether a quoted column's name needs its table. SQLite takes an unknown name for text."""
    star: str = "*"
    """All columns of the table {}, in a select list that has others too."""
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    timestamp: str = "'{}'"
    time: str = "'{}'"
    utc_suffix: str = ""
    double: str = "DOUBLE PRECISION"
    text: str = "TEXT"
    as_date: str = "CAST({} AS DATE)"
    date_parser: str = "to_timestamp"
    """`as_date` and `date_parser` appear only in a message that suggests how to convert text."""
    character: str = "CHR({code})"
    """One character, by its {code} point, its UTF-8 bytes in {hex}, or as a {json} string."""
    concatenation: str = "{} || {}"
    unicode_prefix: str = ""
    """The prefix of a literal that is not all ASCII."""
    exact_text: str = "{}"
    """Makes the text {} compare character for character, whatever its column's collation."""
    ignores_accents: bool = False
    """Whether its usual collations take é for e, and some other characters for one another."""
    remainder: str = "CAST({} AS BIGINT) % {}"
    """The remainder when a whole number that is held as a float is divided by another."""
    has_variables: bool = False
    """Whether it fills in a variable such as ${env:HOME} wherever that stands, even in quotes."""

    @lazy
    def _generator(self) -> Any:
        import sqlglot

        return sqlglot.Dialect.get_or_raise(self.sqlglot_name).generator()

    def name(self, name: str) -> str:
        """A column's or a table's name, in quotes unless it is known to need none."""
        quoted = quoted_name(name)
        if self.is_standard:
            return name if is_plain_name(name) and name not in _RESERVED else quoted
        if self.has_variables and "${" in name:
            raise DtreeError(
                f"{self.title} would take the name {quoted} for a variable. Rename it."
            )
        from sqlglot import exp

        return str(self._generator.sql(exp.to_identifier(name, quoted=True)))

    def unquoted_table_name(self, name: str) -> str:
        """A table's name in the letter case that the database gives to names without quotes."""
        if self.is_standard:
            return name.lower()
        from sqlglot import exp

        identifier = exp.to_identifier(name, quoted=False)
        identifier.meta["is_table"] = True
        return str(self._generator.dialect.normalize_identifier(identifier).name)

    def literal(self, words: str) -> str:
        """Text as an SQL literal, with any invisible character written as its code."""
        string_literal(words)  # called only to refuse text that SQL cannot hold
        pieces: list[str] = []
        for is_visible, run in groupby(words, str.isprintable):
            if is_visible:
                pieces += map(self._quoted, self._without_variables("".join(run)))
            else:
                pieces += map(self._character, run)
        return reduce(self.concatenation.format, pieces) if pieces else "''"

    def _without_variables(self, words: str) -> list[str]:
        """The text, cut between each $ and { so that no piece holds a variable."""
        return re.split(r"(?<=\$)(?=\{)", words) if self.has_variables else [words]

    def _quoted(self, words: str) -> str:
        if self.is_standard:
            return string_literal(words)
        from sqlglot import exp

        quoted = str(self._generator.sql(exp.Literal.string(words)))
        return quoted if words.isascii() else self.unicode_prefix + quoted

    def _character(self, character: str) -> str:
        in_utf8 = character.encode(errors="replace").hex()
        return self.character.format(code=ord(character), hex=in_utf8, json=json.dumps(character))

    def result_with_largest_share(self, shares: Sequence[str], results: Sequence[str]) -> str:
        """SQL that picks the result whose share is the largest. Both lists hold SQL expressions.

        Shares are compared to nine decimal places, and a tie goes to the first.
        """
        if self.is_standard:
            pairs = enumerate(zip(results, shares, strict=True), 1)
            rows = [f"({place}, {result}, {share})" for place, (result, share) in pairs]
            listed = f",{_NEXT_LINE}".join(rows)
            return (
                f"(WITH dtree_shares (place, result, share) AS (VALUES{_NEXT_LINE}{listed}\n    ) "
                "SELECT result FROM dtree_shares ORDER BY ROUND(share * 1e9) DESC, place LIMIT 1)"
            )

        # In other databases a subquery cannot read the row. So each share and its place in the list
        # are packed into one whole number, and the greatest number's remainder tells the place.
        count = len(shares)
        packed = [
            f"FLOOR(({share}) * 1e9 + 5e-1) * {count} + {count - place}"
            for place, share in enumerate(shares, 1)
        ]
        best_place = f"{count} - {self.remainder.format(_greatest([*packed, '0']), count)}"
        whens = [(place, result) for place, result in enumerate(results, 1) if result != "NULL"]
        if all(str(place) == result for place, result in whens):  # as for the leaf's number
            return best_place
        listed = "".join(f"{_NEXT_LINE}WHEN {place} THEN {result}" for place, result in whens)
        return f"CASE {best_place}{listed}\n    END"


def _greatest(values: Sequence[str]) -> str:
    """The greatest of some values. Where they are too many for one call, the calls nest."""
    if len(values) == 1:
        return values[0]
    if len(values) <= _MOST_ARGUMENTS:
        return "GREATEST(" + f",{_NEXT_LINE}".join(values) + ")"
    starts = range(0, len(values), _MOST_ARGUMENTS)
    return _greatest([_greatest(values[start : start + _MOST_ARGUMENTS]) for start in starts])


def is_plain_name(name: str) -> bool:
    """Whether a name needs no quotes, unless it is a keyword."""
    return bool(re.fullmatch("[a-z][a-z0-9_]*", name))


def _standard(title: str, sqlglot_name: str, **parts: Any) -> Dialect:
    return Dialect(title, sqlglot_name, is_standard=True, utc_suffix="+00:00", **parts)


def _like_spark(title: str, sqlglot_name: str, utc_suffix: str) -> Dialect:
    return Dialect(
        title,
        sqlglot_name,
        utc_suffix=utc_suffix,
        double="DOUBLE",
        text="STRING",
        character="DECODE(UNHEX('{hex}'), 'UTF-8')",
        has_variables=True,
    )


def _like_mysql(title: str) -> Dialect:
    return Dialect(
        title,
        "mysql",
        character="_utf8mb4 X'{hex}'",
        concatenation="CONCAT({}, {})",
        exact_text="CAST({} AS BINARY)",
        ignores_accents=True,
        remainder="MOD({}, {})",
    )


PORTABLE = _standard(
    "SQLite, DuckDB or PostgreSQL",
    "duckdb",
    qualifies_quoted_names=True,
    character="(JSON('[{json}]') ->> 0)",  # they have no function in common for this
    exact_text="{} || ''",
)
BY_NAME = {
    "sqlite": _standard(
        "SQLite",
        "sqlite",
        as_date="DATE({})",
        date_parser="DATETIME",
        qualifies_quoted_names=True,
        character="CHAR({code})",
        exact_text="{} COLLATE BINARY",
    ),
    "duckdb": _standard(
        "DuckDB", "duckdb", date_parser="strptime", exact_text='{} COLLATE "binary"'
    ),
    "postgres": _standard("PostgreSQL", "postgres", exact_text='{} COLLATE "C"'),
    "spark": _like_spark("Spark", "spark", utc_suffix="+00:00"),
    "databricks": _like_spark("Databricks", "databricks", utc_suffix="+00:00"),
    "hive": _like_spark("Hive", "hive", utc_suffix=""),
    "mariadb": _like_mysql("MariaDB"),
    "mysql": _like_mysql("MySQL"),
    "snowflake": Dialect("Snowflake", "snowflake"),
    "redshift": Dialect("Redshift", "redshift"),
    "bigquery": Dialect(
        "BigQuery", "bigquery", timestamp="DATETIME '{}'", remainder="MOD(CAST({} AS INT64), {})"
    ),
    "trino": Dialect("Trino", "trino", timestamp="TIMESTAMP '{}'", time="TIME '{}'"),
    "athena": Dialect("Athena", "trino", timestamp="TIMESTAMP '{}'", time="TIME '{}'"),
    "clickhouse": Dialect(
        "ClickHouse", "clickhouse", timestamp="toDateTime64('{}', 6)", character="unhex('{hex}')"
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "tsql",
        booleans=("0", "1"),
        timestamp="CAST('{}' AS DATETIME2)",
        character="NCHAR({code})",
        concatenation="{} + {}",
        unicode_prefix="N",
        exact_text="{} COLLATE Latin1_General_100_BIN2",
        ignores_accents=True,
    ),
    "oracle": Dialect(
        "Oracle",
        "oracle",
        star="{}.*",
        booleans=("0", "1"),
        timestamp="TIMESTAMP '{}'",
        character="TO_CHAR(NCHR({code}))",
        remainder="MOD({}, {})",
    ),
}
_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}
DATABASES = {
    BY_NAME[name].title: BY_NAME[name] for name in ("duckdb", "sqlite", "postgres", "spark")
}
"""The databases that a tree can be grown in, by the `format` in its `Origin.layout`."""


def dialect_named(requested: str) -> Dialect:
    name = str(requested).strip().lower()
    name = _OTHER_NAMES.get(name, name)
    if name not in BY_NAME:
        raise unknown("dialect", name, DIALECTS)
    return BY_NAME[name]
