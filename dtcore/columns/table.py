"""A table of typed columns."""

from dataclasses import dataclass
from functools import cached_property

from dtcore.columns.column import Column
from dtcore.read.raw import Origin
from dtcore.util.arrays import Array


@dataclass(frozen=True, eq=False)
class Table:
    """The typed columns as they were read, before any is made the target or a feature."""

    origin: Origin
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def values(self) -> list[Array]:
        return [column.values for column in self.columns]

    @property
    def rows(self) -> int:
        return len(self.columns[0].values)
