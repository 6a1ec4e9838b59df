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
from dtcore.database.engine import HASHES
from dtcore.database.summary import TableSummary
from dtcore.database.table import CHOSEN_ROWS, DatabaseTable
from dtcore.read import Cells
from dtcore.table import ONE_CLASS, stable_random
from dtcore.tree import ALWAYS, Target, case, float_literal

COUNTED = "dtree_counted"
"""What our queries call some `CountedRows`. It has the table's columns, and perhaps `times`."""
_GOLDEN_RATIO = 0.6180339887498949
"""The fractional parts of its multiples lie evenly between 0 and 1, however many are taken."""


@dataclass(frozen=True)
class HoldoutDraw:
    """A random holdout. A row's hash and the seed give it a number, and the least are held out.

    Equal rows have one hash, and would all go the same way. So where those are common, or rows have
    frequencies, the number decides how many of a row's *copies* are held out.
    """

    fraction: float
    seed: int

    def number(self, row_hash: str) -> str:
        """The SQL for a row's number, which is from 0 and below `HASHES`."""
        factor, term = self._mixing()
        return f"({row_hash} * {factor} + {term}) % {HASHES}"

    def held_copies(self) -> str:
        """The SQL for how many `copies` of the row with the number `draw` are held out.

        It has the mean and about the spread that drawing them one by one would give, and may have
        to be clipped to the range from none to all.
        """
        uniform = f"(1 - (draw + 1) / {HASHES}e0)"
        variance = 12 * self.fraction * (1 - self.fraction)  # a uniform number has 1/12
        luck = f"({uniform} - 5e-1) * SQRT({float_literal(variance)} * ABS(copies - 1))"
        return f"FLOOR(copies * {float_literal(self.fraction)} + {uniform} + {luck})"

    def held_in_sample(self, summary: TableSummary) -> Array:
        """A mask of the sample's rows that are held out. Copies of a row are divided evenly."""
        factor, term = self._mixing()
        hashes = summary.hashes
        uniform = (hashes * factor + term) % HASHES / HASHES
        if summary.has_many_copies:
            copy_number = np.arange(len(hashes)) - hashes.searchsorted(hashes)
            uniform = (uniform + copy_number * _GOLDEN_RATIO) % 1
        return np.asarray(uniform < self.fraction)

    def _mixing(self) -> tuple[int, int]:
        factor, term = stable_random(self.seed).randint(1, HASHES, 2)
        return int(factor), int(term)


@dataclass(frozen=True, eq=False)
class SqlTarget:
    """The target as a query sees it."""

    target: Target
    sql: str
    """A regression's number, or else the cell by which rows are grouped into classes."""
    classes_of: Callable[[Cells], Array] | None = None
    """Gives the class of each such cell. A regression has none."""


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
    """Whether the rows are those that the `draw` holds out, and not the others."""
    y: SqlTarget = _NO_TARGET

    @property
    def table(self) -> DatabaseTable:
        return self.summary.table

    @property
    def is_regression(self) -> bool:
        return self.y.classes_of is None

    @property
    def times(self) -> str | None:
        """The SQL for how many rows a row of COUNTED stands for, unless that is always 1."""
        is_repeated = self.frequency or (self.draw and self.summary.has_many_copies)
        return "times" if is_repeated else None

    @property
    def total_weight(self) -> str | None:
        """The SQL for the weight of all the rows that it stands for, unless that is always 1."""
        return product(self.times, self.weight)

    def meeting(self, *conditions: str) -> Self:
        return replace(self, conditions=(*self.conditions, *conditions))

    def run(self, sql: str, *clauses: str) -> pd.DataFrame:
        """Run a query of COUNTED, after some more clauses of its WITH."""
        return self.table.run(sql, *self._clauses(), *clauses)

    def _clauses(self) -> list[str]:
        """The clauses of a WITH that end in COUNTED."""
        condition = " AND ".join(self.conditions) or ALWAYS
        if self.draw is None:
            times = f", {self.frequency} AS times" if self.frequency else ""
            return [f"{COUNTED} AS (SELECT *{times} FROM {CHOSEN_ROWS} WHERE {condition})"]
        if self.times:
            return self._dividing_copies(self.draw, condition)
        sign = "<" if self.is_holdout else ">="
        is_drawn = f"{self.draw.number(self.table.hash)} {sign} {int(self.draw.fraction * HASHES)}"
        return [f"{COUNTED} AS (SELECT * FROM {CHOSEN_ROWS} WHERE {condition} AND {is_drawn})"]

    def _dividing_copies(self, draw: HoldoutDraw, condition: str) -> list[str]:
        """The clauses that give each row the number of its copies that are in this part."""
        table = self.table
        if self.summary.has_many_copies:
            rows = table.distinct_rows
            copies = product("copies", self.frequency)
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


def product(*factors: str | None) -> str | None:
    """The SQL for a product, where None stands for 1."""
    return " * ".join(filter(None, factors)) or None


def total(amount: str | None) -> str:
    """The SQL for the sum of an amount over the rows, where None stands for 1."""
    return f"SUM({amount})" if amount else "COUNT(*)"
