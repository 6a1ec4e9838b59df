"""A tree at every size and at every depth, to watch it overfit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dtcore import progress, text
from dtcore.analysis.predictions import leaves_give_scores
from dtcore.analysis.scores import Score, dataset_scores, measure_of, scores_of_leaves
from dtcore.arrays import Array
from dtcore.errors import DtreeError
from dtcore.explain.blocks import Block, Prose
from dtcore.fit import edit
from dtcore.fit.cost_complexity import WeakestLinks, scores_by_size
from dtcore.fit.plan import Plan
from dtcore.session.by_hand import quick_scores
from dtcore.session.history import Change
from dtcore.session.opening import configure
from dtcore.session.operations import own_figures_note
from dtcore.state import ModelState
from dtcore.tree.node import Node
from dtcore.tree.tree import Path, Stop, Tree

# The scores of the trees that pruning passes through, in the measure that the header shows.


MOST_TREES = 60
"""For the AUC. It is no sum over the rows, so each tree has to be scored on its own."""


class SizeCurves(NamedTuple):
    """A measure against the size of the pruned tree."""

    leaves: Array
    scores: dict[str, Array]
    """In `training` and in any `holdout`. A cost is per row."""


def size_curves(model: ModelState, measure: str) -> SizeCurves:
    """`measure` is what `measure_of` gives for the whole tree."""
    if measure == "auc":
        return _auc_by_size(model)
    curves = scores_by_size(model.data.local_rows, model.root)
    leaves = curves.pop("leaves")
    return SizeCurves(leaves, curves)


def _auc_by_size(model: ModelState) -> SizeCurves:
    """A part with only one class has no AUC, and so no curve."""
    links = WeakestLinks(model.schema, model.root.tree, 1.0)
    steps = _spread_steps(links.leaves)
    from_leaves = leaves_give_scores(model.schema, model.root) and not model.data.table.is_sample
    curves: dict[str, list[float]] = {}
    for done, step in enumerate(steps.tolist()):
        progress.report("Scoring", done / len(steps))
        pruned = Node.of(links.pruned(step))
        if from_leaves:
            by_part = scores_of_leaves(model.schema, pruned)
        else:
            by_part = dataset_scores(model.data.local_rows, pruned)
        for part, score in by_part.items():
            if "auc" in score.figures:
                curves.setdefault(part, []).append(score.figures["auc"])
    return SizeCurves(links.leaves[steps], {part: np.array(auc) for part, auc in curves.items()})


def _spread_steps(leaves: Array) -> Array:
    """Every step of a short path. Of a long one, those with evenly spread logarithms of leaves."""
    if len(leaves) <= MOST_TREES:
        return np.arange(len(leaves))
    wanted = np.geomspace(leaves[-1], leaves[0], MOST_TREES)
    return np.unique(np.abs(leaves - wanted[:, None]).argmin(axis=1))


# A tree at every depth, to watch it overfit.


DEEPEST, HOLDOUT = 30, 0.3
DEEPEST_COUNTED = 8
"""In a database, where each level takes two scans."""
ROWS_FOR_HOLDOUT = 40
"""A smaller table is a textbook's, whose tree is to stay that of the book."""


class Depths(Plan):
    """The present tree, cut back or grown on to each depth. Step 1 is its root alone."""

    method = "by depth"

    def __init__(self, model: ModelState) -> None:
        options, self._note = model.data.options, own_figures_note(model)
        self.verdict = "← and → change the depth. Nothing changes until Enter."
        if not model.data.has_holdout and model.root.rows >= ROWS_FOR_HOLDOUT:
            model = configure(model, replace(options, holdout=HOLDOUT), None).model
            share = text.exact_percent(HOLDOUT)
            self.verdict += f" {share} of the rows are held out of these trees."
            self._note += f" {share} of the rows are now a holdout."
        self.start = max(model.depth, 1) + 1
        """The step of the tree as it is."""
        model = model.with_own_figures()
        self._present = model.root
        deepest = max(DEEPEST_COUNTED, model.depth) if model.data.table.is_remote else DEEPEST
        options = replace(model.data.options, max_depth=deepest, max_leaves=None)
        grown = edit.grow_on(model.data.with_settings(options), model.root)
        self.whole = model.with_root(grown)
        if not grown.children:
            raise DtreeError("No split can be made here, so there is only one depth.")
        self.steps = min(max(grown.height, model.depth + (grown.size > model.nodes)), deepest) + 1
        self.scores = self._scores()
        """By depth."""
        self.measure = measure_of(*(own["training"] for own in self.scores))
        self.uses_holdout = model.data.has_holdout
        sign = -1 if self.measure == "cost" else 1
        last = [[*own.values()][-1].figures.get(self.measure, 0) * sign for own in self.scores]
        self.chosen = last.index(max(last)) + 1

    def _scores(self) -> list[dict[str, Score]]:
        found = []
        for step in range(1, self.steps + 1):
            progress.report("Scoring", step / self.steps)
            found.append(quick_scores(self.model(step)))
        return found

    def _uncut(self, step: int) -> Tree:
        return (self._present if step <= self._present.height + 1 else self.whole.root).tree

    def tree(self, step: int) -> Node:
        tree = self._uncut(step)
        return Node.of(tree.cut(tree.depth == step - 1, Stop.DEPTH))

    def leaves(self, step: int) -> int:
        tree = self._uncut(step)
        return int(((tree.depth == step - 1) | (tree.is_leaf & (tree.depth < step))).sum())

    def title(self, step: int) -> str:
        return f"depth {step - 1}"

    def working(self, step: int) -> list[Block]:
        parts = self.scores[step - 1].items()
        return [Prose(f"{name.capitalize()} {own.headline(self.measure)}.") for name, own in parts]

    def path(self, step: int) -> Path:
        return ()

    def model(self, step: int) -> ModelState:
        return self.whole.with_root(self.tree(step))

    def taken(self, step: int) -> Change:
        """The depth becomes the limit, in place of any on the leaves, so growing keeps to it."""
        whole = self.whole
        options = replace(whole.data.options, max_depth=step - 1, max_leaves=None)
        dataset = whole.data.with_settings(options)
        schema = replace(dataset.schema, holdout_seen=self.uses_holdout)
        said = f"Now max depth {step - 1}, with {text.leaves(self.leaves(step))}.{self._note}"
        return Change(ModelState(schema, self.tree(step), dataset), "the change of depth", said)
