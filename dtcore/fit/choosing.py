"""How each node's split is chosen. This is the place to start reading about the search.

1. **Each feature offers its best split,** with the drop in impurity that it brings. `splitter.py`
   tells how one column is scored, and `chaid.py` how CHAID merges a column's categories instead.
2. **Some features are charged** for the freedom that they had: under J48 a number for its many
   thresholds, and under CART a column of many categories for what it would gain by chance.
3. **The drop becomes a score.** That is the drop itself, or the gain ratio.
4. **Some features are excluded,** each for one of the reasons in `Excluded`. CHAID also excludes
   those whose test is not significant, and scores the others by their significance instead.
5. **The highest score that is left wins,** even if it is 0, as XOR needs. Scores that differ only
   by rounding are tied, and a tie goes to the earliest feature.

All of this is done for all the nodes of a batch at once. Arrays are (features, nodes), and a
*feature* here is a position in `Dataset.features`.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from dtcore.arrays import Array, ratio
from dtcore.fit.chaid import MergedSplits, Merging
from dtcore.fit.dataset import NodeBatch
from dtcore.fit.splitter import BARRED, ColumnSplits, is_allowed
from dtcore.lazy import lazy
from dtcore.tree.schema import Schema
from dtcore.tree.significance import LEAST_LOG_P, log_alpha
from dtcore.tree.split import NONE, Splits
from dtcore.tree.target import ROWS
from dtcore.tree.tree import STOP_CODES, Stop


def early_stops(schema: Schema, stats: Array, depth: Array | int) -> Array:
    """The codes of the reasons to stop that need no search. A later one overrules an earlier."""
    limits = schema.algorithm.limits
    rows = stats[:, ROWS]
    stop = np.zeros(len(stats), np.int8)
    stop[rows < limits.fewest_to_split] = STOP_CODES[Stop.SMALL]
    if limits.max_depth is not None:
        stop[depth >= limits.max_depth] = STOP_CODES[Stop.DEPTH]
    stop[schema.target.is_pure(stats)] = STOP_CODES[Stop.PURE]
    stop[rows == 0] = STOP_CODES[Stop.EMPTY]
    return stop


class Excluded(IntEnum):
    """Why a feature's best split cannot be chosen. In an array, 0 means that it can."""

    NO_SPLIT = 1
    """The feature has no split that keeps to the limits."""
    LOW_GAIN = 2
    """It gains less than `--min-gain`."""
    NO_GAIN = 3
    """It gains nothing, and either the algorithm needs a gain or the split is futile."""
    BELOW_AVERAGE = 4
    """It gains less than the features do on average, which the gain ratio does not allow."""
    MANY_CATEGORIES = 5
    """There is no average, since all features with a split have too many categories to count."""
    NOT_SIGNIFICANT = 6
    """Its adjusted p is above CHAID's level."""
    CHANCE = 7
    """Nothing is left of its gain after the charge for chance."""


class BestSplits:
    """Each feature's best split at each node of a batch, and the choice among them."""

    drop: Array
    """The drop in impurity after the charge, in units of `Target.unit`². It may be BARRED."""
    charge: Array
    """What was taken off the drop."""
    score: Array
    """What the features are ranked by."""
    excluded: Array
    """The reason for which a feature is passed over, or 0."""
    average_gain: Array | None
    """For each node, the drop that a feature must reach, if the criterion asks for that."""
    tolerance: Array
    """For each node, how far two scores may differ and still be tied."""

    def __init__(self, batch: NodeBatch) -> None:
        self.stats = batch.stats
        self.tolerance = batch.tolerance
        self.features = np.array(batch.dataset.features)
        self._constraints = batch.dataset.constraints
        self._algorithm = batch.dataset.algorithm
        self._target = batch.dataset.target

        # 1. Each feature offers its best split.
        self._offers = _Offers(batch)
        self.drop = self._offers.gathered(lambda part: part.drop)

        # 2. Some are charged.
        self.charge = np.zeros_like(self.drop)
        if self._algorithm.charges_thresholds:
            self._charge_for_thresholds()
        self._pays_for_chance = self._constraints.pays_for_chance[self.features]
        if self._pays_for_chance.any():
            self._charge_for_chance()

        # 3. The drop becomes a score.
        self.score = self._criterion_scores()

        # 4. Some are excluded. Of several reasons, a later one overrules an earlier.
        self.excluded = np.zeros_like(self.drop, np.int8)
        self.average_gain = None
        if self._algorithm.criterion.needs_average_gain:
            self._exclude_below_average()
        self._exclude_small_gains(batch)
        if levels := self._algorithm.significance:
            self._rank_by_significance(levels.split)
        self.excluded[~self.possible] = Excluded.NO_SPLIT

    # 5. The highest score that is left wins.

    @lazy
    def tied(self) -> Array:
        """Marks the winner, and the features that score as well as it does."""
        eligible = self.excluded == 0
        score = np.where(eligible, self.score, -np.inf)
        return np.asarray(eligible & (score >= score.max(axis=0) - self.tolerance))

    @lazy
    def winner(self) -> Array:
        """For each node, the earliest of the tied features, or NONE if all are excluded."""
        return np.where(self.tied.any(axis=0), self.tied.argmax(axis=0), NONE)

    @property
    def winning_drop(self) -> Array:
        """For each node, the winner's drop, or 0 if there is no winner."""
        nodes = np.arange(len(self.winner))
        return np.where(self.winner == NONE, 0, self.drop[self.winner, nodes])

    # What else growing and the tables of candidates ask

    @property
    def possible(self) -> Array:
        """Which features have a split at all."""
        return is_allowed(self.drop)

    def stops(self, nodes: Array) -> Array:
        """For some nodes that have no winner, the code of the `Stop` that tells why."""
        reasons = self.excluded[:, nodes]
        low_gain = reasons == Excluded.LOW_GAIN
        by_average = (reasons == Excluded.BELOW_AVERAGE) | (reasons == Excluded.MANY_CATEGORIES)
        # A later reason overrules an earlier one.
        stops = np.full(len(nodes), STOP_CODES[Stop.INSEPARABLE])
        stops[(reasons == Excluded.CHANCE).any(axis=0)] = STOP_CODES[Stop.CHANCE]
        stops[(reasons == Excluded.NOT_SIGNIFICANT).any(axis=0)] = STOP_CODES[Stop.NOT_SIGNIFICANT]
        stops[low_gain.any(axis=0) & ~by_average.any(axis=0)] = STOP_CODES[Stop.LOW_GAIN]
        return stops

    def splits(self, feature: Array) -> Splits:
        """For each node, the best split of the feature that is given for it. NONE gives none."""
        node = np.flatnonzero(feature != NONE)
        return self._offers.splits(feature[node], node, place=node, count=len(feature))

    def splits_at(self, feature: Array, node: Array) -> Splits:
        """The best split for each pair of a feature and a node."""
        return self._offers.splits(feature, node, place=np.arange(len(node)), count=len(node))

    def merging(self, column: int) -> Merging | None:
        """How CHAID merges one of the table's columns at the first node, if it does."""
        part = self._offers.parts[0]
        return part.merging(column) if isinstance(part, MergedSplits) else None

    # Charges

    def _charge_for_thresholds(self) -> None:
        """J48 charges the bits that it takes to name a threshold, shared among the node's rows.

        A number that is left with nothing has no split.
        """
        numbers = ~self._constraints.is_category[self.features]
        thresholds = self._offers.gathered(lambda part: part.thresholds)[numbers]
        rows = self._target.weight(self.stats) / self._constraints.row_unit
        self.charge[numbers] = np.log2(np.maximum(thresholds, 1)) / rows
        rest = self.drop[numbers] - self.charge[numbers]
        self.drop[numbers] = np.where(rest > self.tolerance, rest, BARRED)

    def _charge_for_chance(self) -> None:
        """With hundreds of categories, some grouping fits any target.

        So CART charges such a column what a branch for each category would gain on average if
        the target were shuffled. A column that is left with nothing keeps its split, so that its
        working can be read, and is excluded later.
        """
        charged = self._pays_for_chance
        categories = self._offers.gathered(lambda part: part.categories)[charged]
        self.charge[charged] = self._algorithm.criterion.chance_drop(
            self.stats,
            unit=self._target.unit(self.stats),
            categories=np.maximum(categories, 1),
            rows=self._constraints.effective_rows(self.stats),
        )
        rest = np.maximum(self.drop[charged] - self.charge[charged], 0)
        self.drop[charged] = np.where(self.possible[charged], rest, BARRED)

    # Scores and exclusions

    @property
    def _gains(self) -> Array:
        """Which drops are more than rounding."""
        return np.asarray(self.drop > self.tolerance)

    def _criterion_scores(self) -> Array:
        criterion = self._algorithm.criterion
        drop = np.where(self._gains, self.drop, 0)
        if criterion.ranked_by == criterion.drop:
            return drop
        return criterion.score(drop, self._offers.gathered(lambda part: part.split_info()))

    def _exclude_below_average(self) -> None:
        """A lopsided split has a high gain ratio even if it gains little, so C4.5 bars those."""
        rules, constraints = self._algorithm.choice, self._constraints
        has_many = constraints.category_counts >= rules.many_categories * constraints.rows
        is_counted = self.possible
        if not has_many.all():
            is_counted = is_counted & ~has_many[:, None]
        counted = is_counted.sum(axis=0)
        self.average_gain = ratio((self.drop * is_counted).sum(axis=0), counted)
        slack = self.tolerance if rules.slack is None else rules.slack
        self.excluded[self.drop < self.average_gain - slack] = Excluded.BELOW_AVERAGE
        self.excluded[:, counted == 0] = Excluded.MANY_CATEGORIES

    def _exclude_small_gains(self, batch: NodeBatch) -> None:
        """A gain of nothing excludes a feature only under J48, or if it is futile or charged."""
        futile = self._futile(batch)
        if self._algorithm.choice.needs_gain:
            self.excluded[self.score <= self.tolerance] = Excluded.NO_GAIN
        else:
            self.excluded[futile] = Excluded.NO_GAIN
        if min_gain := self._algorithm.limits.min_gain:
            unit = self._target.unit(self.stats)
            with np.errstate(over="ignore"):
                least_drop = min_gain / unit / unit
            self.excluded[(self.drop < least_drop - self.tolerance) & ~futile] = Excluded.LOW_GAIN
        self.excluded[self._pays_for_chance[:, None] & ~self._gains] = Excluded.CHANCE

    def _futile(self, batch: NodeBatch) -> Array:
        """Marks the splits that would only share out missing rows, since the known rows agree."""
        futile = np.zeros(self.drop.shape, bool)
        if not self._constraints.smallest_fraction:  # no row is ever shared out
            return futile
        may_miss = np.isin(self.features, list(self._constraints.schema.has_missing))
        feature, node = np.nonzero(self.possible & ~self._gains & may_miss[:, None])
        if len(node):
            splits = self.splits_at(feature, node)
            known, _ = batch.only(node).branch_stats(splits)
            futile[feature, node] = self._target.all_agree(known, splits.start)
        return futile

    def _rank_by_significance(self, alpha: float) -> None:
        """Under CHAID the smallest adjusted p wins, if it is at most `alpha`."""
        log_p = self._offers.gathered(lambda part: part.log_p)
        self.excluded[np.minimum(log_p, 0) > log_alpha(alpha)] = Excluded.NOT_SIGNIFICANT
        # The rounding in log p grows with its size. On this scale one tolerance fits all sizes.
        self.score = np.arcsinh(-np.maximum(log_p, LEAST_LOG_P))


class _Offers:
    """The splitters' results, seen as one table of features and nodes.

    They come in *parts*, each of which covers some of the features at a run of the nodes.
    """

    def __init__(self, batch: NodeBatch) -> None:
        features = list(batch.dataset.features)
        feature_of_column = np.empty(len(batch.dataset.fields), np.intp)
        feature_of_column[features] = np.arange(len(features))

        self.parts = batch.column_splits()
        self._areas: list[tuple[Array, slice]] = []
        self._part = np.empty((len(features), len(batch.stats)), np.int32)
        self._place_in_part = np.empty(len(features), np.intp)
        for index, part in enumerate(self.parts):
            part_features = feature_of_column[part.columns]
            part_nodes = slice(part.first_node, part.first_node + part.drop.shape[1])
            self._areas.append((part_features, part_nodes))
            self._part[part_features, part_nodes] = index
            self._place_in_part[part_features] = np.arange(len(part_features))

    def gathered(self, figure: Callable[[ColumnSplits], ArrayLike]) -> Array:
        """One figure of every part, as (features, nodes)."""
        table = np.zeros(self._part.shape)
        for part, area in zip(self.parts, self._areas, strict=True):
            table[area] = figure(part)
        return table

    def splits(self, feature: Array, node: Array, place: Array, count: int) -> Splits:
        """A list of `count` splits, with that of each feature and node at its `place`."""
        part_of_split = self._part[feature, node]
        pieces = []
        for index in np.flatnonzero(np.bincount(part_of_split)).tolist():
            part = self.parts[index]
            asked = np.flatnonzero(part_of_split == index)
            splits = part.splits(self._place_in_part[feature[asked]], node[asked] - part.first_node)
            pieces.append((place[asked], splits))
        return Splits.scattered(pieces, count)
