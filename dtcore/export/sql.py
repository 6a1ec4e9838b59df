"""A tree as one query that SQLite, DuckDB and PostgreSQL all run, or else in another dialect."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dtcore.columns.column import Field, find
from dtcore.errors import DtreeError
from dtcore.export.dialects import Dialect, DialectExpressions
from dtcore.export.sql_expressions import CleanedOnce, Expressions
from dtcore.read.raw import unique_names
from dtcore.training.schema import Schema
from dtcore.tree.names import by_leaf
from dtcore.tree.node import Node
from dtcore.tree.sql import Whens, laid_out
from dtcore.tree.target import Classification
from dtcore.util import text
from dtcore.util.lazy import lazy
from dtcore.util.sql import chained, float_literal, quoted_name, string_literal

# PostgreSQL's limits, which are the lowest. It cuts a longer name off without an error.
LONGEST_NAME, MOST_COLUMNS = 63, 1600
DATABASES = "DuckDB", "SQLite", "PostgreSQL", "Spark"
_SHARED_OUT = "-- Or else a missing or unseen value shares the row out between leaves."


class SqlTable(NamedTuple):
    """The table that the query reads, and what it adds besides the prediction."""

    name: str | None = None
    columns: Sequence[str] = ()
    """All of the table's columns, where they are not those of training."""
    lower_case: bool = False
    """Whether the columns' names are in lower case, as PostgreSQL makes those not in quotes."""
    leaf: bool = False
    """Whether the query adds the leaf's number, and its name if any leaf has one."""
    proba: bool = False
    """Whether it adds each class's rate."""
    dialect: str | None = None


def sql(schema: Schema, root: Node, table: SqlTable) -> str:
    """The query that adds to every row of a table the columns that `dtree predict` adds."""
    dialect = Dialect.named(table.dialect)
    query = _query(schema, root, table, dialect)
    said = "-- The table needs the columns that the tree's own query derives.\n"
    return said * bool(schema.options.query) + (dialect.translated(query) if dialect else query)


def usual_table(schema: Schema) -> str:
    """The one that the tree was grown on, if that was a database's, or else `data`."""
    if schema.options.query or schema.origin.layout.get("format") not in DATABASES:
        return "data"
    return ".".join(map(quoted_name, schema.origin.name.split(".")))


def _query(schema: Schema, root: Node, table: SqlTable, dialect: Dialect | None) -> str:
    names = _table_name(
        usual_table(schema) if table.name is None else table.name,
        dialect.folded if dialect else str.lower,
    )
    columns = table.columns or [field.source_name for field in schema.fields]
    columns = [name.lower() if table.lower_case else name for name in columns]
    used = [schema.fields[column] for column in root.tree.columns_used]
    quoted = {field.name: quoted_name(_column_of(field, columns)) for field in used}
    write: Expressions
    if dialect:
        write = DialectExpressions(schema, names[-1], quoted, dialect)
    else:
        kind = CleanedOnce if root.tree.splits.shares_out else Expressions
        write = kind(schema, names[-1], quoted)
    added = _Added(schema, root, table, write)
    if len(added.names) > 1 and len(columns) + len(added.names) > MOST_COLUMNS:
        raise DtreeError(
            f"The query would have {len(columns) + len(added.names):,} columns, and the limit is "
            f"{MOST_COLUMNS:,}. Use dtree predict."
        )
    source = ".".join(names)
    if table.leaf and not root.tree.splits.shares_out:
        return added.by_leaf(_kept(columns, added.names), source)
    leaf_first = sorted(added.names, key=lambda name: name != "leaf")  # as in `by_leaf`
    return added.select(_kept(columns, added.names), leaf_first, source) + ";\n"


class _Added:
    """The columns that the query adds."""

    def __init__(self, schema: Schema, root: Node, table: SqlTable, write: Expressions) -> None:
        self.schema, self.root, self.write = schema, root, write
        self.segments = by_leaf(schema.segment_names, root) if table.leaf else {}
        self.rate_names = _rate_names(schema) if table.proba else []
        self.names = ["prediction", *self.rate_names]
        self.names += ["leaf"] * table.leaf + ["segment"] * bool(self.segments)
        leaves = (node for _, node, _ in root.walk() if node.split is None)
        self.cells = {number: self._cells(leaf, number) for number, leaf in enumerate(leaves, 1)}

    def by_leaf(self, kept: str, source: str) -> str:
        """The tree is written once, for the leaf's number, and the other columns follow from that.

        A join with a table of the leaves would be shorter, but could change the rows' order.
        """
        cases = []
        for name in (name for name in self.names if name != "leaf"):
            cells = enumerate(self._column(name), 1)
            whens = "".join(f"\n    WHEN {at} THEN {cell}" for at, cell in cells if cell != "NULL")
            cases.append(f"CASE leaf{whens}\n  END AS {_plain_name(name)}")
        select_list, inner = ",\n  ".join(["*", *cases]), self.select(kept, ["leaf"], source)
        return f"SELECT {select_list}\nFROM (\n{inner}\n) AS with_leaf;\n"

    def select(self, kept: str, names: Sequence[str], source: str) -> str:
        """The table's columns and some added ones, each with an expression of its own."""
        added = ",\n  ".join(f"{self._expression(name)} AS {_plain_name(name)}" for name in names)
        notes = "".join(f"\n  -- {note}" for note in sorted(self.write.notes))
        return f"SELECT {kept},{notes}\n  {added}\nFROM {source}"

    def _cells(self, leaf: Node, number: int) -> dict[str, str]:
        """What the columns hold for a row that reaches a leaf whole."""
        rates = self.schema.target.rates(leaf.basis).tolist() if self.rate_names else []
        return {
            "prediction": self.write.prediction(leaf),
            **dict(zip(self.rate_names, map(float_literal, rates), strict=True)),
            "leaf": str(number),
            "segment": string_literal(self.segments[number]) if number in self.segments else "NULL",
        }

    def _column(self, name: str) -> list[str]:
        return [cells[name] for cells in self.cells.values()]

    def _expression(self, name: str) -> str:
        if not self.root.tree.splits.shares_out:
            whens, otherwise = self.write.whens(self.root, self._column(name))
            return laid_out(self._unreadable() + whens, otherwise)
        whole = self.write.tree(self.root, self._column(name), depth=2)
        either = f"COALESCE(\n      {whole},\n      {_SHARED_OUT}\n      {self._shared_out(name)})"
        return laid_out(self._unreadable(), self.write.of_row(either))

    def _shared_out(self, name: str) -> str:
        """What a column holds for a row that reaches no leaf whole."""
        if name == "prediction":
            return self.write.mixture(self.root)
        if name in self.rate_names:
            return self._rates[self.rate_names.index(name)]
        return self.write.main_leaf(self.root, self._column(name))

    @lazy
    def _rates(self) -> list[str]:
        return self.write.averages(self.root, self.schema.target.rates)

    def _unreadable(self) -> Whens:
        used = (self.schema.fields[column] for column in self.root.tree.columns_used)
        tests = [test for field in used if (test := self.write.unreadable(field))]
        if not tests:
            return []
        self.write.notes.add("The first WHEN gives NULL for text that is no plain number or date.")
        return [(chained("\n      OR ", tests), "NULL")]


def _rate_names(schema: Schema) -> list[str]:
    if not isinstance(schema.target, Classification):
        raise DtreeError("--proba needs classes, and this tree predicts a number. Leave it out.")
    names: dict[str, str] = {}
    way_out = "Rename it in the data and grow the tree again, or leave out --proba."
    for label in schema.target.labels:
        name, shown = f"p_{label}", text.clipped(str(label), 80)
        if len(name.encode(errors="replace")) > LONGEST_NAME:
            raise DtreeError(
                f"The class '{shown}' is too long for an SQL column's name, which has at most "
                f"{LONGEST_NAME} bytes. {way_out}"
            )
        if names.setdefault(name.lower(), name) != name:
            raise DtreeError(
                f"SQL cannot tell the class '{shown}' from another that differs only in case. "
                + way_out
            )
    return list(names.values())


def _table_name(typed: str, folded: Callable[[str], str]) -> list[str]:
    """The parts of a table's name, quoted. As in SQL, case counts only if it is typed in quotes."""
    part = r'"(?:[^"]|"")+"|[^.]+'
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", typed):
        raise DtreeError(f"'{typed}' is not a table's name. Write orders, or sales.orders.")

    def quoted(name: str) -> str:
        if re.fullmatch(r'"(?:[^"]|"")+"', name):
            return quoted_name(name[1:-1].replace('""', '"'))
        return quoted_name(folded(name) if name.isascii() and name.isidentifier() else name)

    return ["data"] if typed == "data" else [*map(quoted, re.findall(part, typed))]


def _column_of(field: Field, columns: Sequence[str]) -> str:
    """The table's name for a column that the tree splits on."""
    if field.spelling.duration:
        raise DtreeError(
            f"Databases do not agree on durations such as '{field.name}'. "
            "Give it in seconds, and grow the tree again."
        )
    if [name.lower() for name in columns].count(field.source_name.lower()) > 1:
        raise DtreeError(
            f"SQL cannot tell the column '{field.name}' from another that differs only in case. "
            "Rename one and grow the tree again."
        )
    return columns[find(field.source_name, columns, "column in the table called")]


def _kept(columns: Sequence[str], added: Sequence[str]) -> str:
    """The select list for the table's own columns. One with an added column's name is renamed."""
    taken = {name.lower(): name for name in added}
    if taken.keys().isdisjoint(map(str.lower, columns)):
        return "*"
    spelled = [taken.get(name.lower(), name.lower()) for name in columns]
    names = unique_names([*added, *spelled])[len(added) :]
    return ", ".join(
        quoted_name(name) + f" AS {_plain_name(new)}" * (name.lower() in taken)
        for name, new in zip(columns, names, strict=True)
    )


def _plain_name(name: str) -> str:
    """An added column's name, which is no keyword, in quotes only if it needs them."""
    return name if re.fullmatch("[a-z][a-z0-9_]*", name) else quoted_name(name)
