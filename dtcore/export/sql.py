"""A tree as one query that SQLite, DuckDB and PostgreSQL all run."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from dtcore.columns.column import Field, find
from dtcore.errors import DtreeError
from dtcore.explain.region import Region, regions
from dtcore.read.raw import unique_names
from dtcore.training.schema import Schema
from dtcore.tree.node import Node
from dtcore.tree.split import is_32_bit, is_above_in_32_bits
from dtcore.tree.target import Classification, Label
from dtcore.util import text
from dtcore.util.numeric import TOLERANCE

# SQLite's parser overflows at about 24 nested CASEs, and at expressions 1,000 operators deep.
# Below this depth a subtree becomes one flat CASE, and long chains are bracketed in groups.
NESTED_DEPTH = 8
CHAIN = 40
ALWAYS, NEVER = "1 = 1", "1 = 0"


class SqlTable(NamedTuple):
    """The table that the query reads."""

    name: str = "data"
    columns: Sequence[str] = ()
    """All of the table's columns, where they are not those of training."""
    lower_case: bool = False
    """Whether the columns' names are in lower case, as PostgreSQL makes those not in quotes."""
    leaf: bool = False
    proba: bool = False


def sql(schema: Schema, root: Node, table: SqlTable) -> str:
    """The query that adds the tree's prediction to every row of a table."""
    names = _table_name(table.name)
    columns = table.columns or [field.source_name for field in schema.fields]
    columns = [name.lower() if table.lower_case else name for name in columns]
    used = [schema.fields[column] for column in root.tree.columns_used]
    query = _Query(schema, {f.name: f"{names[-1]}.{_name(_column_of(f, columns))}" for f in used})
    expression = query.tree(root, 0)
    if root.tree.splits.shares_out:
        # The plain tree gives NULL for a row that has to be shared out.
        expression = f"COALESCE({expression},\n  {query.mixture(root)})"
    if unreadable := [test for field in used if (test := query.unreadable(field))]:
        tests = _chain("\n    OR ", unreadable)
        expression = f"CASE WHEN {tests}\n  THEN NULL ELSE {expression} END"
    return f"SELECT {_kept(columns)},\n  {expression} AS prediction\nFROM {'.'.join(names)};\n"


def _table_name(typed: str) -> list[str]:
    """The parts of a table's name, quoted. As in SQL, case counts only if it is typed in quotes."""
    part = r'"(?:[^"]|"")+"|[^.]+'
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", typed):
        raise DtreeError(f"'{typed}' is not a table's name. Write orders, or sales.orders.")

    def quoted(name: str) -> str:
        if re.fullmatch(r'"(?:[^"]|"")+"', name):
            return _name(name[1:-1].replace('""', '"'))
        return _name(name.lower() if name.isascii() and name.isidentifier() else name)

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


def _kept(columns: Sequence[str]) -> str:
    """The select list for the table's own columns. One called prediction is renamed."""
    names = unique_names(["prediction", *map(str.lower, columns)])[1:]
    kept = [
        f"{_name(name)} AS {new}" if name.lower() == "prediction" else _name(name)
        for name, new in zip(columns, names, strict=True)
    ]
    return ", ".join(kept) if "prediction" in map(str.lower, columns) else "*"


class _Query:
    """Writes the SQL expressions for a tree's conditions and predictions."""

    def __init__(self, schema: Schema, columns: Mapping[str, str]) -> None:
        """`columns` are qualified: SQLite reads a bare name that the table lacks as a string."""
        self.schema, self.target, self.columns = schema, schema.target, columns

    def tree(self, node: Node, depth: int) -> str:
        """The prediction for a row that reaches one leaf whole. It nests only to a fixed depth."""
        if node.split is None:
            return self.prediction(node)
        indent, nested = "\n" + "  " * (depth + 2), depth < NESTED_DEPTH
        ends, otherwise = list(regions(node, 1 if nested else None)), []
        if nested and node.split.missing_branch is not None:
            otherwise = [
                f"{indent}ELSE {self.tree(ends.pop(node.split.missing_branch)[1], depth + 1)}"
            ]
        whens = [
            f"{indent}WHEN {self.all_of(region)} THEN {self.tree(end, depth + 1)}"
            for _, end, region in ends
        ]
        return f"CASE{''.join(whens + otherwise)}{indent[:-2]}END"

    def prediction(self, node: Node) -> str:
        decided = self.target.decide(self.target.value(node.basis))
        return (
            self.label(int(decided))
            if isinstance(self.target, Classification)
            else _float(float(decided))
        )

    def label(self, index: int) -> str:
        assert isinstance(self.target, Classification)
        labels: tuple[Label, ...] = self.target.labels
        if any(isinstance(label, str) for label in labels):
            return _string(self.target.names[index])
        label = labels[index]
        return _float(label) if isinstance(label, float) else str(label).upper()

    def all_of(self, region: dict[int, Region]) -> str:
        tests = [self.passes(self.schema.fields[column], own) for column, own in region.items()]
        return _chain(" AND ", tests)

    def passes(self, field: Field, region: Region) -> str:
        """The condition under which a row's whole weight reaches a column's region."""
        if field.kind != "category":
            known = self.within(field, region)
        elif region.missing == 1:
            others = self.among(field, [code for code, _ in region.codes], "NOT IN")
            known = others if region.codes else ALWAYS
        else:
            known = self.among(field, [code for code, share in region.codes if share == 1])
        if region.missing < 1 or field.spelling.missing_category:
            return known
        missing = f"{self.value(field)} IS NULL"
        return missing if known == NEVER else f"({known} OR {missing})"

    def value(self, field: Field, may_be_nan: bool = False) -> str:
        """A column's expression, with NULL for every missing value."""
        column = self.columns[field.name]
        value = f"CAST({column} AS DOUBLE PRECISION)" if field.kind == "number" else column
        for code in field.missing_sentinels if field.kind == "number" else ():
            value = f"NULLIF({value}, {_number(code, column, not code.is_integer())})"
        for code in field.missing_sentinels if field.kind == "date" else ():
            same = f"{_is_date(column, '>', int(code) - 1)} AND {_is_date(column, '<=', code)}"
            value = f"CASE WHEN {same} THEN NULL ELSE {value} END"
        if field.kind == "number" and not may_be_nan:
            value = f"NULLIF({value}, 'NaN')"
        return value

    def unreadable(self, field: Field) -> str | None:
        """The condition for text that compares wrongly: no plain number, or no ISO date in UTC."""
        column = self.columns[field.name]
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
            _is_date(value, relation, bound)
            if field.kind == "date"
            else f"{value} {relation} "
            + _number(bound, self.columns[field.name], is_above_in_32_bits(bound))
            for relation, bound in ((">", region.above), ("<=", region.up_to))
            if math.isfinite(bound)
        ]
        return " AND ".join(tests) or f"{value} IS NOT NULL"

    def among(self, field: Field, codes: Iterable[int], relation: str = "IN") -> str:
        """The condition that a cell is one of some categories, matched as `Field.key` does."""
        value = written = f"CAST({self.columns[field.name]} AS TEXT)"
        if field.spelling.missing_category:
            value = f"COALESCE({value}, '')"
        if field.blanks:  # They end in a line break; the spaces indent what follows it.
            value = f"TRIM({value}, {_string(field.blanks + ' ' * 8)})"
        if field.ignores_zeros:
            bare = f"RTRIM(RTRIM({value}, '0'), '.')"
            value = f"CASE WHEN {written} LIKE '%.%' THEN {bare} ELSE {value} END"
        value = f"LOWER({value})" if field.ignores_case else value
        listed = ", ".join(_string(word) for code in codes for word in _spellings(field, code))
        return f"{value} {relation} ({listed})" if listed else NEVER

    def share(self, field: Field, region: Region) -> str:
        """The expression for the share of a row's weight that reaches a column's region."""
        if field.kind == "category":
            alike = defaultdict(list)
            for code, share in region.codes:
                alike[share].append(code)
            whens = [(self.among(field, codes), share) for share, codes in alike.items()]
            otherwise = region.missing
        else:
            whens = [
                (f"{self.value(field)} IS NULL", region.missing),
                (self.within(field, region), 1),
            ]
            otherwise = 0
        cases = "".join(f" WHEN {test} THEN {_float(share)}" for test, share in whens)
        return f"CASE{cases} ELSE {_float(otherwise)} END" if whens else _float(otherwise)

    def mixture(self, root: Node) -> str:
        """The prediction from all leaves, each counted by the share of the row that reaches it."""
        terms: list[list[str]] = [[] for _ in self.target.value(root.basis)]
        for _, leaf, region in regions(root):
            shares = [self.share(self.schema.fields[column], own) for column, own in region.items()]
            value = self.target.value(leaf.basis)
            for index in np.flatnonzero(value).tolist():
                terms[index].append(_chain(" * ", [_float(value[index]), *shares]))
        sums = [_chain("\n      + ", own or ["0e0"]) for own in terms]
        if not isinstance(self.target, Classification):
            return sums[0]
        whens = []
        for index in range(len(sums)):
            ahead = [f"s{index} >= s{later} - {TOLERANCE}" for later in range(index + 1, len(sums))]
            whens.append(
                f"\n    WHEN {_chain(' AND ', ahead or [ALWAYS])} THEN {self.label(index)}"
            )
        shares_of = ",\n    ".join(f"{total} AS s{index}" for index, total in enumerate(sums))
        source = f"(SELECT\n    {shares_of}\n  ) AS class_shares"
        return f"(SELECT CASE{''.join(whens)}\n  END FROM {source})"


def _chain(operator: str, terms: list[str]) -> str:
    while len(terms) > CHAIN:
        terms = [f"({operator.join(terms[at : at + CHAIN])})" for at in range(0, len(terms), CHAIN)]
    return operator.join(terms)


def _spellings(field: Field, code: int) -> list[str]:
    """A category's spellings, as each of the three databases trims and lowers them."""
    words = [*map(field.trimmed, field.spellings[code])]
    if field.ignores_case:  # SQLite lowers only A to Z, and DuckDB one letter to one letter
        cased = [form for w in words for form in (w, w.upper(), w.title(), w.capitalize())]
        words = [*map(str.lower, words), *(word.encode().lower().decode() for word in cased)]
        words += ["".join(letter.lower()[0] for letter in word) for word in cased]
    return list(dict.fromkeys(words))


def _quoted(words: str, quote: str) -> str:
    if "\0" in words:
        raise DtreeError(f"SQL cannot hold the NUL character in '{text.visible(words)}'.")
    return quote + words.replace(quote, quote * 2) + quote


def _name(name: str) -> str:
    return _quoted(name, '"')


def _string(words: str) -> str:
    return _quoted(words, "'")


def _float(value: float) -> str:
    """A float literal. It has an exponent, or DuckDB reads a decimal and converts it inexactly."""
    digits = text.exact(value)
    return digits if "e" in digits else digits + "e0"


def _number(value: float, column: str, in_its_type: bool) -> str:
    """A number to compare a column with. COALESCE rounds it to 32 bits if the column is REAL."""
    if not is_32_bit(value):
        return _float(value)
    return f"COALESCE({text.exact(value)}, {column})" if in_its_type else text.exact(value)


def _is_date(value: str, relation: str, microseconds: float) -> str:
    """A comparison that holds for dates, timestamps in any session's zone, and ISO text."""
    moment = text.EPOCH + timedelta(microseconds=int(microseconds))
    literal, written = f"{moment.isoformat(' ', 'microseconds')}+00:00", f"CAST({value} AS TEXT)"
    bare = f"REPLACE({written}, 'T', ' ')"
    for mark in "-:Z":
        bare = f"REPLACE({bare}, '{mark}', '')"
    as_text = f"{bare} {relation} '{re.sub('[-:]', '', literal)}'"
    return f"CASE WHEN {written} LIKE '%T%' THEN {as_text} ELSE {value} {relation} '{literal}' END"
