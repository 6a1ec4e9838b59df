"""Cost-complexity pruning, with the alpha given or chosen by cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dtcore import progress, text
from dtcore.arrays import Array, in_threads, owners, run_starts, where
from dtcore.explain.blocks import Block, Prose, formula
from dtcore.explain.labels import condition, rate_label
from dtcore.fit.edit import grow_below, refit_all, skeleton
from dtcore.fit.growing import grow
from dtcore.fit.memory import MemoryDataset, TableDataset
from dtcore.fit.plan import Plan, rows_to_prune
from dtcore.lazy import lazy
from dtcore.table.sampling import by_value, folds
from dtcore.text import difference
from dtcore.tree.algorithms import Missing
from dtcore.tree.node import Node
from dtcore.tree.predict import chunk_size, descend
from dtcore.tree.route import NodeRows
from dtcore.tree.schema import Schema
from dtcore.tree.target import DEVIATION, MEAN, Classification
from dtcore.tree.tree import Path, Stop, Tree


def weighted_impurity(schema: Schema, tree: Tree, unit: float) -> Array:
    """Each node's share of its tree's weight × its impurity, in units of `unit`²."""
    weight = schema.target.weight(tree.stats)
    return np.asarray(
        weight / weight[tree.root] * schema.algorithm.criterion.impurity(tree.stats, unit)
    )


# The nested trees that cost-complexity pruning passes through.


SAME = 1e-9
"""Alphas that differ by less than this share of themselves are tied."""


class WeakestLinks:
    """Each node's alpha, from which it is a leaf, is found once. Pruning is then a filter.

    Alphas and impurities are in units of `unit`².
    """

    def __init__(self, schema: Schema, tree: Tree, unit: float):
        self.tree, self.unit = tree, unit
        self.impurity = weighted_impurity(schema, tree, unit)
        self.alpha = _own_alphas(tree, self.impurity)
        for level in tree.levels[1:]:  # a node goes when its parent does, if not before
            self.alpha[level] = np.minimum(self.alpha[level], self.alpha[tree.parent[level]])

    @lazy
    def alphas(self) -> Array:
        """Of each step, from 0. Of tied alphas the least stands for all."""
        different = np.unique(np.append(self.alpha[np.isfinite(self.alpha)], 0))
        return np.asarray(different[np.diff(different, prepend=-1) > SAME * different])

    @lazy
    def steps(self) -> tuple[Array, Array]:
        """For each node, the range of `alphas` at which it is a leaf."""
        first = self.alphas.searchsorted(self.alpha, "right") - np.isfinite(self.alpha)
        return self._until_parent(first, len(self.alphas))

    @lazy
    def leaves(self) -> Array:
        """At each step."""
        ones = np.ones(len(self.tree))
        return sums_over_spans(*self.steps, ones, len(self.alphas)).round().astype(int)

    def spans(self, alphas: Array) -> tuple[Array, Array]:
        """For each node, the range of any ascending alphas at which it is a leaf."""
        return self._until_parent(np.searchsorted(alphas * (1 + SAME), self.alpha), len(alphas))

    def pruned(self, step: int) -> Tree:
        """The tree at one of `alphas`."""
        return self.tree.cut(self.steps[0] <= step, Stop.PRUNED)

    def _until_parent(self, first: Array, count: int) -> tuple[Array, Array]:
        stop = first[self.tree.parent]
        stop[self.tree.roots] = count
        return first, stop


def _own_alphas(tree: Tree, impurity: Array) -> Array:
    """The alpha at which each node's subtree, as pruned by then, is no longer worth its leaves.

    A *link* is a split together with those below it that go when it does. Its alpha is the impurity
    that they remove over the leaves that they add. Going up a level at a time, a node takes in the
    links below it that would outlast it. That raises its alpha, so some of them no longer would,
    and are given back, until none is.
    """
    removed = impurity - tree.sum_of_children(impurity)
    removed[removed <= 1e-12 * impurity] = 0
    added, alpha = tree.splits.branches - 1.0, np.zeros(len(tree))
    alpha[tree.has_hand_made] = np.inf
    prunable, place = ~(tree.is_leaf | tree.has_hand_made), np.zeros(len(tree), np.intp)
    links = top = np.zeros(0, np.intp)  # each link's node, and its ancestor on the level above
    for level in reversed(tree.levels):
        progress.checkpoint()
        level = level[prunable[level]]
        own = removed[level], added[level]
        alpha[level], place[level] = own[0] / own[1], np.arange(len(level))
        taken, count = where(alpha[links] > alpha[top]), -1
        while count != len(taken):
            count, taker = len(taken), place[top[taken]]
            for figure, alone in zip((removed, added), own, strict=True):
                figure[level] = alone + np.bincount(taker, figure[links[taken]], len(level))
            alpha[level] = removed[level] / added[level]
            taken = taken[alpha[links[taken]] > alpha[top[taken]]]
        stays = np.ones(len(links), bool)
        stays[taken] = False
        links, top = np.append(links[stays], level), tree.parent[np.append(top[stays], level)]
        if len(kept := where(prunable[top])) < len(top):
            links, top = links[kept], top[kept]
    return alpha


def sums_over_spans(first: Array, stop: Array, values: Array, steps: int) -> Array:
    """At each step, the sum of the values whose span holds it."""
    values = values * (first < stop)
    ends = [np.bincount(end, values, steps + 1) for end in (first, stop)]
    return np.maximum(np.cumsum(ends[0] - ends[1])[:-1], 0)


# The errors that each of the nested pruned trees makes on some rows.


@dataclass(frozen=True, eq=False)
class Losses:
    """Each element is one row over a span of steps, in which its prediction stays the same."""

    row: Array
    begin: Array
    end: Array
    error: Array
    """1 for a wrong class, or the squared error."""
    squared: Array
    """The Brier score, Σ (p − 1 or 0)² over the classes, or the squared error."""
    cost: Array | None
    """Of the prediction, where costs are given."""

    @property
    def score(self) -> Array:
        """What cross-validation goes by."""
        return self.squared if self.cost is None else self.cost

    def total(self, figure: Array, weight: Array | None, steps: int) -> Array:
        """At each step, the sum of a figure over the rows."""
        weighted = figure * (1.0 if weight is None else weight[self.row])
        return sums_over_spans(self.begin, self.end, weighted, steps)


def losses(
    dataset: MemoryDataset,
    tree: Tree,
    spans: tuple[Array, Array],
    rows: Array,
    roots: Array,
    unit: float,
) -> Iterator[Losses]:
    """What predicting with each pruned tree would lose, from one pass down the whole tree.

    `spans` has the steps at which each node is a leaf, and `roots` each row's tree. Squared errors
    are in units of `unit`².
    """
    target, (first, stop) = dataset.target, spans
    centre = 0.0 if isinstance(target, Classification) else tree.stats[0, MEAN]
    value = (target.value(tree.bases) - centre) / unit
    width, ever_a_leaf = value.shape[1], first < stop
    if target.class_weights or target.worth is not None:
        value = np.hstack((value, target.rates(tree.bases)))
    size = max(chunk_size(tree) // (value.shape[1] if tree.splits.shares_out else 1), 1)
    for chunk in (slice(start, start + size) for start in range(0, len(rows), size)):
        visits = []
        for level in descend(
            tree, dataset.table.values, rows[chunk], roots[chunk], every_node=True
        ):
            progress.report("Scoring", chunk.start / len(rows))
            level = level.take(where(ever_a_leaf.take(level.node)))
            visits.append((rows[chunk].take(level.row), level.node, level.shares))
        row, node, share = map(np.concatenate, zip(*visits, strict=True))
        begin, end, predicted, at = first.take(node), stop.take(node), value, node
        if (share < 1).any():
            shared = value[node] * share[:, None]
            row, begin, end, predicted = _mixtures(row, begin, end, shared, int(stop[0]))
            at = np.arange(len(row))
        y, cost = dataset.y.take(row), None
        if isinstance(target, Classification):
            decided, rates = target.decide(predicted[:, :width]).take(at), predicted[:, -width:]
            error = decided != y
            cost = None if target.costs is None else np.array(target.costs)[y, decided]
            squared = np.einsum("nc,nc->n", rates, rates).take(at) - 2 * rates[at, y] + 1
        else:
            error = squared = (predicted[:, 0].take(at) - (y - centre) / unit) ** 2
        row, begin, end = (part.astype(np.int32) for part in (row, begin, end))
        yield Losses(row, begin, end, error, squared, cost)


def _mixtures(
    row: Array, begin: Array, end: Array, value: Array, steps: int
) -> tuple[Array, Array, Array, Array]:
    """A shared-out row is in several leaves at once. Cut its spans wherever one of them changes."""
    when = np.concatenate((begin, end)) + np.tile(row, 2) * (steps + 1)
    order = np.argsort(when, kind="stable")
    starts = run_starts(when[order])
    mixed = np.add.reduceat(np.concatenate((value, -value))[order], starts).cumsum(axis=0)
    row, step = np.divmod(when[order][starts], steps + 1)
    inside = np.flatnonzero(step < steps)
    return row[inside], step[inside], step[inside + 1], mixed[inside]


def scores_by_size(dataset: MemoryDataset, root: Node) -> dict[str, Array]:
    """`leaves` along the weakest-link path, and the scores on `training` and `holdout`.

    A score is the cost per row where costs are given, and otherwise the accuracy or R².
    """
    links = WeakestLinks(dataset.schema, root.tree, float(dataset.target.unit(root.stats)))
    curves = {"leaves": links.leaves}
    for name, rows in dataset.parts.items():
        weight = dataset.weights_of(rows)
        at_root = np.zeros_like(rows)
        stats = dataset.target.stats(dataset.y[rows], None, weight, at_root, 1)[0]
        unit = float(stats[DEVIATION] or 1) if dataset.regression else 1.0
        lost = losses(dataset, links.tree, links.steps, rows, at_root, unit)
        total = np.zeros(len(links.alphas))
        for one in lost:
            loss = one.error if one.cost is None else one.cost
            total += one.total(loss, dataset.row_weight, len(total))
        per_row = total / dataset.target.weight(stats)
        curves[name] = per_row if dataset.options.cost else 1 - per_row
    return curves


# Cross-validating the steps of cost-complexity pruning.


FOLDS = 10
NOISE = 1e-14
"""What rounding leaves in a running sum of scores that should be 0."""
# Folds are grown as the roots of one batch, up to about this many rows × features.
BATCH_ELEMENTS = 1 << 21


@dataclass(frozen=True, eq=False)
class Validation:
    """Cross-validated figures at each step. Squared errors are in the root's units."""

    folds: int
    error: Array
    """The share of wrong classes, or the mean squared error."""
    squared: Array
    """The Brier score, or the mean squared error."""
    score: Array
    """What the choice goes by: that or, where costs are given, the cost of a row."""
    standard_error: Array
    """Of the row-by-row difference between each step's score and the best one's."""

    @property
    def best(self) -> int:
        """The step with the lowest score and, of equals, the smallest tree."""
        return _last_within(self.score, self.score.min())

    @property
    def limit(self) -> Array:
        """The highest score with which each step still counts as no worse than the best."""
        return np.asarray(self.score[self.best] + self.standard_error)

    @property
    def within_one_se(self) -> int:
        """The smallest tree that is within one standard error of the best."""
        return _last_within(self.score, self.limit)


def _last_within(scores: Array, limit: Array) -> int:
    return int(np.flatnonzero(scores <= limit * (1 + SAME) + NOISE)[-1])


def fold_count(rows: int) -> int:
    return min(FOLDS, max(rows // 2, 2))


def cross_validate(dataset: MemoryDataset, links: WeakestLinks) -> Validation:
    """Grow a tree without each fold, prune it to stand for each step, and predict the fold."""
    # A step's tree is the best from its alpha up to the next. Their geometric mean stands for it.
    typical = np.append(np.sqrt(links.alphas[:-1]) * np.sqrt(links.alphas[1:]), 1e300)
    count, steps, weight = fold_count(len(dataset.train)), len(typical), dataset.row_weight
    lost = _fold_losses(dataset, links, typical, count)

    def mean(figure: Callable[[Losses], Array]) -> Array:
        total = np.sum([one.total(figure(one), weight, steps) for one in lost], axis=0)
        return np.asarray(
            total / (len(dataset.train) if weight is None else weight[dataset.train].sum())
        )

    score, at_best = mean(lambda one: one.score), np.zeros(dataset.table.rows)
    best = _last_within(score, score.min())
    for one in lost:
        there = (one.begin <= best) & (best < one.end)
        at_best[one.row[there]] = one.score[there]
    variance = mean(lambda one: (one.score - at_best[one.row]) ** 2) - (score - score[best]) ** 2
    standard_error = np.sqrt(np.maximum(variance, 0) / len(dataset.train))
    error = score if dataset.regression else mean(lambda one: one.error)
    squared = mean(lambda one: one.squared) if dataset.options.cost else score
    return Validation(count, error, squared, score, standard_error)


def _fold_losses(
    dataset: MemoryDataset, links: WeakestLinks, alphas: Array, count: int
) -> list[Losses]:
    root, train = Node.of(links.tree), dataset.train
    if not links.tree.is_grown_out:  # so the folds' trees must not be either
        dataset = dataset.with_max_leaves(root.leaves)
    rows, fold = by_value(dataset.table, train), np.zeros(dataset.table.rows, np.int8)
    fold[rows] = folds(dataset.y[rows], count, dataset.options.seed, not dataset.regression)
    fold, elements = fold[train], len(train) * len(dataset.features)
    together = _grow_alike(dataset) and not root.has_hand_made
    batches = min(2 * (count * elements // BATCH_ELEMENTS // 2 + 1), count) if together else count
    groups, done = np.array_split(np.arange(count), batches), np.zeros(batches)

    def work(index: int) -> list[Losses]:
        def overall(share: float) -> float:
            done[index] = max(done[index], share)
            return float(done.mean())

        with progress.step("Cross-validating", overall):
            return group_losses(index)

    def group_losses(index: int) -> list[Losses]:
        rests = [train[fold != own] for own in groups[index]]
        if together:
            grower, entries = dataset, NodeRows.joined([*map(NodeRows.at_one_node, rests)])
            trees = grow(lambda: dataset.batch_of(entries), np.zeros(len(rests), int))
        else:
            grower = dataset.trained_on(rests[0], train[:0])
            trees = _grown_again(grower, root)
        tests = NodeRows.joined([NodeRows.at_one_node(train[fold == own]) for own in groups[index]])
        spans = WeakestLinks(grower.schema, trees, links.unit).spans(alphas)
        roots = trees.roots[owners(tests.sizes)]
        return list(losses(grower, trees, spans, tests.rows, roots, links.unit))

    # A large table's columns share the threads. Its folds would need their memory side by side.
    side_by_side = count * elements if 2 * elements <= BATCH_ELEMENTS else 0
    return [one for own in in_threads(work, range(batches), side_by_side) for one in own]


def _grow_alike(dataset: MemoryDataset) -> bool:
    """Whether no rule of growing depends on which rows train, so that folds can share a batch."""
    algorithm, limits = dataset.algorithm, dataset.algorithm.limits
    by_rows = (
        algorithm.multiway
        or algorithm.thresholds.charges_thresholds
        or dataset.options.class_weight
    )
    limited = limits.max_leaves or limits.min_weight_fraction
    return algorithm.missing is Missing.LEARN and not by_rows and not limited


def _grown_again(dataset: MemoryDataset, root: Node) -> Tree:
    return grow_below(dataset, refit_all(dataset, skeleton(root)), ()).tree


MOST_LINKS_SHOWN = 12


def score_name(schema: Schema) -> str:
    """Of the score by which cross-validation chooses."""
    name = "Brier score" if isinstance(schema.target, Classification) else "squared error"
    name = "cost per row" if schema.options.cost else name
    return f"weighted {name}" if schema.weighted else name


class CostComplexity(Plan):
    """Step 1 has alpha 0, and removes only splits that gain nothing."""

    method = "cost-complexity"

    def __init__(self, dataset: TableDataset, root: Node) -> None:
        self.schema, self.root = dataset.schema, root
        unit = float(dataset.target.unit(root.stats))
        self.links = links = WeakestLinks(dataset.schema, root.tree, unit)
        self.steps, self.scale = len(links.alphas), unit * unit
        self.score_name = score_name(self.schema)
        self.validation, given = None, dataset.options.ccp_alpha
        if given is not None:
            self.chosen = int(links.alphas.searchsorted(given / unit / unit * (1 + SAME), "right"))
            self.verdict = f"Alpha {given:g} leaves {self._size(self.chosen)}."
        elif root.rows < 2:
            self.chosen, self.verdict = 1, "One row cannot be cross-validated."
        else:
            self.validation = checked = cross_validate(rows_to_prune(dataset), links)
            takes_lowest = dataset.options.prune_rule == "lowest"
            self.chosen = (checked.best if takes_lowest else checked.within_one_se) + 1
            why = f"it has the best {self.score_name}"
            if self.chosen != checked.best + 1:
                why = (
                    f"the smallest tree within one standard error of the best {self.score_name}, "
                    f"at {self._size(checked.best + 1)}"
                )
            self.verdict = (
                f"{checked.folds}-fold cross-validation picks {self._size(self.chosen)}, at alpha "
                f"{text.figure(self.alpha(self.chosen), 6)}: {why}."
            )

    def _size(self, step: int) -> str:
        return text.leaves(self.leaves(step))

    def _unscaled(self, figure: float) -> float:
        """In the target's own units. Their square may overflow, and 0 must stay 0."""
        return float(figure) * self.links.unit * self.links.unit

    def alpha(self, step: int) -> float:
        return self._unscaled(self.links.alphas[step - 1]) if step > 1 else 0.0

    def cv_error(self, step: int) -> float | None:
        return self._unscaled(self.validation.error[step - 1]) if self.validation else None

    def cv_brier(self, step: int) -> float | None:
        if self.validation is None or not isinstance(self.schema.target, Classification):
            return None
        return float(self.validation.squared[step - 1])

    def cv_cost(self, step: int) -> float | None:
        return self.cv_score(step) if self.schema.options.cost else None

    def cv_score(self, step: int) -> float | None:
        return self._unscaled(self.validation.score[step - 1]) if self.validation else None

    def tree(self, step: int) -> Node:
        return Node.of(self.links.pruned(step - 1)) if step else self.root

    def leaves(self, step: int) -> int:
        return int(self.links.leaves[step - 1]) if step else self.root.leaves

    def title(self, step: int) -> str:
        return f"alpha {text.figure(self.alpha(step), 6)}"

    def _cut(self, step: int) -> list[int]:
        """The nodes that become leaves at a step."""
        first, stop = self.links.steps
        now = (first == step - 1) & (stop > first) & ~self.links.tree.is_leaf
        return list(np.flatnonzero(now).tolist())

    def path(self, step: int) -> Path:
        return self.links.tree.path(min(self._cut(step), default=0))

    def working(self, step: int) -> list[Block]:
        links, tree, cut = self.links, self.links.tree, self._cut(step)
        first, stop = links.steps
        was_leaf = (first <= step - 2) & (step - 2 < stop) if step > 1 else tree.is_leaf
        blocks: list[Block] = []
        for index in cut[:MOST_LINKS_SHOWN]:
            below = slice(index, index + tree.size[index])
            leaves = links.impurity[below][was_leaf[below]]
            own, theirs = (
                text.figure(self._unscaled(r), 6) for r in (links.impurity[index], leaves.sum())
            )
            name = condition(self.schema, Node.of(tree, tree.parent[index]), tree.path(index), 3)
            sums = f"({own} − {theirs})/({len(leaves)} − 1)", text.figure(self.alpha(step), 6)
            blocks += [Prose(f"Cut {name}:"), replace(formula("alpha", *sums), is_key=True)]
        if len(cut) > MOST_LINKS_SHOWN:
            blocks.append(Prose(f"{len(cut) - MOST_LINKS_SHOWN:,} more links tie with these."))
        impurity = self.schema.algorithm.criterion.impurity_name
        blocks.append(
            Prose(
                f"Alpha is the weighted {impurity} of the node, less that "
                "of its leaves, for each leaf that it adds. The lowest goes first."
                if cut
                else "Every split gains something, so nothing goes at alpha 0."
            )
        )
        return blocks + self._validation_working(step)

    def _validation_working(self, step: int) -> list[Block]:
        if (checked := self.validation) is None:
            return []
        own, best = checked.score[step - 1], checked.score[checked.best]
        score, lowest, excess, spread = (
            text.figure(self._unscaled(value), 4)
            for value in (own, best, own - best, checked.standard_error[step - 1])
        )
        name = self.score_name
        blocks: list[Block] = [formula(f"cross-validated {name}", score, label=f"CV {name}")]
        if step - 1 != checked.best:
            blocks += [
                formula(
                    "above the best", difference(score, lowest), excess, label="Above the best"
                ),
                formula("standard error of that difference", spread, label="Its std. error"),
            ]
        if step - 1 == checked.within_one_se:
            blocks.append(Prose("This is the smallest tree within one standard error of the best."))
        if self.cv_brier(step) is not None:
            wrong = rate_label(self.schema, checked.error[step - 1])
            blocks.append(formula("wrong classes", wrong, label="Wrong classes"))
        return blocks
