"""A frozen tree on new rows: then and now at every node, the scores, and the stability index.

The new rows are sent down the tree, which gives each node statistics like those that it has from
training. The table of nodes then makes the same figures of both. The population stability index
(PSI) says how far the leaves' shares of the rows have moved.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtcore import progress
from dtcore.analysis.nodes import NodeFigures, NodeTable
from dtcore.analysis.scores import (
    ClassScore,
    LabelledRows,
    Score,
    score_in_database,
    score_in_memory,
    shares_rows,
    tree_scores,
)
from dtcore.arrays import Array, ratio
from dtcore.database import DatabaseSampleRows
from dtcore.fit import TableDataset
from dtcore.lazy import lazy
from dtcore.table import ONE_CLASS, MemorySampleRows, NewSample, SampleRows
from dtcore.tree import ROWS, Node, Schema, Target, Tree, Visits, chunk_size, descend, names_by_leaf

NOW = "now"
"""The name of the new rows, beside `training` and `holdout`."""
COST_PER_ROW = "cost_per_row"
MODERATE_SHIFT = 0.1
LARGE_SHIFT = 0.25
"""The usual bounds for reading a PSI."""

_EMPTY_LEAF_ROWS = 0.5
_VISITS_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class Period:
    """Each node's figures in one set of rows.

    New rows with no target count in `rows` and `share`, but not in `rate`.
    """

    rows: Array
    share: Array
    rate: Array


@dataclass(frozen=True, eq=False)
class Comparison:
    """A tree's training rows beside new ones. Arrays have an element per node, in preorder."""

    schema: Schema
    root: Node
    source: str
    """The name of the new rows' table."""
    sample: NewSample
    scores: dict[str, Score]
    """The scores in `training`, in any `holdout` and, if the new rows have a target, `now`."""
    then: Period
    holdout: Period | None
    now: Period
    predicted: Array
    scored_rows: Array
    """The number of new rows that have a target."""
    is_comparable: bool
    """Whether then and now are one statistic. A median, or a weighted rate, may have no match."""
    differs: Array
    """Whether the rates then and now are comparable, and differ beyond chance."""
    is_approximate: bool
    """Whether the earlier scores come from leaves among which rows were shared out."""

    @lazy
    def leaf(self) -> Array:
        """Each leaf's number, and 0 at the other nodes."""
        is_leaf = self.root.tree.is_leaf
        return np.where(is_leaf, is_leaf.cumsum(), 0)

    @lazy
    def names(self) -> dict[int, str]:
        """The names that leaves were given, by their numbers."""
        return names_by_leaf(self.schema, self.root)

    @property
    def differing_leaves(self) -> Array:
        """The nodes that are leaves, and whose rates differ."""
        return np.flatnonzero(self.differs & self.root.tree.is_leaf)

    @lazy
    def psi_parts(self) -> Array:
        """Each leaf's term of the PSI, and 0 at the other nodes.

        The term is (a − e)·ln(a/e), for the leaf's actual share now and its expected one then.
        """
        actual = _psi_shares(self.now, other=self.then)
        expected = _psi_shares(self.then, other=self.now)
        change = np.where(actual > 0, ratio(actual, expected), 1)
        return np.asarray((actual - expected) * np.log(change) * self.root.tree.is_leaf)

    @property
    def psi(self) -> float:
        return float(self.psi_parts.sum())

    @property
    def psi_reading(self) -> str:
        if self.psi < MODERATE_SHIFT:
            return "stable"
        return "moderate shift" if self.psi <= LARGE_SHIFT else "large shift"

    @property
    def psi_by_chance(self) -> float:
        """The mean PSI of two samples from one population, where it is χ²·(1/n + 1/m)."""
        leaves_with_rows = int(np.count_nonzero(self.then.rows[self.root.tree.is_leaf]))
        freedom = max(leaves_with_rows - 1, 0)
        return float(freedom * (1 / self.then.rows[0] + 1 / self.now.rows[0]))

    @property
    def accuracy_with_unknown(self) -> float:
        """The accuracy if the rows whose label is no class counted as wrong."""
        score_now = self.scores[NOW]
        assert isinstance(score_now, ClassScore)
        total = score_now.confusion.sum() + self.sample.rows.unknown_weight
        return float(score_now.confusion.trace() / total)


def _psi_shares(period: Period, other: Period) -> Array:
    """The shares, with an empty node's taken as half a row, but at most as its `other` share."""
    if_empty = np.minimum(_EMPTY_LEAF_ROWS / period.rows[0], other.share)
    return np.where(period.share > 0, period.share, if_empty)


def comparable_figures(score: Score) -> dict[str, float]:
    """A score's figures and its cost per row, by which tables of different sizes compare."""
    figures = dict(score.figures)
    if isinstance(score, ClassScore) and "cost" in figures:
        figures[COST_PER_ROW] = figures["cost"] / float(score.confusion.sum())
    return figures


def compare_with_new_rows(
    schema: Schema, root: Node, dataset: TableDataset | None, source: str, sample: NewSample
) -> Comparison:
    """Send new rows down a tree. `dataset` is the tree's own data, if there is any."""
    target = schema.target
    scores = tree_scores(schema, root, dataset)
    sizes, stats, score_now = _measure(target, root, sample.rows)
    if target.class_weights:  # the tree's own statistics have them
        stats[:, 1:] *= target.class_weights
    if score_now is not None:
        # The score took frequencies for weights, but they count as rows.
        scores[NOW] = replace(score_now, rows=round(stats[0, ROWS]), weighted=sample.is_weighted)

    def earlier(figures: NodeFigures) -> Period:
        # Shares go by weight only if those of the new rows can.
        share = figures.share if sample.is_weighted else ratio(figures.rows, figures.total_rows)
        return Period(figures.rows, share, figures.rate)

    nodes = NodeTable.of_tree(schema, root, schema.positive)
    scored = nodes.figures_in(stats, root_stats=stats[0])
    rows_now, weight_now = sizes.T
    is_comparable = schema.statistic == "mean" and schema.weighted == sample.is_weighted
    return Comparison(
        schema=schema,
        root=root,
        source=source,
        sample=sample,
        scores=scores,
        then=earlier(nodes.training),
        holdout=None if nodes.holdout is None else earlier(nodes.holdout),
        now=Period(rows_now, ratio(weight_now, weight_now[0]), scored.rate),
        predicted=nodes.predicted,
        scored_rows=scored.rows,
        is_comparable=is_comparable,
        differs=nodes.training.differs_from(scored) & is_comparable,
        is_approximate=dataset is None and shares_rows(schema, root),
    )


def _measure(target: Target, root: Node, sample: SampleRows) -> tuple[Array, Array, Score | None]:
    """What new rows give on their way down a tree, wherever they are.

    That is each node's number and weight of rows, as (nodes, 2); each node's statistics of the rows
    that have a target; and the score, which is None if no row can be scored.
    """
    if isinstance(sample, DatabaseSampleRows):
        progress.report("Evaluating", 0)
        sizes = sample.all_rows.tree_stats(root.tree)
        if sample.scored is None:
            return sizes, np.zeros_like(root.tree.stats), None
        progress.report("Evaluating", 0.5)
        stats = sample.scored.tree_stats(root.tree)
        return sizes, stats, score_in_database(target, root, sample.scored)

    assert isinstance(sample, MemorySampleRows)
    score = None
    if sample.y is not None:
        rows = sample.labelled
        weight = sample.total_weight
        labelled = LabelledRows(
            sample.values, rows, y=sample.y[rows], weight=None if weight is None else weight[rows]
        )
        score = score_in_memory(target, root, labelled)
    sizes, stats = _sums_in_memory(target, root.tree, sample)
    return sizes, stats, score


def _sums_in_memory(target: Target, tree: Tree, sample: MemorySampleRows) -> tuple[Array, Array]:
    """The nodes' sizes and statistics, which are summed in the leaves and merged upwards."""
    sizes = np.zeros((len(tree), ONE_CLASS.width))
    stats = np.zeros_like(tree.stats)
    is_labelled = np.zeros(sample.size, bool)
    is_labelled[sample.labelled] = True
    for visits in _arrivals(tree, sample):
        row, leaf, share = visits.row, visits.node, visits.shares
        count = share if sample.frequency is None else share * sample.frequency[row]
        weight = count if sample.weight is None else count * sample.weight[row]
        sizes += ONE_CLASS.stats(np.zeros_like(leaf), count, weight, leaf, len(tree))
        scored = np.flatnonzero(is_labelled[row])
        if sample.y is not None and len(scored):
            y = sample.y[row[scored]]
            more = target.stats(y, count[scored], weight[scored], leaf[scored], len(tree))
            stats = target.merge(np.stack((stats, more), axis=1))
    return tree.merged_upwards(sizes, ONE_CLASS.merge), tree.merged_upwards(stats, target.merge)


def _arrivals(tree: Tree, sample: MemorySampleRows) -> Iterator[Visits]:
    """The rows at the leaves that they end in, in batches of a bounded size.

    A batch gathers many chunks of rows, since summing it takes time for every node of the tree.
    """
    step = chunk_size(tree)
    batch = []
    batch_size = 0
    for start in range(0, sample.size, step):
        rows = np.arange(start, min(start + step, sample.size))
        for visits in descend(tree, sample.values, rows):
            progress.report("Evaluating", start / sample.size)
            batch.append(visits._replace(row=visits.row + start))
            batch_size += len(visits.row)
            if batch_size >= _VISITS_AT_ONCE:
                yield Visits.joined(batch)
                batch = []
                batch_size = 0
    if batch:
        yield Visits.joined(batch)
