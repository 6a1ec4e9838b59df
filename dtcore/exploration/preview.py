"""What a leaf's candidate would give, before it is applied."""

from dataclasses import replace

import numpy as np

from dtcore.algorithm.algorithm import Missing
from dtcore.analysis.metrics import ClassScore, Score, score
from dtcore.induction import edit
from dtcore.model import Model
from dtcore.training.candidate import Candidate, with_shared_out
from dtcore.tree.node import Node
from dtcore.tree.target import DEVIATION, ROWS, WEIGHT, Target
from dtcore.tree.tree import Path
from dtcore.util.arrays import Array


def branch_stats(target: Target, candidate: Candidate) -> Array:
    """Each branch's statistics, with its part of the rows that are shared out."""
    if not candidate.shared_out[ROWS]:
        return candidate.branches
    return with_shared_out(target, candidate.split, candidate.branches, candidate.shared_out)


def with_candidate(model: Model, path: Path, candidate: Candidate) -> Node:
    """The tree with a leaf split, to be drawn. It reads no rows, so there is no holdout below."""
    leaf = model.root.at(path)
    children = tuple(
        Node(stats, None if stats[ROWS] else leaf.basis)
        for stats in branch_stats(model.schema.target, candidate)
    )
    split = Node(leaf.stats, leaf.basis, leaf.holdout_stats, candidate.split, children)
    return model.root.replaced(path, split)


def needs_rows(model: Model) -> bool:
    """Whether the leaves' statistics cannot tell the score: a shared-out row mixes leaves."""
    schema = model.schema
    is_fractional = schema.algorithm.missing is Missing.FRACTIONAL
    has_missing = not schema.has_missing.isdisjoint([*schema.features, *model.columns_used])
    return schema.imported is not None or (is_fractional and has_missing)


def score_from_rows(model: Model, path: Path, candidate: Candidate) -> Score:
    """The training score with a leaf split."""
    model = model.with_own_figures()
    root = edit.with_split(model.data, model.root, path, candidate.split, False)
    return score(model.data, root, "training")


def score_from_stats(model: Model, path: Path, candidate: Candidate, now: Score) -> Score:
    """The same, at once, unless the model `needs_rows`. Of a regression's it renews only R²."""
    target, leaf, branches = model.schema.target, model.root.at(path).stats, candidate.branches
    if isinstance(now, ClassScore):
        return now.with_leaves(np.vstack((-leaf, branches)), np.vstack((leaf, branches)))
    root = model.root.stats

    def unexplained(stats: Array) -> float:
        return float(target.loss(stats, stats, root[DEVIATION] or 1).sum() / root[WEIGHT])

    gained = unexplained(leaf) - unexplained(branches)
    return replace(now, figures={"r2": now.figures["r2"] + gained})
