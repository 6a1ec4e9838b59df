"""How each node's split is chosen. This is the place to start reading about the search.

A node that is empty, pure, too deep or too small stays a leaf: see `early_stops`. At any other
node, `BestSplits` takes five steps.

1. **Each feature offers its best split,** which is the one with the largest *drop*: the node's
   impurity less the mean of its branches', by weight. Only splits that keep to the limits on a
   branch's size count. Numbers are tried at every threshold. Categories either form two groups
   or get a branch each. CHAID instead merges the categories that do not differ in the target.
2. **Some features are charged:** an amount is taken off the drop, since a feature with many
   possible splits finds a good one by luck.
3. **The drop becomes a score,** by which the features are ranked.
4. **Some features are excluded,** each for one of the reasons in `Excluded`.
5. **The highest score that is left wins,** even if it is 0, as XOR needs. Scores that differ only
   by rounding are tied, and a tie goes to the earliest feature. With no winner the node is a leaf.

With their default options, the algorithms differ like this:

           1. Categories   2. Charge for     3. Score      4. Excluded if
    CART   two groups      many categories   drop          the charge takes all of the drop
    ID3    a branch each                     drop
    C4.5   a branch each                     gain ratio    the drop is below average
    J48    a branch each   thresholds        gain ratio    the drop is below average, or 0
    CHAID  merged                            adjusted p    p is above the level

Step 1 is done in `splitter.py`, and for CHAID in `chaid.py`. The formulas of CART's charge and of
the gain ratio are in `tree/criteria.py`.

All the nodes of a batch are searched at once. Arrays are (features, nodes), and a *feature* here is
a position in `Dataset.features`. A drop is also called a *gain*.
"""

from enum import IntEnum

import numpy as np

from dtcore.arrays import Array, ratio
from dtcore.fit.dataset import NodeBatch
from dtcore.fit.splitter import BARRED, Offers, is_allowed
from dtcore.lazy import lazy
from dtcore.tree import LEAST_LOG_P, NONE, ROWS, STOP_CODES, Schema, Splits, Stop, log_alpha


def early_stops(schema: Schema, stats: Array, depth: Array | int) -> Array:
    """For each node, the code of a `Stop` that needs no search, or 0. The last to apply wins."""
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
    """Why a feature's best split cannot be chosen. In an array, 0 means not excluded."""

    NO_SPLIT = 1
    """The feature has no split that keeps to the limits."""
    LOW_GAIN = 2
    """The split gains less than `--min-gain`."""
    NO_GAIN = 3
    """The split gains nothing. J48 excludes all such splits. Other algorithms exclude one only if
    it would share out missing rows, and all the rows that have a value agree on the target."""
    BELOW_AVERAGE = 4
    """The split gains less than the features do on average, which the gain ratio forbids."""
    MANY_CATEGORIES = 5
    """There is no average gain: every feature with a split has too many categories to be in it."""
    NOT_SIGNIFICANT = 6
    """The split's adjusted p is above CHAID's level of significance."""
    CHANCE = 7
    """Nothing is left of the gain after the charge for chance."""


class BestSplits:
    """Each feature's best split at each node of a batch, and the choice among them."""

    drop: Array
    """The drop in impurity after the charge, or the negative constant BARRED if there is no split.
    In a regression it is a share of the node's variance, which is `Target.unit` squared."""
    charge: Array
    """What was taken off the drop."""
    possible: Array
    """Marks the features that have a split at all."""
    score: Array
    """What the features are ranked by. More is better."""
    excluded: Array
    """The reason for which a feature is passed over, or 0."""
    average_gain: Array | None = None
    """For each node, the drop that a feature must reach, if the criterion asks for that."""
    tolerance: Array
    """For each node, how far two scores may differ and still be tied."""
    tied: Array
    """Marks the winner, and the features that score as well as it does."""
    winner: Array
    """For each node, the feature that is chosen, or NONE if all are excluded."""

    def __init__(self, batch: NodeBatch) -> None:
        self.stats = batch.stats
        self.tolerance = batch.tolerance
        self._batch = batch
        self._columns = np.array(batch.dataset.features)
        self._constraints = batch.dataset.constraints
        self._algorithm = algorithm = batch.dataset.algorithm
        self._target = batch.dataset.target

        # 1. Each feature offers its best split.
        self.offers = Offers(batch.column_splits(), batch.dataset.schema, nodes=len(self.stats))
        self.drop = self.offers.gathered(lambda part: part.drop)

        # 2. Some features are charged.
        self.charge = np.zeros(self.drop.shape)
        if algorithm.charges_thresholds:
            self._charge_for_thresholds()
        pays_for_chance = self._constraints.pays_for_chance[self._columns]
        if pays_for_chance.any():
            self._charge_for_chance(pays_for_chance)
        self.possible = is_allowed(self.drop)
        self._has_gain = self.drop > self.tolerance

        # 3. The drop becomes a score.
        self.score = self._scores()

        # 4. Some features are excluded. Of several reasons, a later one overrules an earlier.
        self.excluded = np.zeros(self.drop.shape, np.int8)
        if algorithm.criterion.needs_average_gain:
            self._exclude_below_average()
        if algorithm.choice.needs_gain:
            self.excluded[self.score <= self.tolerance] = Excluded.NO_GAIN
        else:
            self.excluded[self._is_futile] = Excluded.NO_GAIN
        if algorithm.limits.min_gain:
            self._exclude_below_min_gain()
        self.excluded[pays_for_chance[:, None] & ~self._has_gain] = Excluded.CHANCE
        if algorithm.significance:
            is_above_level = np.minimum(self._log_p, 0) > log_alpha(algorithm.significance.split)
            self.excluded[is_above_level] = Excluded.NOT_SIGNIFICANT
        self.excluded[~self.possible] = Excluded.NO_SPLIT

        # 5. The highest score that is left wins and, of equals, the earliest.
        is_eligible = self.excluded == 0
        highest = np.where(is_eligible, self.score, -np.inf).max(axis=0)
        self.tied = is_eligible & (self.score >= highest - self.tolerance)
        self.winner = np.where(self.tied.any(axis=0), self.tied.argmax(axis=0), NONE)

    # Step 2: the charges

    def _charge_for_thresholds(self) -> None:
        """J48 charges the bits that it takes to name a threshold, shared among the node's rows.

        A column of numbers whose drop does not exceed the charge has no split.
        """
        numbers = ~self._constraints.is_category[self._columns]
        thresholds = self.offers.gathered(lambda part: part.thresholds)[numbers]
        rows = self._target.weight(self.stats) / self._constraints.row_unit
        self.charge[numbers] = np.log2(np.maximum(thresholds, 1)) / rows
        rest = self.drop[numbers] - self.charge[numbers]
        self.drop[numbers] = np.where(rest > self.tolerance, rest, BARRED)

    def _charge_for_chance(self, charged: Array) -> None:
        """Charge the marked features for their many categories, of which some grouping always fits.

        CART's charge is what a branch for each category would gain on average if the target were
        shuffled. A column that is left with no drop keeps its split, so that its working can be
        read, and is excluded later.
        """
        categories = self.offers.gathered(lambda part: part.categories)[charged]
        self.charge[charged] = self._algorithm.criterion.chance_drop(
            self.stats,
            unit=self._target.unit(self.stats),
            categories=np.maximum(categories, 1),
            rows=self._constraints.effective_rows(self.stats),
        )
        rest = np.maximum(self.drop[charged] - self.charge[charged], 0)
        self.drop[charged] = np.where(is_allowed(self.drop[charged]), rest, BARRED)

    # Step 3: the score

    def _scores(self) -> Array:
        """The drop, or the gain ratio, or under CHAID a figure that rises as p falls.

        The gain ratio is the drop over the *split information*, which is the entropy of the
        branches' sizes. It holds back a split that gains only by having many branches.
        """
        if self._algorithm.significance:
            # The rounding in log p grows with its size. On this scale one tolerance fits all sizes.
            return np.asarray(np.arcsinh(-np.maximum(self._log_p, LEAST_LOG_P)))
        criterion = self._algorithm.criterion
        drop = np.where(self._has_gain, self.drop, 0)
        if criterion.ranked_by == criterion.drop:  # true of every criterion but the gain ratio
            return drop
        return criterion.score(drop, self.offers.gathered(lambda part: part.split_info()))

    @lazy
    def _log_p(self) -> Array:
        """The logarithm of CHAID's p, adjusted for the number of ways to group the categories."""
        return self.offers.gathered(lambda part: part.log_p)

    # Step 4: the exclusions

    def _exclude_below_average(self) -> None:
        """Exclude the features that gain less than the average, as C4.5 does.

        The reason is that a lopsided split has a high gain ratio even if it gains little.
        J48 leaves columns with very many categories out of the average, unless all have so many.
        """
        rules, constraints = self._algorithm.choice, self._constraints
        has_many = constraints.category_counts >= rules.many_categories * constraints.rows
        is_in_average = self.possible
        if not has_many.all():
            is_in_average = is_in_average & ~has_many[:, None]
        features_in_average = is_in_average.sum(axis=0)
        self.average_gain = ratio((self.drop * is_in_average).sum(axis=0), features_in_average)
        slack = self.tolerance if rules.slack is None else rules.slack
        self.excluded[self.drop < self.average_gain - slack] = Excluded.BELOW_AVERAGE
        self.excluded[:, features_in_average == 0] = Excluded.MANY_CATEGORIES

    def _exclude_below_min_gain(self) -> None:
        unit = self._target.unit(self.stats)
        with np.errstate(over="ignore"):
            least_drop = self._algorithm.limits.min_gain / unit / unit
        is_low = self.drop < least_drop - self.tolerance
        self.excluded[is_low & ~self._is_futile] = Excluded.LOW_GAIN

    @lazy
    def _is_futile(self) -> Array:
        """Marks the splits that only share out missing rows, as all known rows have one target."""
        futile = np.zeros(self.drop.shape, bool)
        if not self._constraints.smallest_fraction:  # no row is ever shared out
            return futile
        has_missing = self._constraints.schema.has_missing
        may_miss = np.array([column in has_missing for column in self._columns.tolist()])
        feature, node = np.nonzero(self.possible & ~self._has_gain & may_miss[:, None])
        if len(node):
            splits = self.offers.splits(feature, node)
            known, _ = self._batch.only(node).branch_stats(splits)
            futile[feature, node] = self._target.all_agree(known, splits.start)
        return futile

    # The outcome

    def winning_splits(self) -> Splits:
        """For each node, the winner's split, or none if there is no winner."""
        return self.offers.splits(self.winner, np.arange(len(self.winner)))

    @property
    def winning_drop(self) -> Array:
        """For each node, the winner's drop, or 0 if there is no winner."""
        nodes = np.arange(len(self.winner))
        return np.where(self.winner == NONE, 0, self.drop[self.winner, nodes])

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
