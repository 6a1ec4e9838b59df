"""A tree's columns in an exported query: how each column is cleaned, and how it is tested.

The query must read each cell as the tree does. `Field.stored` says how training's source held the
column. In the database that the tree was grown in (`in_its_database`), the table still holds it so,
and `ExportedColumn` cleans it accordingly. Anywhere else the column must have its `needed_type`.
The stored types, and the forms of text (plain, untidy, formatted), are listed in read/raw.py.

A `cell` here is the SQL expression for a row's value in a column.
"""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from dtcore import text
from dtcore.errors import DtreeError
from dtcore.export.dialects import Dialect
from dtcore.lazy import lazy
from dtcore.read import last_in_32_bits
from dtcore.tree import (
    ALWAYS,
    FEW_CATEGORIES,
    NEVER,
    Field,
    Region,
    TreeSql,
    are_decimals,
    float_literal,
    truths_of,
)

BREAKABLE_COMMA = ",\0"
"""Separates the values of a long list, and marks where the finished query may break a line."""
_WIDE_SPLIT = 32
"""In a column with more categories than this, cleaning may turn unseen categories into NULL."""
_MOST_LISTED = 1000
"""Oracle's limit on an IN list."""
_EXACT_DECIMAL = re.compile(r"-?[0-9.]{1,16}")
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?")


class ExportedColumn:
    """One column that the tree splits on."""

    def __init__(
        self, field: Field, dialect: Dialect, in_its_database: bool, shares_out: bool
    ) -> None:
        self.field = field
        self.dialect = dialect
        self.in_its_database = in_its_database
        self.type = field.stored.type
        # A tree that shares rows out tests for an unseen category at every leaf. Once unseen ones
        # are NULL, that test is IS NULL, and not a long list of the known categories.
        is_wide = shares_out and len(field.categories) > _WIDE_SPLIT
        self.makes_unseen_null = is_wide and not field.cell_format.missing_category
        self.is_boolean = _is_boolean(field)
        is_untidy = _is_untidy(field)
        self.is_trimmed = is_untidy and bool(field.blanks)
        self.is_lowered = is_untidy and field.ignores_case

    def cleaned(self, cell: str) -> str:
        """The expression that the tests are made on. Most often it is the cell itself."""
        field = self.field
        if field.cell_format.duration:
            raise DtreeError(
                f"Databases do not agree on durations such as '{field.name}'. "
                "Give it in seconds, and grow the tree again."
            )
        if self.in_its_database and self.type == "bytes":
            cell = f"HEX({cell})"
        elif self.in_its_database and self.type == "other" and not field.cell_format.clock:
            cell = f"CAST({cell} AS {self.dialect.text})"
        if field.kind == "category":
            return self._cleaned_category(cell)
        return self._cleaned_value(cell)

    def _cleaned_category(self, cell: str) -> str:
        if self.is_trimmed:
            cell = f"TRIM({cell})"
        if self.is_lowered:
            cell = f"LOWER({cell})"
        if self._has_look_alikes():
            cell = self.dialect.exact_text.format(cell)
        if self.makes_unseen_null:
            known = self.literals(range(len(self.field.categories)))
            return f"CASE WHEN {_one_of(cell, known)} THEN {cell} END"
        return cell

    def _has_look_alikes(self) -> bool:
        """Whether a collation could take one category for another."""
        names = [name.casefold().rstrip() for name in self.field.categories]
        if self.dialect.ignores_accents:
            names = [re.sub(r"[^ -~]", "", unicodedata.normalize("NFKD", name)) for name in names]
        return len(set(names)) < len(names)

    def _cleaned_value(self, cell: str) -> str:
        """The expression that gives the cell as a number or a date, or as NULL if it is missing."""
        field = self.field
        stored = field.stored
        is_text = self.in_its_database and stored.is_text
        if self.in_its_database and self.type == "money":
            cell = f"CAST({cell} AS NUMERIC)"
        if self.type == "boolean":
            false, true = self.dialect.booleans
            cell = f"CASE {cell} WHEN {true} THEN 1 WHEN {false} THEN 0 END"
        missing: list[str] = []
        if self.in_its_database:
            missing += map(self.dialect.literal, stored.missing)
        if not is_text:
            missing += map(self._sentinel_literal, field.missing_sentinels)
        for value in missing:
            cell = f"NULLIF({cell}, {value})"
        if self.in_its_database and stored.form == "formatted":
            raise self._conversion_error(cell)
        if is_text and field.kind == "number":
            return f"CAST({cell} AS {self.dialect.double})"
        if is_text and stored.form == "untidy":
            return f"REPLACE(REPLACE({cell}, 'T', ' '), 'Z', '')"
        return cell

    def _conversion_error(self, cell: str) -> DtreeError:
        """The error for text that no plain cast reads. It suggests a conversion if we know one."""
        field = self.field
        dialect = self.dialect
        conversion = field.stored.conversion.replace("{}", cell)
        if field.kind == "number":
            how = f"such as: CAST({conversion} AS {dialect.double})" if conversion else "by a CAST."
        elif conversion:
            how = "such as: " + dialect.as_date.format(conversion)
        else:
            how = f"by a CAST or with {dialect.date_parser}."
        return DtreeError(
            f"SQL cannot read '{field.name}' as the tree does, since the table does not hold it as "
            f"a plain {field.noun}. Grow the tree with a --query that converts it, {how}"
        )

    def _sentinel_literal(self, value: float) -> str:
        if self.field.kind == "date":
            return self._date_literal(text.as_datetime(value))
        if self.type == "float32":
            value = float(np.float32(value))
        return _number_literal(value)

    def literals(self, codes: Iterable[int]) -> list[str]:
        """The literals for the categories with these codes, in each spelling that training had."""
        return [literal for code in codes for literal in self._literals_by_code[code]]

    @lazy
    def _literals_by_code(self) -> list[list[str]]:
        return [self._literals_of(category) for category in self.field.categories]

    def _literals_of(self, category: str) -> list[str]:
        dialect = self.dialect
        if self.is_boolean and (self.type == "boolean" or not dialect.is_standard):
            return [dialect.booleans[category.lower() == "true"]]
        if self.type in ("number", "float32", "money") and _NUMBER.fullmatch(category):
            is_whole = category.lstrip("-").isdecimal()
            return [category if is_whole else _number_literal(float(category))]
        if self.type in ("timestamp", "nanoseconds", "zoned"):
            return [self._date_literal(datetime.fromisoformat(category))]
        words = [category, *self.field.aliases.get(category, ())]
        if self.is_boolean:  # a file's true and false may be loaded as booleans, text, or 1 and 0
            words.append("1" if category.lower() == "true" else "0")
        if self.type == "unknown" and self.field.ignores_case and truths_of(self.field.categories):
            words += [category.lower(), category.upper(), category.title()]
        if self.is_trimmed:
            words = [word.strip(" ") for word in words]
        if self.is_lowered:
            words = [lowered for word in words for lowered in _lower_case_forms(word)]
        return [dialect.literal(word) for word in dict.fromkeys(words)]

    def bound(self, threshold: float, is_upper: bool) -> str:
        """A comparison such as `<= 2.5` for an upper bound, or `> 2.5` for a lower bound."""
        relation = "<=" if is_upper else ">"
        if self.field.kind == "number":
            if self.type == "float32" and not self.field.cell_format.as_held:
                return f"{relation} {_threshold_for_32_bits(threshold)}"
            return f"{relation} {_number_literal(threshold)}"
        moment = text.as_datetime(threshold)
        # We cut nanoseconds off in reading, and a date held as text may end in zeros or a zone.
        # Such a cell can exceed a threshold that it equals for us, so compare with the next moment.
        if self.type == "nanoseconds" or (self.in_its_database and self.type == "text"):
            relation = "<" if is_upper else ">="
            moment += timedelta(microseconds=1)
        return f"{relation} {self._date_literal(moment)}"

    def _date_literal(self, moment: datetime) -> str:
        if self.field.cell_format.clock:
            return self.dialect.time.format(moment.time().isoformat())
        in_utc = moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta())
        zone = self.dialect.utc_suffix if self.type in ("zoned", "unknown") else ""
        return self.dialect.timestamp.format(in_utc.isoformat(" ") + zone)


class Conditions(TreeSql):
    """The export's tests of single columns. `names` has each field's column as SQL."""

    def __init__(
        self,
        fields: Sequence[Field],
        columns: Mapping[str, ExportedColumn],
        names: Mapping[str, str],
    ) -> None:
        self.fields = fields
        self.columns = columns
        self.names = names

    def is_missing(self, field: Field) -> str:
        return f"{self.names[field.name]} IS NULL"

    def within(self, field: Field, region: Region) -> str:
        if not region.takes_numbers:
            return NEVER
        name = self.names[field.name]
        column = self.columns[field.name]
        tests = []
        if math.isfinite(region.above):
            tests.append(f"{name} {column.bound(region.above, is_upper=False)}")
        if math.isfinite(region.up_to):
            tests.append(f"{name} {column.bound(region.up_to, is_upper=True)}")
        return " AND ".join(tests) or f"{name} IS NOT NULL"

    def among(self, field: Field, codes: Collection[int]) -> str:
        if not codes:
            return NEVER
        test = _one_of(self.names[field.name], self.columns[field.name].literals(codes))
        return f"({test} OR {self.is_missing(field)})" if _includes_null(field, codes) else test

    def outside(self, field: Field, codes: Collection[int]) -> str:
        column = self.columns[field.name]
        if not codes:
            return ALWAYS
        if column.makes_unseen_null and len(codes) == len(field.categories):
            return self.is_missing(field)
        test = _one_of(self.names[field.name], column.literals(sorted(codes)), is_negated=True)
        return test if _includes_null(field, codes) else f"({test} OR {self.is_missing(field)})"


def _includes_null(field: Field, codes: Collection[int]) -> bool:
    """Whether the codes include a category such as NA, which a database loads as NULL."""
    return field.codes.get(field.cell_format.missing_category or "") in codes


def _one_of(cell: str, literals: Sequence[str], is_negated: bool = False) -> str:
    """The condition that a cell is among some values. A list that is too long becomes several."""
    if len(literals) == 1:
        sign = "<>" if is_negated else "="
        return f"{cell} {sign} {literals[0]}"
    relation, joint = ("NOT IN", " AND ") if is_negated else ("IN", " OR ")
    comma = BREAKABLE_COMMA if len(literals) > FEW_CATEGORIES else ", "
    tests = [
        f"{cell} {relation} ({comma.join(literals[start : start + _MOST_LISTED])})"
        for start in range(0, len(literals), _MOST_LISTED)
    ]
    return tests[0] if len(tests) == 1 else f"({joint.join(tests)})"


def _number_literal(value: float) -> str:
    """A number as a literal. Up to 15 digits, every database reads a plain decimal correctly."""
    digits = text.exact(value)
    return digits if _EXACT_DECIMAL.fullmatch(digits) else float_literal(value)


def _threshold_for_32_bits(threshold: float) -> str:
    """The literal for a threshold on a column of 32-bit numbers.

    A 32-bit 1.7 is really 1.70000005, and we send it below the threshold 1.7. Some databases round
    the literal to 32 bits, and others widen the column. A literal that lies a quarter of a step
    above the last 32-bit number of the lower branch is right in both.
    """
    last = last_in_32_bits(threshold)
    is_exact = float(last) <= threshold and float(str(last)) == threshold
    if is_exact or abs(threshold) > 3e38:  # 32 bits hold hardly any larger number
        return _number_literal(threshold)
    step = abs(float(np.spacing(last)))
    return float_literal(float(f"{float(last) + step / 4:.9g}"))


def _lower_case_forms(word: str) -> list[str]:
    """Each result that LOWER may give for a word.

    SQLite lowers only A to Z, and DuckDB never turns one letter into two, as Python does with İ.
    """
    by_letter = "".join(letter.lower()[0] for letter in word)
    return [word.lower(), word.encode().lower().decode(), by_letter]


def _is_untidy(field: Field) -> bool:
    """Whether a column's cells may differ from its categories in case or in surrounding spaces."""
    if field.kind != "category" or _is_boolean(field) or are_decimals(field.categories):
        return False
    if field.stored.type == "unknown":  # yes and no may be loaded as booleans, which have no TRIM
        return not truths_of(field.categories)
    return field.stored.form == "untidy" or (field.stored.is_text and bool(field.aliases))


def _is_boolean(field: Field) -> bool:
    """Whether a column's categories are true and false, which a database loads as booleans."""
    return field.kind == "category" and truths_of(field.categories) == ("true", "false")


def needed_type(field: Field) -> str:
    """The type that a column must have where the tree is used, in a few words."""
    stored = field.stored.type
    cell_format = field.cell_format
    if stored == "boolean" or _is_boolean(field):
        return "boolean"
    if field.kind == "number" or stored in ("number", "float32", "money"):
        if cell_format.percent:
            return "number, with 0.05 for 5%"
        if stored == "float32":
            return "32-bit number"
        return field.noun if field.kind == "number" else "number"
    if cell_format.clock:
        return "time of day"
    if stored == "zoned":
        return "timestamp with a time zone, or in UTC"
    is_date = field.kind == "date" or stored in ("timestamp", "nanoseconds")
    return "date or timestamp" if is_date else "text, spelled as in training"
