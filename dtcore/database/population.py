"""Which of a table's rows count, how often, and with what weight."""

from dataclasses import dataclass, replace

import numpy as np

from dtcore.columns.sampling import stable_random
from dtcore.engines.engine import HASHES
from dtcore.engines.survey import TableSummary
from dtcore.engines.table import CHOSEN_ROWS
from dtcore.util.arrays import Array
from dtcore.util.sql import case, float_literal

COUNTED = "dtree_counted"
"""The rows of a population. It has the table's columns and, if they are repeated, `times`."""
_GOLDEN = 0.6180339887498949


@dataclass(frozen=True)
class Draw:
    """A holdout. Each row's hash and the seed give it a number, and the least are held out."""

    fraction: float
    seed: int

    @property
    def _mixing(self) -> tuple[int, int]:
        factor, term = stable_random(self.seed).randint(1, HASHES, 2)
        return int(factor), int(term)

    def number(self, hash: str) -> str:
        factor, term = self._mixing
        return f"({hash} * {factor} + {term}) % {HASHES}"

    def holds_out(self, survey: TableSummary) -> Array:
        """For the rows of the sample. If equal ones are divided, they are so evenly there."""
        (factor, term), hashes = self._mixing, survey.hashes
        copy = (np.arange(len(hashes)) - hashes.searchsorted(hashes)) * survey.repeats
        share = (hashes * factor + term) % HASHES / HASHES
        return np.asarray((share + copy * _GOLDEN) % 1 < self.fraction)

    @property
    def of_copies(self) -> str:
        """How many of a row's `copies` are held out, before that is kept within them.

        It has the mean and about the spread that drawing them one by one would give.
        """
        share, spread = self.fraction, 12 * self.fraction * (1 - self.fraction)
        even = f"(1 - (draw + 1) / {HASHES}e0)"
        luck = f"({even} - 5e-1) * SQRT({float_literal(spread)} * ABS(copies - 1))"
        return f"FLOOR(copies * {float_literal(share)} + {even} + {luck})"


@dataclass(frozen=True)
class Population:
    """Some rows, in SQL."""

    conditions: tuple[str, ...] = ()
    frequency: str | None = None
    weight: str | None = None
    draw: Draw | None = None
    is_holdout: bool = False
    """Whether they are those that the `draw` holds out, and not the others."""

    def meeting(self, *conditions: str) -> "Population":
        return replace(self, conditions=(*self.conditions, *conditions))

    def is_repeated(self, survey: TableSummary) -> bool:
        return bool(self.frequency or (self.draw and survey.repeats))

    def clauses(self, survey: TableSummary) -> list[str]:
        """For a WITH. They end in COUNTED."""
        table, draw, clauses = survey.table, self.draw, []
        rows, condition = CHOSEN_ROWS, " AND ".join(self.conditions or ["1 = 1"])
        if draw is None:
            times = f", {self.frequency} AS times" if self.frequency else ""
            return [f"{COUNTED} AS (SELECT *{times} FROM {rows} WHERE {condition})"]
        number = draw.number(table.hash)
        if not self.is_repeated(survey):
            side = f"{number} {'<' if self.is_holdout else '>='} {int(draw.fraction * HASHES)}"
            return [f"{COUNTED} AS (SELECT * FROM {rows} WHERE {condition} AND {side})"]
        copies = " * ".join(filter(None, ["copies" * survey.repeats, self.frequency]))
        rows = table.distinct_rows if survey.repeats else rows
        held = case([("held < 0", 0), ("held > copies", "copies")], "held")
        times = held if self.is_holdout else f"copies - {held}"
        clauses += [
            f"dtree_drawn AS (SELECT {', '.join(table.cells)}, {copies} AS copies, "
            f"{number} AS draw FROM {rows} WHERE {condition})",
            f"dtree_held AS (SELECT *, {draw.of_copies} AS held FROM dtree_drawn)",
            f"dtree_times AS (SELECT *, {table.engine.as_double(times)} AS times FROM dtree_held)",
        ]
        return [*clauses, f"{COUNTED} AS (SELECT * FROM dtree_times WHERE times > 0)"]
