"""All that a tree needs to be read and used without its data.

A `Tree` knows columns, categories and classes only by their numbers. Its `Schema` says what those
numbers stand for, and how the tree was made.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dtcore import text
from dtcore.arrays import Array, shares
from dtcore.options import Options
from dtcore.read import Origin
from dtcore.tree.algorithms import Algorithm
from dtcore.tree.field import Field
from dtcore.tree.target import Classification, Target
from dtcore.tree.tree import Path

SEEN_LABEL = "optimistic"
"""Stands beside the holdout's score if `Schema.holdout_seen`."""
SEEN_CAVEAT = "Choices were made with the holdout in sight, so its scores may be optimistic."


class UnusedRows(NamedTuple):
    """How many rows pass the filters, but are neither in training nor in the holdout."""

    no_target: int = 0
    weightless: int = 0
    """The rows that have a target, but a weight of 0."""

    @property
    def total(self) -> int:
        return self.no_target + self.weightless

    def beside(self, used: float) -> str:
        """The count of the rows in use, and of any unused ones: `263 rows (59 left out)`."""
        rows = text.plural(used, "row")
        return f"{rows} ({self.total:,} left out)" if self.total else rows

    def notes(self, target: str) -> list[str]:
        """A sentence for each reason for which rows were left out."""
        notes = []
        if self.no_target:
            notes.append(f"Left out {text.plural(self.no_target, 'row')} with no {target}.")
        if self.weightless:
            notes.append(f"Left out {text.plural(self.weightless, 'row')} with a weight of 0.")
        return notes


@dataclass(frozen=True)
class Imported:
    """How the figures of a tree from scikit-learn differ from those that its data would give.

    The *fitted* rows are those that scikit-learn grew it on. The *given* rows are those that were
    handed over with it.
    """

    criterion: str | None = None
    """Its criterion, if that is one that dtcore lacks, such as absolute_error."""
    other_rows: bool = False
    """Whether the fitted rows, or their weights, differ from the given ones."""
    weighted: bool = False
    """Whether its nodes count rows by their weights."""
    keeps_probabilities: bool = False
    """Whether nodes count the given rows, but predict from scikit-learn's class shares."""


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns, the target and the settings with which a tree was grown."""

    origin: Origin
    fields: tuple[Field, ...]
    """Every column of the table. A column is known by its place here."""
    features: tuple[int, ...]
    """The columns that may be split on."""
    target: Target
    options: Options
    algorithm: Algorithm
    fills: dict[int, float]
    """The value that `--missing fill` puts in for each feature."""
    has_missing: frozenset[int]
    """The columns that had missing values."""
    fingerprint: str | None = None
    """A digest of the data that a saved tree was grown on."""
    holdout_seen: bool = False
    """Whether a person or a pruning method made any choice with the holdout's rows in sight."""
    by_position: bool = False
    """Whether the holdout was drawn by the rows' order, as for a tree of format version 1."""
    imported: Imported | None = None
    segment_names: Mapping[Path, str] = field(default_factory=dict)
    """The names that were given to leaves. A named leaf that is split keeps its name unseen."""
    unused: UnusedRows = field(default_factory=UnusedRows)
    charged: tuple[int, ...] = ()
    """The features that the algorithm `may_charge` for chance, judged when the tree was grown.

    It cannot be worked out later, since a saved tree lacks the categories of unused columns.
    """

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
        """The target's place among the `fields`."""
        return [field.name for field in self.fields].index(self.target.name)

    @property
    def title(self) -> str:
        """The algorithm and the criterion that made the tree."""
        if self._foreign_criterion:
            return f"scikit-learn, {self._foreign_criterion.replace('_', ' ')}"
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
        """Whether the nodes' statistics have class weights in them."""
        return self.target.class_weights is not None

    # Where an imported tree differs from one that was grown here

    @property
    def _foreign_criterion(self) -> str | None:
        return self.imported.criterion if self.imported else None

    @property
    def statistic(self) -> str:
        """What a regression tree's leaves predict: `mean` or `median`."""
        return "median" if self._foreign_criterion == "absolute_error" else "mean"

    @property
    def other_rows(self) -> bool:
        """Whether the rows given with an imported tree are not those that it was fitted on."""
        return bool(self.imported and self.imported.other_rows)

    @property
    def keeps_probabilities(self) -> bool:
        """Whether an imported tree predicts from scikit-learn's class shares, not its counts."""
        return bool(self.imported and self.imported.keeps_probabilities)

    @property
    def counts_fitted_rows(self) -> bool:
        """Whether the nodes count the fitted rows, while all else counts the given ones."""
        return self.other_rows and not self.keeps_probabilities

    def probabilities(self, bases: Array) -> Array:
        """What nodes estimate for a new row: each class's probability, or a regression's value.

        These are the nodes' rates, except that scikit-learn's probabilities include class weights.
        """
        return shares(bases[..., 1:]) if self.keeps_probabilities else self.target.rates(bases)

    @property
    def has_spread(self) -> bool:
        """Whether a node's errors can be worked out from its statistics alone.

        They cannot in an imported regression that predicts medians or was fitted on other rows.
        Its deviations are measured from the given rows' means, which are not what it predicts.
        """
        if isinstance(self.target, Classification):
            return True
        return self.statistic == "mean" and not self.other_rows

    def part_name(self, part: str) -> str:
        """What to call the `training` rows or the `holdout` beside a score."""
        is_given = self.counts_fitted_rows or (self.other_rows and part == "training")
        return "given rows" if is_given else part
