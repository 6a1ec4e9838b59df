"""A tree's conditions and predictions as SQL that SQLite, DuckDB and PostgreSQL all run."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from dtcore.columns.column import Field
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.region import Region, regions
from dtcore.tree.split import is_32_bit, is_above_in_32_bits
from dtcore.tree.sql import TreeSql, first_largest, laid_out
from dtcore.tree.target import Classification, Label
from dtcore.util import text
from dtcore.util.numeric import TOLERANCE
from dtcore.util.sql import NEVER, chained, float_literal, string_literal

USUAL_MISSING = "", "?", "NA", "N/A", "NULL"


class Expressions(TreeSql):
    """Writes the SQL expressions for a tree's conditions and predictions."""

    def __init__(self, schema: Schema, table: str, columns: Mapping[str, str]) -> None:
        """`columns` has the table's name, in quotes, for each field that the tree splits on."""
        self.target, self.fields, self.table = schema.target, schema.fields, table
        # They are qualified, since SQLite reads a bare name that the table lacks as a string.
        self.columns = {name: f"{table}.{column}" for name, column in columns.items()}
        self.notes = set[str]()
        """What the query's reader is told of the guards that were used. None has a user's text."""
        self._literals = {
            field.name: [_spellings(field, code) for code in range(len(field.categories))]
            for field in schema.fields
            if field.name in columns
        }
        had_missing = (schema.fields[column] for column in schema.has_missing)
        is_text = schema.origin.layout.get("format") == "text" and not schema.options.query
        self._with_blanks = {one.name for one in had_missing if is_text and one.kind == "number"}

    def prediction(self, node: Node) -> str:
        decided = self.target.decide(self.target.value(node.basis))
        return (
            self.label(int(decided))
            if isinstance(self.target, Classification)
            else float_literal(float(decided))
        )

    def label(self, index: int) -> str:
        assert isinstance(self.target, Classification)
        labels: tuple[Label, ...] = self.target.labels
        if any(isinstance(label, str) for label in labels):
            return string_literal(self.target.names[index])
        label = labels[index]
        return float_literal(label) if isinstance(label, float) else str(label).upper()

    def cell(self, field: Field) -> str:
        """A column as it is. Numbers that had blanks in a file may have been loaded as text."""
        column = self.columns[field.name]
        if field.name not in self._with_blanks:
            return column
        self.notes.add("A number column that had blanks may be text. Its blanks are made NULL.")
        words = dict.fromkeys((*USUAL_MISSING, *map(str.strip, field.spelling.missing_words)))
        listed = ", ".join(map(string_literal, words))
        return f"CASE WHEN TRIM(CAST({column} AS TEXT)) IN ({listed}) THEN NULL ELSE {column} END"

    def number(self, field: Field, value: float, in_its_type: bool) -> str:
        """A number to compare a column with. It is rounded to 32 bits if the column is REAL."""
        column, digits = self.columns[field.name], text.exact(value)
        if not (is_32_bit(value) and in_its_type):
            return digits if is_32_bit(value) else float_literal(value)
        self.notes.add("A threshold beside its column, as in COALESCE(1.7, x), takes on its type.")
        if field.name in self._with_blanks and 1e-4 <= abs(value) < 1e6:  # COALESCE refuses text
            own = f"CAST({column} AS DOUBLE PRECISION)"
            return f"CASE WHEN CAST({column} AS TEXT) = '{digits}' THEN {own} ELSE {digits} END"
        return f"COALESCE({digits}, {column})"

    def value(self, field: Field, may_be_nan: bool = False) -> str:
        """A column's expression, with NULL for every missing value."""
        column = self.cell(field)
        value = f"CAST({column} AS DOUBLE PRECISION)" if field.kind == "number" else column
        for code in field.missing_sentinels if field.kind == "number" else ():
            value = f"NULLIF({value}, {self.number(field, code, not code.is_integer())})"
        for code in field.missing_sentinels if field.kind == "date" else ():
            same = (
                f"{self.is_date(column, '>', int(code) - 1)} AND {self.is_date(column, '<=', code)}"
            )
            value = f"CASE WHEN {same} THEN NULL ELSE {value} END"
        if field.kind == "number" and not may_be_nan:
            value = self.without_nan(value)
        return value

    def without_nan(self, value: str) -> str:
        self.notes.add("NULLIF(x, 'NaN') makes NaN a missing value, and not the largest number.")
        return f"NULLIF({value}, 'NaN')"

    def is_missing(self, field: Field) -> str:
        return f"{self.value(field)} IS NULL"

    def unreadable(self, field: Field) -> str | None:
        """The condition for text that compares wrongly: no plain number, or no ISO date in UTC."""
        column = self.cell(field)
        if field.kind == "category":
            return None
        if field.kind == "number":
            return f"CAST({column} AS DOUBLE PRECISION) <> {column}"
        written = f"CAST({column} AS TEXT)"
        time = f"RTRIM(SUBSTR({written}, 12), '0:')"
        is_text = f"{column} > '09999-12-31'"  # as no date is, and all text is
        return (
            f"({written} NOT LIKE '____-__-__%' AND {written} NOT LIKE '________T%') "
            f"OR ({is_text} AND ({time} LIKE '%+_%' OR {time} LIKE '%-_%'))"
        )

    def within(self, field: Field, region: Region) -> str:
        if not region.takes_numbers:
            return NEVER
        # Databases put NaN above all numbers, so an upper bound is enough to rule it out.
        value = self.value(field, may_be_nan=math.isfinite(region.up_to))
        tests = [
            self.is_date(value, relation, bound)
            if field.kind == "date"
            else f"{value} {relation} {self.number(field, bound, is_above_in_32_bits(bound))}"
            for relation, bound in ((">", region.above), ("<=", region.up_to))
            if math.isfinite(bound)
        ]
        return " AND ".join(tests) or f"{value} IS NOT NULL"

    def among(self, field: Field, codes: Iterable[int], relation: str = "IN") -> str:
        literals = self._literals[field.name]
        listed = ", ".join(literals[code] for code in codes)
        return f"{self.category(field)} {relation} ({listed})" if listed else NEVER

    def category(self, field: Field) -> str:
        """A cell in the form in which it is compared, which is that of `Field.key`."""
        value = written = f"CAST({self.columns[field.name]} AS TEXT)"
        if field.spelling.missing_category:
            value = f"COALESCE({value}, '')"
        if field.blanks:
            value = self.trimmed(value, field.blanks)
        if field.ignores_zeros:
            bare = f"RTRIM(RTRIM({value}, '0'), '.')"
            value = f"CASE WHEN {written} LIKE '%.%' THEN {bare} ELSE {value} END"
        return f"LOWER({value})" if field.ignores_case else value

    def trimmed(self, value: str, blanks: str) -> str:
        """The blanks end in a line break, and the added spaces indent what follows it."""
        self.notes.add("The text in TRIM is what may surround a category: spaces, tab, line ends.")
        return f"TRIM({value}, {string_literal(blanks + ' ' * 8)})"

    def moment(self, microseconds: float) -> datetime:
        return text.EPOCH + timedelta(microseconds=int(microseconds))

    def is_date(self, value: str, relation: str, microseconds: float) -> str:
        """A comparison that holds for dates, timestamps in any session's zone, and ISO text."""
        moment = self.moment(microseconds)
        literal, written = (
            f"{moment.isoformat(' ', 'microseconds')}+00:00",
            f"CAST({value} AS TEXT)",
        )
        bare = f"REPLACE({written}, 'T', ' ')"
        for mark in "-:Z":
            bare = f"REPLACE({bare}, '{mark}', '')"
        as_text = f"{bare} {relation} '{re.sub('[-:]', '', literal)}'"
        return (
            f"CASE WHEN {written} LIKE '%T%' THEN {as_text} ELSE {value} {relation} '{literal}' END"
        )

    def of_row(self, expression: str) -> str:
        """An added column's expression, as it stands in the select list."""
        return expression

    def leaf_shares(self, root: Node) -> list[str]:
        return [chained(" * ", self.shares(region)) for _, _, region in regions(root)]

    def main_leaf(self, root: Node, values: Sequence[str]) -> str:
        """Of a value for each leaf, that of the first leaf that has most of the row."""
        alias = "leaves" if self.table.lower() != '"leaves"' else "tree_leaves"
        rows = ",".join(
            f"\n    ({number}, {values[number - 1]}, {share})"
            for number, share in enumerate(self.leaf_shares(root), 1)
        )
        return (
            f"(WITH {alias} (leaf, said, share) AS (VALUES{rows}\n  ) SELECT said FROM {alias} "
            "WHERE share > 0 ORDER BY ROUND(share * 1e9) DESC, leaf LIMIT 1)"
        )

    def mixture(self, root: Node) -> str:
        """The prediction for a row that is shared out between leaves."""
        target = self.target
        if not isinstance(target, Classification):
            return self.averages(root, target.value)[0]
        if len(target.labels) == 2:  # one sum is enough: that of the second class's lead
            (lead,) = self.averages(root, lambda stats: np.diff(target.value(stats)))
            return laid_out([(f"{lead}\n    > {TOLERANCE}", self.label(1))], self.label(0))
        return self.most_voted(self.averages(root, target.value))

    def most_voted(self, sums: Sequence[str]) -> str:
        """The label of the first class whose sum is the largest."""
        classes = range(len(sums))
        decided = first_largest([f"s{at}" for at in classes], [*map(self.label, classes)])
        shares_of = ",\n    ".join(f"{total} AS s{index}" for index, total in enumerate(sums))
        source = f"(SELECT\n    {shares_of}\n  ) AS class_shares"
        return f"(SELECT {decided} FROM {source})"


class CleanedOnce(Expressions):
    """Cleans each of a row's cells once, in a subquery, for a tree that shares rows out.

    Such a tree tests a cell many times. Others are spared the subquery, for which DuckDB joins the
    table with itself, and so may change the rows' order.
    """

    def __init__(self, schema: Schema, table: str, columns: Mapping[str, str]) -> None:
        super().__init__(schema, table, columns)
        inline, self._names = Expressions(schema, table, columns), columns
        inline.notes = self.notes
        self._alias = "clean" if table.lower() != '"clean"' else "cleaned"
        self._cleaned = ",".join(
            f"\n    {(inline.category if field.kind == 'category' else inline.value)(field)}"
            f" AS {columns[field.name]}"
            for field in self.fields
            if field.name in columns
        )

    def value(self, field: Field, may_be_nan: bool = False) -> str:
        return f"{self._alias}.{self._names[field.name]}"

    def category(self, field: Field) -> str:
        return self.value(field)

    def of_row(self, expression: str) -> str:
        return f"(SELECT {expression}\n  FROM (SELECT{self._cleaned}\n  ) AS {self._alias})"


def _spellings(field: Field, code: int) -> str:
    """A category's spellings, as each of the three databases trims and lowers them."""
    words = [*map(field.trimmed, field.spellings[code])]
    if field.ignores_case:  # SQLite lowers only A to Z, and DuckDB one letter to one letter
        cased = [form for w in words for form in (w, w.upper(), w.title(), w.capitalize())]
        words = [*map(str.lower, words), *(word.encode().lower().decode() for word in cased)]
        words += ["".join(letter.lower()[0] for letter in word) for word in cased]
    return ", ".join(map(string_literal, dict.fromkeys(words)))
