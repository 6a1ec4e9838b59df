"""The data set whose rows stay in a database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from dtcore.algorithm.chance import effective_share
from dtcore.columns.condition import Condition
from dtcore.columns.selection import meeting
from dtcore.columns.table import Remote
from dtcore.database.batch import DatabaseBatch, Part
from dtcore.database.counting import CountCache
from dtcore.engines.survey import TableSummary
from dtcore.errors import DtreeError
from dtcore.memory.dataset import MemoryDataset
from dtcore.memory.prepare import Roles
from dtcore.training.constraints import Constraints
from dtcore.training.table_dataset import TableDataset
from dtcore.tree.split import Route
from dtcore.tree.target import ROWS
from dtcore.util.arrays import Array, where
from dtcore.util.lazy import lazy


@dataclass(frozen=True, eq=False, kw_only=True)
class DatabaseDataset(TableDataset):
    """Its statistics are of all rows. Its `table` is a sample, as is all that is `local_rows`."""

    sample: MemoryDataset
    parts: dict[str, Part]
    """`training`, and any `holdout`."""
    size: int

    @property
    def used_rows(self) -> int:
        """In training and in the holdout."""
        return self.size - self.schema.unused.total

    @property
    def remote(self) -> Remote:
        assert self.table.remote is not None
        return self.table.remote

    @property
    def engine_name(self) -> str:
        return self.remote.survey.table.engine.name

    @lazy
    def local_rows(self) -> MemoryDataset:
        return replace(self.sample, table=self.table, schema=self.schema)

    def require_all_rows(self, what: str, way_out: str = "") -> MemoryDataset:
        raise needs_every_row(self.remote.survey, what, way_out)

    @property
    def has_holdout(self) -> bool:
        return "holdout" in self.parts

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> DatabaseBatch:
        part = self.parts["holdout" if holdout else "training"]
        return DatabaseBatch(self, part, [part.counter.root.below(route) for route in routes])

    def batch_where(self, conditions: Sequence[str]) -> DatabaseBatch:
        if not conditions:
            return self.batch([[]])
        part = self.parts["training"]
        old, rows = part.counter, part.rows[meeting(conditions, self.table)[part.rows]]
        met = (old.columns.holds(Condition.parse(typed, self.fields)) for typed in conditions)
        counter = CountCache(old.survey, old.columns, old.population.meeting(*met), old.outcome)
        counter.root.guess = old.root.guess
        return DatabaseBatch(self, replace(part, counter=counter, rows=rows), [counter.root])

    def source_rows(self, rows: Array) -> Array:
        """A database's rows have no numbers."""
        return rows[:0]

    @lazy
    def constraints(self) -> Constraints:
        root = self.batch([[]])
        (stats,), counted = root.stats, root.first_counts(self.features)

        @cache
        def values(column: int) -> Array:
            if column == self.schema.target_column:
                return where(stats[1:])
            own = counted[column][0].values
            return np.unique(np.nan_to_num(own, nan=self.schema.fills.get(column, np.nan)))

        @cache
        def categories(column: int) -> Array:
            codes = np.arange(len(self.fields[column].categories))
            is_unused = ~np.isin(codes, self.remote.listed[column])
            own = values(column) if column not in counted else counted[column][0].values
            return where(np.isin(codes, own) | is_unused)

        has_missing = any(np.isnan(own[0].values[-1]) for own in counted.values())
        return Constraints(
            self.schema,
            rows=round(stats[ROWS]),
            weight=float(self.target.weight(stats)),
            has_missing=has_missing,
            categories=categories,
            training_values=values,
            weights_share=self._weights_share(),
        )

    def _weights_share(self) -> float:
        """Judged by the sample."""
        roles, train = Roles.of(self.table, self.options), self.sample.train
        if roles.weight is None or not len(train):
            return 1.0
        values = self.table.values
        rows = np.ones(len(train)) if roles.frequency is None else values[roles.frequency][train]
        return float(effective_share(values[roles.weight][train], rows))

    @property
    def fingerprint(self) -> str:
        """A digest of the training rows, a slash, and one of the holdout."""
        survey, options = self.remote.survey, self.options
        drawn = options.holdout, options.holdout and options.seed, options.holdout_where
        rows = survey.size, survey.digest, sorted(self.table.names), options.frequency, *drawn
        parts = (self.target.name, options.weight, *rows), rows
        return "/".join(hashlib.sha256(repr(own).encode()).hexdigest() for own in parts)


def needs_every_row(survey: TableSummary, what: str, way_out: str) -> DtreeError:
    fetching = "leave out --in-database" if survey.fits else "choose fewer with --query"
    return DtreeError(
        f"{what} needs every row in memory, and these stay in {survey.table.engine.name}. "
        f"To fetch them, {fetching}. {way_out}".strip()
    )


Data: TypeAlias = MemoryDataset | DatabaseDataset
"""A table that is ready for growing, wherever its rows are."""
