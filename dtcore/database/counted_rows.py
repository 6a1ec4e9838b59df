"""Which of a database's rows are counted, how often, with what weight, and by what target.

All of that becomes the clauses of a WITH that end in the table `COUNTED`, from which every query
for a statistic starts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from dtcore.arrays import Array
from dtcore.database.columns import SqlColumns
from dtcore.database.engine import HASH_MODULUS
from dtcore.database.summary import TableSummary
from dtcore.database.table import CHOSEN_ROWS, DatabaseTable
from dtcore.read import Cells
from dtcore.table import ONE_CLASS, stable_random
from dtcore.tree import ALWAYS, Target, case, float_literal

COUNTED = "dtree_counted"
"""The SQL name of a `CountedRows`. It has the table's columns and, if rows repeat, `times`."""
_GOLDEN_RATIO = 0.6180339887498949
"""The fractional parts of its multiples lie evenly between 0 and 1, however many are taken."""


@dataclass(frozen=True)
class HoldoutDraw:
    """A random holdout. Each row gets a number from its hash and the seed; the lowest are held.

    Equal rows have one hash, and would all go the same way. So where equal rows are common, or rows
    have frequencies, the number decides how many of a row's *copies* are held out.
    """

    fraction: float
    seed: int

    def number(self, row_hash: str) -> str:
        """The SQL for a row's number, from 0 to `HASH_MODULUS` - 1."""
        factor, term = self._factor_and_term()
        return f"({row_hash} * {factor} + {term}) % {HASH_MODULUS}"

    def held_copies(self) -> str:
        """The SQL for how many of a row's `copies` are held out, given its number as `draw`.

        The count has the mean, and about the variance, of a binomial draw. The caller must clip it
        to the range from 0 to `copies`.
        """
        uniform = f"(1 - (draw + 1) / {HASH_MODULUS}e0)"
        variance = 12 * self.fraction * (1 - self.fraction)  # `uniform` has a variance of 1/12
        scatter = f"({uniform} - 5e-1) * SQRT({float_literal(variance)} * ABS(copies - 1))"
        return f"FLOOR(copies * {float_literal(self.fraction)} + {uniform} + {scatter})"

    def held_in_sample(self, summary: TableSummary) -> Array:
        """A mask of the sample's rows that are held out. Copies of a row are divided evenly."""
        factor, term = self._factor_and_term()
        hashes = summary.hashes
        uniform = (hashes * factor + term) % HASH_MODULUS / HASH_MODULUS
        if summary.has_many_copies:
            copy_number = np.arange(len(hashes)) - hashes.searchsorted(hashes)
            uniform = (uniform + copy_number * _GOLDEN_RATIO) % 1
        return np.asarray(uniform < self.fraction)

    def _factor_and_term(self) -> tuple[int, int]:
        factor, term = stable_random(self.seed).randint(1, HASH_MODULUS, 2)
        return int(factor), int(term)


@dataclass(frozen=True, eq=False)
class SqlTarget:
    """The target as a query sees it."""

    target: Target
    sql: str
    """A regression's number, or else the cell by which rows are grouped into classes."""
    classes_of: Callable[[Cells], Array] | None = None
    """Turns the cells that `sql` gave into class indexes. It is None in a regression."""


_NO_TARGET = SqlTarget(ONE_CLASS, "0", classes_of=lambda cells: np.zeros(len(cells), int))


@dataclass(frozen=True, eq=False, kw_only=True)
class CountedRows:
    """Some of a table's rows. The conditions, the frequency and the weight are SQL."""

    summary: TableSummary
    columns: SqlColumns
    conditions: tuple[str, ...] = ()
    frequency: str | None = None
    weight: str | None = None
    draw: HoldoutDraw | None = None
    is_holdout: bool = False
    """Whether these are the rows that the `draw` holds out, or else the rows that it leaves."""
    y: SqlTarget = _NO_TARGET

    @property
    def table(self) -> DatabaseTable:
        return self.summary.table

    @property
    def is_regression(self) -> bool:
        return self.y.classes_of is None

    @property
    def times(self) -> str | None:
        """The SQL for how many rows a row of COUNTED stands for, or None if that is always 1."""
        is_repeated = self.frequency or (self.draw and self.summary.has_many_copies)
        return "times" if is_repeated else None

    @property
    def total_weight(self) -> str | None:
        """The SQL for a row's weight multiplied by its `times`, or None if that is always 1."""
        return sql_product(self.times, self.weight)

    def meeting(self, *conditions: str) -> Self:
        return replace(self, conditions=(*self.conditions, *conditions))

    def run(self, sql: str, *clauses: str) -> pd.DataFrame:
        """Run a query that selects from COUNTED. The `clauses` are added to its WITH."""
        return self.table.run(sql, *self._clauses(), *clauses)

    def _clauses(self) -> list[str]:
        """The clauses of a WITH that end in COUNTED."""
        condition = " AND ".join(self.conditions) or ALWAYS
        if self.draw is None:
            times = f", {self.frequency} AS times" if self.frequency else ""
            return [f"{COUNTED} AS (SELECT *{times} FROM {CHOSEN_ROWS} WHERE {condition})"]
        if self.times:
            return self._clauses_dividing_copies(self.draw, condition)
        operator = "<" if self.is_holdout else ">="
        bound = int(self.draw.fraction * HASH_MODULUS)
        is_drawn = f"{self.draw.number(self.table.hash)} {operator} {bound}"
        return [f"{COUNTED} AS (SELECT * FROM {CHOSEN_ROWS} WHERE {condition} AND {is_drawn})"]

    def _clauses_dividing_copies(self, draw: HoldoutDraw, condition: str) -> list[str]:
        """The clauses that set a row's `times` to the number of its copies in this part."""
        table = self.table
        if self.summary.has_many_copies:
            rows = table.distinct_rows
            copies = sql_product("copies", self.frequency)
        else:
            rows = CHOSEN_ROWS
            copies = self.frequency
        held = case([("held < 0", 0), ("held > copies", "copies")], "held")
        times = held if self.is_holdout else f"copies - {held}"
        return [
            f"dtree_drawn AS (SELECT {', '.join(table.sql_names)}, {copies} AS copies, "
            f"{draw.number(table.hash)} AS draw FROM {rows} WHERE {condition})",
            f"dtree_held AS (SELECT *, {draw.held_copies()} AS held FROM dtree_drawn)",
            f"dtree_times AS (SELECT *, {table.engine.as_double(times)} AS times FROM dtree_held)",
            f"{COUNTED} AS (SELECT * FROM dtree_times WHERE times > 0)",
        ]


def sql_product(*factors: str | None) -> str | None:
    """The SQL for a product, where None stands for 1."""
    return " * ".join(filter(None, factors)) or None


def sql_sum(amount: str | None) -> str:
    """The SQL for the sum of an amount over the rows, where None stands for 1."""
    return f"SUM({amount})" if amount else "COUNT(*)"
