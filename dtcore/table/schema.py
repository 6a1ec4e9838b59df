"""All that a tree needs to be read and used without its data."""

from dataclasses import dataclass

from dtcore.options import Options
from dtcore.read.raw import Origin
from dtcore.rules import Rules
from dtcore.table.column import Field
from dtcore.target import Target

HOLDOUT_CAVEATS = {
    "pruning": "chose the pruning",
    "growing": "may hold rows that the tree was grown on",
}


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
    holdout_seen: str | None = None
    """What flatters the holdout's score: it chose the `pruning`, or may have been in `growing`."""

    @property
    def holdout_caveat(self) -> str:
        """To follow 'the holdout'."""
        return HOLDOUT_CAVEATS.get(self.holdout_seen or "", "")
