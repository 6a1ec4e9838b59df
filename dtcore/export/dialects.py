"""The exported query for other databases. SQLGlot writes their syntax; their meanings are here."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from dtcore.columns.column import Field
from dtcore.errors import DtreeError, unknown
from dtcore.export.sql_expressions import Expressions
from dtcore.options import DIALECTS
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.split import is_32_bit
from dtcore.util import text
from dtcore.util.sql import case, float_literal, string_literal

PLAIN = "sqlite", "duckdb", "postgres"
"""They all run the query as it is."""
_SQLGLOT_NAMES = {"mariadb": "mysql", "sqlserver": "tsql"}
_OTHER_NAMES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver"}


class Dialect:
    """One that needs translating."""

    def __init__(self, name: str) -> None:
        self._sqlglot = import_module("sqlglot")
        self.name = _SQLGLOT_NAMES.get(name, name)

    @classmethod
    def named(cls, typed: str | None) -> "Dialect | None":
        name = str(typed or PLAIN[0]).strip().lower()
        if (name := _OTHER_NAMES.get(name, name)) not in DIALECTS:
            raise unknown("dialect", name, DIALECTS)
        return None if name in PLAIN else cls(name)

    def folded(self, name: str) -> str:
        """What a table's name that is not in quotes stands for."""
        own = self._sqlglot.Dialect.get_or_raise(self.name)
        identifier = self._sqlglot.exp.to_identifier(name, False)
        identifier.meta["is_table"] = True
        return str(own.normalize_identifier(identifier).name)

    def translated(self, query: str) -> str:
        tree = self._sqlglot.parse_one(query, read="duckdb")
        if self.name in ("spark", "databricks", "hive"):
            tree = tree.transform(self._without_variables, copy=False)
        kinds = self._sqlglot.exp.DataType
        for kind in tree.find_all(kinds) if self.name == "mysql" else ():
            if kind.is_type("varbinary"):  # which its CAST does not know
                kind.set("this", kinds.Type.BINARY)
        return f"{tree.sql(self.name, pretty=True, copy=False, max_text_width=100)};\n"

    def _without_variables(self, node: Any) -> Any:
        """These fill in a variable such as ${env:HOME} wherever it stands, even in quotes."""
        exp = self._sqlglot.exp
        if not isinstance(node, (exp.Literal, exp.Identifier)) or "${" not in node.name:
            return node
        if isinstance(node, exp.Identifier):
            raise DtreeError(
                f"{self.name} would take the name '{node.name}' for a variable. Rename it."
            )
        pieces = node.name.replace("${", "$\0{").split("\0")
        return exp.Anonymous(this="CONCAT", expressions=[*map(exp.Literal.string, pieces)])


class DialectExpressions(Expressions):
    """For a database whose columns of numbers and dates have those types."""

    def __init__(
        self, schema: Schema, table: str, columns: Mapping[str, str], dialect: Dialect
    ) -> None:
        super().__init__(schema, table, columns)
        self.dialect = dialect.name

    def unreadable(self, field: Field) -> None:
        return None

    def without_nan(self, value: str) -> str:
        """Some put NaN above all numbers, some compare it with none, and some have no such word."""
        if self.dialect in ("mysql", "tsql"):
            return value
        return case([(f"{value} <= 0 OR -{value} <= 0", value)])

    def number(self, field: Field, value: float, in_its_type: bool) -> str:
        """A column of 32-bit numbers is known by writing its nearest value as the number is."""
        if not (in_its_type and is_32_bit(value)):
            return float_literal(value)
        column, nearest = self.columns[field.name], float_literal(float(np.float32(value)))
        is_short = f"CAST({column} AS TEXT) = '{text.exact(value)}'"
        is_nearest = f"CAST({column} AS DOUBLE PRECISION) = {nearest}"
        return case([(f"{is_nearest} AND {is_short}", nearest)], float_literal(value))

    def is_date(self, value: str, relation: str, microseconds: float) -> str:
        moment = string_literal(self.moment(microseconds).isoformat(" ", "microseconds"))
        kind = "TIMESTAMP(6)" if self.dialect in ("mysql", "trino", "athena") else "TIMESTAMP"
        return f"CAST({value} AS {kind}) {relation} CAST({moment} AS {kind})"

    def trimmed(self, value: str, blanks: str) -> str:
        if self.dialect != "mysql":
            return f"TRIM({value}, {string_literal(blanks)})"
        # Its TRIM takes off a whole string, and not each of some characters.
        return f"REGEXP_REPLACE({value}, {string_literal(f'^[{blanks}]+|[{blanks}]+$')}, '')"

    def category(self, field: Field) -> str:
        """MySQL's usual collations take a for A, and e for é."""
        value = super().category(field)
        return f"CAST({value} AS BINARY)" if self.dialect == "mysql" else value

    def main_leaf(self, root: Node, values: Sequence[str]) -> str:
        return _of_first_largest(self.leaf_shares(root), values)

    def most_voted(self, sums: Sequence[str]) -> str:
        return _of_first_largest(sums, [*map(self.label, range(len(sums)))])


def _of_first_largest(shares: Sequence[str], results: Sequence[str]) -> str:
    """With no subquery, which many could not run here. Share and place are packed in one number."""
    count = len(shares)
    packed = (
        f"CAST(FLOOR(({share}) * 1e9 + 5e-1) AS BIGINT) * {count} + {count - 1 - at}"
        for at, share in enumerate(shares)
    )
    whens = [(at, own) for at, own in enumerate(reversed(results)) if own != "NULL"]
    return case(whens, of=f"GREATEST({', '.join(packed)}, 0) % {count}")
