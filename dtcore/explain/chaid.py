"""The working of CHAID: how a column's categories merge into groups, and the test of the groups.

`fit/chaid.py` has the rules. A *slot* is one of the groups that merging starts from: a category, a
pool of categories, a bin of numbers, or the missing rows.
"""

from dataclasses import replace

import numpy as np

from dtcore import text
from dtcore.arrays import Array, first_best
from dtcore.explain.arithmetic import NAMES_IN_BRANCH, branch_names, sum_of_squares
from dtcore.explain.blocks import Block, Grid, Heading, Prose, formula
from dtcore.explain.vocabulary import figure, shown_degrees, tested_statistic
from dtcore.fit import SAME_LOG_P, Candidate, Merging, Ranking, Significance, with_pair_merged
from dtcore.text import added, count
from dtcore.tree import (
    DEVIATION,
    MEAN,
    ROWS,
    Classification,
    Field,
    MergeOrder,
    Schema,
    compare_groups,
    contingency,
    shown_from_log,
)

# Larger tables and sums could not be checked by hand, and would slow the explorer down.
_MOST_LINES = 60
_MOST_CLASSES = 12
_MOST_TERMS = 60

_LONGEST_GROUP_NAME = 22


def chaid_working(
    ranking: Ranking, candidate: Candidate, remark: str = "", level: int = 3
) -> list[Block]:
    """The working of a candidate: the merges that give it, if any do, and then its test.

    The `remark` stands beside the adjusted p, and `level` is the level of the headings.
    """
    schema, split, test = ranking.schema, candidate.split, candidate.test
    assert test is not None
    blocks: list[Block] = []
    merging = ranking.merging(split.column)
    merges = merging.merges_to(ranking.dataset.constraints, split) if merging else None
    if merging and merges is not None:
        kind = "categories" if split.groups else "bins"
        summary = f"{merging.categories:,} {kind} into {split.branches} groups"
        blocks.append(Heading("Merging", level, summary))
        blocks += _merging_working(schema, merging, merges)

    summary = f"adjusted p {shown_from_log(test.log_adjusted)}"
    blocks.append(Heading(f"{tested_statistic(schema).name} test", level, summary))
    every_name = branch_names(schema, candidate)
    names = [every_name[branch] for branch in np.flatnonzero(candidate.branches[:, ROWS] > 0)]
    if isinstance(schema.target, Classification):
        blocks += _chi_square_working(schema.target, names, candidate.nonempty_branches, test)
    else:
        blocks += _f_working(schema, names, candidate.nonempty_branches, test)
    return blocks + _p_working(schema, test, remark)


def chaid_summaries(schema: Schema, test: Significance) -> list[tuple[str, str]]:
    """Three summaries of a test, from long to short. Each is some words, and the p that follows."""
    statistic = f"{tested_statistic(schema).name} {text.figure(test.statistic, 1)}"
    df = shown_degrees(test.df, test.df_within)
    p = shown_from_log(test.log_adjusted, 3)
    return [(f"{statistic} · df {df} · adjusted p", p), (f"{statistic} · adj. p", p), ("adj. p", p)]


# The merges. The slots are numbered from 1, and a group is known by its members' numbers.


def _merging_working(schema: Schema, merging: Merging, merges: int) -> list[Block]:
    """A table of the slots, the rule for merging, and a table of the first `merges` merges."""
    rule = _merging_rule(schema, merging)
    if len(merging.slot_stats) > _MOST_LINES:
        return [Prose(f"{rule} There are too many to list.")]
    field = schema.fields[merging.column]
    names = [
        f"{slot + 1}: {_slot_name(field, merging.values[merging.slot == slot])}"
        for slot in range(len(merging.slot_stats))
    ]
    blocks: list[Block] = [_groups_grid(schema, field.name, names, merging.slot_stats)]
    if field.kind != "category":
        blocks.append(Prose("The bins were cut once, at the deciles of all the training rows."))
    if merging.is_pooled:
        how = "the target" if merging.order == MergeOrder.FREE else "their order"
        blocks.append(Prose(f"So many categories are first pooled, by {how}."))
    if len(merging.pairs):
        blocks.append(Prose(rule))
    # Where CHAID stops, the next pair is listed too, since its p is the reason.
    listed = merges + 1 if merges == merging.merges_in_all else merges
    pairs = merging.pairs[:listed]
    if len(pairs):
        blocks.append(_merges_grid(schema, merging, pairs, merges))
    if merging.order == MergeOrder.FLOATING and merges >= merging.merges_until_large_enough:
        blocks += _placing_missing(schema, merging)
    return blocks


def _merging_rule(schema: Schema, merging: Merging) -> str:
    assert schema.algorithm.significance is not None
    which = "two groups" if merging.order == MergeOrder.FREE else "two neighbours"
    sentences = [
        f"The {which} with the largest p merge, while it is above "
        f"{schema.algorithm.significance.merge:g} and more than two are left."
    ]
    if merging.merges_until_large_enough > merging.merges_while_alike:
        sentences.append(
            "Then each group that is too small, the smallest first, joins the one most like it."
        )
    if merging.order == MergeOrder.FLOATING:
        sentences.append(
            "The missing rows wait until the end. They join the group most like them if that "
            "gives the split a smaller p, or if they are too few."
        )
    return " ".join(sentences)


def _slot_name(field: Field, values: Array) -> str:
    """The name of a category, of a pool of them, of a bin of numbers, or of the missing rows."""
    if np.isnan(values[0]):
        return "missing"
    if field.kind != "category":
        return f"≤ {field.show(values.item(0))}"
    names = ", ".join(field.show(value) for value in values[:NAMES_IN_BRANCH].tolist())
    others = len(values) - NAMES_IN_BRANCH
    return f"{names} +{others:,}" if others > 0 else names


def _merges_grid(schema: Schema, merging: Merging, pairs: Array, merges: int) -> Grid:
    """A line for each pair of groups, with its test. Only the first `merges` pairs are merged."""
    target = schema.target
    stats = merging.slot_stats.copy()
    members = [[slot + 1] for slot in range(len(stats))]
    names, compared = [], []
    for kept, gone in pairs.tolist():
        names.append(f"{_group_name(members[kept])} + {_group_name(members[gone])}")
        both = stats[[kept, gone]]
        compared.append(both)
        stats[kept] = target.merge(both)
        members[kept] = sorted(members[kept] + members[gone])

    tests = compare_groups(target, np.array(compared))
    lines = []
    for merge, name in enumerate(names):
        df_within = None if tests.df_within is None else tests.df_within[merge]
        statistic = figure(tests.statistic[merge])
        df = shown_degrees(tests.df[merge], df_within)
        why = _why_merged(merging, merge) if merge < merges else "not merged"
        lines.append([name, statistic, df, shown_from_log(tests.log_p[merge], 4), why])
    return Grid(["merge", tested_statistic(schema).heading, "df", "p", "why"], lines)


def _why_merged(merging: Merging, merge: int) -> str:
    """Why a merge is made, given its index."""
    if merge < merging.merges_while_alike:
        return "alike"
    if merge < merging.merges_until_large_enough:
        return "too small"
    if merge < merging.merges_in_all:
        return "missing rows"
    return "by hand"


def _placing_missing(schema: Schema, merging: Merging) -> list[Prose]:
    """A paragraph on the two p-values that decide whether the missing rows join a group."""
    target = schema.target
    group_of_slot = merging.branches(merging.merges_until_large_enough)
    missing_group = int(group_of_slot[-1])  # the last slot, and so the last group
    if missing_group < 2:  # the known values are all in one group, so there is nothing to decide
        return []
    groups = range(missing_group + 1)
    apart = np.array([target.merge(merging.slot_stats[group_of_slot == group]) for group in groups])
    pairs = np.array([[group, missing_group] for group in range(missing_group)])
    most_alike = int(first_best(compare_groups(target, apart[pairs]).log_p, SAME_LOG_P))
    joined = with_pair_merged(target, apart[None], pairs[[most_alike]])[0]
    log_p_apart, log_p_joined = compare_groups(target, np.array([apart, joined])).log_p
    name = _group_name((np.flatnonzero(group_of_slot == most_alike) + 1).tolist())
    return [
        Prose(
            f"The missing rows are most like {name}. Joined to it, the split has p = "
            f"{shown_from_log(log_p_joined, 4)}. Kept apart, it has p = "
            f"{shown_from_log(log_p_apart, 4)}."
        )
    ]


def _group_name(members: list[int]) -> str:
    """Ascending numbers, with their runs shortened, as in 1–3,7."""
    firsts = [number for number in members if number - 1 not in members]
    lasts = [number for number in members if number + 1 not in members]
    runs = [
        str(first) if first == last else f"{first}–{last}"
        for first, last in zip(firsts, lasts, strict=True)
    ]
    return text.clipped(",".join(runs), _LONGEST_GROUP_NAME)


# The test. It is of the branches that have rows, whose `names` and `stats` are given.


def _chi_square_working(
    target: Classification, names: list[str], stats: Array, test: Significance
) -> list[Block]:
    observed, expected = contingency(target, stats)
    branch_rows = observed.sum(axis=1)
    is_present = observed.sum(axis=0) > 0
    classes = int(is_present.sum())
    blocks: list[Block] = []
    if len(names) <= _MOST_LINES:
        with_all = np.vstack((observed, observed.sum(axis=0)))
        rows_with_all = np.append(branch_rows, observed.sum())
        blocks.append(_classes_grid(target, "observed", [*names, "all"], with_all, rows_with_all))
    terms = ["Σ(observed − expected)²/expected"]
    if len(names) * classes <= _MOST_TERMS and classes <= _MOST_CLASSES:
        blocks.append(_classes_grid(target, "expected", names, expected, branch_rows))
        blocks.append(Prose("Each is its branch's rows × its class's rows / all rows."))
        cells = zip(observed[:, is_present].flat, expected[:, is_present].flat, strict=True)
        terms = [f"({count(o)} − {count(e)})²/{count(e)}" for o, e in cells]
    return [
        *blocks,
        formula("χ²", added(terms), figure(test.statistic), label="χ²"),
        formula("df", f"({len(names)} − 1)·({classes} − 1)", str(test.df), label="df"),
    ]


def _f_working(schema: Schema, names: list[str], stats: Array, test: Significance) -> list[Block]:
    assert test.df_within is not None
    target, groups = schema.target, len(names)
    whole = target.merge(stats)
    weights = target.weight(stats)
    with np.errstate(over="ignore"):
        between = figure(float(weights @ (stats[:, MEAN] - whole[MEAN]) ** 2))
    squares = [sum_of_squares(target, branch) for branch in stats]
    within = figure(sum(squares))

    blocks: list[Block] = []
    between_terms = ["Σn·(mean − overall mean)²"]
    within_terms = ["Σ(y − its mean)²"]
    if groups <= _MOST_LINES:
        blocks.append(_groups_grid(schema, "branch", [*names, "all"], np.vstack((stats, whole))))
        overall = f"({_mean(whole)})" if whole[MEAN] < 0 else _mean(whole)
        between_terms = [
            f"{count(weight)}·({_mean(branch)} − {overall})²"
            for weight, branch in zip(weights.tolist(), stats, strict=True)
        ]
        within_terms = [figure(branch_squares) for branch_squares in squares]
    df_working = f"{groups} − 1, {count(whole[ROWS])} − {groups}"
    quotient = f"({between}/{test.df})/({within}/{shown_degrees(test.df_within)})"
    return [
        *blocks,
        formula("squares between", added(between_terms), between, label="Between"),
        formula("squares within", added(within_terms), within, label="Within"),
        formula("df", df_working, shown_degrees(test.df, test.df_within), label="df"),
        formula("F", quotient, figure(test.statistic), label="F"),
    ]


def _p_working(schema: Schema, test: Significance, remark: str) -> list[Block]:
    """The formulas of p, of Bonferroni's multiplier and of the adjusted p, with their notes."""
    tail = f"P({tested_statistic(schema).name} ≥ {figure(test.statistic)})"
    p, multiplier = shown_from_log(test.log_p), shown_from_log(test.log_multiplier)
    product = f"{multiplier}·{p}"
    if test.log_p + test.log_multiplier > 0:
        product = f"min({product}, 1)"
    adjusted = formula("adjusted p", product, shown_from_log(test.log_adjusted), label="Adjusted p")
    blocks: list[Block] = [
        formula("p", tail, p, label="p"),
        formula("Bonferroni", _ways_to_group(test), multiplier, label="Bonferroni"),
        replace(adjusted, is_key=True, remark=remark),
        Prose(_about_bonferroni(test)),
    ]
    if schema.weighted:
        note = "A test's weights are scaled to sum to its rows, so they add no significance."
        blocks.append(Prose(note))
    if schema.weighs_classes:
        blocks.append(Prose("Class weights and costs do not enter the test."))
    return blocks


def _ways_to_group(test: Significance) -> str:
    """The formula of Bonferroni's multiplier, in Stirling numbers or binomial coefficients."""
    groups = test.groups
    categories = max(test.categories, groups)
    if test.order == MergeOrder.FREE or groups < 2:
        return f"S({categories}, {groups})"
    if test.order == MergeOrder.NEIGHBOURS:
        return f"C({categories - 1}, {groups - 1})"
    return f"C({categories - 2}, {groups - 2}) + {groups}·C({categories - 2}, {groups - 1})"


def _about_bonferroni(test: Significance) -> str:
    kind = {
        MergeOrder.FREE: "unordered categories (a Stirling number)",
        MergeOrder.NEIGHBOURS: "categories in order",
        MergeOrder.FLOATING: "categories, in order but for the missing rows",
    }[test.order]
    groups = text.plural(test.groups, "group")
    return f"Bonferroni counts the ways to make {groups} of {test.categories:,} {kind}."


# Tables of groups


def _groups_grid(schema: Schema, title: str, names: list[str], stats: Array) -> Grid:
    """A table of what the test needs of each group: its class counts, or its mean and squares."""
    target = schema.target
    if isinstance(target, Classification):
        return _classes_grid(target, title, names, target.counts(stats), stats[:, ROWS])
    columns = {"rows": [count(rows) for rows in stats[:, ROWS].tolist()]}
    if schema.weighted:
        columns["weight"] = [count(weight) for weight in target.weight(stats).tolist()]
    columns["mean"] = [_mean(group) for group in stats]
    squares = "Σw·(y − mean)²" if schema.weighted else "Σ(y − mean)²"
    columns[squares] = [figure(sum_of_squares(target, group)) for group in stats]
    return Grid([title, *columns], list(zip(names, *columns.values(), strict=True)))


def _classes_grid(
    target: Classification, title: str, names: list[str], counts: Array, rows: Array
) -> Grid:
    """A table of each group's rows and, unless the classes are many, its count of each class."""
    labels = np.flatnonzero(counts.sum(axis=0) > 0).tolist()
    if len(labels) > _MOST_CLASSES:
        labels = []
    lines = [
        [name, *map(count, by_class), count(total)]
        for name, by_class, total in zip(names, counts[:, labels].tolist(), rows, strict=True)
    ]
    return Grid([title, *(target.names[label] for label in labels), "rows"], lines)


def _mean(stats: Array) -> str:
    """A mean with more digits than a leaf's, since the F test subtracts means from each other."""
    spread = stats[DEVIATION] / 1e4 or abs(stats[MEAN]) / 1e12
    return text.measure(stats[MEAN], spread)
