"""All that a tree needs to be read and used without its data."""

from dataclasses import dataclass

from dtcore.options import Options
from dtcore.read.raw import Origin
from dtcore.rules import Rules
from dtcore.table.column import Field
from dtcore.target import Target


@dataclass(frozen=True, eq=False)
class Schema:
    origin: Origin
    fields: tuple[Field, ...]
    features: tuple[int, ...]
    target: Target
    options: Options
    rules: Rules
    fills: dict[int, float]
    gappy: frozenset[int]
    """The columns that had gaps."""
    fingerprint: str | None = None
    """Of the data that a saved tree was grown on."""
    pruned_on_holdout: bool = False
    """Whether the holdout chose the pruning, which makes its score look better than it is."""
