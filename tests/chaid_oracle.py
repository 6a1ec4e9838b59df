"""CHAID one pair at a time, with scipy.stats' own tests. It shares no code with dtcore."""

from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd
from scipy import stats

GAP = "(missing)"


def binned(x):
    """Each number as the largest of its bin."""
    return x.groupby(np.floor(x.rank() * 10 / (x.count() + 1))).transform("max")


def p_of(samples):
    if isinstance(samples[0][0], str):
        classes = sorted({y for sample in samples for y in sample})
        table = [[sample.count(y) for y in classes] for sample in samples]
        return stats.chi2_contingency(table, correction=False).pvalue
    if sum(map(len, samples)) == len(samples) or np.ptp(np.concatenate(samples)) == 0:
        return 1.0
    if np.ptp([np.mean(sample) for sample in samples]) < 1e-12:  # SciPy may round F below 0
        return 1.0
    return stats.f_oneway(*samples).pvalue


def ways(categories, groups, ordered, floating):
    """The partitions of the categories that merging could reach, counted one by one."""
    if not ordered:  # each is a list of groups, in which the next category joins one or starts one
        counts = [1] + [0] * groups
        for _ in range(categories):
            counts = [0] + [counts[k] * k + counts[k - 1] for k in range(1, groups + 1)]
        return counts[groups]
    known = categories - floating
    runs = [sum(cuts) + 1 for cuts in product((0, 1), repeat=known - 1)]
    if not floating:
        return runs.count(groups)
    return runs.count(groups - 1) + groups * runs.count(groups)


def merged(x, y, ordered, least=1, alpha=0.05):
    """The groups of values and their adjusted p, or None if there is no split.

    In an ordered column the known values merge first, and then the missing ones are placed.
    """
    values = [*sorted(x.dropna().unique()), *[GAP] * bool(x.isna().any())]
    rows = {v: y[x.isna() if v is GAP else x == v].tolist() for v in values}
    floats = ordered and GAP in values
    groups = [[value] for value in values if not (floats and value is GAP)]

    def sample(group):
        return [target for value in group for target in rows[value]]

    def merge_best(having=None, above=-1.0):
        pairs = [*combinations(range(len(groups)), 2)]
        if ordered:
            pairs = [*pairwise(range(len(groups)))]
        pairs = [pair for pair in pairs if having is None or having in pair]
        ps = [p_of([sample(groups[a]), sample(groups[b])]) for a, b in pairs]
        if max(ps) > above:
            a, b = next(
                pair for pair, p in zip(pairs, ps, strict=True) if p >= max(ps) * 0.999999999
            )
            groups[a] += groups.pop(b)
        return max(ps) > above

    while len(groups) > 2 and merge_best(above=alpha):
        pass
    while len(groups) > 1 and min(sizes := [len(sample(group)) for group in groups]) < least:
        merge_best(having=sizes.index(min(sizes)))
    if floats and groups:
        likest = max(groups, key=lambda group: round(np.log(p_of([sample(group), rows[GAP]])), 9))
        apart = [*groups, [GAP]]
        joined = [[*group, GAP] if group is likest else group for group in groups]
        is_better = len(groups) > 1 and p_of([*map(sample, joined)]) < p_of([*map(sample, apart)])
        groups = joined if is_better or len(rows[GAP]) < least else apart
    if len(groups) < 2 or min(len(sample(group)) for group in groups) < least:
        return None
    multiplier = ways(len(values), len(groups), ordered, GAP in values)
    return groups, p_of([*map(sample, groups)]) * multiplier


def best_splits(frame, features, least, rows=None, alpha=0.05):
    """By column: each branch's rows, and the adjusted p. Bins come from the whole frame."""
    found = {}
    for name in features:
        is_number = pd.api.types.is_numeric_dtype(frame[name])
        x, y = binned(frame[name]) if is_number else frame[name], frame.y
        x, y = (x, y) if rows is None else (x.iloc[rows], y.iloc[rows])
        if own := merged(x, y, is_number, least, alpha):
            sizes = [int((x.isin(group) | (x.isna() & (GAP in group))).sum()) for group in own[0]]
            found[name] = sizes, own[1]
    return found
