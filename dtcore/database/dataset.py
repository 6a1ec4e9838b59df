"""The data set whose rows stay in a database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from dtcore.arrays import Array, first_best, ratio, shares
from dtcore.database.batch import CountedPart, DatabaseBatch
from dtcore.database.columns import is_finite
from dtcore.database.counting import CountCache
from dtcore.database.population import COUNTED, total
from dtcore.database.sample import RemoteTable
from dtcore.database.summary import TableSummary
from dtcore.database.table import floats
from dtcore.errors import DtreeError
from dtcore.fit.constraints import Constraints
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.lazy import lazy
from dtcore.table.conditions import Condition, meeting
from dtcore.table.roles import Roles
from dtcore.tree.criteria import effective_share
from dtcore.tree.split import Route
from dtcore.tree.sql import case
from dtcore.tree.target import ROWS


@dataclass(frozen=True, eq=False, kw_only=True)
class DatabaseDataset(TableDataset):
    """Its statistics are of all the rows. Whatever needs single rows gets those of a sample."""

    table: RemoteTable
    sample: MemoryDataset
    """The sample's rows as they were prepared. `local_rows` has them under the present schema."""
    parts: dict[str, CountedPart]
    """The rows of `training`, and of any `holdout`."""
    chosen_rows: int
    """The number of rows that were chosen, each counted by its frequency."""

    @property
    def size(self) -> int:
        return self.chosen_rows

    @property
    def used_rows(self) -> int:
        return self.size - self.schema.unused.total

    @property
    def has_holdout(self) -> bool:
        return "holdout" in self.parts

    @property
    def engine_name(self) -> str:
        return self.table.summary.table.engine.name

    @cached_property
    def local_rows(self) -> MemoryDataset:
        return replace(self.sample, table=self.table, schema=self.schema)

    def require_all_rows(self, what: str, way_out: str = "") -> MemoryDataset:
        raise needs_every_row(self.table.summary, what, way_out)

    def source_rows(self, rows: Array) -> Array:
        """A database's rows have no numbers, so this is empty."""
        return rows[:0]

    def batch(self, routes: Sequence[Route], holdout: bool = False) -> DatabaseBatch:
        part = self.parts["holdout" if holdout else "training"]
        return DatabaseBatch(self, part, [part.cache.root.below(route) for route in routes])

    def batch_where(self, conditions: Sequence[str]) -> DatabaseBatch:
        if not conditions:
            return self.batch([[]])
        training = self.parts["training"]
        is_met = meeting(conditions, self.table)[training.sample_rows]
        rows = training.cache.rows
        in_sql = [rows.columns.holds(Condition.parse(typed, self.fields)) for typed in conditions]
        counts = CountCache(rows.meeting(*in_sql))
        counts.root.guess = training.cache.root.guess
        part = replace(training, cache=counts, sample_rows=training.sample_rows[is_met])
        return DatabaseBatch(self, part, [counts.root])

    @property
    def fingerprint(self) -> str:
        # Saved trees hold these digests, so what goes into them must not change.
        summary, options = self.table.summary, self.options
        seed = options.seed if options.holdout else options.holdout
        of_holdout = (
            summary.size,
            summary.digest,
            sorted(self.table.names),
            options.frequency,
            options.holdout,
            seed,
            options.holdout_where,
        )
        of_training = (self.target.name, options.weight, *of_holdout)
        digests = [hashlib.sha256(repr(facts).encode()) for facts in (of_training, of_holdout)]
        return "/".join(digest.hexdigest() for digest in digests)

    @lazy
    def constraints(self) -> Constraints:
        root = self.batch([[]])
        stats = root.stats[0]
        counted = root.first_counts(self.features)
        values_of = {column: counts.values for column, (counts,) in counted.items()}

        @cache
        def training_values(column: int) -> Array:
            if column == self.schema.target_column:
                return np.flatnonzero(stats[1:])
            fill = self.schema.fills.get(column, np.nan)
            return np.unique(np.nan_to_num(values_of[column], nan=fill))

        @cache
        def categories(column: int) -> Array:
            codes = np.arange(len(self.fields[column].categories))
            in_training = values_of[column] if column in values_of else training_values(column)
            is_in_no_row = ~np.isin(codes, self.table.listed[column])
            return np.flatnonzero(np.isin(codes, in_training) | is_in_no_row)

        return Constraints(
            self.schema,
            rows=round(stats[ROWS]),
            weight=float(self.target.weight(stats)),
            has_missing=any(np.isnan(values[-1]) for values in values_of.values()),
            categories=categories,
            training_values=training_values,
            weights_share=self._weights_share(),
        )

    def _weights_share(self) -> float:
        """The `effective_share` of the training rows' weights, as the sample shows it."""
        roles = Roles.of(self.table, self.options)
        train = self.sample.train
        if roles.weight is None or not len(train):
            return 1.0
        values = self.table.values
        rows = np.ones(len(train)) if roles.frequency is None else values[roles.frequency][train]
        return float(effective_share(values[roles.weight][train], rows))

    def typical_values(self) -> dict[int, float]:
        """What `--missing fill` puts in for each feature: the mean, or the commonest category."""
        typical: dict[int, float] = {}
        for column, (counts,) in self.batch([[]]).first_counts(self.features).items():
            known = np.isfinite(counts.values)
            values = counts.values[known]
            weight = shares(self.target.weight(counts.stats)[known])
            if self.fields[column].kind == "category":
                typical[column] = int(values[first_best(weight)]) if len(values) else 0
            elif len(values):  # about the first value, so that a large offset cancels no digits
                typical[column] = float(values[0] + weight @ (values - values[0]))
            else:
                typical[column] = 0.0

        # A grid's edges give no exact mean, so the database sums those columns.
        training = self.parts["training"]
        on_grid = [column for column in self.features if column in training.grids]
        typical.update(zip(on_grid, _means(training.cache, on_grid), strict=True))
        for column in self.features:
            if self.fields[column].kind == "date":
                typical[column] = float(round(typical[column]))
        return typical


def _means(counts: CountCache, columns: Sequence[int]) -> list[float]:
    """The weighted means of some columns' finite values, in one query."""
    if not columns:
        return []
    weight = counts.rows.total_weight or "1e0"
    sums = []
    for column in columns:
        value = counts.rows.columns[column].number
        sums.append(total(case([(is_finite(value), f"{weight} * {value}")])))
        sums.append(total(case([(is_finite(value), weight)])))
    result = counts.query(f"SELECT {', '.join(sums)} FROM {COUNTED}")
    totals = np.nan_to_num(floats(result.iloc[0].astype("Float64")))
    return list(ratio(totals[0::2], totals[1::2]).tolist())


def needs_every_row(summary: TableSummary, what: str, way_out: str) -> DtreeError:
    """The refusal of some work that can be done only in memory."""
    fetching = "leave out --in-database" if summary.fits else "choose fewer with --query"
    return DtreeError(
        f"{what} needs every row in memory, and these stay in {summary.table.engine.name}. "
        f"To fetch them, {fetching}. {way_out}".strip()
    )
