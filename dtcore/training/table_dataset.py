"""What the data sets that are prepared from a table share, wherever their rows are."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from dtcore.algorithm.presets import algorithm_for
from dtcore.columns.table import Table
from dtcore.options import Options
from dtcore.training.dataset import IGNORED, IS_FREQUENCY, NOT_CHOSEN, ROLES, Dataset, NodeBatch
from dtcore.training.schema import Schema
from dtcore.tree.costs import deciding, pinned
from dtcore.tree.target import DEVIATION, Regression, Target
from dtcore.util import text
from dtcore.util.arrays import Array


@dataclass(frozen=True, eq=False)
class TableDataset(Dataset):
    """A table made ready for growing. Columns are known by their positions in it."""

    table: Table
    schema: Schema
    left_out: dict[int, str]
    notes: tuple[str, ...] = ()

    @abstractmethod
    def batch_where(self, conditions: Sequence[str]) -> NodeBatch:
        """As one node, the training rows that meet some typed conditions."""

    def release(self) -> None:
        """Free what can be made again at once."""

    def reusing(self, other: "TableDataset") -> Self:
        """This data set, with what the other has worked out where that would be the same."""
        return self

    def with_algorithm(self, **changes: Any) -> Self:
        """With some of the algorithm's parts replaced, but not its way with missing values."""
        schema = replace(self.schema, algorithm=replace(self.algorithm, **changes))
        return replace(self, schema=schema).reusing(self)

    def with_max_leaves(self, leaves: int) -> Self:
        return self.with_algorithm(limits=replace(self.algorithm.limits, max_leaves=leaves))

    def with_settings(self, options: Options) -> Self:
        """With options that differ only in the limits, or in how to prune."""
        algorithm = algorithm_for(options, self.regression)
        schema = replace(self.schema, options=options, algorithm=algorithm)
        return replace(self, schema=schema).reusing(self)

    def with_deciding(self, options: Options, target: Target) -> Self:
        """With options and a target that differ only in how a leaf's class is decided."""
        schema = replace(self.schema, options=options, target=target)
        return replace(self, schema=schema).reusing(self)

    def with_table(self, table: Table) -> Self:
        """With a table that differs only in the categories that it declares, or its short cuts."""
        fields = tuple(column.field for column in table.columns)
        return replace(self, table=table, schema=replace(self.schema, fields=fields))

    @property
    def unusable(self) -> dict[int, str]:
        """The columns that were left out without being asked, and why."""
        asked = (*ROLES, IGNORED, NOT_CHOSEN)
        return {index: why for index, why in self.left_out.items() if why not in asked}

    @property
    def problems(self) -> tuple[str, ...]:
        troubled = (self.table.columns[index] for index in self.unusable)
        return tuple(f"Left out {one.name}: {one.problem}." for one in troubled if one.problem)

    @property
    def all_notes(self) -> list[str]:
        notes = [*self.problems, *self.table.notes, *self.notes]
        if not self.options.target:
            which = "the last column"
            if self.table.origin.target:
                which = "the table's own"
            elif self.left_out.get(len(self.fields) - 1) == IS_FREQUENCY:
                which += " before the frequencies"
            notes.append(f"The target is {self.target.name}, {which}; --target chooses another.")
        return notes

    @property
    def unused_notes(self) -> list[str]:
        """The empty columns and identifiers that were left out."""
        columns = self.table.columns
        unused = [
            f"{columns[i].name} ({w})" for i, w in self.unusable.items() if not columns[i].problem
        ]
        return [f"Left out {text.listed(unused, 6)}."] if unused else []


def trained(schema: Schema, stats: Array, fills: dict[int, float]) -> Schema:
    """With all that follows from the training rows' statistics, which lack class weights."""
    target = deciding(schema.target, schema.options, stats[1:])
    if isinstance(target, Regression):
        target = replace(target, spread=float(stats[DEVIATION]))
    return replace(schema, target=target, options=pinned(schema.options, target), fills=fills)
