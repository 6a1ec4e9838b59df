"""A frozen tree on new rows: then and now at every node, the scores, and the stability index."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from dtcore import progress
from dtcore.analysis.nodes import NodeTable
from dtcore.analysis.predictions import DatabasePredictions, MemoryPredictions, shares_rows
from dtcore.analysis.scores import ClassScore, Score, score, tree_scores
from dtcore.arrays import Array, ratio, where
from dtcore.database.new_sample import DatabaseSampleRows
from dtcore.fit.memory import TableDataset
from dtcore.table.new_sample import ONE_CLASS, MemorySampleRows, NewSample, SampleRows
from dtcore.tree.node import Node, by_leaf
from dtcore.tree.predict import chunk_size, descend
from dtcore.tree.schema import Schema
from dtcore.tree.split import Branch
from dtcore.tree.target import ROWS, Target
from dtcore.tree.tree import Tree

NOW = "now"
EMPTY_LEAF_ROWS = 0.5
MODERATE_SHIFT, LARGE_SHIFT = 0.1, 0.25
VISITS_AT_ONCE = 1 << 19


@dataclass(frozen=True, eq=False)
class Period:
    """Each node's figures in one set of rows. A *rate* is a class's share, a mean, or NaN."""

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
    """In `training`, in any `holdout` and, if the new rows have a target, `now`."""
    then: Period
    holdout: Period | None
    now: Period
    predicted: Array
    scored_rows: Array
    """The new rows that have a target."""
    differs: Array
    """Whether the rates then and now differ beyond chance."""
    psi_parts: Array
    """Each leaf's term of the PSI, and 0 at the other nodes."""
    leaf: Array
    """Each leaf's number, and 0 at the other nodes."""
    names: dict[int, str]
    is_approximate: bool
    """Whether the earlier scores come from leaves among which rows were shared out."""
    _branches: dict[int, Branch] = field(default_factory=dict, init=False)

    def branch_to(self, node: int) -> Branch:
        """The last step on the way to a node. A wide split is made once for all of its branches."""
        tree = self.root.tree
        if node not in self._branches:
            split = tree.splits[parent := tree.parent.item(node)]
            assert split is not None
            children = enumerate(tree.children(parent))
            self._branches.update((child, Branch(split, at)) for at, child in children)
        return self._branches[node]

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
        """Its mean for two samples of one population, where it is χ²·(1/n + 1/m)."""
        leaves = int(np.count_nonzero(self.leaf * self.then.rows))
        return float(max(leaves - 1, 0) * (1 / self.then.rows[0] + 1 / self.now.rows[0]))

    @property
    def differing_leaves(self) -> Array:
        """Their nodes."""
        return where(self.differs & (self.leaf > 0))

    @property
    def accuracy_with_unknown(self) -> float:
        """The accuracy if the rows whose label is no class counted as wrong."""
        score = self.scores[NOW]
        assert isinstance(score, ClassScore)
        return float(
            score.confusion.trace() / (score.confusion.sum() + self.sample.rows.unknown_weight)
        )


def compare(
    schema: Schema, root: Node, dataset: TableDataset | None, source: str, sample: NewSample
) -> Comparison:
    target, tree, scores = schema.target, root.tree, tree_scores(schema, root, dataset)
    sizes, stats, score_now = _measured(target, root, sample.rows)
    if target.class_weights:  # as the tree's own have them
        stats[:, 1:] *= target.class_weights
    if score_now is not None:
        scores[NOW] = replace(score_now, rows=round(stats[0, ROWS]), weighted=sample.is_weighted)

    nodes = NodeTable.of_tree(schema, root, schema.positive)

    def period(stats: Array, rows: Array, weight: Array) -> Period:
        return Period(rows, ratio(weight, weight[0]), nodes.figures_in(stats, stats[0]).rate)

    def earlier(stats: Array) -> Period:
        # Shares go by weight only if those of the new rows can.
        weight = target.own_weight(stats) if sample.is_weighted else stats[:, ROWS]
        return period(stats, stats[:, ROWS], weight)

    then, now = earlier(tree.stats), period(stats, *sizes.T)
    holdout = None if tree.holdout_stats is None else earlier(tree.holdout_stats)
    differs = nodes.training.differs_from(nodes.figures_in(stats, stats[0]))
    leaf = tree.is_leaf.cumsum() * tree.is_leaf
    return Comparison(
        *(schema, root, source, sample, scores, then, holdout, now),
        predicted=nodes.predicted,
        scored_rows=stats[:, ROWS],
        differs=differs & is_comparable(schema, sample),
        psi_parts=_psi_terms(then, now) * tree.is_leaf,
        leaf=leaf,
        names=by_leaf(schema.segment_names, root),
        is_approximate=dataset is None and shares_rows(schema, root),
    )


def is_comparable(schema: Schema, sample: NewSample) -> bool:
    """Whether then and now are one statistic. A median, or a weighted rate, may have no match."""
    return schema.statistic == "mean" and schema.weighted == sample.is_weighted


def figures_of(score: Score) -> dict[str, float]:
    """A score's figures and its cost per row, by which tables of different sizes compare."""
    figures = dict(score.figures)
    if isinstance(score, ClassScore) and "cost" in figures:
        figures["cost_per_row"] = figures["cost"] / float(score.confusion.sum())
    return figures


def _psi_terms(then: Period, now: Period) -> Array:
    """(a − e)·ln(a/e). An empty leaf counts as half a row, but at most as its other share."""

    def share(own: Period, other: Period) -> Array:
        empty = np.minimum(EMPTY_LEAF_ROWS / own.rows[0], other.share)
        return np.where(own.share > 0, own.share, empty)

    actual, expected = share(now, then), share(then, now)
    return np.asarray((actual - expected) * np.log(np.where(actual, ratio(actual, expected), 1)))


def _measured(target: Target, root: Node, sample: SampleRows) -> tuple[Array, Array, Score | None]:
    """Each node's rows and weight, its statistics of the rows with a target, and their score."""
    tree, score_now = root.tree, None
    if isinstance(sample, DatabaseSampleRows):
        progress.report("Evaluating", 0)
        sizes = sample.everyone.tree_stats(tree)
        if (scored := sample.scored) is None:
            return sizes, np.zeros_like(tree.stats), None
        progress.report("Evaluating", 0.5)
        return (
            sizes,
            scored.tree_stats(tree),
            score(DatabasePredictions(target, root, scored)),
        )
    assert isinstance(sample, MemorySampleRows)
    if sample.y is not None:
        rows, weight = sample.labelled, sample.total_weight
        own = sample.values, rows, sample.y[rows], None if weight is None else weight[rows]
        score_now = score(MemoryPredictions(target, root, *own))
    return *_node_stats(target, tree, sample), score_now


def _node_stats(target: Target, tree: Tree, sample: MemorySampleRows) -> tuple[Array, Array]:
    sizes, stats = np.zeros((len(tree), 2)), np.zeros_like(tree.stats)
    is_labelled = np.zeros(sample.size, bool)
    is_labelled[sample.labelled] = True
    for row, node, share in _visits(tree, sample):
        share = share if sample.frequency is None else share * sample.frequency[row]
        weight = share if sample.weight is None else share * sample.weight[row]
        sizes += ONE_CLASS.stats(np.zeros_like(node), share, weight, node, len(tree))
        if sample.y is not None and len(at := where(is_labelled[row])):
            more = target.stats(sample.y[row[at]], share[at], weight[at], node[at], len(tree))
            stats = target.merge(np.stack((stats, more), axis=1))
    return tree.merged_upwards(sizes, ONE_CLASS.merge), tree.merged_upwards(stats, target.merge)


def _visits(tree: Tree, sample: MemorySampleRows) -> Iterator[tuple[Array, ...]]:
    """Rows, the leaves that they end in and their shares there, in batches of a bounded size."""
    size, held, count = chunk_size(tree), [], 0
    for start in range(0, sample.size, size):
        rows = np.arange(start, min(start + size, sample.size))
        for visits in descend(tree, sample.values, rows):
            progress.report("Evaluating", start / sample.size)
            held.append((visits.row + start, visits.node, visits.shares))
            if (count := count + len(visits.row)) >= VISITS_AT_ONCE:
                yield tuple(map(np.concatenate, zip(*held, strict=True)))
                held, count = [], 0
    if held:
        yield tuple(map(np.concatenate, zip(*held, strict=True)))
