"""Splits scored by brute force, written from the definitions and sharing no code with dtcore."""

import math
from collections import Counter
from itertools import combinations

import pandas as pd


def impurity(rows, kind):
    """`rows` are (target, weight) pairs."""
    total = sum(weight for _, weight in rows)
    if kind == "variance":
        mean = sum(y * weight for y, weight in rows) / total
        return sum(weight * (y - mean) ** 2 for y, weight in rows) / total
    classes = Counter()
    for y, weight in rows:
        classes[y] += weight / total
    if kind == "error":
        return 1 - max(classes.values())
    if kind == "gini":
        return 1 - sum(p * p for p in classes.values())
    return -sum(p * math.log2(p) for p in classes.values())


def drop(branches, unknown, kind):
    known = [row for branch in branches for row in branch]
    weight, lost = (sum(w for _, w in rows) for rows in (known, unknown))
    after = sum(sum(w for _, w in b) / weight * impurity(b, kind) for b in branches)
    return weight / (weight + lost) * (impurity(known, kind) - after)


def partitions(values, multiway):
    """Every way that a split may divide these different values."""
    values = sorted(values)
    if not isinstance(next(iter(values), 0), str):
        return [[values[:at], values[at:]] for at in range(1, len(values))]
    if multiway:
        return [[[value] for value in values]] if len(values) > 1 else []
    lefts = (left for size in range(1, len(values)) for left in combinations(values, size))
    return [[left, [v for v in values if v not in left]] for left in lefts if values[0] in left]


def drops(x, y, weights, kind, missing="learn", multiway=False, min_leaf=1, least_weight=0):
    """The drop of every allowed split of one column."""
    x = list(x)
    known = [(value, weight) for value, weight in zip(x, weights, strict=True) if pd.notna(value)]
    text = isinstance(known[0][0], str)
    if missing == "fill":
        counts = Counter()
        for value, weight in known:
            counts[value] += weight
        mean = None if text else sum(v * w for v, w in known) / counts.total()
        fill = max(sorted(counts), key=counts.get) if text else mean
        x = [value if pd.notna(value) else fill for value in x]
    rows = list(zip(x, y, weights, strict=True))
    gaps = [row[1:] for row in rows if pd.isna(row[0])]
    values = {row[0] for row in rows if pd.notna(row[0])}
    splits = [
        [[row[1:] for row in rows if row[0] in group] for group in groups]
        for groups in partitions(values, multiway)
    ]
    if gaps and missing == "learn":
        alone = [[row[1:] for row in rows if pd.notna(row[0])], gaps]
        if text and multiway:
            splits = [[*split, gaps] for split in splits] or [alone]
        else:
            placed = ([[a + gaps, b], [a, b + gaps]] for a, b in splits)
            splits = [*(split for both in placed for split in both), alone]
        gaps = []
    splits = [s for s in splits if min(sum(w for _, w in b) for b in s) >= least_weight - 1e-9]
    return [drop(split, gaps, kind) for split in splits if min(map(len, split)) >= min_leaf]
