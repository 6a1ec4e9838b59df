"""All that a tree needs to be read and used without its data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dtcore import text
from dtcore.arrays import Array, shares
from dtcore.options import Options
from dtcore.read.raw import Origin
from dtcore.tree.algorithms import Algorithm
from dtcore.tree.field import Field
from dtcore.tree.target import Classification, Target
from dtcore.tree.tree import Path

SEEN_LABEL = "optimistic"
"""Stands beside the score of a holdout that was in sight of a choice."""
SEEN_CAVEAT = "Choices were made with the holdout in sight, so its scores may be optimistic."


class UnusedRows(NamedTuple):
    """How many of the chosen rows are neither in training nor in the holdout."""

    no_target: int = 0
    weightless: int = 0
    """Of those that have a target."""

    @property
    def total(self) -> int:
        return self.no_target + self.weightless

    def beside(self, used: float) -> str:
        """The rows in use, and these if there are any: `263 rows (59 left out)`."""
        rows = text.plural(used, "row")
        return f"{rows} ({self.total:,} left out)" if self.total else rows

    def notes(self, target: str) -> list[str]:
        counts = {f"no {target}": self.no_target, "a weight of 0": self.weightless}
        return [f"Left out {text.plural(n, 'row')} with {why}." for why, n in counts.items() if n]


@dataclass(frozen=True)
class Imported:
    """How the figures of a tree from scikit-learn differ from those that its data would give."""

    criterion: str | None = None
    """One that we do not have, such as absolute_error."""
    other_rows: bool = False
    """Whether it was fitted on other rows, or with other weights, than those given beside it."""
    weighted: bool = False
    keeps_probabilities: bool = False
    """Whether the nodes count the given rows, and hold scikit-learn's class weights beside them."""


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns, the target and the settings with which a tree was grown."""

    origin: Origin
    fields: tuple[Field, ...]
    features: tuple[int, ...]
    target: Target
    options: Options
    algorithm: Algorithm
    fills: dict[int, float]
    has_missing: frozenset[int]
    """The columns that had missing values."""
    fingerprint: str | None = None
    """Of the data that a saved tree was grown on."""
    holdout_seen: bool = False
    """Whether a person or a pruning method made any choice with the holdout's rows in sight."""
    by_position: bool = False
    """Whether the holdout was drawn by the rows' order, as for a tree of format version 1."""
    imported: Imported | None = None
    segment_names: Mapping[Path, str] = field(default_factory=dict)
    """The names that were given to leaves. One that is split later keeps its name, unseen."""
    unused: UnusedRows = field(default_factory=UnusedRows)
    charged: tuple[int, ...] = ()
    """The features that paid for chance in growing. A saved tree lacks most of their categories."""

    @property
    def positive(self) -> int | None:
        """The class whose rate is shown and exported, if there is one."""
        return self.target.positive

    @property
    def may_charge_chance(self) -> bool:
        """Whether some feature has so many categories that the algorithm charges it."""
        return any(self.algorithm.may_charge(self.fields[column]) for column in self.features)

    @property
    def target_column(self) -> int:
        return [field.name for field in self.fields].index(self.target.name)

    @property
    def algorithm_name(self) -> str:
        """The algorithm that made the tree."""
        return "scikit-learn" if self.imported and self.imported.criterion else self.algorithm.name

    @property
    def title(self) -> str:
        """The algorithm and the criterion that made the tree."""
        if self.imported and self.imported.criterion:
            return f"scikit-learn, {self.imported.criterion.replace('_', ' ')}"
        return self.algorithm.title

    @property
    def weighted(self) -> bool:
        """Whether the nodes' rates and means count rows by their weights."""
        return self.imported.weighted if self.imported else bool(self.options.weight)

    @property
    def grows_by_weight(self) -> bool:
        """Whether the search counts rows by their own weights, or by their classes'."""
        return bool(self.options.weight or self.options.class_weight or self.options.cost)

    @property
    def weighs_classes(self) -> bool:
        return self.target.class_weights is not None

    @property
    def statistic(self) -> str:
        """What a regression tree's leaves predict."""
        medians = self.imported and self.imported.criterion == "absolute_error"
        return "median" if medians else "mean"

    @property
    def other_rows(self) -> bool:
        """Whether the rows *given* with an imported tree are not those that it was *fitted* on."""
        return bool(self.imported and self.imported.other_rows)

    @property
    def keeps_probabilities(self) -> bool:
        return bool(self.imported and self.imported.keeps_probabilities)

    @property
    def counts_fitted_rows(self) -> bool:
        """Whether the nodes count the fitted rows, while all else counts the given ones."""
        return self.other_rows and not self.keeps_probabilities

    def probabilities(self, bases: Array) -> Array:
        """What nodes estimate for a new row: each class's probability, or the number.

        Those are their rates, except that scikit-learn leaves class weights in its probabilities.
        """
        return shares(bases[..., 1:]) if self.keeps_probabilities else self.target.rates(bases)

    @property
    def has_spread(self) -> bool:
        """Whether a node's statistics tell its errors.

        An imported regression's deviations are about the means of the rows that were given.
        """
        is_own = self.statistic == "mean" and not self.other_rows
        return is_own or isinstance(self.target, Classification)

    def part_name(self, part: str) -> str:
        """What to call the `training` rows or the `holdout` beside a score."""
        is_given = self.counts_fitted_rows or (self.other_rows and part == "training")
        return "given rows" if is_given else part
