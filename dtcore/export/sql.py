"""A tree as one query, which reads like its rules and is written for the table it was grown on.

The query has up to four parts, of which the *steps* are subqueries in its WITH clause:

1. A comment, with the types that the table's columns must have.
2. The step `queried`, if the tree's own `--query` gives the rows.
3. The step `cleaned`, if some column needs work before it is tested (see `sql_columns`).
4. The table's columns, and then those that `dtree predict` adds. Each added column is the whole
   tree as one expression, which tree/sql.py writes from a value for each leaf.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtcore import text
from dtcore.arrays import TOLERANCE
from dtcore.database import as_subquery, derived_fields, query_input_names, query_names_its_columns
from dtcore.errors import DtreeError
from dtcore.export.dialects import (
    BY_NAME,
    DATABASES,
    PORTABLE,
    Dialect,
    dialect_named,
    is_plain_name,
)
from dtcore.export.sql_columns import BREAKABLE_COMMA, Conditions, ExportedColumn, needed_type
from dtcore.lazy import lazy
from dtcore.read import find_name, unique_names
from dtcore.tree import (
    Field,
    Node,
    Schema,
    case_on_lines,
    chained,
    float_literal,
    names_by_leaf,
    rules_of_leaves,
)

# PostgreSQL's limits, which are the lowest. It cuts a longer name off without an error.
_LONGEST_NAME = 63
_MOST_COLUMNS = 1600
_LINE_WIDTH = 100
_ONE_LEAF_OR_SHARED_OUT = """COALESCE(
    {},
    -- Or else a missing or unseen value shares the row out between a split's branches, as the
    -- training rows were. Each leaf then counts by the share of the row that reaches it.
    {}
  )"""


class SqlOptions(NamedTuple):
    """The table that the query reads, and what it adds besides the prediction."""

    name: str | None = None
    columns: Sequence[str] = ()
    """The names of all the table's columns, if they differ from those of the training data."""
    lower_case: bool = False
    """Whether the columns' names are in lower case, as PostgreSQL stores unquoted names."""
    leaf: bool = False
    """Whether the query adds the leaf's number, and its name if any leaf has one."""
    proba: bool = False
    """Whether it adds each class's rate."""
    dialect: str | None = None


class Query:
    """The query that adds to every row of a table the columns that `dtree predict` adds."""

    def __init__(self, schema: Schema, root: Node, table: SqlOptions) -> None:
        self.schema = schema
        self.root = root
        self.table = table
        self.used = [schema.fields[column] for column in root.tree.columns_used]
        self.derived = derived_fields(schema, self.used)

        usual = usual_dialect(schema)
        is_from_database = usual is not PORTABLE
        # Without --table, the rows come from the tree's own --query. A query on a file is needed
        # only if it works out a column that the tree splits on.
        has_query = bool(schema.options.query) and table.name is None
        self.runs_its_query = has_query and (is_from_database or bool(self.derived))
        # A query on a file was run by DuckDB.
        self.query_dialect = usual if is_from_database else BY_NAME["duckdb"]
        if table.dialect:
            self.dialect = dialect_named(table.dialect)
        elif self.runs_its_query:
            self.dialect = self.query_dialect
        else:
            self.dialect = usual
        # In the database that the tree was grown in, we know how the table holds each column.
        knows_types = all(field.stored.type != "unknown" for field in self.used)
        self.in_its_database = is_from_database and self.dialect is usual and knows_types

    def sql(self) -> str:
        """The whole query, with its comment."""
        steps, source = self._source()
        self._check_width()
        columns = {
            field.name: ExportedColumn(
                field,
                dialect=self.dialect,
                in_its_database=self.in_its_database,
                shares_out=self.root.tree.splits.shares_out,
            )
            for field in self.used
        }
        names, cleaned = self._cleaning(columns, source)
        if cleaned:
            # If the step had the table's name, SQLite would take it to be recursive.
            step = "cleaned_rows" if "cleaned" in source[-1].lower() else "cleaned"
            # The cleaned columns come first, to win over any that an earlier run left in the table.
            selected = ",\n    ".join([*cleaned, f"{source[-1]}.*"])
            steps.append(f"{step} AS (\n  SELECT\n    {selected}\n  FROM {'.'.join(source)}\n)")
            source = [step]

        references = {field: self._reference(name, source) for field, name in names.items()}
        conditions = Conditions(self.schema.fields, columns, references)
        selected = self._kept_columns(source, has_cleaned_columns=bool(cleaned))
        for name, expression in self._expressions(conditions).items():
            selected += f",\n  {expression} AS {self._alias(name)}"
        query = f"SELECT {selected}\nFROM {'.'.join(source)};\n"
        if steps:
            query = "WITH " + ",\n".join(steps) + "\n" + query
        return _with_lists_wrapped(self._comment() + query)

    # What the table must be like

    @property
    def notes(self) -> list[str]:
        """What the query requires of its table, in sentences for the user."""
        if not self._needed_types:
            return self._notes_on_query
        types = "; ".join(self._needed_types)
        note = f"The table must have NULL for a missing value, and these types. {types}."
        return [note, *self._notes_on_query]

    @lazy
    def _needed_types(self) -> list[str]:
        """Lines such as `age, fare: number`. The tree's own database needs none."""
        if self.in_its_database:
            return []
        by_type = defaultdict(list)
        for field in self.used:
            if not (self.runs_its_query and field in self.derived):
                by_type[needed_type(field)].append(field.source_name)
        if self.runs_its_query and (inputs := query_input_names(self.schema)):
            needed = "numbers and dates in those types, text in the query's spelling"
            if gaps := self.schema.options.gaps:
                needed += f", and NULL in place of {text.listed(gaps)}"
            by_type[needed] = inputs
        return [f"{', '.join(names)}: {needed}" for needed, names in by_type.items()]

    @property
    def _notes_on_query(self) -> list[str]:
        """A sentence, if the tree needs columns from its --query and the export does not run it."""
        if self.runs_its_query or not self.derived:
            return []
        return [f"The table must hold the result of: {self.schema.options.query}"]

    def _comment(self) -> str:
        predicts = f"{self.schema.target.name} by a tree of {text.leaves(self.root.leaves)}"
        lines = [f"Predicts {predicts}. Written for {self.dialect.title}."]
        if self._needed_types:
            lines.append("The table must have NULL for a missing value, and these types:")
            lines += [f"  {line}" for line in self._needed_types]
        wrapped = []
        for line in [*lines, *self._notes_on_query]:
            wrapped += textwrap.wrap(_as_comment(line), _LINE_WIDTH - 3, subsequent_indent="    ")
        return "".join(f"-- {line}\n" for line in wrapped)

    # The table and its columns

    def _source(self) -> tuple[list[str], list[str]]:
        """Any step that gives the rows, and the `source`: the name to select the rows from.

        That name is a list of its parts, such as `["sales", "orders"]` or `["queried"]`.
        """
        if self.runs_its_query:
            query = as_subquery(
                self.schema.options.query or "",
                read=self.query_dialect.sqlglot_name,
                write=self.dialect.sqlglot_name,
            )
            names = ", ".join(self.dialect.name(field.source_name) for field in self.schema.fields)
            step = "queried" if query_names_its_columns(self.schema) else f"queried ({names})"
            return [f"{step} AS (\n  {query}\n)"], ["queried"]
        if self.table.name is None:
            parts = usual_table(self.schema).split(".")
        else:
            parts = _table_name_parts(self.table.name, self.dialect)
        if parts != ["data"]:  # `data` is a placeholder for the user, and is never quoted
            parts = [self.dialect.name(part) for part in parts]
        return [], parts

    @lazy
    def _table_columns(self) -> list[str]:
        """The names of the table's own columns."""
        names = self.table.columns or [field.source_name for field in self.schema.fields]
        return [name.lower() if self.table.lower_case else name for name in names]

    @lazy
    def _leaf_names(self) -> dict[int, str]:
        return names_by_leaf(self.schema, self.root) if self.table.leaf else {}

    @lazy
    def _rate_names(self) -> list[str]:
        return _names_of_rates(self.schema) if self.table.proba else []

    @lazy
    def _added_names(self) -> list[str]:
        """The names of the columns that the query adds, in their order."""
        names = ["leaf", "prediction"] if self.table.leaf else ["prediction"]
        names += self._rate_names
        return [*names, "segment"] if self._leaf_names else names

    def _check_width(self) -> None:
        width = len(self._table_columns) + len(self._added_names)
        if len(self._added_names) > 1 and width > _MOST_COLUMNS:
            raise DtreeError(
                f"The query would have {width:,} columns, and the limit is {_MOST_COLUMNS:,}. "
                "Use dtree predict."
            )

    def _cleaning(
        self, columns: dict[str, ExportedColumn], source: list[str]
    ) -> tuple[dict[str, str], list[str]]:
        """The column to test for each field's name, and the select list of the step `cleaned`."""
        names = {field.name: _name_in_table(field, self._table_columns) for field in self.used}
        cleaned = []
        for field_name, column in columns.items():
            cell = self._reference(names[field_name], source)
            expression = column.cleaned(cell)
            if expression != cell:
                new_name = _cleaned_name(names[field_name], [*self._table_columns, *names.values()])
                names[field_name] = new_name
                cleaned.append(f"{expression} AS {self.dialect.name(new_name)}")
        return names, cleaned

    def _reference(self, name: str, source: list[str]) -> str:
        """A column's name as SQL. It has its table if it could be an added column, or text."""
        written = self.dialect.name(name)
        may_be_text = self.dialect.qualifies_quoted_names and written != name
        if may_be_text or name.lower() in map(str.lower, self._added_names):
            return f"{source[-1]}.{written}"
        return written

    def _alias(self, name: str) -> str:
        """An added column's name as SQL. None of them is a keyword."""
        return name if is_plain_name(name) else self.dialect.name(name)

    def _kept_columns(self, source: list[str], has_cleaned_columns: bool) -> str:
        """The select list for the table's own columns.

        It is usually a star. The columns are listed if one has the name of an added column and must
        be renamed. They are also listed to hide the cleaned columns, provided that all are known.
        """
        taken = {name.lower(): name for name in self._added_names}
        has_clash = any(name.lower() in taken for name in self._table_columns)
        are_known = bool(self.table.columns) or (self.in_its_database and self.table.name is None)
        if not (has_clash or (has_cleaned_columns and are_known)):
            return self.dialect.star.format(source[-1])
        spelled = [taken.get(name.lower(), name.lower()) for name in self._table_columns]
        new_names = unique_names([*self._added_names, *spelled])[len(self._added_names) :]
        kept = []
        for name, new in zip(self._table_columns, new_names, strict=True):
            cell = self._reference(name, source)
            kept.append(f"{cell} AS {self._alias(new)}" if name.lower() in taken else cell)
        return BREAKABLE_COMMA.join(kept)

    # The added columns

    def _expressions(self, conditions: Conditions) -> dict[str, str]:
        """The expression for each added column. It holds the whole tree, and reads only the row."""
        root = self.root
        literals = self._leaf_literals()
        if not root.tree.splits.shares_out:
            return {name: conditions.leaf_case(root, literals[name]) for name in self._added_names}

        shared_out = {"prediction": self._shared_out_prediction(conditions)}
        if self.table.proba:
            rates = conditions.averages(root, self.schema.probabilities)
            shared_out.update(zip(self._rate_names, rates, strict=True))
        if self.table.leaf:  # a row gets the number and name of the leaf with its largest share
            rules = [rule for _, _, rule in rules_of_leaves(root)]
            shares = [chained(" * ", conditions.share_factors(rule)) for rule in rules]
            shared_out["leaf"] = self.dialect.result_with_largest_share(shares, literals["leaf"])
            if self._leaf_names:
                shared_out["segment"] = self.dialect.result_with_largest_share(
                    shares, literals["segment"]
                )

        expressions = {}
        for name in self._added_names:
            in_one_leaf = conditions.leaf_case(root, literals[name], depth=1)
            expressions[name] = _ONE_LEAF_OR_SHARED_OUT.format(in_one_leaf, shared_out[name])
        return expressions

    def _leaf_literals(self) -> dict[str, list[str]]:
        """Each added column's value in each leaf, as a literal."""
        target = self.schema.target
        bases = self.root.tree.bases[self.root.tree.is_leaf]
        numbers = range(1, len(bases) + 1)
        predictions = target.decide(target.value(bases)).tolist()
        if target.labels:
            literals = {"prediction": [self._class_literals[label] for label in predictions]}
        else:
            literals = {"prediction": [float_literal(mean) for mean in predictions]}
        if self.table.leaf:
            literals["leaf"] = [str(number) for number in numbers]
            names = map(self._leaf_names.get, numbers)
            literals["segment"] = [self.dialect.literal(name) if name else "NULL" for name in names]
        if self.table.proba:
            by_class = self.schema.probabilities(bases).T.tolist()
            for name, rates in zip(self._rate_names, by_class, strict=True):
                literals[name] = [float_literal(rate) for rate in rates]
        return literals

    @lazy
    def _class_literals(self) -> list[str]:
        """The classes as literals, all of one type."""
        labels = self.schema.target.labels
        if any(isinstance(label, str) for label in labels):
            return [self.dialect.literal(name) for name in self.schema.target.names]
        if all(isinstance(label, bool) for label in labels):
            return [self.dialect.booleans[bool(label)] for label in labels]
        return [float_literal(x) if isinstance(x, float) else str(x) for x in labels]

    def _shared_out_prediction(self, conditions: Conditions) -> str:
        target = self.schema.target
        if len(target.labels) == 2:  # one sum is enough: the second class's vote less the first's
            (lead,) = conditions.averages(self.root, lambda stats: np.diff(target.value(stats)))
            first, second = self._class_literals
            decided = case_on_lines([(f"{lead} > {TOLERANCE}", second)], first, depth=1)
            return f"-- The sum is by how much the class after THEN leads the other.\n    {decided}"
        averages = conditions.averages(self.root, target.value)
        if target.labels:
            return self.dialect.result_with_largest_share(averages, self._class_literals)
        return averages[0]


def usual_dialect(schema: Schema) -> Dialect:
    """The dialect of the database that the tree was grown on, or else the portable one."""
    return DATABASES.get(schema.origin.layout.get("format", ""), PORTABLE)


def usual_table(schema: Schema) -> str:
    """The table that the tree was grown on, if that was a database's, or else `data`."""
    if schema.options.query or usual_dialect(schema) is PORTABLE:
        return "data"
    return schema.origin.name


def _table_name_parts(written_name: str, dialect: Dialect) -> list[str]:
    """The parts of a name such as `sales.orders`. As in SQL, case counts only within quotes."""
    in_quotes = r'"(?:[^"]|"")+"'
    part = rf"{in_quotes}|[^.]+"
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", written_name):
        raise DtreeError(f"'{written_name}' is not a table's name. Write orders, or sales.orders.")

    def unquoted(name: str) -> str:
        if re.fullmatch(in_quotes, name):
            return name[1:-1].replace('""', '"')
        return dialect.unquoted_table_name(name) if name.isascii() and name.isidentifier() else name

    if written_name == "data":
        return ["data"]
    return [unquoted(name) for name in re.findall(part, written_name)]


def _name_in_table(field: Field, columns: Sequence[str]) -> str:
    """The table's name for a column that the tree splits on."""
    if [name.lower() for name in columns].count(field.source_name.lower()) > 1:
        raise DtreeError(
            f"SQL cannot tell the column '{field.name}' from another that differs only in case. "
            "Rename one and grow the tree again."
        )
    return columns[find_name(field.source_name, columns, "column in the table called")]


def _cleaned_name(name: str, taken: Sequence[str]) -> str:
    """The name of a column once it is cleaned, cut to stay within every database's limit."""
    room_for_suffix = 13  # for `_clean`, and any number that makes the name unique
    stem = name.lower().encode()[: _LONGEST_NAME - room_for_suffix].decode(errors="ignore")
    return unique_names([*map(str.lower, taken), f"{stem}_clean"])[-1]


def _names_of_rates(schema: Schema) -> list[str]:
    """The names of the columns that --proba adds, which every database must tell apart."""
    if not schema.target.labels:
        raise DtreeError("--proba needs classes, and this tree predicts a number. Leave it out.")
    names: dict[str, str] = {}
    way_out = "Rename it in the data and grow the tree again, or leave out --proba."
    for label in schema.target.labels:
        name = f"p_{label}"
        shown = text.clipped(str(label), 80)
        if len(name.encode(errors="replace")) > _LONGEST_NAME:
            raise DtreeError(
                f"The class '{shown}' is too long for an SQL column's name, which has at most "
                f"{_LONGEST_NAME} bytes. {way_out}"
            )
        if names.setdefault(name.lower(), name) != name:
            raise DtreeError(
                f"SQL cannot tell the class '{shown}' from another that differs only in case. "
                + way_out
            )
    return list(names.values())


def _as_comment(line: str) -> str:
    """A line made safe for a comment. It may hold a line break, or a variable of Spark's."""
    return text.visible(line).replace("${", "$ {")


def _with_lists_wrapped(query: str) -> str:
    """The query with each `BREAKABLE_COMMA` made a plain comma, and a line break where needed."""
    lines = []
    for long_line in query.split("\n"):
        line, *values = long_line.split(BREAKABLE_COMMA)
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        for value in values:
            if len(line) + len(value) + 3 > _LINE_WIDTH:
                lines.append(f"{line},")
                line = indent + value
            else:
                line += f", {value}"
        lines.append(line)
    return "\n".join(lines)
