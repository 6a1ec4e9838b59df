"""Pessimistic pruning against the recursion in Quinlan's book, which sends every row every time."""

import numpy as np
import pytest
from pytest import approx
from support import random_table, state

import dtcore
from dtcore.explain import pruning_step_title
from dtcore.fit.pessimistic import estimated_errors


class Book:
    """A tree is None for a leaf, or a split and its subtrees. Rows are a weight for each row."""

    def __init__(self, model, fractional):
        self.data, self.fractional, self.steps = state(model).data, fractional, []

    def classes(self, rows):
        return np.bincount(self.data.y, rows)

    def as_leaf(self, rows):
        return float(estimated_errors(rows.sum(), rows.sum() - self.classes(rows).max()))

    def divided(self, split, rows):
        branch = np.array([*map(split.branch_of, self.data.table.values[split.column])], float)
        known = np.array([rows * (branch == own) for own in range(split.branches)])
        weights = known.sum(axis=1)
        way = split.missing if split.placed else np.arange(len(weights)) == weights.argmax()
        if self.fractional and weights.any():
            way = weights / weights.sum()
        return known + np.outer(way, rows * np.isnan(branch))

    def leaves(self, tree, rows):
        if tree is None:
            return [rows]
        below = zip(tree[1], self.divided(tree[0], rows), strict=True)
        return [leaf for own in below for leaf in self.leaves(*own)]

    def estimate(self, tree, rows):
        return sum(map(self.as_leaf, self.leaves(tree, rows)))

    def pruned(self, tree, rows, path=()):
        if tree is None:
            return None
        split, parts = tree[0], self.divided(tree[0], rows)
        tree = split, [self.pruned(own, parts[b], (*path, b)) for b, own in enumerate(tree[1])]
        weights = parts.sum(axis=1)
        largest = tree[1][np.flatnonzero(weights >= weights.max() - 1e-6)[-1]]
        leaf, subtree, branch = (self.estimate(own, rows) for own in (None, tree, largest))
        outcome = "raise" if branch <= subtree + 0.1 else "keep"
        outcome = "cut" if leaf <= min(subtree, branch) + 0.1 else outcome
        self.steps.append((outcome, path, approx([leaf, subtree, branch])))
        if outcome == "raise":
            return self.pruned(largest, rows, path)
        return tree if outcome == "keep" else None


def nested(node):
    return node.split and (node.split, [*map(nested, node.children)])


@pytest.mark.parametrize(
    ("algorithm", "missing", "seed"),
    [
        ("cart", "learn", 10),
        ("c45", "learn", 0),
        ("c45", "fractional", 10),
        ("cart", "fractional", 10),
    ],
)
def test_every_step_is_the_books(algorithm, missing, seed):
    table = random_table(seed, 3, 0.05, rows=300)
    model = dtcore.grow(table, "y", algorithm=algorithm, missing=missing, prune="pessimistic")
    plan, book, rows = (
        state(model).pruning,
        Book(model, missing == "fractional"),
        np.ones(len(table)),
    )
    steps = [
        (pruning_step_title(plan, step).split()[0], plan.path(step), figures[2:].tolist())
        for step, figures in enumerate(plan.decisions.figures, 1)
    ]
    collapses = sum(outcome == "collapse" for outcome, _, _ in steps)
    tree = book.pruned(nested(plan.tree(collapses)), rows)
    assert steps[collapses:] == book.steps
    assert {outcome for outcome, _, _ in book.steps} == {"keep", "cut", "raise"}
    expected = np.array([*map(book.classes, book.leaves(tree, rows))])
    assert state(model).root.tree.stats[state(model).root.tree.is_leaf, 1:] == approx(expected)
    assert [plan.leaves(step) for step in range(plan.steps)] == [
        plan.tree(step).leaves for step in range(plan.steps)
    ]
