"""Cost-complexity pruning, with the alpha given or chosen by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dtcore.algorithm.algorithm import Stop
from dtcore.columns.sampling import by_value, folds
from dtcore.errors import Progress, held_at, part, silent
from dtcore.explain.blocks import Block, Prose, formula
from dtcore.explain.reasons import condition
from dtcore.induction.edit import grow_below, refit_all, skeleton
from dtcore.memory.dataset import MemoryDataset
from dtcore.prune.plan import Plan
from dtcore.prune.weakest_link import SAME, Losses, WeakestLinks, losses
from dtcore.tree.node import Node, Path
from dtcore.tree.target import DEVIATION, Classification
from dtcore.util import text
from dtcore.util.arrays import Array

FOLDS = 10
NOISE = 1e-14
"""What rounding leaves in a running sum of scores that should be 0."""
MOST_LINKS_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Validation:
    """Cross-validated figures at each step. Squared errors are in the root's units."""

    folds: int
    error: Array
    """The share of wrong classes, or the mean squared error."""
    score: Array
    """What the choice goes by: the Brier score, or the mean squared error."""
    standard_error: Array
    """Of the row-by-row difference between each step's score and the best one's."""

    @property
    def best(self) -> int:
        return _last_lowest(self.score)

    @property
    def limit(self) -> Array:
        """The highest score with which each step still counts as no worse than the best."""
        return np.asarray(self.score[self.best] + self.standard_error)


def _last_lowest(scores: Array) -> int:
    return int(np.flatnonzero(scores <= scores.min() * (1 + SAME) + NOISE)[-1])


def fold_count(rows: int) -> int:
    return min(FOLDS, max(rows // 2, 2))


def cross_validate(
    dataset: MemoryDataset, links: WeakestLinks, progress: Progress = silent
) -> Validation:
    """Grow a tree without each fold, prune it to stand for each step, and predict the fold."""
    root, count = links.outline.nodes[0], fold_count(len(dataset.train))
    unit = float(dataset.target.unit(root.stats))
    # A step's tree is the best from its alpha up to the next. Their geometric mean stands for it.
    typical = np.append(np.sqrt(links.alphas[:-1]) * np.sqrt(links.alphas[1:]), 1e300)
    if any(not node.children and node.stop in (None, Stop.PRUNED) for node in links.outline.nodes):
        # The tree was not grown out, so the folds' trees must not be either.
        dataset = replace(dataset, algorithm=replace(dataset.algorithm, max_leaves=root.leaves))
    rows, steps, weight = by_value(dataset.table, dataset.train), len(typical), dataset.row_weight
    fold = folds(dataset.y[rows], count, dataset.options.seed, not dataset.regression)
    lost: list[Losses] = []
    for index in range(count):
        report = part(progress, "Cross-validating", index, count)
        rest = dataset.trained_on(np.sort(rows[fold != index]), rows[:0])
        tree = grow_below(rest, refit_all(rest, skeleton(root)), (), report)
        scale = (unit / float(dataset.target.unit(tree.stats))) ** 2
        with np.errstate(over="ignore"):
            alphas = np.minimum(typical * scale, 1e300)
        own, test = WeakestLinks(rest.schema, tree, progress), np.sort(rows[fold == index])
        lost += losses(rest, own, alphas, test, unit, held_at(report, 1))

    def mean(figure: Callable[[Losses], Array]) -> Array:
        total = np.sum([one.total(figure(one), weight, steps) for one in lost], axis=0)
        return np.asarray(total / (len(rows) if weight is None else weight[rows].sum()))

    score, at_best = mean(lambda one: one.squared), np.zeros(dataset.table.rows)
    best = _last_lowest(score)
    for one in lost:
        there = (one.begin <= best) & (best < one.end)
        at_best[one.row[there]] = one.squared[there]
    variance = mean(lambda one: (one.squared - at_best[one.row]) ** 2) - (score - score[best]) ** 2
    standard_error = np.sqrt(np.maximum(variance, 0) / len(rows))
    return Validation(count, mean(lambda one: one.error), score, standard_error)


class CostComplexity(Plan):
    """Step 1 has alpha 0, and removes only splits that gain nothing."""

    method = "cost-complexity"

    def __init__(self, dataset: MemoryDataset, root: Node, progress: Progress = silent) -> None:
        self.schema = dataset.schema
        self.links = links = WeakestLinks(dataset.schema, root, progress)
        self.steps = len(links.alphas)
        unit = float(dataset.target.unit(root.stats))
        self.scale = unit * unit
        name = "squared error" if dataset.regression else "Brier score"
        self.score_name = "weighted " * self.schema.weighted + name
        self.validation, given = None, dataset.options.ccp_alpha
        if given is not None:
            self.chosen = int(
                np.searchsorted(links.alphas, given / unit / unit * (1 + SAME), "right")
            )
            self.verdict = f"Alpha {given:g} leaves {self._size(self.chosen)}."
        elif len(dataset.train) < 2:
            self.chosen, self.verdict = 1, "One row cannot be cross-validated."
        else:
            self.validation = checked = cross_validate(dataset, links, progress)
            self.chosen = (
                int(np.flatnonzero(checked.score <= checked.limit * (1 + SAME) + NOISE)[-1]) + 1
            )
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

    def alpha(self, step: int) -> float:
        return float(self.links.alphas[step - 1]) * self.scale if step > 1 else 0.0

    def cv_error(self, step: int) -> float | None:
        return float(self.validation.error[step - 1]) * self.scale if self.validation else None

    def cv_brier(self, step: int) -> float | None:
        return self.cv_score(step) if isinstance(self.schema.target, Classification) else None

    def cv_score(self, step: int) -> float | None:
        return float(self.validation.score[step - 1]) * self.scale if self.validation else None

    def tree(self, step: int) -> Node:
        return self.links.tree(self.links.alphas[step - 1]) if step else self.links.outline.nodes[0]

    def leaves(self, step: int) -> int:
        return int(self.links.leaves[step - 1]) if step else self.links.outline.nodes[0].leaves

    def title(self, step: int) -> str:
        return f"alpha {text.figure(self.alpha(step), 6)}"

    def _cut(self, step: int) -> list[int]:
        """The nodes that become leaves at a step."""
        first, stop = self.links.spans(self.links.alphas)
        now = (first == step - 1) & (stop > first) & ~self.links.outline.is_leaf
        return list(np.flatnonzero(now).tolist())

    def path(self, step: int) -> Path:
        return self.links.outline.path(min(self._cut(step), default=0))

    def working(self, step: int) -> list[Block]:
        links, outline, cut = self.links, self.links.outline, self._cut(step)
        first, stop = links.spans(links.alphas)
        was_leaf = (first <= step - 2) & (step - 2 < stop) if step > 1 else outline.is_leaf
        blocks: list[Block] = []
        for index in cut[:MOST_LINKS_SHOWN]:
            below = slice(index, index + outline.nodes[index].size)
            leaves = links.impurity[below][was_leaf[below]]
            own, theirs = (
                text.figure(r * self.scale, 6) for r in (links.impurity[index], leaves.sum())
            )
            name = condition(
                self.schema, outline.nodes[outline.parent[index]], outline.path(index), 3
            )
            sums = f"({own} − {theirs})/({len(leaves)} − 1)", text.figure(self.alpha(step), 6)
            blocks += [Prose(f"Cut {name}:"), formula("alpha", *sums)]
        if len(cut) > MOST_LINKS_SHOWN:
            blocks.append(Prose(f"{len(cut) - MOST_LINKS_SHOWN:,} more links tie with these."))
        blocks.append(
            Prose(
                f"Alpha is the weighted {self.schema.algorithm.impurity} of the node, less that "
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
            text.figure(value * self.scale, 4)
            for value in (own, best, own - best, checked.standard_error[step - 1])
        )
        blocks: list[Block] = [formula(f"cross-validated {self.score_name}", score)]
        if step - 1 != checked.best:
            blocks.append(formula("above the best", f"{score} − {lowest}", excess))
            blocks.append(formula("standard error of that difference", spread))
        if self.cv_brier(step) is not None:
            wrong = text.percent(checked.error[step - 1]) + " by weight" * self.schema.weighted
            blocks.append(formula("wrong classes", wrong))
        return blocks


def scores_by_size(
    dataset: MemoryDataset, root: Node, progress: Progress = silent
) -> dict[str, Array]:
    """`leaves` along the weakest-link path, and the accuracy or R² on `training` and `holdout`."""
    links = WeakestLinks(dataset.schema, root, progress)
    curves = {"leaves": links.leaves}
    for name, rows in dataset.parts.items():
        weight = None if dataset.row_weight is None else dataset.row_weight[rows]
        stats = dataset.target.stats(dataset.y[rows], None, weight, np.zeros_like(rows), 1)[0]
        unit = float(stats[DEVIATION] or 1) if dataset.regression else 1.0
        lost = losses(dataset, links, links.alphas, rows, unit, progress)
        errors = sum(one.total(one.error, dataset.row_weight, len(links.alphas)) for one in lost)
        curves[name] = 1 - errors / dataset.target.weight(stats)
    return curves
