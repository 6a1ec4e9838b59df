"""A tree evaluated on new rows: each node in training (*then*) and in the new rows (*now*).

The new rows are sent down the tree, which gives each node statistics like those that it has from
training. The table of nodes then works out the same figures for both. The population stability
index (PSI) says how far the leaves' shares of the rows have moved.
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
    has_shared_out_rows,
    score_in_database,
    score_in_memory,
    tree_scores,
)
from dtcore.arrays import Array, ratio
from dtcore.database import DatabaseEvaluationRows
from dtcore.fit import TableDataset
from dtcore.lazy import lazy
from dtcore.table import ONE_CLASS, EvaluationRows, EvaluationSet, MemoryEvaluationRows
from dtcore.tree import ROWS, Node, Schema, Target, Tree, Visits, chunk_size, descend, names_by_leaf

NOW = "now"
"""The name of the new rows' part, beside `training` and `holdout`."""
COST_PER_ROW = "cost_per_row"
MODERATE_SHIFT = 0.1
LARGE_SHIFT = 0.25
"""The conventional PSI thresholds for a moderate and a large shift."""

_EMPTY_LEAF_ROWS = 0.5
"""What an empty leaf counts as in the PSI, whose logarithm cannot take a share of 0."""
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
    new_data: EvaluationSet
    scores: dict[str, Score]
    """The scores in `training`, in any `holdout` and, if the new rows have a target, `now`."""
    then: Period
    holdout: Period | None
    now: Period
    predicted: Array
    scored_rows: Array
    """Each node's number of new rows that have a target."""
    is_comparable: bool
    """Whether the rates then and now measure the same thing. They do not if the tree predicts
    medians, or if only one side is weighted.
    """
    differs: Array
    """Whether the rates then and now are comparable, and differ beyond chance."""
    is_approximate: bool
    """Whether the earlier scores are estimates, made without data although rows were shared out."""

    @lazy
    def leaf(self) -> Array:
        """Each leaf's number, and 0 at the other nodes."""
        is_leaf = self.root.tree.is_leaf
        return np.where(is_leaf, is_leaf.cumsum(), 0)

    @lazy
    def names(self) -> dict[int, str]:
        """The names that the user gave to leaves, by leaf number."""
        return names_by_leaf(self.schema, self.root)

    @property
    def differing_leaves(self) -> Array:
        """The node indexes of the leaves whose rates then and now differ beyond chance."""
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
        """The PSI expected of two samples from one population: (leaves − 1)·(1/n + 1/m)."""
        leaves_with_rows = int(np.count_nonzero(self.then.rows[self.root.tree.is_leaf]))
        freedom = max(leaves_with_rows - 1, 0)
        return float(freedom * (1 / self.then.rows[0] + 1 / self.now.rows[0]))

    @property
    def accuracy_with_unknown(self) -> float:
        """The accuracy if rows with a label that the tree does not know counted as wrong."""
        score_now = self.scores[NOW]
        assert isinstance(score_now, ClassScore)
        total = score_now.confusion.sum() + self.new_data.rows.unknown_weight
        return float(score_now.confusion.trace() / total)


def _psi_shares(period: Period, other: Period) -> Array:
    """A period's shares. An empty node gets half a row, but at most its share in the `other`."""
    if_empty = np.minimum(_EMPTY_LEAF_ROWS / period.rows[0], other.share)
    return np.where(period.share > 0, period.share, if_empty)


def comparable_figures(score: Score) -> dict[str, float]:
    """A score's figures plus any cost per row, which is comparable between tables of any size."""
    figures = dict(score.figures)
    if isinstance(score, ClassScore) and "cost" in figures:
        figures[COST_PER_ROW] = figures["cost"] / float(score.confusion.sum())
    return figures


def compare_with_new_rows(
    schema: Schema, root: Node, dataset: TableDataset | None, source: str, new_data: EvaluationSet
) -> Comparison:
    """Send new rows down a tree. `dataset` is the tree's own data, if there is any."""
    target = schema.target
    scores = tree_scores(schema, root, dataset)
    sizes, stats, score_now = _send_down_tree(target, root, new_data.rows)
    if target.class_weights:  # to match the tree's own statistics, which include them
        stats[:, 1:] *= target.class_weights
    if score_now is not None:
        # The scoring treated frequencies as weights, but users see them as numbers of rows.
        scores[NOW] = replace(score_now, rows=round(stats[0, ROWS]), weighted=new_data.is_weighted)

    def period_of(figures: NodeFigures) -> Period:
        # For a fair comparison, shares go by weight only if the new rows have weights too.
        share = figures.share if new_data.is_weighted else ratio(figures.rows, figures.total_rows)
        return Period(figures.rows, share, figures.rate)

    nodes = NodeTable.of_tree(schema, root, schema.positive)
    scored = nodes.figures_in(stats, root_stats=stats[0])
    rows_now, weight_now = sizes.T
    is_comparable = schema.statistic == "mean" and schema.weighted == new_data.is_weighted
    return Comparison(
        schema=schema,
        root=root,
        source=source,
        new_data=new_data,
        scores=scores,
        then=period_of(nodes.training),
        holdout=None if nodes.holdout is None else period_of(nodes.holdout),
        now=Period(rows_now, ratio(weight_now, weight_now[0]), scored.rate),
        predicted=nodes.predicted,
        scored_rows=scored.rows,
        is_comparable=is_comparable,
        differs=nodes.training.differs_from(scored) & is_comparable,
        is_approximate=dataset is None and has_shared_out_rows(schema, root),
    )


def _send_down_tree(
    target: Target, root: Node, new_data: EvaluationRows
) -> tuple[Array, Array, Score | None]:
    """Send new rows down a tree, in memory or in their database. The result has three parts.

    They are each node's number and weight of rows, as (nodes, 2); each node's statistics of the
    rows that have a target; and the score, which is None if no row can be scored.
    """
    if isinstance(new_data, DatabaseEvaluationRows):
        progress.report("Evaluating", 0)
        sizes = new_data.all_rows.tree_stats(root.tree)
        if new_data.scored is None:
            return sizes, np.zeros_like(root.tree.stats), None
        progress.report("Evaluating", 0.5)
        stats = new_data.scored.tree_stats(root.tree)
        return sizes, stats, score_in_database(target, root, new_data.scored)

    assert isinstance(new_data, MemoryEvaluationRows)
    score = None
    if new_data.y is not None:
        rows = new_data.labelled
        weight = new_data.total_weight
        labelled = LabelledRows(
            new_data.values,
            rows,
            y=new_data.y[rows],
            weight=None if weight is None else weight[rows],
        )
        score = score_in_memory(target, root, labelled)
    sizes, stats = _sums_in_memory(target, root.tree, new_data)
    return sizes, stats, score


def _sums_in_memory(
    target: Target, tree: Tree, new_data: MemoryEvaluationRows
) -> tuple[Array, Array]:
    """The nodes' sizes and statistics, which are summed in the leaves and merged upwards."""
    sizes = np.zeros((len(tree), ONE_CLASS.width))
    stats = np.zeros_like(tree.stats)
    is_labelled = np.zeros(new_data.size, bool)
    is_labelled[new_data.labelled] = True
    for visits in _visits_to_leaves(tree, new_data):
        row, leaf, share = visits.row, visits.node, visits.shares
        count = share if new_data.frequency is None else share * new_data.frequency[row]
        weight = count if new_data.weight is None else count * new_data.weight[row]
        sizes += ONE_CLASS.stats(np.zeros_like(leaf), count, weight, leaf, len(tree))
        scored = np.flatnonzero(is_labelled[row])
        if new_data.y is not None and len(scored):
            y = new_data.y[row[scored]]
            more = target.stats(y, count[scored], weight[scored], leaf[scored], len(tree))
            stats = target.merge(np.stack((stats, more), axis=1))
    return tree.merged_upwards(sizes, ONE_CLASS.merge), tree.merged_upwards(stats, target.merge)


def _visits_to_leaves(tree: Tree, new_data: MemoryEvaluationRows) -> Iterator[Visits]:
    """The rows at the leaves that they end in, in batches of a bounded size.

    A batch gathers many chunks of rows, since summing it takes time for every node of the tree.
    """
    step = chunk_size(tree)
    batch = []
    batch_size = 0
    for start in range(0, new_data.size, step):
        rows = np.arange(start, min(start + step, new_data.size))
        for visits in descend(tree, new_data.values, rows):
            progress.report("Evaluating", start / new_data.size)
            batch.append(visits._replace(row=visits.row + start))
            batch_size += len(visits.row)
            if batch_size >= _VISITS_AT_ONCE:
                yield Visits.joined(batch)
                batch = []
                batch_size = 0
    if batch:
        yield Visits.joined(batch)
