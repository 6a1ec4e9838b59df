"""A tree at every size and at every depth, to watch it overfit.

`size_curves` scores the trees that cost-complexity pruning passes through. `Depths` lets the user
step through the depths, and take one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.analysis import (
    ClassScore,
    Score,
    dataset_scores,
    leaves_give_scores,
    measure_of,
    scores_of_leaves,
)
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain import Block, Prose
from dtcore.fit import PruningPlan, WeakestLinks, grow_on, scores_by_size
from dtcore.session.history import Change, imported_figures_note
from dtcore.session.operations import change_settings
from dtcore.state import ModelState
from dtcore.tree import Node, Path, Stop, Tree

_MOST_TREES = 60
"""The most trees in a curve of AUC. AUC is not a sum over rows, so each tree is scored afresh."""
_DEEPEST = 30
_DEEPEST_IN_DATABASE = 8
"""The limit is lower in a database, where each level takes two scans of the table."""
_HOLDOUT_SHARE = 0.3
_FEWEST_ROWS_FOR_HOLDOUT = 40
"""A smaller table gets no holdout. It may be a textbook's, and should give the book's tree."""


class SizeCurves(NamedTuple):
    """A measure against the size of the pruned tree."""

    leaves: Array
    scores: dict[str, Array]
    """The measure at each size, in `training` and in any `holdout`. A cost is per row."""


def size_curves(model: ModelState, measure: str) -> SizeCurves:
    """The curves of a measure, which must be the one that `measure_of` picks for the whole tree."""
    if measure == "auc":
        return _auc_by_size(model)
    curves = scores_by_size(model.data.local_rows, model.root)
    leaves = curves.pop("leaves")
    return SizeCurves(leaves, curves)


def _auc_by_size(model: ModelState) -> SizeCurves:
    """The curves of AUC. Training or holdout rows with only one class have no AUC, and no curve."""
    links = WeakestLinks(model.schema, model.root.tree, 1.0)
    steps = _spread_steps(links.leaves)
    from_leaves = leaves_give_scores(model.schema, model.root) and not model.data.table.is_sample
    curves: dict[str, list[float]] = {}
    for done, step in enumerate(steps.tolist()):
        progress.report("Scoring", done / len(steps))
        pruned = Node.of(links.pruned(step))
        if from_leaves:
            scores = scores_of_leaves(model.schema, pruned)
        else:
            scores = dataset_scores(model.data.local_rows, pruned)
        for part, score in scores.items():
            if "auc" in score.figures:
                curves.setdefault(part, []).append(score.figures["auc"])
    return SizeCurves(links.leaves[steps], {part: np.array(auc) for part, auc in curves.items()})


def _spread_steps(leaves: Array) -> Array:
    """The steps to score: all of a few, or else some with leaves evenly spread on a log scale."""
    if len(leaves) <= _MOST_TREES:
        return np.arange(len(leaves))
    wanted = np.geomspace(leaves[-1], leaves[0], _MOST_TREES)
    nearest_steps = np.abs(leaves - wanted[:, None]).argmin(axis=1)
    return np.unique(nearest_steps)


class Depths(PruningPlan):
    """The present tree, cut back or grown on to each depth.

    It is a `PruningPlan` so that the explorer can step through it like one. Step 1 is the root
    alone, and step n has depth n − 1. Overfitting shows only on rows that the tree has not seen, so
    a table with no holdout is given one.
    """

    method = "by depth"

    def __init__(self, model: ModelState) -> None:
        self.verdict = "← and → change the depth. Nothing changes until Enter."
        self._note = imported_figures_note(model)
        if not model.data.has_holdout and model.root.rows >= _FEWEST_ROWS_FOR_HOLDOUT:
            options = replace(model.data.options, holdout=_HOLDOUT_SHARE)
            model = change_settings(model, options, None).model
            share = text.exact_percent(_HOLDOUT_SHARE)
            self.verdict += f" {share} of the rows are held out of these trees."
            self._note += f" {share} of the rows are now a holdout."
        model = model.with_figures_from_data()
        self.uses_holdout = model.data.has_holdout

        self._present = model.root
        self.start = max(model.depth, 1) + 1
        """The step of the tree as it is."""
        whole, deepest = _grown_on(model)
        self.whole = whole
        """The tree grown on as far as any step needs it."""
        self.steps = deepest + 1

        self.scores = self._scores()
        """Each depth's scores, in `training` and in any `holdout`."""
        self.measure = measure_of(*(scores["training"] for scores in self.scores))
        self.curves = {part: self._curve(part) for part in self.scores[0]}
        """The measure at each depth, or NaN where the rows have none. A cost is per row."""
        self.chosen = self._best_step()

    def tree(self, step: int) -> Node:
        tree = self._tree_to_cut(step)
        return Node.of(tree.cut(tree.depth == step - 1, Stop.DEPTH))

    def model(self, step: int) -> ModelState:
        return self.whole.with_root(self.tree(step))

    def leaves(self, step: int) -> int:
        tree = self._tree_to_cut(step)
        depth = step - 1
        is_leaf = (tree.depth == depth) | (tree.is_leaf & (tree.depth < depth))
        return int(is_leaf.sum())

    def title(self, step: int) -> str:
        return f"depth {step - 1}"

    def working(self, step: int) -> list[Block]:
        return [
            Prose(f"{part.capitalize()} {score.headline(self.measure)}.")
            for part, score in self.scores[step - 1].items()
        ]

    def path(self, step: int) -> Path:
        return ()

    def taken(self, step: int) -> Change:
        """The `Change` that makes a step's tree the model.

        The step's depth becomes `max_depth`, and `max_leaves` is cleared, so that later growing
        keeps to that depth.
        """
        depth = step - 1
        options = replace(self.whole.data.options, max_depth=depth, max_leaves=None)
        dataset = self.whole.data.with_settings(options)
        schema = replace(dataset.schema, holdout_seen=self.uses_holdout)
        message = f"Now max depth {depth}, with {text.leaves(self.leaves(step))}.{self._note}"
        return Change(ModelState(schema, self.tree(step), dataset), "the change of depth", message)

    def _tree_to_cut(self, step: int) -> Tree:
        """The tree that a step cuts back: the present one, as long as that is deep enough."""
        root = self._present if step - 1 <= self._present.height else self.whole.root
        return root.tree

    def _scores(self) -> list[dict[str, Score]]:
        scores = []
        for step in range(1, self.steps + 1):
            progress.report("Scoring", step / self.steps)
            scores.append(self.model(step).quick_scores())
        return scores

    def _curve(self, part: str) -> Array:
        figures = np.array([step[part].figures.get(self.measure, np.nan) for step in self.scores])
        first = self.scores[0][part]
        if self.measure == "cost" and isinstance(first, ClassScore):
            return np.asarray(figures / first.confusion.sum())
        return figures

    def _best_step(self) -> int:
        """The first step with the best score in the holdout, or in training if there is none."""
        part = "holdout" if self.uses_holdout else "training"
        figures = [scores[part].figures.get(self.measure, 0) for scores in self.scores]
        best = min(figures) if self.measure == "cost" else max(figures)
        return figures.index(best) + 1


def _grown_on(model: ModelState) -> tuple[ModelState, int]:
    """The tree grown past its limits of size, and the greatest depth that is worth a step."""
    limit = max(_DEEPEST_IN_DATABASE, model.depth) if model.data.table.is_remote else _DEEPEST
    options = replace(model.data.options, max_depth=limit, max_leaves=None)
    grown = grow_on(model.data.with_settings(options), model.root)
    if not grown.children:
        raise DtreeError("No split can be made here, so there is only one depth.")
    deepest = grown.height
    if grown.size > model.nodes:  # the new nodes need a step, even if they add no depth
        deepest = max(deepest, model.depth + 1)
    return model.with_root(grown), min(deepest, limit)
